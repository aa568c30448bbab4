"""Kernel matrices: a square table, or LIBSVM's layout, where feature 0 is a row's serial number."""

from dataclasses import replace

import numpy as np

from svmopt.base.arrays import Index, dense
from svmopt.base.errors import InputError
from svmopt.io.dataset import Dataset

MAX_ROWS = 12_000  # more than a file within the size limit can give in full
_SYMMETRY = 1e-5  # of the largest entry, for a matrix written with six digits


def as_kernel_matrix(data: Dataset) -> Dataset:
    """Return the data with X square, and each row's serial number as its column's number."""
    (n, width), numbers = data.X.shape, data.feature_numbers
    if n > MAX_ROWS:
        raise InputError(f"a kernel matrix may have {MAX_ROWS:,} rows, and this file has {n:,}")
    if numbers is not None and numbers[0] == 0:
        if (columns := _columns(data, numbers)) is None:
            raise InputError(
                "for a precomputed kernel, feature 0 must give each row its own serial number, "
                "which is the number of the feature that holds its kernel values. If the features "
                "are the data itself, leave out --kernel precomputed"
            )
        serials = numbers[columns]
    else:
        if width != (rows := n + len(data.other_labels)):
            raise InputError(
                f"a precomputed kernel needs a column for each row, but there are {rows} rows and "
                f"{width} columns besides the label; set others aside with --ignore, or leave out "
                "--kernel precomputed"
            )
        columns, serials = data.places, data.places + 1
    X, notes = dense(data.X[:, columns]), [*data.notes, "a kernel matrix"]
    return replace(data, X=X, feature_numbers=serials, feature_names=None, notes=notes)


def refuse_kernel_matrix(data: Dataset) -> None:
    """Raise if features are plainly a kernel matrix in LIBSVM's layout."""
    numbers = data.feature_numbers
    if numbers is None or numbers[0] or len(data.lines) < 2:
        return
    if (columns := _columns(data, numbers)) is not None:
        K = data.X[:, columns]
        if K.diagonal().any() and abs(K - K.T).max() <= _SYMMETRY * abs(K).max():
            raise InputError(
                "feature 0 numbers the rows and the rest is symmetric, which is LIBSVM's layout "
                "for a kernel matrix; read it with --kernel precomputed. To take the numbers as "
                f"features, add --features 0-{numbers[-1]}"
            )


def _columns(data: Dataset, numbers: Index) -> Index | None:
    """Return the column that each row's serial number names, if each names its own."""
    serials = dense(data.X[:, [0]]).ravel()
    if len(np.unique(serials)) < len(serials) or not np.isin(serials, numbers[1:]).all():
        return None
    return np.searchsorted(numbers, serials)
