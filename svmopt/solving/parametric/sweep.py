"""A path's solutions at thousands of values of C, in batches."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from svmopt.base.arrays import Matrix, Rows, Vector, decided
from svmopt.problem import Problem, data_of, is_linear
from svmopt.solving.parametric.forms import Forms
from svmopt.solving.parametric.path import Path, along, corners
from svmopt.standard.form import Form, Point

_BATCH = 256  # solutions held at a time
_COLUMNS = 256  # of the kernel matrix, held at a time


class Batch(NamedTuple):
    """Solutions, a row of each array for each."""

    C: Vector
    alpha: Matrix
    b: Vector
    w: Matrix  # with no columns, unless the kernel is linear


def sweep(path: Path, C: Vector) -> Iterator[Batch]:
    """Yield the numbers of `path.at` for increasing C within the path's range."""
    found = zip(C, along(path, Forms(path.problem), C), strict=True)
    return _batches(path.problem, ((at, form, point) for at, (form, point) in found))


def sweep_corners(path: Path) -> Iterator[Batch]:
    """Yield the solutions between which `path.at` is linear in C."""
    return _batches(path.problem, corners(path, Forms(path.problem)))


def _batches(problem: Problem, optima: Iterator[tuple[float, Form, Point]]) -> Iterator[Batch]:
    signs = data_of(problem).signs
    solutions: Iterator[tuple] = (
        (C, signs * form.net(point.alpha), point.b.sum(), [] if point.w is None else point.w)
        for C, form, point in optima
    )
    while batch := list(islice(solutions, _BATCH)):
        yield Batch(*map(np.array, zip(*batch, strict=True)))


def scores_of(problem: Problem, batch: Batch, X: Rows) -> Matrix:
    """Return w·φ(x), with a line for each solution and a column for each row of X."""
    if is_linear(problem):
        return np.asarray(X @ batch.w.T).T
    data, scores = data_of(problem), np.zeros((len(batch.C), X.shape[0]))
    coef, gram = data.signs * batch.alpha, data.gram()
    used = np.flatnonzero(coef.any(axis=0))
    for start in range(0, len(used), _COLUMNS):
        columns = used[start : start + _COLUMNS]
        scores += coef[:, columns] @ gram.values(X, columns)
    return decided(scores.T).T
