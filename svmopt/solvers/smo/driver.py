"""SMO's driver: improve the multipliers until the measured duality gap is within tolerance."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from svmopt.base.arrays import EPSILON, Vector, ratio
from svmopt.checks.duality import Bounds
from svmopt.checks.feasibility import repair
from svmopt.checks.witness import refuse_overlap
from svmopt.solvers.run import Answer, Run, Start, better, checked, estimate
from svmopt.solvers.smo.decomposition import WHOLE, Decomposition
from svmopt.solvers.smo.hulls import hull_form, hull_weights, margin_scale
from svmopt.solvers.smo.polish import MOST_FREE, polish, polish_work
from svmopt.solvers.smo.state import State, first_rows
from svmopt.solvers.stall import Stall
from svmopt.standard.form import Form, Point
from svmopt.standard.losses import HardTube

_MOST_STAGES = 10_000  # a backstop; problems take from a few to a few hundred
_PATIENCE = 8  # stages without progress that make a stall
CRAWL = 200  # stages in which the gap must halve; one that converges seldom needs 100
_PREDICTED = 800  # free rows up to which a polish, with its many fixes, beats sweeps from a start
_AIM = 0.5  # of the tolerance, so that a sweep seldom just misses it
_SMALL = 500  # free rows for which a polish costs no more than a sweep
_CHURN = 0.1  # the free set has settled once a sweep changes less than this share of it
_RUNAWAY = 1e3  # times the targets; a witness that no hard tube exists is found before


def smo(form: Form, run: Run, start: Start | None = None, *, patience: int = CRAWL) -> Answer:
    """Solve a standard form, or return the best point found.

    It gives up once `patience` stages have neither halved the gap nor doubled the dual.

    Raises
    ------
    NotSeparableError
        If the margin is hard, the kernel valid, and the class hulls meet; or no hard tube exists.
    """
    alpha = repair(form, first_rows(form) if start is None else start.alpha)
    if form.hard and not isinstance(form.loss, HardTube) and len(form.delta):
        hulls = hull_form(form)
        state = State(hulls, hull_weights(hulls, alpha))
    else:
        state = State(form, alpha, start)
    answer, stall, crawl = None, Stall(), Stall(brisk=True)
    records: list[tuple[float, Point]] = []  # the best point, after one from each decade of the gap

    def wanted() -> float:
        """Return the factor by which the gap, and roughly the worst violation, has yet to fall."""
        return _AIM * run.tol / max(final, run.tol)

    for _ in _stages(state, run, wanted, warm=start is not None):
        point, step = _estimate(form, state, run)
        if run.expired():  # a sweep that was cut short has left some residuals stale
            return Answer(point, None)
        run.record(step.primal, step.dual)
        gap = abs(step.relative_gap)
        final = gap + ratio(_enclosing_cost(form, state, point), step.scale)
        if final <= run.tol:  # by the running residuals; only the checker's own pass can confirm it
            latest = checked(form, point, run)
            if (answer := better(latest, answer)).ok:
                return answer
            if state.w is None:
                scores = latest.at.scores if latest.at and state.form is form else None
                state.recompute(Start(latest.point.alpha, scores))
        if form.hard and run.convex and math.isinf(step.primal):
            refuse_overlap(form, point.alpha)
        if isinstance(
            form.loss, HardTube
        ):  # α runs off along a witness, which a step shows without what came before
            if run.convex:
                refuse_overlap(form, point.alpha - alpha)
            if _has_run_away(form, alpha := point.alpha):
                break
        least_gap = records[-1][0] if records else math.inf
        if not gap > least_gap:
            if len(records) > 1 and not records[-2][0] > 10 * least_gap:
                records.pop()
            records.append((gap, point))
        if run.expired():
            return Answer(point, None)
        dual = step.dual if form.aim is None else state.dual
        if stall.after(_PATIENCE, gap, dual) or crawl.after(patience, gap, dual):
            break

    if isinstance(form.loss, HardTube):  # the least gap may be that of a point just outside
        answer = better(checked(form, point, run), answer)
    for gap, point in reversed(records):  # rounding may have flattered the later estimates
        answer = better(checked(form, point, run), answer)
        if answer.ok or answer.shortfall <= 2 * gap:
            break
    assert answer is not None
    return answer


def _stages(state: State, run: Run, wanted: Callable[[], float], *, warm: bool) -> Iterator[None]:
    """Alternate sweeps of SMO with the polish, pausing wherever all residuals are up to date."""
    yield
    if warm and len(state.free) <= _PREDICTED:  # the old free set is the best guess at the new one
        polish(state, run)
        yield
    decomposition, settled = Decomposition(state, run), False
    for _ in range(_MOST_STAGES):
        before = state.free
        stuck, price = decomposition.sweep(wanted(), settled=settled)
        free = state.free
        # A small problem gets every digit of w; so does a squared loss, whose gap is second-order.
        if len(free) <= _SMALL and (state.form.curved or len(state.beta) <= WHOLE):
            polish(state, run)
            yield
            continue
        yield
        settled = len(np.setxor1d(before, free, assume_unique=True)) <= _CHURN * len(free)
        chance = 1 if settled else _CHURN  # that a polish now is the last
        worthwhile = polish_work(len(free)) < chance * price * -math.log(max(wanted(), EPSILON))
        if len(free) <= MOST_FREE and (stuck or worthwhile):
            polish(state, run)
            yield


def _estimate(form: Form, state: State, run: Run) -> tuple[Point, Bounds]:
    """Return the state as a point of `form`, with P and D from the running residuals."""
    scale = margin_scale(state) if state.form is not form else 1.0
    w = None if state.w is None else scale * state.w
    return estimate(form, scale * state.alpha, w, scale * state.scores, run)


def _has_run_away(form: Form, alpha: Vector) -> bool:
    """Say whether α is so large that rounding in the scores is far beyond any target."""
    noise = EPSILON * alpha @ abs(form.gram.diagonal[form.row])
    return not noise <= _RUNAWAY * abs(form.p).max()


def _enclosing_cost(form: Form, state: State, point: Point) -> float:
    """Return what `enclosing` will add to P, where the rows are of one class and bound a region."""
    if not (form.y > 0).all() or not form.delta.any():
        return 0.0
    z = -form.p - form.margins(state.scores, form.centred(point))
    rise = z[point.alpha < form.u].max(initial=0)
    return max(0.0, float(form.loss.value(z - rise) - form.loss.value(z) + rise * form.delta.sum()))
