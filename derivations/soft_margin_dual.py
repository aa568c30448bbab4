"""The dual of the soft margin."""

import numpy as np
import sympy as sp
from _instances import OVERLAPPING, SEPARABLE, close, margins_of, optimum, overlapping, separable
from _notation import C, alpha, b, margins, mu, one, squared, v, w, xi, y
from _steps import checked, cited, main, proved, proved_nonnegative

from svmopt import Solution, certify
from svmopt.symbolic import dualize

dual = dualize(
    squared(w) / 2 + C * one.T * xi, [w, b, xi], nonnegative={"alpha": margins - one + xi, "mu": xi}
)
D = one.T * alpha - squared(v) / 2
m, s = sp.Symbol("m", real=True), sp.Symbol("s", nonnegative=True)


def three_kinds(solution: Solution) -> bool:
    """Hold each row's margin against its multiplier."""
    m, alpha, C = margins_of(solution), solution.alpha, solution.problem.C
    return close(np.minimum(m[alpha < C], 1), 1) and close(np.maximum(m[alpha > 0], 1), 1)


def b_interval(solution: Solution) -> bool:
    """Compare the bounds that the three kinds put on b with the minimisers of the hinge loss."""
    y, wanted = solution.problem.y, solution.problem.y - solution.problem.X @ solution.w
    below, above = solution.alpha < solution.problem.C, solution.alpha > 0
    interval = (
        wanted[np.where(y > 0, below, above)].max(),
        wanted[np.where(y > 0, above, below)].min(),
    )
    return close(interval, certify(solution).b_interval)


def hard_once_C_is_large(hard: Solution) -> bool:
    """Solve again with C at max α, above it, and below it."""
    X, y, top = hard.problem.X, hard.problem.y, hard.alpha.max()
    return [close(optimum(X, y, C=k * top).w, hard.w) for k in (1, 10, 0.5)] == [True, True, False]


STEPS = [
    proved(
        "Allow slack ξ ≥ 0 at the cost C Σ ξᵢ, and give that constraint the multipliers μ ≥ 0. "
        "The Lagrangian gains just a term that is linear in ξ:",
        dual.lagrangian,
        squared(w - v) / 2 + D - b * y.T * alpha + xi.T * (C * one - alpha - mu),
    ),
    proved(
        "There is a minimum over ξ only if μᵢ = C − αᵢ, since the slope in ξ must be 0. That "
        "slope is:",
        dual.stationarity[xi],
        C * one - alpha - mu,
    ),
    proved(
        "So μ ≥ 0 becomes the upper bound αᵢ ≤ C. The dual requires this to be at least 0:",
        dual.nonnegative[1],
        C * one - alpha,
    ),
    proved(
        "The dual's objective is that of the hard margin, again with Σ αᵢyᵢ = 0:", dual.objective, D
    ),
    proved_nonnegative(
        "The primal is the same as minimising ½‖w‖² + C Σ (1 − mᵢ)₊. A row's constraints say ξᵢ = "
        "(1 − mᵢ)₊ + s with s ≥ 0, and the best s is 0, since it only adds this cost:",
        C * (sp.Max(1 - m, 0) + s) - C * sp.Max(1 - m, 0),
        C * s,
    ),
    cited(
        "At the optimum αᵢ(mᵢ − 1 + ξᵢ) = 0 and (C − αᵢ)ξᵢ = 0. So there are three kinds of point: "
        "αᵢ = 0 with mᵢ ≥ 1, 0 < αᵢ < C with mᵢ = 1, and αᵢ = C with mᵢ ≤ 1.",
        "complementary slackness, in the Karush–Kuhn–Tucker theorem",
    ),
    checked(
        "Every row is of one of these kinds.",
        f"{OVERLAPPING}, at C = 1",
        lambda: map(three_kinds, overlapping()),
    ),
    checked(
        "Each row so bounds b by yᵢ − w·xᵢ from one side, and a free one from both. The optimal b "
        "fill the interval that is left.",
        f"{OVERLAPPING}, at C = 0.001 and 1",
        lambda: map(b_interval, [*overlapping(C=0.001), *overlapping()]),
    ),
    checked(
        "On separable data the soft margin is the hard one once C ≥ max α, and not at half that.",
        SEPARABLE,
        lambda: map(hard_once_C_is_large, separable()),
    ),
]

if __name__ == "__main__":
    main(__doc__, STEPS)
