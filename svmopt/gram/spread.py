"""Linear features in a Dask array. Each operation is `LinearGram`'s, run where a block lives."""

from collections.abc import Callable
from functools import cached_property
from operator import attrgetter
from typing import Any

import dask
import numpy as np

from svmopt.arrays import Index, Rows, Vector, sum_rounding
from svmopt.gram.linear import LinearGram


class DaskGram(LinearGram):
    """Inner products of the rows φᵢ = xᵢ − centre, where X is chunked by rows alone."""

    def __init__(self, X: Rows, centre: Vector) -> None:
        super().__init__(X, centre)
        ends = np.cumsum([0, *X.chunks[0]]).tolist()
        self.slices = list(map(slice, ends, ends[1:]))
        self._chunks = X.to_delayed(optimize_graph=False).ravel()

    def advance(
        self, task: Callable[..., Any], states: list[Any], *shared: Any
    ) -> tuple[list[Any], list[Any]]:
        """Run the task on each block. The states stay on the workers, which can redo a lost one."""
        task = dask.delayed(_quietly(task, shared), nout=2)
        pairs = [
            task(X, dask.delayed(state, traverse=False))
            for X, state in zip(self._chunks, states, strict=True)
        ]
        states, summaries = dask.persist([pair[0] for pair in pairs], [pair[1] for pair in pairs])
        return states, list(dask.compute(*summaries))

    def _each(self, method: Callable[..., Any], arguments: list[tuple[Any, ...]]) -> list[Any]:
        calls = (
            dask.delayed(_locally)(X, method, self.centre, *own)
            for X, own in zip(self._chunks, arguments, strict=True)
        )
        return list(dask.compute(*calls))

    def _split(self, rows: Index, *values: Vector) -> list[tuple[Any, ...]]:
        """Share rising row numbers, and a value for each, among the blocks."""
        cuts = np.searchsorted(rows, [part.start for part in self.slices[1:]])
        pieces = zip(self.slices, *(np.split(x, cuts) for x in (rows, *values)), strict=True)
        return [(own - part.start, *rest) for part, own, *rest in pieces]

    @cached_property
    def diagonal(self) -> Vector:
        """‖φᵢ‖² for each row."""
        return np.concatenate(self._each(attrgetter("diagonal"), [()] * len(self.slices)))

    def reach(self, rows: Index) -> Vector:
        """Return each feature's greatest magnitude over the given rows."""
        return np.max(self._each(LinearGram.reach, self._split(rows)), axis=0)

    def combine(self, columns: Index, coef: Vector) -> Vector:
        """Return Σⱼ coef[j]·φ[columns[j]]."""
        return np.sum(self._each(LinearGram.combine, self._split(columns, coef)), axis=0)

    def combine_and_error(self, columns: Index, coef: Vector) -> tuple[Vector, Vector]:
        """Return the same sum, and its allowance."""
        sums, errors = np.swapaxes(
            self._each(LinearGram.combine_and_error, self._split(columns, coef)), 0, 1
        )
        error = errors.sum(axis=0) + sum_rounding(len(sums)) * abs(sums).sum(axis=0)
        return sums.sum(axis=0), error

    def scores(self, w: Vector, rows: Index | None = None) -> Vector:
        """Return w·φᵢ for the given rows, or all."""
        scores = np.concatenate(self._each(LinearGram.scores, [(w,)] * len(self.slices)))
        return scores if rows is None else scores[rows]

    def score_errors(self, w: Vector) -> Vector:
        """Return the rounding allowance of `scores`, for every row."""
        return np.concatenate(self._each(LinearGram.score_errors, [(w,)] * len(self.slices)))


def _locally(X: Rows, method: Callable[..., Any], centre: Vector, *arguments: Any) -> Any:
    with np.errstate(all="ignore"):
        return method(LinearGram(X, centre), *arguments)


def _quietly(task: Callable[..., Any], shared: tuple[Any, ...]) -> Callable[..., Any]:
    def step(X: Rows, state: Any) -> Any:
        with np.errstate(all="ignore"):  # the caller's setting does not reach a worker
            return task(X, state, *shared)

    return step
