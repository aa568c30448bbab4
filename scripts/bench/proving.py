"""The time that `prove` takes, and how far apart its bounds are."""

import statistics
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.preprocessing import scale

from bench.certifying import program_of
from bench.maros_meszaros import files, load
from bench.running import Settings, isolated, row, table, timed
from svmopt import NotConvexError, Problem, prove
from svmopt.models import Regression


def _regression() -> Problem:
    X, y = load_diabetes(return_X_y=True)
    return Problem(scale(X), scale(y), model=Regression())


def _max_cut(n: int) -> cp.Problem:
    """Return the semidefinite relaxation, for a random graph."""
    edges = np.triu(np.random.default_rng(0).random((n, n)) < 0.5, 1)
    laplacian = np.diag((edges + edges.T).sum(axis=1)) - (edges + edges.T)
    Y = cp.Variable((n, n), PSD=True)
    return cp.Problem(cp.Maximize(cp.trace(laplacian @ Y) / 4), [cp.diag(Y) == 1])


_PROBLEMS: dict[str, Callable[[], Any]] = {
    "ε-regression on diabetes, 442 × 10": _regression,
    "the robust SVM, 23 rows": partial(program_of, "robust"),
    "logistic regression, 1,000 × 20": partial(program_of, "logistic", n=1000, d=20),
    "the max-cut relaxation, 30 nodes": partial(_max_cut, 30),
    "the max-cut relaxation, 50 nodes": partial(_max_cut, 50),
}


def _proved(settings: Settings, state: Callable[[], Any]) -> tuple[str, float]:
    """Return the width of the proved bounds, and the seconds."""
    warnings.simplefilter("ignore")  # the width says when time ran out
    prove(program_of("soft_margin"))  # warms up
    try:
        took, proof = timed(partial(prove, state()), 1)
    except NotConvexError:
        return "not convex", 0
    assert proof.objective
    lower, upper = proof.objective
    return "exact" if proof.exact else f"{float(upper - lower):.0e}", took.seconds


def proofs(settings: Settings) -> None:
    """Print a row for each problem, and one for the Maros–Mészáros programs."""
    table("Proofs", "problem", "width", "time")
    for title, state in _PROBLEMS.items():
        found = isolated(_proved, settings, state)
        row(title, *((found[0], f"{found[1]:.2g} s") if found else [None] * 2))
    if not settings.data or not (paths := files(settings.data)):
        return
    every = {p.stem: isolated(_proved, settings, partial(load, p)) for p in paths}
    exact = {name: found[1] for name, found in every.items() if found and found[0] == "exact"}
    others = ", ".join(name for name in every if name not in exact) or "none"
    median, most = statistics.median(exact.values()), max(exact.values())
    row(
        f"{len(every)} Maros–Mészáros programs",
        f"exact, but for {others}",
        f"{median:.2g} s as a median, {most:.2g} s at most",
    )
