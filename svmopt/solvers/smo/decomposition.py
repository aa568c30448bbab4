"""Two-level SMO: optimise a small working set on its dense block, then update every residual."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from svmopt.base.arrays import Index, Vector
from svmopt.solvers.run import Run
from svmopt.solvers.smo.cache import RowCache
from svmopt.solvers.smo.conjugate import conjugate_descent
from svmopt.solvers.smo.nystroem import Preconditioner
from svmopt.solvers.smo.pairs import pair_steps
from svmopt.solvers.smo.state import State

_WORKING_SET = 512  # rows whose block, 2 MB, stays near the processor
WHOLE = 1280  # up to this many active rows are one working set
_OVERSHOOT = 1.4  # a working set's step is stretched, as in successive over-relaxation
_INNER = 0.2  # of the worst violation: how far a working set is optimised
# The least of the worst violation that a sweep leaves: at first, once settled, and on one block.
_SHALLOW, _DEEP, _DEEPEST = 0.1, 1e-3, 1e-5
_POLISHED = 2e-4  # the same for conjugate gradients: what float32 can still resolve
_STEPS_PER_ROW = 10  # more than this in one block means ill-conditioning, which the polish cures
_VISITS = 20  # times that a sweep may go through its active rows
_MARGIN = 0.3  # times the worst violation: a row this far inside its bound is left out
_BUSY = 0.75  # with this share of the active rows free, each will move many times
_RESERVE = 200  # further rows kept active, since a sweep pushes some across their margins
_RESERVE_SHARE = 0.1  # the same, for each free row; one that is missed costs a new cache
_SPARE = 1.3  # a cache is kept while it covers no more than this many times the active rows
_PAUSE_WORK = 1e11  # a few seconds, after which a sweep stops to have the gap measured
_STEP_WORK = 40  # multiplications that take as long as one row's part in a pair step
_ROUND_WORK = 1e7  # the same for choosing a working set


class Sweep(NamedTuple):
    """How a sweep went."""

    stuck: bool  # whether it ran out of steps before reaching its target
    price: float  # the multiplications that it took to cut the worst violation by a factor of e


class Decomposition:
    """Sweeps of SMO, and of conjugate gradients, over the rows that are not settled at a bound."""

    def __init__(self, state: State, run: Run) -> None:
        self.state, self.run = state, run
        self.cache: RowCache | None = None
        self._inverse: Preconditioner | None = None
        size = min(run.cache_size * 2**20 / 4, len(state.beta) ** 2)
        self._memory = np.empty(int(size), np.float32)  # pages are taken as they are first written

    def sweep(self, wanted: float, *, settled: bool, most: float = math.inf) -> Sweep:
        """Cut the worst violation towards `wanted` times itself, in a bounded number of steps.

        Until the free set has `settled`, a large sweep stops early, so that more rows can be left
        out. It is stuck if it takes more than `most` multiplications.
        """
        state, violation = self.state, self.state.worst_violations()
        if not violation.max() > 0:
            return Sweep(False, math.inf)
        cache = self._shrink(violation)
        whole = len(state.beta) <= WHOLE
        deep = settled or len(cache.active) <= WHOLE
        reduction = max(wanted, _DEEPEST if whole else _DEEP if deep else _SHALLOW)
        target = reduction * violation.max()
        if len(state.free) > _BUSY * len(cache.active):
            cache.patience = cache.least_patience
        with self._on_active_rows(cache, target):
            stuck = not self._descend(cache, target, most)
        return Sweep(stuck, cache.work / -math.log(reduction))

    def polish(self, wanted: float, *, patient: bool) -> bool:
        """Do the same by conjugate gradients; return whether they reached their target."""
        violation = self.state.worst_violations()
        if not violation.max() > 0:
            return True
        cache, target = self._shrink(violation), max(wanted, _POLISHED) * violation.max()
        self._inverse = self._inverse or Preconditioner(self.state, cache.active)
        with self._on_active_rows(cache, target):
            return conjugate_descent(cache, self._inverse, target, self.run, patient=patient)

    @contextmanager
    def _on_active_rows(self, cache: RowCache, target: float) -> Iterator[None]:
        """Sharpen the active rows' residuals for a descent, and afterwards update the others."""
        state, everyone = self.state, np.arange(len(self.state.beta))
        state.sharpen(cache.active, target)
        before, gradient = state.beta.copy(), state.gradient(everyone)
        cache.work, cache.error = 0, 0
        yield
        state.error[cache.active] += cache.error
        if not self.run.expired() or state.w is not None:  # w must follow, and costs little
            moved = np.flatnonzero(state.beta != before)
            step, left_out = (state.beta - before)[moved], np.delete(everyone, cache.active)
            state.spread(moved, step, np.sum(step * gradient[moved]), left_out, target)

    def _shrink(self, violation: Vector) -> RowCache:
        """Choose the active rows, keeping the last choice and its cache if they will do."""
        near = int(np.count_nonzero(violation > -_MARGIN * violation.max()))
        reserve = max(_RESERVE, int(_RESERVE_SHARE * len(self.state.free)))
        active = np.sort(_strongest(violation, near + reserve))
        last = self.cache
        if (
            last is None
            or len(last.active) > _SPARE * len(active)
            or np.delete(violation, last.active).max(initial=0) > 0
        ):
            last = self.cache = RowCache(self.state, active, self._memory)
            self._inverse = None
        return last

    def _descend(self, cache: RowCache, target: float, most: float) -> bool:
        """Optimise working sets in turn; return False if the steps run out."""
        active, chosen = cache.active, cache.active[:0]
        if len(active) <= WHOLE:
            return self._optimise(cache, np.arange(len(active)), target)
        for _ in range(_VISITS * (len(active) // _WORKING_SET + 1)):
            up, down = self.state.violations(active)
            worst = max(up.max(), down.max())
            if worst <= target or self.run.expired():
                return True
            if cache.work > (most if most < math.inf else _PAUSE_WORK):
                return most == math.inf
            chosen = _working_set(up.copy(), down.copy(), chosen)
            partnered = self._partnered(active, chosen, up, down)
            self._optimise(cache, partnered, max(_INNER * worst, target / 2))
        return False

    def _partnered(self, active: Index, chosen: Index, up: Vector, down: Vector) -> Index:
        """Where groups are many, add the strongest row each way from those of the chosen rows."""
        signed = self.state.signed
        if signed.groups <= 2:
            return chosen
        group, parts = signed.group[active], [chosen]
        wanted = np.zeros(signed.groups, bool)
        wanted[group[chosen]] = True
        members = np.flatnonzero(wanted[group])
        for violations in (up[members], down[members]):
            best = members[
                violations == signed.greatest(violations, group[members])[group[members]]
            ]
            parts.append(best[np.unique(group[best], return_index=True)[1]])
        return np.unique(np.concatenate(parts))

    def _optimise(self, cache: RowCache, chosen: Index, target: float) -> bool:
        """Run SMO on some of the active rows, and update the residuals of all of them."""
        state, signed = self.state, self.state.signed
        chosen = chosen[np.argsort(signed.group[cache.active[chosen]], kind="stable")]
        these = cache.active[chosen]
        starts = np.flatnonzero(np.diff(signed.group[these], prepend=-1))[: signed.groups]
        edges = np.append(starts, len(these))
        beta, gradient, budget = (
            state.beta[these],
            state.gradient(these),
            _STEPS_PER_ROW * len(these),
        )
        bounds = state.lower[these], state.upper[these]
        whole = len(chosen) == len(cache.active)
        K = state.block(these, rough=cache.rough and not whole)
        stretch = 1 if whole else _OVERSHOOT
        gradient = stretch * gradient
        steps = pair_steps(K, gradient, beta, *bounds, edges, stretch * target, budget)
        step = beta - state.beta[these]
        state.beta[these] = beta
        if whole:
            state.residual[these] = gradient + signed.ridge[these] * beta
        else:
            state.residual[cache.active] -= cache.effect(chosen[step != 0], step[step != 0], target)
        cache.work += _ROUND_WORK + _STEP_WORK * steps * len(these)
        return steps < budget


def _strongest(violations: Vector, count: int) -> Index:
    """Return up to `count` rows that can move; the others' tied −∞ would slow the partition."""
    rows = np.flatnonzero(violations > -np.inf)
    return rows if len(rows) <= count else rows[np.argpartition(violations[rows], -count)[-count:]]


def _working_set(up: Vector, down: Vector, last: Index) -> Index:
    """Take the strongest violations each way, and keep the newer half of the last set."""
    kept = last[: _WORKING_SET // 2]
    up[kept] = down[kept] = -np.inf
    each, is_new = (_WORKING_SET - len(kept)) // 2, np.zeros(len(up), bool)
    for violations in (up, down):
        is_new[_strongest(violations, each)] = True
    return np.concatenate([np.flatnonzero(is_new), kept])
