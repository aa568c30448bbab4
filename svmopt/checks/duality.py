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
    length = 0 * alpha if form.l1 else lengths(form)[form.row]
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
    alpha: Vector,
    penalties: tuple[Each, Each],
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
    if form.tube:
        primal, t = _tube_primal(form, penalty, low), 1.0
    elif form.hard:
        primal, t = _hard_primal(form, penalty, low)
    else:
        t = best_stretch(form, penalty, low, b, stretch, errors)
        primal, t = min((_primal(form, penalty, low, b, k), k) for k in {1.0, t})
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
        exact = primal == form.least
        dual, gap = np.where(exact, primal, dual), np.where(exact, 0.0, gap)
    gap = np.where(np.isfinite(primal) & np.isfinite(dual), gap, np.inf)
    dual, cap = np.where(dual == np.inf, -np.inf, dual), form.size
    if form.far < np.inf:
        cap = min(cap, penalty + np.sum(form.u * (form.far + form.ridge * form.u)))
    scale, both = np.array(np.minimum(size, cap)), np.add(penalty, conjugate)
    for k in problems_where((not form.l1) & (scale > _MOST_LOSS * both) & alpha.any(axis=0)):
        term = _one_term(alpha.T[k], form.gram.diagonal.T[k][form.row])
        scale[k] = min(scale[k], _MOST_LOSS * (both[k] + term))
    return Bounds(primal, dual[()], t, gap[()], size, scale[()])


def _one_term(alpha: Vector, diagonal: Vector) -> float:
    """Return a typical ‖αᵢφᵢ‖², to stand in for ‖w‖² where the rows cancel; or infinity."""
    alpha = alpha * (alpha > PAIRWISE * alpha.max())  # the rest is left over from rounding
    # A row at the centre has φ = 0 by the choice of origin alone.
    squares = alpha * alpha * np.where(diagonal > 0, diagonal, lower_median(diagonal[diagonal > 0]))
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


def _dual(form: Form, alpha: Vector, conjugate: Each) -> Each:
    """Return D = −½‖v‖² − pᵀα − ½ Σ rᵢαᵢ², rounded down."""
    terms, ridge = form.p * alpha, total(form.ridge * alpha * alpha) / 2 if form.curved else 0.0
    size, count = abs(conjugate) + total(abs(terms)) + ridge, (alpha != 0).sum(axis=0)
    allowance = PAIRWISE * size + total(form.p_error * alpha) + 4 * UNDERFLOW * count
    return -conjugate - total(terms) - ridge - allowance


def _primal(form: Form, penalty: Each, margins: Vector, b: Vector, t: float) -> Each:
    """Return P at t·(w, b), rounded up."""
    z = -form.p - t * margins
    positive, linear = t ** (2 - form.l1) * penalty + form.loss(z), t * b * form.delta
    terms = (form.present & (z > 0)).sum(axis=0) + (b * (form.delta != 0) != 0).sum(axis=0)
    size = abs(positive) + total(abs(linear))
    return positive + total(linear) + (PAIRWISE * size + 2 * UNDERFLOW * (terms + (penalty > 0)))


def _hard_primal(form: Form, penalty: float, margins: Vector) -> tuple[float, float]:
    """Return P at t·(w, b), rounded up, for the t that makes the least margin 1; and t."""
    least = margins[form.present].min()
    if not least > 0:
        return math.inf, 1.0
    value = penalty / least / (1 if form.l1 else least)
    return float(value * (1 + 2 * ROUNDING) + 2 * UNDERFLOW), float(1 / least)


def _tube_primal(form: Form, penalty: float, margins: Vector) -> float:
    """Return P, rounded up, if every row is inside the tube; and otherwise infinity."""
    if not (margins >= -form.p)[form.present].all():
        return math.inf
    return float(penalty * (1 + 2 * ROUNDING) + 2 * UNDERFLOW * (penalty > 0))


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
