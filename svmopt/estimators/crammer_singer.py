"""The problem of ``LinearSVC(multi_class="crammer_singer")``, stated as a variant."""

import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from svmopt.base.arrays import Index, Matrix, Rows, Vector, dense
from svmopt.base.chunks import is_dask
from svmopt.base.errors import InputError
from svmopt.certifying import certify
from svmopt.checks.certificate import Certificate
from svmopt.gram.centre import shifted
from svmopt.models import Classification, Variant
from svmopt.problem import Problem, as_cost
from svmopt.solution import Solution

_FAR = 10  # times its range: a column so far from 0 cancels in sums, and can be shifted exactly


def crammer_singer(X: Any, y: Index, C: float, sample_weight: Vector, intercept: bool) -> Any:
    """Return: minimise ½‖W‖² + Σ Cᵢξᵢ, where fᵢ of the own class beats each other by 1 − ξᵢ."""
    import cvxpy as cp

    own = np.eye(y.max() + 1)[y]
    n, k = own.shape
    w, b = cp.Variable((X.shape[1], k), name="w"), cp.Variable(k, name="b")
    f = X @ w + np.ones((n, 1)) @ b[None] if intercept else X @ w
    xi = cp.max(f + 1 - own, axis=1) - cp.sum(cp.multiply(own, f), axis=1)
    if math.isinf(C):
        return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2), [xi <= 0])
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * (sample_weight @ xi)))


def of_two_classes(X: Rows, signs: Vector, weights: Vector, C: Any, intercept: bool) -> Problem:
    """Return the problem in v = w₁ − w₀. As ½‖W‖² = ¼‖v‖², it is the hinge loss at 2C."""
    hinge = Classification(intercept=intercept)
    return Problem(X, signs, C=2 * as_cost(C, weights, hinge), sample_weight=weights, model=hinge)


class Joint(NamedTuple):
    """The one problem for three or more classes. Its rows are those of X less the `centre`."""

    problem: Problem
    centre: Vector
    intercept: bool

    @classmethod
    def of(cls, X: Rows, codes: Index, weights: Vector, C: Any, intercept: bool) -> "Joint":
        """Pose the problem, given each row's class. Rows of weight 0 are left out."""
        if is_dask(X):
            raise InputError('multi_class="crammer_singer" needs X in memory; pass X.compute()')
        if not (present := weights > 0).all():
            X, codes, weights = X[present], codes[present], weights[present]
        least, most = dense(X.min(axis=0)).ravel(), dense(X.max(axis=0)).ravel()
        centre = np.where(intercept & (abs(least) / _FAR > most - least), least, 0.0)
        model = Variant(crammer_singer, targets="classes", intercept=intercept)
        problem = Problem(shifted(X, centre), codes, C=C, sample_weight=weights, model=model)
        return cls(problem, centre, intercept)

    def intercepts(self, coef: Matrix, b: Vector) -> Vector:
        """Return the intercepts for X itself, from those of the problem."""
        return _plus_product(b, coef, -self.centre)

    def certify(self, coef: Matrix, intercepts: Vector, tol: float) -> Certificate:
        """Return the certificate of the coefficients for X itself."""
        if not self.intercept and intercepts.any():
            raise InputError("the model has no intercept, so intercept_ must be 0")
        b: Any = _plus_product(intercepts, coef, self.centre) if self.intercept else None
        return certify(Solution(self.problem, w=coef.T, b=b), tol)


def _plus_product(b: Vector, coef: Matrix, x: Vector) -> Vector:
    """Return b + coef·x, rounded just once."""
    if not (np.isfinite(b).all() and np.isfinite(coef).all()):
        return b  # which the checker will refuse
    used = np.flatnonzero(x)
    exact: Any = np.frompyfunc(Fraction, 1, 1)
    return (exact(b) + exact(coef[:, used]) @ exact(x[used])).astype(float)
