"""The best intercepts for a given w. A row's *breakpoint* is the b that puts it on its margin."""

import math
from bisect import bisect_left

import numpy as np

from svmopt.base.arrays import EPSILON, Matrix, Vector


def best_multipliers(z: Vector, u: Vector, r: Vector | None) -> Vector:
    """Return the α between 0 and u at which αz − ½rα² is greatest: the slope of a row's loss."""
    if r is not None:
        u = np.minimum(u, np.divide(z, r, out=np.full_like(z, np.inf), where=r > 0))
    return np.where(z <= 0, 0, u)


def best_intercepts(
    breakpoints: Vector, y: Vector, u: Vector, r: Vector, delta: float
) -> tuple[float, float]:
    """Return the least and the greatest b that minimise Σ hᵢ(yᵢ(breakpointᵢ − b)) + bΔ."""
    if not delta and (y == y[0]).all():  # a loss that rises to one side alone
        return (breakpoints.max(), math.inf) if y[0] > 0 else (-math.inf, breakpoints.min())
    if r.any():
        low, flat = _least_root(breakpoints, y, u, r, delta)
        return low, -_least_root(-breakpoints, -y, u, r, -delta)[0] if flat else low
    if np.isinf(u[0]):
        return _hard(breakpoints, y)
    lows, highs = hinge_intercepts(breakpoints[None], y, u[None], np.array([delta]))
    return lows[0], highs[0]


def _hard(breakpoints: Vector, y: Vector) -> tuple[float, float]:
    """Return the b that put no row inside its margin, or else the one with the least shortfall."""
    low, high = breakpoints[y > 0].max(), breakpoints[y < 0].min()
    return (low, high) if low <= high else ((low + high) / 2,) * 2


def hinge_intercepts(
    breakpoints: Matrix, y: Vector, u: Matrix, delta: Vector
) -> tuple[Vector, Vector]:
    """Return `best_intercepts` for hinges, with a line of each matrix for each problem."""
    order, unit = breakpoints.argsort(axis=1), u.max(axis=1, keepdims=True)
    positive, starts = y[order] > 0, np.arange(0, u.size, len(y))
    order += starts[:, None]  # into the flattened matrices
    u = u.take(order) / unit  # equal costs now add exactly
    # Past each breakpoint, the slope is Δ, plus the −1 rows passed, less the +1 rows to come.
    passed = (u * ~positive).cumsum(axis=1)[:, :-1]
    to_come = (u * positive)[:, :0:-1].cumsum(axis=1)[:, ::-1]
    slope = delta[:, None] / unit + passed - to_come
    flat = EPSILON * math.sqrt(len(y)) * (passed + to_come)
    low, high = starts + (slope < -flat).sum(axis=1), starts + (slope <= flat).sum(axis=1)
    return breakpoints.take(order.take(low)), breakpoints.take(order.take(high))


def _least_root(
    breakpoints: Vector, y: Vector, u: Vector, r: Vector, delta: float
) -> tuple[float, bool]:
    """Return the least b at which the slope reaches 0, and whether it may stay 0 for a while.

    The slope is linear between the breakpoints and the points where a multiplier reaches its bound.
    """
    curved, hinged = r > 0, r == 0
    lower, upper = np.where(y > 0, 0, -u), np.where(y > 0, u, 0)  # of yᵢαᵢ
    knots, ridge, least, most = (x[curved] for x in (breakpoints, r, lower, upper))
    kinks, before, after = (x[hinged] for x in (breakpoints, upper, lower))

    def slope(b: float, from_left: bool = False) -> float:
        beta = np.minimum(np.maximum((knots - b) / ridge, least), most)
        if len(kinks):
            beta = np.append(beta, np.where(b <= kinks if from_left else b < kinks, before, after))
        total = delta - beta.sum()
        return 0.0 if abs(total) <= EPSILON * math.sqrt(len(u)) * abs(beta).sum() else total

    bends = curved & np.isfinite(u)
    points = np.unique(np.append(breakpoints, breakpoints[bends] - (y * r)[bends] * u[bends]))
    k = bisect_left(range(len(points) - 1), True, key=lambda k: slope(points.item(k)) >= 0)
    if k and (left := slope(points.item(k), True)) > 0:
        last = slope(points.item(k - 1))
        return (points[k - 1] * left - points[k] * last) / (left - last), False
    return points[k], slope(points.item(k)) <= 0
