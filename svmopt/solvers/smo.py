"""SMO's driver: improve the multipliers until the measured duality gap is within tolerance."""

import math
from collections.abc import Iterator

import numpy as np

from svmopt.arrays import Vector
from svmopt.checks.duality import dual_bound, primal_bound, relative_gap, repair
from svmopt.checks.witness import refuse_overlap
from svmopt.form import Form, Point
from svmopt.run import Answer, Run, better, checked
from svmopt.solution import Step
from svmopt.solvers.decomposition import sweep
from svmopt.solvers.finish import MAX_FREE, finish
from svmopt.solvers.hulls import hull_form, hull_weights, margin_scale
from svmopt.solvers.state import State

_MOST_STAGES = 10_000  # a backstop; problems take from a few to a few hundred
_PATIENCE = 8  # stages without progress that make a stall
_RISE = 1e-12  # a relative rise of the dual that is more than rounding
_CHURN = 0.1  # the finish waits until a sweep changes less than this share of the free set


def smo(form: Form, run: Run, start: Vector | None = None, *, convex: bool = True) -> Answer:
    """Solve a standard form, or return the best point found.

    Raises
    ------
    NotSeparableError
        If the margin is hard, the kernel `convex`, and the class hulls meet.
    """
    alpha = repair(form, np.zeros_like(form.u) if start is None else start)
    inner = hull_form(form) if form.hard else form
    state = State(inner, hull_weights(inner, alpha) if form.hard else alpha)
    answer, most_dual, idle = None, -math.inf, 0
    records: list[tuple[float, Point]] = []  # the best point, after one from each decade of the gap

    for _ in _stages(state, run):
        point, step = _estimate(form, state)
        run.record(step)
        gap = abs(relative_gap(step.primal, step.dual))
        if gap <= run.tol:  # by the running pulls; only the checker's own pass can confirm it
            answer = better(checked(form, point, run.tol), answer)
            if answer.ok:
                return answer
        if convex and math.isinf(step.primal):
            refuse_overlap(form, point.alpha)
        least_gap = records[-1][0] if records else math.inf
        progress = gap < 0.9 * least_gap or step.dual > most_dual + _RISE * abs(step.dual)
        idle, most_dual = 0 if progress else idle + 1, max(most_dual, step.dual)
        if not gap > least_gap:
            if len(records) > 1 and not records[-2][0] > 10 * least_gap:
                records.pop()
            records.append((gap, point))
        if run.expired():
            return Answer(records[-1][1], None)
        if idle == _PATIENCE:
            break

    for gap, point in reversed(records):  # rounding may have flattered the later estimates
        answer = better(checked(form, point, run.tol), answer)
        if answer.ok or answer.shortfall <= 2 * gap:
            break
    assert answer is not None
    return answer


def _stages(state: State, run: Run) -> Iterator[None]:
    """Alternate sweeps of SMO with the finish, pausing wherever all pulls are up to date."""
    yield
    for _ in range(_MOST_STAGES):
        before = state.free
        reached = sweep(state, run)
        yield
        free = state.free
        settled = len(np.setxor1d(before, free, assume_unique=True)) <= _CHURN * len(free)
        if len(free) <= MAX_FREE and (settled or not reached):
            finish(state, run)
            yield


def _estimate(form: Form, state: State) -> tuple[Point, Step]:
    """Return the state as a point of `form`, with P and D from the running pulls."""
    scale = margin_scale(state) if form.hard else 1.0
    alpha, scores = scale * state.alpha, scale * state.scores
    w = None if state.w is None else scale * state.w
    point = form.completed(alpha, w, scores)
    b = point.b + form.offset(w)
    w_squared = float((form.y * alpha) @ scores if w is None else w @ w)
    primal, _ = primal_bound(form, w_squared, form.y * (scores + b[form.group]), b)
    return point, Step(primal, dual_bound(form, alpha, w_squared))
