"""What every method is given, and what it hands back."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from svmopt.checks.certificate import Certificate, judge, shortfall
from svmopt.checks.evaluation import evaluate
from svmopt.form import Form, Point
from svmopt.solution import Step

_WIDEN_UP_TO = 1e-3  # a margin that falls shorter than this is not a matter of rounding


@dataclass
class Run:
    """One call of a solver: its goal, its clock and its record."""

    tol: float
    deadline: float = math.inf
    report: Callable[[Step], None] = lambda _: None
    history: list[Step] = field(default_factory=list)

    def remaining(self) -> float:
        """Return the seconds left."""
        return self.deadline - time.monotonic()

    def expired(self) -> bool:
        """Say whether the time is up."""
        return self.remaining() <= 0

    def record(self, step: Step) -> None:
        """Add a step to the history, and show it."""
        self.history.append(step)
        self.report(step)


class Answer(NamedTuple):
    """A solver's point, and the checker's view of it if there was time for one."""

    point: Point
    certificate: Certificate | None

    @property
    def ok(self) -> bool:
        """Whether the point reached the tolerance."""
        return self.certificate is not None and self.certificate.ok

    @property
    def shortfall(self) -> float:
        """The least tolerance that the point meets."""
        return math.inf if self.certificate is None else shortfall(self.certificate)


def checked(form: Form, point: Point, tol: float) -> Answer:
    """Return the point, or a widened one if that is better, with its certificate.

    The kernel's validity is taken as tested elsewhere.
    """
    answer = Answer(point, judge(form, point, tol))
    if answer.ok or form.hard:
        return answer
    wider = _widened(form, point)
    return better(Answer(wider, judge(form, wider, tol)), answer)


def _widened(form: Form, point: Point) -> Point:
    """Stretch (w, b) until the rows on the margin clear it by their rounding allowance.

    Under a large C, a margin that is short by one rounding error costs more than the stretch.
    """
    at = evaluate(form, point, point.alpha)
    margins = (at.margins - 2 * at.errors)[point.alpha < form.u]
    t = 1 / margins[margins > 1 - _WIDEN_UP_TO].min(initial=1)
    if point.w is None:
        return Point(t * point.alpha, t * point.b, None)
    return Point(point.alpha, t * point.b, t * point.w)


def better(new: Answer, old: Answer | None) -> Answer:
    """Return the answer that is nearer to certified."""
    return new if old is None or not old.shortfall < new.shortfall else old
