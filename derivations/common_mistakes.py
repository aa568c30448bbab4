"""Common mistakes, each refuted and corrected."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import cvxpy as cp
import numpy as np
from _instances import close, margins_of, optimum
from _steps import MarkedStep, checked, main
from kernel_trick import quadratic_features
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

from svmopt import RBF, Polynomial, Problem, Solution, certify, formulate, solve
from svmopt.claims import check_claim, check_dual, check_kernel

XOR = [[0, 0], [1, 1], [0, 1], [1, 0]], [-1, -1, 1, 1]
SIX = [[-1, -2], [-2, -1], [-3, -2], [1, 3], [2, 1], [3, 2]], [-1, -1, -1, 1, 1, 1]


def mean_intercept() -> Iterator[bool]:
    """Average y − w·x over all support vectors, and over the free ones."""

    def mean_is_optimal(s: Solution, free_only: bool) -> bool:
        rows = (s.alpha > 0) & ((s.alpha < s.problem.C) | (not free_only))
        b = np.mean((s.problem.y - s.problem.X @ s.w)[rows]) if rows.any() else s.b
        return certify(Solution(s.problem, alpha=s.alpha, w=s.w, b=b)).ok

    best = optimum([[0, 0], [2, 0], [0, 1]], [-1, 1, 1])
    mean = Solution(
        best.problem, alpha=best.alpha, b=np.mean(best.problem.y - best.problem.X @ best.w)
    )
    yield close(
        [best.b, certify(best).primal, mean.b, certify(mean).primal], [1 / 5, 8 / 5, -1 / 5, 2]
    )
    yield check_claim(partial(mean_is_optimal, free_only=False)).counterexample is not None
    yield check_claim(partial(mean_is_optimal, free_only=True)).ok


def no_clipping() -> Iterator[bool]:
    """Step rows 1 and 2 from α = (2, 1, 1)."""
    x, y, alpha, move = np.array([[0, 1, 3], [-1, 1, 1], [2, 1, 1], [0, 1, -1]], float)
    problem, w = Problem(x[:, None], y, C=math.inf), (alpha * y) @ x
    t = ((y[1] - w * x[1]) - (y[2] - w * x[2])) / (x[1] - x[2]) ** 2
    unclipped, clipped = alpha + t * move, alpha + min(t, alpha[2]) * move
    yield close([*unclipped, unclipped.sum() - ((unclipped * y) @ x) ** 2 / 2], [2, 3, -1, 4])
    yield certify(Solution(problem, alpha=unclipped)).kkt.dual_feasibility > 0.1
    yield certify(Solution(problem, alpha=clipped)).ok and close(certify(solve(problem)).primal, 2)


def no_primal_feasibility() -> Iterator[bool]:
    """Offer w = 0 and α = 0."""
    zero = certify(Solution(Problem(*SIX, C=math.inf), alpha=np.zeros(6), w=[0, 0], b=0))
    yield zero.kkt.stationarity == zero.kkt.complementarity == zero.kkt.dual_feasibility == 0
    yield zero.kkt.primal_feasibility == 1 and not zero.ok
    yield certify(optimum(*SIX, C=math.inf)).kkt.primal_feasibility < 1e-9


def soft_primal(X: np.ndarray, y: np.ndarray, C: float) -> cp.Problem:
    """Return the primal that the duals below are held against."""
    return formulate(Problem(X, y, C=C), "soft-primal")


def soft_dual(X: np.ndarray, y: np.ndarray, C: float, mu_has_a_sign: bool) -> cp.Problem:
    """Return the soft dual with μ kept, with or without μ ≥ 0."""
    alpha, mu = cp.Variable(len(y)), cp.Variable(len(y))
    constraints = [y @ alpha == 0, alpha >= 0, C - alpha - mu == 0] + [mu >= 0] * mu_has_a_sign
    return cp.Problem(
        cp.Maximize(cp.sum(alpha) - cp.sum_squares((X.T * y) @ alpha) / 2), constraints
    )


def no_sign_on_mu() -> Iterator[bool]:
    """Drop μ ≥ 0."""
    wrong, data = (
        partial(soft_dual, mu_has_a_sign=False),
        (np.array([[-1], [1]]), np.array([-1, 1]), 0.25),
    )
    yield close(
        [wrong(*data).solve("CLARABEL"), soft_primal(*data).solve("CLARABEL")], [1 / 2, 3 / 8]
    )
    yield check_dual(soft_primal, wrong).counterexample is not None
    yield check_dual(soft_primal, partial(soft_dual, mu_has_a_sign=True)).ok


def no_square() -> Iterator[bool]:
    """Leave the distance unsquared, with σ = 1."""

    def kernel(X: np.ndarray, Z: np.ndarray, power: int = 1) -> np.ndarray:
        return np.exp(-(cdist(X, Z) ** power) / 2)

    x, z = np.zeros((1, 1)), np.full((1, 1), 2.0)
    yield np.round([kernel(x, z).item(), RBF(0.5)(x, z).item()], 4).tolist() == [0.3679, 0.1353]
    yield check_kernel(kernel).ok and close(kernel(x, z, 2), RBF(0.5)(x, z))


def no_cross_terms() -> Iterator[bool]:
    """Keep only the squares among the products."""

    def wrong(X: np.ndarray) -> np.ndarray:
        return np.column_stack([X**2, math.sqrt(2) * X, np.ones(len(X))])

    kernel, x, z = Polynomial(2, 1, 1), np.array([[1, 2]]), np.array([[3, 4]])
    yield close([wrong(x) @ wrong(z).T, kernel(x, z)], [[[96]], [[144]]])
    yield check_kernel(kernel, wrong).counterexample is not None
    yield check_kernel(kernel, quadratic_features).ok


def inner_index() -> Iterator[bool]:
    """Compare both double sums with ‖w‖²."""

    def sides(s: Solution, indices: str) -> tuple[float, float]:
        coef, X = s.alpha * s.problem.y, s.problem.X
        return np.einsum(indices, coef, coef, X @ X.T), s.w @ s.w

    yield check_claim(partial(sides, indices="i,i,ij->")).counterexample is not None
    yield check_claim(partial(sides, indices="i,j,ij->")).ok


def on_the_margin() -> Iterator[bool]:
    """Look at the row (−2, −1)."""
    best = optimum(*SIX)
    yield close([margins_of(best)[1], best.alpha[1]], [1, 0])
    yield (
        check_claim(lambda s: s.alpha[abs(margins_of(s) - 1) < 1e-9] > 0).counterexample is not None
    )
    yield check_claim(lambda s: margins_of(s)[s.alpha > 0] <= 1 + 1e-6).ok


def slack_vanishes() -> Iterator[bool]:
    """Raise C on XOR and on separable points."""
    for C in [1, 1e3, 1e6]:
        slack = [np.maximum(1 - margins_of(optimum(*data, C=C)), 0).sum() for data in (XOR, SIX)]
        yield close(slack, [4, 0])


def more_errors() -> Iterator[bool]:
    """Count errors, and add up slack, at two values of C."""
    X, y = make_blobs(60, centers=2, random_state=0, cluster_std=0.9)
    yield [(margins_of(optimum(X, y, C=C)) < 0).sum() for C in (0.2, 1)] == [2, 3]

    def slack(s: Solution) -> float:
        return np.maximum(1 - margins_of(s), 0).sum()

    yield check_claim(
        lambda s: slack(optimum(s.problem.X, s.problem.y, C=s.problem.C / 5)) >= slack(s) - 1e-6
    ).ok


def uniqueness() -> Iterator[bool]:
    """Certify two values of b, and two of α."""
    line = optimum([[-10], [0], [1], [2]], [-1, -1, 1, 1], C=0.01)
    for b in (0.3, 0.74):
        yield certify(Solution(line.problem, alpha=line.alpha, b=b)).ok
    square = Problem([[1, 0], [1, 2], [3, 0], [3, 2]], [-1, -1, 1, 1], C=math.inf)
    for alpha in ([0.5, 0, 0.5, 0], [0, 0.5, 0, 0.5]):
        yield certify(Solution(square, alpha=alpha)).ok

    def same_w(s: Solution) -> tuple[np.ndarray | None, np.ndarray | None]:
        X, y = s.problem.X[::-1], s.problem.y[::-1]
        return s.w, solve(Problem(X, y, C=s.problem.C)).w

    yield check_claim(same_w, C=1).ok


def mistake(wrong: str, right: str, on: str, outcomes: Callable[[], Iterator[bool]]) -> MarkedStep:
    """Return a step that refutes one statement and confirms another."""
    return checked(f"Wrong: {wrong} Right: {right}", on, outcomes)


SEARCH = "the problems of svmopt.claims"
STEPS = [
    mistake(
        "b is the mean of y − w·x over all support vectors.",
        "over the free ones.",
        "(0,0)−, (2,0)+, (0,1)+ with C = 1, where b = 1/5 costs 8/5 and the mean −1/5 costs 2; "
        f"and {SEARCH}",
        mean_intercept,
    ),
    mistake(
        "an SMO step sets the derivative to 0.",
        "it is then clipped to the box.",
        "x = 0−, 1+, 3+, where α = (2,1,1) would move to (2,3,−1), with the value 4 above the "
        "optimum 2",
        no_clipping,
    ),
    mistake(
        "KKT is stationarity, complementarity and α ≥ 0.",
        "and primal feasibility.",
        "six separable points, where w = 0 and α = 0 pass the other three",
        no_primal_feasibility,
    ),
    mistake(
        "the soft dual needs only α ≥ 0 and C − α − μ = 0.",
        "also μ ≥ 0.",
        f"x = −1−, 1+ with C = 1/4, where it gives 1/2 and the primal 3/8; and {SEARCH}",
        no_sign_on_mu,
    ),
    mistake(
        "the Gaussian kernel is exp(−‖x − z‖/2σ²).",
        "the distance is squared; this is a valid kernel, but another one.",
        f"the distance 2 with σ = 1, giving 0.3679 against 0.1353; and {SEARCH}",
        no_square,
    ),
    mistake(
        "(x·z + 1)² has the features xᵢ², √2·xᵢ and 1.",
        "also the cross terms xᵢxⱼ.",
        f"x = (1,2) and z = (3,4), giving 96 against 144; and {SEARCH}",
        no_cross_terms,
    ),
    mistake("‖w‖² = Σᵢ αᵢyᵢ Σⱼ αᵢyᵢ (xᵢ·xⱼ).", "the inner factor is αⱼyⱼ.", SEARCH, inner_index),
    mistake(
        "every point on the margin has α > 0.",
        "every point with α > 0 is on the margin or inside it.",
        f"six points, where (−2,−1) is on the margin with α = 0; and {SEARCH}",
        on_the_margin,
    ),
    mistake(
        "as C grows, the slack tends to 0.",
        "only on separable data.",
        "XOR, whose slack stays 4, and six separable points, at C = 1, 1e3 and 1e6",
        slack_vanishes,
    ),
    mistake(
        "a smaller C misclassifies more training points.",
        "it leaves at least as much total slack.",
        f"two wide blobs, with 2 errors at C = 0.2 and 3 at C = 1; and {SEARCH}",
        more_errors,
    ),
    mistake(
        "all optimal solutions have the same b and α.",
        "they have the same w.",
        "x = −10−, 0−, 1+, 2+ with C = 0.01, where b runs from 0.3 to 0.74; the corners of a "
        f"square; and {SEARCH}",
        uniqueness,
    ),
]

if __name__ == "__main__":
    main(__doc__, STEPS)
