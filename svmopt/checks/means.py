"""Whether the rows of sign +1 and those of sign −1 have one weighted mean, to rounding."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmopt.base.arrays import SMALLEST, Index, Rows, Vector, ratio
from svmopt.base.errors import row_number
from svmopt.gram import Gram, LinearGram
from svmopt.standard.form import Form

_NAMED = 8  # rows of a witness
_PRECISION = 1e-12  # how near two means must be, relative to the data's radius, to count as one
# Kernel values give a distance only through its square, and so to half as many digits.
_KERNEL_PRECISION = 1e-5


class HullIntersection(NamedTuple):
    """Two means that count as one."""

    rows: str  # the heaviest, in words
    distance: float
    precision: float  # the distance over the data's radius


def mean_weights(form: Form, alpha: Vector) -> Vector | None:
    """Return α scaled to sum to 1 for each sign, or without an intercept in all; if it can be."""
    weights = np.where(form.present, np.maximum(alpha, 0), 0)
    sides = (form.y > 0) * len(form.delta)
    totals = np.bincount(sides, weights, 1 + len(form.delta))
    return weights / totals[sides] if (np.isfinite(totals) & (totals > 0)).all() else None


def hull_intersection(form: Form, weights: Vector) -> HullIntersection | None:
    """Return how near Σ weightᵢyᵢφᵢ is to 0, or None if it is not near."""
    rows, coef = form.expansion(weights)
    if form.gram.linear:
        distance, precision = _linear_distance(form.gram.linear, form.rows, rows, coef)
        met = precision <= _PRECISION
    else:
        distance, precision = _kernel_distance(form.gram, rows, coef)
        met = precision <= _KERNEL_PRECISION
        if met and (level := form.gram.levelled(form.rows)):  # one column may drown the others
            met = _kernel_distance(level, rows, coef)[1] <= _KERNEL_PRECISION
    if not met:
        return None
    heaviest = np.sort(rows[np.argsort(-abs(coef))[:_NAMED]])
    named = ", ".join(str(row_number(i)) for i in heaviest) + " and others" * (len(rows) > _NAMED)
    return HullIntersection(f"rows {named}", distance, precision)


def _linear_distance(
    gram: LinearGram, present: Index, rows: Index, coef: Vector
) -> tuple[float, float]:
    """Return the distance, and its size against the rows used and against each column's range.

    The first keeps a far outlier from hiding a margin, the second a column in large units.
    """
    v, reach = gram.combine(rows, coef), gram.reach(present)
    distance = float(np.linalg.norm(v))
    radius = float(abs(coef) @ np.sqrt(gram.diagonal[rows])) / 2
    by_column = np.max(abs(v[reach > 0]) / reach[reach > 0], initial=0)
    return distance, max(ratio(distance, radius), float(by_column))


def _kernel_distance(gram: Gram, rows: Index, coef: Vector) -> tuple[float, float]:
    """Return the distance, and if that is 0 to rounding, its bound over the rows' own spread."""
    scores, errors = gram.product_and_error(rows, rows, coef)
    squared, error = coef @ scores, abs(coef) @ errors + SMALLEST
    if squared > error:
        return math.sqrt(squared), math.inf
    mean = abs(coef) / 2
    variance = float(mean @ (gram.diagonal[rows] - gram.product(rows, rows, mean)))
    return math.sqrt(max(squared, 0)), math.sqrt(ratio(2 * error, max(variance, 0)))


def row_bytes(X: Rows, i: int) -> bytes:
    """Return bytes that are the same for two rows only if the rows are equal."""
    if not sparse.issparse(X):
        return (X[i] + 0.0).tobytes()  # −0.0 becomes 0.0
    entries = slice(X.indptr[i], X.indptr[i + 1])
    values = X.data[entries]
    return X.indices[entries][values != 0].tobytes() + values[values != 0].tobytes()
