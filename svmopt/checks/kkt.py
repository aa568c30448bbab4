"""The KKT conditions, measured as the terms of the duality gap.

With slacks sᵢ = mᵢ + pᵢ (that is, mᵢ − 1 for a classifier) and feasible α,

    P − D = ½‖w − v‖² + Σ αᵢ(sᵢ)₊ + Σ (uᵢ − αᵢ)(−sᵢ)₊.

With a squared loss the last sum is Σ uᵢ((−sᵢ)₊ − αᵢ/2uᵢ)².
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from svmopt.base.arrays import PAIRWISE, Index, Vector, ratio
from svmopt.base.errors import row_number
from svmopt.checks.duality import best_multipliers
from svmopt.checks.evaluation import Evaluation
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
    form: Form,
    alpha: Vector,
    feasible: Vector,
    at: Evaluation,
    t: float,
    stationarity: tuple[float, str],
    scale: float,
    tol: float,
) -> tuple[KKT, list[str]]:
    """Return the residuals at t·(w, b), and a sentence for each that exceeds tol.

    `stationarity` is the gap's first term, and what it means.
    """
    z = np.where(form.present, -form.p - t * at.margins, 0)
    shortfall = np.maximum(z, 0) * form.hard
    best = 0 * z if form.hard else best_multipliers(form, z)
    costs = np.maximum((best - feasible) * (z - form.ridge * (best + feasible) / 2), 0)
    outside, moved = abs(alpha - np.clip(alpha, 0, form.upper)), abs(alpha - feasible)
    worst = {
        "stationarity": np.empty(0, np.intp),
        "primal_feasibility": _largest(shortfall),
        "dual_feasibility": _largest(outside if outside.any() else moved),
        "complementarity": _largest(costs),
    }
    kkt = KKT(
        stationarity=ratio(stationarity[0], scale),
        primal_feasibility=float(shortfall.max()),
        dual_feasibility=ratio(np.sum(moved), np.sum(abs(alpha))),
        complementarity=ratio(np.sum(costs), scale),
        worst_rows={name: tuple(form.named(i)) for name, i in worst.items()},
    )
    failures = [
        f"{name.replace('_', ' ')} fails by {value:.2g}: "
        + (
            stationarity[1]
            if name == "stationarity"
            else "; ".join(_details(name, worst[name], form, alpha, at))
        )
        for name, value in residuals(kkt).items()
        if not value <= tol
    ]
    return kkt, failures


def _largest(values: Vector) -> Index:
    candidates = np.flatnonzero(values > 0)
    return candidates[np.argsort(-values[candidates], kind="stable")[:_WORST]]


def _details(name: str, worst: Index, form: Form, alpha: Vector, at: Evaluation) -> Iterator[str]:
    for i, number in zip(worst[:3], form.named(worst), strict=False):
        row, a, margin, target = f"row {row_number(number)}", alpha[i], at.margins[i], -form.p[i]
        off, bound = f"{abs(margin - target):.3g}", f"C = {form.u[i]:.6g}"
        if name == "primal_feasibility":
            yield f"{row} is {off} short of the hard margin"
        elif name == "complementarity" and margin > target:
            yield f"{row} is {off} beyond the margin, yet α = {a:.6g} is not 0"
        elif name == "complementarity" and form.squared:
            yield f"{row} is {off} short of the margin, yet α = {a:.6g} is not 2C times that"
        elif name == "complementarity":
            yield f"{row} is {off} short of the margin, yet α = {a:.6g} is below {bound}"
        elif a < 0:
            yield f"{row} has a negative α = {a:.6g}"
        elif a > form.upper[i]:
            yield f"{row} has α = {a:.6g}, {a - form.u[i]:.3g} above its bound {bound}"
    if name == "dual_feasibility":
        for g, delta in enumerate(form.delta):
            total = np.sum((form.y * alpha)[form.group == g])
            if abs(total - delta) > PAIRWISE * np.sum(abs(alpha)):
                yield f"Σ αᵢyᵢ is {total:.9g} and must be {delta:.9g}"
