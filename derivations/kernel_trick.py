"""The dual needs only inner products, so any kernel will do."""

import math
from collections.abc import Iterator

import numpy as np
import sympy as sp
from _instances import OVERLAPPING, close, margins_of, optimum, overlapping
from _notation import X, Y, alpha, d, n, squared, unit, v
from _steps import checked, cited, main, proved

from svmopt import RBF, Polynomial, Precomputed, Solution
from svmopt.claims import check_kernel

x, z, c = sp.MatrixSymbol("x", d, 1), sp.MatrixSymbol("z", d, 1), sp.MatrixSymbol("c", n, 1)
K = sp.MatMul(X, X.T)


def quadratic_features(X: np.ndarray) -> np.ndarray:
    """Return all products xᵢxⱼ, then √2·xᵢ, then 1."""
    products = np.einsum("ni,nj->nij", X, X).reshape(len(X), -1)
    return np.column_stack([products, math.sqrt(2) * X, np.ones(len(X))])


def the_gram_matrix_is_enough(solution: Solution) -> bool:
    """Solve again from inner products alone."""
    X, y = solution.problem.X, solution.problem.y
    return close(margins_of(optimum(X @ X.T, y, kernel=Precomputed())), margins_of(solution))


def any_labels_are_separated() -> Iterator[bool]:
    """Fit a hard margin to every labelling of five points that has both classes."""
    points = [[0, 0], [1, 0], [2, 0], [0, 1], [1, 1]]
    for code in range(1, 31):
        labels = [code >> i & 1 for i in range(5)]
        yield close(margins_of(optimum(points, labels, C=math.inf, kernel=RBF(1))).min(), 1)


STEPS = [
    proved(
        "The dual sees X only through K = XXᵀ, the matrix of inner products. Its one term with X "
        "is:",
        squared(v),
        sp.MatMul(alpha.T, Y, K, Y, alpha),
    ),
    proved(
        "A prediction w·x needs just the inner products of x with the rows:",
        sp.MatMul(sp.Transpose(v), x),
        sp.MatMul(alpha.T, Y, X, x),
    ),
    checked(
        "Solving from K alone gives the same margins.",
        OVERLAPPING,
        lambda: map(the_gram_matrix_is_enough, overlapping()),
    ),
    proved(
        "The kernel (x·z + 1)² is an inner product of the features xᵢxⱼ for all i and j, √2·xᵢ, "
        "and 1. Each kind gives one of its three terms:",
        sp.MatPow(x.T * z + unit, 2),
        sp.MatMul(x.T, z, z.T, x) + 2 * x.T * z + unit,
    ),
    checked(
        "Those features reproduce the kernel.",
        "the point sets of svmopt.claims, in one to ten dimensions",
        lambda: [check_kernel(Polynomial(2, 1, 1), quadratic_features).ok],
    ),
    proved(
        "A matrix of inner products is positive semidefinite, since its quadratic form is a "
        "squared length:",
        sp.MatMul(c.T, K, c),
        squared(X.T * c),
    ),
    cited(
        "On distinct points a Gaussian kernel's matrix is positive definite. So Kc = y has a "
        "solution, which gives every row the margin 1.",
        "Bochner's theorem, as the Gaussian's Fourier transform is positive",
    ),
    checked(
        "A Gaussian kernel separates any labels.",
        "all 30 two-class labellings of five points",
        any_labels_are_separated,
    ),
]

if __name__ == "__main__":
    main(__doc__, STEPS)
