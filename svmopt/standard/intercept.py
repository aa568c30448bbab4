"""The best intercepts for a given w. A row's *kink* is the b that puts it on its margin."""

import math

import numpy as np

from svmopt.base.arrays import EPSILON, Vector


def hard_interval(kinks: Vector, y: Vector) -> tuple[float, float]:
    """Return the b that put no row inside its margin, or else the one with the least shortfall."""
    low, high = kinks[y > 0].max(), kinks[y < 0].min()
    return (low, high) if low <= high else ((low + high) / 2,) * 2


def hinge_interval(kinks: Vector, y: Vector, u: Vector, delta: float) -> tuple[float, float]:
    """Minimise Σ uᵢ(yᵢ(kinkᵢ − b))₊ + bΔ over b."""
    order, unit = np.argsort(kinks), u.max()
    u, positive = u[order] / unit, y[order] > 0  # equal costs now add exactly
    # Just right of each kink, the slope is Δ, plus the −1 rows passed, less the +1 rows to come.
    passed, to_come = np.cumsum(u * ~positive), _after(u * positive)
    slope = delta / unit + passed - to_come
    flat = EPSILON * math.sqrt(len(u)) * (passed + to_come)
    low, high = np.count_nonzero(slope[:-1] < -flat[:-1]), np.count_nonzero(slope[:-1] <= flat[:-1])
    return kinks[order[low]], kinks[order[high]]


def squared_interval(kinks: Vector, y: Vector, u: Vector) -> tuple[float, float]:
    """Minimise Σ uᵢ(yᵢ(kinkᵢ − b))₊² over b. Its slope is linear between kinks."""
    low, high = kinks[y > 0].max(), kinks[y < 0].min()
    if low <= high:
        return low, high
    order = np.argsort(kinks)
    k, below, above = kinks[order], (u * (y < 0))[order], (u * (y > 0))[order]
    slope = k * (np.cumsum(below) + _after(above)) - np.cumsum(below * k) - _after(above * k)
    return (float(np.interp(0, np.maximum.accumulate(slope), k)),) * 2


def _after(values: Vector) -> Vector:
    """Return, for each entry, the sum of the later ones."""
    return np.append(np.cumsum(values[:0:-1])[::-1], 0)
