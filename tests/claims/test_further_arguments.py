"""`check_dual` with further arguments, and with a maximised primal."""

from functools import partial

import cvxpy as cp
import numpy as np
import pytest

from svmopt import InputError, Problem
from svmopt.claims import check_dual
from svmopt.claims.arguments import Arguments
from svmopt.claims.search import cases
from svmopt.models import Variant
from svmopt.symbolic import dualize

pytestmark = pytest.mark.usefixtures("short_searches")
OWN = [([[0.0], [1.0], [3.0]], [1.0, -2.0, 4.0], 1.0)]


def quantile(X, y, C, tau=0.5, weight=1.0, maximised=False):
    w = cp.Variable(X.shape[1])
    e = y - X @ w
    loss = cp.sum(cp.multiply(weight, cp.maximum(tau * e, (tau - 1) * e)))
    value = cp.sum_squares(w) / 2 + C * loss
    return cp.Problem(cp.Maximize(-value) if maximised else cp.Minimize(value))


def quantile_dual(X, y, C, tau=0.5, weight=1.0, swapped=False, squared=False, minimised=False):
    alpha, cost = cp.Variable(len(y)), C * weight ** (1 + squared)
    tau = 1 - tau if swapped else tau
    value = y @ alpha - cp.sum_squares(X.T @ alpha) / 2
    box = [alpha >= (tau - 1) * cost, alpha <= tau * cost]
    return cp.Problem(cp.Minimize(-value) if minimised else cp.Maximize(value), box)


def weights(X, y, rng):
    return rng.integers(1, 4, len(y))


def test_an_error_at_another_value_of_a_hyperparameter_is_found_and_shown():
    wrong = partial(quantile_dual, swapped=True)
    assert check_dual(quantile, wrong, problems=OWN).ok
    for problems in (None, OWN):
        data = {"tau": [0.5, 0.25], "weight": [1.0, 2.0]}
        verdict = check_dual(quantile, wrong, targets="real", problems=problems, data=data)
        assert verdict.counterexample.values["tau"] == 0.25
        assert "  tau = 0.25\n  weight = 1\n" in str(verdict)


def test_data_for_each_row_follows_the_rows_as_a_counterexample_shrinks():
    wrong = partial(quantile_dual, squared=True)
    found = check_dual(quantile, wrong, targets="real", data={"weight": weights}).counterexample
    weight = found.values["weight"]
    assert len(weight) == len(found.y) <= 2
    for name, function in [("primal", quantile), ("dual", wrong)]:
        value = function(found.X, found.y, found.C, weight=weight).solve("CLARABEL")
        assert found.values[name] == pytest.approx(value, abs=1e-6)


def test_a_right_dual_passes_for_all_the_data():
    data = {"tau": np.array([0.1, 0.5, 0.9]), "weight": weights}
    assert check_dual(quantile, quantile_dual, targets="real", data=data).ok


@pytest.mark.parametrize("minimised", [True, False])
def test_a_maximised_primal_is_held_against_a_dual_of_either_sense(minimised):
    primal, data = partial(quantile, maximised=True), {"tau": [0.25]}
    dual = partial(quantile_dual, minimised=minimised)
    assert check_dual(primal, dual, problems=OWN, data=data).ok
    found = check_dual(primal, partial(dual, swapped=True), problems=OWN, data=data).counterexample
    assert found.values["primal"] < 0
    assert found.values["dual"] < 0


@pytest.mark.parametrize("sizes", [(7,), (3, 5), (20, 30), (500,)])
def test_every_value_is_tried(sizes):
    arguments = Arguments({f"a{k}": range(size) for k, size in enumerate(sizes)})
    tried = [arguments.of(case) for case in arguments.in_turn(cases())]
    for k, size in enumerate(sizes):
        assert {each[f"a{k}"] for each in tried} == set(range(size))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ([0.5], "must be a dict"),
        ({"tau": 0.5}, "list of values"),
        ({"tau": []}, "list of values"),
        ({"C": [1]}, "further arguments"),
        ({"theta": [1]}, "the primal cannot be called"),
    ],
)
def test_data_that_cannot_be_used_is_refused(data, words):
    with pytest.raises(InputError, match=words):
        check_dual(quantile, quantile_dual, data=data)


def test_a_refutation_names_a_default_that_the_functions_do_not_share():
    dual, note = partial(quantile_dual, tau=0.1), "tau defaults to 0.5 in the primal but to 0.1"
    verdict = check_dual(quantile, dual, problems=OWN)
    assert not verdict
    assert note in repr(verdict)
    assert note in verdict._repr_html_()
    assert "weight" not in repr(verdict)
    assert check_dual(quantile, dual, problems=OWN, data={"tau": [0.2]})
    wrong = check_dual(quantile, partial(dual, swapped=True), problems=OWN, data={"tau": [0.2]})
    assert not wrong
    assert "defaults" not in repr(wrong)


@pytest.mark.parametrize("data", [None, {"cap": [0.5, 2]}])
def test_the_function_that_is_suggested_for_a_derived_dual_passes(data):
    def primal(X, y, C, cap=1.0):
        w = cp.Variable(X.shape[1], name="w")
        return cp.Problem(cp.Minimize(cp.sum_squares(w) + C * cp.sum(cp.pos(y - cap - X @ w))))

    X = np.random.default_rng(0).standard_normal((7, 3))
    dual = dualize(Problem(X, X[:, 0] ** 2, model=Variant(primal, targets="real")))
    with pytest.raises(InputError, match="pass lambda") as refusal:
        check_dual(primal, dual, data=data)
    suggested = eval(str(refusal.value).partition("pass ")[2], {"dual": dual})
    assert check_dual(primal, suggested, targets="real", data=data)
