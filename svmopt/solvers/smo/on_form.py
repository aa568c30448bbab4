"""SMO's state on a standard form, whose signed multipliers are βᵢ = yᵢαᵢ.

The targets −yᵢpᵢ are the scores that put each row on its margin.
"""

import numpy as np

from svmopt.base.arrays import Vector
from svmopt.solvers.run import Start
from svmopt.solvers.smo.copies import copies_in
from svmopt.solvers.smo.signed import Signed
from svmopt.solvers.smo.state import EXACT_UP_TO, State
from svmopt.standard.form import Form


class FormState(State):
    """A state in which repeated rows share one multiplier."""

    def __init__(self, form: Form, p: Vector, alpha: Vector, known: Start | None = None) -> None:
        self.form = form
        self._copies = copies_in(form, p) if form.gram.n > EXACT_UP_TO else None
        lower, upper = map(self._merged, form.signed_bounds())
        signed = Signed(
            form.gram, form.row, -form.y * p, lower, upper, form.ridge, form.group, len(form.delta)
        )
        super().__init__(signed, self._merged(form.y * alpha), self.signed_start(known))

    def _merged(self, values: Vector) -> Vector:
        return self._copies.merged(values) if self._copies else values

    def signed_start(self, known: Start | None) -> tuple[Vector, Vector] | None:
        """Return β and the scores of a start, if those are known and there is no w to give them."""
        if known is None or known.scores is None or self.form.gram.linear:
            return None
        return self._merged(self.form.y * known.alpha), known.scores

    @property
    def alpha(self) -> Vector:
        """The multipliers."""
        return self._copies.shared(abs(self.beta), self.form.u) if self._copies else abs(self.beta)

    @property
    def scores(self) -> Vector:
        """w·φᵢ for each multiplier."""
        scores = self.targets - self.residual
        return scores[self._copies.first] if self._copies else scores


def first_rows(form: Form) -> Vector:
    """Meet each equality with as few multipliers as can be, as each costs a row of the kernel."""
    alpha = np.zeros_like(form.u)
    for members, delta in zip(form.members, form.delta, strict=True):
        if delta:
            u = form.u[members]
            alpha[members] = np.clip(abs(delta) - np.append(0, u[:-1].cumsum()), 0, u)
    return alpha
