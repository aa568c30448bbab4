"""The point that SMO moves, in a `Signed` dual.

The dual's gradient without the ridge, the *residual* targetᵢ − w·φᵢ, is the intercept that would
put row i on its margin.

A residual need not be known better than its row is far from that margin. So each has an estimate
of its error, and most are kept up in float32 or not at all. The checker computes its own.
"""

import math

import numpy as np

from svmopt.base.arrays import ROUNDING, Index, Matrix, Rows, Vector
from svmopt.solvers.smo.signed import Signed

EXACT_UP_TO = 1280  # rows, for which float32 would save less than compiling it costs
ERROR_SHARE = 0.5  # the share of a target that errors may use up; the checker catches any excess


class State:
    """Feasible multipliers with their residuals, and for the linear kernel w."""

    def __init__(
        self, signed: Signed, beta: Vector, known: tuple[Vector, Vector] | None = None
    ) -> None:
        self.signed, self.beta, gram = signed, beta, signed.gram
        self.targets, self.lower, self.upper = signed.targets.copy(), signed.lower, signed.upper
        self.large = gram.n > EXACT_UP_TO
        self.w = np.zeros(gram.linear.d) if gram.linear else None
        self.lengths = np.sqrt(abs(gram.diagonal))[signed.row]  # ‖φᵢ‖
        self.recompute(known)

    def recompute(self, known: tuple[Vector, Vector] | None = None) -> None:
        """Compute the residuals anew, or from another β and its scores."""
        self.residual, step = self.targets.copy(), self.beta
        if known is not None:
            self.residual, step = self.residual - known[1], step - known[0]
        self.error = np.zeros(len(step))  # about how wrong each residual may be
        moved = np.flatnonzero(abs(step) > ROUNDING * abs(self.beta))
        self._update(moved, step[moved], np.arange(len(step)))

    def raise_targets(self, rise: Vector) -> None:
        """Change the targets, and the residuals with them."""
        self.targets += rise
        self.residual += rise

    @property
    def dual(self) -> float:
        """D, by the running residuals."""
        ridge = self.signed.ridge
        return float(np.sum(self.beta * (self.residual + self.targets - ridge * self.beta))) / 2

    @property
    def free(self) -> Index:
        """The multipliers strictly between their bounds."""
        return np.flatnonzero((self.lower < self.beta) & (self.beta < self.upper))

    def block(self, indices: Index, *, rough: bool = False) -> Matrix:
        """Return the dual's curvature among some multipliers."""
        rows = self.signed.row[indices]
        if rough:
            K: Rows = np.empty((len(rows), len(rows)), np.float32)
            self.signed.gram.fill_roughly(rows, rows, K)
        else:
            K = self.signed.gram.block(rows, rows)
        if self.signed.curved:
            K[np.diag_indices_from(K)] += self.signed.ridge[indices]
        return K

    def gradient(self, indices: Index) -> Vector:
        """Return the dual's gradient: the residual, less the ridge's part."""
        residual = self.residual[indices]
        return (
            residual - self.signed.ridge[indices] * self.beta[indices]
            if self.signed.curved
            else residual
        )

    def rough_error(self, step: Vector) -> float:
        """Return about how wrong float32 would get a step's effect; ∞ if it is not to be used."""
        if not self.large or math.isinf(self.signed.gram.roughness):
            return math.inf
        return self.signed.gram.roughness * math.sqrt(np.sum(step * step))

    def effect(self, moved: Index, step: Vector, on: Index, *, rough: bool) -> Vector:
        """Return how much a step of some multipliers lowers the residuals of others."""
        gram, row = self.signed.gram, self.signed.row
        if not len(moved) or not len(on):
            return np.zeros(len(on))
        product = gram.rough_product if rough else gram.product
        if len(row) == gram.n:
            return product(row[on], row[moved], step)
        rows, places = np.unique(row[on], return_inverse=True)  # a loss has several pieces
        return product(rows, *self._by_row(moved, step))[places]

    def _by_row(self, moved: Index, step: Vector) -> tuple[Index, Vector]:
        rows, places = np.unique(self.signed.row[moved], return_inverse=True)
        return rows, np.bincount(places, step, len(rows)).astype(float)

    def _update(self, moved: Index, step: Vector, stale: Index) -> None:
        """Bring w, or else the stale residuals, up to date with a step of β.

        w is stepped rather than rebuilt from β. It can then be refined past the last digit of β,
        which on unscaled data is what the margins need.
        """
        if (features := self.signed.gram.linear) and self.w is not None:
            self.w = self.w + features.combine(*self._by_row(moved, step))
            self.residual = self.targets - features.scores(self.w)[self.signed.row]
            self.error[:] = 0
        else:
            self.residual[stale] -= self.effect(moved, step, stale, rough=False)

    def spread(
        self, moved: Index, step: Vector, slope: float, stale: Index, accuracy: float = 0
    ) -> None:
        """Follow a step of β in the stale residuals, each as closely as it needs.

        `slope` is step·gradient before the step. As D rose, ‖Δw‖² ≤ 2·slope.
        """
        if self.w is not None or not self.large:
            return self._update(moved, step, stale)
        inside = -self.worst_violations()
        allowed = ERROR_SHARE * np.maximum(inside, accuracy)
        drift = math.sqrt(2 * abs(slope)) * self.lengths[stale]  # by Cauchy–Schwarz
        idle = (self.beta[stale] == 0) & (self.error[stale] + drift < allowed[stale])
        self.error[stale[idle]] += drift[idle]  # such a row has no part in P or D
        stale, error = stale[~idle], self.rough_error(step)
        old, new = self.error[stale], np.hypot(self.error[stale], error)
        rough = stale[new < allowed[stale]]
        exact = stale[(old <= allowed[stale]) & (allowed[stale] <= new)]
        self.residual[rough] -= self.effect(moved, step, rough, rough=True)
        self.error[rough] = np.hypot(self.error[rough], error)
        self._update(moved, step, exact)
        self._renew(stale[self.error[stale] > allowed[stale]])

    def sharpen(self, indices: Index, accuracy: float = 0) -> None:
        """Make sure that some residuals are within `accuracy`."""
        self._renew(indices[self.error[indices] > ERROR_SHARE * accuracy])

    def _renew(self, indices: Index) -> None:
        support = np.flatnonzero(self.beta)
        scores = self.effect(support, self.beta[support], indices, rough=False)
        self.residual[indices] = self.targets[indices] - scores
        self.error[indices] = 0

    def violations(self, indices: Index) -> tuple[Vector, Vector]:
        """Return how strongly each multiplier is drawn up, and down, against its group's intercept.

        A move that a bound forbids has the violation −∞. At the optimum no violation is positive.
        """
        beta, residual, group = (
            self.beta[indices],
            self.gradient(indices),
            self.signed.group[indices],
        )
        up = np.where(beta < self.upper[indices], residual, -np.inf)
        down = np.where(beta > self.lower[indices], -residual, -np.inf)
        if not self.signed.groups:
            return up, down
        most, least = self.signed.greatest(up, group), -self.signed.greatest(down, group)
        movable = np.isfinite(most) & np.isfinite(least)  # or its equality leaves a group no move
        middle = np.where(movable, most, 0) / 2 + np.where(movable, least, 0) / 2
        stuck = np.where(movable, 0, np.inf)
        return up - (stuck + middle)[group], down - (stuck - middle)[group]

    def worst_violations(self) -> Vector:
        """Return the greater of each multiplier's two violations."""
        return np.maximum(*self.violations(np.arange(len(self.beta))))
