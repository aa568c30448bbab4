"""Two classes, with any piecewise linear-quadratic loss of the margin."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmopt.base.arrays import Rows, Vector
from svmopt.base.inputs import as_signs, choice
from svmopt.models.loss import Loss, hinge
from svmopt.models.model import Data, Formulation, Model, Numbers
from svmopt.models.pieces import as_loss, loss_form
from svmopt.standard.form import Form
from svmopt.standard.penalties import L1, L2, Penalty
from svmopt.standard.reference import Reference

_LOSSES = {"hinge": hinge(squared=False), "squared_hinge": hinge(squared=True)}
_PENALTIES: dict[str, Penalty] = {"l2": L2, "l1": L1}


@dataclass(frozen=True)
class Classification(Model):
    """Minimise ½‖w‖² + Σ Cᵢ·loss(mᵢ), where mᵢ = yᵢf(xᵢ). Then w = Σ αᵢyᵢφᵢ.

    Parameters
    ----------
    loss : {"hinge", "squared_hinge"} or callable
        A callable takes the margins and returns their losses, in CVXPY's atoms. It must be convex,
        piecewise linear-quadratic and bounded below.
    penalty : {"l2", "l1"}
        ``"l1"`` puts ‖w‖₁ in place of ½‖w‖², for the linear kernel.
    intercept : bool
        Whether f has a free b.
    """

    loss: Any = "hinge"
    penalty: str = "l2"
    intercept: bool = True

    def __post_init__(self) -> None:
        choice("penalty", self.penalty, *_PENALTIES)
        choice("intercept", self.intercept, True, False)
        vars(self)["loss"] = as_loss(self.loss, _LOSSES)

    @property
    def _loss(self) -> Loss:
        return _LOSSES.get(self.loss, self.loss)

    @property
    def _may_be_hard(self) -> bool:
        return self.loss in _LOSSES

    def _targets(self, y: Any, weights: Vector) -> tuple[Vector, NDArray[Any]]:
        return as_signs(y, weights)

    def _form(self, data: Data) -> Form:
        gram, zeros = data.gram(centred=self.intercept), np.zeros_like(data.y)
        penalty = _PENALTIES[self.penalty]
        return loss_form(
            gram, self._loss, data.y, zeros, data.cost, self.intercept, penalty=penalty
        )

    def _reference(self, form: Form, data: Data) -> Reference:
        return Reference(least=0.0)

    def _slacks(self, margins: Vector, numbers: Numbers) -> Vector:
        return self._loss(margins)

    def _primal(self, X: Rows, y: Vector, cost: Vector, price: Any = 1) -> Formulation:
        """State the primal. The multipliers of its first constraint are α."""
        import cvxpy as cp

        n, d = X.shape
        w, b = cp.Variable(d, name="w"), cp.Variable(name="b") if self.intercept else 0
        penalty = _PENALTIES[self.penalty].stated(w, price)
        margins = cp.multiply(y, X @ w + b)
        if np.isinf(cost).any():
            loss, constraints = 0, [margins >= 1]
        elif self.loss == "hinge":
            xi = cp.Variable(n, name="xi")
            loss, constraints = cost @ xi, [margins >= 1 - xi, xi >= 0]
        else:
            m = cp.Variable(n, name="margins")
            loss, constraints = cost @ self._loss.stated(m), [m - margins == 0]
        program = cp.Problem(cp.Minimize(penalty + loss), constraints)
        return Formulation(program, lambda: (y * constraints[0].dual_value, w.value))
