from functools import partial

import cvxpy as cp
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import rbf_kernel

from svmopt import InputError, Polynomial, Sigmoid
from svmopt.claims import check_claim, check_dual, check_kernel


def primal(X, y, C, hard=False):
    w, b, xi = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y))
    constraints = [cp.multiply(y, X @ w + b) >= 1 - xi, xi == 0 if hard else xi >= 0]
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(xi)), constraints)


def dual(X, y, C, half=0.5, balanced=True, bound=1, signed=True, minimised=False):
    alpha = cp.Variable(len(y))
    value = cp.sum(alpha) - half * cp.sum_squares((X.T * (y if signed else 1)) @ alpha)
    constraints = (
        [alpha >= 0] + [y @ alpha == 0] * balanced + ([alpha <= bound * C] if bound else [])
    )
    return cp.Problem(cp.Minimize(-value) if minimised else cp.Maximize(value), constraints)


@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.usefixtures("short_searches")
def test_a_right_dual_passes_also_when_minimised_or_unbounded(hard):
    verdict = check_dual(partial(primal, hard=hard), partial(dual, bound=not hard, minimised=hard))
    assert verdict.ok
    assert verdict.inconclusive < verdict.tried / 20
    assert "no counterexample in" in str(verdict)
    assert "proved" not in str(verdict)


@pytest.mark.parametrize(
    "mistake",
    [
        {"half": 1},
        {"balanced": False},
        {"bound": 2},
        {"bound": 1.001},
        {"bound": None},
        {"signed": False},
    ],
)
def test_a_wrong_dual_is_refuted_by_a_few_small_whole_numbers(mistake):
    example = check_dual(primal, partial(dual, **mistake)).counterexample
    assert example.X.size <= 4
    assert set(example.X.ravel()) <= set(range(-5, 6))
    again = primal(example.X, example.y, example.C).solve("CLARABEL")
    assert example.values["primal"] == pytest.approx(again, abs=1e-6)
    assert example.values["dual"] != pytest.approx(again, rel=1e-5)


def test_a_search_is_repeatable():
    assert len({str(check_dual(primal, partial(dual, half=1))) for _ in range(2)}) == 1


@pytest.mark.usefixtures("short_searches")
def test_a_dual_that_cannot_be_solved_is_inconclusive_and_not_a_pass():
    verdict = check_dual(primal, partial(dual, half=-1))
    assert (verdict.ok, verdict.counterexample) == (False, None)
    assert "convex" in str(verdict)


def test_a_false_claim_shows_both_sides():
    assert check_claim(lambda s: (s.alpha.sum(), s.w @ s.w), C=np.inf).ok
    example = check_claim(lambda s: (s.alpha.sum(), s.w @ s.w)).counterexample
    assert example.values["left"] > example.values["right"]
    assert len(example.y) == 2


@pytest.mark.parametrize(
    "call",
    [
        lambda: check_claim(lambda s: None),
        lambda: check_claim(lambda s: s.b),
        lambda: check_dual(primal, lambda X, y, C: 1),
        lambda: check_kernel(lambda X, Z: 1.0),
    ],
)
def test_a_function_of_the_wrong_kind_is_refused(call):
    with pytest.raises(InputError):
        call()


@pytest.mark.parametrize(
    "k",
    [
        rbf_kernel,
        lambda X, Z: np.float32(rbf_kernel(X, Z, 0.01)),
        Polynomial(7, 1, 1),
        lambda X, Z: 0 * X @ Z.T,
    ],
)
@pytest.mark.usefixtures("short_searches")
def test_valid_kernels_pass(k):
    assert check_kernel(k).ok


@pytest.mark.parametrize(
    "k",
    [
        Sigmoid(0.01, 1),
        lambda X, Z: np.exp(-(cdist(X, Z) ** 4)),
        Polynomial(2, 1, -1),
        lambda X, Z: X @ Z.T + X[:, :1],
        lambda X, Z: 1e-30 * abs(X[:, :1] - Z[:, 0]),
        lambda X, Z: (X - X.mean(axis=0)) @ (Z - Z.mean(axis=0)).T,
    ],
)
def test_invalid_kernels_are_refuted_by_a_few_points(k):
    assert len(check_kernel(k).counterexample.X) <= 4


def test_a_feature_map_for_two_columns_is_tried_on_two():
    def features(X):
        return np.column_stack([X[:, 0] ** 2, X[:, 1] ** 2, 2**0.5 * X[:, 0] * X[:, 1]])

    assert check_kernel(Polynomial(2), features).ok
    assert not check_kernel(Polynomial(2, 1, 1), features).ok


def test_a_kernel_weight_of_exactly_0_does_not_refute_a_right_dual():
    def weighted(X, y, C):
        (n, d), b = X.shape, cp.Variable()
        w, eta, xi = cp.Variable(d), cp.Variable(d, nonneg=True), cp.Variable(n, nonneg=True)
        penalty = sum(cp.quad_over_lin(w[k], eta[k]) for k in range(d)) / 2
        constraints = [cp.multiply(y, X @ w + b) >= 1 - xi, cp.sum(eta) == 1]
        return cp.Problem(cp.Minimize(penalty + C * cp.sum(xi)), constraints)

    def worst_kernel(X, y, C, half=0.5):
        alpha = cp.Variable(len(y))
        value = cp.sum(alpha) - half * cp.max(cp.square((X.T * y) @ alpha))
        return cp.Problem(cp.Maximize(value), [alpha >= 0, alpha <= C, y @ alpha == 0])

    X = [[1, 1], [1, 0], [-1, -1], [-1, 0]]  # the second feature adds nothing
    problems = [(X, [1, 1, -1, -1], C) for C in (0.5, 1, 10)]
    verdict = check_dual(weighted, worst_kernel, problems=problems)
    assert (verdict.ok, verdict.inconclusive) == (True, 0)
    wrong = check_dual(weighted, partial(worst_kernel, half=1), problems=problems)
    assert wrong.counterexample.values == pytest.approx({"primal": 1 / 2, "dual": 1 / 4})
