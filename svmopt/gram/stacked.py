"""The Gram matrices of many small problems, each on some rows of one data set."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from svmopt.base.arrays import Index, Matrix
from svmopt.base.threads import side_by_side
from svmopt.gram.tiled import TiledGram

T = TypeVar("T")

_VALUES = 2**18  # of the kernel in one thread's task, so that they stay in its cache


class StackedGram:
    """What the checker asks of a Gram matrix, with a line for each problem."""

    def __init__(self, whole: TiledGram, table: Index) -> None:
        self.whole, self.table = whole, table  # problem k is on the rows table[k]
        self.n, self.diagonal = table.shape[1], whole.diagonal[table]

    def in_parts(self, task: Callable[[slice], T]) -> list[T]:
        """Run a task on consecutive slices of the problems, in threads if there are several."""
        size = _VALUES // self.n**2 + 1
        return side_by_side(task, [slice(k, k + size) for k in range(0, len(self.table), size)])

    def blocks(self, part: slice) -> Matrix:
        """Return some problems' matrices."""
        return self.whole.blocks(self.table[part])

    def product_and_error(self, rows: Index, columns: Index, coef: Matrix) -> tuple[Matrix, Matrix]:
        """Return each problem's K[rows, columns] @ coef, and its rounding allowance."""
        lines: list[Any] = [
            np.ascontiguousarray(x) for x in (self.table[:, rows], self.table[:, columns], coef)
        ]
        parts = self.in_parts(lambda part: self.whole.products(*(x[part] for x in lines)))
        both = np.concatenate(parts)
        return both[:, 0], both[:, 1]
