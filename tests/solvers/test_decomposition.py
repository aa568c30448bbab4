"""SMO's sweeps and polish compute and keep no more of the kernel than they need."""

import numpy as np
import pytest

from svmopt import RBF, Problem, certify, solve
from svmopt.models import NuClassification, Regression
from svmopt.solvers.smo import decomposition, stages
from svmopt.solvers.smo.decomposition import Decomposition
from svmopt.solvers.smo.state import State


def noisy_problem(rows=6000):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 5))
    return Problem(X, X[:, 0] + rng.normal(size=rows) > 0, C=1, kernel=RBF(0.1))


def test_the_strongest_rows_are_among_those_that_can_move():
    violations = np.array([-np.inf, 3, -1, -np.inf, 2])
    assert set(decomposition._strongest(violations, 2)) == {1, 4}
    assert set(decomposition._strongest(violations, 4)) == {1, 2, 4}


def test_a_polish_far_from_the_optimum_does_not_recompute_the_violating_rows(monkeypatch):
    monkeypatch.setattr(decomposition, "_PAUSE_WORK", 1e8)  # pause as on a far larger problem
    renew, polish, renewed, per_polish = State._renew, stages.polish, [], []

    def counted(state, run, **options):
        renewed.clear()
        polish(state, run, **options)
        per_polish.append(sum(renewed))

    monkeypatch.setattr(
        State, "_renew", lambda s, rows: (renewed.append(len(rows)), renew(s, rows))
    )
    monkeypatch.setattr(stages, "polish", counted)
    assert certify(solve(noisy_problem()), tol=1e-9).ok
    assert len(per_polish) > 3
    assert max(per_polish) < 600


def test_a_settled_free_set_fills_no_cache_while_most_active_rows_are_at_a_bound(monkeypatch):
    sweep, kept = decomposition.Decomposition.sweep, []

    def as_if_settled(self, wanted, settled, most):
        result = sweep(self, wanted, settled=True, most=most)
        kept.append(self.cache._used)
        return result

    monkeypatch.setattr(decomposition.Decomposition, "sweep", as_if_settled)
    assert certify(solve(noisy_problem()), tol=1e-9).ok
    assert max(kept) < 600


@pytest.mark.parametrize("cache_size", [0.01, 100])
@pytest.mark.parametrize("model", [None, NuClassification(0.5), Regression(0.1)])
def test_conjugate_gradients_certify_with_and_without_the_cache(model, cache_size, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 12))
    y = np.sign(X[:, 0] + rng.normal(size=1500))
    results, conjugate = [], Decomposition.polish
    monkeypatch.setattr(
        Decomposition,
        "polish",
        lambda *a, **_: results.append(conjugate(*a, patient=True)) or results[-1],
    )
    monkeypatch.setattr(stages, "_LARGE", 100)
    options = {"model": model} if model else {"C": 10}
    problem = Problem(X, y, kernel=RBF(0.2), **options)
    assert certify(solve(problem, "smo", cache_size=cache_size), 1e-9).ok
    assert results
    assert all(results)


def ill_conditioned_problem():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 10))
    return Problem(X, (X[:, 0] > 0) ^ (rng.random(1500) < 0.3), C=1e3, kernel=RBF(0.05))


def test_where_sweeps_crawl_a_free_set_is_factored_if_it_fits(monkeypatch):
    calls, conjugate = [], Decomposition.polish
    monkeypatch.setattr(
        Decomposition, "polish", lambda *a, **k: calls.append(k) or conjugate(*a, **k)
    )
    monkeypatch.setattr(stages, "_LARGE", 100)
    solution = solve(ill_conditioned_problem(), "smo", tol=1e-7)
    assert certify(solution, 1e-7).ok
    assert {"patient": True} not in calls
