"""The point that SMO moves, in the signed multipliers βᵢ = yᵢαᵢ.

In them the dual is: maximise −½βᵀKβ − Σ yᵢpᵢβᵢ with lower ≤ β ≤ upper and Σ_g βᵢ = Δ_g. Its
gradient, the *residual* −yᵢpᵢ − w·φᵢ, is the intercept that would put row i on its margin.
"""

import math

import numpy as np

from svmopt.base.arrays import ROUNDING, Index, Matrix, Vector
from svmopt.solvers.run import Start
from svmopt.standard.form import Form

_EXACT_UP_TO = 1280  # rows, for which float32 would save less than compiling it costs
_ERROR_SHARE = 0.5  # the share of a target that float32 may use up; the checker catches any excess


class State:
    """Feasible multipliers with their residuals, and for the linear kernel w."""

    def __init__(self, form: Form, alpha: Vector, known: Start | None = None) -> None:
        self.form, self.beta = form, form.y * alpha
        self.lower, self.upper = form.signed_bounds()
        self.w = np.zeros(form.gram.linear.d) if form.gram.linear else None
        self.recompute(known if self.w is None else None)

    def recompute(self, known: Start | None = None) -> None:
        """Compute the residuals anew, or from the scores at other multipliers."""
        self.residual, step = -self.form.y * self.form.goal, self.beta
        if known is not None and known.scores is not None:
            self.residual, step = self.residual - known.scores, step - self.form.y * known.alpha
        self._rounding_error = 0.0  # what float32 has left in the residuals since `_sharp`
        moved = np.flatnonzero(abs(step) > ROUNDING * abs(self.beta))
        self.spread(moved, step[moved], np.arange(len(step)))

    @property
    def alpha(self) -> Vector:
        """The multipliers."""
        return abs(self.beta)

    @property
    def scores(self) -> Vector:
        """w·φᵢ for each multiplier."""
        return -self.form.y * self.form.goal - self.residual

    @property
    def dual(self) -> float:
        """D, by the running residuals."""
        form = self.form
        return (
            float(np.sum(self.beta * (self.residual - form.y * form.goal - form.ridge * self.beta)))
            / 2
        )

    @property
    def free(self) -> Index:
        """The multipliers strictly between their bounds."""
        return np.flatnonzero((self.lower < self.beta) & (self.beta < self.upper))

    def block(self, indices: Index) -> Matrix:
        """Return the dual's curvature among some multipliers."""
        rows = self.form.row[indices]
        K = self.form.gram.block(rows, rows)
        if self.form.curved:
            K[np.diag_indices_from(K)] += self.form.ridge[indices]
        return K

    def gradient(self, indices: Index) -> Vector:
        """Return the dual's gradient: the residual, less the ridge's part."""
        residual = self.residual[indices]
        return (
            residual - self.form.ridge[indices] * self.beta[indices]
            if self.form.curved
            else residual
        )

    def is_rough_enough(self, step: Vector, accuracy: float) -> bool:
        """Say whether float32 gives a step's effect to within `accuracy`; if so, note its error."""
        gram = self.form.gram
        if not accuracy or gram.n <= _EXACT_UP_TO:
            return False
        error = gram.roughness * math.sqrt(np.sum(step * step))
        if rough := error < _ERROR_SHARE * accuracy:
            self._rounding_error = math.hypot(self._rounding_error, error)
        return rough

    def effect(self, moved: Index, step: Vector, on: Index, *, rough: bool) -> Vector:
        """Return how much a step of some multipliers lowers the residuals of others."""
        gram, row = self.form.gram, self.form.row
        if not len(moved) or not len(on):
            return np.zeros(len(on))
        product = gram.rough_product if rough else gram.product
        if len(row) == gram.n:
            return product(row[on], row[moved], step)
        rows, places = np.unique(row[on], return_inverse=True)  # a loss has several pieces
        return product(rows, *self._by_row(moved, step))[places]

    def _by_row(self, moved: Index, step: Vector) -> tuple[Index, Vector]:
        rows, places = np.unique(self.form.row[moved], return_inverse=True)
        return rows, np.bincount(places, step, len(rows)).astype(float)

    def spread(self, moved: Index, step: Vector, stale: Index, accuracy: float = 0) -> None:
        """Bring w, and the residuals that have not seen it yet, up to date with a step of β.

        w is stepped rather than rebuilt from β. It can then be refined past the last digit of β,
        which on unscaled data is what the margins need.
        """
        form = self.form
        if (features := form.gram.linear) and self.w is not None:
            self.w = self.w + features.combine(*self._by_row(moved, step))
            self.residual = -form.y * form.goal - features.scores(self.w)[form.row]
        else:
            self.residual[stale] -= self.effect(
                moved, step, stale, rough=self.is_rough_enough(step, accuracy)
            )
        if not self._rounding_error:
            self._sharp = self.beta.copy(), self.residual.copy()

    def sharpen(self, accuracy: float = 0) -> None:
        """Redo in float64 what was done in float32, unless the residuals are within `accuracy`."""
        if self._rounding_error > _ERROR_SHARE * accuracy:
            (before, self.residual), self._rounding_error = self._sharp, 0.0
            moved = np.flatnonzero(self.beta != before)
            self.spread(moved, (self.beta - before)[moved], np.arange(len(before)))

    def violations(self, indices: Index) -> tuple[Vector, Vector]:
        """Return how strongly each multiplier is drawn up, and down, against its group's intercept.

        A move that a bound forbids has the violation −∞. At the optimum no violation is positive.
        """
        beta, residual, group = self.beta[indices], self.gradient(indices), self.form.group[indices]
        up = np.where(beta < self.upper[indices], residual, -np.inf)
        down = np.where(beta > self.lower[indices], -residual, -np.inf)
        for g in range(len(self.form.delta)):
            members = slice(None) if len(self.form.delta) == 1 else group == g
            most, least = up[members].max(initial=-np.inf), -down[members].max(initial=-np.inf)
            if np.isinf(most) or np.isinf(least):  # the group's equality leaves it no move
                up[members] = down[members] = -np.inf
            else:
                up[members] -= (most + least) / 2
                down[members] += (most + least) / 2
        return up, down


def first_rows(form: Form) -> Vector:
    """Meet each equality with as few multipliers as can be, as each costs a row of the kernel."""
    alpha = np.zeros_like(form.u)
    for members, delta in zip(form.members, form.delta, strict=True):
        if delta.any():
            u = form.u[members]
            before = np.cumsum(np.concatenate([np.zeros_like(u[:1]), u[:-1]]), axis=0)
            alpha[members] = np.clip(abs(delta) - before, 0, u)
    return alpha
