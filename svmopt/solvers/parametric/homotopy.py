"""Keep the multipliers optimal while their bounds u move along a line.

Write zᵢ = −pᵢ − yᵢf(xᵢ) − rᵢαᵢ for D's slope in αᵢ. The multipliers of a basis keep z = 0, and
every other keeps its share of its bound. All then move in straight lines until an *event*: a member
meets a bound and leaves, or another's z reaches 0 and it joins.

A row that depends on the basis has a constant z, so it need never join, and the system stays
regular on repeated rows and singular kernels. Tied events are taken one at a time, lowest index
first. With an empty basis b is loose, and jumps to the nearest row that can keep Σ αᵢyᵢ = 0.

Each step is that of Hastie, Rosset, Tibshirani and Zhu (JMLR 5, 2004): find the direction and the
next event, move there, and update the sets. Nothing here is trusted: the caller checks each point.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from svmopt.base.arrays import PAIRWISE, Index, Mask, Matrix, Vector
from svmopt.checks.evaluation import Evaluation, lengths
from svmopt.checks.feasibility import repair
from svmopt.solvers.run import Run
from svmopt.standard.form import Form, Point

if TYPE_CHECKING:
    from svmopt.solvers.parametric.basis import Basis

_NOISE = 4 * PAIRWISE  # of the terms of a rate: a smaller one is taken for 0
_CACHED = 2**24  # values of K that are kept: 128 MB
_STILL = 1e-12  # of the way so far: an event this near is a tie
_MOST_TIES = 20  # events in one place for each multiplier, past which they may be a cycle


class _Direction(NamedTuple):
    """The rates of change, for each unit of t."""

    u: Vector
    alpha: Vector
    z: Vector
    b: float


class _Event(NamedTuple):
    j: int  # the multiplier that joins or leaves
    basis: "Basis"  # afterwards
    leaves: bool
    at_upper: bool = False  # whether it leaves at its bound u, and not at 0


class _Carried:
    """The rates of β = yα outside the basis, where the bounds carry it, and their effect Kβ."""

    def __init__(self, form: Form, beta: Vector) -> None:
        self.form, self.beta, self.length = form, beta, lengths(form)[form.row]  # ‖φᵢ‖
        self._most = 0.0  # the greatest mass since `effect` was computed afresh
        self._recompute()

    def set(self, j: int, rate: float, line: Callable[[int], Vector]) -> None:
        """Change one rate."""
        if change := rate - self.beta[j]:
            self.beta[j] += change
            self.effect += change * line(j)
            mass = self._mass()
            self._most = max(self._most, mass)
            if mass < self._most / 2:  # or old rounding would swamp what is left
                self._recompute()

    def _recompute(self) -> None:
        self.effect, self._most = self.form.scores(self.form.y * self.beta, None), self._mass()

    def _mass(self) -> float:
        return float(abs(self.beta) @ self.length)


@dataclass
class Homotopy:
    """An optimum of the form with the bounds u; b is for the centred rows."""

    form: Form
    line: Callable[[int], Vector]  # of K
    basis: "Basis"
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
        from svmopt.solvers.parametric.basis import Basis  # Numba is loaded on first use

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
        share = np.divide(self.alpha, self.u, np.zeros(len(speed)), where=speed != 0)
        share[self.basis.members] = 0
        carried, ties = _Carried(self.form, self.form.y * speed * share), 0
        while ties < _MOST_TIES * len(speed) and not run.expired():
            if side := self._unbalanced(carried):
                event, moved = self._jump(side)
                if event is None:
                    return
            else:
                rates = self._direction(speed, carried)
                event, moved = self._next_event(rates, end - t)
                self._move(rates, moved, event)
                if event is None:
                    yield end
                    return
                if moved > _STILL * t:
                    ties = 0
                t = min(t + moved, end)
            if moved:
                yield t
            self._update_sets(event, speed, carried)
            ties += 1

    def _direction(self, speed: Vector, carried: _Carried) -> _Direction:
        """Return the rates that keep z = 0 in the basis, and Σβ as it is."""
        form, basis, length = self.form, self.basis, carried.length
        free, b = basis.step(-carried.effect[basis.members], -carried.beta.sum())
        beta = carried.beta.copy()
        beta[basis.members] = free
        f = carried.effect + b + free @ basis.lines
        noise = _NOISE * (abs(beta) @ length) * length + _NOISE * abs(b)
        f *= abs(f) > noise
        alpha = form.y * beta
        return _Direction(speed, alpha, -form.y * f - form.ridge * alpha, b)

    def _next_event(self, rates: _Direction, most: float) -> tuple[_Event | None, float]:
        """Return the first event and the wait for it; None and `most` if none comes sooner."""
        members = self.basis.members
        to_zero, to_upper = self._waits_to_leave(rates)
        waits = self._waits_to_join(rates)
        waits[members] = np.minimum(to_zero, to_upper)
        waits = np.maximum(waits, 0)
        while True:
            j = int(waits.argmin())
            if not waits[j] < most:
                return None, min(waits[j], most)
            if j in members:
                k = (members == j).argmax()
                at_upper = to_upper[k] < to_zero[k]
                return _Event(j, self.basis.without(j), leaves=True, at_upper=at_upper), waits[j]
            if event := self._joining(j):
                return event, waits[j]
            waits[j] = np.inf

    def _waits_to_join(self, rates: _Direction) -> Vector:
        """Return when each z reaches 0, if its multiplier could then move."""
        may_join = ((rates.z > 0) & self._may_rise()) | ((rates.z < 0) & (self.alpha > 0))
        return np.where(may_join, -self.z / rates.z, np.inf)

    def _waits_to_leave(self, rates: _Direction) -> Matrix:
        """Return when each member reaches 0, and below that, when it reaches u.

        This is not the ratio test of `active_set`: the bounds move, and every wait is needed.
        """
        members = self.basis.members
        alpha, rate = self.alpha[members], rates.alpha[members]
        room = np.array([alpha, self.u[members] - alpha])
        closing = np.array([-rate, rate - rates.u[members]])
        return np.where(closing > _NOISE * abs(rates.alpha).sum(), room / closing, np.inf)

    def _move(self, rates: _Direction, wait: float, event: _Event | None) -> None:
        """Move along a direction, and put a multiplier that then leaves exactly on its bound."""
        self.u = self.u + wait * rates.u
        self.z = self.z + wait * rates.z
        self.b = self.b + wait * rates.b
        self.alpha = np.minimum(np.maximum(self.alpha + wait * rates.alpha, 0), self.u)
        if event and event.leaves:
            self.alpha[event.j] = self.u[event.j] if event.at_upper else 0

    def _update_sets(self, event: _Event, speed: Vector, carried: _Carried) -> None:
        """Let a multiplier join or leave the basis. One that is left at its bound moves with it."""
        j, self.basis = event.j, event.basis
        follows_bound = event.leaves and self.alpha[j] > 0
        carried.set(j, self.form.y[j] * speed[j] if follows_bound else 0.0, self.line)

    def _unbalanced(self, carried: _Carried) -> float:
        """Return the sign of the rate that Σβ lacks, if no member can make it up; else 0."""
        if not self.basis.rho or len(self.basis.members):
            return 0.0
        missing = -carried.beta.sum()
        return np.sign(missing) if abs(missing) > _NOISE * abs(carried.beta).sum() else 0.0

    def _jump(self, side: float) -> tuple[_Event | None, float]:
        """Move b to the nearest row whose β can go to that side. Return its event, and b's step."""
        y = self.form.y
        able = np.where(y == side, self._may_rise(), self.alpha > 0)
        distances = np.where(able, -side * y * self.z, np.inf)
        j = int(distances.argmin())
        if not (distance := max(distances[j], 0)) < np.inf:
            return None, 0
        self.b, self.z = self.b - side * distance, self.z + side * distance * y
        return self._joining(j), distance

    def _may_rise(self) -> Mask:
        """Say which multipliers have room, and would not just cancel another of their row."""
        form = self.form
        return (self.alpha < self.u) & (form.y * form.net(self.alpha)[form.row] >= 0)

    def _joining(self, j: int) -> _Event | None:
        """Return the event in which j joins; None if its row depends on the basis."""
        basis = self.basis.with_row(j, self.line(j), self.form.ridge[j])
        return basis and _Event(j, basis, leaves=False)


def point_at(form: Form, alpha: Vector, b: float) -> Point:
    """Return a homotopy's numbers as a point of the form that they have reached."""
    alpha = repair(form, alpha)
    w = form.weights(alpha)
    return Point(alpha, np.full(len(form.delta), b - form.offset(w)), w)
