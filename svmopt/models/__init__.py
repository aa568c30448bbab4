"""Each model as a standard form. `cost` is Cᵢ = C·weightᵢ for each row."""

from dataclasses import replace
from decimal import ROUND_DOWN, Context

import numpy as np

from svmopt.base.arrays import ROUNDING, Vector, addition_error, differs, exact_sum, lower_median
from svmopt.base.errors import InputError
from svmopt.gram import Gram
from svmopt.standard.form import Form

_FAR = 10  # times the targets' typical spread: ordinary residuals are smaller
_COMPARED = 255  # rows that settle a median well enough


def classification(
    gram: Gram, y: Vector, cost: Vector, *, squared: bool = False, intercept: bool = True
) -> Form:
    """Minimise ½‖w‖² + Σ Cᵢ(1 − yᵢ(w·φᵢ + b))₊, or the same with each loss squared."""
    n = len(y)
    return Form(
        gram,
        np.arange(n),
        y,
        -np.ones(n),
        cost,
        np.zeros(n, np.intp),
        np.zeros(int(intercept)),
        squared,
    )


def nu_classification(gram: Gram, y: Vector, weights: Vector, nu: float) -> Form:
    """Minimise ½‖w‖² − νWρ + Σ weightᵢ(ρ − yᵢ(w·φᵢ + b))₊, where W is the total weight.

    Group 0 is the class −1, with the intercept b + ρ; group 1 is the class +1, with b − ρ.
    """
    total, lighter = exact_sum(weights), min(exact_sum(weights[y == k]) for k in (-1, 1))
    most = 2 * lighter / total * (1 + ROUNDING)
    if nu > most:
        advice = Context(6, rounding=ROUND_DOWN).create_decimal(most).normalize()
        raise InputError(
            f"nu = {nu:g} is too large, and so infeasible: each class must carry nu/2 of the "
            f"weight, and the smaller has {lighter / total:.4g} of it. Choose nu at most {advice}"
        )
    n, half = len(y), min(nu * total / 2, lighter)
    return Form(
        gram,
        np.arange(n),
        y,
        np.zeros(n),
        weights,
        (y > 0).astype(np.intp),
        np.array([-half, half]),
    )


def regression(
    gram: Gram,
    targets: Vector,
    cost: Vector,
    epsilon: float,
    *,
    squared: bool = False,
    intercept: bool = True,
) -> Form:
    """Minimise ½‖w‖² + Σ Cᵢ(|tᵢ − w·φᵢ − b| − ε)₊, or the same with each loss squared.

    Each row is listed twice: with y = +1 for falling short of its target, and y = −1 for passing
    it.
    """
    n, present = len(targets), cost > 0
    origin = lower_median(targets[present]) if intercept else 0.0
    y, row = np.repeat([1.0, -1.0], n), np.tile(np.arange(n), 2)
    moved = y * (targets - origin)[row]
    p_error = addition_error(targets, -origin)[row] + addition_error(epsilon, -moved)
    form = Form(
        gram,
        row,
        y,
        epsilon - moved,
        cost[row],
        np.zeros(2 * n, np.intp),
        np.zeros(int(intercept)),
        squared,
        origin,
        p_error,
        least=0.0,
    )
    spread = lower_median(abs(targets - origin)[present]) + epsilon
    return form if squared else _with_wild_targets(form, _FAR * spread)


def _with_wild_targets(form: Form, ordinary: float) -> Form:
    """Mark the loss that is a constant, as no answer comes near the target.

    A row's own multiplier moves its score by at most uᵢ‖φᵢ‖², and all of them by ‖w‖·‖φᵢ‖ with
    ‖w‖ ≤ Σ uᵢ‖φᵢ‖. A target past the second pulls just as hard from there.
    """
    lengths, u = np.sqrt(abs(form.gram.diagonal))[form.row][form.present], form.u[form.present]
    with np.errstate(over="ignore"):
        far = ordinary + form.u * lower_median(lengths[lengths > 0]) ** 2
        reach = ordinary + 2 * np.sum(u * lengths) * lengths.max()
    if not reach:
        return form
    wild = abs(form.p).max() > reach
    return replace(form, far=far, aim=np.clip(form.p, -reach, reach) if wild else None)


def nu_regression(gram: Gram, targets: Vector, cost: Vector, nu: float) -> Form:
    """Minimise the same over ε too, at the further cost νε Σ Cᵢ.

    Group 0 has y = −1 and the intercept b − ε; group 1 has y = +1 and b + ε.
    """
    form, half = regression(gram, targets, cost, 0.0), nu * exact_sum(cost) / 2
    return replace(form, group=(form.y > 0).astype(np.intp), delta=np.array([-half, half]))


def one_class(gram: Gram, weights: Vector, nu: float) -> Form:
    """Minimise ½‖w‖² − νWρ + Σ weightᵢ(ρ − w·φᵢ)₊, with b = −ρ. The rows must not be centred.

    The optimum is −½ Σ αᵢαⱼKᵢⱼ with Σ αᵢ = νW, so what all Kᵢⱼ have in common is a constant.
    """
    n, total = len(weights), nu * exact_sum(weights)
    return Form(
        gram,
        np.arange(n),
        np.ones(n),
        np.zeros(n),
        weights,
        np.zeros(n, np.intp),
        np.array([total]),
        size=total * total * _variation(gram, weights) / 2,
    )


def _variation(gram: Gram, weights: Vector) -> float:
    """Return a typical |Kᵢᵢ − Kᵢⱼ| for distinct points, or infinity if there are none."""
    rows, found = np.flatnonzero(weights), []
    for i in rows[[0, len(rows) // 2, -1]]:  # one of them may be wild
        others = rows[differs(gram.X, i)[rows]]
        if not len(others):
            return np.inf
        K = gram.block(np.array([i]), np.append(i, others[:: len(others) // _COMPARED + 1]))[0]
        found.append(lower_median(abs(K[0] - K[1:])))
    return lower_median(np.array(found))
