"""Certified points along the path, near enough that the straight lines between them are too."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, repeat
from typing import NamedTuple

import numpy as np

from svmopt.base.arrays import Matrix, Vector
from svmopt.base.errors import NotOptimalError
from svmopt.checks.evaluation import Evaluation
from svmopt.checks.judge import examine, judge
from svmopt.checks.stacked import Evaluations, examine_stack
from svmopt.solvers.parametric.homotopy import Homotopy, point_at
from svmopt.solvers.run import Run, Start
from svmopt.solving.methods import METHODS
from svmopt.solving.parametric.forms import Forms
from svmopt.standard.form import Form, Point
from svmopt.standard.stack import Stack

_BATCH = 2**15  # multipliers that are checked at once, and stay in the processor's cache
_STRIDE = 1e-6  # of C: the least by which a fresh solve tries to pass a place of doubt
_SHORTEST = 1e-10  # of C: two optima this close must join, unless rounding is in the way
_MOST_FAILURES = 8  # solves that are not certified, after which rounding is taken to have won


class Knot(NamedTuple):
    """A point at some C, and what the checker found."""

    C: float
    ok: bool
    allowed: float  # the gap that the tolerance comes to
    share: Vector  # α/u, which stays the same while a row stays off the margin
    b: Vector
    rooms: Vector  # α, and then u − α
    slacks: Vector  # the most that each row may be beyond its margin, and then within it
    w: Vector | None  # unless it is just v(α)


def are_joined(one: Knot, other: Knot) -> bool:
    """Say whether two knots, and the line between them, are certified.

    Let Gᵢⱼ be the complementarity of knot i's multipliers and costs with knot j's margins. As the
    hinge is convex, a share θ of the way the gap is at most
    (1 − θ)²G₀₀ + θ(1 − θ)(G₀₁ + G₁₀) + θ²G₁₁.
    """
    crossed = one.rooms @ other.slacks + other.rooms @ one.slacks
    return one.ok and other.ok and crossed <= 2 * one.allowed**0.5 * other.allowed**0.5


@dataclass(frozen=True)
class Tracer:
    """Follows the path, and wherever a step is in doubt solves afresh just beyond it."""

    forms: Forms
    tol: float
    run: Run

    def knots(self, low: float, high: float) -> Iterator[Knot]:
        """Yield joined knots in order. Raise NotOptimalError if they end before `high`."""
        (last, homotopy), stride, failures = self._solved(low, None), _STRIDE, 0
        if not last.ok:
            raise self._failure(last)
        yield last
        while high > last.C:
            goal = restart = last.C
            for knot in self._followed(homotopy, last.C, high):
                if not are_joined(last, knot):
                    goal = knot.C
                    break
                yield (last := knot)
            if high == last.C:
                break
            if self.run.expired():
                raise NotOptimalError("its time_limit was over")
            stride = _STRIDE if restart * (1 + stride) < last.C else 2 * stride
            knot, homotopy = self._solved(min(max(goal, last.C * (1 + stride)), high), last)
            while not are_joined(last, knot):
                failures += not knot.ok
                near = knot.C / last.C < 1 + _SHORTEST
                if near or failures > _MOST_FAILURES or self.run.expired():
                    raise self._failure(knot)
                knot, homotopy = self._solved(last.C**0.5 * knot.C**0.5, last)
            stride = knot.C / last.C - 1
            yield (last := knot)

    def _followed(self, homotopy: Homotopy, low: float, high: float) -> Iterator[Knot]:
        """Yield a knot at each event. They are checked in batches, which grow while they pass."""
        events = homotopy.follow(homotopy.u / low, low, high, self.run)
        points, size = ((C, homotopy.alpha, homotopy.u, homotopy.b) for C in events), 1
        while batch := list(islice(points, size)):
            C, alpha, u, b = (np.array(x) for x in zip(*batch, strict=True))
            share = _share(alpha, u)
            if stack := self.forms.stacked(C):
                yield from self._together(C, stack, share * stack.u, b[:, None])
            else:
                yield from map(self._alone, C.tolist(), share, b)
            size = min(2 * size, _BATCH // u.shape[1] + 1)

    def _alone(self, C: float, share: Vector, b: float) -> Knot:
        form = self.forms(C)
        knot, _ = self.examined(C, form, point_at(form, share * form.u, b))
        return knot._replace(w=None)

    def _solved(self, C: float, near: Knot | None) -> tuple[Knot, Homotopy]:
        form = self.forms(C)
        run = replace(self.run, history=[], route=[], reference=self.forms.reference(form))
        start = near and Start(near.share * form.u)
        point = METHODS["auto"].run(self.forms.problem_at(C), form, run, start).point
        alpha = form.split(form.net(point.alpha))  # as a Solution has it, with none that cancel
        knot, at = self.examined(C, form, point._replace(alpha=alpha))
        if near and not (knot.ok or run.expired()):  # what cancels in v may have grown with C
            return self._solved(C, None)
        return knot, Homotopy.at(form, at)

    def examined(self, C: float, form: Form, point: Point) -> tuple[Knot, Evaluation]:
        """Check a point."""
        findings = examine(form, self.forms.reference(form), point, strict=True)
        ok, allowed = findings.passes(self.tol), float(self.tol * findings.found.scale)
        share, (rooms, slacks) = _share(point.alpha, form.u), _rooms_and_slacks(form, findings.at)
        return Knot(float(C), ok, allowed, share, point.b, rooms, slacks, point.w), findings.at

    def _together(self, C: Vector, stack: Stack, alpha: Matrix, b: Matrix) -> Iterator[Knot]:
        found = examine_stack(stack, self.forms.least, alpha, b)
        numbers = C.tolist(), found.passes(self.tol).tolist(), (self.tol * found.scale).tolist()
        vectors = _share(alpha, stack.u), b, *_rooms_and_slacks(stack, found.at)
        return map(Knot, *numbers, *vectors, repeat(None))

    def _failure(self, knot: Knot) -> NotOptimalError:
        form = self.forms(knot.C)
        point = Point(knot.share * form.u, knot.b, knot.w)
        reference = self.forms.reference(form)
        why = "; ".join(judge(form, reference, point, self.tol, strict=True)[0].failures)
        return NotOptimalError(f"at C = {knot.C:.6g}, {why or 'rounding hides the next step'}")


def _rooms_and_slacks(form: Form | Stack, at: Evaluation | Evaluations) -> tuple[Vector, Vector]:
    slack, errors = at.margins + form.p, at.errors + form.p_error
    slacks = np.hstack([np.where(form.u > 0, errors + x, 0) for x in (slack, -slack)])
    return np.hstack([at.feasible, form.u - at.feasible]), slacks.clip(0)


def _share(alpha: Vector, u: Vector) -> Vector:
    return np.divide(alpha, u, np.zeros_like(u), where=u > 0)
