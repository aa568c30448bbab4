"""The interior point on samples of the rows, against the same method on all of them."""

import math

import dask.array as da
import numpy as np
import pytest
from scipy import sparse

from svmopt import NotSeparableError, Problem, models
from svmopt.problem import standard_form
from svmopt.solvers.interior import driver, sampling
from svmopt.solvers.run import Run

RNG, N = np.random.default_rng(0), 6000
X, NOISE = RNG.normal(size=(N, 3)), RNG.normal(size=N)
TARGETS = X.sum(axis=1) + NOISE
Y, ORDER = TARGETS > 0, np.argsort(TARGETS)
WEIGHTS = np.exp(RNG.normal(size=N)) * (np.arange(N) % 5 > 0)
SAMPLES = driver._MOST_SAMPLES  # each adds one step to the history; all rows at once take more


@np.errstate(all="ignore")
def solved(problem, monkeypatch, size=600, **limits):
    monkeypatch.setattr(driver, "sample_size", lambda _: size)
    run = Run(1e-9, **limits)
    return driver.interior_point(standard_form(problem), run), len(run.history)


PROBLEMS = {
    "overlap": lambda: Problem(X, Y),
    "flipped labels": lambda: Problem(X, (X[:, 0] > 0) ^ (NOISE > 1.5)),
    "sorted rows, far from 0": lambda: Problem(X[ORDER] + 1e4, Y[ORDER]),
    "a rare class": lambda: Problem(X, X[:, 0] + NOISE / 10 > 2.5),
    "rare features": lambda: Problem(np.c_[X, np.arange(N)[:, None] % 997 == [1, 2, 3]], Y),
    "weights": lambda: Problem(X, Y, sample_weight=WEIGHTS),
    "no intercept": lambda: Problem(X, Y, model=models.Classification(intercept=False)),
    "sparse": lambda: Problem(sparse.csr_array(X * (abs(X) > 0.3)), Y),
    "Dask": lambda: Problem(da.from_array(X + 9, chunks=(4000, 3)), Y, sample_weight=WEIGHTS),
    "a hard margin": lambda: Problem(X, X[:, 0] > 0, C=math.inf),
    "a squared hinge": lambda: Problem(
        X, X[:, 0] > 0, C=100, model=models.Classification("squared_hinge")
    ),
    "regression": lambda: Problem(X, TARGETS, model=models.Regression(0.3)),
    "nu": lambda: Problem(X, Y, model=models.NuClassification(0.6)),
    "nu regression": lambda: Problem(X, TARGETS, model=models.NuRegression(0.3)),
    "one class": lambda: Problem(X + 3, model=models.OneClass(0.2)),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_samples_alone_reach_the_optimum_of_all_rows(name, monkeypatch):
    problem = PROBLEMS[name]()
    answer, steps = solved(problem, monkeypatch)
    whole, whole_steps = solved(problem, monkeypatch, size=0)
    assert answer.ok
    assert steps <= SAMPLES < whole_steps
    assert answer.certificate.primal == pytest.approx(whole.certificate.primal, rel=2e-9)


@pytest.mark.parametrize(
    "problem",
    [
        lambda: Problem(X, NOISE > 0.5),  # w = 0, with the larger class on the margin
        lambda: Problem(X[np.arange(N) % 12], Y[np.arange(N) % 12] ^ (NOISE > 1)),
        lambda: Problem(X, Y, model=models.Classification("squared_hinge")),
    ],
)
def test_a_margin_too_crowded_for_a_sample_costs_one_sample(problem, monkeypatch):
    answer, steps = solved(problem(), monkeypatch)
    assert answer.ok
    assert steps == solved(problem(), monkeypatch, size=0)[1] + 1


def test_overlapping_classes_still_refute_a_hard_margin(monkeypatch):
    with pytest.raises(NotSeparableError):
        solved(Problem(X, Y, C=math.inf), monkeypatch)


def test_a_run_that_expires_among_the_samples_returns_a_feasible_point(monkeypatch):
    answer, _ = solved(Problem(X, Y), monkeypatch, most_steps=0)
    alpha = answer.point.alpha
    assert not answer.ok
    assert 0 <= alpha.min() < alpha.max() <= 1
    assert alpha[Y].sum() == pytest.approx(alpha[~Y].sum())


def test_many_rows_are_sampled_and_few_are_not():
    assert sampling.sample_size(standard_form(Problem(X, Y))) == 0
    assert sampling.sample_size(standard_form(Problem(np.tile(X, (20, 1)), np.tile(Y, 20)))) > 0
