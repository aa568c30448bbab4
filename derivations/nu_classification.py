"""The dual of ν-classification, and what ν bounds."""

from collections.abc import Iterator

import sympy as sp
from _instances import OVERLAPPING, overlapping
from _notation import alpha, b, margins, n, nu, one, rho, squared, unit, v, w, xi
from _steps import checked, cited, main, proved

from svmopt.estimators import NuSVC
from svmopt.symbolic import dualize

dual = dualize(
    squared(w) / 2 - nu * n * rho + one.T * xi,
    [w, b, rho, xi],
    nonnegative={"alpha": margins - one * rho + xi, "mu": xi},
)


def nu_lies_between() -> Iterator[bool]:
    """Count margin errors and support vectors."""
    for solution in overlapping():
        X, y = solution.problem.X, solution.problem.y
        for share in (0.35, 0.6, 0.85):
            model = NuSVC(nu=share, gamma=0.5).fit(X, y)
            errors = (y * model.decision_function(X) < 1 - 1e-6).mean()
            yield errors <= share <= len(model.support_) / len(y)


STEPS = [
    proved(
        "The primal minimises ½‖w‖² − νnρ + Σ ξᵢ, subject to yᵢ(w·xᵢ + b) ≥ ρ − ξᵢ and ξ ≥ 0. Its "
        "dual has no linear term, and maximises:",
        dual.objective,
        -squared(v) / 2,
    ),
    proved(
        "Each αᵢ lies between 0 and 1, and Σ αᵢyᵢ = 0, as for the soft margin. The dual requires "
        "this to be at least 0:",
        dual.nonnegative[1],
        one - alpha,
    ),
    proved(
        "The multipliers sum to νn, half of it in each class, since the slope in ρ must be 0. "
        "That slope is:",
        dual.stationarity[rho],
        one.T * alpha - sp.MatMul(nu * n, unit),
    ),
    cited(
        "A margin error has αᵢ = 1, and no αᵢ exceeds 1. So the margin errors number at most νn, "
        "and the support vectors at least νn; and νn/2 cannot exceed the smaller class.",
        "complementary slackness, in the Karush–Kuhn–Tucker theorem",
    ),
    checked(
        "ν lies between the share of margin errors and the share of support vectors.",
        f"{OVERLAPPING}, with a Gaussian kernel and ν = 0.35, 0.6 and 0.85",
        nu_lies_between,
    ),
]

if __name__ == "__main__":
    main(__doc__, STEPS)
