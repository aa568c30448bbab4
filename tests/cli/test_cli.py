import json
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from svmopt.base.errors import row_number
from svmopt.cli import app

SAMPLES = Path(__file__).parents[1] / "samples"
BASE = SAMPLES / "base.csv"


def test_the_demo_certifies_all_three_formulations_and_smo(svmopt_command):
    result = svmopt_command("demo")
    assert result.exit_code == 0
    for expected in ["hard-primal", "soft-primal", "dual", "smo", "26.525455"]:
        assert expected in result.stdout


def test_check_says_what_it_read(svmopt_command):
    result = svmopt_command("check", BASE)
    assert result.exit_code == 0
    for expected in ["6 rows, 2 features", 'column "side"', '"right" is +1', "0.2040816327"]:
        assert expected in result.stdout


def test_json_is_one_object_and_nothing_else(svmopt_command):
    result = svmopt_command("check", BASE, "--C", "inf", "--json")
    report = json.loads(result.output)
    assert report["ok"] is True
    assert {"hard-primal", "dual", "smo"} <= set(report["methods"])
    assert report["methods"]["smo"]["primal"] == pytest.approx(10 / 49)


def test_a_saved_solution_is_certified_for_its_own_problem_alone(svmopt_command):
    options = ["--kernel", "RBF", "--standardize"]
    assert svmopt_command("check", BASE, *options, "--save", "s.json").exit_code == 0
    assert svmopt_command("check", BASE, *options, "--solution", "s.json").exit_code == 0
    other = svmopt_command("check", BASE, *options, "--C", "0.1", "--solution", "s.json")
    assert other.exit_code == 1
    assert "saved with C = 1.0" in other.stdout


def test_solution_format_1_opens(svmopt_command):
    result = svmopt_command("check", BASE, "--solution", SAMPLES / "solution-format-1.json")
    assert result.exit_code == 0


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ({}, 0),
        ({"b": None}, 2),
        ({"intercept": 99}, 2),
        ({"b": -1.1}, 1),
        ({"b": 1e308}, 1),
        ({"w": [1, 1]}, 1),
        ({"B": 5}, 2),
        ({"b": float("nan")}, 2),
        ({"b": "1"}, 2),
        ({"alpha": [0, 1]}, 2),
        ({"alpha": None}, 2),
        ({"format": 4}, 2),
    ],
)
def test_someone_elses_numbers_set_the_exit_status(svmopt_command, changes, status):
    numbers = {"alpha": [8 / 49, 2 / 49, 0, 10 / 49, 0, 0], "b": -1} | changes
    Path("s.json").write_text(json.dumps(numbers))
    result = svmopt_command("check", BASE, "--solution", "s.json", "--json")
    assert (result.exit_code, json.loads(result.stdout)["ok"]) == (status, status == 0)


def test_inseparable_data_exits_3_with_its_witness(svmopt_command):
    Path("x.csv").write_text("0,0,a\n4,2,a\n1,3,b\n3,-1,b\n")
    result = svmopt_command("check", "x.csv", "--C", "inf", "--json")
    assert result.exit_code == 3
    assert json.loads(result.stdout)["witness"] == pytest.approx([0.5] * 4)


def test_an_indefinite_kernel_exits_1(svmopt_command):
    Path("x.csv").write_text("1,a\n2,b\n3,a\n5,b\n")
    result = svmopt_command("check", "x.csv", "--kernel", "sigmoid", "--coef0", "-1")
    assert result.exit_code == 1
    assert "not convex" in result.stdout


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--C", "0"], "C must be"),
        (["--gamma", "1"], "no meaning"),
        (["--label", "nope"], "no column is named"),
        (["--method", "hard-primal"], "does not apply"),
        (["--solution", "absent.json"], "cannot read"),
        (["--save", "absent/s.json"], "folder"),
        (["--save", "."], "not a regular file"),
        (["--save", "data.csv"], "overwrite"),
        (["--plot", "p.doc"], ".png"),
    ],
)
def test_bad_options_exit_2_and_lose_nothing(svmopt_command, options, words):
    Path("data.csv").write_text(BASE.read_text())
    result = svmopt_command("check", "data.csv", *options)
    assert result.exit_code == 2
    assert words in result.stderr
    assert Path("data.csv").read_text() == BASE.read_text()


@pytest.mark.parametrize("extra", ["", "1,"])
def test_plots_and_reports_show_a_users_text_as_it_is(svmopt_command, extra):
    rows = [r"0,0,$\bad{$", r"1,0,$\bad{$", "3,1,[/red]", "4,4,[/red]"]
    Path("x.csv").write_text("".join(f"{extra}{row}\n" for row in rows))
    result = svmopt_command("check", "x.csv", "--plot", "p.svg")
    assert '"[/red]" is +1' in result.stdout
    assert ("α / C" in Path("p.svg").read_text(encoding="utf-8")) == bool(extra)


def test_rows_are_named_by_their_lines_and_json_counts_from_0(svmopt_command):
    Path("x.csv").write_text("x,y\n\n0,a\n5,b\n\n0,b\n")
    assert "rows 3 and 6" in svmopt_command("check", "x.csv", "--C", "inf").stderr
    assert "row 3: 1, row 6: 1" in svmopt_command("prove", "x.csv", "--C", "inf").stdout
    report = json.loads(svmopt_command("prove", "x.csv", "--C", "inf", "--json").stdout)
    assert report["witness"] == ["1", "0", "1"]
    Path("s.json").write_text('{"alpha": [0, -1, 0], "b": 0}')
    printed = svmopt_command("check", "x.csv", "--solution", "s.json").stdout
    assert "row 4" in printed
    assert not re.search(r"row [012]\b", printed)
    assert row_number(1) == 1


def test_audit_names_a_row_by_its_line(svmopt_command):
    header = "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho 0\nlabel 1 -1\n"
    Path("model").write_text(header + "nr_sv 1 1\nSV\n0.5 1:1\n-0.5 1:-1\n")
    Path("data").write_text("1 1:1\n\n-1 1:-1\n7 1:3\n")
    assert "row 4 has the label 7" in svmopt_command("audit", "model", "data").stderr
    Path("data").write_text("1 1:1\n\n-1 1:-1\n-1 1:3\n")
    assert "row 4" in svmopt_command("audit", "model", "data").stdout


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
@pytest.mark.parametrize(
    ("words", "status"), [(["--help"], 0), (["audit", "--help"], 0), (["audit", "--ν"], 2)]
)
def test_help_and_usage_errors_print_in_any_encoding(encoding, words, status):
    runner = CliRunner(charset=encoding, env={"COLUMNS": "40"})
    result = runner.invoke(app, words, catch_exceptions=False)
    assert result.exit_code == status
    assert b"Usage" in result.stdout_bytes + result.stderr_bytes


def test_standardize_divides_by_the_deviation_with_n(svmopt_command):
    Path("data").write_text("-1 1:2\n1 1:8\n")  # these become ±1, and with n − 1 would be ±0.707
    svmopt_command("check", "data", "--standardize", "--C", "inf", "--method", "smo", "--save", "s")
    assert json.loads(Path("s").read_text())["w"] == pytest.approx([1])


def test_a_regression_is_drawn_against_the_name_of_its_target(svmopt_command):
    Path("data").write_text("size,price\n1,2\n3,5\n4,9\n")
    svmopt_command("check", "data", "--model", "regression", "--method", "smo", "--plot", "p.svg")
    assert "<!-- price -->" in Path("p.svg").read_text(encoding="utf-8")
