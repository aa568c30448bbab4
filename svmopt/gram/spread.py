"""Linear features in a Dask array. Each operation is `LinearGram`'s, run where a block lives."""

from collections.abc import Callable
from functools import cached_property, partial
from operator import attrgetter
from typing import Any

import dask
import numpy as np

from svmopt.arrays import Index, Rows, Vector, sum_rounding
from svmopt.gram.linear import LinearGram, added, row_blocks

# Dask has its workers hand freed memory back at once, so an array above glibc's 128 kB is mapped
# afresh each time. Blocks of this many rows stay below that, and in cache.
_ROWS = 8000
# Labels and multipliers must reach the workers, so Dask's advice against large graphs is no help.
_QUIET = {"distributed.admin.large-graph-warning-threshold": "1 TB"}


class DaskGram(LinearGram):
    """Inner products of the rows φᵢ = xᵢ − centre, where X is chunked by rows alone."""

    def __init__(self, X: Rows, centre: Vector) -> None:
        super().__init__(X, centre)
        self._chunks = X.to_delayed(optimize_graph=False).ravel()
        self._starts = np.cumsum([0, *X.chunks[0][:-1]]).tolist()
        self._within = [row_blocks(n, self.d, _ROWS) for n in X.chunks[0]]
        self.slices = [
            slice(start + part.start, start + part.stop)
            for start, parts in zip(self._starts, self._within, strict=True)
            for part in parts
        ]

    def share(self, states: list[Any]) -> Any:
        """Group the blocks' states by chunk, as a last call of `_step` would have left them."""
        rest = iter(states)
        groups = ([(part, next(rest)) for part in parts] for parts in self._within)
        return [_literal((group, None)) for group in groups]

    def advance(self, task: Callable[..., Any], states: Any, *shared: Any) -> tuple[Any, list[Any]]:
        """Run the task on each block. The states stay on the workers, which can redo a lost one."""
        step = dask.delayed(partial(_step, task, shared))
        states = [step(X, state) for X, state in zip(self._chunks, states, strict=True)]
        with dask.config.set(_QUIET):
            states, summaries = dask.persist(states, [state[1] for state in states])
        return states, added(dask.compute(*summaries))

    def _each(self, method: Callable[..., Any], arguments: list[tuple[Any, ...]]) -> list[Any]:
        calls = (
            dask.delayed(_locally)(X, method, self.centre, *own)
            for X, own in zip(self._chunks, arguments, strict=True)
        )
        with dask.config.set(_QUIET):
            return list(dask.compute(*calls))

    def _split(self, rows: Index, *values: Vector) -> list[tuple[Any, ...]]:
        """Share rising row numbers, and a value for each, among the blocks."""
        cuts = np.searchsorted(rows, self._starts[1:])
        pieces = zip(self._starts, *(np.split(x, cuts) for x in (rows, *values)), strict=True)
        return [(own - start, *rest) for start, own, *rest in pieces]

    @cached_property
    def diagonal(self) -> Vector:
        """‖φᵢ‖² for each row."""
        return np.concatenate(self._each(attrgetter("diagonal"), [()] * len(self._chunks)))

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
        scores = np.concatenate(self._each(LinearGram.scores, [(w,)] * len(self._chunks)))
        return scores if rows is None else scores[rows]

    def score_errors(self, w: Vector) -> Vector:
        """Return the rounding allowance of `scores`, for every row."""
        return np.concatenate(self._each(LinearGram.score_errors, [(w,)] * len(self._chunks)))


def _locally(X: Rows, method: Callable[..., Any], centre: Vector, *arguments: Any) -> Any:
    with np.errstate(all="ignore"):
        return method(LinearGram(X, centre), *arguments)


def _step(task: Callable[..., Any], shared: tuple[Any, ...], X: Rows, last: Any) -> Any:
    """Return a chunk's new states, each beside its rows, and the sum of their summaries."""
    with np.errstate(all="ignore"):  # the caller's setting does not reach a worker
        done = [(rows, *task(X[rows], state, *shared)) for rows, state in last[0]]
    return [(rows, state) for rows, state, _ in done], added([summary for *_, summary in done])


def _literal(value: Any) -> Any:
    return dask.delayed(value, traverse=False)
