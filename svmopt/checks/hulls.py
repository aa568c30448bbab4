"""Verify that no hard margin exists: some point lies in the hulls of both classes."""

import numpy as np

from svmopt.base.arrays import Vector
from svmopt.base.errors import NotSeparableError, row_number
from svmopt.checks.means import hull_intersection, mean_weights, row_bytes
from svmopt.standard.form import Form

_WHOLE_NUMBERS = 2**53  # from here on, float64 skips some


def refuse_equal_rows(form: Form) -> None:
    """Raise NotSeparableError if one point has both labels, which defeats every kernel."""
    X = form.gram.X
    seen: dict[bytes, int] = {}
    for i in np.flatnonzero(form.present).tolist():
        first = seen.setdefault(row_bytes(X, i), i)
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


def refuse_overlap(form: Form, alpha: Vector) -> None:
    """Raise NotSeparableError if α, scaled to sum to 1 in each class, gives two equal means.

    Without an intercept α sums to 1 in all, and the mean of yᵢφᵢ must be 0.
    """
    if form.gram.independent:
        return  # it separates any distinct points, however narrowly
    if (weights := mean_weights(form, alpha)) is not None and (
        met := hull_intersection(form, weights)
    ):
        mean = "mean" if len(form.delta) else "sum, which no plane through the origin can part"
        cause = f"{met.rows} give the two classes the same weighted {mean}"
        raise _error(cause, weights, met.distance, met.precision)


def _error(cause: str, weights: Vector, distance: float, precision: float) -> NotSeparableError:
    return NotSeparableError(
        f"the classes are not separable: {cause}. Their hulls are {distance:.2g} apart, "
        f"{precision:.2g} of the data's radius, so to this precision no hard margin exists; "
        "use a finite C",
        weights,
        float(distance),
    )
