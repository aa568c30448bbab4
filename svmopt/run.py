"""What every method is given, and what it hands back."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from svmopt.arrays import Vector
from svmopt.checks.certificate import Certificate, judge, shortfall
from svmopt.checks.duality import dual_bound, primal_bound
from svmopt.form import Form, Point
from svmopt.solution import Step

DEFAULT_CACHE_SIZE = 1000.0  # MB, of which a solve touches only what it uses
_WIDEN_BELOW = 0.5  # C is large, in the sense below, if no multiplier reaches this share of it
_WIDEN_UP_TO = 1e-3  # a margin that falls shorter than this is not a matter of rounding


@dataclass
class Run:
    """One call of a solver: its goal, its clock and its record."""

    tol: float
    deadline: float = math.inf
    cache_size: float = DEFAULT_CACHE_SIZE
    report: Callable[[Step], None] = lambda _: None
    most_steps: float = math.inf
    history: list[Step] = field(default_factory=list)

    def remaining(self) -> float:
        """Return the seconds left."""
        return self.deadline - time.monotonic()

    def expired(self) -> bool:
        """Say whether the time, or the steps, are used up."""
        return self.remaining() <= 0 or len(self.history) > self.most_steps

    def record(self, step: Step) -> None:
        """Add a step to the history, and show it."""
        self.history.append(step)
        self.report(step)


class Start(NamedTuple):
    """Multipliers to start from, which need not be feasible, and w·φᵢ at them if that is known."""

    alpha: Vector
    scores: Vector | None = None


class Answer(NamedTuple):
    """A solver's point, and the checker's view of it if there was time for one."""

    point: Point
    certificate: Certificate | None
    scores: Vector | None = None  # w·φᵢ, as the checker computed them

    @property
    def ok(self) -> bool:
        """Whether the point reached the tolerance."""
        return self.certificate is not None and self.certificate.ok

    @property
    def shortfall(self) -> float:
        """The least tolerance that the point meets."""
        return math.inf if self.certificate is None else shortfall(self.certificate)


def estimate(form: Form, alpha: Vector, w: Vector | None, scores: Vector) -> tuple[Point, Step]:
    """Return the point with its best b, and P and D by a solver's own scores, taking v as w."""
    point = form.completed(alpha, w, scores)
    b = point.b + form.offset(w)
    w_squared = float(np.sum(form.y * alpha * scores if w is None else w * w))
    primal, _ = primal_bound(form, w_squared, form.y * (scores + form.spread(b)), b)
    return point, Step(primal, dual_bound(form, alpha, w_squared))


def balanced(form: Form, alpha: Vector) -> Vector:
    """Restore the equalities by moving the free multipliers alone, where they have the room."""
    room = np.minimum(alpha, form.upper - alpha)
    for i, delta in zip(form.members, form.delta, strict=True):
        excess = np.sum(form.y[i] * alpha[i]) - delta
        if 0 < abs(excess) <= room[i].sum():
            alpha[i] -= form.y[i] * room[i] * (excess / room[i].sum())
    return alpha


def checked(form: Form, point: Point, tol: float) -> Answer:
    """Return the point, or a widened one if that is better, with its certificate.

    The kernel's validity is taken as tested elsewhere.
    """
    certificate, at = judge(form, point, tol)
    answer = Answer(point, certificate, at and at.scores)
    if (
        at is None
        or answer.ok
        or form.hard
        or form.squared
        or point.alpha.max() > _WIDEN_BELOW * form.u.max()
    ):
        return answer
    # Under a large C, a margin that is short by one rounding error costs more than stretching
    # (w, b) until the rows on the margin clear it by their allowance.
    margins = (at.margins - 2 * at.errors)[(point.alpha < form.u) & (form.p == -1)]
    t = 1 / margins[margins > 1 - _WIDEN_UP_TO].min(initial=1)
    alpha, w = (t * point.alpha, None) if point.w is None else (point.alpha, t * point.w)
    wider = Point(alpha, t * point.b, w)
    return better(Answer(wider, judge(form, wider, tol)[0]), answer)


def better(new: Answer, old: Answer | None) -> Answer:
    """Return the answer that is nearer to certified."""
    return new if old is None or not old.shortfall < new.shortfall else old
