"""A variant's certificate, on the answers that are most likely to mislead it."""

import math

import cvxpy as cp
import numpy as np
import pytest

from svmopt import RBF, InputError, Linear, Polynomial, Problem, Solution, certify, solve
from svmopt.models import Variant
from tests.variants.listed import hinge, least, logistic, plane, soft_margin

TOL = 1e-6
# The linear kernel in a form that svmopt must treat as any other, so that w = Xᵀα is the truth.
DOT = Polynomial(degree=1, gamma=1, coef0=0)
rng = np.random.default_rng(0)
X = rng.normal(size=(20, 2))
y = np.sign(X[:, 0] + rng.normal(size=20))


def problem_of(primal, kernel=DOT, X=X, y=y, C=1):
    return Problem(X, y, C=C, kernel=kernel, model=Variant(primal))


def by_cvxpy(primal):
    """Return the optimum on X itself, with its α and b."""
    program = primal(X, y, 1)
    program.solve("CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10)
    w, b = (program.var_dict[name].value for name in "wb")
    return program.value, np.linalg.lstsq(X.T, w)[0], b


def in_ball(X, y, C):
    w, b = plane(X)
    return least(hinge(y, X @ w + b), cp.norm(w) <= 0.5)


def test_a_length_that_the_factor_leaves_out_still_counts():
    rows = np.array([[1, 0, 0], [1, 4e-8, 0], [-1, 0, 1], [-2, 0, 0]])
    problem = problem_of(in_ball, X=rows, y=[1, 1, -1, -1])
    right = solve(problem, tol=TOL)
    alpha = right.alpha + 3e4 * np.array([1, -1, 0, 0])
    assert np.linalg.norm(alpha @ rows) > 0.5 * (1 + 2 * TOL)
    assert certify(right)
    assert not certify(Solution(problem, alpha=alpha, b=right.b))


def test_the_definition_meets_an_equation_on_vectors_of_the_space():
    def represented(X, y, C):
        program, u = logistic(X, y, C), cp.Variable(len(y), name="u")
        return least(program.objective.expr, program.var_dict["w"] == X.T @ u)

    solution = solve(problem_of(represented, RBF(1)), tol=1e-8)
    assert solution.status == "converged"
    assert not certify(Solution(solution.problem, values=solution.values | {"u": 0 * y}))


def test_the_wide_features_do_not_refute_a_right_answer():
    def unpenalised(X, y, C):
        w, b = plane(X)
        return least(hinge(y, X @ w + b))

    optimum, alpha, b = by_cvxpy(unpenalised)
    found = certify(Solution(problem_of(unpenalised), alpha=alpha, b=b))
    assert all(failure.startswith("undecided") for failure in found.failures)
    assert found.dual <= optimum <= found.primal + 1e-8


def test_an_infeasible_variant_has_no_upper_bound():
    def hard(X, y, C):
        w, b = plane(X)
        return least(cp.norm(w), cp.multiply(y, X @ w + b) >= 1)

    found = certify(Solution(problem_of(hard), alpha=0 * y, b=0))
    assert found.primal == math.inf
    assert "primal feasibility fails" in found.failures[0]


@pytest.mark.parametrize(("primal", "loss"), [(soft_margin, 1), (logistic, math.log(2))])
def test_an_optimum_at_w_equal_to_0_is_certified(primal, loss):
    found = certify(solve(problem_of(primal, RBF(1), np.r_[X, X], np.r_[y, -y]), tol=TOL))
    assert found
    assert found.dual <= 40 * loss <= found.primal


def test_a_solver_s_noise_in_a_w_of_0_breaks_no_constraint():
    def level(X, y, C):
        w, b = cp.Variable((X.shape[1], 2), name="w"), cp.Variable(name="b")
        f = X @ w[:, 0]
        loss = cp.sum_squares(w) + cp.sum_squares(f + b - y)
        return least(loss, f[:3] == f[3:6], w[:, 0] == w[:, 1])

    problem, noise = problem_of(level, Linear()), np.array([[1, 2], [-3, 1]])
    assert certify(Solution(problem, w=1e-13 * noise, b=y.mean()))
    assert (
        "primal feasibility" in certify(Solution(problem, w=1e-5 * noise, b=y.mean())).failures[0]
    )


def test_a_failure_says_nothing_of_the_factor_s_coordinates():
    optimum, alpha, b = by_cvxpy(logistic)
    found = certify(Solution(problem_of(logistic), alpha=1.1 * alpha, b=b))
    assert found.failures == (f"the relative duality gap is {found.relative_gap:.2g}",)
    assert found.dual == pytest.approx(optimum)


def test_the_bounds_of_a_maximum_keep_their_order_at_nan():
    def maximised(X, y, C):
        w, b = plane(X)
        return cp.Problem(cp.Maximize(-cp.sum_squares(w) - hinge(y, X @ w + b)))

    found = certify(Solution(problem_of(maximised), alpha=0 * y, b=np.nan))
    assert (found.primal, found.dual) == (-math.inf, math.inf)
    assert found.failures == ("b is NaN or infinite",)


def test_a_constant_in_the_objective_excuses_nothing():
    def shifted(X, y, C):
        w, b = plane(X)
        return least(cp.sum_squares(w) / 2 + hinge(y, X @ w + b) + 1e5)

    _, alpha, b = by_cvxpy(soft_margin)
    assert certify(Solution(problem_of(shifted), alpha=alpha, b=b))
    assert not certify(Solution(problem_of(shifted), alpha=alpha, b=b + 1e-2))


def test_a_constraint_with_no_price_must_still_be_met():
    def with_spare(X, y, C):
        program, spare = soft_margin(X, y, C), cp.Variable(name="spare", nonneg=True)
        return least(program.objective.expr, *program.constraints, spare <= 1)

    right = solve(problem_of(with_spare), tol=TOL)
    for spare, is_right in [(0.5, True), (1.001, False), (-0.001, False)]:
        answer = Solution(right.problem, values=right.values | {"spare": spare})
        assert certify(answer).ok == is_right


def test_an_equation_among_weights_must_hold_on_a_large_column():
    def tied(X, y, C):
        (w, b), v = plane(X), cp.Variable(X.shape[1], name="v")
        return least(cp.sum_squares(w) + cp.sum_squares(v) + hinge(y, X @ v + b), w == v)

    rows = X[:, ::-1] * [1, 1e7]
    right = solve(problem_of(tied, Linear(), rows), tol=TOL)
    w = right.w * [1, -1]  # as long as before, but it predicts the opposite
    assert np.linalg.norm(w - right.w) < TOL * np.linalg.norm(w) * 10
    assert certify(right)
    assert not certify(Solution(right.problem, values=right.values | {"w": w}), 10 * TOL)


@pytest.mark.parametrize("size", [1e6, 1e12, 1e18])
def test_a_huge_alpha_that_cancels_excuses_nothing(size):
    rows, labels = np.r_[X, X[:1]], np.r_[y, y[0]]
    right = solve(problem_of(soft_margin, RBF(1), rows, labels), tol=TOL)
    alpha = right.alpha.copy()
    alpha[[0, -1]] += [size, -size]
    assert not certify(Solution(right.problem, alpha=alpha, b=right.b, values={"xi": 0 * labels}))


@pytest.mark.parametrize("factor", [0, -1, 3, np.nan, 1e200])
def test_a_spoiled_witness_changes_no_verdict(factor):
    right = solve(problem_of(soft_margin, RBF(1)), tol=TOL)
    wrong = Solution(right.problem, alpha=0.9 * right.alpha, b=right.b)
    alpha, x, z = witness = right._witness
    spoiled = witness._replace(alpha={0: factor * alpha[0]}, x=factor * x, z=factor * z)
    vars(right)["_witness"] = vars(wrong)["_witness"] = spoiled
    assert certify(right)
    assert "not optimal" in certify(wrong).failures[0]


def test_rows_that_change_after_the_solve_are_read_again():
    rows = X.copy()
    solution = solve(problem_of(soft_margin, RBF(1), rows), tol=TOL)
    rows[:, 0] *= 2
    assert not certify(solution)
    rows[0, 0] = np.nan
    with pytest.raises(InputError, match="row"):
        certify(solution)


@pytest.mark.parametrize("factor", [2, np.nan, np.inf, 1e308])
def test_a_linear_w_must_be_what_its_alpha_gives(factor):
    _, alpha, b = by_cvxpy(soft_margin)
    problem = problem_of(soft_margin, Linear())
    assert certify(Solution(problem, alpha=alpha, w=alpha @ X, b=b))
    assert not certify(Solution(problem, alpha=factor * alpha, w=alpha @ X, b=b))


def test_the_definition_finds_the_axis_of_a_square_w():
    def by_lines(X, y, C):
        w = cp.Variable((2, X.shape[1]), name="w")
        return least(cp.sum_squares(w) + cp.sum_squares(X @ w.T - np.c_[y, y**2]))

    ridge = np.linalg.solve(X.T @ X + np.eye(2), X.T @ np.c_[y, y**2])
    assert solve(problem_of(by_lines, Linear()), "primal").w == pytest.approx(ridge, abs=1e-7)


def test_the_definition_s_support_is_the_rows_that_are_not_beyond_the_margin():
    solution = solve(problem_of(soft_margin, Linear()), "primal")
    assert solution.support.tolist() == np.flatnonzero(solution.margins < 1 + TOL).tolist()


def test_a_constraint_that_is_barely_missed_does_not_spoil_the_values_left_out():
    def capped(X, y, C):
        program = soft_margin(X, y, C)
        return least(program.objective.expr, *program.constraints, program.var_dict["b"] <= -1)

    problem = problem_of(capped)
    alpha = 0.5 * solve(problem, tol=TOL).alpha
    best = np.maximum(1 - y * (X @ X.T @ alpha - 1), 0)
    assert Solution(problem, alpha=alpha, b=-1 + 1e-8).xi == pytest.approx(best, abs=1e-6)
