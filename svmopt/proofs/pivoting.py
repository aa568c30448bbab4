"""An active-set method in rationals: maximise qᵀβ − ½βᵀKβ within a box, keeping Σβ.

The *basis* is a set of rows whose KKT system is not singular. Every other row ends at a bound.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from flint import fmpq

from svmopt.proofs.rational import Exact, RationalGram

_MOST_BITS = 100_000  # in a solution of the KKT system, by Hadamard's bound
_MOST_BASIS = 700  # rows, whose system takes several seconds


class Box(NamedTuple):
    """The bounds on β, with None for infinity."""

    lower: list[fmpq | None]
    upper: list[fmpq | None]

    def room(self, i: int, beta: Exact, direction: fmpq) -> fmpq | None:
        """Return how many times `direction` can be added to βᵢ, or None for any number."""
        bound = self.upper[i] if direction > 0 else self.lower[i]
        return None if bound is None or direction == 0 else (bound - beta[i]) / direction

    def inside(self, beta: Exact) -> list[int]:
        """Return the rows at neither bound."""
        return [i for i, x in enumerate(beta) if x != self.lower[i] and x != self.upper[i]]


class Unbounded(Exception):
    """The objective rises for ever along the direction in ``args[0]``."""


class TooHard(Exception):
    """A limit on time or size was reached."""


def maximise(
    gram: RationalGram, q: Exact, box: Box, beta: Exact, expired: Callable[[], bool]
) -> Exact:
    """Pivot from a feasible β to an optimal one whose free rows are independent."""
    beta, stuck = beta.copy(), False
    free = box.inside(beta) or [next(i for i in range(len(q)) if box.lower[i] != box.upper[i])]
    if len(free) > 4 * _MOST_BASIS:
        raise TooHard
    basis, gradient = gram.independent(free), q - gram.product(beta)
    while not expired():
        step = _within(gram, basis, gradient[basis], 0, len(q))  # Newton's step
        t, blocking = _ratio_test(box, beta, step, fmpq(1))
        beta, gradient = beta + t * step, gradient - t * gram.product(step)
        if blocking is not None:
            basis.remove(blocking)
            continue

        slopes = gradient - gradient[basis[0]]
        wrong = [
            j for j, s in enumerate(slopes) if abs(s) > gram.noise and box.room(j, beta, s) != 0
        ]
        wrong = sorted({*wrong, *box.inside(beta)} - set(basis))
        if not wrong:
            return beta
        # After a step of length 0, Bland's rule of the least index prevents cycling.
        j = wrong[0] if stuck else max(wrong, key=lambda j: abs(slopes[j]))
        slope = slopes[j] if abs(slopes[j]) > gram.noise else fmpq(0)
        sign = 1 if slope > 0 or (slope == 0 and box.upper[j] is not None) else -1
        step = _within(gram, basis, -sign * gram.block(basis, [j])[:, 0], -sign, len(q))
        step[j] = fmpq(sign)
        effect = gram.product(step)
        curvature = step[[*basis, j]] @ effect[[*basis, j]]
        t, blocking = _ratio_test(
            box, beta, step, abs(slope) / curvature if curvature > gram.noise else None
        )
        beta, gradient, stuck = beta + t * step, gradient - t * effect, t == 0
        basis = [i for i in [*basis, j] if i != blocking]
    raise TooHard


def _within(gram: RationalGram, basis: list[int], right: Exact, total: int, n: int) -> Exact:
    """Return the step on the basis that has the given sum and K·step = right − a constant."""
    if len(basis) > _MOST_BASIS:
        raise TooHard
    M = np.pad(gram.block(basis, basis), (0, 1), constant_values=fmpq(1))
    M[-1, -1] = fmpq(0)
    if not gram.noise and sum(x.height_bits() for x in M.diagonal()) > _MOST_BITS:
        raise TooHard
    step = np.full(n, fmpq(0))
    step[basis] = gram.solve(M, np.append(right, fmpq(total)))[:-1]
    step[basis[0]] += total - step.sum()  # exactly, also where the solve was rounded
    return step


def _ratio_test(box: Box, beta: Exact, step: Exact, t: fmpq | None) -> tuple[fmpq, int | None]:
    """Shorten t to the first bound met, and return the row that meets it."""
    blocking = None
    for i in np.flatnonzero(step).tolist():
        room = box.room(i, beta, step[i])
        if room is not None and (t is None or room < t):
            t, blocking = room, i
    if t is None:
        raise Unbounded(step)
    return t, blocking
