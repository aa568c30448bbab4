"""A path's solutions at thousands of values of C, in one pass over its stops."""

from collections.abc import Iterator
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from svmopt.base.arrays import Matrix, Vector
from svmopt.problem import data_of
from svmopt.solving.parametric.forms import Forms
from svmopt.solving.parametric.path import Path

_BATCH = 256  # solutions held at a time
_FREE = 1e-9  # a share of its bound, this far from 0 and 1, fixes b


class Batch(NamedTuple):
    """Solutions, a row of each array for each."""

    C: Vector
    alpha: Matrix
    b: Vector
    w: Matrix  # with no columns, unless the kernel is linear


def sweep(path: Path, C: Vector) -> Iterator[Batch]:
    """Yield the numbers of `path.at` for increasing C within the path's range."""
    solutions = _solutions(path, C)
    while batch := list(islice(solutions, _BATCH)):
        yield Batch(*map(np.array, zip(*batch, strict=True)))


def _solutions(path: Path, C: Vector) -> Iterator[tuple[float, Vector, float, Vector]]:
    form, signs = Forms(path.problem)(1.0), data_of(path.problem).signs

    def stops() -> Iterator[Any]:
        """Yield C and what is linear in it: α as a multiple of its bound at C = 1, b and w."""
        share = np.zeros(len(form.u))
        for k, (at, stop) in enumerate(zip(path._C, path._stops, strict=True)):
            share *= stop.since != k
            share[stop.changed] = stop.shares
            w = form.weights(at * share * form.u) if stop.w is None else stop.w
            yield at, at * share, stop.b.sum(), np.empty(0) if w is None else w

    for low, high in pairwise(chain(stops(), [None])):
        assert low
        start, end = np.searchsorted(C, [low[0], high[0] if high else np.inf])
        for at in C[start:end]:
            part = (at - low[0]) / (high[0] - low[0]) if high else 0
            _, scaled, b, w = (x + part * (z - x) for x, z in zip(low, high or low, strict=True))
            if not (abs(scaled / at - 0.5) < 0.5 - _FREE).any():  # the middle of an interval
                b = path.at(at).b
            yield at, signs * form.net(scaled * form.u), b, w
