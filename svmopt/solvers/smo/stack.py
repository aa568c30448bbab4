"""Solve a stack of small problems in one compiled loop: SMO, with Newton steps on the free rows."""

import numpy as np

from svmopt.base.arrays import Index, Matrix, Vector
from svmopt.base.compiling import cached_njit, inner_njit
from svmopt.solvers.active_set import (
    direction,
    forward_substitute,
    ratio_test,
    rebalance,
    small_factor,
)
from svmopt.solvers.run import Run
from svmopt.solvers.smo.pairs import grouped_steps
from svmopt.standard.stack import Stack

_COARSE, _FALL, _FINE = 1e-2, 1e-2, 1e-12  # the violation aimed at, from round to round
_STEPS, _ROUNDS = 8, 16  # for each row in a round, and rounds; past them, a problem is left
_MOST_STUCK = 2e6  # rounds times rows², past which a crawl is cheaper to solve alone
_STEP_WORK = 30  # Cholesky's multiplications, for each row, that an SMO step so far may buy


def solve_stack(stack: Stack, run: Run) -> tuple[Matrix, Matrix, Index]:
    """Return each problem's α, its b, and its rounds of work; 0 if it was left unsolved."""
    gram, y, u, goal = stack.gram, stack.y, stack.u, -stack.y * stack.p
    lower, upper = np.where(y > 0, 0, -u), np.where(y > 0, u, 0)
    gradient, beta = np.tile(goal, (len(u), 1)), y * _first_rows(stack)
    rounds, edges = np.zeros(len(u), np.intp), np.array([0, *(i.stop for i in stack.members)])
    arrays = gradient, beta, lower, upper, rounds

    def task(part: slice) -> None:
        if not run.expired():
            work = _memory(gram.n, len(edges) - 1)
            _solve(gram.blocks(part), edges, *(x[part] for x in arrays), *work)

    gram.in_parts(task)
    ends = [stack.intercepts(goal - gradient, g) for g in range(len(stack.members))]
    return abs(beta), np.column_stack([(low + high) / 2 for low, high in ends]), rounds


def _first_rows(stack: Stack) -> Matrix:
    """Meet each equality with the first multipliers of its group."""
    alpha = np.zeros_like(stack.u)
    for i, delta in zip(stack.members, stack.delta.T, strict=True):
        if delta.any():
            u = stack.u[:, i]
            before = np.column_stack([np.zeros(len(u)), u[:, :-1]]).cumsum(axis=1)
            alpha[:, i] = np.clip(abs(delta)[:, None] - before, 0, u)
    return alpha


def _memory(n: int, groups: int) -> tuple[Index, Index, Matrix, Matrix, Vector]:
    """Return room for the free rows, their groups, R, Z and d. SMO borrows three lines of R."""
    free, group = np.empty((2, n), np.intp)
    return free, group, np.empty((max(n, 3), n)), np.empty((groups + 1, n)), np.empty(n)


@cached_njit(nogil=True, error_model="numpy", _nrt=False)
def _solve(
    K: Matrix,
    edges: Index,
    gradient: Matrix,
    beta: Matrix,
    lower: Matrix,
    upper: Matrix,
    rounds: Index,
    free: Index,
    group: Index,
    R: Matrix,
    Z: Matrix,
    d: Vector,
) -> None:
    n = K.shape[1]
    for k in range(len(K)):
        g, b, low, high, target, budget = gradient[k], beta[k], lower[k], upper[k], _COARSE, 0
        for i in range(n):
            for j in range(n if b[i] else 0):
                g[j] -= b[i] * K[k, i, j]
        for count in range(1, _ROUNDS + 1):
            steps = grouped_steps(K[k], g, b, low, high, edges, target, _STEPS * n, R)
            if steps < _STEPS * n and target == _FINE:
                rounds[k] = count
                break
            if steps == _STEPS * n and count * n * n > _MOST_STUCK:
                break
            target = max(target * _FALL, _FINE) if steps < _STEPS * n else target
            budget += _STEP_WORK * steps * n
            while steps:  # factoring afresh is cheap at this size, and spares compiling `delete`
                f = np.intp(0)  # Numba would compile a second time for a plain 0
                for i in range(n):
                    free[f], group[f] = i, i >= edges[1]
                    f += low[i] < b[i] < high[i]
                work = f * (f * f // 3 + 20 * f + n)
                if f < 2 or work > budget:
                    break
                budget -= work
                small_factor(K[k], free, group, f, R)
                _right_sides(g, free, group, f, Z)
                forward_substitute(R, Z, f)
                direction(R, Z, f, 0.0, d, np.intp(0))
                rebalance(R, group, len(Z) - 1, f, d)
                if not _step(K[k], g, b, low, high, free, f, d):
                    break


@inner_njit(_nrt=False)
def _right_sides(gradient: Vector, free: Index, group: Index, f: int, Z: Matrix) -> None:
    """Put into Z the lines of A, and the gradient on the free rows."""
    groups, level = len(Z) - 1, 0.0
    for k in range(f):
        if k == 0 or group[k] != group[k - 1]:
            level = gradient[free[k]]  # taking off a multiple of A changes just the rounding
        for g in range(groups):
            Z[g, k] = group[k] == g
        Z[groups, k] = gradient[free[k]] - level


@inner_njit(error_model="numpy", _nrt=False)
def _step(
    K: Matrix,
    gradient: Vector,
    beta: Vector,
    lower: Vector,
    upper: Vector,
    free: Index,
    f: int,
    d: Vector,
) -> bool:
    """Move the free multipliers by up to d, and say whether a bound stopped them."""
    for k in range(f):
        if not d[k] * d[k] < np.inf:
            return False
    t, blocking, bound = ratio_test(beta, lower, upper, free, f, d)
    for k in range(f):
        i = free[k]
        new = bound if i == blocking else min(max(beta[i] + t * d[k], lower[i]), upper[i])
        step, beta[i] = new - beta[i], new
        for j in range(len(beta)):
            gradient[j] -= step * K[i, j]
    return blocking >= 0
