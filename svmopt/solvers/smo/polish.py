"""The polish by a factor: solve the KKT system on the free multipliers.

SMO finds which rows sit at a bound quickly and the last digits slowly. Newton's step on the free
rows gives those digits at once. If it meets a bound, that row is fixed and the rest solved again.
A small ridge makes a singular system solvable: the step then runs along the null space to a bound.
"""

import math

import numpy as np
from scipy.linalg import solve_triangular

from svmopt.base.arrays import Index, Matrix, Vector
from svmopt.base.compiling import cached_njit
from svmopt.base.threads import blas_for
from svmopt.solvers.active_set import (
    delete,
    direction,
    factor,
    ratio_test,
    rebalance,
)
from svmopt.solvers.run import Run
from svmopt.solvers.smo.state import State

_MOST_FREE = 4096  # rows whose factor takes 128 MB and well under a second
_GROUP_WEIGHT = 2  # rows that cost as much as a group does
_ACCURACY = 1e-3  # of the worst violation at a bound: how well the residuals are known afterwards
_WORK_PER_CALL = 2e8  # entries of the factor visited between looks at the clock


def polish_work(state: State) -> float:
    """Return the multiplications that a polish takes; ∞ if the free rows are too many."""
    free, groups = _movable(state, state.free)
    size = len(free) + _GROUP_WEIGHT * groups * (groups > 2)
    factor, fixing = size**3 / 3, 600 * size**2
    return factor + fixing if len(free) <= _MOST_FREE else math.inf


def _movable(state: State, free: Index) -> tuple[Index, int]:
    """Leave out a multiplier that is alone in its group. Return the rest, and how many groups."""
    if not state.signed.groups:
        return free, 0
    group = state.signed.group[free]
    members = np.bincount(group)
    return free[members[group] > 1], int((members > 1).sum())


def polish(state: State, run: Run, free: Index | None = None) -> None:
    """Move the free multipliers, or just those given, to their best values given the others."""
    free, groups = _movable(state, state.free if free is None else free)
    if not 0 < len(free) <= _MOST_FREE:
        return
    group = np.unique(state.signed.group[free], return_inverse=True)[1]
    state.sharpen(free)
    accuracy = _ACCURACY * np.delete(state.worst_violations(), free).max(initial=0)
    gradient = state.gradient(free)
    if groups:  # a constant in a group changes just the rounding
        gradient -= (np.bincount(group, gradient) / np.bincount(group))[group]
    beta, lower, upper = state.beta[free], state.lower[free], state.upper[free]
    step = _newton_step(state, run, free, gradient, group, groups)
    if step.any() and np.isfinite(step).all():
        at_bound = [step == lower - beta, step == upper - beta]
        inside = (beta + step).clip(lower, upper)
        state.beta[free] = np.select(at_bound, [lower, upper], inside)
        state.spread(free, step, np.sum(step * gradient), np.arange(len(state.beta)), accuracy)


def _newton_step(
    state: State, run: Run, free: Index, gradient: Vector, group: Index, groups: int
) -> Vector:
    A = (group == np.arange(groups)[:, None]).astype(float)  # the equalities are A·step = 0
    K, n = state.block(free), len(free)
    with blas_for(n**3 / 6):
        if (R := factor(K, A)) is None:
            return np.zeros(n)
        Z = solve_triangular(R, np.vstack([A, gradient]).T, trans="T", check_finite=False).T.copy()
    least, most = state.lower[free] - state.beta[free], state.upper[free] - state.beta[free]
    rows, step, d = np.arange(n), np.zeros(n), np.zeros(n)
    deletions = int(_WORK_PER_CALL / R.size) + groups + 1
    while _walk(R, Z, rows, group, least, most, step, d, deletions) and not run.expired():
        pass
    return step


@cached_njit(nogil=True, error_model="numpy", fastmath={"reassoc", "contract"}, _nrt=False)
def _walk(
    R: Matrix,
    Z: Matrix,
    rows: Index,
    group: Index,
    least: Vector,
    most: Vector,
    step: Vector,
    d: Vector,
    deletions: int,
) -> bool:
    """Add Newton's steps d to `step`; return whether there is more to do after some deletions."""
    n, groups = len(rows), len(Z) - 1
    for deleted in range(deletions):
        direction(R, Z, n, 0.0, d, min(deleted, 1) * (groups - 1))
        rebalance(R, group, groups, n, d)
        t, blocking, bound = ratio_test(step, least, most, rows, n, d)
        for i in range(n):
            step[i] += t * d[i]
            Z[groups, i] *= 1 - t
        if blocking < 0:
            return False
        step[blocking] = bound
        delete(R, Z, n, blocking)
    return True
