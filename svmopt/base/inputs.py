"""Turn what the caller passes into checked numbers, or say what is wrong and where."""

import math
import numbers
import sys
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from svmopt.base.arrays import Rows, Vector, read_only
from svmopt.base.chunks import as_chunks, is_dask, row_past
from svmopt.base.errors import InputError, row_number

MAX_FEATURES = 10_000_000  # w is a dense vector; this keeps it to 80 MB
MAX_MAGNITUDE = 1e150  # squares, and sums of them, stay inside float64
_DATES = (np.datetime64, np.timedelta64, type(pd.NaT))


def as_number(name: str, value: Any) -> float:
    """Return a finite real number."""
    if not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}")
    return float(value)


def as_positive(name: str, value: Any, *, infinite: bool = False) -> float:
    """Return a number above 0, which may be infinite only if `infinite`."""
    if not isinstance(value, numbers.Real) or not float(value) > 0:
        raise InputError(f"{name} must be a positive number, not {value!r}")
    return float(value) if infinite else as_number(name, value)


def share(name: str, value: Any) -> float:
    """Return a number in (0, 1]."""
    if as_positive(name, value) > 1:
        raise InputError(f"{name} is a share and must be at most 1, not {value!r}")
    return float(value)


def nonnegative(name: str, value: Any) -> float:
    """Return a finite number that is at least 0."""
    if as_number(name, value) < 0:
        raise InputError(f"{name} must not be negative, not {value!r}")
    return float(value)


def choice(name: str, value: Any, *options: Any) -> Any:
    """Return a value that is one of the options."""
    if not any(
        isinstance(value, type(option) | np.bool_) and value == option for option in options
    ):
        raise InputError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def as_tolerance(tol: float) -> float:
    """Return a tolerance that can fail: any point with α = 0 has a relative gap of 1."""
    if as_positive("tol", tol) >= 1:
        raise InputError(f"tol is a relative gap and must be below 1, not {tol!r}")
    return float(tol)


def as_seconds(time_limit: Any) -> float:
    """Return a time limit, which is infinite for None."""
    return math.inf if time_limit is None else as_positive("time_limit", time_limit, infinite=True)


def is_program(value: Any) -> bool:
    """Say whether a value is a CVXPY problem, without importing CVXPY."""
    return isinstance(value, getattr(sys.modules.get("cvxpy"), "Problem", ()))


def refuse_program(value: Any, wanted: str) -> None:
    """Refuse a CVXPY problem where something else is wanted, and say what does take one."""
    if is_program(value):
        raise InputError(
            f"expected {wanted}, not a cvxpy.Problem. Solve a CVXPY program with program.solve() "
            "and check it with certify(program); prove and symbolic.dualize take one too"
        )


def as_rows(X: Any) -> Rows:
    """Return X as a finite float64 matrix, dense or CSR, without copying one that already is."""
    if is_dask(X):
        X = as_chunks(X)
        if (i := row_past(X, MAX_MAGNITUDE)) is not None:
            raise InputError(_bad_value(X[i : i + 1].compute(), None, i))
        return X
    rows = X if _is_plain(X) else _converted(castable("X", X))
    if rows.shape[1] > MAX_FEATURES:
        raise InputError(f"X has {rows.shape[1]:,} features; the limit is {MAX_FEATURES:,}")
    if sparse.issparse(rows):
        rows = sparse.csr_array(rows)
    values = rows.data if sparse.issparse(rows) else rows
    if not -MAX_MAGNITUDE <= values.min(initial=0) <= values.max(initial=0) <= MAX_MAGNITUDE:
        raise InputError(_bad_value(rows, getattr(X, "columns", None)))
    return rows if sparse.issparse(rows) else read_only(rows)


def castable(name: str, values: Any) -> Any:
    """Return values that a cast to float64 neither misreads nor changes in place."""
    if type(values) is np.ndarray and values.dtype.kind in "biuf":
        return values
    if sparse.issparse(values):
        return _summed(values) if values.ndim == 2 else values
    _refuse_missing_dates(name, values)
    masked = np.ma.is_masked(values) and values.dtype.kind in "biuf"
    return values.astype(float).filled(np.nan) if masked else values


def _summed(X: Any) -> Any:
    """Return X as sorted CSR. Repeated entries add as in ``toarray``: in order, in X's own type."""
    csr = sparse.csr_matrix if sparse.isspmatrix(X) else sparse.csr_array
    rows = csr(X)
    if rows.nnz == X.nnz and rows.has_canonical_format:
        return rows
    cells = X.tocoo()
    places, which = np.unique(np.ravel_multi_index(cells.coords, X.shape), return_inverse=True)
    sums = np.zeros(len(places), X.dtype)
    np.add.at(sums, which, cells.data)
    coords = np.array(np.unravel_index(places, X.shape), dtype=cells.row.dtype)
    return csr((sums, tuple(coords)), shape=X.shape)


def _refuse_missing_dates(name: str, values: Any) -> None:
    """Name the first NaT, which a cast would turn into −2⁶³."""
    is_frame = isinstance(values, pd.DataFrame)
    types = values.dtypes if is_frame else [getattr(values, "dtype", None)]
    if values is None or all(getattr(dtype, "kind", "O") in "biuf" for dtype in types):
        return
    try:
        cells = np.atleast_1d(np.asarray(values))
    except (TypeError, ValueError):  # not an array at all, which the cast will explain
        return
    for at in np.argwhere(pd.isna(cells)):
        if isinstance(cells[tuple(at)], _DATES):
            place = (
                _place(at[0], at[1], values.columns if is_frame else None)
                if name == "X" and cells.ndim == 2
                else f"row {row_number(at.max())} of {name}"
            )
            raise InputError(f"{place}: the date or time is missing (NaT); fill it or drop the row")


def _is_plain(X: Any) -> bool:
    """Say whether X needs no conversion, which would be a fair part of a small fit's time."""
    return type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size > 0


def _converted(X: Any) -> Rows:
    if isinstance(X, np.matrix):
        X = np.asarray(X)
    try:
        return check_array(X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(_why_not_numbers(X) or f"X is not a matrix of numbers: {error}") from None


def _why_not_numbers(X: Any) -> str | None:
    """Find the row or cell that kept X from being converted."""
    cells = np.asarray(X, dtype=object)
    if cells.ndim == 1 and cells.size:
        widths = [np.size(row) for row in cells]
        for i, width in enumerate(widths):
            if width != widths[0]:
                return f"row {i} of X has {width} values, but row 0 has {widths[0]}"
        return "X must have a row per point; for a single feature, pass X.reshape(-1, 1)"
    if cells.ndim == 2:
        for (i, j), cell in np.ndenumerate(cells):
            try:
                float(cell)
            except (TypeError, ValueError, OverflowError):
                place = _place(i, j, getattr(X, "columns", None))
                return f"{place}: {cell!r} is not a number; encode it or drop the column"
    return None


def _bad_value(rows: Rows, names: Any, first_row: int = 0) -> str:
    if sparse.issparse(rows):
        cells = rows.tocoo()
        first = np.argmin(np.abs(cells.data) <= MAX_MAGNITUDE)
        i, j = cells.row[first], cells.col[first]
    else:
        i, j = np.unravel_index(np.argmin(np.abs(rows) <= MAX_MAGNITUDE), rows.shape)
    place, value = _place(first_row + i, j, names), rows[i, j]
    if np.isnan(value):
        return f"{place}: the value is missing (NaN); fill it or drop the row"
    if np.isinf(value):
        return f"{place}: the value is infinite; replace it or drop the row"
    return f"{place}: {value:g} is past the limit of {MAX_MAGNITUDE:g}; rescale the column"


def _place(i: Any, j: Any, names: Any) -> str:
    return f"row {row_number(i)}, column {j if names is None else repr(list(names)[j])} of X"


def as_vector(name: str, values: Any, length: int, per: str = "row") -> Vector:
    """Return a private, read-only float64 vector of the given length."""
    values = castable(name, values)
    try:
        if np.iscomplexobj(values):
            raise TypeError("it is complex")
        vector = np.array(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be a list of numbers: {error}") from None
    return read_only(one_per(name, vector, length, per))


def one_per(name: str, values: NDArray[Any], length: int, per: str) -> NDArray[Any]:
    """Return the values as a vector, which must have the given length."""
    if values.shape not in [(length,), (length, 1), (1, length)]:
        found = f"{len(values)} values" if values.ndim == 1 else f"the shape {values.shape}"
        raise InputError(f"{name} has {found}, but needs one value per {per}: {length}")
    return values.reshape(length)


def as_weights(sample_weight: Any, n: int) -> Vector:
    """Return a finite weight of at least 0 for each of n rows."""
    if sample_weight is None:
        return read_only(np.ones(n))
    weights = as_vector("sample_weight", sample_weight, n)
    for i in np.flatnonzero(~np.isfinite(weights) | (weights < 0)):
        raise InputError(
            f"row {row_number(i)}: sample_weight is {weights[i]:g}; "
            "a weight must be finite and not negative"
        )
    if not weights.any():
        raise InputError("every sample weight is zero; at least one must be positive")
    return weights


def as_targets(y: Any, n: int) -> Vector:
    """Return a finite target for each of n rows."""
    if y is None:
        raise InputError("a regression needs y, with a target for each row")
    targets = as_vector("y", y, n)
    for i in np.flatnonzero(~np.isfinite(targets)):
        raise InputError(f"row {row_number(i)} of y is missing or not finite; drop the row")
    return targets


def no_targets(y: Any, n: int) -> Vector:
    """Return +1 for each of n rows, for a model that learns from X alone."""
    if y is not None:
        raise InputError("this model takes no y; to learn from one class, pass just its rows")
    return read_only(np.ones(n))


def as_labels(y: Any, weights: Vector) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return a label for each row, and the classes in order. Rows of weight 0 bring no class."""
    if y is None:
        raise InputError("classification needs y, with a label for each row")
    y = np.asarray(y) if is_dask(y) else y
    labels = one_per("y", np.asarray(y, dtype=_label_type(y)), len(weights), "row of X")
    missing = pd.isna(labels) | np.ma.getmask(y).ravel()
    if labels.dtype.kind == "f":
        missing |= np.isinf(labels)
    for i in np.flatnonzero(missing):
        raise InputError(
            f"row {row_number(i)} of y: the label is missing, NaN or infinite; drop the row"
        )
    try:
        return labels, np.unique(labels[weights > 0])
    except TypeError:
        raise InputError("y mixes labels that have no order, such as text and numbers") from None


def as_signs(y: Any, weights: Vector, hint: str = "") -> tuple[Vector, NDArray[Any]]:
    """Return y as ±1, and the two labels in order. The `hint` is for a y with more labels."""
    labels, classes = as_labels(y, weights)
    if len(classes) != 2:
        shown = ", ".join(map(repr, classes[:6].tolist())) + (", …" if len(classes) > 6 else "")
        count = "one class" if len(classes) == 1 else f"{len(classes)} classes"
        usual = ". For targets, pass model=Regression()" * (len(classes) > 6)
        hint = hint * (len(classes) > 2) or usual
        among = "" if weights.all() else " among the rows of positive weight"
        raise InputError(f"the labels hold {count} [{shown}]{among}; exactly two are needed{hint}")
    return read_only(np.where(labels == classes[1], 1.0, -1.0)), read_only(classes)


def _label_type(y: Any) -> type | None:
    """Keep a mixed list as objects: NumPy would turn a NaN among words into the label "nan"."""
    return object if isinstance(y, list | tuple) and len(set(map(type, y))) > 1 else None
