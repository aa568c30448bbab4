"""SMO's compiled loop: move two multipliers at a time, within one dense block.

Pairs are chosen by second-order information, as in Fan, Chen and Lin (JMLR 6, 2005).
"""

import numpy as np

from svmopt.base.arrays import EPSILON, Index, Matrix, Vector
from svmopt.base.compiling import cached_njit, inner_njit

_INDEX = 2**16 - 1  # the low bits of a key, so a block has at most 65,536 rows
_NONE = np.iinfo(np.int64).min
_FLAT = 1e-300  # stands in for a curvature of 0, which sends the step to a bound


@inner_njit(forceinline=True)
def _key(value: float, index: int) -> int:
    """Pack a value and its index into an integer that sorts as the value does.

    A maximum over integers runs on vector instructions; an argmax over floats does not.
    """
    bits = np.float64(value).view(np.int64)
    return (bits ^ ((bits >> 63) & ~_NONE)) & ~_INDEX | index  # type: ignore[return-value]


@inner_njit(error_model="numpy", _nrt=False)
def _extremes(gradient: Vector, up: Vector, down: Vector, first: int, last: int) -> tuple[int, int]:
    """Return the greatest gradient among the rows that can rise, and the least that can fall."""
    top = bottom = _NONE
    for k in range(np.uint64(first), np.uint64(last)):
        top = max(top, _key(gradient[k] + up[k], np.int64(k)))
        bottom = max(bottom, _key(down[k] - gradient[k], np.int64(k)))
    return top & _INDEX, bottom & _INDEX


@inner_njit(error_model="numpy", _nrt=False)
def _partner(
    i: int, row: Vector, diagonal: Vector, gradient: Vector, down: Vector, first: int, last: int
) -> int:
    """Return the j whose unclipped step with i gains most: slope²/curvature."""
    best, own, floor = _NONE, diagonal[i], EPSILON * abs(diagonal[i]) + _FLAT
    for lap in range(first - first % len(row), last, len(row)):
        for k in range(np.uint64(max(first, lap)), np.uint64(min(last, lap + len(row)))):
            slope = gradient[i] - gradient[k] + down[k]
            curvature = own + diagonal[k] - 2 * row[k - np.uint64(lap)]
            best = max(best, _key(slope * (abs(slope) / max(curvature, floor)), np.int64(k)))
    return best & _INDEX


@inner_njit(error_model="numpy", _nrt=False)
def _single_steps(
    K: Matrix,
    gradient: Vector,
    beta: Vector,
    lower: Vector,
    upper: Vector,
    target: float,
    most_steps: int,
) -> int:
    for steps in range(most_steps):
        best = _NONE
        for k in range(len(beta)):
            best = max(
                best,
                _key(
                    max(gradient[k] * (beta[k] < upper[k]), -gradient[k] * (beta[k] > lower[k])), k
                ),
            )
        if best <= _key(target, _INDEX):
            return steps
        i = best & _INDEX
        new = min(max(beta[i] + gradient[i] / max(K[i, i], _FLAT), lower[i]), upper[i])
        step, beta[i] = new - beta[i], new
        for k in range(len(beta)):
            gradient[k] -= step * K[i, k]
    return most_steps


@cached_njit(nogil=True, error_model="numpy")
def pair_steps(
    K: Matrix,
    gradient: Vector,
    beta: Vector,
    lower: Vector,
    upper: Vector,
    edges: Index,
    target: float,
    most_steps: int,
) -> int:
    """Update beta and gradient until no violation exceeds `target`; return the number of steps.

    Group g is the slice edges[g]:edges[g + 1]. With no group, multipliers move one at a time.
    """
    if len(edges) == 1:
        return _single_steps(K, gradient, beta, lower, upper, target, most_steps)
    work = np.empty((3, len(beta)))
    return grouped_steps(K, gradient, beta, lower, upper, edges, target, most_steps, work)


@inner_njit(error_model="numpy", _nrt=False)
def grouped_steps(
    K: Matrix,
    gradient: Vector,
    beta: Vector,
    lower: Vector,
    upper: Vector,
    edges: Index,
    target: float,
    most_steps: int,
    work: Matrix,
) -> int:
    """Do `pair_steps` where there is a group, with three lines of memory to work in.

    The multipliers may go through the rows of K in several laps, as a regression's do.
    """
    n = len(K)
    diagonal, up, down = work[0], work[1], work[2]  # 0 where a move is open, else −∞
    for k in range(len(beta)):
        diagonal[k] = K[k % n, k % n]
        up[k] = 0 if beta[k] < upper[k] else -np.inf
        down[k] = 0 if beta[k] > lower[k] else -np.inf
    for steps in range(most_steps):
        i, group, worst = np.intp(-1), 0, 2 * target  # a plain −1 would compile `_partner` twice
        for g in range(len(edges) - 1):
            if edges[g] < edges[g + 1]:
                top, bottom = _extremes(gradient, up, down, edges[g], edges[g + 1])
                violation = gradient[top] + up[top] - gradient[bottom] + down[bottom]
                if violation > worst:
                    i, group, worst = top, g, violation
        if i < 0:
            return steps
        row_i = K[i % n]
        j = _partner(i, row_i, diagonal, gradient, down, edges[group], edges[group + 1])
        row_j = K[j % n]
        curvature = max(diagonal[i] + diagonal[j] - 2 * row_i[j % n], _FLAT)
        room_i, room_j = upper[i] - beta[i], beta[j] - lower[j]
        step = min((gradient[i] - gradient[j]) / curvature, room_i, room_j)
        beta[i] = upper[i] if step == room_i else min(beta[i] + step, upper[i])
        beta[j] = lower[j] if step == room_j else max(beta[j] - step, lower[j])
        for k in (i, j):  # type: ignore[assignment]
            up[k] = 0 if beta[k] < upper[k] else -np.inf
            down[k] = 0 if beta[k] > lower[k] else -np.inf
        for lap in range(0, len(beta), n):
            for k in range(n):
                gradient[np.uint64(lap + k)] -= step * (row_i[k] - row_j[k])
    return most_steps
