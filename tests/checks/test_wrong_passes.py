"""Inputs on which a large constant, a stretch or underflow could excuse a wrong answer."""

import math
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from sklearn import svm

from svmopt import (
    RBF,
    InputError,
    Linear,
    NotConvergedWarning,
    NotSeparableError,
    Polynomial,
    Problem,
    Solution,
    audit,
    certify,
    prove,
    solve,
)
from svmopt.estimators import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM
from tests.checks.test_hunt import TOL, Case, true_objective, true_optimum
from tests.exact import ONE
from tests.problems import blobs, exact_primal, methods_for

LINE = np.arange(20.0)[:, None]


def sine(first):
    return np.append(first, np.sin(LINE[1:, 0] / 2))


@pytest.mark.parametrize("outlier", [1e3, 1e12, 1e100, 1e308])
def test_an_outlying_target_gives_the_fit_of_a_merely_large_one(outlier):
    model = SVR(gamma=0.5).fit(LINE, sine(outlier))
    assert model.predict([[5], [10]]) == pytest.approx([0.514579, -0.858924], abs=1e-6)
    assert audit(model, LINE, sine(outlier)).ok
    model.dual_coef_[0, 1:] = 0
    assert not audit(model, LINE, sine(outlier)).ok


@pytest.mark.parametrize("model", [NuSVR(gamma=0.5), LinearSVR(), NuSVR(kernel="linear")])
@pytest.mark.parametrize("rows", [20, 3000])
def test_every_regression_ignores_how_far_an_outlier_is(model, rows):
    X = np.linspace(0, 19, rows)[:, None]
    rest = np.sin(X[1:, 0] / 2) + blobs(rows)[0][1:, 0] / 4
    fits = [model.fit(X, np.append(t, rest)).predict(LINE) for t in (-1e2, -1e15)]
    assert fits[1] == pytest.approx(fits[0], abs=1e-4)


@pytest.mark.parametrize(("C", "short"), [(1e6, 9e-10), (1e12, 9e-10), (1e12, 1e-14)])
def test_a_margin_that_is_short_by_more_than_rounding_fails(C, short):
    answer = Solution(Problem([[-1], [1]], [0, 1], C=C), alpha=[0.5, 0.5], w=[1 - short], b=0)
    certificate = certify(answer)
    assert not certificate.ok
    assert certificate.primal >= exact_primal(answer)


@pytest.mark.parametrize("kernel", [Linear(), Polynomial(2, 0.5, 1)])
@pytest.mark.parametrize("seed", range(3))
def test_at_a_huge_C_the_very_point_returned_is_optimal(kernel, seed):
    X, y = blobs(12, 2, seed)
    problem = Problem(X + 2 * y[:, None] + 5, y, C=1e12, kernel=kernel)
    best = prove(problem).objective[0]
    for method in methods_for(problem):
        assert exact_primal(solve(problem, method)) <= best * (1 + Fraction(1e-9))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_at_a_huge_C_a_regression_keeps_inside_its_tube(kernel):
    model = SVR(kernel=kernel, gamma=0.5, C=1e12, epsilon=0.3)
    case = Case(model, LINE[:5], np.array([0.1, 0.7, 1.3, 1.4, 2.2]), np.ones(5))
    model.fit(*case[1:])
    assert true_objective(case, ONE)[0] <= true_optimum(case) * (1 + TOL)


def test_products_that_would_underflow_are_scaled():
    problem = Problem([[-3e-162], [3e-162]], [0, 1], C=math.inf, kernel=Polynomial(1, 1e308))
    solution = solve(problem)
    certificate = certify(solution)
    assert certificate.ok
    assert (
        certificate.dual <= 1 / (2 * Fraction(1e308) * Fraction(3e-162) ** 2) <= certificate.primal
    )
    assert solution.decision_function(problem.X) == pytest.approx([-1, 1])


def test_an_objective_that_underflows_fails_and_says_so():
    with pytest.warns(NotConvergedWarning, match="underflow"):
        SVR(C=1e-200, epsilon=0).fit(LINE, 1e-130 * sine(0))


@pytest.mark.parametrize("gamma", [1e-4, 1e-7])
def test_a_wide_gaussian_one_class_model_is_the_least_ball_of_the_rows(gamma):
    X, alpha = blobs(60)[0], cp.Variable(60)
    spread = alpha @ (X**2).sum(axis=1) - cp.sum_squares(X.T @ alpha)  # the limit of gamma → 0
    cp.Problem(cp.Maximize(spread), [cp.sum(alpha) == 1, alpha >= 0, alpha <= 1 / 12.6]).solve()
    distances = ((X - X.T @ alpha.value) ** 2).sum(axis=1)
    model = OneClassSVM(gamma=gamma, nu=0.21).fit(X)
    expected = np.sort(distances)[-13] - distances
    assert model.decision_function(X) / (12.6 * gamma) == pytest.approx(expected, abs=0.02)
    assert audit(model, X).ok
    assert not audit(svm.OneClassSVM(gamma=gamma, nu=0.21, tol=30 * gamma).fit(X), X).ok


def test_a_gaussian_too_wide_for_float64_is_not_certified():
    with pytest.warns(NotConvergedWarning, match="rounding"):
        OneClassSVM(gamma=1e-20).fit(blobs(30)[0])


def test_whole_numbers_that_float64_merges_are_not_called_equal():
    with pytest.raises(NotSeparableError, match="float64 cannot tell them apart"):
        solve(Problem(np.array([[2**53], [2**53 + 1]]), [0, 1], C=math.inf, kernel=RBF(1)))


@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("rows", [40, 2000])
def test_every_linear_classifier_has_a_hard_margin(penalty, intercept, rows):
    X, y = blobs(rows)
    model = LinearSVC(penalty, C=math.inf, fit_intercept=intercept)
    with pytest.raises(NotSeparableError) as caught:
        model.fit(X, y)
    assert (caught.value.witness * y) @ X == pytest.approx(0, abs=1e-10)
    X, w = X + 2 * y[:, None], cp.Variable(3)
    margins = cp.multiply(y, X @ w + intercept * cp.Variable())
    objective = cp.norm1(w) if penalty == "l1" else cp.sum_squares(w) / 2
    best = cp.Problem(cp.Minimize(objective), [margins >= 1]).solve("CLARABEL")
    assert model.fit(X, y).certificates_[0].primal == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("mixed", [np.arange(8.0), np.zeros(8)])
def test_one_degenerate_pair_is_named_and_the_others_still_decide(mixed):
    X, y = np.append(mixed, [50, 51, 52, 53])[:, None], [*"abababab", *"cccc"]
    with pytest.warns(NotConvergedWarning, match="'a' against 'b'.*degenerate"):
        model = NuSVC(kernel="linear").fit(X, y)
    assert [certificate.ok for certificate in model.certificates_] == [False, True, True]
    assert (model.predict(X) == "c").tolist() == [False] * 8 + [True] * 4


PLANE = blobs(40, 2)[0]
LEVELS = PLANE @ [2, -1] + blobs(40, 1, seed=1)[0][:, 0] / 10


@pytest.mark.parametrize(("units", "C"), [(1e5, 1), (1, 1e10), ([1e6, 1], 1)])
def test_large_units_do_not_let_an_outlier_back_in(units, C):
    model, X = SVR(kernel="linear", C=C), PLANE * units
    near, far = (model.fit(X, np.append(t, LEVELS[1:])).predict(X) for t in (1e3, 1e18))
    assert far == pytest.approx(near, abs=1e-3)


def test_a_tube_that_an_outlier_widens_excuses_no_wrong_w():
    t = np.append(1e9, LEVELS[1:])
    model = NuSVR(kernel="linear", nu=0.04).fit(PLANE, t)
    model._w = -model._w
    assert not audit(model, PLANE, t).ok


def test_most_targets_may_be_outliers():
    fits = [
        SVR(kernel="linear").fit(LINE, np.append(sine(0)[:9], size * (-1) ** np.arange(11)))
        for size in (1e4, 1e12)
    ]
    assert fits[1].predict(LINE) == pytest.approx(fits[0].predict(LINE), abs=1e-4)


@pytest.mark.filterwarnings("ignore::svmopt.NotConvergedWarning")
def test_a_loss_below_the_last_digit_of_a_margin_is_not_lost():
    model = SVR(kernel="linear", epsilon=0.5, C=1e12).fit([[0], [1]], [-0.1, 0.9])
    assert model.certificates_[0].primal > 0  # the targets are 1 + 3e-17 apart


@pytest.mark.filterwarnings("ignore::svmopt.NotConvergedWarning")
def test_a_column_in_large_units_does_not_fake_a_witness_for_a_polynomial():
    y = blobs(40)[1]
    problem = Problem(np.c_[1e5 * PLANE[:, 1], y], y, C=math.inf, kernel=Polynomial(2, 1, 1))
    assert certify(solve(problem)).dual <= 1 / 4  # f(x) is the second column


def test_a_decision_that_overflows_is_refused():
    with pytest.raises(InputError, match="overflows on row 1"):
        SVC(kernel="poly").fit(LINE, LINE[:, 0] > 9).predict([[1], [1e149]])
