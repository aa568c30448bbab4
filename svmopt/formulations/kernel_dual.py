"""The kernel dual."""

import cvxpy as cp
import numpy as np

from svmopt.base.arrays import Rows, Vector
from svmopt.formulations.formulation import Formulation


def kernel_dual(Phi: Rows, y: Vector, C: Vector) -> Formulation:
    """Maximise Σ αᵢ − ½ Σᵢⱼ αᵢαⱼyᵢyⱼKᵢⱼ subject to Σ αᵢyᵢ = 0 and 0 ≤ αᵢ ≤ Cᵢ, where K = ΦΦᵀ.

    The double sum is written ‖v‖² with v = Σ αᵢyᵢΦᵢ, because rounding leaves a real Gram matrix
    slightly indefinite and CVXPY would refuse it. The multiplier of Σ αᵢyᵢ = 0 is b.
    """
    n, rank = Phi.shape
    alpha, v = cp.Variable(n, name="alpha"), cp.Variable(rank, name="v")
    balance = y @ alpha == 0
    box = [alpha >= 0, alpha <= C] if np.isfinite(C).all() else [alpha >= 0]
    objective = cp.Maximize(cp.sum(alpha) - cp.sum_squares(v) / 2)
    program = cp.Problem(objective, [balance, *box, v == Phi.T @ cp.multiply(y, alpha)])
    return Formulation(program, lambda: (alpha.value, balance.dual_value, v.value))
