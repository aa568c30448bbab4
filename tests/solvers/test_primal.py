"""Newton's method on the primal, with either penalty, against CVXPY."""

import math

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer

from svmopt import InputError, NotConvergedWarning, Problem, certify, models, solve
from svmopt.estimators import LinearSVC
from svmopt.problem import standard_form
from svmopt.solvers.primal import lasso, newton
from svmopt.solvers.primal.augmented_lagrangian import augmented_lagrangian
from svmopt.solvers.run import Run, Start
from svmopt.solving import methods

RNG = np.random.default_rng(0)
X = RNG.normal(size=(80, 12)) * (RNG.random((80, 12)) < np.linspace(0.2, 1, 12))
X[:, -1] += 5
TARGETS = X[:, :6].sum(axis=1) + RNG.normal(size=80) / 2
Y, COSTS = np.sign(TARGETS), np.arange(80.0) % 4 / 4
WORDS = sparse.random_array((150, 600), density=0.03, format="csr", rng=RNG)
TOPICS = np.sign(WORDS @ RNG.normal(size=600))

LOSSES = {
    "hinge": lambda m: cp.pos(1 - m),
    "squared_hinge": lambda m: cp.pos(1 - m) ** 2,
    "huber": lambda m: cp.huber(cp.pos(1 - m), 0.5),
    "pinball": lambda m: cp.maximum(1 - m, (m - 1) / 4),
}


@np.errstate(all="ignore")
def alone(problem):
    """Solve with no other method to fall back on."""
    form = standard_form(problem)
    answer = (newton.newton if newton.is_smooth(form) else augmented_lagrangian)(form, Run(1e-9))
    assert answer.ok, answer.certificate
    return answer


def optimum(points, loss, cost, penalty, intercept):
    w = cp.Variable(points.shape[1])
    size = cp.norm1(w) if penalty == "l1" else cp.sum_squares(w) / 2
    objective = size + cost @ loss(points @ w + intercept * cp.Variable())
    return cp.Problem(cp.Minimize(objective)).solve("CLARABEL"), w.value


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize(
    ("penalty", "name"),
    [("l2", "squared_hinge"), ("l2", "huber"), *(("l1", name) for name in LOSSES)],
)
def test_each_loss_reaches_cvxpys_optimum_and_its_zeros(penalty, name, intercept):
    best, w = optimum(X, lambda f: LOSSES[name](cp.multiply(Y, f)), COSTS, penalty, intercept)
    model = models.Classification(name if "hinge" in name else LOSSES[name], penalty, intercept)
    for points in (X, sparse.csr_array(X)):
        answer = alone(Problem(points, Y, sample_weight=COSTS, model=model))
        assert answer.certificate.primal == pytest.approx(best, rel=1e-7)
        assert ((answer.point.w == 0) == (abs(w) < 1e-6)).all()


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("epsilon", [0, 0.5])
def test_a_regression_reaches_cvxpys_optimum(epsilon, intercept):
    loss = lambda f: cp.pos(cp.abs(TARGETS + 9 - f) - epsilon) ** 2  # noqa: E731
    model = models.Regression(epsilon, "squared_epsilon_insensitive", intercept)
    found = alone(Problem(X, TARGETS + 9, sample_weight=COSTS, model=model)).certificate
    assert found.primal == pytest.approx(optimum(X, loss, COSTS, "l2", intercept)[0], rel=1e-7)


@pytest.mark.parametrize("factored", [0, 1000])
@pytest.mark.parametrize("name", ["hinge", "squared_hinge"])
def test_more_words_than_texts_reach_cvxpys_optimum(name, factored, monkeypatch):
    monkeypatch.setattr(lasso, "_FACTORED", factored)
    loss = lambda f: LOSSES[name](cp.multiply(TOPICS, f))  # noqa: E731
    found = alone(Problem(WORDS, TOPICS, C=3, model=models.Classification(name, "l1"))).certificate
    assert found.primal == pytest.approx(optimum(WORDS, loss, np.full(150, 3), "l1", 1)[0], 1e-7)


@pytest.mark.parametrize(
    "model", [("squared_hinge", "l2"), ("squared_hinge", "l1"), ("hinge", "l1")]
)
def test_raw_columns_need_no_help(model):
    alone(Problem(*load_breast_cancer(return_X_y=True), model=models.Classification(*model)))


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("points", [X / 1e4, sparse.csr_array(X.shape)])
def test_features_that_are_not_worth_their_price_leave_w_at_0(points, loss):
    assert not alone(Problem(points, Y, model=models.Classification(loss, "l1"))).point.w.any()


def test_a_start_at_the_optimum_takes_no_step():
    problem, run = Problem(X, Y, model=models.Classification("squared_hinge")), Run(1e-9)
    assert newton.newton(standard_form(problem), run, Start(alone(problem).point.alpha)).ok
    assert len(run.history) == 1


@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_another_method_finishes_what_newton_leaves(penalty, monkeypatch):
    monkeypatch.setattr(newton, "_MOST_STEPS", 1)
    problem = Problem(X, Y, model=models.Classification("squared_hinge", penalty))
    assert not newton.newton(standard_form(problem), Run(1e-9)).ok
    assert certify(solve(problem), 1e-9).ok


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_the_time_limit_is_kept(loss):
    with pytest.warns(NotConvergedWarning, match="time"):
        stopped = solve(Problem(X, Y, model=models.Classification(loss, "l1")), time_limit=1e-9)
    assert stopped.status == "time_limit"
    assert not certify(stopped).ok


def test_cvxpys_limit_holds_for_the_hard_margin_alone(monkeypatch):
    monkeypatch.setattr(methods, "MAX_CVXPY_ENTRIES", 10)
    assert LinearSVC("l1").fit(X, Y).certificates_[0].ok
    with pytest.raises(InputError, match="finite C"):
        LinearSVC("l1", C=math.inf).fit(X, Y)
