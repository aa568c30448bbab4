"""The methods, against each other, against scikit-learn and on real data."""

import math
import pickle
import subprocess
import sys

import cvxpy as cp
import numpy as np
import published
import pytest
from hypothesis import given, settings
from scipy import sparse
from sklearn.datasets import load_breast_cancer
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from svmopt import (
    RBF,
    Comparison,
    InputError,
    Linear,
    NotConvergedWarning,
    NotSeparableError,
    Polynomial,
    Precomputed,
    Problem,
    Solution,
    certify,
    compare,
    formulate,
    solve,
)
from svmopt.testing.cases import case_problem
from tests.effort import effort
from tests.problems import blobs, methods_for, small_problems, solve_quietly

TUMOURS, BENIGN = load_breast_cancer(return_X_y=True)


@pytest.mark.parametrize(
    ("X", "C", "objective"),
    [
        (scale(TUMOURS), 1, 26.525455),
        (scale(TUMOURS), math.inf, 255157.878),
        (TUMOURS, 1, 48.875726),
    ],
)
def test_every_method_reaches_1e_9_on_breast_cancer(X, C, objective):
    result = compare(Problem(X, BENIGN, C=C), tol=1e-9)
    assert result.ok
    for certificate in result.certificates.values():
        assert certificate.primal == pytest.approx(objective, rel=1e-8)


@settings(max_examples=effort(30, long=60))
@given(small_problems())
def test_the_methods_agree(problem):
    assert compare(problem).ok


@settings(max_examples=effort(60, long=150))
@given(small_problems([Linear()], costs=[math.inf]))
def test_a_hard_margin_is_certified_or_has_a_witness_as_a_linear_program_says(problem):
    present = problem.sample_weight > 0
    X, y = problem.X[present], problem.y[present]
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    separable = cp.Problem(cp.Minimize(0), [cp.multiply(y, X @ w + b) >= 1]).solve("HIGHS") == 0
    for method in methods_for(problem):
        if separable:
            assert certify(solve(problem, method)).ok
            continue
        with pytest.raises(NotSeparableError) as caught:
            solve(problem, method)
        weights = pickle.loads(pickle.dumps(caught.value)).witness
        assert weights.min() >= 0
        assert [weights[present][y == sign].sum() for sign in (-1, 1)] == pytest.approx([1, 1])
        assert np.linalg.norm((weights * problem.y) @ problem.X) < 1e-11


@pytest.mark.parametrize("method", ["dual", "smo"])
def test_a_quadratic_kernel_cannot_separate_four_alternating_points(method):
    problem = Problem([[0], [1], [2], [3]], [0, 1, 0, 1], C=math.inf, kernel=Polynomial(2, 1, 1))
    with pytest.raises(NotSeparableError) as caught:
        solve(problem, method)
    assert caught.value.witness == pytest.approx([1 / 4, 3 / 4, 3 / 4, 1 / 4])


@pytest.mark.parametrize("method", ["dual", "smo"])
def test_a_gaussian_kernel_is_inseparable_only_for_equal_rows(method):
    with pytest.raises(NotSeparableError, match="rows 0 and 2"):
        solve(Problem([[0.0], [1], [-0.0]], [0, 0, 1], C=math.inf, kernel=RBF(1)), method)
    close = Problem(np.arange(30.0)[:, None], np.arange(30) % 2, C=math.inf, kernel=RBF(1e-3))
    certificate = certify(solve_quietly(close, method))
    assert not certificate.ok
    assert "rounding" in str(certificate)


@pytest.mark.parametrize("X", [[[0, 0], [1, 0], [0, 1e-14], [1, 1e-14]], [[0], [-1e15], [1], [2]]])
def test_a_small_column_or_a_far_outlier_does_not_fake_a_witness(X):
    problem = Problem(X, [0, 0, 1, 1], C=math.inf)
    assert certify(solve_quietly(problem)).dual > 1


@pytest.mark.parametrize(
    ("kernel", "options"),
    [
        (Linear(), {"kernel": "linear"}),
        (RBF(0.3), {"gamma": 0.3}),
        (Polynomial(3, 0.2, 1), {"kernel": "poly", "gamma": 0.2, "coef0": 1}),
        (laplacian_kernel, {"kernel": laplacian_kernel}),
    ],
)
def test_smo_matches_scikit_learn_past_one_working_set(kernel, options):
    (X, y), new = blobs(2500), blobs(50, seed=1)[0]
    weights = np.random.default_rng(0).uniform(0.1, 2, len(y))
    solution = solve(Problem(X, y, kernel=kernel, sample_weight=weights))
    peer = SVC(tol=1e-7, **options).fit(X, y, sample_weight=weights)
    assert solution.decision_function(new) == pytest.approx(peer.decision_function(new), abs=1e-3)


def test_unscaled_features_with_many_rows_are_certified():
    X, y = blobs(3000, 4)
    assert certify(solve(Problem(X * [300, 100, 0.3, 30] + 500, y)), 1e-9).ok


def test_a_precomputed_kernel_and_sparse_rows_give_the_same_model():
    (X, y), new, kernel = blobs(80), blobs(9, seed=1)[0], RBF(0.5)
    expected = solve(Problem(X, y, kernel=kernel)).decision_function(new)
    by_matrix = solve(Problem(kernel(X, X), y, kernel=Precomputed()))
    by_sparse = solve(Problem(sparse.coo_matrix(X), y, kernel=kernel))
    assert by_matrix.decision_function(kernel(new, X)) == pytest.approx(expected, abs=1e-6)
    assert by_sparse.decision_function(sparse.csc_array(new)) == pytest.approx(expected, abs=1e-6)


def test_a_weight_of_k_is_k_copies():
    (X, y), counts = blobs(30), np.arange(30) % 4
    weighted = solve(Problem(X, y, sample_weight=counts))
    repeated = solve(Problem(np.repeat(X, counts, axis=0), np.repeat(y, counts)))
    assert weighted.w == pytest.approx(repeated.w, abs=1e-6)


def test_predictions_are_the_callers_labels():
    labels = ["no", "no", "no", "yes", "yes", "yes"]
    problem = case_problem("base", y=labels)
    assert solve(problem).predict(problem.X).tolist() == labels


def test_a_stall_never_returns_a_worse_point_than_it_started_from():
    X, y = blobs(40, 2)
    assert certify(solve_quietly(Problem(X * 1e3, y, kernel=Polynomial(3)))).relative_gap <= 1


def test_an_unreachable_tolerance_ends_with_the_best_point():
    with pytest.warns(NotConvergedWarning, match="rounding"):
        solution = solve(Problem(*blobs(200), kernel=RBF(1)), tol=1e-18)
    assert solution.status == "stalled"
    assert certify(solution, 1e-11).ok


@pytest.mark.parametrize(
    ("method", "C"), [("hard-primal", math.inf), ("soft-primal", 1), ("dual", 1)]
)
def test_formulate_states_the_problem_in_its_own_units(method, C):
    program = formulate(case_problem("base", C=C), method)
    assert program.solve("CLARABEL") == pytest.approx(10 / 49, rel=1e-6)
    assert program.var_dict["v" if method == "dual" else "w"].value == pytest.approx(
        [4 / 7, 2 / 7], abs=1e-5
    )


@pytest.mark.parametrize("solver", ["OSQP", "scs"])
def test_other_cvxpy_solvers_can_be_named(solver):
    assert certify(solve_quietly(case_problem("base"), "soft-primal", solver=solver)).ok


@pytest.mark.parametrize(
    ("changes", "options", "words"),
    [
        ({}, {"method": "hard-primal"}, 'use "soft-primal"'),
        ({"C": math.inf}, {"method": "soft-primal"}, 'use "hard-primal"'),
        ({"kernel": RBF(1)}, {"method": "soft-primal"}, 'use "dual" or "smo"'),
        ({}, {"method": "newton"}, "must be one of"),
        ({}, {"method": "dual", "solver": "magic"}, "CLARABEL"),
        ({}, {"method": "dual", "solver": "SCIPY"}, "cannot solve quadratic"),
        ({}, {"solver": "OSQP"}, "CVXPY methods"),
        ({}, {"start": [0] * 6}, "start must be a Solution"),
        ({}, {"time_limit": -1}, "time_limit"),
    ],
)
def test_a_method_that_does_not_apply_names_one_that_does(changes, options, words):
    with pytest.raises(InputError, match=words):
        solve(case_problem("base", **changes), **options)


def test_the_cvxpy_dual_refuses_many_rows_and_compare_says_so():
    problem = Problem(*blobs(5001), kernel=RBF(0.1))
    with pytest.raises(InputError, match="SMO"):
        solve(problem, "dual")
    result = compare(problem)
    assert result.ok
    assert "skipped dual: the CVXPY dual takes up to 5,000 rows" in str(result)


def test_a_comparison_is_not_ok_without_a_method_or_without_agreement():
    assert not compare(case_problem("base"), ["hard-primal"]).ok
    one, other = compare(case_problem("base")), compare(case_problem("six-points"))
    mixed = {"smo": one.certificates["smo"], "dual": other.certificates["dual"]}
    result = Comparison(one.solutions, mixed, {}, one.seconds)
    assert not result.ok
    assert "not shown to agree" in result._repr_html_()


def test_importing_loads_no_heavy_library():
    heavy = "{'cvxpy', 'sympy', 'numba', 'matplotlib'}"
    code = f"import sys, svmopt.cli; from svmopt import *; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_textbook_smo_records_the_callers_pairs_and_runs_only_on_request():
    problem = case_problem("zero-weight")
    assert "textbook-smo" not in compare(problem).solutions
    history = compare(problem, ["textbook-smo"]).solutions["textbook-smo"].history
    assert {row for step in history for row in step.pair} <= {1, 2, 3, 4}
    assert all(step.dual <= 0.5 <= step.primal for step in history)
    assert history[-1].dual == pytest.approx(0.5)


@pytest.mark.parametrize("copies", [[0.8, 0.7], [1, 0.5], [0.5, 1]])
def test_published_counts_do_not_depend_on_how_copies_share_their_multiplier(copies):
    problem = Problem([[0], [0], [1], [2]], [1, 1, 0, 0])
    assert published.counts(Solution(problem, alpha=[*copies, 1, 0.5])) == (2, 2)
