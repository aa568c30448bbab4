"""Kernels known by their values alone: a callable, or a precomputed matrix."""

import math
from collections.abc import Iterator

import numpy as np

from svmopt.base.arrays import (
    EPSILON,
    PAIRWISE,
    ROUNDING,
    SINGLE_EPSILON,
    SINGLE_RANGE,
    Index,
    Matrix,
    Rows,
    Vector,
    dense,
)
from svmopt.base.lazy import cached_property
from svmopt.kernels import Kernel, Precomputed, kernel_matrix

_BLOCK = 2**20  # kernel values held at a time
_VALUE_WORK = 200  # multiplications that take as long as one value from NumPy code
_DIAGONAL_BLOCK = 64  # rows per call when only the diagonal is wanted
# Of the kernel's own value, a product, and a pairwise sum in the machine's longest float.
_SUM_ROUNDING = ROUNDING + PAIRWISE * float(np.finfo(np.longdouble).eps) / EPSILON


def strips(rows: Index, columns: Index) -> list[Index]:
    """Cut the rows so that each strip of K[rows, columns] is small."""
    return np.array_split(rows, len(rows) * len(columns) // _BLOCK + 1)


class CalledGram:
    """Kernel values of the rows of X, asked for in blocks, and taken as given."""

    linear, in_memory, valid, independent = None, True, False, False

    def __init__(self, kernel: Kernel, X: Rows) -> None:
        self.kernel, self.X, self.n = kernel, X, X.shape[0]

    def _values(self, X: Rows, rows: Index, columns: Index) -> Matrix:
        if isinstance(self.kernel, Precomputed):
            return np.ascontiguousarray(dense(X[np.ix_(rows, columns)]))
        if not len(rows) or not len(columns):
            return np.zeros((len(rows), len(columns)))
        return kernel_matrix(self.kernel, X[rows], self.X[columns])

    def _row_blocks(self, X: Rows, rows: Index, columns: Index) -> Iterator[Matrix]:
        return (self._values(X, part, columns) for part in strips(rows, columns))

    @cached_property
    def diagonal(self) -> Vector:
        """k(xᵢ, xᵢ) for each row."""
        parts = np.array_split(np.arange(self.n), self.n // _DIAGONAL_BLOCK + 1)
        return np.concatenate([self.block(part, part).diagonal() for part in parts])

    @cached_property
    def diagonal_error(self) -> Vector:
        """The diagonal's rounding allowance."""
        return np.zeros(self.n)

    def block_and_error(self, rows: Index, columns: Index) -> tuple[Matrix, Matrix | float]:
        """Return K[rows, columns], and each value's rounding allowance."""
        return self.block(rows, columns), 0.0

    def levelled(self, rows: Index) -> None:
        """Return None, as nothing is known of how the values depend on the columns."""

    def block(self, rows: Index, columns: Index) -> Matrix:
        """Return K[rows, columns]."""
        return self._values(self.X, rows, columns)

    @cached_property
    def roughness(self) -> float:
        """About how wrong a kernel value is in float32; infinite if that cannot hold it."""
        largest = float(abs(self.diagonal).max())
        return SINGLE_EPSILON * largest if 1 / SINGLE_RANGE < largest < SINGLE_RANGE else math.inf

    def fill_roughly(self, rows: Index, columns: Index, out: Rows) -> None:
        """Write K[rows, columns] into a float32 array."""
        for part in np.array_split(np.arange(len(rows)), out.size // _BLOCK + 1):
            out[part] = self.block(rows[part], columns)

    def values(self, X: Rows, rows: Index) -> Matrix:
        """Return k(row i, x), with a line for each i in rows and a column for each x in X."""
        return self._values(X, np.arange(X.shape[0]), rows).T

    def product_work(self, rows: int, columns: int) -> float:
        """Return a guess at the multiplications in a product of this shape."""
        return _VALUE_WORK * rows * columns

    def product(self, rows: Index, columns: Index, coef: Vector) -> Vector:
        """Return K[rows, columns] @ coef."""
        return np.concatenate([K @ coef for K in self._row_blocks(self.X, rows, columns)])

    rough_product = product  # float32 would gain nothing here

    def product_and_error(self, rows: Index, columns: Index, coef: Vector) -> Matrix:
        """Return K[rows, columns] @ coef, and its rounding allowance."""
        sums = []
        for part in strips(rows, columns):
            K, errors = self.block_and_error(part, columns)
            terms = K * coef
            allowance = (_SUM_ROUNDING * abs(terms) + errors * abs(coef)).sum(axis=1)
            sums.append((terms.sum(axis=1, dtype=np.longdouble), allowance))
        return np.hstack(sums).astype(np.float64)

    def predict(self, X: Rows, columns: Index, coef: Vector) -> Vector:
        """Return Σⱼ coef[j]·k(x, row columns[j]) for each row x of X."""
        blocks = self._row_blocks(X, np.arange(X.shape[0]), columns)
        return np.concatenate([K @ coef for K in blocks])
