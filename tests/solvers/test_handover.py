import itertools
import re
import time
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer
from sklearn.metrics.pairwise import cosine_similarity

from svmopt import NotConvergedWarning, Problem, Solution, certify, compare, solve
from svmopt.formulations import kernel_dual
from svmopt.gram import gram_of
from svmopt.gram.factor import low_rank_features
from svmopt.gram.monomials import MonomialGram, monomial_count, monomials
from svmopt.io.solutions import read_numbers, write_solution
from svmopt.kernels import RBF, Polynomial, Precomputed
from svmopt.models import NuRegression
from svmopt.solvers.run import Run
from svmopt.solvers.stall import Stall
from svmopt.solving.pipeline import attempt
from tests.problems import blobs

QUICK = 1000  # steps, of a millisecond or two each


def test_a_brisk_stall_notices_a_crawl_that_a_plain_one_allows():
    crawl = [(0.1 * 0.97**k, 1 + k / 1000) for k in range(50)]
    plain, brisk = Stall(), Stall(brisk=True)
    assert not any(plain.after(10, *step) for step in crawl)
    assert any(brisk.after(10, *step) for step in crawl)


def test_a_wild_column_is_handed_over_and_certified():
    X, y = load_breast_cancer(return_X_y=True)
    wild = (10 ** np.random.default_rng(0).uniform(4, 9, len(X))).astype(int)
    solution = solve(Problem(np.c_[X, wild], y))
    assert certify(solution, 1e-9).ok
    assert solution.objective == pytest.approx(46.280465, abs=1e-6)
    assert len(solution.history) < QUICK


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
@pytest.mark.parametrize("kernel", [Polynomial(1), Polynomial(4, 0.5), Polynomial(3, 2, 1.5)])
def test_the_inner_products_of_the_monomials_are_the_kernel(kernel, layout):
    X = np.random.default_rng(0).normal(size=(7, 3))
    Phi = monomials(kernel, layout(X))
    assert Phi.shape == (7, monomial_count(kernel, 3))
    assert Phi @ Phi.T == pytest.approx(kernel(X, X))


def raw_quartic():
    x = np.arange(60.0, 160, 5)[:, None]
    y = x[:, 0] >= 110
    y[[7, 12]] ^= True
    return Problem(x, y, C=100, kernel=Polynomial(4))


def test_multipliers_that_cancel_are_not_certified_on_the_word_of_the_monomials():
    solution, certificate = attempt(raw_quartic(), "auto", Run(1e-9))
    assert solution.w is None
    assert "monomials (1 here)" in certificate.failures[0]
    assert not certify(solution).ok
    assert len(solution.history) < QUICK


def test_a_raw_polynomial_is_certified_and_predicts_and_is_saved_by_its_w(tmp_path):
    problem, options = raw_quartic(), {"model": {"name": "classification", "loss": "hinge"}}
    write_solution(tmp_path / "s.json", solution := solve(problem), options)
    for each in (
        solution,
        Solution(problem, **read_numbers(tmp_path / "s.json", problem, options).numbers),
    ):
        assert certify(each, 1e-9).ok
        loss = np.maximum(1 - problem.y * each.decision_function(problem.X), 0).sum()
        assert each.w @ each.w / 2 + 100 * loss == pytest.approx(629.29399, abs=1e-5)
    alpha, b, w = solution.alpha, solution.b, solution.w
    for spoiled in [
        (alpha, b, 1.001 * w),
        (alpha, b + 1e-3, w),
        (alpha / 2, b, w),
        (alpha, b, None),
    ]:
        numbers = dict(zip(["alpha", "b", "w"], spoiled, strict=True))
        assert not certify(Solution(problem, **numbers)).ok


def test_the_allowances_cover_the_rounding_of_the_monomials():
    x = 1e6 + np.random.default_rng(0).random((20, 1))  # centring leaves little but that rounding
    gram = MonomialGram(Polynomial(4, 3), x, np.arange(20), centred=True)
    exact = [9 * Fraction(value) ** 4 - Fraction(gram.centre[0]) for value in x[:, 0]]
    wrong = [abs(Fraction(s) - e) for s, e in zip(gram.scores(np.ones(1)), exact, strict=True)]
    assert (np.array(wrong) <= gram.score_errors(np.ones(1))).all()
    v, error = gram.combine_and_error(np.arange(20), np.ones(20))
    assert abs(Fraction(v[0]) - sum(exact)) <= error[0]


def test_a_rounded_kernel_matrix_ends_quickly_with_a_ridge_that_mends_it():
    rng = np.random.default_rng(0)
    K = cosine_similarity(rng.normal(size=(100, 5))).astype(np.float32)
    y = rng.random(100) > 0.5
    with pytest.warns(NotConvergedWarning, match="indefinite") as caught:
        solution = solve(Problem(K, y, C=1000, kernel=Precomputed()))
    assert len(solution.history) < QUICK
    ridge = float(re.search(r"adding (\S+) to", str(caught[0].message))[1])
    assert certify(solve(Problem(K + ridge * np.eye(100), y, C=1000, kernel=Precomputed()))).ok


@pytest.mark.parametrize("C", [5e10, 1e12])
def test_nu_regression_under_a_huge_cost_ends_quickly_and_names_rounding(C):
    X = np.random.default_rng(0).normal(size=(100, 3))
    with pytest.warns(NotConvergedWarning, match="rounding"):
        solution = solve(Problem(np.c_[X, X.sum(1)], X @ [1, 2, 3], C=C, model=NuRegression()))
    assert len(solution.history) < QUICK


def test_a_factor_of_low_rank_gives_the_kernel_and_one_of_high_rank_is_given_up():
    X, rows = np.random.default_rng(0).normal(size=(200, 1)), np.arange(1, 200)
    Phi = low_rank_features(gram_of(RBF(0.5), X, rows), rows, 50)[rows]
    assert Phi @ Phi.T == pytest.approx(RBF(0.5)(X[rows], X[rows]), abs=1e-13)
    assert low_rank_features(gram_of(RBF(1e4), X, rows), rows, 50) is None


def test_nu_regression_on_noise_free_singular_data_is_handed_over_and_certified():
    x = np.random.default_rng(0).normal(size=(700, 1))
    problem = Problem(x * [1, 1], x[:, 0], C=100, kernel=RBF(0.25), model=NuRegression())
    solution = solve(problem, tol=1e-6)
    assert certify(solution).ok
    assert len(solution.history) < 100


def test_a_large_kernel_dual_is_run_on_request_alone():
    X, y = blobs(700)
    result = compare(Problem(X, y, kernel=RBF(1)))
    assert result.ok
    assert "--method dual" in result.skipped["dual"]
    assert "dual" in compare(Problem(X, y, kernel=Polynomial(1)), ["dual"]).solutions


@pytest.mark.parametrize(
    "method",
    ["auto", "smo", "interior-point", "textbook-smo", "hard-primal", "soft-primal", "dual"],
)
def test_every_method_keeps_the_time_limit(method, monkeypatch):
    X, _ = blobs(60)
    problem = Problem(X, X[:, 0] > 0, C=np.inf if method == "hard-primal" else 1)
    monkeypatch.setattr(time, "monotonic", itertools.count().__next__)
    with pytest.warns(NotConvergedWarning, match="time"):
        assert solve(problem, method, time_limit=1).status == "time_limit"


def test_the_factor_of_a_kernel_matrix_keeps_the_time_limit(monkeypatch):
    clock = [0.0]

    def outlast(_function, _work, seconds):
        clock[0] += seconds
        raise TimeoutError

    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(kernel_dual, "interruptibly", outlast)
    with pytest.warns(NotConvergedWarning, match="time"):
        solve(Problem(*blobs(60), kernel=RBF(1)), "dual", time_limit=5)
    assert clock == [5]


def test_raw_monomials_that_span_many_decades_are_certified():
    X, y = load_breast_cancer(return_X_y=True)
    X, kernel = X[:, :10], Polynomial(3, 1, 1)
    solution = solve(Problem(monomials(kernel, X), y), "interior-point", tol=1e-6)
    assert certify(solution, 1e-6).ok
    assert len(solution.history) < 100
