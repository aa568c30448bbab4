"""Decide whether an optimal β is the only one, and find the evidence either way.

Another optimum differs by a δ on the margin rows with (K + 11ᵀ)δ = 0 that keeps within the box.
The free rows are independent, so δ must move some *tied* row, which is on the margin and at a
bound. Project those rows off the free ones: δ exists just if their hull then holds the origin.
"""

from collections.abc import Callable

import numpy as np
from flint import fmpq

from svmopt.kernels import Precomputed
from svmopt.proofs.pivoting import Box, TooHard, maximise
from svmopt.proofs.rational import Exact, RationalGram, times

_MOST_TIED = 1500  # rows, whose matrix is held whole
_FEW = 200  # of more than that, so many may still show a second optimum


def uniqueness(
    gram: RationalGram, box: Box, beta: Exact, on_margin: list[int], expired: Callable[[], bool]
) -> tuple[bool, Exact]:
    """Return True and a separating combination of rows, or False and another optimal β."""
    free, delta = box.inside(beta), np.full(len(beta), fmpq(0))
    tied = sorted(set(on_margin) - set(free))
    if not tied:
        return True, delta
    complete = len(tied) <= _MOST_TIED
    tied = tied if complete else tied[:_FEW]
    inwards = np.array([fmpq(1 if beta[i] == box.lower[i] else -1) for i in tied])
    cross, S = (
        (gram.block(free, tied) + 1) * inwards,
        (gram.block(tied, tied) + 1) * np.outer(inwards, inwards),
    )
    parts = gram.solve(gram.block(free, free) + 1, cross) if free else cross
    S = S - times(cross.T, parts)

    first, zero = np.array([fmpq(i == 0) for i in range(len(tied))]), [fmpq(0)] * len(tied)
    hull = Box(list(zero), [None] * len(tied))
    shares = maximise(RationalGram(Precomputed(), S), np.array(zero), hull, first, expired)
    delta[tied], delta[free] = inwards * shares, -times(parts, shares)
    if shares @ times(S, shares) > 0:
        if not complete:
            raise TooHard
        return True, delta
    rooms = [box.room(i, beta, delta[i]) for i in range(len(beta))]
    return False, beta + delta * min([fmpq(1), *(room for room in rooms if room is not None)])
