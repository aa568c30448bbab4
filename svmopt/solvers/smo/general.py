"""SMO on a dual with any equations Eβ + e = 0 beside its groups.

The equations are held by an augmented Lagrangian: ½ρ‖Eβ + e‖² is a few more explicit features, and
their multipliers move the targets after each stage.

A multiplier with an infinite bound and no ridge belongs to a constraint that is not a cost. The
answer must meet it, so those multipliers are polished, or else aimed a little inside.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmopt.base.arrays import EPSILON, Mask, Rows, Vector, lower_median, ratio, squared_norms
from svmopt.gram.mixed import MixedGram
from svmopt.solvers.run import Run
from svmopt.solvers.smo.polish import polish
from svmopt.solvers.smo.signed import Signed
from svmopt.solvers.smo.stages import AIM, stages
from svmopt.solvers.smo.state import State
from svmopt.solvers.stall import Stall

_STIFFNESS = 1.0  # of a typical Kᵢᵢ: what the equations add to it at first
_STIFFER, _STIFFEST = 10.0, 1e8  # factors of ρ: at a time, and in all
_SOLVED, _SLOW = 0.1, 0.25  # ρ rises if the rest of the gap is this small, and theirs falls less
_INSIDE = 0.3  # of the gap that is allowed: what aiming inside the constraints may cost
_PATIENCE = 12  # stages without progress that make a stall
_RUNAWAY = 50  # times the targets: rounding this large in the scores means that β has run off


@dataclass(frozen=True, eq=False)
class General:
    """A signed dual whose groups each sum to 0, with further equations.

    The last group holds the multipliers that have no group of their own. Its last member takes up
    their sum, and has no other effect.
    """

    signed: Signed
    gram: MixedGram  # the signed dual's own
    E: Rows
    e: Vector
    least: Vector  # the bounds before the groups' sums tightened them
    most: Vector
    constant: float  # of the objective

    @property
    def unit(self) -> float:
        """A typical target."""
        return lower_median(abs(self.signed.targets[self.signed.targets != 0])) or 1.0

    @property
    def curvature(self) -> float:
        """A typical Kᵢᵢ."""
        return lower_median(self.gram.diagonal[self.gram.diagonal > 0]) or 1.0


class Iterate(NamedTuple):
    """Multipliers, and the primal numbers that go with them: the gradient is to be 0 when free."""

    beta: Vector
    intercepts: Vector  # one for each group, taken off its members' gradients
    prices: Vector  # one for each equation; Eᵀ @ prices is added to the gradient


def best_intercepts(dual: General, beta: Vector, gradient: Vector) -> Vector:
    """Return the middle of each group's interval, moved to meet the constraints in it."""
    signed, group = dual.signed, dual.signed.group

    def ends(rising: Mask, falling: Mask) -> tuple[Vector, Vector]:
        up, down = np.where(rising, gradient, -np.inf), np.where(falling, -gradient, -np.inf)
        return signed.greatest(up, group), -signed.greatest(down, group)

    most, least = ends(beta < signed.upper, beta > signed.lower)
    most, least = np.where(np.isinf(most), least, most), np.where(np.isinf(least), most, least)
    middle = np.where(np.isfinite(most), most / 2 + least / 2, 0)
    floor, ceiling = ends(*_unbounded(dual))
    intercepts = np.where(floor <= ceiling, middle.clip(floor, ceiling), floor / 2 + ceiling / 2)
    intercepts[-1] = 0
    return intercepts


def _unbounded(dual: General) -> tuple[Mask, Mask]:
    """Return whose gradient must not be positive, and whose must not be negative."""
    hard = dual.signed.ridge == 0
    return hard & np.isinf(dual.most), hard & np.isinf(dual.least)


class _Measures(NamedTuple):
    """The parts of P − D, by the running residuals."""

    dual: float
    slackness: float  # what the multipliers would gain, each moved alone
    equations: float  # what the equations' residuals are worth
    violation: float  # the worst of a constraint that is not a cost
    weight: float  # the sum of those constraints' multipliers

    @property
    def gap(self) -> float:
        return self.slackness + self.equations + self.violation * self.weight


class GeneralSMO:
    """Yields iterates whose estimated gap is within tolerance, and at last the one it ends at."""

    def __init__(
        self, dual: General, run: Run, scale: Callable[[float], float], start: Iterate | None = None
    ) -> None:
        self.dual, self.run, self.scale = dual, run, scale
        self._warm, self._aim = start is not None, np.zeros(dual.gram.n)
        self._rising, self._falling = _unbounded(dual)
        self._rising[-1] = self._falling[-1] = False
        self._rho = _STIFFNESS * dual.curvature * np.diff(dual.E.indptr) / squared_norms(dual.E)
        self._stiffened, self._wanted = 1.0, 1.0
        self._unit = dual.unit
        if start is None:
            self._restart(np.zeros(dual.gram.n), np.zeros(len(dual.e)))
        else:
            self._restart(start.beta, start.prices)

    def _restart(self, beta: Vector, prices: Vector) -> None:
        """Make the state for the present ρ, in which these are the equations' multipliers."""
        dual = self.dual
        gram = dual.gram.with_features(dual.E.T @ sparse.diags_array(np.sqrt(self._rho)))
        self._centre = prices + self._rho * (dual.E @ beta + dual.e)
        targets = dual.signed.targets + self._aim + (self._centre - self._rho * dual.e) @ dual.E
        self.state = State(replace(dual.signed, gram=gram, targets=targets), beta)
        self._stages = stages(self.state, self.run, lambda: self._wanted, warm=self._warm)

    @property
    def _excess(self) -> Vector:
        return self.dual.E @ self.state.beta + self.dual.e

    def iterate(self) -> Iterate:
        """Return the present point."""
        gradient = self.state.gradient(np.arange(len(self._aim))) - self._aim
        intercepts = best_intercepts(self.dual, self.state.beta, gradient)
        return Iterate(self.state.beta.copy(), intercepts, self._centre - self._rho * self._excess)

    def _measured(self, at: Iterate) -> _Measures:
        dual, signed, beta = self.dual, self.dual.signed, at.beta
        residual = self.state.residual - self._aim
        own = residual - at.prices @ dual.E
        value = dual.constant + np.sum(beta * (own + signed.targets - signed.ridge * beta)) / 2
        gradient = residual - signed.ridge * beta - at.intercepts[signed.group]
        gradient[-1] = 0
        violated = (self._rising & (gradient > 0)) | (self._falling & (gradient < 0))
        free_step = np.where((gradient == 0) | violated, 0, gradient / signed.ridge)
        step = free_step.clip(dual.least - beta, dual.most - beta)
        excess = self._excess
        return _Measures(
            float(value),
            float(np.sum(step * (gradient - signed.ridge * step / 2))),
            float(abs(excess) @ np.maximum(abs(at.prices), self._rho * abs(excess))),
            float(abs(gradient[violated]).max(initial=0)),
            float(self._distances()[self._rising | self._falling].sum()),
        )

    def _distances(self) -> Vector:
        """Return how far each multiplier is from a finite bound, or else from 0."""
        dual = self.dual
        bound = np.where(np.isfinite(dual.least), dual.least, np.nan_to_num(dual.most, posinf=0))
        return abs(self.state.beta - bound)

    def iterates(self, patience: int, checks: int) -> Iterator[Iterate]:
        """Go on until `checks` iterates are rejected, or `patience` stages bring no factor of 2."""
        run, stall, crawl, last = self.run, Stall(), Stall(brisk=True), math.inf
        while next(self._stages, False) is None and not run.expired():
            found = self._measured(at := self.iterate())
            scale = self.scale(found.dual + found.gap)
            run.record(found.dual + found.gap, found.dual)
            gap = max(ratio(found.gap, scale), found.violation / self._unit)
            self._wanted = AIM * run.tol / max(gap, run.tol)
            if not self._rounding <= _RUNAWAY * self._unit:
                break
            if gap <= run.tol:
                if found.violation and not self._met(found, scale):
                    continue
                yield self.iterate()
                if not (checks := checks - 1):
                    return
                self.state.recompute()  # the checker did not confirm the running residuals
                self._wanted = AIM * AIM
            if stall.after(_PATIENCE, gap, found.dual) or crawl.after(patience, gap, found.dual):
                break
            size = float(self._rho @ self._excess**2) ** 0.5
            is_slow = found.slackness < _SOLVED * found.equations and size > _SLOW * last
            self._update_prices(at.prices, stiffen=is_slow and gap > run.tol)
            last = size
        yield self.iterate()

    @property
    def _rounding(self) -> float:
        """About how far rounding moves a score."""
        state = self.state
        return EPSILON * float(np.sum(abs(state.beta) * state.lengths) * state.lengths.max())

    def _update_prices(self, prices: Vector, *, stiffen: bool) -> None:
        if stiffen and self._stiffened < _STIFFEST:
            self._rho, self._stiffened = _STIFFER * self._rho, _STIFFER * self._stiffened
            self._warm = False
            self._restart(self.state.beta, prices)
            next(self._stages)
        self.state.raise_targets((prices - self._centre) @ self.dual.E)
        self._centre = prices

    def _met(self, found: _Measures, scale: float) -> bool:
        """Try to meet the constraints to rounding. If that fails, aim inside them from now on."""
        state, hard = self.state, self._rising | self._falling
        hard[-1] = True
        polish(state, self.run, state.free[hard[state.free]])
        rounding = self._rounding + EPSILON * self._unit
        if self._aim.any() or self._measured(self.iterate()).violation <= rounding:
            return True
        inside = min(ratio(_INSIDE * self.run.tol * scale, found.weight), self.run.tol * self._unit)
        self._aim = inside * (1.0 * self._rising - self._falling)
        state.raise_targets(self._aim)
        self._wanted = AIM * inside / (found.violation + inside)
        return not self._aim.any()
