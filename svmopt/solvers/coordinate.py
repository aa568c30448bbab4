"""Dual coordinate ascent for wide sparse data: it keeps w, and a step costs one row's entries.

The steps are those of Hsieh et al. (ICML 2008). A free intercept needs Σ βᵢ = Δ, which single steps
would break, so b is the multiplier of an augmented Lagrangian: it moves with the excess.
"""

import math
from typing import Any

import numpy as np

from svmopt.base.arrays import Index, Vector
from svmopt.base.compiling import cached_njit
from svmopt.checks.feasibility import repair
from svmopt.solvers.run import Answer, Run, better, checked, estimate
from svmopt.solvers.stall import Stall
from svmopt.standard.form import Form

_STIFFNESS = 0.03  # of the mean ‖φᵢ‖²: how hard the equalities hold
_MARGIN = 0.25  # times the worst violation: a row this far inside its bound sits out the round
_EPOCHS = 80  # passes over the active rows between looks at the gap and the clock
_MOST_ROUNDS = 1000
_PATIENCE = 4  # rounds without headway that make a stall
_INSIDE = 0.5  # of the aim, so that a round seldom just misses it
_FIRST_FALL = 1e-3  # of the worst violation, in the round before any gap is known


def coordinate_ascent(form: Form, run: Run, aim: float, rounds: int = _MOST_ROUNDS) -> Answer:
    """Solve a standard form with sparse linear features to the gap `aim`, or as far as it goes."""
    gram, everyone = form.gram.linear, np.flatnonzero(form.present)
    assert gram
    X, lengths = gram.features(), gram.diagonal[form.row]
    stiffness = _STIFFNESS * (lengths[everyone].mean() or 1) * bool(len(form.delta))
    lower, upper = form.signed_bounds()
    curvature = lengths + form.ridge + stiffness
    table = np.column_stack([-form.y * run.goal(form), lower, upper, form.ridge, curvature])
    rows = X.data, X.indices, X.indptr, form.row, form.group, table
    beta, w = np.zeros_like(form.u), np.zeros(gram.d)
    b, excess = np.zeros(2), np.append(-form.delta, [0, 0])[:2]
    rng, target, stall, answer = np.random.default_rng(0), None, Stall(), None

    for _ in range(rounds):
        active, worst = everyone.copy(), math.inf
        for _ in range(_EPOCHS):
            rng.shuffle(active)
            kept, worst = _epoch(rows, active, beta, w, b, excess, stiffness, _MARGIN * worst)
            active, b = active[:kept], b + stiffness * excess
            target = _FIRST_FALL * worst if target is None else target
            if worst <= target or run.expired():
                break
        point, found = estimate(form, repair(form, abs(beta)), w.copy(), form.scores(beta, w), run)
        run.record(found.primal, found.dual)
        gap = abs(found.relative_gap)
        if gap <= aim:
            answer = better(checked(form, point, run), answer)
            if answer.shortfall <= aim:
                return answer
        if run.expired() or stall.after(_PATIENCE, gap):
            break
        target = worst * min(_INSIDE * aim / gap, _INSIDE) if gap else 0
    return Answer(point, None) if run.expired() else better(checked(form, point, run), answer)


@cached_njit(nogil=True, _nrt=False, error_model="numpy", fastmath={"reassoc", "contract"})
def _epoch(
    rows: Any,
    active: Index,
    beta: Vector,
    w: Vector,
    b: Vector,
    excess: Vector,
    stiffness: float,
    settled: float,
) -> tuple[int, float]:
    """Step each active multiplier; move to the front those not `settled` deep inside a bound.

    Return how many those are, and the worst violation met.
    """
    values, columns, starts, row, group, table = rows
    kept, worst = 0, 0.0
    for i in active:
        goal, lower, upper, ridge, curvature = table[i]
        first, last = np.uint64(starts[row[i]]), np.uint64(starts[row[i] + 1])
        score = 0.0
        for k in range(first, last):
            score += values[k] * w[np.uint64(columns[k])]
        violation = goal - score - b[group[i]] - stiffness * excess[group[i]] - ridge * beta[i]
        new = min(max(beta[i] + violation / max(curvature, 1e-300), lower), upper)
        step, beta[i] = new - beta[i], new
        if step:
            worst, excess[group[i]] = max(worst, abs(violation)), excess[group[i]] + step
            for k in range(first, last):
                w[np.uint64(columns[k])] += step * values[k]
        if step or abs(violation) <= settled or lower < new < upper:
            active[kept] = i
            kept += 1
    return kept, worst
