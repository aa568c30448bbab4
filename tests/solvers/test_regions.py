"""One-class problems too large for SMO to finish exactly, whose b is raised after it stops."""

import numpy as np
import pytest

from svmopt import RBF, Problem, certify, solve
from svmopt.models import Sphere


@pytest.mark.parametrize("seed", range(6))
def test_a_large_sphere_is_certified_with_its_boundary_inside(seed):
    X = np.random.default_rng(seed).normal(size=(1500, 5))
    solution = solve(Problem(X, kernel=RBF(0.3), model=Sphere(0.2)), "smo")
    assert solution.status == "converged"
    assert certify(solution, tol=1e-9).ok
    assert np.mean(solution.predict(X) < 0) <= 0.2
