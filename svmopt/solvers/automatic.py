"""Choose a solver by the data's shape, and let SMO finish what another leaves."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from svmopt.base.arrays import Vector
from svmopt.base.chunks import is_dask
from svmopt.gram import LinearGram
from svmopt.solvers.coordinate import coordinate_ascent
from svmopt.solvers.interior.driver import interior_point
from svmopt.solvers.run import Answer, Run, Start, better, checked, estimate
from svmopt.solvers.smo.decomposition import WHOLE
from svmopt.solvers.smo.driver import smo
from svmopt.solving.methods import MAX_INTERIOR_FEATURES
from svmopt.standard.form import Form

_ROWS_PER_FEATURE = 2  # with fewer, the rows' own matrix is the smaller one
_NARROW = 1000  # features, up to which few multipliers are free and SMO's finish is cheap
_MOST_HANDED_OVER = 100_000  # rows; SMO's share of the work grows faster than they do
_NEAR, _TRIES = 0.02, 3  # a gap from which SMO is quick, and the rounds allowed to reach it
_LARGE_C = 0.1  # with α below this share of C, a short margin costs far more than a long one
_ROUNDED = 1e-6  # a margin that is off by more is not a matter of rounding


def solve_own(form: Form, run: Run, method: str, start: Start | None, *, convex: bool) -> Answer:
    """Run "auto", "smo" or "interior-point", and then at other margins if those might pass."""
    answer = _by_shape(form, run, method, start, convex=convex)
    if not answer.ok and form.aim is not None and not run.expired():  # the tube itself is wild
        true = replace(form, aim=None)
        answer = better(_by_shape(true, run, method, None, convex=convex), answer)
    if not answer.ok and not run.expired() and (aim := _safe_side(form, answer)) is not None:
        near = Start(answer.point.alpha)
        answer = better(_by_shape(replace(form, aim=aim), run, method, near, convex=convex), answer)
    return answer


def _safe_side(form: Form, answer: Answer) -> Vector | None:
    """Return a p that puts the free rows just beyond their margins, if a large C calls for it."""
    alpha, at = answer.point.alpha, answer.at
    free = (alpha > 0) & (alpha < _LARGE_C * form.u)
    if at is None or form.hard or form.squared or not free.any():
        return None
    clearance = 2 * (abs(at.margins + form.p) + at.errors + np.max(form.p_error))[free].max()
    return form.goal - clearance if clearance < _ROUNDED * abs(at.margins[free]).max() else None


def _by_shape(form: Form, run: Run, method: str, start: Start | None, *, convex: bool) -> Answer:
    gram, answer = form.gram, None
    if isinstance(gram, LinearGram):
        if method == "interior-point" or is_dask(gram.X):
            answer = _flat(form, gram, run) or interior_point(form, run)
        elif method == "auto" and gram.n > WHOLE:
            answer = _flat(form, gram, run) or _many_rows(form, gram, run)
    if answer is None:
        return smo(form, run, start, convex=convex)
    assert isinstance(gram, LinearGram)
    rounding = answer.certificate._rounding if answer.certificate else 0
    if answer.ok or run.expired() or is_dask(gram.X) or answer.shortfall <= 2 * rounding < 1:
        return answer
    near = Start(answer.point.alpha) if answer.shortfall < 1 else None
    return better(smo(form, run, near), answer)


def _flat(form: Form, gram: LinearGram, run: Run) -> Answer | None:
    """Return w = 0 if a regression's tube holds every target: no relative gap closes on 0."""
    if len(form.row) == gram.n or form.delta.any():
        return None
    point, step = estimate(form, np.zeros_like(form.u), np.zeros(gram.d), np.zeros_like(form.u))
    return None if step.primal else checked(form, point, run.tol)


def _many_rows(form: Form, gram: LinearGram, run: Run) -> Answer | None:
    """Return an answer that is optimal or near it, or None if SMO does better alone."""
    tall, answer = gram.d <= min(MAX_INTERIOR_FEATURES, gram.n / _ROWS_PER_FEATURE), None
    if sparse.issparse(gram.X) and gram.d > _NARROW:
        answer = coordinate_ascent(form, run, run.tol)
    elif sparse.issparse(gram.X) and gram.n <= _MOST_HANDED_OVER:
        answer = coordinate_ascent(form, run, max(_NEAR, run.tol), _TRIES)
    if tall and (answer is None or (answer.shortfall > _NEAR and not run.expired())):
        return interior_point(form, run)
    return answer
