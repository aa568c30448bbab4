"""Condition a formulation, run it, and keep the attempt that the checker likes best."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from svmopt.base.arrays import Rows, Vector, dense, squared_norms
from svmopt.formulations.calling import installed, program_work, solved
from svmopt.formulations.kernel_dual import feature_rows, kernel_dual, on_features
from svmopt.models.model import Formulation, Model
from svmopt.problem import Problem, costs
from svmopt.solvers.run import Answer, Run, better, checked
from svmopt.standard.form import Form, Point

_CAPS = (1e2, 1e5, 1e8)  # on C·r², past which Clarabel may call a bounded problem unbounded
_NARROW = (1e-3, 1e-6, 1e-9)  # margins, over the radius, that are tried as the unit of length
_OTHER_UNITS = (10, 0.1)


class Units(NamedTuple):
    """The same problem on Φ/length, with each cost, and so each multiplier, times `gain`."""

    length: Any  # for the L1 penalty, one for each column
    gain: float
    cap: float = math.inf  # on the costs, which makes it another problem with the same optimum


def run_formulation(problem: Problem, form: Form, run: Run, *, dual: bool) -> Answer:
    """Solve with CVXPY, in one choice of units after another until an answer passes."""
    solver, zeros = installed(run.solver or "CLARABEL"), np.zeros_like(form.u)
    best = checked(form, form.completed(zeros, form.weights(zeros), zeros), run.tol)
    try:
        Phi = feature_rows(form, run.remaining())
    except TimeoutError:
        return best
    columns = np.unique(np.append(Phi.indices, 0)) if sparse.issparse(Phi) else slice(None)
    Phi = Phi[:, columns]
    if form.shiftable and not form.gram.linear:  # linear features are centred already
        Phi = Phi - Phi.mean(axis=0)
    y, cost = (problem.y - form.origin)[form.rows], costs(problem)[form.rows]

    def points(units: Units) -> Iterator[Point]:
        X = Phi @ sparse.diags_array(1 / units.length) if form.l1 else Phi / units.length
        if dual:
            build = partial(_dual, on_features(form, X), units, cost)
        else:
            build = partial(_primal, problem.model, X, y, cost, units, form.l1)
        if (numbers := solved(build, solver, run, program_work(Phi))) is None:
            return
        coef, w = np.zeros(form.gram.n), form.weights(0 * form.y)
        coef[form.rows] = numbers[0] / units.gain
        alpha = np.clip(form.split(coef), 0, form.u)
        if w is not None:
            w[columns] = numbers[1] * (1 / units.length if form.l1 else units.length / units.gain)
        for candidate in _with_zeros(form, alpha, w) if form.l1 else [w]:
            yield form.completed(alpha, candidate)

    for units in _units(problem.model, form, Phi, cost.max()):
        for point in () if best.ok or run.expired() else points(units):
            best = best if best.ok else better(checked(form, point, run.tol), best)
        assert best.certificate is not None
        run.record(best.certificate.primal, best.certificate.dual)
        if best.ok or run.expired():
            break
    return best


def _primal(model: Model, X: Rows, y: Vector, cost: Vector, units: Units, l1: bool) -> Formulation:
    price = {"price": units.gain / units.length} if l1 else {}
    return model._primal(X, y, np.minimum(cost * units.gain, units.cap), **price)


def _dual(form: Form, units: Units, cost: Vector) -> Formulation:
    gain: Any = (
        units.gain if math.isinf(units.cap) else np.minimum(units.gain, units.cap / cost)[form.row]
    )
    margin = 1.0 if form.l1 else units.gain / units.length**2  # what becomes of a margin of 1
    p, u, ridge = form.p * margin, form.u * gain, form.ridge * margin / gain
    form = replace(form, p=p, u=u, ridge=ridge, delta=form.delta * units.gain, constant=0.0)
    return kernel_dual(form, units.gain / units.length)


def _units(model: Model, form: Form, Phi: Rows, C: float) -> list[Units]:
    """Return the units to try, the likeliest first."""
    if form.l1:  # each column reaches 1, and then the costs or the prices do
        reach = dense(abs(Phi).max(axis=0)).ravel()
        reach[reach == 0] = 1
        C = 1 / reach.max() if form.hard else C
        return [Units(reach, 1 / size) for size in dict.fromkeys([min(C, 1.0), C])]
    radius = math.sqrt(np.mean(squared_norms(Phi))) or 1.0
    if not model._has_C:  # a change of scale leaves the multipliers as they are
        return [Units(radius * share, 1.0) for share in (1, *_NARROW)]
    unit_cost = 1 / math.sqrt(C)  # the r that makes C·r² = 1
    narrow = [radius * share for share in _NARROW if radius * share > unit_cost]
    tries = [
        (r, math.inf) for r in dict.fromkeys([max(radius, unit_cost), unit_cost, *narrow]) if r
    ]
    if not form.delta.any():
        tries += [(radius, cap) for cap in _CAPS if cap < C * radius**2 < math.inf]
        tries += [(r, _CAPS[1]) for r in narrow if math.isfinite(C)]
    if form.curved:  # bounds that differ widely among the pieces leave no one good unit
        tries += [(unit_cost * k, math.inf) for k in _OTHER_UNITS if unit_cost]
    return [Units(r, r * r, cap) for r, cap in tries]


def _with_zeros(form: Form, alpha: Vector, w: Any) -> list[Vector]:
    """Return w with exact zeros: an interior point leaves a tiny wⱼ where |vⱼ| < 1 says 0."""
    gram = form.gram.linear
    assert gram
    slack = 1 - abs(gram.combine(*form.expansion(alpha)))
    return [0 * w, np.where(abs(w) * gram.reach(form.rows) > slack, w, 0), w]
