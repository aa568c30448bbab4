"""The table behind "auto": each kind of problem takes its route, and the manual shows the table."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer

from svmopt import RBF, Linear, Polynomial, Problem, Solution, certify, solve
from svmopt.models import Classification, NuClassification, NuRegression, Regression, Sphere
from svmopt.problem import standard_form
from svmopt.solvers.run import Run
from svmopt.solving.automatic import RETRIES, SOLVERS, in_words
from svmopt.solving.methods import METHODS
from tests.problems import blobs

X, Y = blobs(100)
TALL, LABELS = blobs(8000)
LINE = np.random.default_rng(0).normal(size=(700, 1))
WORDS = sparse.random_array((300, 2000), density=0.01, rng=0, format="csr")


def raw_quartic():
    x = np.arange(60.0, 160, 5)[:, None]
    return Problem(
        x, (x[:, 0] >= 110) ^ np.isin(np.arange(20), [7, 12]), C=100, kernel=Polynomial(4)
    )


def with_an_identifier():
    X, y = load_breast_cancer(return_X_y=True)
    return Problem(np.c_[X, (10 ** np.random.default_rng(0).uniform(4, 9, len(X))).astype(int)], y)


WHOLE = "SMO, on the whole matrix"
ROUTES = [
    (lambda: Problem(X, Y), [WHOLE]),
    (lambda: Problem(X, X[:, 0], kernel=RBF(1), model=NuRegression()), [WHOLE]),
    (lambda: Problem(X, Y, model=Classification(intercept=False)), ["SMO, briefly"]),
    (lambda: Problem(TALL[::5], LABELS[::5], kernel=RBF(1)), ["SMO, until it crawls"]),
    (lambda: Problem(X, Y, C=np.inf, kernel=RBF(1)), ["SMO"]),
    (lambda: Problem(X, Y, model=Classification("squared_hinge")), ["Newton"]),
    (lambda: Problem(X, Y, model=Classification(penalty="l1")), ["augmented Lagrangian"]),
    (lambda: Problem(X, X[:, 0] > 0, C=np.inf, model=Classification(penalty="l1")), ["CVXPY"]),
    (lambda: Problem(X, Y, model=Regression(epsilon=5)), ["w = 0"]),
    (lambda: Problem(WORDS, np.arange(300) % 2), ["coordinate ascent, briefly"]),
    (lambda: Problem(TALL, LABELS), ["interior point"]),
    (lambda: Problem(sparse.csr_array(TALL), LABELS), ["coordinate ascent, roughly"]),
    (
        lambda: Problem(sparse.csr_array(TALL * [1, 1e4, 1e-2]), LABELS),
        ["coordinate ascent, roughly", "interior point"],
    ),
    (with_an_identifier, [WHOLE, "SMO, briefly", "interior point"]),
    (
        lambda: Problem(LINE * [1, 1], LINE[:, 0], C=100, kernel=RBF(0.25), model=NuRegression()),
        [WHOLE, "SMO, until it crawls", "explicit features", "interior point"],
    ),
]


@pytest.mark.parametrize(("make", "route"), ROUTES)
def test_a_problem_starts_on_the_route_that_its_shape_calls_for(make, route):
    solution = solve(make(), tol=1e-6)
    assert certify(solution).ok
    assert list(solution.route[: len(route)]) == route


def test_monomials_are_solved_on_once_for_both_their_rows():
    solution = solve(raw_quartic())
    assert solution.route.count("explicit features") == solution.route.count("interior point") == 1
    assert "w on the monomials" in solution.route


def test_a_solution_prints_and_keeps_its_route():
    solution = solve(Problem(X, Y), "dual")
    assert repr(pickle.loads(pickle.dumps(solution))).endswith(", by CVXPY's dual)")
    assert Solution(solution.problem, alpha=solution.alpha).route == ()


def test_the_table_prints_each_solver_with_its_conditions():
    assert "interior point\n    when: X on Dask\n    hands over: never\n" in in_words(SOLVERS)
    assert in_words(RETRIES).count("when:") == len(RETRIES)


def test_explicit_features_keep_a_row_that_was_taken_out_of_the_form():
    problem = raw_quartic()
    form = standard_form(problem)
    form = replace(form, u=form.u * (np.arange(20) != 7))
    run = Run(1e-9, expand_above=1e-9)
    answer = METHODS["auto"].run(problem, form, run, None)
    assert "w on the monomials" in run.route
    assert answer.point.alpha[7] == 0


@pytest.mark.parametrize("kernel", [Linear(), RBF(0.5)], ids=repr)
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (Classification(), Y),
        (NuClassification(0.6), Y),
        (Regression(0.2), X[:, 0] ** 2),
        (NuRegression(0.3), X[:, 0] ** 2),
        (Sphere(0.3), None),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_whole_matrix_alone_reaches_the_optimum_of_the_cvxpy_dual(model, y, kernel):
    weights = np.arange(len(X)) % 3  # some rows are absent
    problem = Problem(X, y, kernel=kernel, model=model, sample_weight=weights)
    solution, optimum = solve(problem), solve(problem, "dual", tol=1e-7).objective
    assert solution.route == (WHOLE,)
    assert solution.objective == pytest.approx(optimum, rel=1e-6)
    assert solution.history[-1][:2] == pytest.approx((optimum, optimum), rel=1e-6)
