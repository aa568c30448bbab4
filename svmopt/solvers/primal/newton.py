"""Newton's method on the primal, where each loss has a slope everywhere.

That slope is the multiplier, αᵢ = clip(zᵢ/rᵢ, 0, uᵢ) with zᵢ = −pᵢ − mᵢ. As P is piecewise
quadratic, the method ends once each row is on its last piece (Keerthi and DeCoste, JMLR 6, 2005).
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgError
from scipy.optimize import brentq

from svmopt.base.arrays import EPSILON, Vector, ratio
from svmopt.base.threads import blas_for
from svmopt.solvers.final import is_final
from svmopt.solvers.primal.steps import LassoSteps, RidgeSteps
from svmopt.solvers.run import Answer, Run, Start, better, checked
from svmopt.solvers.stall import Stall
from svmopt.standard.form import Form, Point
from svmopt.standard.penalties import L1Penalty, L2Penalty

_MOST_STEPS = 200  # ten are usual, and a hundred for classes that a large C nearly separates
_PATIENCE = 4  # steps without headway that make a stall
_INSIDE = 0.5  # of the tolerance, as the checker adds its allowances
_ROUGHLY = 1e-3  # the relative error in the length of a step
_NEAR = 0.1  # a greater error says little, and any fall in P is headway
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
        d = len(self.x) - len(form.delta)
        w, b = self.x[:d], self.x[d:]
        return Point(self.alpha, b - form.offset(w), w)


def is_smooth(form: Form) -> bool:
    """Say whether every loss has a slope everywhere, and there is at most one intercept."""
    return len(form.delta) < 2 and bool(form.ridge[form.present].all())


def newton(form: Form, run: Run, start: Start | None = None) -> Answer:
    """Solve a linear form that `is_smooth`, or return the best point found."""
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
    return _BY_PENALTY[type(form.penalty)].steps.work(gram)


def first_point(form: Form, run: Run, start: Start | None = None) -> Vector:
    """Return w = 0 with its best b, or a better point that is cheap to find."""
    zeros = np.zeros_like(form.u)
    origin = form.completed(zeros, form.weights(zeros), zeros)
    return _BY_PENALTY[type(form.penalty)].first(form, origin, run, start)


def _joined(form: Form, point: Point) -> Vector:
    assert point.w is not None
    return np.append(point.w, form.centred(point))


def _warm(form: Form, origin: Point, _: Run, start: Start | None) -> Vector:
    """Start from w = v(α) of an earlier answer, if that is better."""
    if start is None:
        return _joined(form, origin)
    warm = form.completed(start.alpha, form.weights(start.alpha))
    return _joined(form, min(origin, warm, key=form.objective))


def _along_the_path(form: Form, origin: Point, run: Run, _: Start | None) -> Vector:
    """Raise C in stages from where w is nearly 0, so that few features enter just to leave."""
    x = _joined(form, origin)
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


class _Rules(NamedTuple):
    """How the method starts and steps, under one penalty."""

    first: Callable[[Form, Point, Run, Start | None], Vector]
    steps: type[RidgeSteps] | type[LassoSteps]


_BY_PENALTY = {L2Penalty: _Rules(_warm, RidgeSteps), L1Penalty: _Rules(_along_the_path, LassoSteps)}


def descent(form: Form, x: Vector, run: Run) -> Iterator[Iterate]:
    """Yield x and the points after it, for as long as a step lowers P."""
    gram, p = form.gram.linear, run.goal(form)
    assert gram
    d, bend = gram.d, np.divide(1, form.ridge, out=np.zeros_like(form.u), where=form.present)
    steps = _BY_PENALTY[type(form.penalty)].steps(gram, bend, run)
    z = -p - form.margins(form.scores(form.u, x[:d]), x[d:])
    while True:
        alpha = _multipliers(form, z, bend)
        v, excess = gram.combine(*form.expansion(alpha)), (form.y * alpha).sum() - form.delta
        w, b, squares = x[:d], x[d:], float(alpha @ (form.ridge * alpha)) / 2
        primal = float(form.penalty.value(w) + alpha @ z - squares + b @ form.delta)
        gap = steps.gap(w, v, primal, float(p @ alpha), squares) + float(abs(b) @ abs(excess))
        error = max(ratio(gap, abs(primal)), ratio(abs(excess).sum(), alpha.sum()))
        yield Iterate(x, alpha, primal, primal - gap, error)

        curvature = (bend * ((z > 0) & (alpha < form.u))).reshape(-1, gram.n).sum(axis=0)
        try:
            step = steps.step(x, -np.concatenate([v, excess]), curvature)
        except LinAlgError:  # rounding has made the Hessian singular
            return
        fall = form.margins(form.scores(form.u, step[:d]), step[d:])
        if not (t := _length(form, w, step, z, fall, bend)):
            return
        x, z = x + t * step, z - t * fall
        steps.taken(t)


def _multipliers(form: Form, z: Vector, bend: Vector) -> Vector:
    """Return clip(z/r, 0, u), which `np.clip` takes three times as long for on few rows."""
    return np.minimum(np.maximum(z * bend, 0), form.u)


def _length(form: Form, w: Vector, step: Vector, z: Vector, fall: Vector, bend: Vector) -> float:
    """Return 1 if the whole step lowers P, or else the share of it that is best.

    P is convex, so it rises by at most the mean of its slopes half way and at the end. Unlike a
    difference of two values of P, those keep their digits near the optimum.
    """
    dw, linear = step[: len(w)], form.delta @ step[len(w) :]

    def slope(t: float) -> float:
        penalty = form.penalty.slope(w + t * dw, w if t else dw)
        return float(penalty @ dw + linear - _multipliers(form, z - t * fall, bend) @ fall)

    if (end := slope(1)) < 0 or slope(0.5) + end < 0:
        return 1.0
    if not -np.inf < slope(0) < 0 < end < np.inf:
        return 0.0
    return brentq(slope, 0, 1, xtol=EPSILON, rtol=_ROUGHLY, disp=False)
