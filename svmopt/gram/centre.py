"""Move the origin into the data, so that sums do not cancel."""

import numpy as np
from scipy import sparse

from svmopt.base.arrays import Index, Rows, Vector, dense
from svmopt.base.chunks import is_dask

_SAMPLE = 255  # rows that settle a median well enough


def sample(X: Rows, rows: Index) -> Rows:
    """Return a few of the given rows, evenly spread."""
    few = X[rows[:: len(rows) // _SAMPLE + 1]]
    return few.compute() if is_dask(few) else few


def median(X: Rows) -> Vector:
    """Return each column's lower median.

    Unlike a mean it ignores outliers, subtracts exactly from whole numbers, and is 0 in a column
    that is mostly 0, so that sparse data stays sparse.
    """
    n, d = X.shape
    if not sparse.issparse(X):
        return np.sort(X, axis=0)[(n - 1) // 2]
    columns, counts = np.unique(X.indices, return_counts=True)
    centre, full = np.zeros(d), columns[2 * counts > n]
    centre[full] = median(X[:, full].toarray())
    return centre


def typical_radius(X: Rows, centre: Vector) -> float:
    """Return the rows' distance from the centre, were every entry of the typical size; or 0.

    Unlike a mean, it is deaf to an outlier and to a few columns in large units.
    """
    columns = abs(dense(X) - centre).T
    sizes = [np.median(column[column > 0]) for column in columns if column.any()]
    return float(np.median(sizes) * len(columns) ** 0.5) if sizes else 0.0


def shifted(X: Rows, centre: Vector) -> Rows:
    """Return X − centre, sparse if X is."""
    if not centre.any():
        return X
    if not sparse.issparse(X):
        return X - centre
    return X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(centre[None])
