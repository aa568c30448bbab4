"""SMO's driver: improve the multipliers until the measured duality gap is within tolerance."""

import math

from svmopt.base.arrays import ratio
from svmopt.checks.feasibility import repair
from svmopt.solvers.run import Answer, Run, Start, better, checked
from svmopt.solvers.smo.on_form import FormState, first_rows
from svmopt.solvers.smo.stages import AIM, stages
from svmopt.solvers.smo.trackers import TRACKERS
from svmopt.solvers.stall import Stall
from svmopt.standard.form import Form, Point

_PATIENCE = 8  # stages without progress that make a stall
CRAWL = 200  # stages in which the gap must halve; one that converges seldom needs 100


def smo(form: Form, run: Run, start: Start | None = None, *, patience: int = CRAWL) -> Answer:
    """Solve a standard form, or return the best point found.

    It gives up once `patience` stages have neither halved the gap nor doubled the dual.

    Raises
    ------
    NotSeparableError
        If the margin is hard, the kernel valid, and the class hulls meet; or no hard tube exists.
    """
    alpha = repair(form, first_rows(form) if start is None else start.alpha)
    tracker = TRACKERS[type(form.loss)](form, run, alpha, start)
    state, answer, milestones = tracker.state, None, _Milestones()
    stall, crawl = Stall(), Stall(brisk=True)

    def wanted() -> float:
        """Return the factor by which the gap, and roughly the worst violation, has yet to fall."""
        return AIM * run.tol / max(final_gap, run.tol)

    for _ in stages(state, run, wanted, warm=start is not None):
        point, found = tracker.estimate()
        if run.expired():  # a sweep that was cut short has left some residuals stale
            return Answer(point, None)
        run.record(found.primal, found.dual)
        gap = abs(found.relative_gap)
        final_gap = gap + ratio(_enclosing_cost(form, state, point), found.scale)
        if final_gap <= run.tol:  # by the running residuals; the checker alone can confirm it
            latest = checked(form, point, run)
            if (answer := better(latest, answer)).ok:
                return answer
            tracker.refresh(latest)
        if tracker.diverges(point, found):
            break
        milestones.note(gap, point)
        if run.expired():
            return Answer(point, None)
        dual = found.dual if run.aim is None else state.dual
        if stall.after(_PATIENCE, gap, dual) or crawl.after(patience, gap, dual):
            break
    return milestones.best(form, run, tracker.fallback(point, answer))


class _Milestones:
    """The best point so far, after one from each decade of the gap."""

    def __init__(self) -> None:
        self._points: list[tuple[float, Point]] = []

    def note(self, gap: float, point: Point) -> None:
        """Keep a point, if it is the best so far."""
        least = self._points[-1][0] if self._points else math.inf
        if not gap > least:
            if len(self._points) > 1 and not self._points[-2][0] > 10 * least:
                self._points.pop()
            self._points.append((gap, point))

    def best(self, form: Form, run: Run, answer: Answer | None) -> Answer:
        """Check them from the last back, as rounding may have flattered the later estimates."""
        for gap, point in reversed(self._points):
            answer = better(checked(form, point, run), answer)
            if answer.ok or answer.shortfall <= 2 * gap:
                break
        assert answer is not None
        return answer


def _enclosing_cost(form: Form, state: FormState, point: Point) -> float:
    """Return what `enclosing` will add to P, where the rows are of one class and bound a region."""
    if not (form.y > 0).all() or not form.delta.any():
        return 0.0
    z = -form.p - form.margins(state.scores, form.centred(point))
    rise = z[point.alpha < form.u].max(initial=0)
    return max(0.0, float(form.loss.value(z - rise) - form.loss.value(z) + rise * form.delta.sum()))
