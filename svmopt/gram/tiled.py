"""Gaussian and polynomial kernels: lay the rows out for the compiled tiles, and run those."""

import functools
import importlib
import math
from typing import Any

import numpy as np
from scipy import sparse

from svmopt.base.arrays import (
    SINGLE_EPSILON,
    SINGLE_RANGE,
    SMALLEST,
    UNDERFLOW,
    Index,
    Matrix,
    Rows,
    Vector,
    dense,
    read_only,
    squared_norms,
    sum_rounding,
)
from svmopt.base.errors import InputError, row_number
from svmopt.base.inputs import MAX_MAGNITUDE
from svmopt.base.lazy import cached_property
from svmopt.base.threads import in_parts
from svmopt.gram.centre import median, sample, shifted
from svmopt.gram.linear import LinearGram
from svmopt.kernels import LARGEST, RBF, Polynomial

_SPARSE_BELOW = 0.35  # the share of entries that are not 0, under which the sparse loop is faster
_CANCELS_ABOVE = 100  # the gamma·‖x‖² at which ‖x‖² + ‖z‖² − 2x·z loses two digits
_SLOWER = 8  # times the work of the sparse loop that those digits are worth
_FORMULA_WORK = 25  # multiplications that take as long as the formula applied to x·z
_FEW = 16  # new rows, for which it pays to put the stored ones in the lanes
_FLUSHED = 4 * SMALLEST  # smaller kernel values may be taken as 0
_HUGE_GAMMA = 1e100  # below it, what x·z loses to underflow is far below a kernel value's rounding


@functools.cache
def _tiles() -> Any:
    """Load Numba on first use."""
    return importlib.import_module("svmopt.gram.tiles")


def _unit(gamma: float, X: Rows) -> float:
    """Return a power of 2 to move from gamma into X, so that x·z cannot underflow."""
    if abs(gamma) < _HUGE_GAMMA:
        return 1.0
    room = MAX_MAGNITUDE / max(float(abs(X).max()), 1.0)
    return 2.0 ** math.floor(math.log2(min(math.sqrt(abs(gamma)), room)))


class TiledGram:
    """Kernel values of the rows of X, computed on demand."""

    linear, in_memory = None, True
    diagonal: Vector
    diagonal_error: Vector

    def __init__(self, kernel: RBF | Polynomial, X: Rows, present: Index) -> None:
        self.kernel, self.X, self._unit = kernel, X, _unit(kernel.gamma, X)
        self.n, d = X.shape
        gamma = float(kernel.gamma) / self._unit / self._unit
        gaussian, few = isinstance(kernel, RBF), self._unit * sample(X, present)
        self._centre = median(few) if gaussian else np.zeros(d)  # distances ignore a shift
        few = shifted(few, self._centre)
        filled = (few != 0).sum() / few.shape[0]
        self._dense = bool(filled > _SPARSE_BELOW * d)
        self._points = self._layout(X)
        cancels = gaussian and gamma * float(self._points.norms.max()) > _CANCELS_ABOVE
        if cancels and not self._dense and d <= _SLOWER * max(filled, _FORMULA_WORK):
            self._dense = True
            self._points = self._layout(X)
        coef0, degree = (0, 1) if isinstance(kernel, RBF) else (kernel.coef0, kernel.degree)
        terms, run = self._points.longest, _tiles().RUN
        additions = min(terms, run) + terms // run
        if gaussian and not self._dense:  # x·z counts twice, and each norm is one long sum
            additions += terms
        rounding = sum_rounding(additions)
        floor = 4 * UNDERFLOW * (terms * abs(gamma) + 1) / rounding
        self._formula = _tiles().Formula(
            gaussian,
            gamma,
            float(coef0),
            int(degree),
            self._dense,
            gaussian and self._dense,
            cancels and not self._dense,
            d,
            rounding,
            floor,
        )
        self.work = _FORMULA_WORK + (d if self._dense else filled)
        self.valid, self.independent = bool(kernel.gamma >= 0 and coef0 >= 0), gaussian
        self.diagonal, self.diagonal_error = (
            (np.ones(self.n), np.zeros(self.n)) if gaussian else self._polynomial_diagonal()
        )

    def _polynomial_diagonal(self) -> tuple[Vector, Vector]:
        f, norms = self._formula, self._points.norms
        if abs(f.gamma) * float(norms.max()) + abs(f.coef0) > LARGEST ** (1 / f.degree):
            row = row_number(int(norms.argmax()))
            raise InputError(f"{self.kernel} overflows on row {row}; scale X down")
        size = abs(f.gamma) * norms + abs(f.coef0)
        base_error = sum_rounding(self._points.longest) * size + f.floor * f.rounding
        error = f.degree * base_error * (size + base_error) ** (f.degree - 1) + UNDERFLOW
        return (f.gamma * norms + f.coef0) ** f.degree, error

    def _layout(self, X: Rows) -> Any:
        X = X if self._unit == 1 else self._unit * X
        if self._dense:
            X = np.ascontiguousarray(dense(X))
            values, columns, starts = X.ravel(), np.empty(0), X.shape[1] * np.arange(len(X) + 1)
        else:
            X = shifted(sparse.csr_array(X), self._centre)
            values, columns, starts = np.ascontiguousarray(X.data), X.indices, X.indptr
        return _tiles().Points(
            read_only(values),
            columns.astype(np.int32),
            starts.astype(np.intp),
            squared_norms(X),
            int(np.diff(starts).max()),
        )

    def levelled(self, rows: Index) -> "TiledGram | None":
        """Return a polynomial in the same monomials, of columns that each reach 1."""
        if isinstance(self.kernel, RBF) or not self.valid or not self.kernel.gamma:
            return None
        d = self.X.shape[1]
        reach = LinearGram(self.X[rows], np.zeros(d)).reach(np.arange(len(rows)))
        X = self.X @ sparse.diags_array(1 / np.maximum(reach, SMALLEST) * (reach > 0))
        present = np.isin(np.arange(self.n), rows)  # an absent row may be far outside that reach
        kernel = Polynomial(self.kernel.degree, 0.5 / d, 0.5 * bool(self.kernel.coef0))
        return TiledGram(kernel, sparse.diags_array(1.0 * present) @ X, rows)

    def block(self, rows: Index, columns: Index) -> Matrix:
        """Return K[rows, columns]."""
        K = np.empty((len(rows), len(columns)))
        self._fill(self._points, rows, self._points, columns, K)
        return K

    def block_and_error(self, rows: Index, columns: Index) -> tuple[Matrix, Matrix]:
        """Return K[rows, columns], and each value's rounding allowance."""
        errors = np.empty((len(rows), len(columns)))
        self._fill(self._points, rows, self._points, columns, errors, errors=True)
        return self.block(rows, columns), errors + _FLUSHED

    def values(self, X: Rows, rows: Index) -> Matrix:
        """Return k(row i, x), with a line for each i in rows and a column for each x in X."""
        sides = [(self._points, rows), (self._layout(X), np.arange(X.shape[0]))]
        if few := X.shape[0] < _FEW:  # they would leave most lanes empty
            sides.reverse()
        K = np.empty([len(indices) for _, indices in sides])
        self._fill(*sides[0], *sides[1], K)
        return K.T if few else K

    def _fill(
        self, Z: Any, rows: Index, X: Any, columns: Index, out: Matrix, errors: bool = False
    ) -> None:
        in_parts(
            lambda part: _tiles().block(
                self._formula_for(X),
                X,
                columns[None],
                Z,
                rows[None, part],
                out[None, part],
                errors,
                False,
                *_tiles().scratch(self._formula, X),
            ),
            len(rows),
            self.work * len(columns),
        )

    @cached_property
    def roughness(self) -> float:
        """About how wrong a kernel value is in float32; infinite if that cannot hold the data."""
        f, longest = self._rough_formula, self._single.norms.max()
        if not all(
            1 / SINGLE_RANGE < abs(x) < SINGLE_RANGE
            for x in (f.gamma, longest, abs(self.diagonal).max(), 1 + abs(f.coef0))
        ):
            return math.inf
        if not f.gaussian:
            return float(SINGLE_EPSILON * f.degree * abs(self.diagonal).max())
        spread = f.gamma * self._single.norms.mean()  # differences feel its root, x·z all of it
        return float(SINGLE_EPSILON * (1 + (math.sqrt(spread) if f.differences else spread)))

    @cached_property
    def _rough_formula(self) -> Any:
        f = self._formula
        far = f.gamma * self._single.norms.max() > _CANCELS_ABOVE
        return f._replace(differences=f.differences and bool(far))

    def _formula_for(self, X: Any) -> Any:
        return self._rough_formula if X.values.dtype == np.float32 else self._formula

    @cached_property
    def _single(self) -> Any:
        values, norms = self._points.values, self._points.norms
        if self._dense:
            X = np.subtract(
                values.reshape(self.n, -1),
                self._centre,
                out=np.empty((self.n, len(self._centre)), np.float32),
                casting="same_kind",
            )
            values, norms = X.ravel(), squared_norms(X).astype(np.float64)
        return self._points._replace(
            values=read_only(values.astype(np.float32, copy=False)), norms=norms
        )

    def fill_roughly(self, rows: Index, columns: Index, out: Rows) -> None:
        """Write K[rows, columns] into a float32 array."""
        self._fill(self._single, rows, self._single, columns, out)

    def rough_product(self, rows: Index, columns: Index, coef: Vector) -> Vector:
        """Return K[rows, columns] @ coef, computed in float32 at more than twice the speed."""
        unit = abs(coef).max() or 1.0
        return unit * self._expand(self._single, rows, self._single, columns, coef / unit)[
            0
        ].astype(float)

    def product_work(self, rows: int, columns: int) -> float:
        """Return the multiplications in a product of this shape."""
        return self.work * rows * columns

    def product(self, rows: Index, columns: Index, coef: Vector) -> Vector:
        """Return K[rows, columns] @ coef."""
        return self.product_and_error(rows, columns, coef)[0]

    def product_and_error(self, rows: Index, columns: Index, coef: Vector) -> Matrix:
        """Return K[rows, columns] @ coef, and its rounding allowance."""
        sums = self._expand(self._points, rows, self._points, columns, coef)
        sums[1] += np.sum(_FLUSHED * abs(coef))
        return sums

    def predict(self, X: Rows, columns: Index, coef: Vector) -> Vector:
        """Return Σⱼ coef[j]·k(x, row columns[j]) for each row x of X."""
        return self._expand(self._layout(X), np.arange(X.shape[0]), self._points, columns, coef)[0]

    def blocks(self, rows: Index) -> Matrix:
        """Return K[r, r] for each line r of rows."""
        K, points = np.empty((*rows.shape, rows.shape[1])), self._points
        _tiles().block(
            self._formula,
            points,
            rows,
            points,
            rows,
            K,
            False,
            True,
            *_tiles().scratch(self._formula, points),
        )
        return K

    def products(self, rows: Index, columns: Index, coef: Matrix) -> Matrix:
        """Return `product_and_error` for each line of the three."""
        sums = self._sums(self._points, rows, self._points, columns, coef)
        sums[:, 1] += np.sum(_FLUSHED * abs(coef), axis=1, keepdims=True)
        return sums

    def _sums(self, X: Any, rows: Index, Z: Any, columns: Index, coef: Matrix) -> Matrix:
        out = np.empty((len(rows), 2, rows.shape[1] + _tiles().SPARE), X.values.dtype)
        f = self._formula_for(X)
        _tiles().product(f, X, rows, Z, columns, coef, out, *_tiles().scratch(f, X))
        return out[..., : rows.shape[1]]

    def _expand(self, X: Any, rows: Index, Z: Any, columns: Index, coef: Vector) -> Matrix:
        def task(part: slice) -> Matrix:
            return self._sums(X, rows[None, part], Z, columns[None], coef[None])[0]

        return np.concatenate(in_parts(task, len(rows), self.work * len(columns)), axis=1)
