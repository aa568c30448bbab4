"""`check_solver`, on right and wrong solvers."""

import math

import numpy as np
import pytest

from svmopt import InputError, Linear, NotSeparableError, Problem, Solution, solve
from svmopt.models import Variant
from svmopt.testing import SolverReport, check_solver
from svmopt.testing.cases import CASES, case_problem
from svmopt.testing.solver import Outcome
from tests.variants.listed import soft_margin


def test_check_solver_passes_svmopt():
    assert check_solver(solve).ok


def test_check_solver_reads_a_variants_solution():
    def fit(problem):
        options = {"C": problem.C, "kernel": problem.kernel, "model": Variant(soft_margin)}
        return solve(Problem(problem.X, problem.y, **options))

    assert check_solver(fit, cases=["crossing-soft", "singular-gram"]).ok


def test_check_solver_reports_what_a_solver_gets_wrong():
    def averaged(problem):
        best = solve(problem)
        b = best.b + np.mean((problem.y - best.decision_function(problem.X))[best.support])
        return Solution(problem, alpha=best.alpha, b=b)

    report = check_solver(averaged)
    assert report.outcomes["base"].ok
    assert not report.outcomes["bounded-support-vector"].ok
    assert "complementarity" in str(report)


@pytest.mark.parametrize("error", [NotSeparableError("no", None, 0), ZeroDivisionError()])
def test_check_solver_is_not_fooled_by_errors(error):
    def fit(problem):
        raise error

    right = [name for name, outcome in check_solver(fit).outcomes.items() if outcome.ok]
    assert right == ["crossing-hard"] * isinstance(error, NotSeparableError)


def is_linear_and_soft(problem):
    return problem.kernel == Linear() and math.isfinite(problem.C)


def primal(problem):
    best = solve(problem, "interior-point")
    return {"w": best.w.tolist(), "b": best.b}


def test_a_primal_solver_is_judged_on_the_cases_selected():
    report = check_solver(primal, cases=is_linear_and_soft)
    assert (report.ok, len(report.outcomes)) == (True, 9)
    assert "svmopt's own lower bound" in str(report)
    assert "7 more were not selected" in str(report)


@pytest.mark.parametrize("change", [{"b": -1.001}, {"w": [0.58, 2 / 7]}, {"w": [math.nan, 0]}])
def test_a_spoiled_primal_answer_is_wrong(change):
    right = {"w": [4 / 7, 2 / 7], "b": -1}
    assert check_solver(lambda _: right, cases="base").ok
    assert not check_solver(lambda _: right | change, cases=["base"]).ok


def test_svmopts_own_solve_earns_a_primal_solver_nothing():
    report = check_solver(lambda problem: {"w": np.ones(problem.X.shape[1]), "b": 7})
    assert not any(outcome.ok for outcome in report.outcomes.values())
    assert report.outcomes["crossing-hard"][1:3] == ("solved", "not separable")


@pytest.mark.parametrize("answer", [([4 / 7, 2 / 7], -1), {"b": -1}, {"w": [0, 0], "bias": 1}])
def test_an_answer_of_another_shape_is_explained(answer):
    (outcome,) = check_solver(lambda _: answer, cases="base").outcomes.values()
    assert (outcome.ok, '"w"' in outcome.why) == (False, True)


@pytest.mark.parametrize("cases", [[], ["bse"], lambda _: False, 3, [case_problem("base")]])
def test_an_empty_or_unknown_selection_is_refused(cases):
    with pytest.raises(InputError, match=", ".join(CASES)):
        check_solver(solve, cases=cases)


@pytest.mark.parametrize("size", [1e-12, 1e-9, 1e-3, 1, 1e30])
def test_rounding_does_not_excuse_a_wrong_answer(size):
    assert not check_solver(lambda _: {"alpha": [size] * 4}, cases="huge-polynomial").ok


def test_rounding_excuses_the_optimum():
    optimum = {"alpha": np.array([0, 1, 1, 0]) / 6400000128}
    assert check_solver(lambda _: optimum, cases="huge-polynomial").ok


def test_an_intercept_that_goes_unchecked_is_reported():
    assert "none was given" in str(check_solver(lambda _: {"w": [4 / 7, 2 / 7]}, cases="base"))


@pytest.mark.parametrize("wrong", [1, 7, 15])
def test_the_repr_names_the_failing_cases_within_what_pytest_shows(wrong):
    outcomes = {x: Outcome(k >= wrong, "solved", "gap 1e-02") for k, x in enumerate(CASES)}
    shown = repr(SolverReport(outcomes))
    assert len(shown) <= 240
    named = list(CASES)[wrong:] if "all but" in shown else list(CASES)[:wrong]
    assert all(name in shown for name in named)
    assert shown.startswith(f"{wrong} of 16 cases are WRONG")
