"""The point that SMO moves, in the signed multipliers βᵢ = yᵢαᵢ.

In them the dual is: maximise −½βᵀKβ − Σ yᵢpᵢβᵢ with lower ≤ β ≤ upper and Σ_g βᵢ = Δ_g. Its
gradient, the *pull* −yᵢpᵢ − w·φᵢ, is the intercept that would put row i on its margin.
"""

import math

import numpy as np

from svmopt.arrays import ROUNDING, Index, Matrix, Vector
from svmopt.form import Form
from svmopt.gram import LinearGram
from svmopt.run import Start

_EXACT_UP_TO = 1280  # rows, for which float32 would save less than compiling it costs
_FUZZ = 0.5  # the share of a target that float32 may use up; the checker catches any excess


class State:
    """Feasible multipliers with their pulls, and for the linear kernel w."""

    def __init__(self, form: Form, alpha: Vector, known: Start | None = None) -> None:
        self.form, self.beta = form, form.y * alpha
        self.lower, self.upper = form.signed_bounds()
        self.w = np.zeros(form.gram.d) if isinstance(form.gram, LinearGram) else None
        self.recompute(known if self.w is None else None)

    def recompute(self, known: Start | None = None) -> None:
        """Compute the pulls anew, or from the scores at other multipliers."""
        self.pull, step = -self.form.y * self.form.goal, self.beta
        if known is not None and known.scores is not None:
            self.pull, step = self.pull - known.scores, step - self.form.y * known.alpha
        self._fuzz = 0.0  # the error that float32 has left in the pulls since `_sharp` was saved
        moved = np.flatnonzero(abs(step) > ROUNDING * abs(self.beta))
        self.spread(moved, step[moved], np.arange(len(step)))

    @property
    def alpha(self) -> Vector:
        """The multipliers."""
        return abs(self.beta)

    @property
    def scores(self) -> Vector:
        """w·φᵢ for each multiplier."""
        return -self.form.y * self.form.goal - self.pull

    @property
    def dual(self) -> float:
        """D, by the running pulls."""
        form = self.form
        return (
            float(np.sum(self.beta * (self.pull - form.y * form.goal - form.ridge * self.beta))) / 2
        )

    @property
    def free(self) -> Index:
        """The multipliers strictly between their bounds."""
        return np.flatnonzero((self.lower < self.beta) & (self.beta < self.upper))

    def block(self, indices: Index) -> Matrix:
        """Return the dual's curvature among some multipliers."""
        rows = self.form.row[indices]
        K = self.form.gram.block(rows, rows)
        if self.form.squared:
            K[np.diag_indices_from(K)] += self.form.ridge[indices]
        return K

    def gradient(self, indices: Index) -> Vector:
        """Return the dual's gradient: the pull, less the ridge of a squared loss."""
        pull = self.pull[indices]
        return pull - self.form.ridge[indices] * self.beta[indices] if self.form.squared else pull

    def is_rough_enough(self, step: Vector, accuracy: float) -> bool:
        """Say whether float32 gives a step's effect to within `accuracy`; if so, note its error."""
        gram = self.form.gram
        if isinstance(gram, LinearGram) or not accuracy or gram.n <= _EXACT_UP_TO:
            return False
        error = gram.roughness * math.sqrt(np.sum(step * step))
        if rough := error < _FUZZ * accuracy:
            self._fuzz = math.hypot(self._fuzz, error)
        return rough

    def effect(self, moved: Index, step: Vector, on: Index, *, rough: bool) -> Vector:
        """Return how much a step of some multipliers lowers the pulls of others."""
        gram, row = self.form.gram, self.form.row
        if not len(moved) or not len(on):
            return np.zeros(len(on))
        product = gram.rough_product if rough and not isinstance(gram, LinearGram) else gram.product
        if len(row) == gram.n:
            return product(row[on], row[moved], step)
        rows, places = np.unique(row[on], return_inverse=True)  # a regression lists rows twice
        return product(rows, *self._by_row(moved, step))[places]

    def _by_row(self, moved: Index, step: Vector) -> tuple[Index, Vector]:
        rows, places = np.unique(self.form.row[moved], return_inverse=True)
        return rows, np.bincount(places, step, len(rows)).astype(float)

    def spread(self, moved: Index, step: Vector, stale: Index, accuracy: float = 0) -> None:
        """Bring w, and the pulls that have not seen it yet, up to date with a step of β.

        w is stepped rather than rebuilt from β. It can then be refined past the last digit of β,
        which on unscaled data is what the margins need.
        """
        form = self.form
        if isinstance(form.gram, LinearGram) and self.w is not None:
            self.w = self.w + form.gram.combine(*self._by_row(moved, step))
            self.pull = -form.y * form.goal - form.gram.scores(self.w)[form.row]
        else:
            self.pull[stale] -= self.effect(
                moved, step, stale, rough=self.is_rough_enough(step, accuracy)
            )
        if not self._fuzz:
            self._sharp = self.beta.copy(), self.pull.copy()

    def sharpen(self, accuracy: float = 0) -> None:
        """Redo in float64 what was done in float32, unless the pulls are within `accuracy`."""
        if self._fuzz > _FUZZ * accuracy:
            (before, self.pull), self._fuzz = self._sharp, 0.0
            moved = np.flatnonzero(self.beta != before)
            self.spread(moved, (self.beta - before)[moved], np.arange(len(before)))

    def urges(self, indices: Index) -> tuple[Vector, Vector]:
        """Return how strongly each multiplier is drawn up, and down, against its group's intercept.

        A move that a bound forbids has the urge −∞. At the optimum no urge is positive.
        """
        beta, pull, group = self.beta[indices], self.gradient(indices), self.form.group[indices]
        up = np.where(beta < self.upper[indices], pull, -np.inf)
        down = np.where(beta > self.lower[indices], -pull, -np.inf)
        for g in range(len(self.form.delta)):
            members = slice(None) if len(self.form.delta) == 1 else group == g
            most, least = up[members].max(initial=-np.inf), -down[members].max(initial=-np.inf)
            if np.isinf(most) or np.isinf(least):  # the group's equality leaves it no move
                up[members] = down[members] = -np.inf
            else:
                up[members] -= (most + least) / 2
                down[members] += (most + least) / 2
        return up, down
