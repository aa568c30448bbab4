"""Blocks of rows, each with a state of its own, on which one task runs at a time."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from svmopt.base.arrays import Rows
from svmopt.base.threads import side_by_side

_ROWS, _MOST_BLOCKS = 20_000, 256  # a block's vectors stay in cache, and summaries stay few
_ROWS_PER_FEATURE = 50  # so that a block's d × d summary is small beside it


class Blocks:
    """Blocks of X in this process. `first` gives the state that a slice of rows starts with."""

    def __init__(self, X: Rows, first: Callable[[slice], Any]) -> None:
        n, d = X.shape
        self.slices = cut(n, d, max(_ROWS, n // _MOST_BLOCKS))
        self._rows = [X[part] for part in self.slices]
        self._states = [first(part) for part in self.slices]

    def advance(self, task: Callable[..., Any], *shared: Any) -> list[Any]:
        """Keep the states from ``task(X, state, *shared)``, and return its summaries, added."""

        def step(k: int) -> Any:
            with np.errstate(all="ignore"):  # the caller's setting does not reach a thread
                self._states[k], summary = task(self._rows[k], self._states[k], *shared)
            return summary

        return added(side_by_side(step, range(len(self._states))))


def cut(n: int, d: int, size: int) -> list[slice]:
    """Cut n rows into equal blocks of up to `size`, or more if there are many features."""
    count = math.ceil(n / max(size, _ROWS_PER_FEATURE * d))
    return [slice(n * k // count, n * (k + 1) // count) for k in range(count)]


def added(summaries: Sequence[Any]) -> list[Any]:
    """Add summaries term by term; terms that are lists are thereby joined."""
    return [functools.reduce(operator.add, terms) for terms in zip(*summaries, strict=True)]
