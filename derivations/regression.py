"""The duals of ε-regression and ν-regression."""

from collections.abc import Iterator

import numpy as np
import sympy as sp
from _instances import OVERLAPPING, overlapping
from _notation import C, X, alpha, b, n, nu, one, squared, unit, w, xi
from _steps import checked, cited, main, proved

from svmopt.estimators import NuSVR
from svmopt.symbolic import dualize

t, beta, zeta = (sp.MatrixSymbol(name, n, 1) for name in ["t", "beta", "zeta"])
epsilon, residual = sp.MatrixSymbol("epsilon", 1, 1), t - X * w - one * b
objective = squared(w) / 2 + C * one.T * (xi + zeta)
tube = {
    "alpha": one * epsilon + xi - residual,
    "beta": one * epsilon + zeta + residual,
    "mu": xi,
    "eta": zeta,
}
fixed = dualize(objective, [w, b, xi, zeta], nonnegative=tube)
free = dualize(objective + C * nu * n * epsilon, [w, b, xi, zeta, epsilon], nonnegative=tube)
D = t.T * (alpha - beta) - squared(X.T * (alpha - beta)) / 2


def nu_lies_between() -> Iterator[bool]:
    """Count the rows outside the tube, whose edge is where the nearest support vector lies."""
    for solution in overlapping():
        x, target = solution.problem.X[:, :1], solution.problem.X[:, 1]
        for share in (0.23, 0.47):
            model = NuSVR(nu=share).fit(x, target)
            errors = abs(target - model.predict(x))
            outside = np.mean(errors > errors[model.support_].min() + 1e-6)
            yield outside <= share <= len(model.support_) / len(target)


STEPS = [
    proved(
        "The primal minimises ½‖w‖² + C Σ (ξᵢ + ζᵢ), with each residual tᵢ − w·xᵢ − b between −ε "
        "− ζᵢ and ε + ξᵢ. With multipliers αᵢ for the upper limits and βᵢ for the lower, the best "
        "w is:",
        fixed.solution[w],
        X.T * (alpha - beta),
    ),
    proved(
        "The dual keeps α and β between 0 and C, and maximises:",
        fixed.objective,
        D - epsilon * one.T * (alpha + beta),
    ),
    proved(
        "The α and the β have the same sum, since the slope in b must be 0. That slope is:",
        fixed.stationarity[b],
        one.T * (beta - alpha),
    ),
    proved(
        "In ν-regression, ε is a variable with the cost Cνn. The dual's objective then loses its "
        "term in ε:",
        free.objective,
        D,
    ),
    proved(
        "In its place comes the constraint Σ (αᵢ + βᵢ) = Cνn, since the slope in ε must be 0. "
        "That slope is:",
        free.stationarity[epsilon],
        sp.MatMul(C * nu * n, unit) - one.T * (alpha + beta),
    ),
    cited(
        "A row outside the tube has a multiplier C, and for ε > 0 no row has two. So at most νn "
        "rows lie outside, and at least νn are support vectors.",
        "complementary slackness, in the Karush–Kuhn–Tucker theorem",
    ),
    checked(
        "ν lies between the share of rows outside the tube and the share of support vectors.",
        f"{OVERLAPPING}, one coordinate against the other, with ν = 0.23 and 0.47",
        nu_lies_between,
    ),
]

if __name__ == "__main__":
    main(__doc__, STEPS)
