"""Two-level SMO: optimise a small working set on its dense block, then update everyone's pull."""

import numpy as np

from svmopt.arrays import Index, Vector
from svmopt.run import Run
from svmopt.solvers.pairs import pair_steps
from svmopt.solvers.state import State

_WORKING_SET = 512  # rows whose block, 2 MB, stays near the processor
_WHOLE = 1024  # up to this many active rows are one working set
_REDUCTION = 0.1  # of the worst urge, by a sweep and within a working set
_STEPS_PER_ROW = 10  # more than this in one block means ill-conditioning, which the finish cures
_VISITS = 20  # times that a sweep may go through its active rows


def sweep(state: State, run: Run) -> bool:
    """Cut the worst urge to a tenth, or try for a bounded time; return whether that succeeded."""
    everyone = np.arange(len(state.beta))
    urge = np.maximum(*state.urges(everyone))
    worst, before = urge.max(), state.beta.copy()
    if not worst > 0:
        return True
    is_active = urge > -worst  # the others sit firmly at a bound, and are left out
    active, chosen, reached = everyone[is_active], everyone[:0], False
    for _ in range(_VISITS * (len(active) // _WORKING_SET + 1)):
        up, down = state.urges(active)
        now = max(up.max(), down.max())
        reached = now <= _REDUCTION * worst
        if reached or run.expired():
            break
        chosen = _working_set(up, down, chosen)
        if not _optimise(state, active[chosen], active, _REDUCTION * now) and len(active) <= _WHOLE:
            break
    moved = np.flatnonzero(state.beta != before)
    state.spread(moved, (state.beta - before)[moved], everyone[~is_active])
    return reached


def _working_set(up: Vector, down: Vector, last: Index) -> Index:
    """Take the strongest urges each way, and keep the newer half of the last set."""
    if len(up) <= _WHOLE:
        return np.arange(len(up))
    kept = last[: _WORKING_SET // 2]
    up[kept] = down[kept] = -np.inf
    each = (_WORKING_SET - len(kept)) // 2
    new = np.union1d(np.argpartition(-up, each)[:each], np.argpartition(-down, each)[:each])
    return np.concatenate([np.setdiff1d(new, kept, assume_unique=True), kept])


def _optimise(state: State, chosen: Index, active: Index, target: float) -> bool:
    """Run SMO on one working set and update the active pulls; return whether it met its target."""
    form = state.form
    chosen = chosen[np.argsort(form.group[chosen], kind="stable")]
    edges = np.searchsorted(form.group[chosen], np.arange(len(form.delta) + 1))
    beta, budget = state.beta[chosen], _STEPS_PER_ROW * len(chosen)
    bounds = state.lower[chosen], state.upper[chosen]
    pull = state.pull[chosen]
    steps = pair_steps(state.block(chosen), pull, beta, *bounds, edges, target, budget)
    step = beta - state.beta[chosen]
    state.beta[chosen] = beta
    state.pull[active] -= state.effect(chosen[step != 0], step[step != 0], active)
    return steps < budget
