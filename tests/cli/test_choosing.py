"""Choosing a file's columns and rows, and kernel matrices, in check, prove and audit."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from libsvm.svmutil import svm_save_model, svm_train

from svmopt.proofs import verifier

# With x alone and the classes a and b, the hard margin has w = 1, and the objective is ½.
PEOPLE = """PassengerId,"Name, full",x,Age,kind
7,"Doe, J",-1,?,a
3,"Roe, R",1,30,b
9,"Poe, E",oops,41,c
4,"Moe, M",3,,b
"""
CHOSEN = ["--features", "x", "--classes", "a,b"]
X, Y = np.array([[-1.0, 0], [1, 0], [3, 1], [0, 5]]), [1, 2, 2, 3]
K = X @ X.T  # the same hard margin, for the classes 1 and 2


@pytest.fixture
def report(svmopt_command):
    def run(command, text, *flags):
        Path("data").write_text(text)
        flags += ("--method", "smo") * (command == "check" and "--solution" not in flags)
        return json.loads(svmopt_command(*command.split(), "data", *flags, "--json").stdout)

    return run


def table(rows, header=""):
    return header + "".join(
        ",".join(map(str, [*x, y])) + "\n" for x, y in zip(rows, Y, strict=True)
    )


def pairs(rows, start, order=range(4)):
    cells = [" ".join(f"{j}:{x:g}" for j, x in enumerate(row, start)) for row in rows]
    return "".join(f"{Y[i]} {cells[i]}\n" for i in order)


def train(text, options):
    rows = [line.split() for line in text.splitlines()]
    x = [{int(k): float(v) for k, v in (pair.split(":") for pair in row[1:])} for row in rows]
    svm_save_model("model", svm_train([int(row[0]) for row in rows], x, f"-q -e 1e-9 {options}"))


SERIAL = np.column_stack([range(1, 5), K])


@pytest.mark.parametrize(
    "flags",
    [
        CHOSEN,
        ["--features", "3", "--classes", "B", "--classes", "A"],
        ["--ignore", "name, FULL", "--ignore", "age", "--classes", "a, b"],
        ["--ignore", "1-2,4", "--classes", "a,b", "--label", "5"],
        ["--features", "2-4", "--ignore", "2,Age", "--classes", "a,b"],
    ],
)
def test_any_spelling_of_a_choice_gives_the_same_problem_and_record(report, flags):
    result = report("prove", PEOPLE, *flags)
    assert result["objective"] == ["1/2", "1/2"]
    aside = {"columns": ["PassengerId", "Name, full", "Age"], "classes": ["c"], "rows": 1}
    assert result["data"]["set_aside"] == aside


@pytest.mark.parametrize(
    "name", ["id", "Id", "index", "row.names", "PassengerId", "user_id", "USERID", "Unnamed: 0", ""]
)
def test_an_identifier_is_set_aside_and_the_flag_named_brings_it_back(report, name):
    text = f"{name},x,y\n1,-1,a\n2,1,b\n3,3,b\n4,-2,a\n"
    result = report("check", text)
    assert result["methods"]["smo"]["primal"] == pytest.approx(0.5)
    assert result["data"]["set_aside"]["columns"] == [name or "1"]
    assert "--features 1-2" in result["data"]["notes"][-1]
    again = report("check", text, "--features", "1-2")["data"]
    assert (again["features"], again["set_aside"]) == (2, {})


@pytest.mark.parametrize(
    ("name", "values", "noted"),
    [
        ("acid", [5, 2, 9, 4], False),
        ("index", [1.52, 1.5, 1.33, 2], True),
        ("id", [5, 5, 6, 9], True),
        ("trial", [1, 2, 3, 4], True),
    ],
)
def test_another_column_stays_a_feature_with_a_note_if_in_doubt(report, name, values, noted):
    text = table(np.column_stack([values, X]), f"{name},u,v,y\n")
    data = report("check", text, "--classes", "1,2", "--model", "classification")["data"]
    assert data["features"] == 3
    data = report("check", text, "--model", "regression")["data"]
    assert (f"--ignore {name}" in data["notes"][-1]) == noted


def test_an_identifier_as_the_default_target_gets_a_note(report):
    data = report("check", "x,t,id\n1,2.5,1\n3,4,2\n", "--model", "regression")["data"]
    assert "--label" in data["notes"][-1]


def test_the_flags_that_refusals_name_get_past_them(report):
    text = PEOPLE.replace("oops", "8")
    ignore = re.search(r"--ignore \S+$", report("check", text)["error"])[0].split()
    assert "--classes" in report("check", text, *ignore)["error"]
    assert report("check", text, *ignore, "--classes", "a,b")["ok"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--ignore", "sex"], 'no column is named "sex"; give --ignore'),
        (["--features", "0"], "from 1 to 5"),
        (["--features", "x,kind"], "--label"),
        (["--label", "kind", "--ignore", "kind"], "out of --ignore"),
        (["--ignore", "2-4"], "no features.*--features 1"),
        (["--classes", "a,z"], 'no class "z"'),
        (["--classes", "a,A"], "two different"),
        (["--classes", "a,b", "--model", "regression"], "--classes has no meaning"),
        (["--kernel", "precomputed", "--standardize"], "--standardize has no meaning"),
        ([*CHOSEN, "--kernel", "precomputed"], "4 rows and 1 columns.*--ignore"),
    ],
)
def test_a_choice_that_cannot_be_met_is_refused(report, flags, words):
    assert re.search(words, report("check", PEOPLE, *flags)["error"])


def test_ignored_text_makes_no_header_of_a_first_row(report):
    text = "Ann,F,1\nBob,M,7\n"
    result = report("check", text, "--model", "sphere", "--ignore", "1,2")
    assert result["methods"]["smo"]["radius"] == pytest.approx(3)


def test_a_libsvm_files_columns_go_by_feature_number(report):
    text = "1 qid:1 2:-1 5:nan\n2.0 qid:1 1:9 2:1\n3 qid:2 2:4\n"
    assert report("prove", text)["error"].endswith("--ignore 5")
    result = report("prove", text, "--features", "2", "--ignore", "QID", "--classes", "1,2")
    assert result["objective"] == ["1/2", "1/2"]
    assert result["data"]["set_aside"]["columns"] == ["qid", "1", "3-5"]


def test_a_solution_records_what_was_set_aside(report):
    report("check", PEOPLE, *CHOSEN, "--save", "s.json")
    saved = json.loads(Path("s.json").read_text())
    assert saved["problem"]["set_aside"]["classes"] == ["c"]
    assert report("check", PEOPLE, *CHOSEN, "--solution", "s.json")["notes"] == []
    assert "set_aside" in report("check", "-1,a\n1,b\n3,b\n", "--solution", "s.json")["notes"][0]
    del saved["problem"]["set_aside"]  # as earlier versions wrote it
    Path("s.json").write_text(json.dumps(saved))
    result = report("check", PEOPLE, *CHOSEN, "--solution", "s.json")
    assert (result["ok"], result["notes"]) == (True, [])


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_solution_that_used_an_identifier_is_told_the_way(report, kernel):
    text, flags = "id,x,y\n1,-1,a\n2,1,b\n5,3,b\n", ["--kernel", kernel]
    report("check", text.replace("id", "u"), *flags, "--save", "s.json")
    result = report("check", text, *flags, "--solution", "s.json")
    assert not result["ok"]
    assert report("check", text, *flags, "--solution", "s.json", *result["hint"].split()[-2:])["ok"]


def test_a_proof_records_what_was_set_aside_under_its_checksum(report, svmopt_command):
    report("prove", "-1,a\n1,b\n", "--save", "p.json")
    assert "set_aside" not in Path("p.json").read_text()
    report("prove", PEOPLE, *CHOSEN, "--save", "p.json")
    assert '"Age"' in svmopt_command("verify", "p.json").stdout
    subprocess.run([sys.executable, "-S", "-I", verifier.__file__, "p.json"], check=True)
    proof = json.loads(Path("p.json").read_text())
    changed = proof | {"set_aside": proof["set_aside"] | {"rows": 0}}
    claim = proof | {"set_aside": {"optimum": 0}}
    for spoiled in (changed, claim | {"sha256": verifier.digest(claim)}):
        Path("p.json").write_text(json.dumps(spoiled))
        assert svmopt_command("verify", "p.json").exit_code == 1


@pytest.mark.parametrize(
    "text", [table(K), table(K, "0,1,2,3,y\n"), pairs(SERIAL, 0), pairs(SERIAL, 0, [2, 0, 1])]
)
def test_a_kernel_matrix_is_read_in_either_layout(report, text):
    result = report("prove", text, "--kernel", "precomputed", "--classes", "1,2")
    assert result["objective"] == ["1/2", "1/2"]


@pytest.mark.parametrize("text", [table(K), pairs(SERIAL, 0, [3, 1, 0, 2])])
def test_a_precomputed_model_is_audited_on_its_own_matrix_alone(report, text):
    train(pairs(SERIAL, 0), "-t 4")
    assert report("audit model", text)["ok"]
    assert not report("audit model", table(2 * K))["ok"]


def test_features_numbered_from_0_are_as_libsvm_has_them(report):
    rows = np.column_stack([[0, 0, 7, 0], X])  # no support vector has a feature 0
    text = pairs(rows, 0, [0, 1, 2]).replace(" 0:0", "")
    train(text, "")
    gamma = report("check", text, "--kernel", "rbf")["problem"]["kernel"]["gamma"]
    assert f"gamma {gamma}\n" in Path("model").read_text()
    train(text, "-t 0")
    assert " 0:" not in Path("model").read_text()
    assert report("audit model", text)["ok"]
    assert "--classes 1,2" in report("audit model", table(rows))["error"]
    assert report("audit model", table(rows), "--classes", "1,2")["ok"]
    train(pairs(X, 0), "-t 0")
    assert "not rows" in report("audit model", pairs(X, 1))["error"]


def test_audit_follows_the_columns_that_the_model_was_trained_on(report):
    rows = np.column_stack([[8, 3, 5, 1], X])
    train(pairs(X, 1), "-t 0")
    assert "--ignore" in report("audit model", pairs(rows, 1))["error"]
    assert report("audit model", pairs(rows, 1), "--ignore", "1")["ok"]
    assert report("audit model", table(rows, "id,u,v,y\n"))["ok"]
    train(pairs(rows, 1), "-t 0")
    assert report("audit model", table(rows, "id,u,v,y\n"))["hint"].endswith("--features 1-3")


def test_a_class_that_is_named_is_not_missing(report):
    result = report("check", "-1,NA\n1,EU\n2,?\n", "--classes", "NA,EU")
    assert (result["ok"], result["problem"]["classes"]) == (True, ["EU", "NA"])


@pytest.mark.parametrize(
    ("labelled", "flags"),
    [(False, []), (False, ["--features", "1-2"]), (True, []), (True, ["--ignore", "y"])],
)
@pytest.mark.parametrize("start", [0, 1])
def test_a_one_class_model_is_audited_with_labels_or_without(report, labelled, flags, start):
    train(pairs(X, start), "-s 2 -g 0.5")
    text = table(X, "a,b,y\n") if labelled else "a,b\n-1,0\n1,0\n3,1\n0,5\n"
    result = report("audit model", text, *flags)
    assert (result["ok"], result["data"]["features"]) == (True, 2)
    assert result["data"]["set_aside"].get("columns") == (["y"] if labelled else None)


def test_audit_takes_no_thousands_in_a_target_for_decimals(report):
    train("1000 1:1\n2500 1:2\n", "-s 3")
    assert "thousands" in report("audit model", 'x,y\n1,"1,000"\n2,"2,500"\n')["error"]


def test_a_model_of_three_classes_needs_them_all(report):
    train(pairs(X, 1), "-t 0")
    assert "leave out --classes" in report("audit model", table(X), "--classes", "1,2")["error"]
