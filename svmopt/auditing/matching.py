"""Find a model's support vectors among the rows of the data."""

from collections import defaultdict

import numpy as np
from scipy import sparse

from svmopt.arrays import Index, Rows, Vector
from svmopt.errors import InputError


def point_numbers(X: Rows, vectors: Rows, digits: int | None) -> tuple[Index, Index]:
    """Return a number for each row and vector, equal where they agree to so many digits."""
    numbers: dict[bytes, int] = {}
    of_rows = [numbers.setdefault(key, len(numbers)) for key in _keys(X, digits)]
    of_vectors = np.array([numbers.get(key, -1) for key in _keys(vectors, digits)], np.intp)
    if missing := np.count_nonzero(of_vectors < 0):
        raise InputError(
            f"{missing} of the model's {len(of_vectors)} support vectors are not rows of this "
            "data; "
            "give the data that it was trained on, scaled in the same way"
        )
    return np.array(of_rows), of_vectors


def _keys(X: Rows, digits: int | None) -> list[bytes]:
    X = sparse.csr_array(X, dtype=np.float64, copy=True)
    X.eliminate_zeros()
    X.sort_indices()
    if digits:
        distinct, where = np.unique(X.data, return_inverse=True)
        X.data = np.array([float(f"{value:.{digits}g}") for value in distinct])[where]
    entries = np.split(np.column_stack([X.indices, X.data]), X.indptr[1:-1])
    return [row.tobytes() for row in entries[: X.shape[0]]]


def coefficients_by_row(of_rows: Index, of_vectors: Index, coef: Vector, merit: Vector) -> Vector:
    """Give each row its vector's coefficient, or 0.

    Equal points can swap coefficients without changing the model, so among them the greatest goes
    to the row of greatest `merit`, where it is most nearly optimal.
    """
    rows_at, coefs_at, result = defaultdict(list), defaultdict(list), np.zeros(len(of_rows))
    for row in np.argsort(merit, kind="stable"):
        rows_at[of_rows[row]].append(row)
    for point, value in zip(of_vectors[coef != 0], coef[coef != 0], strict=True):
        coefs_at[point].append(value)
    for point, values in coefs_at.items():
        rows = rows_at[point]
        if len(values) > len(rows):
            raise InputError(
                "the data lacks some of the model's support vectors under their own labels; "
                "give the data that it was trained on"
            )
        result[rows] = sorted(values + [0.0] * (len(rows) - len(values)))
    return result
