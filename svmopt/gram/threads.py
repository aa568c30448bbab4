"""Share work among as many threads as threadpoolctl and joblib allow."""

import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")

# Work is counted in multiplications.
_LEAST_WORK = 2e7  # about a millisecond: less does not repay starting a thread
_MOST_WORK = 2e9  # about a tenth of a second, so that Ctrl-C is soon heard
_ROWS = 64  # parts are whole panels of rows


@functools.cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def thread_count() -> int:
    """Return BLAS's thread limit, which is what threadpoolctl, joblib and OMP_NUM_THREADS set."""
    return min((library.num_threads for library in _blas().lib_controllers), default=1)


def in_parts(task: Callable[[slice], T], rows: int, work_per_row: float) -> list[T]:
    """Run `task` on consecutive slices of range(rows), in threads if there is enough work."""
    if rows * work_per_row < _LEAST_WORK:
        return [task(slice(0, rows))]
    threads = thread_count()
    size = _ROWS * (int(min(rows / threads, _MOST_WORK / work_per_row)) // _ROWS + 1)
    parts = [slice(start, start + size) for start in range(0, rows, size)]
    if threads == 1:
        return [task(part) for part in parts]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(task, parts))  # on Ctrl-C, map cancels the parts not yet begun
