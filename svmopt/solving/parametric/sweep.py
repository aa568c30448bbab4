"""A path's solutions at thousands of values of C, in batches."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from svmopt.base.arrays import Matrix, Vector
from svmopt.problem import data_of
from svmopt.solving.parametric.forms import Forms
from svmopt.solving.parametric.path import Path, along

_BATCH = 256  # solutions held at a time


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
    signs = data_of(path.problem).signs
    for at, (form, point) in zip(C, along(path, Forms(path.problem), C), strict=True):
        w = np.empty(0) if point.w is None else point.w
        yield at, signs * form.net(point.alpha), point.b.sum(), w
