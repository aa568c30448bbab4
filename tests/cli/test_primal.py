"""``svmopt check --solution`` with w and b, and no multipliers."""

import json
from pathlib import Path

import numpy as np
import pytest

from svmopt import RBF, InputError, Problem, Solution, certify
from tests.cli.test_models import BASE, LEVELS, LINE

RIGHT = {"w": [4 / 7, 2 / 7], "b": -1}


@pytest.fixture
def check(svmopt_command):
    def run(numbers, *options, data=BASE):
        Path("s.json").write_text(json.dumps(numbers))
        return svmopt_command("check", data, "--solution", "s.json", *options)

    return run


@pytest.mark.parametrize("options", [[], ["--C", "inf"], ["--method", "smo"]])
def test_the_output_says_whose_lower_bound_it_is(check, options):
    assert "lower bound come from svmopt's own solve" in check(RIGHT, *options).stdout
    facts = json.loads(check(RIGHT | {"alpha": None}, *options, "--json").stdout)
    assert (facts["ok"], facts["lower_bound_from"]) == (True, "svmopt")


@pytest.mark.parametrize("step", [1e-8, 1e-5, 1e-2, 10])
def test_the_gap_is_the_given_objectives_excess_over_the_optimum(check, step):
    table = np.genfromtxt(BASE, delimiter=",", skip_header=1, usecols=(0, 1))
    w, b = np.add(RIGHT["w"], [step, -2 * step]), -1 + step
    objective = w @ w / 2 + np.maximum(1 - np.repeat([-1, 1], 3) * (table @ w + b), 0).sum()
    result = check({"w": w.tolist(), "b": b}, "--json")
    found = json.loads(result.stdout)["methods"]["supplied"]
    assert [found["primal"], found["dual"]] == pytest.approx([objective, 10 / 49], rel=1e-9)
    assert result.exit_code == (1 - 10 / 49 / objective > 1e-6)


@pytest.mark.parametrize("model", LEVELS)
def test_every_linear_model_is_judged_by_its_primal_numbers(svmopt_command, check, model):
    data, options = BASE if "classification" in model else LINE, ["--model", model]
    svmopt_command("check", data, *options, "--method", "smo", "--save", "own.json")
    numbers = json.loads(Path("own.json").read_text()) | {"alpha": None}
    assert check(numbers, *options, data=data).exit_code == 0
    spoiled = numbers | {"w": [x + 0.05 for x in numbers["w"]]}
    assert check(spoiled, *options, data=data).exit_code == 1


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        ({}, ["--kernel", "poly"], 'a kernel needs "alpha"'),
        ({"w": [1]}, [], "s.json: w"),
        ({"dual_coef_": [1]}, [], "'dual_coef_' is not read"),
        ({"Alpha": [1]}, [], "'Alpha' is not read"),
    ],
)
def test_numbers_that_cannot_be_judged_are_refused(check, change, options, words):
    result = check(RIGHT | change, *options)
    assert (result.exit_code, words in result.stderr) == (2, True)


def test_weights_for_a_margin_that_does_not_exist_exit_3(check):
    Path("x.csv").write_text("0,0,a\n4,2,a\n1,3,b\n3,-1,b\n")
    assert check(RIGHT, "--C", "inf", data="x.csv").exit_code == 3


@pytest.mark.parametrize("key", ["w0", "b0", "offset", "Threshold"])
def test_a_wrong_intercept_under_another_name_does_not_pass(check, key):
    assert check({"w": RIGHT["w"], key: 9}).exit_code == 2
    assert check(RIGHT | {key: 9}).exit_code == 0


def test_in_python_too_w_and_b_need_no_multipliers():
    problem = Problem([[0, 0], [1, -2], [-2, 1], [3, 1], [4, 4], [6, 1]], [-1, -1, -1, 1, 1, 1])
    assert certify(Solution(problem, w=[4 / 7, 2 / 7], b=-1)).ok
    assert not certify(Solution(problem, w=[4 / 7, 2.01 / 7], b=-1)).ok
    assert not certify(Solution(problem, w=[4 / 7, 2 / 7], b=-1.01)).ok
    with pytest.raises(InputError, match='a kernel needs "alpha"'):
        Solution(Problem(problem.X, problem.y, kernel=RBF(1)), w=[1, 1], b=0)
