"""True bounds on the optimum: P at a feasible primal point, and D at feasible multipliers."""

import math

import numpy as np

from svmopt.arrays import EPSILON, PAIRWISE, ROUNDING, Vector, ratio
from svmopt.form import Form

# How far (w, b) may be stretched, so that a large C does not turn a rounded margin into a gap.
STRETCH = 1e-9


def relative_gap(primal: float, dual: float) -> float:
    """Return (P − D)/max(|P|, |D|), with 0/0 = 0."""
    if not math.isfinite(primal) or not math.isfinite(dual):
        return math.inf
    return ratio(primal - dual, max(abs(primal), abs(dual)))


def repair(form: Form, alpha: Vector) -> Vector:
    """Clip α to its box, then move it within the box until each group's equality holds."""
    alpha = np.clip(alpha, 0, form.upper)
    for members, delta in zip(form.members, form.delta, strict=True):
        a, y, u = alpha[members], form.y[members], form.upper[members]
        excess = _exact_sum(y * a) - delta
        if abs(excess) <= EPSILON * np.sum(a):
            continue
        heavy = y * excess > 0
        wanted = _exact_sum(a[~heavy]) + np.sign(excess) * delta  # the heavy side's proper sum
        a[heavy] *= ratio(max(wanted, 0), _exact_sum(a[heavy]))
        if wanted < 0:  # lowering the heavy side to 0 is not enough
            room = np.minimum(u - a, -wanted) * ~heavy
            a += room * min(1, ratio(-wanted, _exact_sum(room)))
        alpha[members] = np.minimum(a, u)
    return alpha


def _exact_sum(values: Vector) -> float:
    return math.fsum(values[values != 0].tolist()) if np.isfinite(abs(values).sum()) else math.nan


def dual_bound(form: Form, alpha: Vector, v_squared: float) -> float:
    """Return D = −½‖v‖² − pᵀα, less Σ αᵢ²/4uᵢ for a squared loss, rounded down."""
    terms, ridge = form.p * alpha, np.sum(form.ridge * alpha * alpha) / 2 if form.squared else 0.0
    size = abs(v_squared) / 2 + np.sum(abs(terms)) + ridge
    allowance = PAIRWISE * size + np.sum(form.slip * alpha)
    return float(-v_squared / 2 - np.sum(terms) - ridge - allowance)


def equality_allowance(form: Form, alpha: Vector, v_squared: float) -> float:
    """Bound what D could lose if the equalities, which hold to rounding, were made exact.

    That would rescale the multipliers of one side by a few ε, and D's slope in αᵢ is at most
    |pᵢ| + ‖v‖·‖φᵢ‖, and αᵢ/2uᵢ more for a squared loss.
    """
    used = np.flatnonzero(alpha)
    lengths = np.sqrt(abs(form.gram.diagonal[form.row[used]]))
    slopes = abs(form.p[used]) + (form.ridge * alpha)[used] + math.sqrt(abs(v_squared)) * lengths
    return float(ROUNDING * np.sum(alpha[used] * slopes)) if len(form.delta) else 0.0


def primal_bound(form: Form, w_squared: float, margins: Vector, b: Vector) -> tuple[float, float]:
    """Return P at t·(w, b), rounded up, and t.

    For a hard margin t makes the least margin 1. Otherwise it is the best in [1, 1 + STRETCH].
    """
    m, p, u = margins[form.present], form.p[form.present], form.u[form.present]
    if form.hard:
        if not m.min() > 0:
            return math.inf, 1.0
        t = 1 / m.min()
        return float(t * (t * w_squared) / 2 * (1 + 2 * ROUNDING)), float(t)

    def value(t: float) -> float:
        positive = t * t * w_squared / 2 + np.sum(
            u * np.maximum(-p - t * m, 0) ** (1 + form.squared)
        )
        linear = t * b * form.delta
        return float(positive + linear.sum() + PAIRWISE * (abs(positive) + abs(linear).sum()))

    if form.squared:  # a rounded margin costs only its square
        return value(1.0), 1.0
    # P is convex in t. Its slope rises by uᵢmᵢ where a row's loss reaches 0.
    losing = m < -p
    slope = w_squared + b @ form.delta - np.sum(u[losing] * m[losing])
    if slope >= 0:
        return value(1.0), 1.0
    near = np.flatnonzero(losing & ((1 + STRETCH) * m >= -p))
    near = near[np.argsort(-p[near] / m[near])]
    kinks = np.concatenate([[1], -p[near] / m[near] * (1 + EPSILON), [1 + STRETCH]])
    slopes = slope + np.cumsum(np.append(0, u[near] * m[near]))
    t = min(float(kinks[np.count_nonzero(slopes < 0)]), 1 + STRETCH)
    return min((value(1.0), 1.0), (value(t), t))
