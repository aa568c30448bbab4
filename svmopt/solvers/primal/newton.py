"""Newton's method on the primal, where each loss has a slope everywhere.

That slope is the multiplier, αᵢ = clip(zᵢ/rᵢ, 0, uᵢ) with zᵢ = −pᵢ − mᵢ. As P is piecewise
quadratic, the method ends once each row is on its last piece (Keerthi and DeCoste, JMLR 6, 2005).
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgError
from scipy.linalg.lapack import dposv
from scipy.optimize import brentq

from svmopt.base.arrays import EPSILON, SMALLEST, Vector, ratio
from svmopt.base.threads import blas_for
from svmopt.gram import LinearGram
from svmopt.solvers.final import is_final
from svmopt.solvers.primal.lasso import lasso_step
from svmopt.solvers.primal.moments import hessian
from svmopt.solvers.run import Answer, Run, Start, better, checked
from svmopt.solvers.stall import Stall
from svmopt.standard.form import Form, Point
from svmopt.standard.penalties import L1Penalty

_MOST_FEATURES = 1000  # for ½‖w‖², where each step factors a matrix of this order
_ROWS_PER_FEATURE = 2  # with fewer, the dual is the smaller problem
_MOST_STEPS = 200  # ten are usual, and a hundred for classes that a large C nearly separates
_PATIENCE = 4  # steps without headway that make a stall
_INSIDE = 0.5  # of the tolerance, as the checker adds its allowances
_ROUGHLY = 1e-3  # the relative error in the length of a step
_NEAR = 0.1  # a greater error says little, and any fall in P is headway
# Under ‖w‖₁ the Hessian can be singular, so a share of its greatest possible diagonal is added.
_DAMPING, _LEAST_DAMPING = 1e-4, 1e-13
_EASING = 5  # times less damping after a full step
_FIRST_STAGE, _STAGE = 30, 4  # times the C at which w leaves 0, and then times the last C
_SETTLED = 0.01  # of P: a step that gains less ends a stage


class Iterate(NamedTuple):
    """A primal point, the multipliers that it implies, and how near to optimal they are."""

    x: Vector  # w, and then any b, for the centred rows
    alpha: Vector
    primal: float
    dual: float
    error: float  # the relative gap, or the equality's residual if that is greater

    def point(self, form: Form) -> Point:
        """Return the point in the caller's terms."""
        w, b = np.split(self.x, [len(self.x) - len(form.delta)])
        return Point(self.alpha, b - form.offset(w), w)


def suits_newton(form: Form) -> bool:
    """Say whether the losses are smooth, and a step is cheap."""
    gram = form.gram.linear
    if not (gram and gram.in_memory and len(form.delta) < 2 and form.ridge[form.present].all()):
        return False
    return isinstance(form.penalty, L1Penalty) or gram.d <= min(
        _MOST_FEATURES, len(form.rows) / _ROWS_PER_FEATURE
    )


def newton(form: Form, run: Run, start: Start | None = None) -> Answer:
    """Solve a standard form that `suits_newton`, or return the best point found."""
    answer, stall = None, Stall()
    with blas_for(step_work(form)):
        for now in islice(descent(form, first_point(form, run, start), run), _MOST_STEPS):
            run.record(now.primal, now.dual)
            if now.error <= _INSIDE * run.tol:
                answer = better(checked(form, now.point(form), run), answer)
                if is_final(answer):
                    return answer
            if run.expired():
                return Answer(now.point(form), None)
            if stall.after(_PATIENCE, min(now.error, _NEAR), -now.primal):
                break
    return better(checked(form, now.point(form), run), answer)


def step_work(form: Form) -> float:
    """Return about how many multiplications a step leaves to BLAS."""
    gram = form.gram.linear
    assert gram
    return 0 if gram.is_sparse or isinstance(form.penalty, L1Penalty) else gram.n * gram.d**2 / 2


def first_point(form: Form, run: Run, start: Start | None = None) -> Vector:
    """Return w = 0 with its best b, or a better point that is cheap to find."""
    zeros = np.zeros_like(form.u)
    best = form.completed(zeros, form.weights(zeros), zeros)
    if start is not None and not isinstance(form.penalty, L1Penalty):
        warm = form.completed(start.alpha, form.weights(start.alpha))
        best = min(best, warm, key=form.objective)
    assert best.w is not None
    x = np.append(best.w, form.centred(best))
    return _along_the_path(form, x, run) if isinstance(form.penalty, L1Penalty) else x


def _along_the_path(form: Form, x: Vector, run: Run) -> Vector:
    """Raise C in stages from where w is nearly 0, so that few features enter just to leave."""
    v = form.weights(next(descent(form, x, run)).alpha)
    assert v is not None
    times = min(abs(v).max() / _FIRST_STAGE, 1 / EPSILON)  # w = 0 is optimal while ‖v‖∞ ≤ 1
    while times > np.sqrt(_STAGE) and not run.expired():
        stage = replace(form, u=form.u / times, ridge=form.ridge * times, delta=form.delta / times)
        last = np.inf
        for now in islice(descent(stage, x, run), _MOST_STEPS):
            if not now.primal < last - _SETTLED * abs(now.primal) or run.expired():
                break
            last = now.primal
        x, times = now.x, times / _STAGE
    return x


def descent(form: Form, x: Vector, run: Run) -> Iterator[Iterate]:
    """Yield x and the points after it, for as long as a step lowers P."""
    gram = form.gram.linear
    assert gram
    d, bend = gram.d, np.divide(1, form.ridge, out=np.zeros_like(form.u), where=form.present)
    damping, most = (
        _DAMPING,
        _diagonal(gram, _by_row(form, bend))[: len(x)]
        if isinstance(form.penalty, L1Penalty)
        else 0 * x,
    )
    z = -form.goal - form.margins(form.scores(form.u, x[:d]), x[d:])
    while True:
        alpha = np.clip(z * bend, 0, form.u)
        v, excess = gram.combine(*form.expansion(alpha)), np.sum(form.y * alpha) - form.delta
        yield _iterate(form, x, z, alpha, v, excess)
        slope = -np.append(v, excess)
        curvature = _by_row(form, bend * ((z > 0) & (alpha < form.u)))
        step = 0 * x
        with suppress(LinAlgError):  # rounding has made the Hessian singular
            if isinstance(form.penalty, L1Penalty):
                step = lasso_step(gram, x, slope, curvature, damping * most, run)
            else:
                step = _ridge_step(gram, x, slope, curvature, bend.max())
        fall = form.margins(form.scores(form.u, step[:d]), step[d:])
        if not (t := _length(form, x[:d], step, z, fall, bend)):
            return
        x, z = x + t * step, z - t * fall
        damping = max(damping / (_EASING if t == 1 else t), _LEAST_DAMPING)


def _by_row(form: Form, values: Vector) -> Vector:
    return values.reshape(-1, form.gram.n).sum(axis=0)


def _diagonal(gram: LinearGram, curvature: Vector) -> Vector:
    """Return the diagonal of `hessian`."""
    return np.maximum(np.append(gram.column_squares(curvature), curvature.sum()), SMALLEST)


def _iterate(form: Form, x: Vector, z: Vector, alpha: Vector, v: Vector, excess: Vector) -> Iterate:
    w, b, squares = x[: len(v)], x[len(v) :], alpha @ (form.ridge * alpha) / 2
    primal = float(form.penalty_at(alpha, w, z) + alpha @ z - squares + b @ form.delta)
    if isinstance(form.penalty, L1Penalty):  # α must shrink until ‖v‖∞ ≤ 1
        share = 1 / max(1, abs(v).max())
        gap = abs(float(primal + share * (form.goal @ alpha) + share**2 * squares))
    else:
        gap = float((w - v) @ (w - v)) / 2
    gap += float(abs(b) @ abs(excess))
    error = max(ratio(gap, abs(primal)), ratio(abs(excess).sum(), alpha.sum()))
    return Iterate(x, alpha, primal, primal - gap, error)


def _ridge_step(
    gram: LinearGram, x: Vector, slope: Vector, curvature: Vector, one_row: float
) -> Vector:
    """Return Newton's step for ½‖w‖². Where no loss is curved, b has the curvature of one row."""
    H, penalised = hessian(gram, curvature), np.arange(len(x)) < gram.d
    H[-1, -1] = H[-1, -1] or one_row
    _, step, singular = dposv(H[: len(x), : len(x)] + np.diag(penalised), -slope - penalised * x)
    return 0 * x if singular else step


def _length(form: Form, w: Vector, step: Vector, z: Vector, fall: Vector, bend: Vector) -> float:
    """Return 1 if the whole step lowers P, or else the share of it that is best.

    P is convex, so it rises by at most the mean of its slopes half way and at the end. Unlike a
    difference of two values of P, those keep their digits near the optimum.
    """
    dw, db = step[: len(w)], step[len(w) :]

    def slope(t: float) -> float:
        new = w + t * dw
        penalty = form.penalty.slope(new, w if t else dw)
        alpha = np.clip((z - t * fall) * bend, 0, form.u)
        return float(penalty @ dw + form.delta @ db - alpha @ fall)

    if slope(0.5) + slope(1) < 0:
        return 1.0
    if not -np.inf < slope(0) < 0 < slope(1) < np.inf:
        return 0.0
    return brentq(slope, 0, 1, xtol=EPSILON, rtol=_ROUGHLY, disp=False)
