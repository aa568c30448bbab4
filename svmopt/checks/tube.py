"""Verify that no hard tube exists: two means of rows are one point, with targets over 2ε apart."""

import math
from collections import defaultdict

import numpy as np

from svmopt.base.arrays import EPSILON, PAIRWISE, Index, Vector, ratio
from svmopt.base.errors import NotSeparableError, row_number
from svmopt.checks.means import hull_intersection, mean_weights, row_bytes
from svmopt.standard.form import Form


def refuse_equal_rows(form: Form) -> None:
    """Raise NotSeparableError if one point has targets that are over 2ε apart."""
    copies = defaultdict(list)
    for i in form.rows.tolist():
        copies[row_bytes(form.gram.X, i)].append(i)
    for rows in (np.array(rows) for rows in copies.values() if len(rows) > 1):
        pair = rows + form.gram.n * np.arange(2)[:, None]
        tightest = pair[[0, 1], form.p[pair].argmin(axis=1)]
        if _excess(form, np.ones(2), tightest) > 0:
            weights = np.bincount(tightest, minlength=len(form.y)) / (2 - len(form.delta))
            first, second = map(row_number, np.sort(form.row[tightest]))
            raise _error(form, f"rows {first} and {second} are equal in float64", weights, 0)


def refuse_overlap(form: Form, alpha: Vector) -> None:
    """Raise NotSeparableError if D rises along α while v(α) is 0 to rounding.

    Any w inside the tube has w·v(α) ≥ −pᵀα, so a v that is not quite 0 rules out only the small w.
    The excess must be so large that the terms of f(x) would cancel in half of v's digits.
    """
    netted = form.split(form.net(np.maximum(alpha, 0)))  # no row is both above and below
    if (weights := mean_weights(form, netted)) is None:
        return
    share = ratio(_excess(form, weights), abs(form.p[weights > 0]).max())
    met = hull_intersection(form, weights) if share > 0 else None
    if met and share > math.sqrt(met.precision + EPSILON):
        cause = f"{met.rows} cancel with signed weights, to within {met.distance:.2g}"
        raise _error(form, cause, weights, met.distance)


def _excess(form: Form, weights: Vector, at: Index | slice = slice(None)) -> float:
    """Return at most −pᵀα, which is what D would gain along α for ever if v(α) were 0."""
    p, error = form.p[at], np.broadcast_to(form.p_error, form.p.shape)[at]
    return float(np.sum(weights * (-p - error - PAIRWISE * abs(p))))


def _error(form: Form, cause: str, weights: Vector, distance: float) -> NotSeparableError:
    more = _excess(form, weights) / weights.sum()
    return NotSeparableError(
        f"no hard tube holds the targets, to the precision of float64: {cause}, yet their targets "
        f"need an epsilon that is about {more:.3g} greater, or more; raise it, or use a finite C",
        form.net(weights),
        float(distance),
    )
