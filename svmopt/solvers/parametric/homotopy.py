"""Keep the multipliers optimal while their bounds u move along a line.

Write zᵢ = −pᵢ − yᵢf(xᵢ) − rᵢαᵢ for D's slope in αᵢ. The multipliers of a basis keep z = 0, and
every other keeps its share of its bound. All then move in straight lines until an *event*: a member
meets a bound and leaves, or another's z reaches 0 and it joins.

A row that depends on the basis has a constant z, so it need never join, and the system stays
regular on repeated rows and singular kernels. Tied events are taken one at a time, lowest index
first. With an empty basis b is loose, and jumps to the nearest row that can keep Σ αᵢyᵢ = 0.

Nothing here is trusted: the caller checks each point.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from svmopt.base.arrays import PAIRWISE, Index, Mask, Vector
from svmopt.checks.evaluation import Evaluation, lengths
from svmopt.checks.feasibility import repair
from svmopt.solvers.parametric.basis import Basis
from svmopt.solvers.run import Run
from svmopt.standard.form import Form, Point

_NOISE = 4 * PAIRWISE  # of the terms of a rate: a smaller one is taken for 0
_CACHED = 2**24  # values of K that are kept: 128 MB
_STILL = 1e-12  # of the way so far: an event this near is a tie
_MOST_TIES = 20  # events in one place for each multiplier, past which they may be a cycle


class _Event(NamedTuple):
    j: int  # the multiplier that joins or leaves
    basis: Basis  # afterwards


@dataclass
class Homotopy:
    """An optimum of the form with the bounds u; b is for the centred rows."""

    form: Form
    line: Callable[[int], Vector]  # of K
    basis: Basis
    u: Vector
    alpha: Vector
    z: Vector
    b: float

    @classmethod
    def at(cls, form: Form, at: Evaluation) -> "Homotopy":
        """Start from a point that the checker has evaluated."""
        alpha, gram = at.feasible, form.gram
        z = -form.p - at.margins - form.ridge * alpha
        room = np.minimum(alpha, form.u - alpha) / (alpha.max() or 1)
        basis = Basis.among(form, np.flatnonzero(room * abs(at.margins[form.rows]).max() > abs(z)))
        line = lru_cache(_CACHED // len(z))(lambda j: gram.block(form.row[[j]], form.row)[0])
        return cls(form, line, basis, form.u, alpha, z, at.b.sum())

    def without(self, dropped: Index, run: Run) -> "Homotopy | None":
        """Return the optimum with some multipliers brought down to 0, unless it got stuck."""
        new, speed = replace(self, u=self.u.copy(), z=self.z.copy()), np.zeros(len(self.u))
        for j in np.intersect1d(dropped, self.basis.members):
            new.basis = new.basis.without(j)
        new.u[dropped], speed[dropped] = self.alpha[dropped], -self.alpha[dropped]
        new.z[dropped] = np.inf  # which holds them to their falling bounds
        return new if 1 in new.follow(speed, 0, 1, run) else None

    def follow(self, speed: Vector, t: float, end: float, run: Run) -> Iterator[float]:
        """Move u by `speed` for each unit of t. Yield t at each event, and `end` if it is met."""
        form, length = self.form, lengths(self.form)[self.form.row]
        carried = form.y * speed * np.divide(self.alpha, self.u, 0 * speed, where=speed != 0)
        carried[self.basis.members] = 0  # the rate of β = yα outside the basis
        most, ties = np.inf, 0
        while ties < _MOST_TIES * len(speed) and not run.expired():
            if (mass := float(abs(carried) @ length)) < most / 2:  # or old rounding swamps the rest
                push, most = form.scores(form.y * carried, None), 0
            most, basis, missing = max(most, mass), self.basis, -carried.sum()
            if basis.rho and not len(basis.R) and abs(missing) > _NOISE * abs(carried).sum():
                event, moved = self._jump(np.sign(missing))
            else:
                free, b_rate = basis.step(-push[basis.members], missing)
                rate, f_rate = carried.copy(), push + b_rate + free @ basis.lines
                rate[basis.members] = free
                f_rate *= abs(f_rate) > _NOISE * (abs(rate) @ length) * length + _NOISE * abs(
                    b_rate
                )
                event, moved = self._advance(speed, form.y * rate, f_rate, b_rate, end - t)
                ties, t = 0 if moved > _STILL * t else ties, min(t + moved, end)
                if event is None:
                    yield end
            if event is None:
                return
            if moved:
                yield t
            (j, self.basis), ties = event, ties + 1
            full = len(self.basis.R) < len(basis.R) and self.alpha[j] > 0
            if change := full * form.y[j] * speed[j] - carried[j]:
                push, carried[j] = push + change * self.line(j), carried[j] + change

    def _advance(
        self, speed: Vector, rate: Vector, f_rate: Vector, b_rate: float, most: float
    ) -> tuple[_Event | None, float]:
        """Go to the next event, if it comes within `most`. Return it, and the way there."""
        alpha, u, own = self.alpha, self.u, self.basis.members
        z_rate = -self.form.y * f_rate - self.form.ridge * rate
        may_join = ((z_rate > 0) & self._may_rise()) | ((z_rate < 0) & (alpha > 0))
        waits = np.where(may_join, -self.z / z_rate, np.inf)
        ways = np.array([alpha[own], u[own] - alpha[own]])  # to 0, and to the bound
        closing = np.array([-rate[own], rate[own] - speed[own]])
        ends = np.where(closing > _NOISE * abs(rate).sum(), ways / closing, np.inf)
        waits[own] = np.minimum(*ends)
        waits, event = np.maximum(waits, 0), None
        while (wait := waits[j := int(waits.argmin())]) < most and not (event := self._event(j)):
            waits[j] = np.inf
        wait = min(wait, most)
        self.u, self.z, self.b = u + wait * speed, self.z + wait * z_rate, self.b + wait * b_rate
        self.alpha = np.minimum(np.maximum(alpha + wait * rate, 0), self.u)
        if event and len(event.basis.R) < len(own):
            self.alpha[j] = self.u[j] if ends[:, own == j].argmin() else 0
        return event, wait

    def _jump(self, side: float) -> tuple[_Event | None, float]:
        """Move b to the nearest row whose β can go to that side. Return its event, and b's step."""
        y = self.form.y
        able = np.where(y == side, self._may_rise(), self.alpha > 0)
        distances = np.where(able, -side * y * self.z, np.inf)
        j = int(distances.argmin())
        if not (distance := max(distances[j], 0)) < np.inf:
            return None, 0
        self.b, self.z = self.b - side * distance, self.z + side * distance * y
        return self._event(j), distance

    def _may_rise(self) -> Mask:
        """Say which multipliers have room, and would not just cancel another of their row."""
        form = self.form
        return (self.alpha < self.u) & (form.y * form.net(self.alpha)[form.row] >= 0)

    def _event(self, j: int) -> _Event | None:
        """Return the event in which j leaves or joins; None if it cannot join."""
        if j in self.basis.members:
            return _Event(j, self.basis.without(j))
        basis = self.basis.with_row(j, self.line(j), self.form.ridge[j])
        return basis and _Event(j, basis)


def point_at(form: Form, alpha: Vector, b: float) -> Point:
    """Return a homotopy's numbers as a point of the form that they have reached."""
    alpha = repair(form, alpha)
    w = form.weights(alpha)
    return Point(alpha, np.full(len(form.delta), b - form.offset(w)), w)
