"""Make α feasible, and allow for the rounding that is left in its equalities."""

import numpy as np

from svmopt.base.arrays import EPSILON, ROUNDING, Vector, exact_sum, ratio
from svmopt.checks.evaluation import lengths
from svmopt.standard.form import Form


def repair(form: Form, alpha: Vector) -> Vector:
    """Clip α to its box, then move it within the box until each group's equality holds."""
    alpha = alpha.clip(0, form.u)
    for members, delta in zip(form.members, form.delta, strict=True):
        a, y = alpha[members], form.y[members]
        excess = exact_sum(y * a) - delta
        if not abs(excess) <= EPSILON * a.sum():
            alpha[members] = balanced(a, y, form.u[members], excess, delta)
    return alpha


def balanced(a: Vector, y: Vector, u: Vector, excess: float, delta: float) -> Vector:
    """Return one group's multipliers `a`, overwritten so that Σ aᵢyᵢ loses its excess over Δ."""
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


def equality_allowance(form: Form, alpha: Vector, conjugate: float) -> float:
    """Bound what D could lose if the equalities, which hold to rounding, were made exact.

    Any one multiplier with the room can take up the excess, and D's slope in αᵢ is at most
    |pᵢ| + rᵢαᵢ + ‖v‖·‖φᵢ‖. The last term also covers the rounding in a row's net multiplier.
    """
    if not alpha.any() and not form.delta.any():
        return 0.0
    length = lengths(form)[form.row] if form.penalty.w_is_v else 0 * alpha  # else R*(v) is flat
    reach = np.sqrt(2 * abs(conjugate)) * length
    allowance = EPSILON * (alpha * reach).sum() if len(alpha) > form.gram.n else 0.0
    for i, delta in zip(form.members, form.delta, strict=True):
        a, y, cost = alpha[i], form.y[i], 0.0
        excess, doubt = exact_sum(y * a, -delta), ROUNDING * abs(delta)
        for step in filter(None, [excess - doubt, excess + doubt] if doubt else [excess]):
            slopes = abs(form.p[i]) + form.ridge[i] * (a + abs(step)) + reach[i]
            slopes += abs(step) * length[i] * length[i]
            roomy = np.where(y * step > 0, a, form.u[i] - a) >= abs(step)
            cost = np.maximum(cost, abs(step) * np.where(roomy, slopes, slopes.max()).min())
        allowance += cost
    return allowance
