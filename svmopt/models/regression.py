"""Regression, with any piecewise linear-quadratic loss of the residual."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from svmopt.base.arrays import Rows, Vector, addition_error, lower_median
from svmopt.base.errors import InputError
from svmopt.base.inputs import as_targets, choice, nonnegative
from svmopt.models.loss import Loss, tube
from svmopt.models.model import Data, Formulation, Model, Numbers
from svmopt.models.pieces import as_loss, loss_form
from svmopt.standard.form import Form
from svmopt.standard.reference import Reference

_SQUARED = {"epsilon_insensitive": False, "squared_epsilon_insensitive": True}
_EPSILON = 0.1
_FAR = 10  # times the targets' typical spread: ordinary residuals are smaller


@dataclass(frozen=True, repr=False)
class Regression(Model):
    """Minimise ½‖w‖² + Σ Cᵢ·loss(tᵢ − f(xᵢ)). Then w = Σ αᵢφᵢ, where α has a sign.

    With a named loss, C = ∞ is the hard tube: no residual may exceed epsilon.

    Parameters
    ----------
    epsilon : float
        The tube's half-width, for the two named losses.
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"} or callable
        A callable takes the residuals and returns their losses, in CVXPY's atoms. It must be
        convex, piecewise linear-quadratic and bounded below.
    intercept : bool
        Whether f has a free b.
    """

    epsilon: float = _EPSILON
    loss: Any = "epsilon_insensitive"
    intercept: bool = True

    def __post_init__(self) -> None:
        choice("intercept", self.intercept, True, False)
        vars(self).update(
            epsilon=nonnegative("epsilon", self.epsilon), loss=as_loss(self.loss, _SQUARED)
        )
        if self.loss not in _SQUARED and self.epsilon != _EPSILON:
            raise InputError("epsilon belongs to the named losses; write the tube into your own")

    def __repr__(self) -> str:
        epsilon = f"epsilon={self.epsilon!r}, " * (self.loss in _SQUARED)
        return f"Regression({epsilon}loss={self.loss!r}, intercept={self.intercept})"

    @property
    def _loss(self) -> Loss:
        return tube(self.epsilon, _SQUARED[self.loss]) if self.loss in _SQUARED else self.loss

    @property
    def _may_be_hard(self) -> bool:
        return self.loss in _SQUARED

    def _targets(self, y: Any, weights: Vector) -> tuple[Vector, None]:
        return as_targets(y, len(weights)), None

    @np.errstate(all="ignore")  # the form refuses what overflows
    def _form(self, data: Data) -> Form:
        loss, present = self._loss, data.cost > 0
        origin = lower_median(data.y[present]) if self.intercept else 0.0
        t = np.where(present, data.y - origin, 0)
        return loss_form(
            data.gram(centred=self.intercept),
            loss,
            -np.ones_like(t),
            t,
            data.cost,
            self.intercept,
            origin=origin,
            p_error=np.where(present, addition_error(data.y, -origin), 0),
        )

    @np.errstate(all="ignore")
    def _reference(self, form: Form, data: Data) -> Reference:
        """Count as a constant the loss of an outlier, which no answer comes near."""
        if np.isinf(form.u).any():  # the answer follows an outlier as far as it goes
            return Reference(least=0.0)
        spreads = abs(data.y - form.origin)[data.cost > 0]
        knot = min(abs(piece.knot) for piece in self._loss.pieces)
        spread = lower_median(spreads if knot else spreads[spreads > 0]) + knot
        return Reference(least=0.0, far=float(_FAR * min(spread, form.reach)) or np.inf)

    def _margins(self, y: Vector, f: Vector) -> Vector:
        return y - f

    def _slacks(self, margins: Vector, numbers: Numbers) -> Vector:
        return self._loss(margins)

    def _given(self) -> dict[str, float]:
        return {"epsilon": self.epsilon} if self.loss in _SQUARED else {}

    def _primal(self, X: Rows, y: Vector, cost: Vector) -> Formulation:
        import cvxpy as cp

        n, d = X.shape
        w, b = cp.Variable(d, name="w"), cp.Variable(name="b") if self.intercept else 0
        residuals = cp.Variable(n, name="margins")
        fit = y - X @ w - b - residuals == 0
        objective, constraints = cp.sum_squares(w) / 2, [fit]
        if np.isinf(cost).any():
            constraints += [residuals <= self.epsilon, residuals >= -self.epsilon]
        else:
            objective += cost @ self._loss.stated(residuals)
        program = cp.Problem(cp.Minimize(objective), constraints)
        return Formulation(program, lambda: (fit.dual_value, w.value))
