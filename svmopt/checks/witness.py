"""Verify that no hard margin exists: some point lies in the hulls of both classes.

For a hard tube, the classes are the rows above it and those below. Their means must be one point,
with targets that are further apart than the tube is wide.
"""

import math
from collections import defaultdict

import numpy as np
from scipy import sparse

from svmopt.base.arrays import PAIRWISE, SMALLEST, Index, Rows, Vector, ratio
from svmopt.base.errors import NotSeparableError, row_number
from svmopt.gram import Gram, LinearGram
from svmopt.standard.form import Form

_MOST_HASHED = 50_000  # linear rows; past that, hashing them would cost more than solving
_NAMED = 8  # rows of a witness
_WHOLE_NUMBERS = 2**53  # from here on, float64 skips some
_PRECISION = 1e-12  # how near two means must be, relative to the data's radius, to count as one
# Kernel values give a distance only through its square, and so to half as many digits.
_KERNEL_PRECISION = 1e-5
_CLEAR = 100  # times the precision: the share of the targets' size by which a tube must be missed


def refuse_equal_rows(form: Form, most: float = _MOST_HASHED) -> None:
    """Raise NotSeparableError if one point has both labels, which defeats every kernel."""
    X = form.gram.X
    if (form.gram.n > most and form.gram.linear) or not form.gram.in_memory:
        return  # the solver nearly always finds another witness, without a copy of the rows
    if form.tube:
        return _refuse_equal_rows_of_tube(form)
    seen: dict[bytes, int] = {}
    for i in np.flatnonzero(form.present).tolist():
        first = seen.setdefault(_row_bytes(X, i), i)
        if form.y[first] != form.y[i]:
            weights = np.zeros(len(form.y))
            weights[[first, i]] = 1 if len(form.delta) else 0.5
            rows = f"rows {row_number(first)} and {row_number(i)}"
            cause = f"{rows} are equal in float64 and have opposite labels"
            if abs(X[[i]]).max() >= _WHOLE_NUMBERS:
                cause = (
                    f"{rows} have opposite labels, and float64 cannot tell them apart; it holds "
                    "whole numbers up to 2^53, so take an offset off the column before passing it"
                )
            raise _error(cause, weights, 0, 0)


def _refuse_equal_rows_of_tube(form: Form) -> None:
    copies = defaultdict(list)
    for i in form.rows.tolist():
        copies[_row_bytes(form.gram.X, i)].append(i)
    for rows in (np.array(rows) for rows in copies.values() if len(rows) > 1):
        pair = rows + form.gram.n * np.arange(2)[:, None]
        tightest = pair[[0, 1], form.p[pair].argmin(axis=1)]
        if _excess(form, np.ones(2), tightest) > 0:
            weights = np.bincount(tightest, minlength=len(form.y)) / (2 - len(form.delta))
            first, second = map(row_number, np.sort(form.row[tightest]))
            raise _tube_error(form, f"rows {first} and {second} are equal in float64", weights, 0)


def _excess(form: Form, weights: Vector, at: Index | slice = slice(None)) -> float:
    """Return at most −pᵀα, which is what D would gain along α for ever if v(α) were 0."""
    p, error = form.p[at], np.broadcast_to(form.p_error, form.p.shape)[at]
    return float(np.sum(weights * (-p - error - PAIRWISE * abs(p))))


def _row_bytes(X: Rows, i: int) -> bytes:
    if not sparse.issparse(X):
        return (X[i] + 0.0).tobytes()  # −0.0 becomes 0.0
    entries = slice(X.indptr[i], X.indptr[i + 1])
    values = X.data[entries]
    return X.indices[entries][values != 0].tobytes() + values[values != 0].tobytes()


def refuse_overlap(form: Form, alpha: Vector) -> None:
    """Raise NotSeparableError if α, scaled to sum to 1 in each class, gives two equal means.

    Without an intercept α sums to 1 in all, and the mean of yᵢφᵢ must be 0.
    """
    weights = np.where(form.present, np.maximum(alpha, 0), 0)
    if form.tube:
        weights = form.split(form.net(weights))  # no row is both above and below
    sides = (form.y > 0) * len(form.delta)
    totals = np.bincount(sides, weights, 1 + len(form.delta))
    if not (np.isfinite(totals) & (totals > 0)).all():
        return
    weights /= totals[sides]
    rows, coef = form.expansion(weights)
    share = ratio(_excess(form, weights), weights @ abs(form.p)) if form.tube else 1.0
    if not share > 0:
        return
    if form.gram.linear:
        distance, precision = _linear_distance(form.gram.linear, form.rows, rows, coef)
        met = precision <= _PRECISION
    elif form.gram.independent and not form.tube:
        return  # it separates any distinct points, however narrowly
    else:
        distance, precision = _kernel_distance(form.gram, rows, coef)
        met = precision <= _KERNEL_PRECISION
        if met and (level := form.gram.levelled(form.rows)):  # one column may drown the others
            met = _kernel_distance(level, rows, coef)[1] <= _KERNEL_PRECISION
    if met and share > _CLEAR * precision:
        heaviest = np.sort(rows[np.argsort(-abs(coef))[:_NAMED]])
        named = ", ".join(str(row_number(i)) for i in heaviest)
        others = " and others" * (len(rows) > _NAMED)
        if form.tube:
            cause = f"rows {named}{others} cancel with signed weights, to within {distance:.2g}"
            raise _tube_error(form, cause, weights, distance)
        mean = "mean" if len(form.delta) else "sum, which no plane through the origin can part"
        cause = f"rows {named}{others} give the two classes the same weighted {mean}"
        raise _error(cause, weights, distance, precision)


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


def _error(cause: str, weights: Vector, distance: float, precision: float) -> NotSeparableError:
    return NotSeparableError(
        f"the classes are not separable: {cause}. Their hulls are {distance:.2g} apart, "
        f"{precision:.2g} of the data's radius, so to this precision no hard margin exists; "
        "use a finite C",
        weights,
        float(distance),
    )


def _tube_error(form: Form, cause: str, weights: Vector, distance: float) -> NotSeparableError:
    more = _excess(form, weights) / weights.sum()
    return NotSeparableError(
        f"no hard tube holds the targets, to the precision of float64: {cause}, yet their targets "
        f"need an epsilon that is about {more:.3g} greater, or more; raise it, or use a finite C",
        form.net(weights),
        float(distance),
    )
