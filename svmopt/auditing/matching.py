"""Find a model's support vectors among the rows of the data."""

from collections import defaultdict
from typing import Any

import numpy as np
from scipy import sparse

from svmopt.base.arrays import Index, Rows, Vector
from svmopt.base.errors import InputError

_RECOMPUTED = 1e-10  # of a column's spread; PCA's leading ones differ by a hundredth of this
_ULPS = 4  # of an entry, which the same sum in another order can change
_NOISE = 16  # times the rounding seen in one fit of a transform, as another fit's may be larger
_MOST_NOISE = 1e-8  # of the widest spread: half the digits, past which it is not rounding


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


def same_to_rounding(rows: Rows, vectors: Rows, noise: Vector | None = None) -> bool:
    """Say whether each row is its vector, up to how `transform` and `fit_transform` differ.

    An entry is judged by its own size and its own column, so no large value excuses another.
    `noise` is each column's measured rounding, which is all that a null component of PCA holds.
    """
    rows, vectors = sparse.csc_array(rows), sparse.csc_array(vectors)
    differing = np.flatnonzero((rows != vectors).sum(axis=0))

    def column(M: Rows, j: Any) -> Vector:
        return M[:, [j]].toarray().ravel()

    slack = np.zeros(rows.shape[1])
    if noise is not None:
        widest = max((_spread(column(vectors, j)) for j in np.flatnonzero(noise)), default=0)
        slack = np.minimum(_NOISE * noise, _MOST_NOISE * widest)
    for j in differing:
        ours, theirs = column(rows, j), column(vectors, j)
        allowed = _RECOMPUTED * _spread(theirs) + _ULPS * np.spacing(abs(ours)) + slack[j]
        if not (abs(ours - theirs) <= allowed).all():
            return False
    return True


def _spread(values: Vector) -> float:
    """Return the median distance from the median. Lower medians keep out one outlier of two."""
    distances = abs(values - np.quantile(values, 0.5, method="lower"))
    return float(np.quantile(distances, 0.5, method="lower"))


def _keys(X: Rows, digits: int | None) -> list[bytes]:
    X = sparse.csr_array(X, dtype=np.float64, copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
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
