import json
from pathlib import Path

import numpy as np
import pytest

from tests.cli.test_cli import BASE, SAMPLES

SOURCE = """
import cvxpy as cp
import numpy as np

print("loading")


def soft(X, y, C, margin=1):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    xi = cp.Variable(len(y), name="xi")
    limits = [cp.multiply(y, X @ w + b) >= margin - xi, xi >= 0]
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(xi)), limits)


def weighted(X, y, C, s, centred=True):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b") if centred else 0
    return cp.Problem(cp.Minimize(cp.sum_squares(w) + C * (s @ cp.square(y - X @ w - b))))


def each_class(X, y, C):
    own = np.eye(y.max() + 1)[y]
    w = cp.Variable((X.shape[1], own.shape[1]), name="w")
    return cp.Problem(cp.Minimize(cp.sum_squares(w) + C * cp.sum_squares(X @ w - own)))


def hard(X, y, C):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    return cp.Problem(cp.Minimize(cp.sum_squares(w)), [cp.multiply(y, X @ w + b) >= 1])


def unbounded(X, y, C):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    return cp.Problem(cp.Minimize(cp.sum_squares(w) + b))


def starred(X, y, C):
    w = cp.Variable(X.shape[1], name="w")
    return cp.Problem(cp.Minimize(cp.sum_squares(w) + C * cp.pos(1 - y * (X @ w))))


def leaves(X, y, C):
    raise SystemExit(0)


if __name__ == "__main__":
    raise RuntimeError("this is not for svmopt to run")
"""
SOFT = ["--variant", "mine.py:soft"]


@pytest.fixture
def check(svmopt_command):
    Path("mine.py").write_text(SOURCE)
    Path("rows.csv").write_text("u,v,z,s,t\n0,1,2,1,3\n1,0,0,2,1\n2,2,1,1,2\n3,1,1,4,1\n")
    return lambda *args: svmopt_command("check", *args)


def report(result):
    return json.loads(result.stdout)


def test_a_variant_is_solved_both_ways_with_the_values_that_are_set(check):
    found = report(check(BASE, *SOFT, "--set", "margin=2", "--C", 100, "--json"))
    assert found["ok"]
    assert set(found["methods"]) == {"auto", "primal"}
    for method in found["methods"].values():
        assert method["primal"] == pytest.approx(4 * 10 / 49)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_saved_answer_passes_and_a_spoiled_one_fails(check, kernel):
    options = [BASE, *SOFT, "--kernel", kernel]
    assert check(*options, "--save", "s.json", "--plot", "s.png").exit_code == 0
    assert Path("s.png").stat().st_size > 1000
    assert check(*options, "--solution", "s.json").exit_code == 0
    saved = json.loads(Path("s.json").read_text())
    assert "mine" not in json.dumps(saved)
    for spoiled in [{"b": saved["b"] + 0.5}, {"values": {"xi": [1] * 6}}]:
        Path("bad.json").write_text(json.dumps(saved | spoiled))
        assert check(*options, "--solution", "bad.json").exit_code == 1


def test_w_and_b_alone_are_completed_with_a_note(check):
    Path("s.json").write_text(json.dumps({"w": [4 / 7, 2 / 7], "b": -1}))
    result = check(BASE, *SOFT, "--solution", "s.json")
    assert result.exit_code == 0
    assert "no values for xi" in result.stdout


@pytest.mark.parametrize(
    ("kernel", "content", "words"),
    [
        ("linear", {"w": [4 / 7, 2 / 7], "b": -1, "Xi": [9] * 6}, 'belongs under "values"'),
        ("rbf", {"alpha": [0] * 6, "values": {"w": [9] * 6}}, "keep one"),
    ],
)
def test_a_number_that_would_go_unchecked_is_refused(check, kernel, content, words):
    Path("s.json").write_text(json.dumps(content))
    result = check(BASE, *SOFT, "--kernel", kernel, "--solution", "s.json")
    assert result.exit_code == 2
    assert words in result.stderr


def test_a_column_that_is_set_is_not_silently_the_label_too(check):
    options = ["rows.csv", "--variant", "mine.py:weighted", "--targets", "real"]
    assert "--label" in check(*options, "--set", "s=column:t").stderr
    assert check(*options, "--set", "s=column:t", "--label", "t").exit_code == 0


def test_solution_format_3_opens_and_runs_no_code(check):
    sample = SAMPLES / "solution-format-3.json"
    assert check(BASE, *SOFT, "--solution", sample).exit_code == 0
    without = check(BASE, "--solution", sample)
    assert without.exit_code == 2
    assert "--variant" in without.stderr
    assert "loading" not in without.output


@pytest.mark.parametrize("no", ["false", "False", "no", "OFF", "0"])
def test_a_column_and_a_truth_value_reach_the_function(check, no):
    flags = ["--targets", "real", "--ignore", "s", "--set", "s=column:S", "--set", f"centred={no}"]
    found = report(check("rows.csv", "--variant", "mine.py:weighted", *flags, "--json"))
    table = np.loadtxt("rows.csv", delimiter=",", skiprows=1)
    X, s, t = table[:, :3], table[:, 3], table[:, 4]
    w = np.linalg.solve(X.T * s @ X + np.eye(3), X.T @ (s * t))
    assert found["methods"]["auto"]["primal"] == pytest.approx(w @ w + s @ (t - X @ w) ** 2)


def test_three_classes_are_saved_checked_and_drawn(check):
    options = ["rows.csv", "--variant", "mine.py:each_class"]
    assert "--targets classes" in check(*options).stderr
    options += ["--targets", "classes", "--kernel", "rbf"]
    assert check(*options, "--save", "s.json", "--plot", "s.svg").exit_code == 0
    assert np.shape(json.loads(Path("s.json").read_text())["alpha"]) == (4, 3)
    assert check(*options, "--solution", "s.json").exit_code == 0


def test_a_variant_is_proved(check, svmopt_command):
    assert "10/49" in svmopt_command("prove", BASE, *SOFT).stdout


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--variant", "mine.py"], "FILE.py:FUNCTION"),
        (["--variant", "gone.py:soft"], "cannot read gone.py"),
        (["--variant", "mine.py:absent"], '"soft", "weighted"'),
        (["--variant", "mine.py:leaves"], "ended the program"),
        (["--variant", "broken.py:f"], "ZeroDivisionError on line 2"),
        ([*SOFT, "--set", "margn=2"], "margn"),
        ([*SOFT, "--set", "margin"], "NAME=VALUE"),
        ([*SOFT, "--set", "C=2"], "use --C"),
        ([*SOFT, "--set", "margin=__import__('os').remove('mine.py')"], "raised"),
        ([*SOFT, "--no-intercept"], "no meaning for a variant"),
        ([*SOFT, "--save", "mine.py"], "would overwrite"),
        ([*SOFT, "--export", "m"], "cannot hold a variant"),
        (["--set", "margin=2"], "--variant"),
    ],
)
def test_a_mistake_is_bad_input_that_names_its_cause(check, flags, words):
    Path("broken.py").write_text("x = 1\nx / 0\n")
    result = check(BASE, *flags)
    assert result.exit_code == 2
    assert words in result.stderr
    assert Path("mine.py").read_text() == SOURCE


@pytest.mark.parametrize("flags", [[], ["--ignore", "s"]])
def test_a_column_that_is_set_gets_its_note_on_thousands_once(check, flags):
    Path("rows.csv").write_text("u;s;t\n0;1.500;3\n5;950;1\n2;2.000;2\n")
    options = ["--variant", "mine.py:weighted", "--targets", "real", "--set", "s=column:s"]
    assert check("rows.csv", *options, *flags).stdout.count("separate thousands") == 1


@pytest.mark.parametrize(("last", "negative", "unlabelled"), [(-1, 1, 2), (0, 0, 3)])
def test_partial_labels_are_counted_and_an_empty_class_is_noted(check, last, negative, unlabelled):
    Path("rows.csv").write_text(f"x,t\n5,1\n7,1\n2,0\n3,0\n0,{last}\n")
    options = ["rows.csv", *SOFT, "--targets", "partial", "--method", "primal"]
    roles = f"+1 (2 rows), -1 is -1 ({negative} rows), 0 is unlabelled ({unlabelled} rows)"
    assert roles in check(*options).stdout
    notes = " ".join(report(check(*options, "--json"))["data"]["notes"])
    assert ("no row is labelled -1" in notes) == (negative == 0)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize(("name", "status"), [("hard", 3), ("unbounded", 2)])
def test_just_an_infeasible_variant_exits_as_not_separable(check, name, status, kernel):
    Path("rows.csv").write_text("x,t\n0,a\n0,b\n3,a\n")
    result = check("rows.csv", "--variant", f"mine.py:{name}", "--kernel", kernel)
    assert result.exit_code == status
    assert ("svmopt prove" in result.stderr) == (kernel == "linear")


@pytest.mark.parametrize(("text", "status"), [("nope", 2), ("'auto'", 0)])
def test_other_text_reaches_a_bool_only_in_quotation_marks(check, text, status):
    flags = ["--targets", "real", "--set", "s=column:s", "--set", f"centred={text}"]
    result = check("rows.csv", "--variant", "mine.py:weighted", "--method", "primal", *flags)
    assert result.exit_code == status
    assert ("true or false" in result.stderr) == (status == 2)


def test_a_column_name_that_repeats_is_blamed_on_its_own_flag(check):
    Path("rows.csv").write_text("s,s,t\n0,1,3\n5,2,1\n")
    flags = ["--variant", "mine.py:weighted", "--targets", "real", "--set", "s=column:s"]
    assert "give --set s=column: a number" in check("rows.csv", *flags).stderr


def test_a_warning_from_the_function_is_shown_once(check):
    with pytest.warns(Warning, match="matrix multiplication") as shown:
        assert check(BASE, "--variant", "mine.py:starred").exit_code == 0
    assert [x.category for x in shown].count(UserWarning) == 1
