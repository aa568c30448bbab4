"""The KKT conditions, measured as the terms of the duality gap.

With slacks sᵢ = mᵢ + pᵢ (that is, mᵢ − 1 for a classifier) and feasible α,

    P − D = ½‖w − v‖² + Σ αᵢ(sᵢ)₊ + Σ (uᵢ − αᵢ)(−sᵢ)₊.

For any piece of a loss, the two sums are Σ [h(z) − αz + ½rα²] with z = −s.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from svmopt.base.arrays import Vector, ratio
from svmopt.checks.duality import Bounds
from svmopt.checks.evaluation import Evaluation
from svmopt.checks.failures import Failure
from svmopt.standard.form import Form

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


def measure(form: Form, alpha: Vector, at: Evaluation, found: Bounds) -> list[Failure]:
    """Return each condition's residual, and the multipliers that add most to it."""
    shortfalls = form.loss.shortfalls(at.margins)
    outside, moved = abs(alpha - alpha.clip(0, form.u)), abs(alpha - at.feasible)
    infeasibility = outside if outside.any() else moved
    complementarity = form.loss.complementarity(at.feasible, at.margins, found.t)
    return [
        Failure("stationarity", ratio(at.stationarity, found.scale)),
        Failure("primal_feasibility", float(shortfalls.max(initial=0)), _largest(shortfalls)),
        Failure("dual_feasibility", ratio(moved.sum(), abs(alpha).sum()), _largest(infeasibility)),
        Failure(
            "complementarity", ratio(complementarity.sum(), found.scale), _largest(complementarity)
        ),
    ]


def by_row(form: Form, measured: list[Failure]) -> KKT:
    """Return what `measure` found, with rows of the data in place of multipliers."""
    worst = {name: tuple(i % form.gram.n for i in rows) for name, _, rows in measured}
    return KKT(**{name: size for name, size, _ in measured}, worst_rows=worst)


def _largest(values: Vector) -> tuple[int, ...]:
    (rows,) = (values > 0).nonzero()
    return tuple(rows[(-values[rows]).argsort(kind="stable")[:WORST]].tolist())
