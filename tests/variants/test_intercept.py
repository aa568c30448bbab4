"""A variant that scores its rows otherwise than by φ(x)·w + b says so when it predicts."""

import pickle

import cvxpy as cp
import numpy as np
import pytest

from svmopt import RBF, Linear, Problem, Solution, certify, solve
from svmopt.estimators import VariantClassifier
from svmopt.models import Variant
from svmopt.variants.intercept import other_score
from tests.variants import listed

X, Y, _ = listed.data(listed.soft_margin, 24)


def svm(X, y, C, score, name="b"):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name=name)
    return listed.least(cp.sum_squares(w) / 2 + C * listed.hinge(y, score(X, w, b)))


def row_by_row(X, y, C, name="b"):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name=name)
    xi = [cp.Variable(nonneg=True) for _ in y]
    margins = [y[i] * (X[i] @ w) >= 1 - xi[i] - y[i] * b for i in range(len(y))]
    return listed.least(cp.norm1(w) + C * sum(xi), *margins)


def nu_without_intercept(X, y, C):
    w, rho = cp.Variable(X.shape[1], name="w"), cp.Variable(name="rho")
    loss = cp.sum(cp.pos(rho - cp.multiply(y, X @ w))) / len(y)
    return listed.least(cp.sum_squares(w) / 2 - rho / 2 + loss)


def with_side_constraint(X, y, C):
    program = listed.soft_margin(X, y, C)
    w, b = program.var_dict["w"], program.var_dict["b"]
    return cp.Problem(program.objective, [*program.constraints, w[0] - b <= 1])


@pytest.mark.parametrize("kernel", [Linear(), RBF(0.1)])
@pytest.mark.parametrize(
    ("score", "name", "words"),
    [
        (lambda X, w, b: X @ w + b, "bias", "the intercept bias"),
        (lambda X, w, b: X @ w - b, "rho", "the intercept rho"),
        (lambda X, w, b: X @ w + b, None, "the intercept var"),
        (lambda X, w, b: X @ w - b, "b", "opposite signs"),
        (lambda X, w, b: b - X @ w, "b", "opposite signs"),
        (lambda X, w, b: 2 * X @ w + b, "b", "centres or scales"),
        (lambda X, w, b: (X - X.mean(0)) @ w + b, "b", "centres or scales"),
    ],
)
def test_another_score_is_certified_and_warns_when_it_predicts(kernel, score, name, words):
    solution = solve(Problem(X, Y, kernel=kernel, model=Variant(svm, score=score, name=name)))
    assert certify(solution).ok
    with pytest.warns(UserWarning, match=words):
        solution.predict(X)


def test_the_warning_reaches_estimators_pickles_and_supplied_answers():
    model = VariantClassifier(row_by_row, kernel="linear", name="bias").fit(X, Y)
    supplied = Solution(model.solution_.problem, w=model.solution_.w)
    for each in (model, pickle.loads(pickle.dumps(model)), supplied):
        with pytest.warns(UserWarning, match="the intercept bias"):
            each.predict(X)


@pytest.mark.parametrize("primal", [row_by_row, nu_without_intercept, with_side_constraint])
def test_slacks_margins_and_side_constraints_are_not_taken_for_intercepts(primal):
    assert other_score(Problem(X, Y, model=Variant(primal)), w_axis=0) is None


@pytest.mark.parametrize("primal", listed.QUADRATIC + listed.CONIC)
def test_the_listed_variants_predict_with_their_own_score(primal):
    X, y, more = listed.data(primal, 40)
    model = Variant(primal, targets=listed.TARGETS.get(primal, "signs"), **more)
    assert other_score(Problem(X, y, model=model), w_axis=0) is None


def test_thresholds_that_are_subtracted_are_noticed():
    def ordinal(X, y, C):
        w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(2, name="b")
        loss = sum(listed.hinge(np.where(y > j, 1, -1), X @ w - b[j]) for j in range(2))
        return listed.least(cp.sum_squares(w) / 2 + C * loss)

    problem = Problem(X, np.arange(len(X)) % 3, model=Variant(ordinal, targets="classes"))
    assert "opposite signs" in other_score(problem, w_axis=0)


def test_further_weights_in_the_score_are_noticed():
    def two_weights(X, y, C):
        (w, b), v = listed.plane(X), cp.Variable(X.shape[1], name="v")
        loss = listed.hinge(y, X @ (w + v) + b)
        return listed.least(cp.sum_squares(w) + cp.sum_squares(v) + C * loss)

    assert "adds X @ v" in other_score(Problem(X, Y, model=Variant(two_weights)), w_axis=0)
