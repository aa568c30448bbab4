"""The losses Σ hᵢ(zᵢ), where zᵢ = −pᵢ − mᵢ is how far a row's margin mᵢ falls short."""

import math
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from svmopt.base.arrays import EPSILON, PAIRWISE, ROUNDING, UNDERFLOW, Mask, Vector
from svmopt.standard.intercept import best_multipliers
from svmopt.standard.penalties import Penalty

_NEAR_TUBE = 1e-2  # of the targets' range: from further outside, a solver has no estimate of P


class Ray(NamedTuple):
    """The points t·(w, b), by what P needs of them at t = 1."""

    penalty: Penalty
    value: float  # of the penalty
    margins: Vector
    b: Vector
    delta: Vector


class Primal(NamedTuple):
    """P at t·(w, b), rounded up."""

    value: float
    t: float


def complementarity_terms(best: Vector, alpha: Vector, z: Vector, r: Vector | float) -> Vector:
    """Return h(z) − αz + ½rα² for each multiplier, where h(z) is attained at `best`."""
    return np.maximum((best - alpha) * (z - r * (best + alpha) / 2), 0)


@dataclass(frozen=True, eq=False)
class SoftMargin:
    """hᵢ(z) is the most that αz − ½rᵢα² can be for 0 ≤ α ≤ uᵢ, which is finite."""

    p: Vector
    present: Mask
    u: Vector
    ridge: Vector
    curved: bool

    def slopes(self, z: Vector) -> Vector:
        """Return the α at which each αz − ½rα² is greatest."""
        return best_multipliers(z, self.u, self.ridge if self.curved else None)

    def value(self, z: Vector) -> float:
        """Return Σ hᵢ(zᵢ)."""
        alpha = self.slopes(z)
        return (alpha * np.where(alpha == 0, 0, z - self.ridge * alpha / 2)).sum()

    def complementarity(self, alpha: Vector, margins: Vector, t: float) -> Vector:
        """Return each multiplier's term in the gap at t·(w, b)."""
        z = np.where(self.present, -self.p - t * margins, 0)
        return complementarity_terms(self.slopes(z), alpha, z, self.ridge)

    def shortfalls(self, margins: Vector) -> Vector:
        """Return by how much each constraint on a margin is violated; here there are none."""
        return margins[:0]

    def upper_bound(self, ray: Ray, stretch: float, errors: Vector | None) -> Primal:
        """Return P at (w, b), or at its best stretch if that is less."""
        t = self.best_stretch(ray, stretch, errors)
        return min(Primal(self._primal(ray, k), k) for k in {1.0, t})

    def _primal(self, ray: Ray, t: float) -> float:
        z = -self.p - t * ray.margins
        positive = t**ray.penalty.degree * ray.value + self.value(z)
        linear = t * ray.b * ray.delta
        count = np.count_nonzero(self.present & (z > 0)) + np.count_nonzero(ray.b[ray.delta != 0])
        size = abs(positive) + abs(linear).sum()
        allowance = PAIRWISE * size + 2 * UNDERFLOW * (count + int(ray.value > 0))
        return positive + linear.sum() + allowance

    def best_stretch(self, ray: Ray, most: float, errors: Vector | None = None) -> float:
        """Return the t up to 1 + `most` that puts some row on its margin and gives the least P.

        With `errors`, that row must be one which rounding alone may have left short.
        """
        if self.curved or not most:  # a rounded margin then costs just its square
            return 1.0
        # P is convex in t. Its slope rises by uᵢmᵢ where a row's loss reaches 0.
        p, u, m = self.p, self.u, ray.margins
        losing = self.present & (m < -p)
        slope = ray.penalty.degree * ray.value + ray.b @ ray.delta - np.sum(u[losing] * m[losing])
        if slope >= 0:
            return 1.0
        near = losing & ((1 + most) * m >= -p)
        rows = np.flatnonzero(near if errors is None else near & (m + 2 * errors >= -p))
        rows = rows[np.argsort(-p[rows] / m[rows])]
        breakpoints = np.append(1, -p[rows] / m[rows] * (1 + EPSILON))
        slopes = slope + np.cumsum(u[rows] * m[rows])
        return float(breakpoints[min(1 + int(np.sum(slopes < 0)), len(rows))])

    def anticipated(self, ray: Ray, alpha: Vector) -> Ray:
        """Return what a solver on its way may take for its point."""
        return ray


@dataclass(frozen=True, eq=False)
class _Constraints:
    """hᵢ(z) is 0 for z ≤ 0, and otherwise infinite."""

    p: Vector
    present: Mask

    def value(self, z: Vector) -> float:
        """Return 0: a violation counts as a shortfall instead."""
        return 0.0

    def complementarity(self, alpha: Vector, margins: Vector, t: float) -> Vector:
        """Return αᵢ(−zᵢ)₊ at (w, b) itself, as t may be far from 1."""
        z = np.where(self.present, -self.p - margins, 0)
        return complementarity_terms(0 * z, alpha, z, 0.0)

    def shortfalls(self, margins: Vector) -> Vector:
        """Return (zᵢ)₊, over the greatest |pᵢ|."""
        z = np.where(self.present, -self.p - margins, 0)
        return np.maximum(z, 0) / (abs(self.p).max() or 1)

    def best_stretch(self, ray: Ray, most: float) -> float:
        """Return 1: there is no loss for a stretch to save."""
        return 1.0


class HardMargin(_Constraints):
    """Every margin must be at least 1."""

    violated = "short of the hard margin"
    no_bound = "separation"  # the failure of a point that gives no upper bound

    def upper_bound(self, ray: Ray, stretch: float, errors: Vector | None) -> Primal:
        """Return P for the t that makes the least margin 1."""
        least = ray.margins[self.present].min()
        if not least > 0:
            return Primal(math.inf, 1.0)
        value = ray.penalty.over(ray.value, least)
        return Primal(float(value * (1 + 2 * ROUNDING) + 2 * UNDERFLOW), float(1 / least))

    def anticipated(self, ray: Ray, alpha: Vector) -> Ray:
        """Return what a solver on its way may take for its point."""
        return ray


class HardTube(_Constraints):
    """Each row is hemmed in from both sides, so that no stretch can mend a violation."""

    violated = "outside the tube"
    no_bound = "tube"

    def upper_bound(self, ray: Ray, stretch: float, errors: Vector | None) -> Primal:
        """Return P if every row is inside the tube, and otherwise infinity."""
        if not (ray.margins >= -self.p)[self.present].all():
            return Primal(math.inf, 1.0)
        return Primal(float(ray.value * (1 + 2 * ROUNDING) + 2 * UNDERFLOW * (ray.value > 0)), 1.0)

    def anticipated(self, ray: Ray, alpha: Vector) -> Ray:
        """Add what a narrower tube would cost, since a solver comes from outside."""
        outside = (-self.p - ray.margins)[self.present].max(initial=0)
        if not (alpha.any() and outside < _NEAR_TUBE * abs(self.p).max()):
            return ray
        value = ray.value + 2 * outside * alpha.sum()
        return ray._replace(value=value, margins=ray.margins.clip(-self.p))


MarginLoss: TypeAlias = SoftMargin | HardMargin | HardTube
