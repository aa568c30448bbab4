"""The certificate, held against the same quantities in exact arithmetic."""

import math
import pickle
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import sparse

from svmopt import (
    RBF,
    InputError,
    Linear,
    NotOptimalError,
    NotSeparableError,
    Polynomial,
    Precomputed,
    Problem,
    Solution,
    certify,
    solve,
)
from svmopt.checks.convexity import kernel_defect
from svmopt.checks.failures import MAX_TESTED_ROWS, Failure, kkt_sentence
from svmopt.gram import gram_of
from svmopt.models import Classification
from svmopt.problem import standard_form
from svmopt.testing.cases import case_problem
from tests.effort import effort
from tests.problems import blobs, exact_dual, exact_primal, small_problems, solve_quietly

BASE = {"alpha": np.array([8, 2, 0, 10, 0, 0]) / 49, "w": np.array([4, 2]) / 7, "b": -1.0}
SPOILERS = ["scale", "negative", "past C", "unbalance", "b", "w", "noise"]


def spoiled(solution, how, size, row):
    alpha, b, w = solution.alpha.copy(), solution.b, solution.w
    i, top = row % len(alpha), alpha.max()
    if how == "scale":
        alpha *= 1 + size
    elif how == "negative":
        alpha[i] = -abs(size) * top
    elif how == "past C":
        alpha[i] = min(3 * solution.problem.C, 10 * top) * (1 + abs(size))
    elif how == "unbalance":
        alpha[i] += size * top
    elif how == "noise":
        alpha += size * top * np.random.default_rng(row).normal(size=len(alpha))
    elif how == "w" and w is not None:
        w = w + size * np.random.default_rng(row).normal(size=len(w))
    else:
        b += size
    return Solution(solution.problem, alpha=alpha, b=b, w=w)


@settings(max_examples=effort(250, long=600))
@given(
    small_problems(costs=(1e-4, 1.0, 100.0, 1e6, math.inf)),
    st.sampled_from(SPOILERS),
    st.sampled_from([0, 1e-15, -1e-12, 1e-9, -1e-6, 2e-5, -1e-4, 1e-2, -0.5, 3]),
    st.integers(0, 9),
)
def test_bounds_bracket_the_optimum_and_spoiled_solutions_fail(problem, how, size, row):
    try:
        best = solve_quietly(problem)
    except NotSeparableError:
        assume(False)
    candidate = spoiled(best, how, size, row)
    certificate = certify(candidate)
    assert certificate.primal >= exact_dual(problem, best.alpha)[0]
    assert certificate.dual <= exact_primal(best)

    primal, (dual, infeasibility) = exact_primal(candidate), exact_dual(problem, candidate.alpha)
    stretched = Solution(
        problem,
        alpha=candidate.alpha * (1 + 1e-9),
        b=candidate.b * (1 + 1e-9),
        w=None if candidate.w is None else candidate.w * (1 + 1e-9),
    )
    primal = min(primal, exact_primal(stretched))
    if primal == math.inf or primal - dual > 1e-5 * primal or infeasibility > 1e-5:
        assert not certificate.ok


@given(small_problems([Linear()]), st.floats(-1, 1), st.integers(0, 9))
def test_the_gap_is_the_sum_of_its_terms_and_bounds_the_error_in_w(problem, size, seed):
    best = solve(problem)
    candidate = spoiled(spoiled(best, "w", size, seed), "noise", size / 2, seed)
    certificate = certify(candidate)
    terms = certificate.kkt.stationarity + certificate.kkt.complementarity
    assert terms == pytest.approx(certificate.relative_gap, rel=1e-9, abs=1e-10)
    assert np.linalg.norm(candidate.w - best.w) <= certificate.w_error + certify(best).w_error


@given(small_problems([Linear()]), st.integers(0, 9))
def test_the_interval_holds_exactly_the_best_intercepts(problem, seed):
    w = np.random.default_rng(seed).integers(-4, 5, problem.X.shape[1]) / 4
    problem = Problem(problem.X, problem.y, sample_weight=problem.sample_weight)

    def at(b):
        return Solution(problem, alpha=0 * problem.y, w=w, b=b)

    low, high = certify(at(0)).b_interval
    assert exact_primal(at(low - 0.01)) > exact_primal(at(low)) == exact_primal(at(high))
    assert exact_primal(at(high + 0.01)) > exact_primal(at(high))
    assert at(None).b == (low + high) / 2


@pytest.mark.parametrize("C", [1, 1e12, math.inf])
def test_the_exact_optimum_rounded_to_float64_is_certified(C):
    certificate = certify(Solution(case_problem("base", C=C), **BASE), tol=1e-12)
    assert certificate.ok
    assert certificate.dual <= Fraction(10, 49) <= certificate.primal


@pytest.mark.parametrize(
    ("C", "changes", "residual", "value", "words"),
    [
        (math.inf, {"w": BASE["w"] / 2, "b": -0.5}, "primal_feasibility", 0.5, "0.5 short"),
        (1, {"alpha": BASE["alpha"] - [0, 0, 1, 0, 0, 0]}, "dual_feasibility", 49 / 69, "row 2"),
        (1, {"b": -1.5}, "complementarity", 49 / 69, "row 3 is 0.5 short"),
        (1, {"alpha": np.zeros(6)}, "stationarity", 1, "w is 0.639 away"),
    ],
)
def test_a_failure_names_its_condition_row_and_size(C, changes, residual, value, words):
    certificate = certify(Solution(case_problem("base", C=C), **BASE | changes))
    assert getattr(certificate.kkt, residual) == pytest.approx(value)
    with pytest.raises(NotOptimalError, match=residual.replace("_", " ") + f" fails.*{words}"):
        certificate.require()
    assert not certificate


@pytest.mark.parametrize("name", ["alpha", "b", "w"])
@pytest.mark.parametrize("value", [math.nan, math.inf, 1e308, -1e200])
def test_numbers_that_are_not_finite_or_overflow_are_refused(name, value):
    certificate = certify(
        Solution(
            case_problem("base"),
            **BASE | {name: BASE[name] * value if abs(value) < math.inf else BASE[name] + value},
        )
    )
    assert not certificate.ok
    assert certificate.dual <= Fraction(10, 49) <= certificate.primal


def test_a_wrong_w_in_large_units_is_refused():
    wrong = Solution(
        case_problem("large-units"), alpha=BASE["alpha"] / 1e8, w=BASE["w"] / 100, b=-100
    )
    certificate = certify(wrong)
    assert certificate.gap < 1e-4
    assert not certificate.ok


def test_a_multiplier_on_an_absent_row_is_infeasible():
    problem = case_problem("zero-weight")
    certificate = certify(Solution(problem, alpha=[0.1, 0.5, 0, 0.4, 0], b=-2, w=[1]))
    assert certificate.kkt.worst_rows["dual_feasibility"] == (0,)
    assert not certificate.ok


def test_the_check_sees_what_the_callers_array_holds_now():
    X, y = blobs(40)
    solution = solve(Problem(X, y, kernel=RBF(1)))
    X *= 2
    assert not certify(solution).ok


@pytest.mark.parametrize(
    "K",
    [
        [[1e18, 0, 0], [0, 1, 2], [0, 2, 1]],
        [[1, 0, 0], [0, 0, 1e-9], [0, 1e-9, 1]],
        [[1, 0.5, 0], [0, 1, 0], [0, 0, 1]],
        -np.eye(3),
    ],
)
def test_a_matrix_that_is_no_kernel_voids_the_bounds(K):
    certificate = certify(solve_quietly(Problem(K, [0, 0, 1], kernel=Precomputed())))
    assert "not positive semidefinite" in certificate.failures[0]


def test_an_unknown_kernel_is_not_certified_past_the_tested_size():
    X, y = blobs(MAX_TESTED_ROWS + 1)
    certificate = certify(Solution(Problem(X, y, kernel=lambda X, Z: X @ Z.T), alpha=0 * y, b=0))
    assert "10,000 rows" in certificate.failures[0]


def test_the_check_holds_no_square_matrix_and_keeps_no_data():
    X, y = blobs(6000)
    solution = Solution(Problem(X, y, kernel=RBF(1)), alpha=np.ones(6000))
    tracemalloc.start()
    certificate = certify(solution)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2 * 8 / 20
    assert len(pickle.dumps(certificate)) < 3000


@pytest.mark.parametrize("tol", [0, -1, 1, math.nan, math.inf, "tight"])
def test_a_tolerance_that_cannot_pass_or_cannot_fail_is_refused(tol):
    with pytest.raises(InputError, match="tol"):
        certify(Solution(case_problem("base"), **BASE), tol)


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
def test_the_bounds_hold_when_equal_terms_keep_rounding_errors_from_cancelling(layout):
    rows = Problem(layout(np.repeat([[0], [0.1]], 1000, axis=0)), np.repeat([0, 1], 1000), C=1000)
    certificate = certify(Solution(rows, alpha=np.full(2000, 0.2)), 1e-9)
    assert certificate.ok
    assert certificate.dual <= 2 / Fraction(0.1) ** 2 <= certificate.primal
    for kernel in (Linear(), Polynomial(1)):
        wide = Problem(layout(np.repeat([[0], [0.1]], 10_000, axis=1)), [0, 1], kernel=kernel)
        certificate = certify(solve(wide))
        assert certificate.dual <= 2 / Fraction(0.1) ** 2 / 10_000 <= certificate.primal


@pytest.mark.parametrize(
    ("X", "y"),
    [([[-2, 0], [2, 3], [-2, 0]], [1, 1, -1]), ([[7, 5], [7, 5], [6, 4], [6, 6]], [1, -1, 1, 1])],
)
def test_a_multiplier_left_by_rounding_does_not_set_the_scale(X, y):
    certificate = certify(solve(Problem(X, y)))  # w = 0, and the equal rows lose 2 together
    assert certificate.ok
    assert certificate.primal == pytest.approx(2)


def test_rows_at_the_centre_count_towards_the_scale():
    problem = Problem([[0], [0], [1]], [-1, 1, 1], sample_weight=[1, 2, 1], C=0.01)
    assert certify(solve(problem, "soft-primal")).primal == pytest.approx(0.02)


def test_a_plainly_indefinite_kernel_is_refuted_from_a_few_rows():
    X, sizes = np.random.default_rng(0).normal(size=(500, 3)), []

    def kernel(A, B):
        sizes.append(len(A) * len(B))
        return np.tanh(A @ B.T)

    rows = np.arange(500)
    assert kernel_defect(gram_of(kernel, X, rows), rows).condition == "indefinite"
    assert sum(sizes) < 100**2


@pytest.mark.parametrize("entry", [0, 2])
def test_rows_outside_the_few_still_decide_whether_a_kernel_is_valid(entry):
    K, rows = np.eye(500), np.arange(500)
    K[1, 2] = K[2, 1] = entry  # the least eigenvalue is 1 − entry
    assert (kernel_defect(gram_of(Precomputed(), K, rows), rows) is None) == (entry == 0)


def test_a_multiplier_and_its_due_are_written_with_digits_that_differ():
    form = standard_form(Problem([[-1.0], [1]], [0, 1], model=Classification("squared_hinge")))
    alpha = np.array([2 - 1e-9, 2])  # at margins of 0, the slope of the loss is 2C
    words = kkt_sentence(Failure("complementarity", 1, (0, 1)), form, alpha, np.zeros(2), 0)
    assert words.endswith("α = 1.999999999 is not 2, the slope of its loss")
