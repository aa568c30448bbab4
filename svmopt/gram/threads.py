"""Share work among as many threads as threadpoolctl and joblib allow."""

import functools
import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")

# Work is counted in multiplications.
_LEAST_WORK = 6e6  # a fifth of a millisecond: less does not repay waking a thread
_MOST_WORK = 2e9  # about a tenth of a second, so that Ctrl-C is soon heard
_BLAS_WORK = 1e9
_ROWS = 64  # parts are whole panels of rows

_limiting, _own = threading.RLock(), threading.local()


@functools.cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def thread_count() -> int:
    """Return BLAS's thread limit, which is what threadpoolctl, joblib and OMP_NUM_THREADS set."""
    return min((library.num_threads for library in _blas().lib_controllers), default=1)


@contextmanager
def blas_for(work: float) -> Iterator[None]:
    """Keep BLAS to one thread for a small job: its others would spin afterwards, on our cores."""
    if work > _BLAS_WORK or getattr(_own, "alone", False):
        yield
        return
    with _limiting, _blas().limit(limits=1):  # the limit is global, so one caller at a time
        yield


@functools.cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, initializer=setattr, initargs=(_own, "alone", True))


if hasattr(os, "register_at_fork"):  # a forked process has the pools without their threads
    os.register_at_fork(after_in_child=_pool.cache_clear)


def in_parts(task: Callable[[slice], T], rows: int, work_per_row: float) -> list[T]:
    """Run `task` on consecutive slices of range(rows), in threads if there is enough work."""
    if rows * work_per_row < _LEAST_WORK:
        return [task(slice(0, rows))]
    threads = 1 if getattr(_own, "alone", False) else thread_count()
    rounds = math.ceil(rows * work_per_row / (threads * _MOST_WORK))
    size = _ROWS * math.ceil(rows / (threads * rounds * _ROWS))
    parts, results = [slice(start, start + size) for start in range(0, rows, size)], []
    for k in range(0, len(parts), threads):
        others = [_pool(threads - 1).submit(task, part) for part in parts[k + 1 : k + threads]]
        results += [task(parts[k]), *(other.result() for other in others)]
    return results


def side_by_side(task: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
    """Run many small tasks, each on one thread; that keeps the cores busier than splitting each."""
    if len(items) < 2 or getattr(_own, "alone", False):
        return [task(item) for item in items]
    pool = _pool(thread_count())
    with blas_for(0):
        return list(pool.map(task, items))  # on Ctrl-C, map cancels the tasks not yet begun
