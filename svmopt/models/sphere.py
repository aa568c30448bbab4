"""The least sphere that holds most of the rows: support vector data description.

With R² = ‖c‖² + 2b, its objective is twice that of a form with w = c and pᵢ = −½‖φᵢ‖².
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmopt.base.arrays import ROUNDING, Rows, Vector, exact_sum
from svmopt.base.errors import InputError
from svmopt.base.inputs import no_targets, share
from svmopt.gram import Gram, gram_of, self_similarity
from svmopt.kernels import Precomputed
from svmopt.models.model import Data, Formulation, Model, Numbers, hinge_form, scores_of
from svmopt.standard.form import Form, Point
from svmopt.standard.reference import Reference


@dataclass(frozen=True)
class Sphere(Model):
    """Minimise R² + Σ weightᵢ(‖φᵢ − c‖² − R²)₊/νW, where W is the total weight.

    The centre is c = Σ αᵢφᵢ with Σ αᵢ = 1, and f(x) = R² − ‖φ(x) − c‖². A solution's w is c, and
    its b is R².

    Parameters
    ----------
    nu : float
        At least the share of outliers, and at most the share of support vectors.
    """

    nu: float = 0.5

    _has_C, _finds, _encloses = False, "radius", True

    def __post_init__(self) -> None:
        vars(self)["nu"] = share("nu", self.nu)

    def _targets(self, y: Any, weights: Vector) -> tuple[Vector, None]:
        return no_targets(y, len(weights)), None

    def _form(self, data: Data) -> Form:
        gram, u = data.gram(), data.cost / exact_sum(data.cost) / self.nu
        form = hinge_form(gram, data.y, -gram.diagonal / 2, u, [1.0])
        return replace(form, unit=2.0, p_error=gram.diagonal_error / 2)

    def _reference(self, form: Form, data: Data) -> Reference:
        return Reference(least=0.0)

    def _point(self, form: Form, data: Data, numbers: Numbers) -> Point:
        alpha, radius, square = numbers.alpha, numbers.radius, numbers.b
        if radius is not None and square is None:
            square = radius * radius
        elif radius is not None and not np.isclose(radius * radius, square, 2 * ROUNDING, 0):
            raise InputError("a sphere's b is its radius squared; give just one of them")
        w = form.weights(alpha) if numbers.w is None else numbers.w - _centre(form.gram)
        if square is None:
            return form.completed(alpha, w)
        return Point(alpha, np.array([square - _squared_length(form.gram, alpha, w)]) / 2, w)

    def _numbers(self, form: Form, data: Data, point: Point) -> Numbers:
        square = max(_squared_length(form.gram, point.alpha, point.w) + 2 * point.b[0], 0)
        c = None if point.w is None else point.w + _centre(form.gram)
        return Numbers(point.alpha, c, square, radius=np.sqrt(square))

    def _decision(self, data: Data, numbers: Numbers, X: Rows) -> Vector:
        if numbers.w is not None:  # about the new rows' own centre, where less cancels
            rows = gram_of(data.kernel, X, np.arange(X.shape[0])).linear
            assert rows
            c = numbers.w - rows.centre
            return numbers.b - (rows.diagonal - 2 * rows.scores(c) + c @ c)
        if X is not data.X and isinstance(data.kernel, Precomputed):
            raise InputError(
                "a sphere needs k(x, x) to predict, which a precomputed matrix lacks; "
                "give the kernel itself, or read .margins for the training rows"
            )
        gram = data.gram()
        own = gram.diagonal if X is data.X else self_similarity(data.kernel, X)
        length = _squared_length(gram, numbers.alpha, None)
        return 2 * scores_of(data, numbers, X) - own + (numbers.b - length)

    def _slacks(self, margins: Vector, numbers: Numbers) -> Vector:
        return np.maximum(-margins, 0)

    def _primal(self, X: Rows, y: Vector, cost: Vector) -> Formulation:
        """State the primal in s = R² − ‖c‖², which makes its constraints linear."""
        import cvxpy as cp

        c, xi = cp.Variable(X.shape[1], name="w"), cp.Variable(len(y), name="xi")
        s = cp.Variable(name="s")
        inside = (X * X).sum(axis=1) - 2 * X @ c <= s + xi
        objective = cp.sum_squares(c) + s + cost @ xi / (self.nu * cost.sum())
        program = cp.Problem(cp.Minimize(objective), [inside, xi >= 0])
        return Formulation(program, lambda: (inside.dual_value, c.value))


def _centre(gram: Gram) -> Vector:
    assert gram.linear
    return gram.linear.centre


def _squared_length(gram: Gram, alpha: Vector, w: Vector | None) -> float:
    rows = np.flatnonzero(alpha)
    if w is not None or not len(rows):
        return 0.0 if w is None else float(w @ w)
    return float(alpha[rows] @ gram.product(rows, rows, alpha[rows]))
