"""The standard form, which the solvers and the checker are written against.

maximise  D(α) = −R*(v) − pᵀα − ½ Σ rᵢαᵢ²,  v = Σ αᵢyᵢφᵢ,  0 ≤ α ≤ u,  Σ_{i in g} yᵢαᵢ = Δ_g
minimise  P(w, b) = R(w) + Σ hᵢ(−pᵢ − yᵢ(w·φᵢ + b_g(i))) + Σ b_g Δ_g

where R is the penalty, usually ½‖w‖², and the loss hᵢ(z) is the most that αz − ½rᵢα² can be for
0 ≤ α ≤ uᵢ. So r = 0 is a hinge, u = ∞ a squared hinge, and both a hard margin. Each group g has an
intercept; there may be none.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from svmopt.base.arrays import PAIRWISE, ROUNDING, Index, Mask, Vector, exact_sum
from svmopt.base.errors import InputError
from svmopt.base.lazy import cached_property
from svmopt.gram import Gram
from svmopt.standard.intercept import best_intercepts
from svmopt.standard.losses import HardMargin, HardTube, MarginLoss, Ray, SoftMargin
from svmopt.standard.penalties import L2, Penalty


class Point(NamedTuple):
    """Multipliers, an intercept per group, and for the linear kernel w; otherwise w is v(α)."""

    alpha: Vector
    b: Vector
    w: Vector | None
    tilt: Vector | float = 0.0  # added to b last, as a large b would round it away


def without_zeros(coef: Vector) -> tuple[Index, Vector]:
    """Return the rows whose coefficient is not 0, and those coefficients."""
    (rows,) = coef.nonzero()
    return rows, coef[rows]


@dataclass(frozen=True, eq=False)
class Form:
    """A problem in standard form. The multipliers go through the rows in order, once or more."""

    gram: Gram
    y: Vector
    p: Vector
    u: Vector  # 0 for an absent row
    ridge: Vector  # r
    group: Index
    delta: Vector
    penalty: Penalty = L2
    unit: float = 1.0  # a power of 2: the model's objective is unit·P + constant
    constant: float = 0.0
    origin: float = 0.0  # what was taken off a regression's targets, and so off b
    p_error: Vector | float = 0.0  # the rounding in p

    def __post_init__(self) -> None:
        count, groups = len(self.y), len(self.delta)
        holds = {
            "an entry of each array per multiplier": count % self.gram.n == 0
            and {len(x) for x in (self.p, self.u, self.ridge, self.group)} == {count},
            "signs for y": (abs(self.y) == 1).all(),
            "finite p, r and Δ": all(
                np.isfinite(x).all() for x in (self.p, self.ridge, self.delta)
            ),
            "no negative u or r": self.u.min() >= 0 and self.ridge.min() >= 0,
            "up to two groups": groups <= 2 and self.group.max() < max(groups, 1),
            "margins that are all hard, or none": not self.hard
            or (np.isinf(self.u[self.present]).all() and not self.curved),
            "the linear kernel for ‖w‖₁": self.penalty.w_is_v or self.gram.linear,
        }
        for need in (need for need, met in holds.items() if not met):
            raise InputError(f"the standard form needs {need}; are the numbers too large for it?")

    @cached_property
    def row(self) -> Index:
        """The row of the data that gives each φᵢ."""
        return np.arange(len(self.y)) % self.gram.n

    @cached_property
    def present(self) -> Mask:
        """Which multipliers belong to rows of positive weight."""
        return self.u > 0

    @cached_property
    def rows(self) -> Index:
        """The rows of positive weight."""
        return np.flatnonzero(self.present[: self.gram.n])

    @cached_property
    def members(self) -> list[Index]:
        """The present multipliers of each group."""
        return [np.flatnonzero(self.present & (self.group == g)) for g in range(len(self.delta))]

    @cached_property
    def hard(self) -> bool:
        """Whether the margins are constraints rather than costs."""
        return bool((np.isinf(self.u) & (self.ridge == 0)).any())

    @cached_property
    def curved(self) -> bool:
        """Whether some loss has a quadratic part."""
        return bool(self.ridge.any())

    @cached_property
    def loss(self) -> MarginLoss:
        """The loss that p, u and r describe."""
        if not self.hard:
            return SoftMargin(self.p, self.present, self.u, self.ridge, self.curved)
        return (HardMargin if (self.p == -1).all() else HardTube)(self.p, self.present)

    @cached_property
    def reach(self) -> float:
        """The most that two scores can differ: |w·φᵢ| ≤ ‖w‖·‖φᵢ‖, with ‖w‖ ≤ Σ uᵢ‖φᵢ‖."""
        lengths = np.sqrt(abs(self.gram.diagonal))[self.row][self.present]
        return 2 * np.sum(self.u[self.present] * lengths) * lengths.max() or np.inf

    @property
    def shiftable(self) -> bool:
        """Whether a shift of all φᵢ changes just the intercepts."""
        return len(self.delta) > 0 and not self.delta.sum()

    def signed_bounds(self) -> tuple[Vector, Vector]:
        """Return the lower and upper bounds on βᵢ = yᵢαᵢ."""
        return np.where(self.y > 0, 0, -self.u), np.where(self.y > 0, self.u, 0)

    def net(self, alpha: Vector) -> Vector:
        """Return each row's coefficient in v(α)."""
        return np.add.reduce((self.y * alpha).reshape(-1, self.gram.n))

    def split(self, coef: Vector) -> Vector:
        """Undo `net`: a row's multipliers of one sign fill in order, which is best for D."""
        if len(self.y) == self.gram.n:
            return self.y * coef
        y, u = self.y.reshape(-1, self.gram.n), self.u.reshape(-1, self.gram.n)
        alpha, own, size, filled = 0 * y, y * coef > 0, abs(coef), np.zeros(len(coef))
        for k in range(len(y)):  # the last takes any excess, for the checker to find
            full, last = filled + u[k], ~own[k + 1 :].any(axis=0)
            at_bound = np.where(last, size == full, size >= full)
            alpha[k] = np.where(own[k], np.where(at_bound, u[k], np.maximum(size - filled, 0)), 0)
            filled = np.where(own[k], full, filled)
        alpha[0] = np.where(own.any(axis=0), alpha[0], y[0] * coef)
        return alpha.ravel()

    def with_common_part(self, alpha: Vector) -> Vector:
        """Where each row is in both groups, raise its two multipliers alike to meet their sums."""
        if len(self.delta) < 2 or len(alpha) == self.gram.n:
            return alpha
        missing = abs(self.delta[0]) - alpha.sum() / 2
        room = np.maximum((self.u - alpha).reshape(2, -1).min(axis=0), 0)
        if not (missing > PAIRWISE * abs(self.delta[0]) and room.any()):
            return alpha
        return alpha + np.tile(missing * (room / room.sum()), 2)

    def expansion(self, alpha: Vector) -> tuple[Index, Vector]:
        """Return the rows and the coefficients whose combination is v(α)."""
        return without_zeros(self.net(alpha))

    def offset(self, w: Vector | None) -> float:
        """Return how much an intercept for the centred rows and targets exceeds the caller's."""
        if w is None or not self.gram.linear or not self.shiftable:
            return -self.origin
        centre = self.gram.linear.centre
        return exact_sum((centre * w)[centre != 0], -self.origin)

    def centred(self, point: Point) -> Vector:
        """Return a point's intercepts for the centred rows and targets."""
        return point.b + self.offset(point.w) + point.tilt

    def weights(self, alpha: Vector) -> Vector | None:
        """Return v(α) for the linear kernel.

        A Σ αᵢyᵢ that is only rounding is taken as 0, since a far centre would magnify it.
        """
        if not (features := self.gram.linear):
            return None
        rows, coef = self.expansion(alpha)
        unbalanced = self.shiftable and abs(coef.sum()) > ROUNDING * abs(coef).sum()
        return features.combine(rows, coef) + (coef.sum() * features.centre if unbalanced else 0)

    def scores(self, alpha: Vector, w: Vector | None, rows: Index | None = None) -> Vector:
        """Return w·φᵢ for each multiplier; any outside the `rows` asked for may be left at 0."""
        if w is not None and self.gram.linear:
            return self.gram.linear.scores(w)[self.row]
        scores, rows = np.zeros(self.gram.n), np.arange(self.gram.n) if rows is None else rows
        scores[rows] = self.gram.product(rows, *self.expansion(alpha))
        return scores[self.row]

    def margins(self, scores: Vector, b: Vector) -> Vector:
        """Return yᵢ(w·φᵢ + b) for each multiplier."""
        return self.y * (scores + b[self.group] if len(b) else scores)

    def intercepts(self, scores: Vector) -> Vector:
        """Return, for each group, the least and the greatest b that minimise P given w·φᵢ."""
        breakpoints = -self.y * self.p - scores  # the b that puts a row exactly on its margin
        intervals = [
            best_intercepts(breakpoints[i], self.y[i], self.u[i], self.ridge[i], delta)
            for i, delta in zip(self.members, self.delta, strict=True)
        ]
        return np.array(intervals).reshape(-1, 2)

    def best_along(self, scores: Vector, b: Vector, signs: Vector) -> float:
        """Return a t for which the intercepts b + t·signs, with signs of ±1, minimise P."""
        i = self.present
        own = signs[self.group[i]]
        breakpoints = own * (-self.y * self.p - scores - b[self.group])[i]
        ends = best_intercepts(
            breakpoints, own * self.y[i], self.u[i], self.ridge[i], float(signs @ self.delta)
        )
        return float(np.mean(ends))

    def completed(self, alpha: Vector, w: Vector | None, scores: Vector | None = None) -> Point:
        """Return the point with each b in the middle of its best interval."""
        scores = self.scores(alpha, w) if scores is None else scores
        ends = self.intercepts(scores)
        if np.isinf(ends).any():  # go well into a half-line
            ends = ends.clip(*np.array([-2, 2]) * (abs(self.p).max() + abs(scores).max()))
        return Point(alpha, (ends[:, 0] + ends[:, 1]) / 2 - self.offset(w), w)

    def penalty_at(self, alpha: Vector, w: Vector | None, scores: Vector) -> float:
        """Return R(w). Without a w of its own, that is ½‖v‖² = ½ Σ αᵢyᵢ·scoreᵢ."""
        return float(np.sum(self.y * alpha * scores)) / 2 if w is None else self.penalty.value(w)

    def ray(self, penalty: float, margins: Vector, b: Vector) -> Ray:
        """Return the multiples of a point that has this R(w), these margins and this centred b."""
        return Ray(self.penalty, penalty, margins, b, self.delta)

    def objective(self, point: Point) -> float:
        """Return the model's objective at a point. A hard margin that is violated adds nothing."""
        scores, b = self.scores(point.alpha, point.w), self.centred(point)
        loss = self.loss.value(-self.p - self.margins(scores, b))
        value = self.penalty_at(point.alpha, point.w, scores) + loss + b @ self.delta
        return float(self.unit * value + self.constant)
