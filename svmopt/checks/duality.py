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
    Vector,
    exact_sum,
    lower_median,
    ratio,
)
from svmopt.checks.evaluation import lengths
from svmopt.standard.form import Form

# How far the checker may stretch (w, b), so that a large C does not turn a margin's last digits
# into a gap. A margin on centred data has an allowance of about ten roundings.
STRETCH = 32 * EPSILON
# Times the penalty. A gap is at least ½‖w − w*‖², so if a loss that hardly depends on w could count
# for more than this, a pass at 1e-6 would leave even w's direction open.
_MOST_LOSS = 1e4


class Bounds(NamedTuple):
    """dual ≤ optimum ≤ primal, where primal is P at t·(w, b)."""

    primal: float
    dual: float
    t: float
    gap: float  # at least P − D, without the rounding of a constant that both hold
    size: float  # of the objective, without the loss of wild targets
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


def repair(form: Form, alpha: Vector) -> Vector:
    """Clip α to its box, then move it within the box until each group's equality holds."""
    alpha = np.clip(alpha, 0, form.u)
    for members, delta in zip(form.members, form.delta, strict=True):
        a, y, u = alpha[members], form.y[members], form.u[members]
        excess = exact_sum(y * a) - delta
        if abs(excess) <= EPSILON * np.sum(a):
            continue
        heavy, room = y * excess > 0, np.minimum(a, u - a)
        if abs(excess) <= room.sum():  # the free ones will do; leaving a bound can cost far more
            a -= y * room * (excess / room.sum())
        else:
            wanted = exact_sum(a[~heavy]) + np.sign(excess) * delta  # the heavy side's proper sum
            a[heavy] *= ratio(max(wanted, 0), exact_sum(a[heavy]))
            if wanted < 0:  # lowering the heavy side to 0 is not enough
                room = np.minimum(u - a, -wanted) * ~heavy
                a += room * min(1, ratio(-wanted, exact_sum(room)))
        alpha[members] = np.minimum(a, u)
    return alpha


def equality_allowance(form: Form, alpha: Vector, half_v_squared: float) -> float:
    """Bound what D could lose if the equalities, which hold to rounding, were made exact.

    Any one multiplier with the room can take up the excess, and D's slope in αᵢ is at most
    |pᵢ| + rᵢαᵢ + ‖v‖·‖φᵢ‖. The last term also covers the rounding in a row's net multiplier.
    """
    if not alpha.any() and not form.delta.any():
        return 0.0
    length = 0 * alpha if form.l1 else lengths(form)[form.row]
    reach = math.sqrt(2 * abs(half_v_squared)) * length
    total = EPSILON * np.sum(alpha * reach) if len(alpha) > form.gram.n else 0.0
    for i, delta in zip(form.members, form.delta, strict=True):
        a, y, costs = alpha[i], form.y[i], [0.0]
        excess, doubt = exact_sum(np.append(y * a, -delta)), ROUNDING * abs(delta)
        for step in {excess - doubt, excess + doubt} - {0}:
            slopes = abs(form.p[i]) + form.ridge[i] * (a + abs(step)) + reach[i]
            slopes += abs(step) * length[i] * length[i]
            roomy = np.where(y * step > 0, a, form.u[i] - a) >= abs(step)
            costs.append(abs(step) * slopes[roomy].min(initial=slopes.max()))
        total += np.max(costs)
    return float(total)


def bounds(
    form: Form,
    alpha: Vector,
    penalties: tuple[float, float],
    margins: Vector,
    b: Vector,
    *,
    errors: Vector | None = None,
    stretch: float = 0.0,
) -> Bounds:
    """Return P and D, rounded outwards. The `penalties` are their terms in w and in v."""
    form, constant, doubt = _without_constant(form, margins)
    penalty, conjugate = penalties
    low = margins
    if errors is not None:  # rounded down, or a small allowance would be lost in the subtraction
        allowance = errors + form.p_error
        low = np.where(allowance > 0, np.nextafter(margins - allowance, -np.inf), margins)
    if form.hard:
        primal, t = _hard_primal(form, penalty, low)
    else:
        t = best_stretch(form, penalty, low, b, stretch, errors)
        primal, t = min((_primal(form, penalty, low, b, k), k) for k in {1.0, t})
    dual = _dual(form, alpha, conjugate)
    size = max(abs(primal if math.isfinite(primal) else penalty), abs(dual))
    gap = primal - dual
    if constant is not None:
        wild = constant > 0
        u, a, most, least = form.u[wild], alpha[wild], (constant + doubt), (constant - doubt)
        gap += np.sum((u - a) * most[wild] + UNDERFLOW * (u > a))
        primal += np.sum(u * most[wild] + UNDERFLOW) * (1 + PAIRWISE) + ROUNDING * abs(primal)
        dual += np.sum(a * least[wild] - UNDERFLOW) * (1 - PAIRWISE) - ROUNDING * abs(dual)
    if primal == form.least and constant is None:
        dual, gap = primal, 0.0
    if not math.isfinite(primal) or not math.isfinite(dual):
        gap, dual = math.inf, dual if dual != math.inf else -math.inf
    scale = min(size, form.size)
    if form.far < np.inf:
        scale = min(scale, penalty + np.sum(form.u * (form.far + form.ridge * form.u)))
    if not form.l1 and scale > _MOST_LOSS * (penalty + conjugate) and alpha.any():
        scale = min(scale, _MOST_LOSS * (penalty + conjugate + _one_term(form, alpha)))
    return Bounds(float(primal), float(dual), t, float(gap), size, scale)


def _one_term(form: Form, alpha: Vector) -> float:
    """Return a typical ‖αᵢφᵢ‖², to stand in for ‖w‖² where the rows cancel; or infinity."""
    alpha = alpha * (alpha > PAIRWISE * alpha.max())  # the rest is left over from rounding
    squares = alpha * alpha * abs(form.gram.diagonal[form.row])
    return lower_median(squares[squares > 0]) or math.inf


def _without_constant(form: Form, margins: Vector) -> tuple[Form, Vector | None, Vector]:
    """Move each wild target by some cᵢ, to `far` from its row; return the form, c and its error.

    That takes at most uᵢcᵢ off P and exactly αᵢcᵢ off D, so neither needs to be rounded.
    """
    if form.far < np.inf:
        nearer = -margins - (form.far + form.ridge * form.u)
        constant = nearer - form.p
        doubt = form.p_error + EPSILON * abs(constant)
        if (wild := form.present & (constant > doubt)).any():
            p, p_error = np.where(wild, nearer, form.p), np.where(wild, 0, form.p_error)
            return replace(form, p=p, p_error=p_error), np.where(wild, constant, 0), doubt
    return form, None, margins[:0]


def _dual(form: Form, alpha: Vector, conjugate: float) -> float:
    """Return D = −½‖v‖² − pᵀα − ½ Σ rᵢαᵢ², rounded down."""
    terms, ridge = form.p * alpha, np.sum(form.ridge * alpha * alpha) / 2 if form.curved else 0.0
    size = abs(conjugate) + np.sum(abs(terms)) + ridge
    allowance = (
        PAIRWISE * size + np.sum(form.p_error * alpha) + 4 * UNDERFLOW * np.count_nonzero(alpha)
    )
    return float(-conjugate - np.sum(terms) - ridge - allowance)


def _primal(form: Form, penalty: float, margins: Vector, b: Vector, t: float) -> float:
    """Return P at t·(w, b), rounded up."""
    z = -form.p - t * margins
    positive, linear = t ** (2 - form.l1) * penalty + form.loss(z), t * b * form.delta
    terms = np.count_nonzero(form.present & (z > 0)) + np.count_nonzero(b * (form.delta != 0))
    allowance = PAIRWISE * (abs(positive) + abs(linear).sum()) + 2 * UNDERFLOW * (
        terms + (penalty > 0)
    )
    return float(positive + linear.sum() + allowance)


def _hard_primal(form: Form, penalty: float, margins: Vector) -> tuple[float, float]:
    """Return P at t·(w, b), rounded up, for the t that makes the least margin 1; and t."""
    least = margins[form.present].min()
    if not least > 0:
        return math.inf, 1.0
    value = penalty / least / (1 if form.l1 else least)
    return float(value * (1 + 2 * ROUNDING) + 2 * UNDERFLOW), float(1 / least)


def best_stretch(
    form: Form, penalty: float, m: Vector, b: Vector, most: float, errors: Vector | None = None
) -> float:
    """Return the t up to 1 + `most` that puts some row on its margin and gives the least P.

    With `errors`, that row must be one which rounding alone may have left short.
    """
    if form.curved or not most:  # a rounded margin then costs just its square
        return 1.0
    # P is convex in t. Its slope rises by uᵢmᵢ where a row's loss reaches 0.
    p, u = form.p, form.u
    losing = form.present & (m < -p)
    slope = (2 - form.l1) * penalty + b @ form.delta - np.sum(u[losing] * m[losing])
    if slope >= 0:
        return 1.0
    near = losing & ((1 + most) * m >= -p)
    rows = np.flatnonzero(near if errors is None else near & (m + 2 * errors >= -p))
    rows = rows[np.argsort(-p[rows] / m[rows])]
    kinks = np.append(1, -p[rows] / m[rows] * (1 + EPSILON))
    slopes = slope + np.cumsum(u[rows] * m[rows])
    return float(kinks[min(1 + int(np.sum(slopes < 0)), len(rows))])
