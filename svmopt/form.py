"""The standard form, which the solver and the checker are written against.

maximise  D(α) = −½‖v‖² − pᵀα,  v = Σ αᵢyᵢφᵢ,  0 ≤ α ≤ u,  Σ_{i in g} yᵢαᵢ = Δ_g for each group g
minimise  P(w, b) = ½‖w‖² + Σ uᵢ(−pᵢ − yᵢ(w·φᵢ + b_g(i)))₊ + Σ b_g Δ_g
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from svmopt.arrays import EPSILON, Index, Mask, Vector
from svmopt.gram import Gram, LinearGram


class Point(NamedTuple):
    """Multipliers, an intercept per group, and for the linear kernel w; otherwise w is v(α)."""

    alpha: Vector
    b: Vector
    w: Vector | None


@dataclass(frozen=True, eq=False)
class Form:
    """A problem in standard form. Every array but `delta` has an entry per multiplier."""

    gram: Gram
    row: Index  # the row of the data that gives φᵢ
    y: Vector
    p: Vector
    u: Vector  # 0 for an absent row, infinite for a hard margin
    group: Index
    delta: Vector

    @cached_property
    def hard(self) -> bool:
        """Whether the margins are constraints rather than costs."""
        return bool(np.isinf(self.u).any())

    @cached_property
    def present(self) -> Mask:
        """Which multipliers belong to rows of positive weight."""
        return self.u > 0

    @cached_property
    def members(self) -> list[Index]:
        """The present multipliers of each group."""
        return [np.flatnonzero(self.present & (self.group == g)) for g in range(len(self.delta))]

    def expansion(self, alpha: Vector) -> tuple[Index, Vector]:
        """Return the rows and the coefficients, none of them 0, whose combination is v(α)."""
        coef = np.bincount(self.row, self.y * alpha, self.gram.n)
        rows = np.flatnonzero(coef)
        return rows, coef[rows].astype(np.float64)

    def offset(self, w: Vector | None) -> float:
        """Return w·centre: an intercept for centred rows exceeds the caller's by this much."""
        if w is None or not isinstance(self.gram, LinearGram):
            return 0.0
        terms = (self.gram.centre * w)[self.gram.centre != 0]
        return math.fsum(terms) if np.isfinite(abs(terms).sum()) else math.nan

    def scores(self, alpha: Vector, w: Vector | None) -> Vector:
        """Return w·φᵢ for each multiplier."""
        if w is not None and isinstance(self.gram, LinearGram):
            return self.gram.scores(w)[self.row]
        return self.gram.product(np.arange(self.gram.n), *self.expansion(alpha))[self.row]

    def intercepts(self, scores: Vector) -> Vector:
        """Return, for each group, the least and the greatest b that minimise P given w·φᵢ."""
        kinks = -self.y * self.p - scores  # the b that puts a row exactly on its margin
        groups = zip(self.members, self.delta, strict=True)
        intervals = [_best_interval(kinks[i], self.y[i], self.u[i], delta) for i, delta in groups]
        return np.array(intervals).reshape(-1, 2)

    def completed(self, alpha: Vector, w: Vector | None, scores: Vector) -> Point:
        """Return the point with each b in the middle of its best interval."""
        return Point(alpha, self.intercepts(scores).mean(axis=1) - self.offset(w), w)


def _best_interval(kinks: Vector, y: Vector, u: Vector, delta: float) -> tuple[float, float]:
    """Minimise Σ uᵢ(yᵢ(kinkᵢ − b))₊ + bΔ over b."""
    if np.isinf(u[0]):
        low, high = kinks[y > 0].max(), kinks[y < 0].min()
        return (low, high) if low <= high else ((low + high) / 2,) * 2  # the least shortfall
    order, unit = np.argsort(kinks), u.max()
    u, positive = u[order] / unit, y[order] > 0  # equal costs now add exactly
    # Just right of each kink, the slope is Δ, plus the −1 rows passed, less the +1 rows to come.
    passed = np.cumsum(u * ~positive)
    to_come = np.append(np.cumsum((u * positive)[:0:-1])[::-1], 0)
    slope = delta / unit + passed - to_come
    flat = EPSILON * math.sqrt(len(u)) * (passed + to_come)
    low, high = np.count_nonzero(slope[:-1] < -flat[:-1]), np.count_nonzero(slope[:-1] <= flat[:-1])
    return kinks[order[low]], kinks[order[high]]
