"""The instances that checked steps run on."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.datasets import make_blobs

from svmopt import Problem, Solution, certify, solve

SEPARABLE = "10 small separable problems"
OVERLAPPING = "10 small overlapping problems"


def optimum(X: Any, y: Any, **options: Any) -> Solution:
    """Return a solution that is certified at a gap of 1e-9."""
    solution = solve(Problem(X, y, **options))
    certify(solution, 1e-9).require()
    return solution


def _blobs(spread: float, **options: Any) -> Iterator[Solution]:
    for seed in range(10):
        X, y = make_blobs(20, centers=[[0, 0], [3, 2]], cluster_std=spread, random_state=seed)
        yield optimum(X, y, **options)


def separable() -> Iterator[Solution]:
    """Yield hard-margin optima."""
    return _blobs(0.5, C=math.inf)


def overlapping(**options: Any) -> Iterator[Solution]:
    """Yield soft-margin optima."""
    return _blobs(2.0, **options)


def margins_of(solution: Solution) -> np.ndarray:
    """Return yᵢf(xᵢ) for each row."""
    return solution.problem.y * solution.decision_function(solution.problem.X)


def close(left: Any, right: Any) -> bool:
    """Say whether two values agree to six digits."""
    return np.allclose(left, right, rtol=1e-6, atol=1e-6)
