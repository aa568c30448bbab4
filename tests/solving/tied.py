"""Small problems on a grid of whole numbers: repeated rows, ties and singular kernels."""

import cvxpy as cp
import numpy as np
from scipy import sparse

from svmopt import RBF, Linear, Polynomial, Precomputed, Problem
from svmopt.models import Classification, Regression

KERNELS = [Linear(), RBF(0.5), Polynomial(2, 0.5, 1), RBF(1) + Linear(), Precomputed()]
CLASSIFIERS = [
    Classification(),
    Classification(),
    Classification(intercept=False),
    Classification(loss=lambda m: cp.maximum(1 - m, (m - 1) / 2)),
    Classification(loss=lambda m: cp.maximum(0, 1 - m, 1 - 2 * m) + 1),
]
REGRESSIONS = [
    Regression(epsilon=0),
    Regression(epsilon=0.5),
    Regression(epsilon=1, intercept=False),
    Regression(loss=lambda e: cp.maximum(0.75 * e, -0.25 * e)),
]


def tied_problem(seed, models, most=30, costs=(1,)):
    rng = np.random.default_rng(seed)
    model, kernel = models[rng.integers(len(models))], KERNELS[rng.integers(len(KERNELS))]
    n, d = rng.integers(4, most), rng.integers(1, 4)
    X = 1.0 * rng.integers(-2, 3, (n, d))
    y = np.round(X[:, 0] * rng.integers(2) + rng.normal(size=n) * rng.choice([0.2, 1]))
    weights = rng.integers(0, 3, n) if rng.random() < 0.3 else np.ones(n)
    weights[:4] = 1
    if isinstance(model, Classification):
        y = np.r_[-1, -1, 1, 1, np.where(y[4:] > 0, 1, -1)]
    if kernel == Precomputed():
        X = X @ X.T
    elif rng.random() < 0.2:
        X = sparse.csr_array(X)
    return Problem(X, y, C=rng.choice(costs), kernel=kernel, model=model, sample_weight=weights)


def changed(problem, **changes):
    options = {name: getattr(problem, name) for name in ("C", "kernel", "model", "sample_weight")}
    return Problem(problem.X, problem.y, **options | changes)
