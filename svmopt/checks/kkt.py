"""The KKT conditions, measured as the terms of the duality gap.

With slacks sᵢ = mᵢ + pᵢ (that is, mᵢ − 1 for a classifier) and feasible α,

    P − D = ½‖w − v‖² + Σ αᵢ(sᵢ)₊ + Σ (uᵢ − αᵢ)(−sᵢ)₊.

For any piece of a loss, the two sums are Σ [h(z) − αz + ½rα²] with z = −s.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from svmopt.base.arrays import Each, Index, Vector, ratio, total
from svmopt.checks.duality import Bounds
from svmopt.checks.evaluation import Evaluation
from svmopt.standard.form import Form, without_zeros

CONDITIONS = ("stationarity", "primal_feasibility", "dual_feasibility", "complementarity")
WORST = 5  # rows named for each condition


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
    form: Form, alpha: Vector, at: Evaluation, found: Bounds
) -> tuple[list[Each], list[Index]]:
    """Return each condition's residual, and the multipliers that add most to it, or −1."""
    costs = form.loss.complementarity(at.feasible, at.margins, found.t)
    shortfall = form.loss.shortfalls(at.margins)
    outside, moved = abs(alpha - alpha.clip(0, form.u)), abs(alpha - at.feasible)
    sizes = [
        ratio(at.stationarity, found.scale),
        shortfall.max(axis=0, initial=0),
        ratio(total(moved), total(abs(alpha))),
        ratio(total(costs), found.scale),
    ]
    shares = costs[:0], shortfall, np.where(outside.any(axis=0), outside, moved), costs
    return sizes, list(map(_largest, shares))


def _largest(values: Vector) -> Index:
    if not values.any():
        return np.empty((0, *values.shape[1:]), np.intp)
    rows, values = without_zeros(np.fmax(values, 0))
    order = np.argsort(-values, axis=0, kind="stable")[:WORST]
    return np.where(values[order, *map(np.arange, values.shape[1:])] > 0, rows[order], -1)
