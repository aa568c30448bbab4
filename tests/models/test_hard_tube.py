"""Regression with C = ∞: certified where a tube exists, and a witness where none does."""

import math

import cvxpy as cp
import dask.array as da
import numpy as np
import pytest
from scipy import sparse

from svmopt import (
    RBF,
    InputError,
    Linear,
    NotConvergedWarning,
    NotSeparableError,
    Precomputed,
    Problem,
    Solution,
    certify,
    compare,
    formulate,
    prove,
    solve,
)
from svmopt.checks.witness import refuse_overlap
from svmopt.estimators import SVR, LinearSVR
from svmopt.models import Regression
from svmopt.problem import standard_form

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 3))
T = X @ [1, -2, 0.5] + 1 + RNG.uniform(-0.3, 0.3, 40)
WAYS = [
    (X, Linear(), "auto"),
    (sparse.csr_array(X), Linear(), "smo"),
    (X, Linear(), "interior-point"),
    (da.from_array(X, chunks=(15, 3)), Linear(), "auto"),  # the interior point, unaided
    (X @ X.T, Precomputed(), "auto"),
]


def tube(points, targets, epsilon, intercept=True, **options):
    model = Regression(epsilon, intercept=intercept)
    return Problem(points, targets, C=math.inf, model=model, **options)


def narrowest(intercept):
    """Return the least ε that has a tube, the residuals and w."""
    w, b = cp.Variable(3), cp.Variable()
    residuals = cp.abs(T - X @ w - intercept * b)
    return cp.Problem(cp.Minimize(cp.max(residuals))).solve("CLARABEL"), residuals, w


@pytest.mark.parametrize(("points", "kernel", "method"), WAYS)
@pytest.mark.parametrize("intercept", [False, True])
def test_a_tube_is_certified_just_above_the_narrowest_and_refuted_just_below(
    points, kernel, method, intercept
):
    least, residuals, w = narrowest(intercept)
    epsilon = 1.01 * least
    program = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2), [residuals <= epsilon])
    solution = solve(tube(points, T, epsilon, intercept, kernel=kernel), method)
    certificate = certify(solution)
    assert certificate.ok
    assert [certificate.dual, certificate.primal] == pytest.approx([program.solve("CLARABEL")] * 2)
    assert abs(solution.margins).max() <= epsilon

    with pytest.raises(NotSeparableError, match="no hard tube") as caught:
        solve(tube(points, T, 0.99 * least, intercept, kernel=kernel), method)
    witness = caught.value.witness
    assert [*witness @ X, intercept * witness.sum()] == pytest.approx([0] * 4, abs=1e-7)
    assert witness @ T > 0.99 * least * abs(witness).sum()


@pytest.mark.parametrize(
    ("w", "b", "ok"),
    [(1 + 1e-9, 1 - 1e-9, True), (1 - 1e-12, 1, False), (1, 1 + 1e-12, False), (1.1, 0.9, False)],
)
def test_only_a_near_optimum_inside_the_tube_passes(w, b, ok):
    problem = tube([[0], [2]], [0, 4], 1)  # the optimum is f = x + 1
    certificate = certify(Solution(problem, alpha=[-0.5, 0.5], w=[w], b=b))
    assert certificate.ok == ok
    assert certificate.dual <= 0.5 <= certificate.primal


def test_equal_rows_need_targets_within_the_tube():
    points, targets = [[0], [1], [0]], [0, 5, 1]
    with pytest.raises(NotSeparableError, match=r"rows 0 and 2 are equal.*0\.4 greater"):
        solve(tube(points, targets, 0.1, kernel=RBF(1)))
    assert certify(solve(tube(points, targets, 0.6, kernel=RBF(1))))
    assert certify(solve(tube(points, targets, 0.1, kernel=RBF(1), sample_weight=[1, 1, 0])))


def test_noise_that_float64_cannot_follow_has_no_tube():
    with pytest.raises(NotSeparableError, match="to the precision of float64"):
        SVR(C=math.inf, gamma=1).fit(np.linspace(0, 1, 40)[:, None], T)


def test_a_tube_of_no_width_is_met_but_not_certified():
    with pytest.warns(NotConvergedWarning, match="raise epsilon"):
        model = SVR(C=math.inf, epsilon=0).fit(X, T)
    assert model.predict(X) == pytest.approx(T, abs=1e-8)


@pytest.mark.parametrize("model", [SVR(), LinearSVR(loss="squared_epsilon_insensitive")])
def test_the_estimators_touch_the_tube_and_stay_inside(model):
    model.set_params(C=math.inf, epsilon=0.4).fit(X, T)
    assert all(model.certificates_)
    assert 0.4 - 1e-9 < abs(model.predict(X) - T).max() <= 0.4


def test_a_tube_that_rounding_keeps_from_tol_still_has_its_bounds():
    with pytest.warns(NotConvergedWarning, match="stopped short"):
        solution = solve(tube(X, T, 0.01, kernel=RBF(0.1)), tol=1e-14)
    assert certify(solution, 1e-6).ok


def test_the_cvxpy_methods_are_left_out():
    assert compare(tube(X, T, 0.4)).ok
    with pytest.raises(InputError, match='hard tube; use "smo"'):
        solve(tube(X, T, 0.4), "hard-primal")


@pytest.mark.parametrize("method", ["hard-primal", "dual"])
def test_the_programs_are_stated_all_the_same(method):
    assert formulate(tube([[0], [2]], [0, 4], 1), method).solve("CLARABEL") == pytest.approx(0.5)


def test_a_proof_needs_no_room_in_the_tube():
    assert "exact minimum" in str(prove(tube([[0], [1], [2]], [1, 3, 5], 0)))
    assert "infeasible" in str(prove(tube([[0], [1], [2]], [1, 3, 6], 0.125)))


@pytest.mark.filterwarnings("ignore::svmopt.NotConvergedWarning")
@pytest.mark.parametrize("method", ["smo", "interior-point"])
@pytest.mark.parametrize("seed", range(8))
def test_a_tube_that_needs_a_large_w_and_has_no_room_is_not_denied(method, seed):
    rng = np.random.default_rng(seed)
    x, z = rng.integers(-3, 4, (2, 7))
    points = np.column_stack([x, x + z / 2**14])  # so f = z, exactly, for w = 2¹⁴·(−1, 1)
    solve(tube(points, z + rng.choice([-0.5, 0.5], 7), 0.5, intercept=False), method)


def test_a_start_from_a_narrow_tube_reaches_the_flat_optimum_of_a_wide_one():
    narrow = solve(tube(X, T, 0.4, kernel=RBF(1)))
    assert not solve(tube(X, T, 50, kernel=RBF(1)), start=narrow).alpha.any()


def test_a_tube_that_a_constant_just_misses_is_solved_on_dask():
    problem = tube(da.from_array(X, chunks=(15, 3)), T, 0.999 * np.ptp(T) / 2)
    assert certify(solve(problem, tol=1e-6)).dual > 0


def test_a_row_on_the_edge_that_no_w_can_move_is_no_witness():
    form = standard_form(tube([[1], [0]], [-2, 1], 1, intercept=False))  # w = −1 will do
    refuse_overlap(form, form.split(np.array([-1e-200, 1])))


@pytest.mark.parametrize("seed", range(4))
def test_the_interior_point_alone_clears_the_edge_of_shifted_targets(seed):
    targets = T + 1e4 + np.random.default_rng(seed).uniform(-0.05, 0.05, 40)
    assert certify(solve(tube(da.from_array(X, chunks=(15, 3)), targets, 0.4), tol=1e-6))
