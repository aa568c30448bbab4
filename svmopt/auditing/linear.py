"""Audit a linear model that keeps no multipliers. The lower bound comes from our own solve."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import linear_model, svm
from sklearn.utils.class_weight import compute_class_weight

from svmopt.auditing.expansions import class_codes
from svmopt.auditing.report import Audit
from svmopt.base.arrays import Rows, Vector, dense
from svmopt.base.errors import InputError
from svmopt.certifying import certify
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
    problems = list(_problems(model, X, y, weights, bool(model.fit_intercept and not penalised)))
    coef, shape = np.atleast_2d(dense(model.coef_)).astype(float), (len(problems), features)
    if coef.shape != shape or np.size(model.intercept_) not in (1, len(coef)):
        raise InputError(f"coef_ must have the shape {shape}, and intercept_ a value for each row")
    b = np.broadcast_to(model.intercept_, len(coef)).astype(float)[:, None]
    if penalised:
        coef, b = np.hstack([coef, b / model.intercept_scaling]), np.zeros_like(b)

    certificates, names = [], []
    for k, (name, problem) in enumerate(problems):
        ours, _ = attempt(problem, "auto", Run(max(_INSIDE * tol, _DEEPEST)))
        theirs = Solution(problem, alpha=ours.alpha, b=b[k], w=coef[k])
        certificates.append(certify(theirs, tol))
        names.append(name)
    return Audit(certificates, names)


def _check_supported(model: Any) -> None:
    if getattr(model, "multi_class", "ovr") != "ovr":
        raise InputError('multi_class="crammer_singer" is not supported; only "ovr" can be audited')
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
    # SGD minimises the mean loss plus alpha times the penalty, and balances classes by count.
    sgd, classes = isinstance(model, linear_model.SGDClassifier), model.classes_.tolist()
    C, codes = 1 / (model.alpha * len(y)) if sgd else model.C, class_codes(y, classes, weights)
    counted = np.isin(y, model.classes_) if sgd else weights > 0
    factors = compute_class_weight(
        model.class_weight,
        classes=model.classes_,
        y=y[counted],
        sample_weight=None if sgd else weights[counted],
    )
    class_codes(y, classes, weights * factors[codes])  # refuses a class_weight of 0
    for k in positive_classes(len(classes)):
        signs, weighted = against_the_rest(codes, weights, factors, k)
        kind = Classification(model.loss, model.penalty, free)
        yield f"class {classes[k]!r}", Problem(X, signs, C=C, sample_weight=weighted, model=kind)
