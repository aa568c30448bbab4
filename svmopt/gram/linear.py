"""The linear kernel, whose feature vectors are the rows themselves, less a centre."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from svmopt.base.arrays import (
    SMALLEST,
    UNDERFLOW,
    Index,
    Matrix,
    Rows,
    Vector,
    dense,
    squared_norms,
    sum_rounding,
)
from svmopt.base.lazy import cached_property
from svmopt.base.threads import blas_for
from svmopt.gram.blocks import Blocks
from svmopt.gram.centre import shifted

_BLOCK = 2**17  # entries of X centred at a time: they stay in cache, and X is never copied whole
_BRANCHES = 32
_GATHER_WORK = 50  # multiplications that take as long as fetching and centring one entry


class LinearGram:
    """Inner products of the rows φᵢ = xᵢ − centre."""

    valid, independent, in_memory = True, False, True
    roughness = math.inf  # float32 is never used

    def __init__(self, X: Rows, centre: Vector) -> None:
        self.X, self.centre = X, centre
        self.n, self.d = X.shape
        self.is_sparse: bool = sparse.issparse(X)
        self._sparse = shifted(X, centre) if self.is_sparse else None

    @property
    def linear(self) -> "LinearGram":
        """Itself, as w is explicit."""
        return self

    @cached_property
    def _terms(self) -> int:
        return self.d if self._sparse is None else int(np.diff(self._sparse.indptr).max())

    def blocks(self, first: Callable[[slice], Any]) -> Blocks:
        """Return blocks of the rows. Dense ones are views of X, which need `far_centre`."""
        return Blocks(self.X if self._sparse is None else self._sparse, first)

    def far_centre(self, squared_radius: float) -> Vector | None:
        """Return what must still be taken off a block, unless that is too little to matter."""
        return (
            self.centre
            if self._sparse is None and self.centre @ self.centre > squared_radius
            else None
        )

    def features(self, rows: Index | slice | None = None) -> Rows:
        """Return φᵢ for the given rows, or all."""
        if self._sparse is None:
            return (self.X if rows is None else self.X[rows]) - self.centre
        return self._sparse if rows is None else self._sparse[rows]

    def gathered(self, rows: Index) -> "LinearGram":
        """Return the features of some rows, whose numbers rise, as a copy in this process."""
        return LinearGram(self.features(rows), np.zeros(self.d))

    def _pieces(self, rows: Index | None) -> Iterator[tuple[slice, Rows]]:
        if self._sparse is not None:
            yield slice(None), self.features(rows)
            return
        size = _BLOCK // self.d + 1
        for start in range(0, max(self.n if rows is None else len(rows), 1), size):
            part = slice(start, start + size)
            yield part, self.features(part if rows is None else rows[part])

    @cached_property
    def diagonal(self) -> Vector:
        """‖φᵢ‖² for each row."""
        return np.concatenate([squared_norms(phi) for _, phi in self._pieces(None)])

    @cached_property
    def diagonal_error(self) -> Vector:
        """The diagonal's allowance for rounding and underflow."""
        return sum_rounding(self._terms) * self.diagonal + UNDERFLOW * self._terms

    def reach(self, rows: Index) -> Vector:
        """Return each feature's greatest magnitude over the given rows."""
        blocks = (
            dense(abs(phi).max(axis=0)).ravel() for _, phi in self._pieces(rows) if phi.shape[0]
        )
        return np.max([np.zeros(self.d), *blocks], axis=0)

    def column_squares(self, weights: Vector) -> Vector:
        """Return Σᵢ weights[i]·φᵢⱼ² for each feature j."""
        return sum((weights[part] @ phi**2 for part, phi in self._pieces(None)), np.zeros(self.d))

    def row_squares(self, weights: Vector) -> Vector:
        """Return Σⱼ weights[j]·φᵢⱼ² for each row i."""
        return np.concatenate([phi**2 @ weights for _, phi in self._pieces(None)])

    def levelled(self, rows: Index) -> "LinearGram":
        """Return the features with each column scaled to reach 1 on the given rows."""
        reach = self.reach(rows)
        scales = sparse.diags_array(1 / np.maximum(reach, SMALLEST) * (reach > 0))
        return LinearGram(self.features() @ scales, np.zeros(self.d))

    def combine(self, columns: Index, coef: Vector) -> Vector:
        """Return Σⱼ coef[j]·φ[columns[j]]."""
        return sum((coef[part] @ phi for part, phi in self._pieces(columns)), np.zeros(self.d))

    def combine_and_error(self, columns: Index, coef: Vector) -> tuple[Vector, Vector]:
        """Return the same sum, added in a tree to keep its rounding small, and its allowance."""
        sums, size = [], np.zeros(self.d)
        for part, phi in self._pieces(columns):
            sums.append(_tree_sum(coef[part], phi))
            size += abs(coef[part]) @ abs(phi)
        depth = math.log(len(columns) + 1, _BRANCHES) + 2
        additions = min(len(columns), math.ceil(_BRANCHES * depth))
        return _tree_sum(np.ones(len(sums)), np.array(sums)), sum_rounding(additions) * size

    def scores(self, w: Vector, rows: Index | None = None) -> Vector:
        """Return w·φᵢ for the given rows, or all."""
        return np.concatenate([phi @ w for _, phi in self._pieces(rows)])

    def score_errors(self, w: Vector) -> Vector:
        """Return the rounding allowance of `scores`, for every row."""
        sizes = [abs(phi) @ abs(w) for _, phi in self._pieces(None)]
        return sum_rounding(self._terms) * np.concatenate(sizes)

    def block(self, rows: Index, columns: Index) -> Matrix:
        """Return K[rows, columns]."""
        right = self.features(columns).T
        if self.d <= len(rows):  # no larger than K, and a product of two sparse matrices is slow
            right = dense(right)
        with blas_for(len(rows) * len(columns) * self.d):
            return np.ascontiguousarray(dense(self.features(rows) @ right))

    def product_work(self, rows: int, columns: int) -> float:
        """Return the multiplications that take as long as a product of this shape."""
        entries = self.d if self._sparse is None else self._sparse.nnz / self.n
        return _GATHER_WORK * entries * (rows + columns)

    def product(self, rows: Index, columns: Index, coef: Vector) -> Vector:
        """Return K[rows, columns] @ coef."""
        return self.scores(self.combine(columns, coef), rows)

    rough_product = product

    def fill_roughly(self, rows: Index, columns: Index, out: Rows) -> None:
        """Write K[rows, columns] into an array."""
        out[:] = self.block(rows, columns)

    def product_and_error(self, rows: Index, columns: Index, coef: Vector) -> Matrix:
        """Return K[rows, columns] @ coef, and its rounding allowance."""
        v, error = self.combine_and_error(columns, coef)
        lengths = np.sqrt(self.diagonal + self.diagonal_error)
        errors = self.score_errors(v) + lengths * np.sum(error + UNDERFLOW * len(columns))
        return np.array([self.scores(v, rows), errors[rows] + UNDERFLOW * self._terms])

    def values(self, X: Rows, rows: Index) -> Matrix:
        """Return φᵢ·(x − centre), with a line for each i in rows and a column for each x in X."""
        return dense(self.features(rows) @ shifted(X, self.centre).T)

    def predict(self, X: Rows, columns: Index, coef: Vector) -> Vector:
        """Return Σⱼ coef[j]·φ[columns[j]]·(x − centre) for each row x of X."""
        return shifted(X, self.centre) @ self.combine(columns, coef)


def _tree_sum(coef: Vector, rows: Rows) -> Vector:
    """Return Σ coef[i]·rows[i], adding _BRANCHES at a time."""
    while len(coef) > _BRANCHES:
        starts = np.append(np.arange(0, len(coef), _BRANCHES), len(coef))
        rows = sparse.csr_array((coef, np.arange(len(coef)), starts)) @ rows
        coef = np.ones(rows.shape[0])
    return coef @ rows
