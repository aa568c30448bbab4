"""Problems for the tests, and the objectives in exact arithmetic."""

import itertools
import math
import warnings
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

from svmopt import RBF, Linear, NotConvergedWarning, Polynomial, Problem, solve
from svmopt.solving.methods import METHODS


def methods_for(problem):
    return [name for name, way in METHODS.items() if name != "auto" and not way.obstacle(problem)]


def solve_quietly(problem, method="auto", **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NotConvergedWarning)
        return solve(problem, method, **options)


def blobs(n, d=3, seed=0):
    rng = np.random.default_rng(seed)
    y = np.resize([-1.0, 1.0], n)
    return rng.normal(size=(n, d)) + y[:, None] / 2, y


@st.composite
def small_problems(draw, kernels=None, costs=(0.01, 1.0, 100.0)):
    """Small whole numbers, so that ties and duplicates are common."""
    n, d = draw(st.integers(2, 10)), draw(st.integers(1, 3))
    row = st.lists(st.integers(-4, 4), min_size=d, max_size=d)
    X = draw(st.lists(row, min_size=n, max_size=n))
    y = [-1, 1, *draw(st.lists(st.sampled_from([-1, 1]), min_size=n - 2, max_size=n - 2))]
    weights = [1, 2, *draw(st.lists(st.sampled_from([1, 1, 0, 3]), min_size=n - 2, max_size=n - 2))]
    kernel = draw(st.sampled_from(kernels or [Linear(), Polynomial(2, 0.5, 1.0), RBF(0.25)]))
    return Problem(X, y, C=draw(st.sampled_from(costs)), kernel=kernel, sample_weight=weights)


def exactly(values):
    return np.vectorize(Fraction, otypes=[object])(values)


def exact_gram(problem):
    """The Gram matrix in fractions; the Gaussian one is first rounded to float64."""
    X, kernel = exactly(problem.X), problem.kernel
    if isinstance(kernel, Polynomial):
        return (Fraction(kernel.gamma) * (X @ X.T) + Fraction(kernel.coef0)) ** kernel.degree
    return X @ X.T if isinstance(kernel, Linear) else exactly(kernel(problem.X, problem.X))


def exact_features(problem):
    """The rows, or a polynomial kernel's monomials with their roots taken to 200 bits."""
    X, kernel = exactly(problem.X), problem.kernel
    if isinstance(kernel, Linear):
        return X
    terms = [(Fraction(kernel.coef0), X[:, 0] ** 0)] * bool(kernel.coef0)
    terms += [(Fraction(kernel.gamma), column) for column in X.T]
    columns = []
    for chosen in itertools.combinations_with_replacement(range(len(terms)), kernel.degree):
        square = len(set(itertools.permutations(chosen))) * math.prod(terms[j][0] for j in chosen)
        root = Fraction(math.isqrt(int(square * 4**200)), 2**200)
        columns.append(root * math.prod(terms[j][1] for j in chosen))
    return np.array(columns).T


def exact_primal(solution):
    """P at the solution's own w and b; for a hard margin, divided by the least margin."""
    problem, y = solution.problem, exactly(solution.problem.y)
    if solution.w is None:
        coef = y * exactly(solution.alpha)
        scores = exact_gram(problem) @ coef
        half = coef @ scores / 2
    else:
        w = exactly(solution.w)
        scores, half = exact_features(problem) @ w, w @ w / 2
    margins = y * (scores + Fraction(solution.b))
    if math.isinf(problem.C):
        least = min(margins[problem.sample_weight > 0])
        return half / least**2 if least > 0 else math.inf
    return half + exactly(problem.C * problem.sample_weight) @ np.maximum(1 - margins, 0)


def exact_dual(problem, alpha):
    """D at α made exactly feasible, and the share of α that this moved."""
    given, y = exactly(alpha), exactly(problem.y)
    bounds = [
        Fraction(problem.C * k) if math.isfinite(problem.C) else math.inf
        for k in problem.sample_weight
    ]
    alpha = np.clip(given, 0, bounds) * (problem.sample_weight > 0).astype(int)
    sums = {sign: sum(alpha[y == sign]) for sign in (-1, 1)}
    alpha = np.array(
        [a and a * min(sums.values()) / sums[s] for a, s in zip(alpha, y, strict=True)]
    )
    value = sum(alpha) - (y * alpha) @ exact_gram(problem) @ (y * alpha) / 2
    return value, sum(abs(alpha - given)) / (sum(abs(given)) or 1)
