"""Compile with Numba, and keep the machine code for the next process where that is possible."""

import functools
import hashlib
import os
import threading
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from numba import njit
from numba.core import event

from svmopt.base.forking import refuse_forked

# Numba drops a function's cache only when the function's own file changes. Compiled code also
# takes in functions and constants from these files.
SHARED_SOURCES = (
    "base/arrays.py",
    "gram/formula.py",
    "gram/lanes.py",
    "solvers/active_set.py",
    "solvers/smo/pairs.py",
)


class _Compilers(event.Listener):
    """The threads that hold Numba's one lock, or wait for it, to compile or to read its cache.

    In a child that was forked meanwhile the lock never opens. Code that is loaded does not need it.
    """

    def __init__(self) -> None:
        self.threads: list[int] = []  # once for each time that a thread has asked for the lock
        self.is_stuck = False

    def on_start(self, _: event.Event) -> None:
        if self.is_stuck:
            refuse_forked("compiling with Numba")
        self.threads.append(threading.get_ident())

    def on_end(self, _: event.Event) -> None:
        if threading.get_ident() in self.threads:  # or else it began before svmopt was imported
            self.threads.remove(threading.get_ident())

    def after_fork(self) -> None:
        self.is_stuck |= any(thread != threading.get_ident() for thread in self.threads)


_compilers = _Compilers()
event.register("numba:compiler_lock", _compilers)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_compilers.after_fork)


@functools.cache
def _digest() -> str:
    sources = b"".join(files("svmopt").joinpath(name).read_bytes() for name in SHARED_SOURCES)
    return hashlib.sha256(sources).hexdigest()[:12]


def cached_njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return ``njit(cache=True, **options)``, but never stale, and with no need of a folder."""

    def decorate(function: Callable[..., Any]) -> Any:
        function.__qualname__ += f"_{_digest()}"  # Numba names the cache's files after it
        try:
            return njit(cache=True, no_cfunc_wrapper=True, **options)(function)
        except RuntimeError:  # there is no folder that Numba may write to
            return njit(**options)(function)

    return decorate


def inner_njit(**options: Any) -> Any:
    """Return ``njit`` for a function that compiled code alone calls, which compiles sooner."""
    return njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **options)
