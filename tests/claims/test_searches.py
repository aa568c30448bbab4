from functools import partial

import cvxpy as cp
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import euclidean_distances

from svmopt import InputError
from svmopt.claims import check_claim, check_dual, check_kernel, search
from svmopt.models import (
    Classification,
    NuClassification,
    NuRegression,
    OneClass,
    Regression,
    Sphere,
)


@pytest.fixture
def short(monkeypatch):
    monkeypatch.setattr(search, "PROBLEMS", 20)


def weston_watkins(X, y, C):
    Y = np.equal.outer(y, np.unique(y)) * 1.0
    W = cp.Variable((X.shape[1], Y.shape[1]))
    E = 1 - Y + X @ W - cp.sum(cp.multiply(Y, X @ W), axis=1, keepdims=True)
    return cp.Problem(cp.Minimize(cp.sum_squares(W) / 2 + C * cp.sum(cp.pos(E))))


def multiclass_dual(X, y, C, simplex):
    Y = np.equal.outer(y, np.unique(y)) * 1.0
    A = cp.Variable(Y.shape, nonneg=True)
    totals = cp.sum(A, axis=1, keepdims=True)
    value = cp.sum(cp.multiply(1 - Y, A)) - cp.sum_squares(X.T @ (cp.multiply(Y, totals) - A)) / 2
    return cp.Problem(cp.Maximize(value), [totals == C if simplex else A <= C])


def ridge(X, t, C):
    w = cp.Variable(X.shape[1])
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum_squares(t - X @ w) / 2))


def ridge_dual(X, t, C, signs):
    alpha = cp.Variable(len(t))
    linear, beta = (cp.sum(alpha), cp.multiply(t, alpha)) if signs else (t @ alpha, alpha)
    squares = cp.sum_squares(X.T @ beta) + cp.sum_squares(alpha) / C
    return cp.Problem(cp.Maximize(linear - squares / 2))


@pytest.mark.usefixtures("short")
def test_crammer_and_singers_dual_differs_from_weston_and_watkinss_from_three_classes_on():
    wrong, right = (partial(multiclass_dual, simplex=simplex) for simplex in (True, False))
    assert sorted(check_dual(weston_watkins, wrong, targets="classes").counterexample.y) == [
        0,
        1,
        2,
    ]
    assert "Passed" in (text := str(check_dual(weston_watkins, right, targets="classes")))
    assert "classes" in text


@pytest.mark.usefixtures("short")
def test_a_ridge_dual_that_squares_the_targets_to_1_holds_for_signs_alone():
    wrong, right = (partial(ridge_dual, signs=signs) for signs in (True, False))
    assert "no counterexample in 20 problems with labels ±1" in str(check_dual(ridge, wrong))
    example = check_dual(ridge, wrong, targets="real").counterexample
    assert abs(example.y).tolist() in ([0], [2])
    assert check_dual(ridge, right, targets="real").ok


def test_your_own_problems_are_tried_as_they_are():
    problems = [([[1], [2]], [1, -1], 1), ([[1], [2]], [3, 0.5], 2)]
    verdict = check_dual(ridge, partial(ridge_dual, signs=True), problems=iter(problems))
    assert (verdict.tried, verdict.counterexample.y.tolist()) == (2, [3, 0.5])
    assert check_dual(ridge, partial(ridge_dual, signs=False), problems=problems).ok


def triangle(r):
    return np.maximum(0, 1 - r)


def cut_off(r):
    return np.exp(-(r**2)) * (r < 2.5)


@pytest.mark.parametrize(
    ("profile", "scale"), [(triangle, 1), (triangle, 1e-4), (cut_off, 1), (cut_off, 1e3)]
)
def test_a_triangle_and_a_cut_off_gaussian_are_no_kernels(profile, scale):
    X = check_kernel(lambda X, Z: profile(cdist(X, Z) / scale)).counterexample.X
    assert len(X) < 50
    assert np.linalg.eigvalsh(profile(cdist(X, X) / scale))[0] < -1e-10


def test_a_triangle_is_a_kernel_on_the_line():
    assert check_kernel(lambda X, Z: triangle(cdist(X, Z)), features=1).ok


def test_the_histogram_intersection_is_a_kernel_on_its_domain():
    def k(X, Z):
        return np.minimum(X[:, None], Z).sum(axis=2)

    assert check_kernel(k, domain="nonnegative").ok
    assert check_kernel(k).counterexample.X.min() < 0
    assert check_kernel(lambda X, Z: k(X, Z) - 1, domain="nonnegative").counterexample.X.min() >= 0


@pytest.mark.usefixtures("short")
@pytest.mark.parametrize(
    "k",
    [
        lambda X, Z: np.exp(-euclidean_distances(X / 3, Z / 3)),
        lambda X, Z: (1 + X @ Z.T) ** 2 - 1,
        lambda X, Z: np.float64(np.float32(X) @ np.float32(Z).T),
    ],
)
def test_rounding_does_not_refute_a_kernel(k):
    assert check_kernel(k, features=3).ok


@pytest.mark.usefixtures("short")
@pytest.mark.parametrize(
    ("model", "true"),
    [
        (Regression(0.5), lambda s: abs(s.margins[s.alpha != 0]) >= 0.5 - 1e-6),
        (NuRegression(0.5), lambda s: (s.alpha.sum(), 0)),
        (NuClassification(0.7), lambda s: (s.alpha @ s.problem.y, 0)),
        (OneClass(0.5), lambda s: len(s.support) >= len(s.alpha) / 2),
        (Sphere(0.5), lambda s: (s.alpha.sum(), 1)),
        (
            Classification(loss="squared_hinge"),
            lambda s: (s.w, s.alpha * s.problem.y @ s.problem.X),
        ),
    ],
)
@pytest.mark.usefixtures("short_searches")
def test_a_claim_is_tried_on_its_model(model, true):
    assert check_claim(true, model=model).ok
    assert check_claim(lambda s: s.alpha == 0, model=model).counterexample


@pytest.mark.usefixtures("short")
def test_a_claim_need_hold_only_where_its_assumption_does():
    def claim(s):
        return s.alpha.sum(), s.w @ s.w

    assert check_claim(claim).counterexample
    verdict = check_claim(claim, assume=lambda s: s.alpha < s.problem.C)
    assert verdict.ok
    assert f"Skipped: {20 - verdict.tried} " in str(verdict)
    assert not check_claim(claim, assume=lambda s: False).ok
    assert len(check_claim(claim, assume=lambda s: len(s.alpha) > 2).counterexample.y) == 3


@pytest.mark.parametrize(
    "call",
    [
        lambda: check_dual(ridge, ridge, targets="labels"),
        lambda: check_dual(ridge, ridge, problems=[]),
        lambda: check_dual(ridge, ridge, problems=[([[1]], [1])]),
        lambda: check_dual(ridge, ridge, problems=[([[1]], [1, 2], 1)]),
        lambda: check_kernel(cdist, domain="positive"),
        lambda: check_kernel(cdist, features=0),
        lambda: check_claim(bool, model="regression"),
        lambda: check_claim(bool, model=OneClass(0.5), C=2),
        lambda: check_claim(bool, assume=lambda s: None),
    ],
)
def test_a_bad_option_is_refused(call):
    with pytest.raises(InputError):
        call()
