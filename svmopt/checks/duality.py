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
    Each,
    Vector,
    exact_sum,
    lower_median,
    problems_where,
    ratio,
    total,
)
from svmopt.checks.evaluation import lengths
from svmopt.standard.form import Form
from svmopt.standard.losses import Ray
from svmopt.standard.reference import Reference

# How far the checker may stretch (w, b), so that a large C does not turn a margin's last digits
# into a gap. A margin on centred data has an allowance of about ten roundings.
STRETCH = 32 * EPSILON
# Times the penalty. A gap is at least ½‖w − w*‖², so if a loss that hardly depends on w could count
# for more than this, a pass at 1e-6 would leave even w's direction open.
_MOST_LOSS = 1e4


class Bounds(NamedTuple):
    """dual ≤ optimum ≤ primal, where primal is P at t·(w, b)."""

    primal: Each
    dual: Each
    t: float
    gap: Each  # at least P − D, without the rounding of a constant that both hold
    size: Each  # of the objective, without the loss of wild targets
    scale: Each  # the part of that which depends on the answer

    @property
    def relative_gap(self) -> Each:
        """The gap over the scale, with 0/0 = 0."""
        return np.where(np.isfinite(self.gap), ratio(self.gap, self.scale), np.inf)[()]


def relative_gap(primal: float, dual: float) -> float:
    """Return (P − D)/max(|P|, |D|), with 0/0 = 0."""
    if not math.isfinite(primal) or not math.isfinite(dual):
        return math.inf
    return ratio(primal - dual, max(abs(primal), abs(dual)))


def repair(form: Form, alpha: Vector) -> Vector:
    """Clip α to its box, then move it within the box until each group's equality holds."""
    alpha = alpha.clip(0, form.u)
    for members, delta in zip(form.members, form.delta, strict=True):
        a, y, u = alpha[members], form.y[members], form.u[members]
        excess = np.subtract(exact_sum(y * a), delta)
        for k in problems_where(np.logical_not(abs(excess) <= EPSILON * total(a))):
            alpha.T[k][members] = _balanced(a.T[k], y.T[k], u.T[k], excess[k], delta[k])
    return alpha


def _balanced(a: Vector, y: Vector, u: Vector, excess: float, delta: float) -> Vector:
    heavy, room = y * excess > 0, np.minimum(a, u - a)
    if abs(excess) <= room.sum():  # the free ones will do; leaving a bound can cost far more
        a -= y * room * (excess / room.sum())
    else:
        wanted = exact_sum(a[~heavy]) + np.sign(excess) * delta  # the heavy side's proper sum
        a[heavy] *= ratio(max(wanted, 0), exact_sum(a[heavy]))
        if wanted < 0:  # lowering the heavy side to 0 is not enough
            room = np.minimum(u - a, -wanted) * ~heavy
            a += room * min(1, ratio(-wanted, exact_sum(room)))
    return np.minimum(a, u)


def equality_allowance(form: Form, alpha: Vector, half_v_squared: Each) -> Each:
    """Bound what D could lose if the equalities, which hold to rounding, were made exact.

    Any one multiplier with the room can take up the excess, and D's slope in αᵢ is at most
    |pᵢ| + rᵢαᵢ + ‖v‖·‖φᵢ‖. The last term also covers the rounding in a row's net multiplier.
    """
    if not alpha.any() and not form.delta.any():
        return 0.0
    length = lengths(form)[form.row] if form.penalty.w_is_v else 0 * alpha
    reach = np.sqrt(2 * abs(half_v_squared)) * length
    allowance = EPSILON * total(alpha * reach) if len(alpha) > form.gram.n else 0.0
    for i, delta in zip(form.members, form.delta, strict=True):
        a, y, cost = alpha[i], form.y[i], 0 * delta
        excess, doubt = exact_sum(y * a, -delta), ROUNDING * abs(delta)
        for step in [excess - doubt, excess + doubt] if doubt.any() else [excess]:
            slopes = abs(form.p[i]) + form.ridge[i] * (a + abs(step)) + reach[i]
            slopes += abs(step) * length[i] * length[i]
            roomy = np.where(y * step > 0, a, form.u[i] - a) >= abs(step)
            least = np.where(roomy, slopes, slopes.max(axis=0)).min(axis=0)
            cost = np.maximum(cost, np.where(step == 0, 0, abs(step) * least))
        allowance += cost
    return allowance


def bounds(
    form: Form,
    reference: Reference,
    ray: Ray,
    alpha: Vector,
    conjugate: Each,
    *,
    errors: Vector | None = None,
    stretch: float = 0.0,
) -> Bounds:
    """Return P and D, rounded outwards."""
    penalty, margins = ray.value, ray.margins
    form, constant, doubt = _without_constant(form, reference.far, margins)
    low = margins
    if errors is not None:  # rounded down, or a small allowance would be lost in the subtraction
        allowance = errors + form.p_error
        low = np.where(allowance > 0, np.nextafter(margins - allowance, -np.inf), margins)
    primal, t = form.loss.upper_bound(ray._replace(margins=low), stretch, errors)
    dual = _dual(form, alpha, conjugate)
    size = np.maximum(abs(np.where(np.isfinite(primal), primal, penalty)), abs(dual))
    gap = primal - dual
    if constant is not None:
        wild = constant > 0
        u, a, most, least = form.u[wild], alpha[wild], (constant + doubt), (constant - doubt)
        gap += np.sum((u - a) * most[wild] + UNDERFLOW * (u > a))
        primal += np.sum(u * most[wild] + UNDERFLOW) * (1 + PAIRWISE) + ROUNDING * abs(primal)
        dual += np.sum(a * least[wild] - UNDERFLOW) * (1 - PAIRWISE) - ROUNDING * abs(dual)
    else:
        exact = primal == reference.least
        dual, gap = np.where(exact, primal, dual), np.where(exact, 0.0, gap)
    gap = np.where(np.isfinite(primal) & np.isfinite(dual), gap, np.inf)
    dual, cap = np.where(dual == np.inf, -np.inf, dual), reference.size
    if reference.far < np.inf:
        cap = min(cap, penalty + np.sum(form.u * (reference.far + form.ridge * form.u)))
    scale, both = np.array(np.minimum(size, cap)), np.add(penalty, conjugate)
    for k in problems_where(form.penalty.w_is_v & (scale > _MOST_LOSS * both) & alpha.any(axis=0)):
        term = _one_term(alpha.T[k], form.gram.diagonal.T[k][form.row])
        scale[k] = min(scale[k], _MOST_LOSS * (both[k] + term))
    return Bounds(primal, dual[()], t, gap[()], size, scale[()])


def _one_term(alpha: Vector, diagonal: Vector) -> float:
    """Return a typical ‖αᵢφᵢ‖², to stand in for ‖w‖² where the rows cancel; or infinity."""
    alpha = alpha * (alpha > PAIRWISE * alpha.max())  # the rest is left over from rounding
    # A row at the centre has φ = 0 by the choice of origin alone.
    squares = alpha * alpha * np.where(diagonal > 0, diagonal, lower_median(diagonal[diagonal > 0]))
    return lower_median(squares[squares > 0]) or math.inf


def _without_constant(
    form: Form, far: float, margins: Vector
) -> tuple[Form, Vector | None, Vector]:
    """Move each wild target by some cᵢ, to `far` from its row; return the form, c and its error.

    That takes at most uᵢcᵢ off P and exactly αᵢcᵢ off D, so neither needs to be rounded.
    """
    if far < np.inf:
        nearer = -margins - (far + form.ridge * form.u)
        constant = nearer - form.p
        doubt = form.p_error + EPSILON * abs(constant)
        if (wild := form.present & (constant > doubt)).any():
            p, p_error = np.where(wild, nearer, form.p), np.where(wild, 0, form.p_error)
            return replace(form, p=p, p_error=p_error), np.where(wild, constant, 0), doubt
    return form, None, margins[:0]


def _dual(form: Form, alpha: Vector, conjugate: Each) -> Each:
    """Return D = −½‖v‖² − pᵀα − ½ Σ rᵢαᵢ², rounded down."""
    terms, ridge = form.p * alpha, total(form.ridge * alpha * alpha) / 2 if form.curved else 0.0
    size, count = abs(conjugate) + total(abs(terms)) + ridge, (alpha != 0).sum(axis=0)
    allowance = PAIRWISE * size + total(form.p_error * alpha) + 4 * UNDERFLOW * count
    return -conjugate - total(terms) - ridge - allowance
