"""Leave-one-out, against refits."""

import math

import numpy as np
import pytest
from sklearn.datasets import load_iris, make_blobs, make_moons
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.svm import SVC

from svmopt import (
    RBF,
    InputError,
    NotConvergedWarning,
    Polynomial,
    Problem,
    certify,
    leave_one_out,
    solve,
)
from svmopt.models import Classification, Regression
from svmopt.solvers.parametric.homotopy import Homotopy
from svmopt.solvers.run import Run
from tests.solving.tied import CLASSIFIERS, changed, tied_problem

X, Y = make_moons(60, noise=0.3, random_state=0)
MOONS = Problem(X, Y, kernel=RBF(1))


def by_libsvm(X, y, **options):
    model = SVC(tol=1e-10, **options)
    return cross_val_predict(model, X, y, cv=LeaveOneOut(), method="decision_function")


@pytest.mark.parametrize("spoiled", [False, True])
def test_it_equals_libsvms_refits_even_if_the_steps_are_spoiled(monkeypatch, spoiled):
    if spoiled:
        monkeypatch.setattr(Homotopy, "without", lambda self, *_: self)
    result, expected = leave_one_out(MOONS), by_libsvm(X, Y, gamma=1)
    assert result.decision == pytest.approx(expected, abs=1e-5)
    assert result.errors.tolist() == np.flatnonzero((expected > 0) != Y).tolist()
    assert not len(result.undecided)


def test_a_hard_margin_is_left_out_too():
    X, y = make_blobs(30, centers=[[-2, 0], [2, 0]], cluster_std=0.7, random_state=0)
    result = leave_one_out(Problem(X, y, C=math.inf))
    assert result.decision == pytest.approx(by_libsvm(X, y, kernel="linear", C=1e6), abs=1e-4)


@pytest.mark.parametrize("seed", range(40))
def test_it_equals_refits_on_problems_full_of_ties(seed):
    models = [*CLASSIFIERS, Classification("squared_hinge")]
    problem = tied_problem(seed, models, most=12, costs=(0.01, 1, 100))
    result = leave_one_out(problem)
    for i, (sign, weight) in enumerate(zip(problem.y, problem.sample_weight, strict=True)):
        others = problem.sample_weight * (np.arange(len(problem.y)) != i)
        refit = solve(changed(problem, sample_weight=others))
        assert sign * result.decision[i] == pytest.approx(refit.margins[i], abs=1e-5)
        interval = np.array(certify(refit).b_interval or [0, 0]) - refit.b
        low, high = sorted(refit.margins[i] + sign * interval)
        if not weight or low > 0.01:
            assert i not in [*result.errors, *result.undecided]
        elif high < -0.01:
            assert i in result.errors
        elif low <= 1e-12 and high >= -1e-12:
            assert i in result.undecided
    assert not set(result.errors) & set(result.undecided)


def test_a_row_with_no_multiplier_can_hold_b():
    # α = (C, C, 0, 0, 0) and w = 0.2, so b lies in [−0.8, 0.8]; the third row needs b ≥ −0.2.
    result = leave_one_out(Problem([[-1], [1], [6], [-99], [99]], [0, 1, 1, 0, 1], C=0.1))
    assert result.decision[2] == pytest.approx(1.2)


def test_an_interval_of_b_that_leaves_the_sign_open_is_undecided():
    # Without the middle row, b is anything in about [−0.94, 0.94], and f = 0.006 + b there.
    result = leave_one_out(Problem([[-2], [-1], [0.1], [1], [2]], [0, 0, 1, 1, 1], C=0.001))
    assert 2 in result.undecided


def test_the_time_limit_leaves_rows_undecided(monkeypatch):
    whole, calls = leave_one_out(MOONS), iter(range(10**6))
    monkeypatch.setattr(Run, "remaining", lambda _: 60 - next(calls))
    with pytest.warns(NotConvergedWarning, match="time_limit left"):
        part = leave_one_out(MOONS, time_limit=1, progress=True)
    assert part.undecided.tolist() == np.flatnonzero(np.isnan(part.decision)).tolist()
    assert set(part.errors) == set(whole.errors) - set(part.undecided)


@pytest.mark.parametrize(
    ("problem", "words"),
    [
        (Problem(X, Y, model=Regression()), "needs a Classification"),
        (Problem([[0], [1], [2]], [0, 1, 1]), "each class needs two rows"),
        (X, "expected a Problem"),
    ],
)
def test_what_cannot_be_left_out_is_refused(problem, words):
    with pytest.raises(InputError, match=words):
        leave_one_out(problem)


def test_a_polynomial_on_unscaled_columns_leaves_no_row_undecided():
    X, y = load_iris(return_X_y=True)
    result = leave_one_out(Problem(X, y == 2, kernel=Polynomial(3, 1, 1)))
    assert not len(result.undecided)
