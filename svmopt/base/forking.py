"""Make a fork wait while another thread compiles, or imports what a solve needs.

The child has only the thread that forked. A lock that another thread held would stay shut there,
and a module would stay half made.
"""

import _imp
import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import os
import sys
import threading
import time

from numba.core.compiler_lock import global_compiler_lock

# Hooks run in reverse order. The two unused imports above register theirs first, so their locks are
# taken only after this wait, during which the other threads may need them.

# Other imports are not awaited, since a program may spend its whole life inside one.
_NEEDED = {"svmopt", "numpy", "scipy", "sklearn", "numba", "llvmlite", "cvxpy", "clarabel"}
_PAUSE = 0.01  # seconds between looks


def _others_are_importing() -> bool:
    references = sys.modules["_frozen_importlib"]._module_locks.copy()
    locks = (lock() for name, lock in references.items() if name.partition(".")[0] in _NEEDED)
    return any(lock and lock.owner != threading.get_ident() for lock in locks)


def _shut() -> None:
    while True:
        global_compiler_lock.acquire()
        _imp.acquire_lock()  # no import can now begin
        if not _others_are_importing():
            return
        _open()
        time.sleep(_PAUSE)


def _open() -> None:
    _imp.release_lock()
    global_compiler_lock.release()


def guard_forks() -> None:
    """Register the wait, where the platform has `fork`."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_shut, after_in_parent=_open, after_in_child=_open)
