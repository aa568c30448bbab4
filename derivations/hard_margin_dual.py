"""The dual of the hard margin."""

import numpy as np
from _instances import SEPARABLE, close, separable
from _notation import X, Y, alpha, b, margins, one, squared, v, w, y
from _steps import checked, cited, main, proved

from svmopt import Solution, solve
from svmopt.symbolic import dualize

dual = dualize(squared(w) / 2, [w, b], nonnegative={"alpha": margins - one})
D = one.T * alpha - squared(v) / 2


def alpha_gives_w_and_b(solution: Solution) -> bool:
    """Rebuild the model from the dual's α, and compare it with the primal's own."""
    X, y, primal = solution.problem.X, solution.problem.y, solve(solution.problem, "hard-primal")
    w = (solution.alpha * y) @ X
    return close(w, primal.w) and close((y - X @ w)[np.flatnonzero(solution.alpha)], primal.b)


STEPS = [
    proved(
        "Give each constraint yᵢ(w·xᵢ + b) ≥ 1 a multiplier αᵢ ≥ 0. The Lagrangian is then "
        "quadratic in w and linear in b:",
        dual.lagrangian,
        squared(w) / 2 - w.T * v - b * y.T * alpha + one.T * alpha,
    ),
    proved(
        "The best w is Σ αᵢyᵢxᵢ, since that is where the gradient in w is 0. The gradient is:",
        dual.stationarity[w],
        w - X.T * Y * alpha,
    ),
    proved(
        "There is a minimum over b only if Σ αᵢyᵢ = 0, since the Lagrangian is linear in b. Its "
        "slope is:",
        dual.stationarity[b],
        -y.T * alpha,
    ),
    proved(
        "That w is a minimum, as completing the square shows:",
        dual.lagrangian,
        squared(w - v) / 2 + D - b * y.T * alpha,
    ),
    proved(
        "What is left is the dual's objective. It is maximised subject to α ≥ 0 and Σ αᵢyᵢ = 0:",
        dual.objective,
        D,
    ),
    cited(
        "At the optimum a row with αᵢ > 0 has the margin 1, so b = yᵢ − w·xᵢ.",
        "complementary slackness, in the Karush–Kuhn–Tucker theorem",
    ),
    checked(
        "w and b from α are the primal's own.",
        SEPARABLE,
        lambda: map(alpha_gives_w_and_b, separable()),
    ),
]

if __name__ == "__main__":
    main(__doc__, STEPS)
