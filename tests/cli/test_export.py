import json
from pathlib import Path

import numpy as np
import pytest
from libsvm import svmutil
from sklearn.datasets import dump_svmlight_file

from svmopt import RBF, Linear, Polynomial, Problem, models, solve
from tests.cli.test_cli import BASE

X = np.random.default_rng(0).normal(size=(40, 3)) * [1, 0, 1] + [0, 0, 0.5]
X[3] = 0
LABELS = np.where(X[:, 0] + np.sin(9 * X[:, 2]) > 0, 7, 2)
TARGETS = np.sin(X[:, 0]) + X[:, 2]
KERNELS = {"linear": Linear(), "rbf": RBF(1 / 3), "poly": Polynomial(3, 1 / 3)}
MODELS = {
    "classification": (models.Classification(), LABELS),
    "nu-classification": (models.NuClassification(0.7), LABELS),
    "regression": (models.Regression(), TARGETS),
    "nu-regression": (models.NuRegression(0.7), TARGETS),
    "one-class": (models.OneClass(0.7), None),
}


def by_libsvm(rows):
    found = svmutil.svm_predict([], rows, svmutil.svm_load_model("m"), "-q")
    return found[0], np.ravel(found[2])


@pytest.mark.parametrize(
    ("name", "kernel"),
    [(name, "rbf") for name in MODELS] + [("classification", "linear"), ("regression", "poly")],
)
def test_libsvm_predicts_the_same_and_the_audit_passes(svmopt_command, name, kernel):
    model, y = MODELS[name]
    dump_svmlight_file(X, LABELS if y is None else y, "data", zero_based=False)
    nu = ["--nu", 0.7] * hasattr(model, "nu")
    flags = ["--model", name, "--kernel", kernel, "--method", "smo", "--export", "m"]
    assert svmopt_command("check", "data", *flags, *nu).exit_code == 0
    assert svmopt_command("audit", "m", "data", *nu).exit_code == 0

    solution, new = solve(Problem(X, y, kernel=KERNELS[kernel], model=model)), X[::-1] + 0.1
    predictions, values = by_libsvm(new.tolist())
    unit = solution.rho if name == "nu-classification" else 1
    assert values == pytest.approx(solution.decision_function(new) / unit, abs=1e-6)
    assert predictions == pytest.approx(solution.predict(new), abs=1e-6)


def test_a_kernel_matrix_is_exported_by_serial_numbers(svmopt_command):
    K = RBF(1)(X, X)
    np.savetxt("K.csv", np.column_stack([K, LABELS]), delimiter=",")
    flags = ["--kernel", "precomputed", "--method", "smo", "--export", "m"]
    assert svmopt_command("check", "K.csv", *flags).exit_code == 0
    assert svmopt_command("audit", "m", "K.csv").exit_code == 0
    _, values = by_libsvm([[0, *row] for row in K.tolist()])
    assert values == pytest.approx(solve(Problem(X, LABELS, kernel=RBF(1))).decision_function(X))


@pytest.mark.parametrize(
    ("options", "audited"),
    [
        (["--C", "inf"], ["--C", "inf"]),
        (["--model", "regression", "--epsilon", 9], ["--epsilon", 9]),
    ],
)
def test_a_hard_margin_and_a_model_with_no_support_pass_their_audit(
    svmopt_command, options, audited
):
    Path("data").write_text("-1 1:0\n-1 1:1\n1 1:3\n1 1:4\n")
    assert svmopt_command("check", "data", *options, "--export", "m").exit_code == 0
    assert svmopt_command("audit", "m", "data", *audited).exit_code == 0
    assert svmutil.svm_load_model("m")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], 'the label "left"'),
        (["--model", "sphere", "--label", "side"], "a sphere"),
        (["--loss", "squared-hinge"], "a squared loss"),
        (["--no-intercept"], "no intercept"),
        (["--standardize"], "--standardize"),
    ],
)
def test_what_the_format_cannot_hold_is_refused_and_nothing_is_written(
    svmopt_command, flags, words
):
    result = svmopt_command("check", BASE, *flags, "--export", "m")
    assert result.exit_code == 2
    assert words in result.stderr
    assert not Path("m").exists()


def test_a_wrong_w_is_not_exported_as_the_right_one(svmopt_command):
    Path("data").write_text("-1 1:0\n-1 1:1\n1 1:3\n1 1:4\n")
    Path("s.json").write_text('{"w": [5], "b": -2}')
    result = svmopt_command("check", "data", "--solution", "s.json", "--export", "m")
    assert result.exit_code == 1
    assert "NOT certified" in result.stderr
    assert "scale" not in result.stderr
    assert not Path("m").exists()


@pytest.mark.parametrize(("C", "words"), [(10, "exceeds C = 1"), (0.1, "below C = 1")])
def test_an_audit_under_another_C_names_the_flag(svmopt_command, C, words):
    dump_svmlight_file(X, LABELS, "data", zero_based=False)
    svmutil.svm_save_model("m", svmutil.svm_train(LABELS.tolist(), X.tolist(), f"-c {C} -q"))
    result = svmopt_command("audit", "m", "data")
    assert result.exit_code == 1
    assert words in result.stdout
    assert f"--C {C}" in result.stdout
    assert "α = 10 is below" not in result.stdout


def test_json_says_that_svm_predict_must_not_get_the_ignored_features(svmopt_command):
    dump_svmlight_file(X, LABELS, "data", zero_based=False)
    flags = ["--ignore", "3", "--kernel", "rbf", "--method", "smo", "--export", "m", "--json"]
    notes = json.loads(svmopt_command("check", "data", *flags).stdout)["export_notes"]
    assert "without the features that were set aside" in notes[-1]


@pytest.mark.parametrize(("label", "words"), [(2**31, "too large"), (1.5, "whole numbers")])
def test_a_label_is_refused_for_its_own_fault(svmopt_command, label, words):
    Path("data").write_text(f"0 1:0\n{label} 1:3\n")
    assert words in svmopt_command("check", "data", "--export", "m").stderr
