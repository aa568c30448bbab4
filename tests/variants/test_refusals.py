"""What has no kernel form is refused by its term, and other mistakes by their cause."""

import re

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

from svmopt import InputError, NotConvexError, Problem, formulate, solve
from svmopt.kernels import RBF, Linear, Sigmoid
from svmopt.models import Variant
from tests.variants import listed, papers

POINTS, Y, _ = listed.data(listed.soft_margin, 12)
GAUSSIAN = RBF(listed.GAMMA)


def with_term(part):
    """Return the soft margin with one more term or constraint."""

    def primal(X, y, C):
        w, b = listed.plane(X)
        objective, more = cp.sum_squares(w) / 2 + C * listed.hinge(y, X @ w + b), part(X, w)
        is_term = isinstance(more, cp.Expression)
        return listed.least(objective + more) if is_term else listed.least(objective, more)

    return primal


def problem_of(primal, *, X=POINTS, y=Y, kernel=GAUSSIAN, C=1, sample_weight=None, **data):
    model = Variant(primal, **data)
    return Problem(X, y, C=C, kernel=kernel, sample_weight=sample_weight, model=model)


def other(X, **attributes):
    return cp.Variable(X.shape[1], name="v", **attributes)


NO_KERNEL_FORM = {
    "norm1(w)": lambda X, w: cp.norm1(w),
    "0.0 <= w": lambda X, w: w >= 0,
    "nonneg of v": lambda X, w: cp.sum_squares(w - other(X, nonneg=True)),
    "w[0]": lambda X, w: w[0] == 0,
    "w[0:100]": lambda X, w: cp.sum_squares(w[:100]),
    "sum(w)": lambda X, w: cp.sum(w),
    "sum(power(w, 2.0)) /": lambda X, w: cp.mean(cp.square(w)),
    "sum_squares(w - 1e-12)": lambda X, w: cp.sum_squares(w - 1e-12),
    "huber([…] @ w": lambda X, w: cp.sum(cp.huber(X @ w, 1 / X.shape[1])),
    "huber(w, 100.0)": lambda X, w: cp.sum(cp.huber(w, 100)),
    "max(hstack(w": lambda X, w: cp.pos(cp.max(cp.hstack([w, 1e4])) - 1e4),
    "X**2": lambda X, w: cp.sum_squares(X**2 @ w),
    "X.std": lambda X, w: cp.sum_squares(X / X.std(0) @ w),
    "an intercept": lambda X, w: cp.sum_squares(np.c_[X, Y] @ cp.Variable(X.shape[1] + 1)),
}
KERNEL_FORM = {
    "a ball": lambda X, w: cp.SOC(cp.Constant(0.5), w),
    "squared magnitudes": lambda X, w: cp.sum(cp.abs(w) ** 2),
    "a prior": lambda X, w: cp.sum_squares(w - X[Y > 0].mean(0)),
    "a covariance": lambda X, w: cp.quad_form(w, np.cov(X.T) + np.eye(X.shape[1])),
    "distances": lambda X, w: cp.sum(cp.norm(X - w, axis=1)),
    "a radius": lambda X, w: cp.sum_squares(w) * np.linalg.norm(X, axis=1).max(),
    "an equal vector": lambda X, w: w == other(X),
    "an exponential of nothing": lambda X, w: cp.sum(cp.exp(X @ w / 3 - X / 3 @ w)),
}


@pytest.mark.parametrize("named", NO_KERNEL_FORM)
def test_a_term_with_no_kernel_form_is_named_and_needs_the_linear_kernel(named):
    primal = with_term(NO_KERNEL_FORM[named])
    with pytest.raises(InputError, match=f"no kernel form.*{re.escape(named)}"):
        solve(problem_of(primal))
    linear = solve(problem_of(primal, kernel=Linear()), tol=1e-6)
    assert linear.objective == pytest.approx(primal(POINTS, Y, 1).solve(cp.CLARABEL), rel=1e-5)


def test_the_term_is_named_where_the_kernel_matrix_would_be_too_large():
    X, y, _ = listed.data(listed.soft_margin, 20_000)
    with pytest.raises(InputError, match=r"because of norm1\(w\)"):
        solve(problem_of(with_term(NO_KERNEL_FORM["norm1(w)"]), X=X, y=y))


@pytest.mark.parametrize("name", KERNEL_FORM)
def test_a_term_with_a_kernel_form_is_taken(name):
    primal = with_term(KERNEL_FORM[name])
    expected = primal(listed.factor(POINTS)[0], Y, 1)
    options = {"solver": cp.CLARABEL, "canon_backend": cp.SCIPY_CANON_BACKEND}
    found = formulate(problem_of(primal), "primal").solve(**options)
    assert found == pytest.approx(expected.solve(**options), rel=1e-6)


def divides_by_zero(X, y, C):
    return 1 / (C - 1)


def unseeded(X, w):
    return cp.square(np.random.default_rng().random(len(X)) @ X @ w)


def unbounded(X, y, C):
    w, b = listed.plane(X)
    return listed.least(cp.sum_squares(w) + listed.hinge(y, X @ w) + b)


FAULTY = {
    r"ZeroDivisionError on line \d+ \(`return 1 / \(C - 1\)`\)": divides_by_zero,
    "must return a convex cvxpy.Problem, not None": lambda X, y, C: None,
    "returns no convex program": with_term(lambda X, w: -cp.norm(X @ w)),
    "NaN among its numbers": with_term(lambda X, w: cp.sum(X @ w + np.nan)),
    "parameter p, which has no value": with_term(lambda X, w: X @ w <= cp.Parameter(name="p")),
    "another program each time": with_term(unseeded),
    "two variables are named w": with_term(lambda X, w: cp.Variable(name="w") >= 0),
    "infeasible": with_term(lambda X, w: cp.hstack([X @ w, -X @ w]) >= 1),
    "unbounded": unbounded,
}


@pytest.mark.parametrize("message", FAULTY)
def test_a_fault_of_the_function_is_explained(message):
    with pytest.raises(InputError, match=message):
        solve(problem_of(FAULTY[message]))


MISUSED = {
    "must be a function": (3, {}),
    r"max\(X, y, C\) cannot be called": (max, {}),
    "missing a required argument: 's'": (listed.fair, {}),
    "unexpected keyword argument 'z'": (listed.soft_margin, {"z": 1}),
    "targets must be one of": (listed.soft_margin, {"targets": "labels"}),
    "'Q', which is not among the data": (listed.soft_margin, {"kernels": {"Q": GAUSSIAN}}),
    "such as RBF.*not 'rbf'": (papers.svm_plus, {"Z": POINTS, "kernels": {"Z": "rbf"}}),
    'pass kernels={"U": "X"}': (papers.contradictions, {"U": POINTS[:3]}),
    r"Z\.to_numpy\(\)": (papers.svm_plus, {"Z": pd.DataFrame(POINTS[:, :2])}),
    "has no parameter sample_weight": (listed.soft_margin, {"sample_weight": np.ones(len(Y))}),
    "C = inf in its objective": (listed.soft_margin, {"C": np.inf}),
    '3 classes.*targets="classes"': (listed.soft_margin, {"y": np.arange(len(Y)) % 3}),
    "takes −1 and 1, and 0": (listed.universum, {"y": Y + 1, "targets": "partial"}),
    "one class": (listed.ordinal, {"y": abs(Y), "targets": "classes"}),
}


@pytest.mark.parametrize("message", MISUSED)
def test_a_wrong_argument_is_explained(message):
    primal, arguments = MISUSED[message]
    with pytest.raises(InputError, match=message):
        solve(problem_of(primal, **arguments))


def test_arguments_in_the_wrong_place_are_sent_to_the_right_one():
    with pytest.raises(InputError, match=r"pass Variant\(primal\)"):
        Problem(POINTS, Y, model=listed.soft_margin)
    with pytest.raises(InputError, match=r"Problem\(X, y, kernel=\.\.\.\)"):
        Variant(listed.soft_margin, kernel=GAUSSIAN)
    with pytest.raises(InputError, match=r"Problem\(X, y, C=\.\.\.\)"):
        Variant(listed.soft_margin, C=1)


def test_an_indefinite_kernel_has_no_features():
    with pytest.raises(NotConvexError, match="indefinite"):
        solve(problem_of(listed.soft_margin, kernel=Sigmoid(1, 1)))
