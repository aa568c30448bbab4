"""Sums and products with a user's function among the parts, which the tiles cannot compute."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from svmopt.base.arrays import Index, Matrix, Rows, Vector
from svmopt.gram.called import CalledGram, strips
from svmopt.gram.formula import FLUSHED, added, multiplied
from svmopt.kernels import Combination

_JOIN_WORK = 30  # multiplications that take as long as NumPy's passes over one value of a part


class CombinedGram(CalledGram):
    """The Gram matrix of a combination. Each of `parts` is a float or a Gram matrix."""

    def __init__(self, kernel: Combination, X: Rows, parts: list[Any]) -> None:
        super().__init__(kernel, X)
        self._join, self._parts = kernel.join, parts
        self._step = added if kernel.operation == "+" else multiplied
        self._grams = [part for part in parts if not isinstance(part, float)]
        self.diagonal, self.diagonal_error = self._with_error(
            lambda gram: (gram.diagonal, gram.diagonal_error)
        )

    def _each(self, ask: Callable[[Any], Any]) -> Iterator[Any]:
        return (part if isinstance(part, float) else ask(part) for part in self._parts)

    @np.errstate(all="ignore")
    def _with_error(self, ask: Callable[[Any], Any]) -> tuple[Matrix, Matrix]:
        """Join the parts' values. Each step passes their errors on, and adds its own rounding."""
        pairs = ((x, 0.0) if isinstance(x, float) else x for x in self._each(ask))
        a, error = next(pairs)
        for b, b_error in pairs:
            a, error = self._step(a, error, b, b_error)
        return self._join([a]), self._join([error + FLUSHED])  # which refuses an overflow

    def _values(self, X: Rows, rows: Index, columns: Index) -> Matrix:
        new = X[rows]
        return self._join(self._each(lambda gram: gram.values(new, columns))).T

    def block(self, rows: Index, columns: Index) -> Matrix:
        """Return K[rows, columns]."""
        K = np.empty((len(rows), len(columns)))
        self.fill_roughly(rows, columns, K)
        return K

    def _strip(self, rows: Index, columns: Index) -> Matrix:
        return self._join(self._each(lambda gram: gram.block(rows, columns)))

    def fill_roughly(self, rows: Index, columns: Index, out: Rows) -> None:
        """Write K[rows, columns] into an array, a strip at a time to keep the parts small."""
        for part in strips(np.arange(len(rows)), columns):
            out[part] = self._strip(rows[part], columns)

    def block_and_error(self, rows: Index, columns: Index) -> tuple[Matrix, Matrix]:
        """Return K[rows, columns], and each value's rounding allowance."""
        return self._with_error(lambda gram: gram.block_and_error(rows, columns))

    def product(self, rows: Index, columns: Index, coef: Vector) -> Vector:
        """Return K[rows, columns] @ coef."""
        return np.concatenate([self._strip(part, columns) @ coef for part in strips(rows, columns)])

    rough_product = product

    def product_work(self, rows: int, columns: int) -> float:
        """Return a guess at the multiplications in a product of this shape."""
        own = _JOIN_WORK * len(self._parts) * rows * columns
        return own + sum(gram.product_work(rows, columns) for gram in self._grams)
