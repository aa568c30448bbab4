"""Linear features in a Dask array. Each operation is `LinearGram`'s, run where a block lives."""

import zlib
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

import dask
import numpy as np

from svmopt.base.arrays import Index, Rows, Vector, sum_rounding
from svmopt.base.chunks import chunk_starts, delayed_chunks
from svmopt.base.errors import InputError
from svmopt.base.lazy import cached_property
from svmopt.gram.blocks import Blocks, added, cut
from svmopt.gram.linear import LinearGram

# Dask has its workers hand freed memory back at once, so an array above glibc's 128 kB is mapped
# afresh each time. Blocks of this many rows stay below that, and in cache.
_ROWS = 8000
# Labels and multipliers must reach the workers, so Dask's advice against large graphs is no help.
_QUIET = {"distributed.admin.large-graph-warning-threshold": "1 TB"}


class DaskBlocks(Blocks):
    """Blocks within chunks. Their states stay on the workers, which can redo a lost one."""

    def __init__(self, X: Rows, first: Callable[[slice], Any]) -> None:
        self._rows, self.slices, self._states = delayed_chunks(X), [], []
        for start, n in zip(chunk_starts(X), X.chunks[0], strict=True):
            within = cut(n, X.shape[1], _ROWS)
            parts = [slice(start + rows.start, start + rows.stop) for rows in within]
            states = list(zip(within, map(first, parts), strict=True))
            self.slices += parts
            self._states.append(dask.delayed((states, None), traverse=False))

    def advance(self, task: Callable[..., Any], *shared: Any) -> list[Any]:
        """Run one Dask task for each chunk."""
        step = dask.delayed(partial(_step, task, shared))
        done = [step(X, last) for X, last in zip(self._rows, self._states, strict=True)]
        with dask.config.set(_QUIET):
            self._states, summaries = dask.persist(done, [pair[1] for pair in done])
        return added(dask.compute(*summaries))


class DaskGram(LinearGram):
    """Inner products of the rows φᵢ = xᵢ − centre, where X is chunked by rows alone."""

    in_memory = False

    def __init__(self, X: Rows, centre: Vector) -> None:
        super().__init__(X, centre)
        self._chunks, self._starts = delayed_chunks(X), chunk_starts(X)
        self._checksums: tuple[int, ...] | None = None

    def blocks(self, first: Callable[[slice], Any]) -> Blocks:
        """Return blocks that live on the workers."""
        return DaskBlocks(self.X, first)

    def features(self, rows: Index | slice | None = None) -> Rows:
        """Refuse to gather rows."""
        raise InputError("this needs X in memory, and not as a Dask array")

    def gathered(self, rows: Index) -> LinearGram:
        """Return the features of some rows, whose numbers rise, as a copy in this process."""
        parts = self._each(LinearGram.features, self._split(rows))
        return LinearGram(np.concatenate(parts), np.zeros(self.d))

    def _each(self, method: Callable[..., Any], arguments: list[tuple[Any, ...]]) -> list[Any]:
        """Run a method on each chunk. Bounds hold only if all their passes see the same data."""
        calls = (
            dask.delayed(_locally)(X, method, self.centre, *own)
            for X, own in zip(self._chunks, arguments, strict=True)
        )
        with dask.config.set(_QUIET):
            results, checksums = zip(*dask.compute(*calls), strict=True)
        self._checksums = self._checksums or checksums
        if checksums != self._checksums:
            raise InputError(
                "X came out differently when Dask computed it again; seed what is random in it, "
                "or pass X.persist()"
            )
        return list(results)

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

    def row_squares(self, weights: Vector) -> Vector:
        """Return Σⱼ weights[j]·φᵢⱼ² for each row i."""
        return np.concatenate(self._each(LinearGram.row_squares, [(weights,)] * len(self._chunks)))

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
        return method(LinearGram(X, centre), *arguments), zlib.crc32(X.ravel().data)


def _step(task: Callable[..., Any], shared: tuple[Any, ...], X: Rows, last: Any) -> Any:
    """Return a chunk's new states, each beside its rows, and the sum of their summaries."""
    with np.errstate(all="ignore"):  # the caller's setting does not reach a worker
        done = [(rows, *task(X[rows], state, *shared)) for rows, state in last[0]]
    return [(rows, state) for rows, state, _ in done], added([summary for *_, summary in done])
