"""The duality gap is the KKT conditions."""

from collections.abc import Iterator

import numpy as np
import sympy as sp
from _instances import OVERLAPPING, overlapping
from _notation import C, alpha, b, margins, one, squared, v, w, xi, y
from _steps import checked, cited, main, proved, proved_nonnegative

from svmopt import RBF, Linear, Polynomial, Solution, certify, compare

P = squared(w) / 2 + C * one.T * xi
D = one.T * alpha - squared(v) / 2
m = sp.Symbol("m", real=True)
a, room = sp.symbols("alpha_i mu_i", nonnegative=True)
distance, r, s = sp.symbols("delta r s", nonnegative=True)


def gap_is_zero() -> Iterator[bool]:
    """Solve by every method, over kernels and C."""
    for kernel in [Linear(), Polynomial(2, 1, 1), RBF(0.5)]:
        for cost in [0.01, 1, 100]:
            yield compare(next(overlapping(C=cost, kernel=kernel)).problem, tol=1e-8).ok


def w_is_within_the_bound(best: Solution) -> bool:
    """Move w, and compare the distance with the gap that results."""
    moved = Solution(best.problem, alpha=best.alpha, w=best.w + np.array([0.1, -0.2]))
    return bool(np.linalg.norm(moved.w - best.w) <= np.sqrt(2 * certify(moved).gap))


STEPS = [
    proved(
        "The gap P − D splits into a square and terms for the constraints. For any w, b, ξ and α "
        "it is:",
        P - D,
        squared(w - v) / 2
        + alpha.T * (margins - one + xi)
        + xi.T * (C * one - alpha)
        - b * y.T * alpha,
    ),
    proved(
        "With the best slack, ξᵢ = (1 − mᵢ)₊, the factor of αᵢ in that sum is (mᵢ − 1)₊:",
        m - 1 + sp.Max(1 - m, 0),
        sp.Max(m - 1, 0),
    ),
    proved_nonnegative(
        "So P ≥ D for feasible α, which is weak duality, and the gap is 0 exactly when the KKT "
        "conditions hold. The term in b is then 0, and with μᵢ = C − αᵢ no row's share is "
        "negative:",
        a * (m - 1 + sp.Max(1 - m, 0)) + room * sp.Max(1 - m, 0),
        a * sp.Max(m - 1, 0) + room * sp.Max(1 - m, 0),
    ),
    cited(
        "The constraints are affine and the optimum is finite, so some α has a gap of 0, and "
        "min–max equals max–min.",
        "the strong duality theorem for convex programs with affine constraints",
    ),
    checked(
        "The gap is below 1e-8, by every method.",
        "overlapping blobs with linear, quadratic and Gaussian kernels at C = 0.01, 1 and 100",
        gap_is_zero,
    ),
    proved_nonnegative(
        "A small gap puts w near the optimal w*: ‖w − w*‖ ≤ √(2·gap). Call that distance δ. At "
        "the optimal α, the first step gives P − optimum = ½δ² + r, where r ≥ 0 is the rows' "
        "shares. Any gap exceeds that by some s ≥ 0, so 2·gap − δ² is:",
        sp.Add(sp.Mul(2, distance**2 / 2 + r + s, evaluate=False), -(distance**2), evaluate=False),
        2 * r + 2 * s,
    ),
    checked(
        "A w that is moved keeps within that bound.",
        OVERLAPPING,
        lambda: map(w_is_within_the_bound, overlapping()),
    ),
]

if __name__ == "__main__":
    main(__doc__, STEPS)
