"""Each model as a standard form. `cost` is Cᵢ = C·weightᵢ for each row."""

from dataclasses import replace
from decimal import ROUND_DOWN, Context

import numpy as np

from svmopt.arrays import ROUNDING, Vector, addition_error
from svmopt.errors import InputError
from svmopt.form import Form
from svmopt.gram import Gram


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
    total, lighter = weights.sum(), min(weights[y > 0].sum(), weights[y < 0].sum())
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
    n, present = len(targets), np.sort(targets[cost > 0])
    origin = float(present[len(present) // 2]) if intercept else 0.0
    y, row = np.repeat([1.0, -1.0], n), np.tile(np.arange(n), 2)
    moved = y * (targets - origin)[row]
    slip = addition_error(targets, -origin)[row] + addition_error(epsilon, -moved)
    return Form(
        gram,
        row,
        y,
        epsilon - moved,
        cost[row],
        np.zeros(2 * n, np.intp),
        np.zeros(int(intercept)),
        squared,
        origin,
        slip,
    )


def nu_regression(gram: Gram, targets: Vector, cost: Vector, nu: float) -> Form:
    """Minimise the same over ε too, at the further cost νε Σ Cᵢ.

    Group 0 has y = −1 and the intercept b − ε; group 1 has y = +1 and b + ε.
    """
    form, half = regression(gram, targets, cost, 0.0), nu * cost.sum() / 2
    return replace(form, group=(form.y > 0).astype(np.intp), delta=np.array([-half, half]))


def one_class(gram: Gram, weights: Vector, nu: float) -> Form:
    """Minimise ½‖w‖² − νWρ + Σ weightᵢ(ρ − w·φᵢ)₊, with b = −ρ. The rows must not be centred."""
    n = len(weights)
    return Form(
        gram,
        np.arange(n),
        np.ones(n),
        np.zeros(n),
        weights,
        np.zeros(n, np.intp),
        np.array([nu * weights.sum()]),
    )
