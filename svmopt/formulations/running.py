"""Condition a formulation, run it, and keep the attempt that the checker likes best."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from svmopt.base.arrays import Rows, Vector, dense, squared_norms
from svmopt.formulations.calling import installed, program_work, solved
from svmopt.formulations.kernel_dual import feature_rows, kernel_dual, on_features
from svmopt.models.model import Formulation, Model
from svmopt.problem import Problem, costs
from svmopt.solvers.run import Answer, Run, better, checked
from svmopt.standard.form import Form, Point
from svmopt.standard.penalties import L1Penalty, L2Penalty

_CAPS = (1e2, 1e5, 1e8)  # on C·r², past which Clarabel may call a bounded problem unbounded
_NARROW = (1e-3, 1e-6, 1e-9)  # margins, over the radius, that are tried as the unit of length
_OTHER_UNITS = (10, 0.1)


@dataclass(frozen=True)
class Units:
    """The same problem on Φ/length, with each cost, and so each multiplier, times `gain`."""

    length: float
    gain: float
    cap: float = math.inf  # on the costs, which makes it another problem with the same optimum

    @property
    def margin(self) -> float:
        """What becomes of a margin of 1."""
        return self.gain / self.length**2

    def features(self, Phi: Rows) -> Rows:
        """Return Φ in these units."""
        return Phi / self.length

    def primal(self, model: Model, X: Rows, y: Vector, cost: Vector) -> Formulation:
        """State the model's primal on the features X."""
        return model._primal(X, y, np.minimum(cost * self.gain, self.cap))

    def weights(self, w: Vector) -> Vector:
        """Return a w in the problem's own units."""
        return w * (self.length / self.gain)

    def candidates(self, form: Form, alpha: Vector, w: Vector | None) -> list[Vector | None]:
        """Return the w that are worth a check."""
        return [w]


@dataclass(frozen=True)
class ColumnUnits:
    """As `Units`, for ‖w‖₁: each column has its own length, and each |wⱼ| a price to match."""

    length: Vector
    gain: float
    cap = math.inf
    margin = 1.0

    def features(self, Phi: Rows) -> Rows:
        """Return Φ in these units."""
        return Phi @ sparse.diags_array(1 / self.length)

    def primal(self, model: Any, X: Rows, y: Vector, cost: Vector) -> Formulation:
        """State the model's primal on the features X."""
        return model._primal(X, y, cost * self.gain, price=self.gain / self.length)

    def weights(self, w: Vector) -> Vector:
        """Return a w in the problem's own units."""
        return w * (1 / self.length)

    def candidates(self, form: Form, alpha: Vector, w: Any) -> list[Vector | None]:
        """Return w with exact zeros: an interior point leaves a tiny wⱼ where |vⱼ| < 1 says 0."""
        gram = form.gram.linear
        assert gram
        slack = 1 - abs(gram.combine(*form.expansion(alpha)))
        return [0 * w, np.where(abs(w) * gram.reach(form.rows) > slack, w, 0), w]


def run_formulation(problem: Problem, form: Form, run: Run, *, dual: bool) -> Answer:
    """Solve with CVXPY, in one choice of units after another until an answer passes."""
    solver, zeros = installed(run.solver or "CLARABEL"), np.zeros_like(form.u)
    best = checked(form, form.completed(zeros, form.weights(zeros), zeros), run)
    try:
        Phi = feature_rows(form, run.remaining())
    except TimeoutError:
        return best
    columns = np.unique(np.append(Phi.indices, 0)) if sparse.issparse(Phi) else slice(None)
    Phi = Phi[:, columns]
    if form.shiftable and not form.gram.linear:  # linear features are centred already
        Phi = Phi - Phi.mean(axis=0)
    y, cost = (problem.y - form.origin)[form.rows], costs(problem)[form.rows]

    def points(units: Units | ColumnUnits) -> Iterator[Point]:
        X = units.features(Phi)
        if dual:
            build = partial(_dual, on_features(form, X), units, cost)
        else:
            build = partial(units.primal, problem.model, X, y, cost)
        if (numbers := solved(build, solver, run, program_work(Phi))) is None:
            return
        coef, w = np.zeros(form.gram.n), form.weights(0 * form.y)
        coef[form.rows] = numbers[0] / units.gain
        alpha = np.clip(form.split(coef), 0, form.u)
        if w is not None:
            w[columns] = units.weights(numbers[1])
        for candidate in units.candidates(form, alpha, w):
            yield form.completed(alpha, candidate)

    for units in _UNITS[type(form.penalty)](problem.model, form, Phi, cost.max()):
        for point in () if best.ok or run.expired() else points(units):
            best = best if best.ok else better(checked(form, point, run), best)
        assert best.certificate is not None
        run.record(best.certificate.primal, best.certificate.dual)
        if best.ok or run.expired():
            break
    return best


def _dual(form: Form, units: Units | ColumnUnits, cost: Vector) -> Formulation:
    gain: Any = (
        units.gain if math.isinf(units.cap) else np.minimum(units.gain, units.cap / cost)[form.row]
    )
    p, u, ridge = form.p * units.margin, form.u * gain, form.ridge * units.margin / gain
    form = replace(form, p=p, u=u, ridge=ridge, delta=form.delta * units.gain, constant=0.0)
    return kernel_dual(form, units.gain / units.length)


def _column_units(model: Model, form: Form, Phi: Rows, C: float) -> list[ColumnUnits]:
    """Let each column reach 1, and then the costs or the prices."""
    reach = dense(abs(Phi).max(axis=0)).ravel()
    reach[reach == 0] = 1
    C = 1 / reach.max() if form.hard else C
    return [ColumnUnits(reach, 1 / size) for size in dict.fromkeys([min(C, 1.0), C])]


def _units(model: Model, form: Form, Phi: Rows, C: float) -> list[Units]:
    """Return the units to try, the likeliest first."""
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


_UNITS: dict[type, Callable[..., Sequence[Units | ColumnUnits]]] = {
    L2Penalty: _units,
    L1Penalty: _column_units,
}
