"""Choose a solver by the data's shape, and let SMO finish what another leaves."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from svmopt.base.arrays import Vector
from svmopt.gram import LinearGram
from svmopt.solvers.coordinate import coordinate_ascent
from svmopt.solvers.handover import finished, smo_or_interior
from svmopt.solvers.interior.driver import interior_point
from svmopt.solvers.run import MAX_INTERIOR_FEATURES, Answer, Run, Start, better, checked, estimate
from svmopt.solvers.smo.decomposition import WHOLE
from svmopt.solvers.smo.driver import smo
from svmopt.standard.form import Form
from svmopt.standard.losses import HardTube

_ROWS_PER_FEATURE = 2  # with fewer, the rows' own matrix is the smaller one
_NARROW = 1000  # features, up to which few multipliers are free and SMO's polish is cheap
_FEW = 200  # sparse rows, up to which their matrix costs less than the epochs of coordinate ascent
_MOST_HANDED_OVER = 100_000  # rows; SMO's share of the work grows faster than they do
_NEAR, _TRIES = 0.02, 3  # a gap from which SMO is quick, and the rounds allowed to reach it
_LARGE_C = 0.1  # with α below this share of C, a short margin costs far more than a long one
_ROUNDED = 1e-6  # a margin that is off by more is not a matter of rounding
_TUBE_CLEARANCE = 8  # times the error, as a row that is left outside a hard tube costs the bound

Solver = Callable[[Form, Run, Start | None], Answer]


def with_safe_margins(solver: Solver, form: Form, run: Run, start: Start | None) -> Answer:
    """Run a solver, and if its answer fails, again at other margins that might pass."""
    answer = solver(form, run, start)
    if not answer.ok and start is not None and (flat := _flat(form, run)):
        answer = better(flat, answer)  # from elsewhere, α reaches 0 only to rounding
    if not answer.ok and form.aim is not None and not run.expired():  # b itself is wild
        answer = better(solver(replace(form, aim=None), run, None), answer)
    safer = _narrower if isinstance(form.loss, HardTube) else _safe_side
    if not answer.ok and not run.expired() and (aim := safer(form, answer)) is not None:
        answer = better(solver(replace(form, aim=aim), run, Start(answer.point.alpha)), answer)
    return answer


def _safe_side(form: Form, answer: Answer) -> Vector | None:
    """Return a p that puts the free rows just beyond their margins, if a large C calls for it."""
    alpha, at = answer.point.alpha, answer.at
    free = (alpha > 0) & (alpha < _LARGE_C * form.u) & (form.ridge == 0)
    if at is None or form.hard or not free.any():
        return None
    clearance = 2 * (abs(at.margins + form.p) + at.errors + form.p_error)[free].max()
    return form.goal - clearance if clearance < _ROUNDED * abs(at.margins[free]).max() else None


def _narrower(form: Form, answer: Answer) -> Vector | None:
    """Return the p of a hard tube that is narrower by more than the answer's error."""
    alpha, at = answer.point.alpha, answer.at
    if at is None or not alpha.any():
        return None
    slack, allowance = at.margins + form.p, (at.errors + form.p_error)[alpha > 0].max()
    # Weighted, as the interior point leaves a tiny α on rows that are far inside.
    error = max(-slack[form.present].min(), alpha @ np.where(alpha, abs(slack), 0) / alpha.sum())
    clearance = _TUBE_CLEARANCE * (error + allowance)
    epsilon = form.p.reshape(2, -1).mean(axis=0)[form.rows].min()
    return form.goal - clearance if clearance < epsilon else None


def _interior(form: Form, run: Run, _: Start | None) -> Answer:
    return finished(form, run, _flat(form, run) or interior_point(form, run))


def _by_shape(form: Form, run: Run, start: Start | None) -> Answer:
    gram = form.gram.linear
    if gram and not gram.in_memory:
        return _interior(form, run, start)
    if gram and gram.n > WHOLE and (answer := _flat(form, run) or _many_rows(form, gram, run)):
        return finished(form, run, answer)
    if gram and start is None and not form.hard and _is_like_text(gram):
        return finished(form, run, coordinate_ascent(form, run, run.tol, _TRIES))
    return smo_or_interior(form, run, start)


def _is_like_text(gram: LinearGram) -> bool:
    return gram.is_sparse and gram.d > _NARROW and gram.n > _FEW


def _flat(form: Form, run: Run) -> Answer | None:
    """Return w = 0 if it has no loss, as in a wide tube: no relative gap closes on 0."""
    if form.p.max() < 0 or form.delta.any():
        return None
    zeros = np.zeros_like(form.u)
    point, found = estimate(form, zeros, form.weights(zeros), zeros, run)
    return None if found.primal else checked(form, point, run)


def _many_rows(form: Form, gram: LinearGram, run: Run) -> Answer | None:
    """Return an answer that is optimal or near it, or None if SMO does better alone."""
    tall, answer = gram.d <= min(MAX_INTERIOR_FEATURES, gram.n / _ROWS_PER_FEATURE), None
    if gram.is_sparse and gram.d > _NARROW:
        answer = coordinate_ascent(form, run, run.tol)
    elif gram.is_sparse and gram.n <= _MOST_HANDED_OVER:
        answer = coordinate_ascent(form, run, max(_NEAR, run.tol), _TRIES)
    if tall and (answer is None or (answer.shortfall > _NEAR and not run.expired())):
        return interior_point(form, run)
    return answer


SOLVERS: dict[str, Solver] = {"auto": _by_shape, "smo": smo, "interior-point": _interior}
