"""The point that SMO moves, in the signed multipliers βᵢ = yᵢαᵢ.

In them the dual is: maximise −½βᵀKβ − Σ yᵢpᵢβᵢ with lower ≤ β ≤ upper and Σ_g βᵢ = Δ_g. Its
gradient, the *pull* −yᵢpᵢ − w·φᵢ, is the intercept that would put row i on its margin.
"""

import numpy as np

from svmopt.arrays import Index, Matrix, Vector
from svmopt.form import Form
from svmopt.gram import LinearGram


class State:
    """Feasible multipliers with their pulls, and for the linear kernel w."""

    def __init__(self, form: Form, alpha: Vector) -> None:
        self.form = form
        self.lower, self.upper = np.where(form.y > 0, 0, -form.u), np.where(form.y > 0, form.u, 0)
        self.beta, self.pull = form.y * alpha, -form.y * form.p
        self.w = np.zeros(form.gram.d) if isinstance(form.gram, LinearGram) else None
        moved = np.flatnonzero(alpha)
        self.spread(moved, self.beta[moved], np.arange(len(alpha)))

    @property
    def alpha(self) -> Vector:
        """The multipliers."""
        return abs(self.beta)

    @property
    def scores(self) -> Vector:
        """w·φᵢ for each multiplier."""
        return -self.form.y * self.form.p - self.pull

    @property
    def free(self) -> Index:
        """The multipliers strictly between their bounds."""
        return np.flatnonzero((self.lower < self.beta) & (self.beta < self.upper))

    def block(self, indices: Index) -> Matrix:
        """Return the dual's curvature among some multipliers."""
        rows = self.form.row[indices]
        return self.form.gram.block(rows, rows)

    def effect(self, moved: Index, step: Vector, on: Index) -> Vector:
        """Return how much a step of some multipliers lowers the pulls of others."""
        return self.form.gram.product(self.form.row[on], self.form.row[moved], step)

    def spread(self, moved: Index, step: Vector, stale: Index) -> None:
        """Bring w, and the pulls that have not seen it yet, up to date with a step of β.

        w is stepped rather than rebuilt from β. It can then be refined past the last digit of β,
        which on unscaled data is what the margins need.
        """
        form = self.form
        if isinstance(form.gram, LinearGram) and self.w is not None:
            self.w = self.w + form.gram.combine(form.row[moved], step)
            self.pull = -form.y * form.p - form.gram.scores(self.w)[form.row]
        elif len(moved) and len(stale):
            self.pull[stale] -= self.effect(moved, step, stale)

    def urges(self, indices: Index) -> tuple[Vector, Vector]:
        """Return how strongly each multiplier is drawn up, and down, against its group's intercept.

        A move that a bound forbids has the urge −∞. At the optimum no urge is positive.
        """
        beta, pull, group = self.beta[indices], self.pull[indices], self.form.group[indices]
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
