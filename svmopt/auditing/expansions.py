"""Audit a model in LIBSVM's shape: support vectors, their coefficients and intercepts."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from svmopt import models
from svmopt.auditing.matching import coefficients_by_row
from svmopt.auditing.report import Audit
from svmopt.base.arrays import Index, Matrix, Rows, Vector
from svmopt.base.errors import InputError, row_number
from svmopt.checks.certificate import certify_point
from svmopt.gram import gram_of, subset
from svmopt.kernels import Kernel
from svmopt.problem import row_costs
from svmopt.standard.form import Form, Point
from svmopt.standard.intercept import hinge_interval


class Expansion(NamedTuple):
    """A fitted model, with the parameters of its problem. Of each pair, the first class is +1."""

    kind: str  # LIBSVM's name: c_svc, nu_svc, epsilon_svr, nu_svr or one_class
    kernel: Kernel
    classes: list[Any]
    counts: Index  # support vectors in each class
    dual_coef: Matrix
    intercepts: Vector
    C: float
    nu: float
    epsilon: float
    w: Matrix | None = None  # for each problem, if the model predicts by w rather than by α


class Training(NamedTuple):
    """The data, with a number for each row and each support vector that is equal where they are."""

    X: Rows
    y: Any
    weights: Vector
    of_rows: Index
    of_vectors: Index


@np.errstate(all="ignore")  # whatever overflows is for the checker to refuse
def audit_expansion(model: Expansion, data: Training, tol: float) -> Audit:
    """Certify each of the model's problems."""
    problems = (
        _pairs(model, data) if model.kind.endswith("svc") else [(model.kind, *_single(model, data))]
    )
    certificates, names = [], []
    for name, form, point in problems:
        certificates.append(certify_point(form, point, tol))
        names.append(name)
    return Audit(certificates, names)


def class_codes(y: Any, classes: list[Any], weights: Vector) -> Index:
    """Return each row's place among the model's classes, or −1 for an absent row."""
    places = {label: k for k, label in enumerate(classes)}
    codes = np.array([places.get(label, -1) for label in y.tolist()])
    for i in np.flatnonzero((codes < 0) & (weights > 0)):
        raise InputError(
            f"row {row_number(i)} has the label {y.tolist()[i]!r}; "
            f"the model's classes are {classes}"
        )
    for k in set(places.values()) - set(codes[weights > 0]):
        raise InputError(
            f"the data has no row of the model's class {classes[k]!r} with a positive weight; give "
            "the data that it was trained on, or drop a class of weight 0 and fit again"
        )
    return np.where(weights > 0, codes, -1)


def _pairs(model: Expansion, data: Training) -> Iterator[tuple[str, Form, Point]]:
    codes = class_codes(data.y, model.classes, data.weights)
    owner = np.repeat(np.arange(len(model.classes)), model.counts)
    pairs = itertools.combinations(range(len(model.classes)), 2)
    for k, (i, j) in enumerate(pairs):
        b, rho = model.intercepts[k], 1.0
        rows = np.flatnonzero((codes == i) | (codes == j))
        y, weights = np.where(codes[rows] == i, 1.0, -1.0), data.weights[rows]
        coef = model.dual_coef[j - 1] * (owner == i) + model.dual_coef[i] * (owner == j)
        # A point under another label is another point.
        of_rows, of_vectors = 2 * data.of_rows[rows] + (y > 0), 2 * data.of_vectors + (owner == i)
        alpha = y * coefficients_by_row(of_rows, of_vectors, coef, y * weights)
        gram = gram_of(model.kernel, subset(model.kernel, data.X, rows), np.arange(len(rows)))
        if model.kind == "c_svc":
            form, intercepts = (
                models.classification(gram, y, row_costs(model.C, weights, hard=True)),
                np.array([b]),
            )
        else:  # LIBSVM divided everything by ρ, and the multipliers had summed to νW
            form = models.nu_classification(gram, y, weights, model.nu)
            rho = 2 * form.delta[1] / (alpha.sum() or 1)
            alpha, intercepts = rho * alpha, rho * np.array([b + 1, b - 1])
        name = f"class {model.classes[i]!r} against {model.classes[j]!r}"
        w = form.weights(alpha) if model.w is None else rho * model.w[k]
        yield name, replace(form, names=rows), Point(alpha, intercepts, w)


def _single(model: Expansion, data: Training) -> tuple[Form, Point]:
    weights, b, present = data.weights, model.intercepts[0], np.flatnonzero(data.weights)
    gram = gram_of(model.kernel, data.X, present, centred=model.kind != "one_class")
    one_class, coef = model.kind == "one_class", np.zeros(len(weights))
    merit, cost = (weights, weights) if one_class else (data.y, row_costs(model.C, weights))
    coef[present] = coefficients_by_row(
        data.of_rows[present], data.of_vectors, model.dual_coef[0], merit[present], cost[present]
    )

    def own_w(form: Form, alpha: Vector) -> Vector | None:
        return form.weights(alpha) if model.w is None else model.w[0]

    if one_class:
        form = models.one_class(gram, weights, model.nu)
        return form, Point(coef, np.array([b]), own_w(form, coef))

    alpha = np.maximum(np.append(coef, -coef), 0)
    if model.kind == "epsilon_svr":
        form = models.regression(gram, data.y, cost, model.epsilon)
        return form, Point(alpha, np.array([b]), own_w(form, alpha))

    # The model keeps neither ε nor what a row's two multipliers had in common. Take the best.
    form = models.nu_regression(gram, data.y, cost, model.nu)
    w, room = own_w(form, alpha), np.maximum(cost - abs(coef), 0)
    common = max(form.delta[1] - alpha.sum() / 2, 0) * room / (room.sum() or 1)
    errors = abs(form.p + form.scores(alpha, w) + b + form.offset(w))[present]
    epsilon = hinge_interval(errors, np.ones(len(present)), cost[present], 2 * form.delta[1])[0]
    return form, Point(alpha + np.tile(common, 2), np.array([b - epsilon, b + epsilon]), w)
