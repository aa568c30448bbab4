"""True bounds on the optimum: P at a feasible primal point, and D at feasible multipliers."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from svmopt.base.arrays import (
    EPSILON,
    PAIRWISE,
    ROUNDING,
    UNDERFLOW,
    Mask,
    Vector,
    lower_median,
    ratio,
)
from svmopt.standard.form import Form
from svmopt.standard.losses import Ray
from svmopt.standard.reference import Reference

# How far the checker may stretch (w, b), so that a large C does not turn a margin's last digits
# into a gap. A margin on centred data has an allowance of about ten roundings.
STRETCH = 32 * EPSILON
# Times the penalty. A gap is at least ½‖w − w*‖², so if a loss that hardly depends on w could count
# for more than this, a pass at 1e-6 would leave even w's direction open.
MOST_LOSS = 1e4


class Bounds(NamedTuple):
    """dual ≤ optimum ≤ primal, where primal is P at t·(w, b)."""

    primal: float
    dual: float
    t: float
    gap: float  # at least P − D, without the rounding of a constant that both hold
    size: float  # of the objective, without the loss of outliers
    scale: float  # the part of that which depends on the answer

    @property
    def relative_gap(self) -> float:
        """The gap over the scale, with 0/0 = 0."""
        return ratio(self.gap, self.scale) if math.isfinite(self.gap) else math.inf


def relative_gap(primal: float, dual: float) -> float:
    """Return (P − D)/max(|P|, |D|), with 0/0 = 0."""
    if not math.isfinite(primal) or not math.isfinite(dual):
        return math.inf
    return ratio(primal - dual, max(abs(primal), abs(dual)))


def bounds(
    form: Form,
    reference: Reference,
    ray: Ray,
    alpha: Vector,
    conjugate: float,
    *,
    errors: Vector | None = None,
    stretch: float = 0.0,
) -> Bounds:
    """Return P on the ray and D at α, whose R*(v) is `conjugate`; both are rounded outwards."""
    outliers = _outliers(form, reference.far, ray.margins)
    if outliers:
        form = outliers.nearer
    if errors is not None:
        ray = ray._replace(margins=rounded_down(ray.margins, errors + form.p_error))
    primal, t = form.loss.upper_bound(ray, stretch, errors)
    dual = _dual(form, alpha, conjugate)
    gap = primal - dual
    size = np.maximum(abs(primal if math.isfinite(primal) else ray.value), abs(dual))
    scale = _scale(form, reference, size, alpha, ray.value, conjugate)
    if outliers:
        primal, dual, gap = _with_constants(outliers, alpha, primal, dual, gap)
    elif primal == reference.least:
        dual, gap = primal, 0.0
    if not (math.isfinite(primal) and math.isfinite(dual)):
        gap = math.inf
    return Bounds(primal, -math.inf if dual == math.inf else dual, t, gap, size, scale)


def rounded_down(margins: Vector, allowance: Vector) -> Vector:
    """Return at most margins − allowance. A plain subtraction would lose a small allowance."""
    return np.where(allowance > 0, np.nextafter(margins - allowance, -np.inf), margins)


def _dual(form: Form, alpha: Vector, conjugate: float) -> float:
    """Return D = −R*(v) − pᵀα − ½ Σ rᵢαᵢ², rounded down."""
    linear = form.p * alpha
    ridge = (form.ridge * alpha * alpha).sum() / 2 if form.curved else 0.0
    size, count = abs(conjugate) + abs(linear).sum() + ridge, np.count_nonzero(alpha)
    allowance = PAIRWISE * size + (form.p_error * alpha).sum() + 4 * UNDERFLOW * count
    return -conjugate - linear.sum() - ridge - allowance


def _scale(
    form: Form, reference: Reference, size: float, alpha: Vector, penalty: float, conjugate: float
) -> float:
    """Return the part of the objective's size that depends on the answer."""
    cap = reference.size
    if reference.far < math.inf:
        cap = min(cap, penalty + np.sum(form.u * (reference.far + form.ridge * form.u)))
    scale, squares = np.minimum(size, cap), penalty + conjugate
    if form.penalty.w_is_v and scale > MOST_LOSS * squares and alpha.any():
        return min(scale, MOST_LOSS * (squares + one_term(alpha, form.gram.diagonal[form.row])))
    return scale


def one_term(alpha: Vector, diagonal: Vector) -> float:
    """Return a typical ‖αᵢφᵢ‖², to stand in for ‖w‖² where the rows cancel; or infinity."""
    alpha = alpha * (alpha > PAIRWISE * alpha.max())  # the rest is left over from rounding
    # A row at the centre has φ = 0 by the choice of origin alone.
    squares = alpha * alpha * np.where(diagonal > 0, diagonal, lower_median(diagonal[diagonal > 0]))
    return lower_median(squares[squares > 0]) or math.inf


class _Outliers(NamedTuple):
    """Targets that are moved by some cᵢ, to `far` from their rows.

    That takes at most uᵢcᵢ off P and exactly αᵢcᵢ off D, so neither needs to be rounded.
    """

    nearer: Form  # with the targets moved
    moved: Mask
    most: Vector  # that each cᵢ can be
    least: Vector


def _outliers(form: Form, far: float, margins: Vector) -> _Outliers | None:
    if not far < math.inf:
        return None
    p = -margins - (far + form.ridge * form.u)
    c = p - form.p
    doubt = form.p_error + EPSILON * abs(c)
    moved = form.present & (c > doubt)
    if not moved.any():
        return None
    nearer = replace(form, p=np.where(moved, p, form.p), p_error=np.where(moved, 0, form.p_error))
    return _Outliers(nearer, moved, (c + doubt)[moved], (c - doubt)[moved])


def _with_constants(
    outliers: _Outliers, alpha: Vector, primal: float, dual: float, gap: float
) -> tuple[float, float, float]:
    """Return P, D and their gap with the targets back in their places."""
    nearer, moved, most, least = outliers
    u, a = nearer.u[moved], alpha[moved]
    primal += np.sum(u * most + UNDERFLOW) * (1 + PAIRWISE) + ROUNDING * abs(primal)
    dual += np.sum(a * least - UNDERFLOW) * (1 - PAIRWISE) - ROUNDING * abs(dual)
    return primal, dual, gap + np.sum((u - a) * most + UNDERFLOW * (u > a))
