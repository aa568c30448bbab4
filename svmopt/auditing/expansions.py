"""Audit a model in LIBSVM's shape: support vectors, their coefficients and intercepts."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from svmopt.auditing.matching import coefficients_by_row
from svmopt.auditing.report import Audit
from svmopt.base.arrays import Index, Mask, Matrix, Rows, Vector
from svmopt.base.errors import InputError, among, row_number
from svmopt.certifying import certify
from svmopt.checks.certificate import problem_named, renumbered
from svmopt.gram import subset
from svmopt.kernels import Kernel
from svmopt.models import MODELS
from svmopt.problem import Problem, costs, is_linear
from svmopt.solution import Solution

KINDS = {  # LIBSVM's names for the models
    "c_svc": "classification",
    "nu_svc": "nu-classification",
    "one_class": "one-class",
    "epsilon_svr": "regression",
    "nu_svr": "nu-regression",
}


class Expansion(NamedTuple):
    """A fitted model, with the parameters of its problem. Of each pair, the first class is +1."""

    kind: str  # one of KINDS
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
    if not model.kind.endswith("svc"):
        return Audit([certify(_single(model, data), tol)], [model.kind])
    codes = class_codes(data.y, model.classes, data.weights)
    certificates, names = [], []
    for k, (i, j) in enumerate(itertools.combinations(range(len(model.classes)), 2)):
        rows = np.flatnonzero((codes == i) | (codes == j))
        with among(rows):
            certificate = certify(_pair(model, data, k, (i, j), rows, codes[rows] == i), tol)
        certificates.append(renumbered(certificate, rows))
        names.append(problem_named((model.classes[i], model.classes[j])))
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


def _posed(model: Expansion, X: Rows, y: Any, weights: Vector) -> Problem:
    kind = MODELS[KINDS[model.kind]]
    own = {name: getattr(model, name) for name in parameters(model.kind)}
    C = own.pop("C", 1)
    return Problem(X, y, C=C, kernel=model.kernel, sample_weight=weights, model=kind(**own))


def parameters(kind: str) -> list[str]:
    """Return which of C, nu and epsilon a kind of model has."""
    model: Any = MODELS[KINDS[kind]]
    return ["C"] * model._has_C + [name for name in ("nu", "epsilon") if hasattr(model, name)]


def _pair(
    model: Expansion, data: Training, k: int, pair: tuple[int, int], rows: Index, first: Mask
) -> Solution:
    (i, j), owner = pair, np.repeat(np.arange(len(model.classes)), model.counts)
    y, weights = np.where(first, 1.0, -1.0), data.weights[rows]
    coef = model.dual_coef[j - 1] * (owner == i) + model.dual_coef[i] * (owner == j)
    # A point under another label is another point.
    of_rows, of_vectors = 2 * data.of_rows[rows] + first, 2 * data.of_vectors + (owner == i)
    alpha = y * coefficients_by_row(of_rows, of_vectors, coef, y * weights)
    problem = _posed(model, subset(model.kernel, data.X, rows), y, weights)
    b, w = model.intercepts[k], None if model.w is None else model.w[k]
    if w is not None and np.isnan(w[0]) and not is_linear(problem):  # it needed no monomials
        w = None
    if model.kind == "c_svc":
        return Solution(problem, alpha=alpha, b=b, w=w)
    # LIBSVM divided everything by ρ, and the multipliers had summed to νW.
    rho = model.nu * weights.sum() / (alpha.sum() or 1)
    return Solution(problem, alpha=rho * alpha, b=rho * b, w=w if w is None else rho * w, rho=rho)


def _single(model: Expansion, data: Training) -> Solution:
    one_class, present = model.kind == "one_class", np.flatnonzero(data.weights)
    problem = _posed(model, data.X, None if one_class else data.y, data.weights)
    cost, alpha = costs(problem)[present], np.zeros(len(data.weights))
    merit = cost if one_class else data.y[present]
    alpha[present] = coefficients_by_row(
        data.of_rows[present], data.of_vectors, model.dual_coef[0], merit, cost
    )
    w = None if model.w is None else model.w[0]
    return Solution(problem, alpha=alpha, b=model.intercepts[0], w=w)
