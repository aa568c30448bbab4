"""Find a model's support vectors among the rows of the data."""

from collections import defaultdict

import numpy as np
from scipy import sparse

from svmopt.arrays import Index, Rows, Vector
from svmopt.errors import InputError

_RECOMPUTED = 1e-10  # of the data's extent; PCA and KernelPCA differ by up to a hundredth of this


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


def same_to_rounding(rows: Rows, vectors: Rows) -> bool:
    """Say whether each row is its vector, up to how `transform` and `fit_transform` differ."""
    rows, vectors = sparse.csr_array(rows), sparse.csr_array(vectors)
    extent = (rows.max(axis=0) - rows.min(axis=0)).max()
    return bool(abs(rows - vectors).max() <= _RECOMPUTED * extent)


def _keys(X: Rows, digits: int | None) -> list[bytes]:
    X = sparse.csr_array(X, dtype=np.float64, copy=True)
    X.eliminate_zeros()
    X.sort_indices()
    if digits:
        distinct, where = np.unique(X.data, return_inverse=True)
        X.data = np.array([float(f"{value:.{digits}g}") for value in distinct])[where]
    entries = np.split(np.column_stack([X.indices, X.data]), X.indptr[1:-1])
    return [row.tobytes() for row in entries[: X.shape[0]]]


def coefficients_by_row(
    of_rows: Index, of_vectors: Index, coef: Vector, merit: Vector, bound: Vector | None = None
) -> Vector:
    """Give each row its vector's coefficient, or 0.

    Equal points can swap coefficients without changing the model. So, largest first, a positive
    one goes to the row of greatest `merit` whose `bound` holds it, and a negative one to the least.
    """
    rows_at, result = defaultdict(list), np.zeros(len(of_rows))
    for row in np.argsort(merit, kind="stable"):
        rows_at[of_rows[row]].append(row)
    for k in np.argsort(-abs(coef))[: np.count_nonzero(coef)]:
        if not (rows := rows_at[of_vectors[k]]):
            raise InputError(
                "the data lacks some of the model's support vectors under their own labels; "
                "give the data that it was trained on"
            )
        places = range(len(rows))[:: -1 if coef[k] > 0 else 1]
        fitting = (j for j in places if bound is None or abs(coef[k]) <= bound[rows[j]])
        result[rows.pop(next(fitting, places[0]))] = coef[k]
    return result
