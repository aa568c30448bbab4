"""The standard form, which the solver and the checker are written against.

maximise  D(α) = −½‖v‖² − pᵀα,  v = Σ αᵢyᵢφᵢ,  0 ≤ α ≤ u,  Σ_{i in g} yᵢαᵢ = Δ_g for each group g
minimise  P(w, b) = ½‖w‖² + Σ uᵢ(−pᵢ − yᵢ(w·φᵢ + b_g(i)))₊ + Σ b_g Δ_g

With a squared loss a row costs uᵢ(·)₊² in P, D loses αᵢ²/4uᵢ, and α has no upper bound. With no
intercept there is no group.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from svmopt.base.arrays import ROUNDING, Index, Mask, Vector, exact_sum
from svmopt.base.lazy import cached_property
from svmopt.gram import Gram, LinearGram
from svmopt.standard.intercept import hard_interval, hinge_interval, squared_interval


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
    squared: bool = False
    origin: float = 0.0  # what was taken off a regression's targets, and so off b
    p_error: Vector | float = 0.0  # the rounding error in p
    names: Index | None = None  # the caller's number for each row, if these rows are a selection
    l1: bool = False  # whether ‖w‖₁ replaces ½‖w‖² in P, and the constraint ‖v‖∞ ≤ 1 its term in D
    # A constant in the objective must not excuse an error, so the gap is measured without it.
    far: Vector | None = None  # how far short of its margin a row can be for the answer to matter
    size: float = np.inf  # about how much of the objective depends on the answer
    least: float = -np.inf  # a lower bound on P that needs no multipliers
    aim: Vector | None = None  # a p that is easier to solve for, and should give the same optimum

    @property
    def goal(self) -> Vector:
        """The p that the solvers work with. The checker knows the true one alone."""
        return self.p if self.aim is None else self.aim

    @cached_property
    def upper(self) -> Vector:
        """The upper bound on α."""
        return np.where(self.present, np.inf, 0.0) if self.squared else self.u

    @cached_property
    def ridge(self) -> Vector:
        """What a squared loss adds to the dual's curvature: 1/2uᵢ."""
        return np.divide(0.5, self.u, out=np.zeros_like(self.u), where=self.present & self.squared)

    def signed_bounds(self) -> tuple[Vector, Vector]:
        """Return the lower and upper bounds on βᵢ = yᵢαᵢ."""
        return np.where(self.y > 0, 0, -self.upper), np.where(self.y > 0, self.upper, 0)

    def spread(self, b: Vector) -> Vector:
        """Return each multiplier's intercept."""
        return b[self.group] if len(b) else np.zeros_like(self.p)

    def named(self, multipliers: Index) -> list[int]:
        """Return the caller's row numbers."""
        rows = self.row[multipliers]
        return (rows if self.names is None else self.names[rows]).tolist()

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
        """Return how much an intercept for the centred rows and targets exceeds the caller's."""
        if w is None or not isinstance(self.gram, LinearGram):
            return -self.origin
        terms = np.append((self.gram.centre * w)[self.gram.centre != 0], -self.origin)
        return exact_sum(terms)

    def weights(self, alpha: Vector) -> Vector | None:
        """Return Σ αᵢyᵢxᵢ for the linear kernel.

        A Σ αᵢyᵢ that is only rounding is taken as 0, since a far centre would magnify it.
        """
        if not isinstance(self.gram, LinearGram):
            return None
        rows, coef = self.expansion(alpha)
        total = coef.sum() if abs(coef.sum()) > ROUNDING * abs(coef).sum() else 0.0
        return self.gram.combine(rows, coef) + total * self.gram.centre

    def scores(self, alpha: Vector, w: Vector | None) -> Vector:
        """Return w·φᵢ for each multiplier."""
        if w is not None and isinstance(self.gram, LinearGram):
            return self.gram.scores(w)[self.row]
        return self.gram.product(np.arange(self.gram.n), *self.expansion(alpha))[self.row]

    def intercepts(self, scores: Vector) -> Vector:
        """Return, for each group, the least and the greatest b that minimise P given w·φᵢ."""
        kinks = -self.y * self.p - scores  # the b that puts a row exactly on its margin
        groups = zip(self.members, self.delta, strict=True)
        intervals = [self._interval(kinks[i], self.y[i], self.u[i], delta) for i, delta in groups]
        return np.array(intervals).reshape(-1, 2)

    def _interval(self, kinks: Vector, y: Vector, u: Vector, delta: float) -> tuple[float, float]:
        if self.hard:
            return hard_interval(kinks, y)
        return squared_interval(kinks, y, u) if self.squared else hinge_interval(kinks, y, u, delta)

    def completed(self, alpha: Vector, w: Vector | None, scores: Vector) -> Point:
        """Return the point with each b in the middle of its best interval."""
        return Point(alpha, self.intercepts(scores).mean(axis=1) - self.offset(w), w)
