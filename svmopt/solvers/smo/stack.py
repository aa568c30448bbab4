"""Solve a stack of small problems in one compiled loop: SMO, with Newton steps on the free rows."""

import numpy as np

from svmopt.base.arrays import SMALLEST, Index, Matrix, Vector
from svmopt.base.compiling import cached_njit, inner_njit
from svmopt.solvers.run import Run
from svmopt.solvers.smo.pairs import grouped_steps
from svmopt.standard.stack import Stack

_COARSE, _FALL, _FINE = 1e-2, 1e-2, 1e-12  # the violation aimed at, from round to round
_STEPS, _ROUNDS = 8, 16  # for each row in a round, and rounds; past them, a problem is left
_MOST_STUCK = 2e6  # rounds times rows², past which a crawl is cheaper to solve alone
_STEP_WORK = 30  # Cholesky's multiplications, for each row, that an SMO step so far may buy
_RIDGE = 1e-13  # times a typical Kᵢᵢ, so that a singular block can be factored


def solve_stack(stack: Stack, run: Run) -> tuple[Matrix, Matrix, Index]:
    """Return each problem's α, its b, and its rounds of work; 0 if it was left unsolved."""
    gram, y, u, goal = stack.gram, stack.y, stack.u, -stack.y * stack.p
    lower, upper = np.where(y > 0, 0, -u), np.where(y > 0, u, 0)
    gradient, beta = np.tile(goal, (len(u), 1)), y * _first_rows(stack)
    rounds, edges = np.zeros(len(u), np.intp), np.array([0, *(i.stop for i in stack.members)])
    arrays = gradient, beta, lower, upper, rounds

    def task(part: slice) -> None:
        if not run.expired():
            work = np.empty(gram.n, np.intp), np.empty((gram.n + 3, gram.n))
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
    L: Matrix,
) -> None:
    n = K.shape[1]
    for k in range(len(K)):
        g, b, low, high, target, budget = gradient[k], beta[k], lower[k], upper[k], _COARSE, 0
        for i in range(n):
            for j in range(n if b[i] else 0):
                g[j] -= b[i] * K[k, i, j]
        for count in range(1, _ROUNDS + 1):
            steps = grouped_steps(K[k], g, b, low, high, edges, target, _STEPS * n, L)
            if steps < _STEPS * n and target == _FINE:
                rounds[k] = count
                break
            if steps == _STEPS * n and count * n * n > _MOST_STUCK:
                break
            target = max(target * _FALL, _FINE) if steps < _STEPS * n else target
            budget += _STEP_WORK * steps * n
            while steps:
                f = split = np.intp(0)  # Numba would compile a second time for a plain 0
                for i in range(n):
                    free[f] = i
                    f += low[i] < b[i] < high[i]
                    split = f if i < edges[1] else split
                work = f * (f * f // 3 + 20 * f + n)
                if f < 2 or work > budget:
                    break
                budget -= work
                _direction(K[k], g, free[:f], split, L)
                if not _step(K[k], g, b, low, high, free[:f], L[f]):
                    break


@inner_njit(error_model="numpy", fastmath={"reassoc", "contract"}, _nrt=False)
def _dot(a: Vector, b: Vector, n: int) -> float:
    total = 0.0
    for i in range(n):
        total += a[i] * b[i]
    return total


@inner_njit(error_model="numpy", _nrt=False)
def _project(a: Vector, normal: Vector, n: int) -> None:
    share = _dot(a, normal, n) / max(_dot(normal, normal, n), SMALLEST)
    for i in range(n):
        a[i] -= share * normal[i]


@inner_njit(error_model="numpy", _nrt=False)
def _direction(K: Matrix, gradient: Vector, free: Index, split: int, L: Matrix) -> None:
    """Put into L[f] the d with Kd = gradient − b; each side of `split` has its b, and Σd = 0."""
    f, shift = len(free), 0.0
    for i in free:
        shift += K[i, i] / f  # K + shift·𝟏𝟏ᵀ acts on d as K does, and is definite more often
    for i in range(f + 3):  # Cholesky's factor; its last lines are L⁻¹gradient and each L⁻¹𝟏
        for j in range(min(i + 1, f)):
            if i < f:
                entry = K[free[i], free[j]] + shift * ((i < split) == (j < split))
            elif i == f:
                entry = gradient[free[j]] - gradient[free[0 if j < split else split]]
            else:
                entry = 1.0 * ((i == f + 1) == (j < split))
            entry -= _dot(L[i], L[j], j)
            L[i, j] = entry / L[j, j] if j < i else np.sqrt(max(entry, 0.0) + _RIDGE * shift)
    d = L[f]
    for line, normal in ((f + 2, f + 1), (f, f + 1), (f, f + 2)):
        _project(L[line], L[normal], f)
    for i in range(f - 1, -1, -1):
        d[i] /= L[i, i]
        for j in range(i):
            d[j] -= d[i] * L[i, j]
    for first in (True, False):  # again, as the factor may have lost digits
        for i in range(f):
            L[f + 1, i] = first == (i < split)
        _project(d, L[f + 1], f)


@inner_njit(error_model="numpy", _nrt=False)
def _step(
    K: Matrix, gradient: Vector, beta: Vector, lower: Vector, upper: Vector, free: Index, d: Vector
) -> bool:
    """Move the free multipliers by up to d, and say whether a bound stopped them."""
    if not _dot(d, d, len(free)) < np.inf:
        return False
    t, blocked, bound = 1.0, -1, 0.0
    for k in range(len(free)):
        i = free[k]
        end = upper[i] if d[k] > 0 else lower[i]
        if abs(end - beta[i]) < t * abs(d[k]):
            t, blocked, bound = (end - beta[i]) / d[k], i, end
    for k in range(len(free)):
        i = free[k]
        new = bound if i == blocked else min(max(beta[i] + t * d[k], lower[i]), upper[i])
        step, beta[i] = new - beta[i], new
        for j in range(len(beta)):
            gradient[j] -= step * K[i, j]
    return blocked >= 0
