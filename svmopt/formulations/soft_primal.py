"""The soft-margin primal."""

import cvxpy as cp

from svmopt.base.arrays import Rows, Vector
from svmopt.formulations.formulation import Formulation


def soft_primal(X: Rows, y: Vector, C: Vector) -> Formulation:
    """Minimise ½‖w‖² + Σ Cᵢξᵢ subject to yᵢ(w·xᵢ + b) ≥ 1 − ξᵢ and ξ ≥ 0.

    The multipliers of the margin constraints are α, and those of ξ ≥ 0 are C − α.
    """
    n, d = X.shape
    w, b, xi = cp.Variable(d, name="w"), cp.Variable(name="b"), cp.Variable(n, name="xi")
    margin = cp.multiply(y, X @ w + b) >= 1 - xi
    program = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C @ xi), [margin, xi >= 0])
    return Formulation(program, lambda: (margin.dual_value, b.value, w.value))
