"""Take in a Dask array, without importing Dask and without gathering it."""

import contextlib
import sys
from typing import Any

import numpy as np

from svmopt.base.arrays import Rows
from svmopt.base.errors import InputError


def is_dask(X: Any) -> bool:
    """Say whether X is a Dask array."""
    return isinstance(X, getattr(sys.modules.get("dask.array"), "Array", ()))


def as_chunks(X: Any) -> Rows:
    """Return X in float64 chunks of whole rows, kept on the workers if there are any."""
    distributed = sys.modules.get("distributed")
    if distributed and any(part.client.status != "running" for part in distributed.futures_of(X)):
        raise InputError("X was on a cluster whose client is closed; certify before closing it")
    if np.isnan(X.shape).any():
        X = X.copy().compute_chunk_sizes()
    if X.ndim != 2 or not X.size or X.dtype.kind not in "biuf" or type(X._meta) is not np.ndarray:
        raise InputError("a Dask X must be a dense matrix of numbers, with a row per point")
    X = X.rechunk({1: -1}).astype(np.float64)
    if 0 in X.chunks[0]:
        X = X.blocks[np.flatnonzero(X.chunks[0]).tolist()]
    if distributed:
        with contextlib.suppress(ValueError):  # there is no client
            X = distributed.get_client().persist(X)
    return X


def delayed_chunks(X: Any) -> Any:
    """Return each chunk of rows, to be passed to a task."""
    return X.to_delayed(optimize_graph=False).ravel()


def chunk_starts(X: Any) -> list[int]:
    """Return each chunk's first row."""
    return np.cumsum([0, *X.chunks[0][:-1]]).tolist()


def row_past(X: Any, limit: float) -> int | None:
    """Return the first row with a value that is NaN or past the limit, if there is one."""
    import dask

    chunks = zip(delayed_chunks(X), X.chunks[0], strict=True)
    found = dask.compute(*(dask.delayed(_inspect)(c, (n, X.shape[1]), limit) for c, n in chunks))
    for k, row in enumerate(found):
        if isinstance(row, str):
            raise InputError(f"chunk {k} of X is {row}; correct the dtype or chunks given to Dask")
        if row is not None:
            return chunk_starts(X)[k] + row
    return None


def _inspect(chunk: Any, shape: tuple[int, int], limit: float) -> int | str | None:
    """Return the first bad row, or what the chunk is if Dask was told otherwise."""
    if not isinstance(chunk, np.ndarray) or np.ma.isMA(chunk):
        return f"a {type(chunk).__name__}, not a plain array"
    if (chunk.dtype, chunk.shape) != (np.float64, shape):
        return f"{chunk.dtype} of shape {chunk.shape}, but was declared as float64 of shape {shape}"
    if -limit <= chunk.min() <= chunk.max() <= limit:
        return None
    return int(np.argmin((abs(chunk) <= limit).all(axis=1)))
