"""What every method is given, and what it hands back."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from svmopt.base.arrays import Vector
from svmopt.base.threads import checkpoint
from svmopt.checks.certificate import Certificate, shortfall
from svmopt.checks.duality import Bounds, bounds
from svmopt.checks.evaluation import Evaluation
from svmopt.checks.judge import judge
from svmopt.checks.kkt import residuals
from svmopt.solution import Step
from svmopt.standard.form import Form, Point
from svmopt.standard.reference import Reference

MAX_INTERIOR_FEATURES = 4_000  # its system then takes 128 MB, and half a second to factor
DEFAULT_CACHE_SIZE = 1000.0  # MB, of which a solve touches only what it uses
_ESTIMATED_STRETCH = 1e-9  # a widening that an estimate may count on, as `checked` will make it
_CLEARANCE = 3  # allowances: the checker's, and the rounding of two evaluations
_DEARER = 4  # times a gap that is all rounding: what keeping a boundary inside may add to it
_WIDEN_UP_TO = 1e-3  # a margin that falls shorter than this is not a matter of rounding


@dataclass
class Run:
    """One call of a solver: its goal, its clock and its record."""

    tol: float
    deadline: float = math.inf
    cache_size: float = DEFAULT_CACHE_SIZE
    report: Callable[[Step], None] = lambda _: None
    most_steps: float = math.inf
    solver: str | None = None  # CVXPY's
    convex: bool = True  # false if the kernel is known not to be valid
    reference: Reference = field(default_factory=Reference)  # the model's, once there is a form
    aim: Vector | None = None  # a p that is easier to solve for, and should give the same optimum
    expand_above: float = math.inf  # a gap past which a polynomial may be answered with a w
    history: list[Step] = field(default_factory=list)
    route: list[str] = field(default_factory=list)  # the solvers that have run

    def goal(self, form: Form) -> Vector:
        """Return the p that the solver works with."""
        return form.p if self.aim is None else self.aim

    def remaining(self) -> float:
        """Return the seconds left."""
        return self.deadline - time.monotonic()

    def expired(self) -> bool:
        """Say whether the time, or the steps, are used up."""
        checkpoint()
        return self.remaining() <= 0 or len(self.history) > self.most_steps

    def record(self, primal: float, dual: float, pair: tuple[int, int] | None = None) -> None:
        """Add a step to the history, and show it."""
        self.history.append(Step(float(primal), float(dual), pair))
        self.report(self.history[-1])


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

    @property
    def residual(self) -> float:
        """The worst KKT residual, which ranks points that miss a hard margin and so have no gap."""
        certificate = self.certificate
        return math.inf if certificate is None else max(residuals(certificate.kkt).values())


def estimate(
    form: Form, alpha: Vector, w: Vector | None, scores: Vector, run: Run
) -> tuple[Point, Bounds]:
    """Return the point with its best b, and P and D by a solver's own scores, taking v as w."""
    point = form.completed(alpha, w, scores)
    b = point.b + form.offset(w)
    half = form.penalty_at(alpha, w, scores)
    ray = form.loss.anticipated(form.ray(half, form.margins(scores, b), b), alpha)
    return point, bounds(form, run.reference, ray, alpha, half, stretch=_ESTIMATED_STRETCH)


def _judged(form: Form, point: Point, run: Run) -> Answer:
    return Answer(point, *judge(form, run.reference, point, run.tol, strict=True))


def checked(form: Form, point: Point, run: Run) -> Answer:
    """Return the point, or a widened one if that is better, with its strict certificate.

    The kernel's validity is taken as tested elsewhere.
    """
    answer = _judged(form, point, run)
    at = answer.at
    if at is None or answer.ok:
        return answer
    # Under a large C, a margin that is short by one rounding error costs more than stretching
    # (w, b) until the rows on the margin clear it by their allowance.
    ray = form.ray(at.penalty.value, at.margins - _CLEARANCE * at.errors, at.b)
    t = form.loss.best_stretch(ray, _WIDEN_UP_TO)
    alpha, w = (t * point.alpha, None) if point.w is None else (point.alpha, t * point.w)
    if t == 1 or (alpha > form.u).any():
        return answer
    wider = Point(alpha, t * point.b, w)
    return better(_judged(form, wider, run), answer)


def enclosing(form: Form, answer: Answer, run: Run) -> Answer:
    """Raise b by the last error, so that the rows on a region's boundary count as inside it."""
    point, at = answer.point, answer.at
    if at is None:
        return answer
    short = _CLEARANCE * (at.errors + form.p_error) - form.p - at.margins
    raised = point._replace(b=point.b + short[point.alpha < form.u].max(initial=0))
    inside = _judged(form, raised, run)
    return inside if inside.shortfall <= max(run.tol, _DEARER * answer.shortfall) else answer


def better(new: Answer, old: Answer | None) -> Answer:
    """Return the answer that is nearer to certified."""
    if old is not None and old.shortfall == new.shortfall == math.inf:
        return old if old.residual < new.residual else new
    return new if old is None or not old.shortfall < new.shortfall else old
