"""Array types, and the size of rounding errors."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svmopt.base.errors import InputError, row_number

Vector: TypeAlias = NDArray[np.float64]
Matrix: TypeAlias = NDArray[np.float64]
Index: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Rows: TypeAlias = Any  # a float64 matrix with a row per point: a NumPy array or a SciPy CSR array

EPSILON = float(np.finfo(np.float64).eps)
SINGLE_EPSILON = float(np.finfo(np.float32).eps)
SINGLE_RANGE = 1e15  # magnitudes whose products float32 holds with room to spare
# The allowance for a short computation, relative to the magnitudes that enter it: four roundings.
ROUNDING = 2 * EPSILON
# The same for np.sum, which adds in pairs: no term passes through more than about 40 additions.
PAIRWISE = 20 * EPSILON
UNDERFLOW = float(np.finfo(np.float64).smallest_subnormal)  # the most that one product can lose
SMALLEST = float(np.finfo(np.float64).smallest_normal)  # below it, numbers have fewer digits


class Rounded(NamedTuple):
    """A computed number, and how far the true one may be from it."""

    value: float
    error: float

    @property
    def upper(self) -> float:
        """The most that the true number can be."""
        return self.value + self.error


def sum_rounding(terms: int) -> float:
    """Return the allowance for a sum of products added in turn, over the sum of their magnitudes.

    It is the worst case, because the errors of equal terms do not cancel.
    """
    return ROUNDING + terms * EPSILON / 2


def two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    """Return a + b rounded, and its exact error (Knuth)."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


def addition_error(a: Any, b: Any) -> Vector:
    """Return exactly how far the computed a + b is from the true sum."""
    return abs(two_sum(a, b)[1])


def sums(lines: Matrix) -> Vector:
    """Return each line's sum. NumPy adds in pairs only if the lines are contiguous."""
    return np.ascontiguousarray(lines).sum(axis=1)


def exact_sum(values: Vector, plus: float = 0.0) -> float:
    """Return the sum with a single rounding, or NaN if it might overflow."""
    safe = math.isfinite(abs(values).sum() + abs(plus))
    return math.fsum([plus, *values[values != 0].tolist()]) if safe else math.nan


def exact_sums(lines: Matrix) -> Vector:
    """Return each line's `exact_sum`."""
    safe = np.isfinite(abs(lines).sum(axis=1, keepdims=True))
    return np.array(list(map(math.fsum, np.where(safe, lines, np.nan).tolist())))


def lower_median(values: Vector) -> float:
    """Return a middle entry, which one outlier cannot drag up; 0 if there is none."""
    middle = (len(values) - 1) // 2
    return float(np.partition(values, middle)[middle]) if len(values) else 0.0


def dense(X: Rows) -> Matrix:
    """Return X as a NumPy array."""
    return X.toarray() if sparse.issparse(X) else np.asarray(X)


def squared_norms(X: Rows) -> Vector:
    """Return ‖xᵢ‖² for each row."""
    if sparse.issparse(X):
        return np.asarray(X.multiply(X).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", X, X)


def differs(X: Rows, i: int) -> Mask:
    """Return, for each row, whether it differs from row i."""
    if not sparse.issparse(X):
        return (X[i] != X).any(axis=1)
    columns = X[[i]].indices
    within = X[:, columns]
    elsewhere = (X != 0).sum(axis=1) > (within != 0).sum(axis=1)
    return elsewhere | ((within != within[np.full(X.shape[0], i)]).sum(axis=1) > 0)


def decided(values: Any) -> Any:
    """Return decision values, unless overflow has left one without a sign."""
    for i in np.argwhere(np.isnan(values))[:1, 0]:
        row = row_number(int(i))
        raise InputError(
            f"the decision function overflows on row {row}; it is too far from the data"
        )
    return values


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Return a view that cannot be written to; the array itself stays as it was."""
    view = array.view()
    view.flags.writeable = False
    return view


@overload
def ratio(part: Any, whole: float) -> float: ...
@overload
def ratio(part: Vector, whole: Vector) -> Vector: ...
def ratio(part: Any, whole: Any) -> Any:
    """Return part/whole, with 0/0 = 0."""
    if getattr(whole, "ndim", 0):
        return np.where(part == 0, 0, np.where(whole == 0, np.inf, part / whole))
    if part == 0:
        return 0.0
    return float(part) / float(whole) if whole else math.inf


def is_same(a: Any, b: Any) -> bool:
    """Compare two pieces of data, which may hold arrays."""
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return a.keys() == b.keys() and all(is_same(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(is_same, a, b))
    if sparse.issparse(a) or sparse.issparse(b):
        return sparse.issparse(a) and sparse.issparse(b) and a.shape == b.shape and not (a != b).nnz
    with suppress(Exception):  # an object's == need not give a truth value, as CVXPY's does not
        return a is b or np.array_equal(a, b)
    return False
