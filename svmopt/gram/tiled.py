"""Kernels that have a formula: lay the rows out for the compiled tiles, and run those."""

import functools
import importlib
import math
from collections.abc import Callable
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
from svmopt.gram.formula import (
    AFFINE,
    FLUSHED,
    GAUSSIAN,
    SIGMOID,
    TANH_ROUNDING,
    Bounded,
    Operation,
    is_definite,
    is_valid,
    results,
    steps_of,
)
from svmopt.gram.linear import LinearGram
from svmopt.kernels import LARGEST, Combination, Kernel, Polynomial

_SPARSE_BELOW = 0.35  # the share of entries that are not 0, under which the sparse loop is faster
_CANCELS_ABOVE = 100  # the gamma·‖x‖² at which ‖x‖² + ‖z‖² − 2x·z loses two digits
_SLOWER = 8  # times the work of the sparse loop that those digits are worth
_FORMULA_WORK = 25  # multiplications that take as long as one kernel's formula applied to x·z
_FEW = 16  # new rows, for which it pays to put the stored ones in the lanes
_HUGE_GAMMA = 1e100  # below it, what x·z loses to underflow is far below a kernel value's rounding


@functools.cache
def _tiles() -> Any:
    """Load Numba on first use."""
    return importlib.import_module("svmopt.gram.tiles")


def _unit(gammas: list[float], X: Rows) -> float:
    """Return a power of 2 to move from each |gamma| > 0 into X, so that x·z cannot underflow."""
    if max(gammas, default=0) < _HUGE_GAMMA:
        return 1.0
    room = MAX_MAGNITUDE / max(float(abs(X).max()), 1.0)
    exact = max(math.sqrt(min(gammas) / SMALLEST), 1.0)  # past it, the least would lose digits
    return 2.0 ** math.floor(math.log2(min(math.sqrt(max(gammas)), room, exact)))


class TiledGram:
    """Kernel values of the rows of X, computed on demand."""

    linear, in_memory = None, True
    diagonal: Vector
    diagonal_error: Vector

    def __init__(self, kernel: Kernel, X: Rows, present: Index) -> None:
        self.kernel, self.X, (self.n, d) = kernel, X, X.shape
        steps = steps_of(kernel)
        self._unit = unit = _unit([abs(step.gamma) for step in steps if step.gamma], X)
        if unit != 1:
            steps = [step._replace(gamma=step.gamma / unit / unit) for step in steps]
        self._steps, self.valid = steps, is_valid(steps)
        gaussians = [step.gamma for step in steps if step.kind == GAUSSIAN]
        others = sum(step.kind in (AFFINE, SIGMOID) for step in steps)
        self._sharpest, few = max(gaussians, default=0.0), unit * sample(X, present)
        self._centre = np.zeros(d) if others else median(few)  # only distances ignore a shift
        few = shifted(few, self._centre)
        filled = float((few != 0).sum()) / few.shape[0]
        self._dense = bool(filled > _SPARSE_BELOW * d)
        self._points = self._layout(X)
        longest = float(self._points.norms.max())
        cancels = self._sharpest * longest > _CANCELS_ABOVE
        if cancels and not self._dense and d <= _SLOWER * max(filled, _FORMULA_WORK):
            self._dense = True
            self._points = self._layout(X)
        terms, run = self._points.longest, _tiles().RUN
        additions = min(terms, run) + terms // run
        if gaussians and not self._dense:  # x·z counts twice, and each norm is one long sum
            additions += terms
        rounding = sum_rounding(additions)
        self._formula = _tiles().Formula(
            steps=np.array([(*step, self._underflow(step) / rounding) for step in steps]),
            levels=1 + max(step.level for step in steps),
            dense=self._dense,
            inner=others > 0,
            differences=bool(gaussians) and self._dense,
            cancels=cancels and not self._dense,
            features=d,
            rounding=rounding,
        )
        self.work = _FORMULA_WORK * (len(gaussians) + others) + (d if self._dense else filled)
        if not all(size <= LARGEST for size, _ in self._sizes(longest, lambda _: 0.0)):
            row = row_number(int(self._points.norms.argmax()))
            what = "X or the multiples" if isinstance(kernel, Combination) else "X"
            raise InputError(f"{kernel} overflows on row {row}; scale {what} down")
        zero_row = others > 0 and not self._points.norms.all()
        self.independent = self.valid and is_definite(kernel, zero_row)
        with np.errstate(all="ignore"):
            *_, (self.diagonal, error) = results(steps, self._on_diagonal)
        self.diagonal_error = error + FLUSHED if len(steps) > 1 else error

    def _underflow(self, step: Operation) -> float:
        """Return what the step's gamma·x·z can lose to underflow."""
        return 4 * UNDERFLOW * self._points.longest * abs(step.gamma) + 4 * UNDERFLOW

    def _on_diagonal(self, step: Operation) -> Bounded:
        """Return a step's value at z = x for each row, and its allowance."""
        if step.kind == GAUSSIAN:
            return np.ones(self.n), np.zeros(self.n)
        norms = self._points.norms
        a, size = step.gamma * norms + step.coef0, abs(step.gamma) * norms + abs(step.coef0)
        error = sum_rounding(self._points.longest) * size + self._underflow(step)
        if step.kind == AFFINE:
            return a, error
        value, nearest = np.tanh(a), np.fmax(abs(a) - error, 0)  # as in the tiles
        return value, np.fmin(error / (nearest**2 + 1), 2) + TANH_ROUNDING * abs(value)

    def _sizes(self, longest: float, gaussian_error: Callable[[float], float]) -> list[Bounded]:
        """Return each step's greatest magnitude where ‖x‖² ≤ longest, and its error in float32."""

        def start(step: Operation) -> Bounded:
            if step.kind == GAUSSIAN:
                return 1.0, gaussian_error(step.gamma)
            size = abs(step.gamma) * longest + abs(step.coef0)
            return size if step.kind == AFFINE else min(size, 1.0), SINGLE_EPSILON * size

        return list(results(self._steps, start))

    def _layout(self, X: Rows) -> Any:
        X = X if self._unit == 1 else self._unit * X
        if self._dense:
            X = np.ascontiguousarray(dense(X))
            values, columns, starts = X.ravel(), np.empty(0), X.shape[1] * np.arange(len(X) + 1)
        elif not sparse.issparse(X):  # SciPy's conversion would outlast a small fit
            X = shifted(X, self._centre)
            entries = np.flatnonzero(X != 0)
            values, columns = X.take(entries), entries % X.shape[1]
            starts = entries.searchsorted(X.shape[1] * np.arange(len(X) + 1))
        else:
            X = shifted(sparse.csr_array(X), self._centre)
            values, columns, starts = np.ascontiguousarray(X.data), X.indices, X.indptr
        return _tiles().Points(
            read_only(values),
            columns.astype(np.int32),
            starts.astype(np.intp),
            squared_norms(X),
            X.shape[1] if self._dense else int(np.diff(starts).max()),
        )

    def levelled(self, rows: Index) -> "TiledGram | None":
        """Return a polynomial in the same monomials, of columns that each reach 1."""
        if not isinstance(self.kernel, Polynomial) or not self.valid or not self.kernel.gamma:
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
        return self.block(rows, columns), errors + FLUSHED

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
                _tiles().scratch(self._formula, X),
            ),
            len(rows),
            self.work * len(columns),
        )

    @cached_property
    def roughness(self) -> float:
        """About how wrong a kernel value is in float32; infinite if that cannot hold the data."""
        norms, differences = self._single.norms, self._rough_formula.differences
        longest, typical = float(norms.max()), float(norms.sum()) / self.n

        def gaussian_error(gamma: float) -> float:
            spread = gamma * typical  # differences feel its root, x·z all of it
            return SINGLE_EPSILON * (1 + (math.sqrt(spread) if differences else spread))

        sizes = self._sizes(longest, gaussian_error)
        gammas = [step.gamma for step in self._steps if step.kind in (GAUSSIAN, AFFINE, SIGMOID)]
        offsets = [1 + abs(step.coef0) for step in self._steps]
        held = (longest, *gammas, *offsets, *(size for size, _ in sizes))
        fits = all(1 / SINGLE_RANGE < abs(x) < SINGLE_RANGE for x in held)
        return float(sizes[-1][1]) if fits else math.inf

    @cached_property
    def _rough_formula(self) -> Any:
        f = self._formula
        far = self._sharpest * self._single.norms.max() > _CANCELS_ABOVE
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
        sums[1] += np.sum(FLUSHED * abs(coef))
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
            _tiles().scratch(self._formula, points),
        )
        return K

    def products(self, rows: Index, columns: Index, coef: Matrix) -> Matrix:
        """Return `product_and_error` for each line of the three."""
        sums = self._sums(self._points, rows, self._points, columns, coef)
        sums[:, 1] += np.sum(FLUSHED * abs(coef), axis=1, keepdims=True)
        return sums

    def _sums(self, X: Any, rows: Index, Z: Any, columns: Index, coef: Matrix) -> Matrix:
        out = np.empty((len(rows), 2, rows.shape[1] + _tiles().SPARE), X.values.dtype)
        f = self._formula_for(X)
        _tiles().product(f, X, rows, Z, columns, coef, out, _tiles().scratch(f, X))
        return out[..., : rows.shape[1]]

    def _expand(self, X: Any, rows: Index, Z: Any, columns: Index, coef: Vector) -> Matrix:
        def task(part: slice) -> Matrix:
            return self._sums(X, rows[None, part], Z, columns[None], coef[None])[0]

        return np.concatenate(in_parts(task, len(rows), self.work * len(columns)), axis=1)
