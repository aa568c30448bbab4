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
from svmopt.solvers.run import Answer, Run, checked
from svmopt.solvers.smo.on_form import first_rows
from svmopt.solvers.smo.pairs import grouped_steps
from svmopt.standard.form import Form
from svmopt.standard.stack import Stack

_COARSE, _FALL, _FINE = 1e-2, 1e-2, 1e-12  # the violation aimed at, from round to round
_STEPS = 20  # in a round, beside one for each row
_ROUNDS = 100  # past them, a problem is left
_MOST_STUCK = 1.6e7  # steps times multipliers, past which a crawl is cheaper for SMO's driver
_MOST_FREE = 640  # multipliers in a Newton step; the driver has LAPACK for more
_STEP_WORK = 10  # Cholesky's multiplications, for each multiplier, that an SMO step so far may buy


def solve_stack(stack: Stack, run: Run) -> tuple[Matrix, Matrix, Index]:
    """Return each problem's α, its b, and its rounds of work; 0 if it was left unsolved."""
    gram, y, u, goal = stack.gram, stack.y, stack.u, -stack.y * stack.p
    lower, upper = np.where(y > 0, 0, -u), np.where(y > 0, u, 0)
    gradient, beta = np.tile(goal, (len(u), 1)), y * _first_rows(stack)
    rounds, edges = np.zeros(len(u), np.intp), np.array([0, *(i.stop for i in stack.members)])
    arrays = gradient, beta, lower, upper, rounds

    def task(part: slice) -> None:
        if not run.expired():
            K = gram.blocks(part)
            _solve(K, edges, *(x[part] for x in arrays), *_memory(K, beta, edges))

    gram.in_parts(task)
    ends = [stack.intercepts(goal - gradient, g) for g in range(len(stack.members))]
    return abs(beta), np.column_stack([(low + high) / 2 for low, high in ends]), rounds


def solve_whole(form: Form, run: Run) -> Answer:
    """Solve a form with hinges and an intercept as a stack of one, on its whole matrix."""
    rows = form.rows[form.group[form.rows].argsort(kind="stable")]
    order = np.add.outer(np.arange(0, len(form.y), form.gram.n), rows).ravel()  # group by group
    first_group = np.count_nonzero(form.group[order] == form.group[order[0]])
    edges = np.array([0, first_group, len(order)][: len(form.delta) + 1])
    goal, start = -form.y * run.goal(form), form.y * first_rows(form)
    gradient, beta, lower, upper = (x[order][None] for x in (goal, start, *form.signed_bounds()))
    K, rounds = form.gram.block(rows, rows)[None], np.zeros(1, np.intp)
    _solve(K, edges, gradient, beta, lower, upper, rounds, *_memory(K, beta, edges))

    alpha, scores = np.zeros((2, len(goal)))
    alpha[order], scores[order] = abs(beta[0]), goal[order] - gradient[0]
    answer = checked(form, form.completed(alpha, form.weights(alpha), scores), run)
    assert answer.certificate is not None
    primal, dual = answer.certificate.primal, answer.certificate.dual  # in the model's units
    run.record((primal - form.constant) / form.unit, (dual - form.constant) / form.unit)
    return answer


def _first_rows(stack: Stack) -> Matrix:
    """Meet each equality with the first multipliers of its group."""
    alpha = np.zeros_like(stack.u)
    for i, delta in zip(stack.members, stack.delta.T, strict=True):
        if delta.any():
            u = stack.u[:, i]
            before = np.column_stack([np.zeros(len(u)), u[:, :-1]]).cumsum(axis=1)
            alpha[:, i] = np.clip(abs(delta)[:, None] - before, 0, u)
    return alpha


def _memory(K: Matrix, beta: Matrix, edges: Index) -> tuple[Index, Matrix, Matrix, Matrix]:
    """Return room for three lines of indices and three of numbers, and for R and Z."""
    n, shape = min(K.shape[1], _MOST_FREE), (3, beta.shape[1])
    return np.empty(shape, np.intp), np.empty(shape), np.empty((n, n)), np.empty((len(edges), n))


@cached_njit(nogil=True, error_model="numpy", _nrt=False)
def _solve(
    K: Matrix,
    edges: Index,
    gradient: Matrix,
    beta: Matrix,
    lower: Matrix,
    upper: Matrix,
    rounds: Index,
    indices: Index,
    lines: Matrix,
    R: Matrix,
    Z: Matrix,
) -> None:
    """Solve each problem from its β, where `gradient` comes as that at β = 0.

    The multipliers go through the rows of K in one lap or more.
    """
    n, size = K.shape[1], beta.shape[1]
    free, rows, group, d, most = indices[0], indices[1], indices[2], lines[0], n + _STEPS
    for k in range(len(K)):
        g, b, low, high, target, budget = gradient[k], beta[k], lower[k], upper[k], _COARSE, 0
        for i in range(size):
            if b[i]:
                _follow(g, b[i], K[k, i % n])
        for count in range(1, _ROUNDS + 1):
            steps = grouped_steps(K[k], g, b, low, high, edges, target, most, lines)
            if steps < most and target == _FINE:
                rounds[k] = count
                break
            if steps == most and count * most * size > _MOST_STUCK:
                break
            target = max(target * _FALL, _FINE) if steps < most else target
            budget += _STEP_WORK * steps * size
            while steps:  # factoring afresh is cheap at this size, and spares compiling `delete`
                f = np.intp(0)  # Numba would compile a second time for a plain 0
                for i in range(size):
                    if low[i] < b[i] < high[i]:
                        free[f], rows[f], group[f] = i, i % n, i >= edges[1]
                        f += 1
                work = f * (f * f // 3 + 20 * f + size)
                if not 2 <= f <= len(R) or work > budget:
                    break
                budget -= work
                small_factor(K[k], rows, group, f, R)
                _right_sides(g, free, group, f, Z)
                forward_substitute(R, Z, f)
                direction(R, Z, f, 0.0, d, np.intp(0))
                rebalance(R, group, len(Z) - 1, f, d)
                if not _step(K[k], g, b, low, high, free, f, d):
                    break


@inner_njit(_nrt=False)
def _follow(gradient: Vector, step: float, row: Vector) -> None:
    """Update the gradient for a step of one multiplier, which has this row of K."""
    for lap in range(0, len(gradient), len(row)):
        for j in range(len(row)):
            gradient[np.uint64(lap + j)] -= step * row[j]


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
        _follow(gradient, step, K[i % len(K)])
    return blocking >= 0
