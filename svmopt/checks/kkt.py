"""The KKT conditions, measured as the terms of the duality gap.

With slacks sᵢ = mᵢ + pᵢ (that is, mᵢ − 1 for a classifier) and feasible α,

    P − D = ½‖w − v‖² + Σ αᵢ(sᵢ)₊ + Σ (uᵢ − αᵢ)(−sᵢ)₊.

For any piece of a loss, the two sums are Σ [h(z) − αz + ½rα²] with z = −s.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from svmopt.base.arrays import Vector, ratio
from svmopt.checks.duality import Bounds
from svmopt.checks.evaluation import Evaluation
from svmopt.checks.failures import Failure
from svmopt.standard.form import Form

CONDITIONS = ("stationarity", "primal_feasibility", "dual_feasibility", "complementarity")
_WORST = 5  # rows named for each condition


@dataclass(frozen=True)
class KKT:
    """The four KKT residuals. Each is free of scale, and 0 at an optimum.

    Attributes
    ----------
    stationarity : float
        ½‖w − Σ αᵢyᵢφᵢ‖², over the objective.
    primal_feasibility : float
        The worst shortfall from a hard margin.
    dual_feasibility : float
        How far α must move to meet its bounds and equalities, over ‖α‖₁.
    complementarity : float
        Σ αᵢ(mᵢ − 1)₊ + Σ (Cᵢ − αᵢ)(1 − mᵢ)₊, over the objective.
    worst_rows : mapping of str to tuple of int
        By the name of a residual, the rows that add most to it. Stationarity has none.
    """

    stationarity: float
    primal_feasibility: float
    dual_feasibility: float
    complementarity: float
    worst_rows: Mapping[str, tuple[int, ...]]


def residuals(kkt: KKT) -> dict[str, float]:
    """Return the four residuals by name."""
    return {name: getattr(kkt, name) for name in CONDITIONS}


def measure(
    form: Form, alpha: Vector, at: Evaluation, found: Bounds, tol: float
) -> tuple[KKT, list[Failure]]:
    """Return the residuals, and a failure for each that exceeds tol."""
    z = np.where(form.present, -form.p - (1 if form.hard else found.t) * at.margins, 0)
    best = 0 * z if form.hard else form.best_multipliers(z)
    costs = np.maximum((best - at.feasible) * (z - form.ridge * (best + at.feasible) / 2), 0)
    shortfall = np.maximum(z, 0) if form.hard else z[:0]
    outside, moved = abs(alpha - np.clip(alpha, 0, form.u)), abs(alpha - at.feasible)
    sizes = (
        ratio(at.stationarity, found.scale),
        float(shortfall.max(initial=0)),
        ratio(np.sum(moved), np.sum(abs(alpha))),
        ratio(np.sum(costs), found.scale),
    )
    worst = (), _largest(shortfall), _largest(outside if outside.any() else moved), _largest(costs)
    measured = list(map(Failure, CONDITIONS, sizes, worst))
    rows = {name: tuple(i % form.gram.n for i in where) for name, _, where in measured}
    return KKT(*sizes, rows), [each for each in measured if not each.size <= tol]


def _largest(values: Vector) -> tuple[int, ...]:
    candidates = np.flatnonzero(values > 0)
    return tuple(candidates[np.argsort(-values[candidates], kind="stable")[:_WORST]].tolist())
