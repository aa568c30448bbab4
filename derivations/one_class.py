"""The dual of the one-class SVM, and what ν bounds."""

from collections.abc import Iterator

import sympy as sp
from _instances import OVERLAPPING, overlapping
from _notation import X, alpha, n, nu, one, rho, squared, unit, w, xi
from _steps import checked, cited, main, proved

from svmopt.estimators import OneClassSVM
from svmopt.symbolic import dualize

dual = dualize(
    squared(w) / 2 - nu * n * rho + one.T * xi,
    [w, rho, xi],
    nonnegative={"alpha": X * w - one * rho + xi, "mu": xi},
)


def nu_lies_between() -> Iterator[bool]:
    """Count outliers and support vectors."""
    for solution in overlapping():
        for share in (0.1, 0.35, 0.85):
            model = OneClassSVM(nu=share).fit(points := solution.problem.X)
            yield (model.predict(points) < 0).mean() <= share <= len(model.support_) / len(points)


STEPS = [
    proved(
        "The primal minimises ½‖w‖² − νnρ + Σ ξᵢ, subject to w·xᵢ ≥ ρ − ξᵢ and ξ ≥ 0. Its dual "
        "has no linear term, and maximises:",
        dual.objective,
        -squared(X.T * alpha) / 2,
    ),
    proved(
        "Each αᵢ lies between 0 and 1. Besides α ≥ 0, the dual requires this to be at least 0:",
        dual.nonnegative[1],
        one - alpha,
    ),
    proved(
        "The multipliers sum to νn, since the slope in ρ must be 0. That slope is:",
        dual.stationarity[rho],
        one.T * alpha - sp.MatMul(nu * n, unit),
    ),
    cited(
        "An outlier has αᵢ = 1. So the outliers number at most νn, and the support vectors at "
        "least νn.",
        "complementary slackness, in the Karush–Kuhn–Tucker theorem",
    ),
    checked(
        "ν lies between the share of outliers and the share of support vectors.",
        f"{OVERLAPPING}, with a Gaussian kernel and ν = 0.1, 0.35 and 0.85",
        nu_lies_between,
    ),
]

if __name__ == "__main__":
    main(__doc__, STEPS)
