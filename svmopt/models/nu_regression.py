"""ν-regression, which finds the tube's half-width ε."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmopt.base.arrays import Rows, Vector, exact_sum
from svmopt.base.inputs import as_targets, share
from svmopt.models.model import Data, Formulation, Model, Numbers, tilted_point
from svmopt.models.regression import Regression
from svmopt.standard.form import Form, Point
from svmopt.standard.reference import Reference

_TILT = np.array([-1.0, 1.0])  # the tube's lower side has the intercept b − ε, and its upper b + ε


@dataclass(frozen=True)
class NuRegression(Model):
    """Minimise ½‖w‖² + νε Σ Cᵢ + Σ Cᵢ(abs(tᵢ − f(xᵢ)) − ε)₊, over ε too.

    Parameters
    ----------
    nu : float
        At least the share of rows outside the tube, and at most the share of support vectors.
    """

    nu: float = 0.5

    _finds = "epsilon"

    def __post_init__(self) -> None:
        vars(self)["nu"] = share("nu", self.nu)

    def _targets(self, y: Any, weights: Vector) -> tuple[Vector, None]:
        return as_targets(y, len(weights)), None

    def _form(self, data: Data) -> Form:
        form, half = Regression(epsilon=0)._form(data), self.nu * exact_sum(data.cost) / 2
        return replace(form, group=(form.y > 0).astype(np.intp), delta=half * _TILT)

    def _reference(self, form: Form, data: Data) -> Reference:
        return Regression(epsilon=0)._reference(form, data)

    def _point(self, form: Form, data: Data, numbers: Numbers) -> Point:
        return tilted_point(form, data, numbers, numbers.epsilon, _TILT)

    def _numbers(self, form: Form, data: Data, point: Point) -> Numbers:
        epsilon = max((point.b + point.tilt) @ _TILT / 2, 0.0)
        return Numbers(form.net(point.alpha), point.w, point.b.mean(), epsilon=epsilon)

    def _margins(self, y: Vector, f: Vector) -> Vector:
        return y - f

    def _slacks(self, margins: Vector, numbers: Numbers) -> Vector:
        return np.maximum(abs(margins) - numbers.epsilon, 0)

    def _primal(self, X: Rows, y: Vector, cost: Vector) -> Formulation:
        import cvxpy as cp

        w, xi = cp.Variable(X.shape[1], name="w"), cp.Variable(len(y), name="xi")
        b, epsilon = cp.Variable(name="b"), cp.Variable(name="epsilon")
        above, below = y - X @ w - b <= epsilon + xi, X @ w + b - y <= epsilon + xi
        objective = cp.sum_squares(w) / 2 + self.nu * cost.sum() * epsilon + cost @ xi
        program = cp.Problem(cp.Minimize(objective), [above, below, xi >= 0])
        return Formulation(program, lambda: (above.dual_value - below.dual_value, w.value))
