"""ν-classification, which finds the margin's level ρ."""

from dataclasses import dataclass
from decimal import ROUND_DOWN, Context
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmopt.base.arrays import ROUNDING, Rows, Vector, exact_sum
from svmopt.base.errors import InputError
from svmopt.base.inputs import as_signs, share
from svmopt.models.model import Data, Formulation, Model, Numbers, hinge_form, tilted_point
from svmopt.standard.form import Form, Point

_TILT = np.array([1.0, -1.0])  # the class −1 has the intercept b + ρ, and the class +1 has b − ρ


@dataclass(frozen=True)
class NuClassification(Model):
    """Minimise ½‖w‖² − νWρ + Σ weightᵢ(ρ − yᵢf(xᵢ))₊ over ρ too, where W is the total weight.

    Parameters
    ----------
    nu : float
        At least the share of margin errors, and at most the share of support vectors.
    """

    nu: float = 0.5

    _has_C, _finds = False, "rho"

    def __post_init__(self) -> None:
        vars(self)["nu"] = share("nu", self.nu)

    def _targets(self, y: Any, weights: Vector) -> tuple[Vector, NDArray[Any]]:
        signs, classes = as_signs(y, weights)
        most = 2 * _lighter(signs, weights) / exact_sum(weights)
        if self.nu > most * (1 + ROUNDING):
            advice = Context(6, rounding=ROUND_DOWN).create_decimal(most * (1 + ROUNDING))
            raise InputError(
                f"nu = {self.nu:g} is too large, and so infeasible: each class must carry nu/2 of "
                f"the weight, and the smaller has {most / 2:.4g} of it. "
                f"Choose nu at most {advice.normalize()}"
            )
        return signs, classes

    def _form(self, data: Data) -> Form:
        half = min(self.nu * exact_sum(data.cost) / 2, _lighter(data.y, data.cost))
        return hinge_form(data.gram(), data.y, np.zeros_like(data.y), data.cost, [-half, half])

    def _point(self, form: Form, data: Data, numbers: Numbers) -> Point:
        return tilted_point(form, data, numbers, numbers.rho, _TILT)

    def _numbers(self, form: Form, data: Data, point: Point) -> Numbers:
        return Numbers(point.alpha, point.w, point.b.mean(), rho=(point.b + point.tilt) @ _TILT / 2)

    def _slacks(self, margins: Vector, numbers: Numbers) -> Vector:
        return np.maximum(numbers.rho - margins, 0)

    def _primal(self, X: Rows, y: Vector, cost: Vector) -> Formulation:
        import cvxpy as cp

        w, xi = cp.Variable(X.shape[1], name="w"), cp.Variable(len(y), name="xi")
        b, rho = cp.Variable(name="b"), cp.Variable(name="rho")
        margin = cp.multiply(y, X @ w + b) >= rho - xi
        objective = cp.sum_squares(w) / 2 - self.nu * cost.sum() * rho + cost @ xi
        program = cp.Problem(cp.Minimize(objective), [margin, xi >= 0])
        return Formulation(program, lambda: (y * margin.dual_value, w.value))


def _lighter(y: Vector, weights: Vector) -> float:
    return min(exact_sum(weights[y == sign]) for sign in (-1, 1))
