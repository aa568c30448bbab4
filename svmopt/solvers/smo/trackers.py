"""How SMO follows each kind of loss. A hard one may have no optimum, and α then runs away."""

import math

from svmopt.base.arrays import EPSILON, Vector
from svmopt.checks.duality import Bounds
from svmopt.checks.witness import refuse_overlap
from svmopt.solvers.run import Answer, Run, Start, better, checked, estimate
from svmopt.solvers.smo.hulls import hull_form, hull_weights, margin_scale
from svmopt.solvers.smo.on_form import FormState
from svmopt.standard.form import Form, Point
from svmopt.standard.losses import HardMargin, HardTube, SoftMargin

_RUNAWAY = 1e3  # times the targets; a witness that no hard tube exists is found before


class Soft:
    """SMO works on the form as it stands, and an optimum exists."""

    def __init__(self, form: Form, run: Run, alpha: Vector, start: Start | None) -> None:
        self.form, self.run, self.last_alpha = form, run, alpha
        self.state = self._first_state(alpha, start)

    def _first_state(self, alpha: Vector, start: Start | None) -> FormState:
        return FormState(self.form, self.run.goal(self.form), alpha, start)

    def estimate(self) -> tuple[Point, Bounds]:
        """Return the state as a point of the form, with P and D from the running residuals."""
        state = self.state
        scale = 1.0 if state.form is self.form else margin_scale(state)
        w = None if state.w is None else scale * state.w
        return estimate(self.form, scale * state.alpha, w, scale * state.scores, self.run)

    def refresh(self, latest: Answer) -> None:
        """Replace running residuals that the checker did not confirm."""
        if self.state.w is None:
            scores = latest.at.scores if latest.at and self.state.form is self.form else None
            self.state.recompute(self.state.signed_start(Start(latest.point.alpha, scores)))

    def diverges(self, point: Point, found: Bounds) -> bool:
        """Say whether to give up; or raise NotSeparableError, with a witness."""
        return False

    def fallback(self, last: Point, answer: Answer | None) -> Answer | None:
        """Return the answer that the points of least gap must beat, once SMO has given up."""
        return answer


class Hulls(Soft):
    """A hard margin with an intercept is solved as the nearest points of the classes' hulls."""

    def _first_state(self, alpha: Vector, start: Start | None) -> FormState:
        if not len(self.form.delta):
            return super()._first_state(alpha, start)
        hulls = hull_form(self.form)
        return FormState(hulls, hulls.p, hull_weights(hulls, alpha))

    def diverges(self, point: Point, found: Bounds) -> bool:
        """Raise NotSeparableError if the hulls intersect."""
        if self.run.convex and math.isinf(found.primal):
            refuse_overlap(self.form, point.alpha)
        return False


class Tube(Soft):
    """Where no hard tube exists, α runs off along a witness, which each step shows."""

    def diverges(self, point: Point, found: Bounds) -> bool:
        """Say whether α is so large that rounding in the scores is far beyond any target."""
        form, before, self.last_alpha = self.form, self.last_alpha, point.alpha
        if self.run.convex:
            if math.isinf(found.primal):
                refuse_overlap(form, point.alpha)
            refuse_overlap(form, point.alpha - before)
        noise = EPSILON * point.alpha @ abs(form.gram.diagonal[form.row])
        return not noise <= _RUNAWAY * abs(form.p).max()

    def fallback(self, last: Point, answer: Answer | None) -> Answer | None:
        """Try the last point too, as the least gap may be that of a point just outside."""
        return better(checked(self.form, last, self.run), answer)


TRACKERS = {SoftMargin: Soft, HardMargin: Hulls, HardTube: Tube}
