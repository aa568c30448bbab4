"""Audit a linear model that keeps no multipliers. The lower bound comes from our own solve."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import linear_model, svm
from sklearn.utils.class_weight import compute_class_weight

from svmopt.auditing.expansions import class_codes
from svmopt.auditing.report import Audit
from svmopt.base.arrays import Index, Rows, Vector, dense
from svmopt.base.errors import InputError
from svmopt.certifying import certify
from svmopt.estimators.crammer_singer import Joint, of_two_classes
from svmopt.estimators.linear import against_the_rest, positive_classes
from svmopt.models import Classification, Regression
from svmopt.problem import Problem
from svmopt.solution import Solution
from svmopt.solvers.run import Run
from svmopt.solving.pipeline import attempt

_INSIDE, _DEEPEST = 1e-3, 1e-12  # our solve's share of the gap that is allowed, and its least


def audit_linear(model: Any, X: Rows, y: Any, weights: Vector, tol: float) -> Audit:
    """Certify a LinearSVC, a LinearSVR or an SGDClassifier."""
    _check_supported(model)
    # LIBLINEAR's intercept is the weight of a constant feature, and is penalised like the rest.
    penalised = model.fit_intercept and isinstance(model, svm.LinearSVC | svm.LinearSVR)
    features = X.shape[1]
    if penalised:
        constant = np.full((len(weights), 1), float(model.intercept_scaling))
        X = (
            sparse.hstack([X, constant], format="csr")
            if sparse.issparse(X)
            else np.hstack([X, constant])
        )
    free = bool(model.fit_intercept and not penalised)
    joint = _joint(model, X, y, weights, free)
    problems = [] if joint else list(_problems(model, X, y, weights, free))
    rows = len(model.classes_ if joint else problems)
    coef, shape = np.atleast_2d(dense(model.coef_)).astype(float), (rows, features)
    if coef.shape != shape or np.size(model.intercept_) not in (1, len(coef)):
        raise InputError(f"coef_ must have the shape {shape}, and intercept_ a value for each row")
    b = np.broadcast_to(model.intercept_, len(coef)).astype(float)[:, None]
    if penalised:
        coef, b = np.hstack([coef, b / model.intercept_scaling]), np.zeros_like(b)

    if joint:
        return Audit([joint.certify(coef, b[:, 0], tol)], ["all classes"])
    certificates, names = [], []
    for k, (name, problem) in enumerate(problems):
        ours, _ = attempt(problem, "auto", Run(max(_INSIDE * tol, _DEEPEST)))
        theirs = Solution(problem, alpha=ours.alpha, b=b[k], w=coef[k])
        certificates.append(certify(theirs, tol))
        names.append(name)
    return Audit(certificates, names)


def _check_supported(model: Any) -> None:
    if isinstance(model, linear_model.SGDClassifier) and (
        model.loss not in ("hinge", "squared_hinge")
        or model.penalty not in ("l2", "l1")
        or not model.alpha > 0
    ):
        raise InputError(
            'an SGDClassifier is supported with loss="hinge" or "squared_hinge", '
            'penalty="l2" or "l1", and alpha > 0'
        )


def _problems(
    model: Any, X: Rows, y: Any, weights: Vector, free: bool
) -> Iterator[tuple[str, Problem]]:
    if not hasattr(model, "classes_"):
        regression = Regression(model.epsilon, model.loss, free)
        yield "regression", Problem(X, y, C=model.C, sample_weight=weights, model=regression)
        return
    # SGD minimises the mean loss plus alpha times the penalty.
    C = 1 / (model.alpha * len(y)) if isinstance(model, linear_model.SGDClassifier) else model.C
    (codes, factors), classes = _classes(model, y, weights), model.classes_.tolist()
    for k in positive_classes(len(classes)):
        signs, weighted = against_the_rest(codes, weights, factors, k)
        if _is_crammer_singer(model):
            problem = of_two_classes(X, signs, weighted, C, free)
        else:
            kind = Classification(model.loss, model.penalty, free)
            problem = Problem(X, signs, C=C, sample_weight=weighted, model=kind)
        yield f"class {classes[k]!r}", problem


def _joint(model: Any, X: Rows, y: Any, weights: Vector, free: bool) -> Joint | None:
    """Return the one problem for three or more classes, if the model has one."""
    if not _is_crammer_singer(model) or len(model.classes_) == 2:
        return None
    codes, factors = _classes(model, y, weights)
    return Joint.of(X, codes, weights * factors[codes], model.C, free)


def _is_crammer_singer(model: Any) -> bool:
    return getattr(model, "multi_class", None) == "crammer_singer"


def _classes(model: Any, y: Any, weights: Vector) -> tuple[Index, Vector]:
    """Return each row's class, and each class's weight. SGD balances the classes by count."""
    sgd, classes = isinstance(model, linear_model.SGDClassifier), model.classes_.tolist()
    codes = class_codes(y, classes, weights)
    counted = np.isin(y, model.classes_) if sgd else weights > 0
    factors = compute_class_weight(
        model.class_weight,
        classes=model.classes_,
        y=y[counted],
        sample_weight=None if sgd else weights[counted],
    )
    class_codes(y, classes, weights * factors[codes])  # refuses a class_weight of 0
    return codes, factors
