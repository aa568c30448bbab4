"""What `dualize` reads is the program that was written."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.lin_ops.lin_utils import ID_COUNTER
from scipy import sparse

from svmopt import InputError
from svmopt.models import Classification
from svmopt.symbolic import dualize, from_cvxpy
from svmopt.symbolic.formulas import call
from tests.symbolic.test_from_cvxpy import assert_no_gap, optimum, stated

A = np.random.default_rng(0).standard_normal((5, 3))


@pytest.fixture
def elsewhere(monkeypatch):
    """Give a function that unpickles what a new process would make, with ids from 1."""

    def made(make):
        with monkeypatch.context() as patch:
            patch.setattr(ID_COUNTER, "count", 1)
            return pickle.loads(pickle.dumps(make()))

    return made


def test_leaves_and_constraints_that_share_their_ids_stay_apart(elsewhere, monkeypatch):
    def piece(target):
        x, a = cp.Variable(2), cp.Parameter(2, value=np.array([target, target + 1.0]))
        return x, cp.sum_squares(x - a), x <= 1

    (x, f, g), (z, h, k) = elsewhere(lambda: piece(2)), elsewhere(lambda: piece(4))
    assert (x.id, g.id) == (z.id, k.id)
    monkeypatch.setattr(ID_COUNTER, "count", 1)  # so the dual's variables share them too
    dual = dualize(cp.Problem(cp.Minimize(f + h), [g, k])).to_cvxpy()
    assert optimum(dual) == pytest.approx(1 + 4 + 9 + 16)
    assert len(dualize(cp.Problem(cp.Minimize(f + h))).stationarity) == 2


def test_a_loss_tells_its_argument_from_a_leaf_with_the_same_id(elsewhere, monkeypatch):
    knot, other = elsewhere(lambda: cp.Parameter(value=2.0)), elsewhere(cp.Variable)
    monkeypatch.setattr(ID_COUNTER, "count", 1)
    assert Classification(loss=lambda m: cp.pos(knot - m))._loss(np.array([0.5])) == [1.5]
    monkeypatch.setattr(ID_COUNTER, "count", 1)
    with pytest.raises(InputError, match="other than its argument"):
        Classification(loss=lambda m: cp.pos(other - m))


@pytest.mark.parametrize(
    ("method", "spoiled", "make", "words"),
    [
        (  # beside a far larger term
            f"_read_{type(cp.huber(0)).__name__}",
            lambda self, node: call("huber", self(node.args[0]), options=(1,)),
            lambda x: (1e15 * cp.sum_squares(x) + cp.sum(cp.huber(x, 2)), []),
            "(?i)the objective.*huber",
        ),
        (  # far from its domain
            "_read_log1p",
            lambda self, node: call("log", self(node.args[0])),
            lambda x: (cp.sum(x), [x >= 0, (cp.log1p(x - 1e5) >= 0).set_label("floor")]),
            "constraint 'floor'.*log1p",
        ),
        (
            "_read_log1p",
            lambda self, node: call("log", -self(node.args[0] + 1)),
            lambda x: (-cp.sum(cp.log1p(x)), []),
            "log1p",
        ),
        (  # under a parameter with no value
            "_read_min",
            lambda self, node: self._reduction("max", node),
            lambda x: (cp.sum(x), [cp.min(cp.Parameter((5, 3)) @ x) >= 1]),
            "constraint 0",
        ),
        (
            "constraint",
            lambda self, c, program: from_cvxpy.Constraint(self(c.expr), False),
            lambda x: (cp.sum(x), [x >= 1]),
            "constraint 0",
        ),
        (
            "_read_NegExpression",
            lambda self, node: self(node.args[0]),
            lambda x: (cp.sum(x) + cp.Variable(name="t", nonpos=True), []),
            "the bounds of t",
        ),
    ],
)
def test_a_spoiled_reading_is_refused_by_name(monkeypatch, method, spoiled, make, words):
    objective, constraints = make(cp.Variable(3))
    program = cp.Problem(cp.Minimize(objective), constraints)
    dualize(program)
    monkeypatch.setattr(from_cvxpy._Reader, method, spoiled)
    with pytest.raises(InputError, match=words):
        dualize(program)


@pytest.mark.parametrize("scale", [1e-200, 1e-12, 1, 1e12, 1e200])
def test_a_right_reading_is_taken_at_any_scale_and_where_terms_cancel(scale):
    x, M, tau = cp.Variable(3), scale * A, cp.Parameter(nonneg=True)
    terms = [
        cp.sum(cp.exp(M @ x)) + cp.log_sum_exp(M @ x) + cp.sum(cp.logistic(M @ x)),
        cp.sum(cp.inv_pos(M @ x - scale) - cp.log(M @ x)),
        -cp.sum(cp.entr(x - scale) + cp.sqrt(-x)),
        cp.norm(scale * x) ** 2 + cp.norm1(sparse.csr_array(M) @ x),
        cp.sum(cp.pos((x + scale) - scale - x)) + cp.norm1((cp.Constant(M) + A - M) @ x),
        cp.sum(cp.huber(x, tau)) + cp.sqrt(tau - 0.5) ** 2 * cp.sum(x) + 2**tau,
    ]
    for term in terms:
        dualize(cp.Problem(cp.Minimize(term)))


def test_the_values_on_variables_and_parameters_stay_as_they_were():
    x, z = cp.Variable(3, value=np.arange(3.0)), cp.Variable(5)
    X, C = cp.Parameter((5, 3), value=A), cp.Parameter(nonneg=True)
    dualize(cp.Problem(cp.Minimize(C * cp.norm1(X @ x - z))))
    assert (x.value.tolist(), z.value, C.value) == ([0, 1, 2], None, None)
    assert np.array_equal(X.value, A)


def test_a_parameter_too_large_to_hold_is_still_a_symbol():
    K, a = cp.Parameter((10**5, 10**5), "K", PSD=True), cp.Variable(10**5)
    assert "K" in stated(dualize(cp.Problem(cp.Minimize(cp.quad_form(a, K) - cp.sum(a)))))


@pytest.mark.parametrize(
    ("shape", "square"),
    [
        (3, lambda w: cp.norm(w) ** 2),
        (3, lambda w: cp.norm(w) ** 2.0),
        (3, lambda w: cp.square(cp.norm(w))),
        (3, lambda w: 4 * (0.5 * cp.norm(w)) ** 2),
        (3, lambda w: cp.norm(2 * w) ** 2 / 4),
        (3, lambda w: cp.sum_squares(cp.norm(w))),
        (3, lambda w: cp.quad_over_lin(cp.norm(w), 1)),
        (3, lambda w: cp.sum(w**2.0)),
        (3, lambda w: cp.sum(w**2.0) + 0 * cp.sum((w - 1) ** 4.0)),
        ((3, 2), lambda W: cp.norm(W, "fro") ** 2),
        ((3, 2), lambda W: cp.sum(cp.norm(W, axis=0) ** 2)),
        ((3, 3), lambda W: cp.sum(cp.norm(W, axis=1) ** 2.0)),
        ((3, 2), lambda W: cp.norm(cp.norm(W, axis=0)) ** 2),
    ],
)
def test_a_squared_norm_has_the_dual_of_a_sum_of_squares(shape, square):
    def program(square):
        w = cp.Variable(shape, "w")
        return cp.Problem(cp.Minimize(square(w) / 2 + cp.sum(cp.pos(1 - A @ w))))

    assert stated(assert_no_gap(program(square))) == stated(dualize(program(cp.sum_squares)))


@pytest.mark.parametrize("axis", [0, 1])
def test_squared_norms_along_an_axis_may_each_be_bounded(axis):
    W = cp.Variable((3, 3))
    bounded = cp.norm(W, axis=axis) ** 2 <= [0.1, 0.2, 0.3]
    assert_no_gap(cp.Problem(cp.Minimize(cp.sum_squares(W - A[:3])), [bounded]))
