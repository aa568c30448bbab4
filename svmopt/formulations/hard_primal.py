"""The hard-margin primal."""

import cvxpy as cp

from svmopt.base.arrays import Rows, Vector
from svmopt.formulations.formulation import Formulation


def hard_primal(X: Rows, y: Vector) -> Formulation:
    """Minimise ½‖w‖² subject to yᵢ(w·xᵢ + b) ≥ 1. The constraints' multipliers are α."""
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    margin = cp.multiply(y, X @ w + b) >= 1
    program = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2), [margin])
    return Formulation(program, lambda: (margin.dual_value, b.value, w.value))
