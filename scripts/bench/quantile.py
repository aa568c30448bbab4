"""A loss of one's own: Gaussian quantile regression, beside the same dual in CVXPY."""

from typing import Any

import cvxpy as cp
import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

from bench.running import Result, Settings, isolated, row, speedup, table, timed
from svmopt import RBF, Problem, Solution, certify, solve
from svmopt.base.arrays import Vector
from svmopt.models import Regression

TAU, C, GAMMA = 0.9, 10, 0.1
_WARM_UP = 200  # rows


def _data(rows: int) -> tuple[Any, Vector]:
    X, t = make_friedman1(rows, noise=1, random_state=0)
    return scale(X), scale(t)


def _problem(X: Any, t: Vector) -> Problem:
    model = Regression(loss=lambda e: cp.maximum(TAU * e, (TAU - 1) * e))
    return Problem(X, t, C=C, kernel=RBF(GAMMA), model=model)


def _ours(settings: Settings, rows: int) -> Result:
    """Time everything from the loss's formula to the certificate."""

    def work(X: Any, t: Vector) -> float:
        return certify(solve(_problem(X, t), cache_size=settings.cache_size)).relative_gap

    work(*_data(_WARM_UP))
    X, t = _data(rows)
    result, gap = timed(lambda: work(X, t), settings.repeats)
    return result._replace(gap=gap)


def _dual(X: Any, t: Vector, factored: bool, threads: int) -> tuple[Any, Any]:
    """Maximise tᵀα − ½αᵀKα subject to Σ αᵢ = 0 and (τ − 1)C ≤ α ≤ τC. Return α and b."""
    K, alpha = rbf_kernel(X, gamma=GAMMA), cp.Variable(len(t))
    if factored:
        square = cp.sum_squares(np.linalg.cholesky(K).T @ alpha)
    else:
        square = cp.quad_form(alpha, cp.psd_wrap(K))
    balance = cp.sum(alpha) == 0
    constraints = [balance, alpha >= (TAU - 1) * C, alpha <= TAU * C]
    program = cp.Problem(cp.Maximize(t @ alpha - square / 2), constraints)
    program.solve(solver=cp.CLARABEL, max_threads=threads)
    return alpha.value, balance.dual_value


def _theirs(settings: Settings, rows: int, factored: bool) -> Result:
    """Time the kernel matrix, the statement and the solve. Certifying is not counted."""
    _dual(*_data(_WARM_UP), factored, settings.threads)
    X, t = _data(rows)
    result, (alpha, b) = timed(lambda: _dual(X, t, factored, settings.threads), settings.repeats)
    return result._replace(gap=certify(Solution(_problem(X, t), alpha=alpha, b=b)).relative_gap)


def losses(settings: Settings, rows: int = 2000) -> None:
    """Print the times, and the speed-up over the faster way to state the dual."""
    table("Your own loss", "problem", "svmopt", "CVXPY, quad_form", "CVXPY, factor", "speed-up")
    ours = isolated(_ours, settings, rows)
    peers = [isolated(_theirs, settings, rows, factored) for factored in (False, True)]
    fastest = min(filter(None, peers), key=lambda peer: peer.seconds, default=None)
    row(f"quantile {TAU}, {rows:,} × 10", ours, *peers, speedup(fastest, ours))
