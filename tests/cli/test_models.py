"""``svmopt check --model``."""

import json
from pathlib import Path

import pytest

from svmopt.cli.options import KernelName, ModelName
from svmopt.kernels import KERNELS
from svmopt.models import MODELS

SAMPLES = Path(__file__).parents[1] / "samples"
BASE, LINE = SAMPLES / "base.csv", SAMPLES / "line.csv"
LEVELS = {
    "classification": None,
    "regression": "epsilon",
    "nu-classification": "rho",
    "nu-regression": "epsilon",
    "one-class": "rho",
    "sphere": "radius",
}


@pytest.fixture
def check(svmopt_command):
    def run(model, *options):
        data = BASE if "classification" in model else LINE
        return svmopt_command("check", data, "--model", model, *options)

    return run


def test_the_names_on_offer_are_those_of_the_tables():
    assert list(ModelName) == list(MODELS)
    assert set(KernelName) == KERNELS.keys()


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize(("model", "level"), LEVELS.items())
def test_a_saved_solution_passes_and_a_spoiled_one_fails(check, model, level, kernel):
    options = [model, "--kernel", kernel]
    result = check(*options, "--method", "smo", "--save", "s.json")
    assert result.exit_code == 0
    saved = json.loads(Path("s.json").read_text())
    assert (saved["format"], saved["problem"]["model"]["name"]) == (2 if level else 1, model)
    assert saved.keys() & {"rho", "epsilon", "radius"} == {level} - {None}
    assert not level or f"{level} = {saved[level]:.9g}" in result.stdout
    again = json.loads(check(*options, "--solution", "s.json", "--json").stdout)
    assert (again["ok"], again["notes"]) == (True, [])
    for key in filter(None, ["b", level]):
        Path("s.json").write_text(json.dumps(saved | {key: 2 * saved[key] + 50}))
        assert check(*options, "--solution", "s.json").exit_code in (1, 2)


def test_the_least_sphere_round_two_points_has_half_their_distance(svmopt_command):
    Path("x.csv").write_text("1,1\n7,9\n")
    result = svmopt_command("check", "x.csv", "--model", "sphere", "--json")
    assert json.loads(result.stdout)["methods"]["smo"]["radius"] == pytest.approx(5)


def test_format_2_opens_for_its_own_model_alone(check):
    assert check("nu-regression", "--solution", SAMPLES / "solution-format-2.json").exit_code == 0
    for model, version in [("regression", 2), ("classification", 2), ("nu-classification", 1)]:
        result = check(model, "--solution", SAMPLES / f"solution-format-{version}.json")
        assert (result.exit_code, "saved for the model" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("model", "key"), [("regression", "rho"), ("sphere", "R"), ("nu-regression", "eps")]
)
def test_a_misnamed_key_is_refused(check, model, key):
    Path("s.json").write_text(json.dumps({"alpha": [0] * 5, key: 1}))
    assert "is not read" in check(model, "--solution", "s.json").stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["classification", "--nu", "0.5"], "--nu has no meaning"),
        (["nu-regression", "--epsilon", "1"], "--epsilon has no meaning"),
        (["sphere", "--loss", "hinge"], "--loss has no meaning"),
        (["one-class", "--C", "2"], "--C has no meaning"),
        (["regression", "--loss", "hinge"], "epsilon_insensitive"),
    ],
)
def test_a_flag_with_no_meaning_is_refused(check, options, words):
    result = check(*options)
    assert (result.exit_code, words in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("model", "data", "words"),
    [
        (["classification", "--loss", "squared-hinge"], BASE, ["boundary", "C = 1, relative"]),
        (["nu-classification"], BASE, ["boundary", "ν = 0.5, relative"]),
        (["regression"], LINE, ["tube", "C = 1, relative"]),
        (["nu-regression"], LINE, ["price -->", "C = 1, ν = 0.5, relative"]),
        (["one-class"], LINE, ["KKT conditions", "ν = 0.5, relative"]),
        (["sphere", "--label", "side"], BASE, ["boundary", "ν = 0.5, relative"]),
    ],
)
def test_each_model_is_drawn_in_the_picture_that_suits_it(svmopt_command, model, data, words):
    result = svmopt_command("check", data, "--model", *model, "--method", "smo", "--plot", "p.svg")
    assert result.exit_code == 0
    assert all(f"<!-- {word}" in Path("p.svg").read_text(encoding="utf-8") for word in words)


def test_a_loss_may_be_spelt_freely(check):
    result = check("classification", "--loss", "Squared-Hinge", "--method", "smo")
    assert (result.exit_code, "loss = squared_hinge" in result.stdout) == (0, True)


def test_the_report_says_what_became_of_the_label_column(svmopt_command):
    options = ["--model", "sphere", "--method", "smo"]
    Path("x").write_text("1 1:2\n-1 2:3\n")
    assert "first column is set aside" in svmopt_command("check", "x", *options).stdout
    assert "3 features" in svmopt_command("check", LINE, *options).stdout
    assert "aside with --label" in svmopt_command("check", BASE, *options).stderr
    named = svmopt_command("check", BASE, *options, "--label", "side")
    assert '"side" is set aside' in named.stdout
    assert "--model regression" in svmopt_command("check", LINE).stderr
