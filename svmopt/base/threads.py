"""Share work among as many threads as threadpoolctl and joblib allow."""

import functools
import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

T = TypeVar("T")

# Work is counted in multiplications.
_LEAST_WORK = 6e6  # a fifth of a millisecond: less does not repay waking a thread
_MOST_WORK = 2e9  # about a tenth of a second, so that Ctrl-C is soon heard
_BLAS_WORK = 1e9
_ROWS = 64  # parts are whole panels of rows
_LIMIT_VARIABLES = ("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS")  # joblib sets both in a worker
PATIENCE = 0.2  # seconds in one wait, since Windows does not break a wait for Ctrl-C


class _Own(threading.local):
    """What each thread has to itself."""

    stop: threading.Event | None = None  # in a worker: set when its caller has given up

    def __init__(self) -> None:
        self.pools: dict[int, ThreadPoolExecutor] = {}  # so no caller queues behind another


class _Hold:
    """BLAS's limit is global. The first job to come lowers it, and the last to go restores it."""

    def __init__(self) -> None:
        self.lock = threading.RLock()  # held only while a limit is read or set
        self.jobs: set[object] = set()
        self.limits: list[int] = []  # the user's, one for each library, while there are jobs


_own, _hold = _Own(), _Hold()


@functools.cache
def _blas() -> list[Any]:
    """Return the BLAS libraries that have threads. SCS brings one that has none."""
    libraries = ThreadpoolController().select(user_api="blas").lib_controllers
    return [one for one in libraries if one.info().get("threading_layer") != "disabled"]


def thread_count() -> int:
    """Return the user's thread limit, which threadpoolctl, joblib and OMP_NUM_THREADS set."""
    with _hold.lock:
        limits = _hold.limits or [library.num_threads for library in _blas()]
    if limits:
        return min(limits)
    # threadpoolctl cannot see Accelerate, which is the BLAS of NumPy and SciPy on Apple Silicon.
    asked = (os.environ.get(name, "").split(",")[0].strip() for name in _LIMIT_VARIABLES)
    return min([cpu_count(), *(int(text) for text in asked if text.isdecimal() and int(text))])


def thread_share() -> int:
    """Return the threads that this one may use: a worker has only itself."""
    return 1 if _own.stop else thread_count()


@contextmanager
def blas_for(work: float) -> Iterator[None]:
    """Keep BLAS to one thread for a small job: its others would spin afterwards, on our cores."""
    if work > _BLAS_WORK or _own.stop:
        yield
        return
    hold, job = _hold, object()
    try:
        with hold.lock:
            hold.jobs.add(job)
            if not hold.limits:
                hold.limits = [library.num_threads for library in _blas()]
                for library in _blas():
                    library.set_num_threads(1)
        yield
    finally:
        with hold.lock:
            hold.jobs.discard(job)
            if not hold.jobs:
                _restore(hold)


def _restore(hold: _Hold) -> None:
    for k, limit in enumerate(hold.limits):
        if _blas()[k].num_threads == 1:  # or else the user has set another limit meanwhile
            _blas()[k].set_num_threads(limit)
    hold.limits = []


def _start_afresh() -> None:
    """Forget the other threads, of which a forked process has the traces but not the threads."""
    global _own, _hold
    _restore(_hold)
    _own, _hold = _Own(), _Hold()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)


def checkpoint() -> None:
    """End a worker's task if its caller was interrupted, or another task has failed."""
    if _own.stop and _own.stop.is_set():
        raise CancelledError


@contextmanager
def _workers(threads: int) -> Iterator[Callable[..., Future[Any]]]:
    """Give a way to submit tasks. After Ctrl-C or an error, each ends at its next `checkpoint`."""
    if threads not in _own.pools:
        _own.pools[threads] = ThreadPoolExecutor(threads, "svmopt")
    pool, stop = _own.pools[threads], threading.Event()
    try:
        yield lambda task, item: pool.submit(_work, stop, task, item)
    except BaseException:
        stop.set()
        _own.pools.pop(threads, None)
        pool.shutdown(cancel_futures=True)
        raise


def _work(stop: threading.Event, task: Callable[[Any], T], item: Any) -> T:
    _own.stop = stop
    checkpoint()
    return task(item)


def _result(future: Future[T]) -> T:
    while not future.done():
        wait([future], PATIENCE)
    return future.result()


def in_parts(task: Callable[[slice], T], rows: int, work_per_row: float) -> list[T]:
    """Run `task` on consecutive slices of range(rows), in threads if there is enough work."""
    checkpoint()
    if rows * work_per_row < _LEAST_WORK:
        return [task(slice(0, rows))]
    threads = thread_share()
    rounds = math.ceil(rows * work_per_row / (threads * _MOST_WORK))
    size = _ROWS * math.ceil(rows / (threads * rounds * _ROWS))
    parts, results = [slice(start, start + size) for start in range(0, rows, size)], []
    with _workers(max(threads - 1, 1)) as submit:
        for k in range(0, len(parts), threads):
            checkpoint()
            others = [submit(task, part) for part in parts[k + 1 : k + threads]]
            results += [task(parts[k]), *(other.result() for other in others)]
    return results


def side_by_side(task: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
    """Run many small tasks, each on one thread; that keeps the cores busier than splitting each."""
    if len(items) < 2 or _own.stop:
        return [task(item) for item in items]
    with blas_for(0), _workers(thread_count()) as submit:
        return [_result(future) for future in [submit(task, item) for item in items]]
