"""Audit a linear model that keeps no multipliers. The lower bound comes from our own solve."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import linear_model, svm
from sklearn.utils.class_weight import compute_class_weight

from svmopt import models
from svmopt.auditing.expansions import class_codes
from svmopt.auditing.report import Audit
from svmopt.base.arrays import Rows, Vector, dense
from svmopt.base.errors import InputError
from svmopt.checks.certificate import certify_point
from svmopt.estimators.linear import against_the_rest, positive_classes
from svmopt.gram import LinearGram, linear_gram
from svmopt.problem import row_costs
from svmopt.solvers.run import Run
from svmopt.solving.pipeline import solve_form
from svmopt.standard.form import Form, Point

_INSIDE, _DEEPEST = 1e-3, 1e-12  # our solve's share of the gap that is allowed, and its least


def audit_linear(model: Any, X: Rows, y: Any, weights: Vector, tol: float) -> Audit:
    """Certify a LinearSVC, a LinearSVR or an SGDClassifier."""
    _check_supported(model)
    coef = np.atleast_2d(dense(model.coef_)).astype(float)
    b = np.broadcast_to(model.intercept_, len(coef)).astype(float)[:, None]
    free = bool(model.fit_intercept)
    if free and isinstance(model, svm.LinearSVC | svm.LinearSVR):
        # LIBLINEAR's intercept is the weight of a constant feature, and is penalised like the rest.
        constant = np.full((len(weights), 1), float(model.intercept_scaling))
        X = (
            sparse.hstack([X, constant], format="csr")
            if sparse.issparse(X)
            else np.hstack([X, constant])
        )
        coef, free = np.hstack([coef, b / model.intercept_scaling]), False
    gram, l1 = (
        linear_gram(X, np.flatnonzero(weights), centred=free),
        getattr(model, "penalty", "") == "l1",
    )

    certificates, names = [], []
    for k, (name, form) in enumerate(_forms(model, gram, y, weights, free)):
        form = replace(form, l1=l1)
        ours = solve_form(form, Run(max(_INSIDE * tol, _DEEPEST)), "auto")
        point = Point(ours.point.alpha, b[k, : int(free)], coef[k])
        certificates.append(certify_point(form, point, tol))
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


def _forms(
    model: Any, gram: LinearGram, y: Any, weights: Vector, free: bool
) -> Iterator[tuple[str, Form]]:
    hard = np.isinf(getattr(model, "C", 0))
    options = {"squared": model.loss.startswith("squared") and not hard, "intercept": free}
    if not hasattr(model, "classes_"):
        yield (
            "regression",
            models.regression(gram, y, row_costs(model.C, weights), model.epsilon, **options),
        )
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
        yield (
            f"class {classes[k]!r}",
            models.classification(gram, signs, row_costs(C, weighted, hard=True), **options),
        )
