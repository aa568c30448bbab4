"""Compile with Numba, and keep the machine code for the next process where that is possible."""

import functools
import hashlib
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from numba import njit

from svmopt.base.forking import guard_forks

# Numba drops a function's cache only when the function's own file changes. Compiled code also
# takes in functions and constants from these files.
SHARED_SOURCES = ("base/arrays.py", "gram/lanes.py", "solvers/smo/pairs.py")

guard_forks()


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
