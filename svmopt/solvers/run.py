"""What every method is given, and what it hands back."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from svmopt.base.arrays import Vector
from svmopt.base.threads import checkpoint
from svmopt.checks.certificate import Certificate, judge, shortfall
from svmopt.checks.duality import Bounds, best_stretch, bounds
from svmopt.checks.evaluation import Evaluation
from svmopt.solution import Step
from svmopt.standard.form import Form, Point

DEFAULT_CACHE_SIZE = 1000.0  # MB, of which a solve touches only what it uses
_ESTIMATED_STRETCH = 1e-9  # a widening that an estimate may count on, as `checked` will make it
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
        checkpoint()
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
    at: Evaluation | None = None

    @property
    def ok(self) -> bool:
        """Whether the point reached the tolerance."""
        return self.certificate is not None and self.certificate.ok

    @property
    def shortfall(self) -> float:
        """The least tolerance that the point meets."""
        return math.inf if self.certificate is None else shortfall(self.certificate)


def estimate(form: Form, alpha: Vector, w: Vector | None, scores: Vector) -> tuple[Point, Bounds]:
    """Return the point with its best b, and P and D by a solver's own scores, taking v as w."""
    point = form.completed(alpha, w, scores)
    b = point.b + form.offset(w)
    half = float(np.sum(form.y * alpha * scores if w is None else w * w)) / 2
    margins = form.y * (scores + form.spread(b))
    return point, bounds(form, alpha, (half, half), margins, b, stretch=_ESTIMATED_STRETCH)


def checked(form: Form, point: Point, tol: float) -> Answer:
    """Return the point, or a widened one if that is better, with its strict certificate.

    The kernel's validity is taken as tested elsewhere.
    """
    answer = Answer(point, *judge(form, point, tol, strict=True))
    at = answer.at
    if at is None or answer.ok or form.hard:
        return answer
    # Under a large C, a margin that is short by one rounding error costs more than stretching
    # (w, b) until the rows on the margin clear it by their allowance.
    penalty = at.w_squared.value / 2 if point.w is None or not form.l1 else abs(point.w).sum()
    t = best_stretch(form, penalty, at.margins - 3 * at.errors, at.b, _WIDEN_UP_TO)
    alpha, w = (t * point.alpha, None) if point.w is None else (point.alpha, t * point.w)
    if t == 1 or (alpha > form.upper).any():
        return answer
    wider = Point(alpha, t * point.b, w)
    return better(Answer(wider, *judge(form, wider, tol, strict=True)), answer)


def better(new: Answer, old: Answer | None) -> Answer:
    """Return the answer that is nearer to certified."""
    return new if old is None or not old.shortfall < new.shortfall else old
