"""A variant goes wherever a built-in model does. Stated as the soft margin, it is that model."""

import copy
import pickle
import subprocess
import sys
import threading

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

from svmopt import InputError, NotConvergedWarning, Problem, certify, compare, formulate, solve
from svmopt.kernels import RBF, Linear, Polynomial, Precomputed, Sigmoid
from svmopt.models import Variant
from tests.variants import listed, papers

X, Y, MORE = listed.data(listed.fair, 24)
NEW = np.random.default_rng(1).normal(size=(6, X.shape[1]))
GAUSSIAN, SOFT = RBF(listed.GAMMA), Variant(listed.soft_margin)


def gaussian(A, B):
    return rbf_kernel(A, B, gamma=listed.GAMMA)


def solved(primal, X=X, y=Y, kernel=GAUSSIAN, C=1, **data):
    return solve(Problem(X, y, C=C, kernel=kernel, model=Variant(primal, **data)))


KERNELS = {
    "linear": (Linear(), X, NEW),
    "sparse": (GAUSSIAN, sparse.csr_array(X), sparse.csr_array(NEW)),
    "polynomial": (Polynomial(degree=2), X, NEW),
    "combined": (GAUSSIAN * Polynomial(degree=2) + Linear(), X, NEW),
    "callable": (gaussian, X, NEW),
    "precomputed": (Precomputed(), gaussian(X, X), gaussian(NEW, X)),
    "sigmoid": (Sigmoid(0.01, 0), np.c_[X, 3 * np.eye(24)], np.c_[NEW, np.zeros((6, 24))]),
}


@pytest.mark.parametrize("name", KERNELS)
def test_the_soft_margin_as_a_variant_is_the_built_in_model(name):
    kernel, rows, new = KERNELS[name]
    ours = solve(Problem(rows, Y, C=2, kernel=kernel, model=SOFT))
    theirs = solve(Problem(rows, Y, C=2, kernel=kernel))
    assert ours.objective == pytest.approx(theirs.objective, rel=1e-8)
    assert ours.decision_function(new) == pytest.approx(theirs.decision_function(new), abs=1e-5)
    assert ours.alpha == pytest.approx(Y * theirs.alpha, abs=1e-5)
    assert ours.multipliers["alpha"] == pytest.approx(theirs.alpha, abs=1e-5)
    assert ours.xi == pytest.approx(theirs.xi, abs=1e-5)
    assert ours.support.tolist() == theirs.support.tolist()
    assert ours.values.keys() == {"w", "b", "xi"}
    assert ours.values["b"] == ours.b
    if name == "linear":
        assert ours.w == pytest.approx(X.T @ ours.alpha)
    else:
        assert ours.w is None
        assert np.array_equal(ours.values["w"], ours.alpha)


def test_weights_go_to_the_function():
    def weighted(X, y, C, sample_weight):
        w, b = listed.plane(X)
        loss = sample_weight @ cp.pos(1 - cp.multiply(y, X @ w + b))
        return listed.least(cp.sum_squares(w) / 2 + C * loss)

    given = {"kernel": GAUSSIAN, "sample_weight": np.arange(len(Y)) % 3}
    ours = solve(Problem(X, Y, model=Variant(weighted), **given))
    assert ours.objective == pytest.approx(solve(Problem(X, Y, **given)).objective, rel=1e-8)


def test_a_function_may_edit_its_arguments_and_solve_its_program():
    def untidy(X, y, C, s, D):
        y *= -1
        s += 1
        D.data *= 2
        program = listed.soft_margin(X, y, C * s[0] * D.sum())
        program.solve(cp.CLARABEL)
        return program

    solution = solved(untidy, s=np.zeros(1), D=sparse.eye_array(1, format="csr"))
    expected = solve(Problem(X, Y, C=2, kernel=GAUSSIAN)).objective
    assert solution.objective == pytest.approx(expected, rel=1e-8)


def test_the_definition_is_compared_and_can_be_had():
    problem = Problem(X, Y, kernel=GAUSSIAN, model=Variant(listed.fair, **MORE))
    comparison, expected = compare(problem), listed.reference(listed.fair, X, Y, 1, MORE)[0]
    assert comparison.ok
    assert [x.route[0] for x in comparison.solutions.values()] == ["the definition in CVXPY", "SMO"]
    assert comparison.solutions["auto"].objective == pytest.approx(expected, rel=1e-7)
    assert formulate(problem, "primal").solve(cp.CLARABEL) == pytest.approx(expected, rel=1e-6)


def test_a_large_definition_is_compared_on_request_alone(monkeypatch):
    monkeypatch.setattr("svmopt.solving.slow._DUAL_ROWS", 10)
    points, y, more = papers.data(papers.svm_plus, 20)
    model = Variant(papers.svm_plus, kernels={"Z": GAUSSIAN}, **more)
    assert list(compare(Problem(points, y, model=model)).skipped) == ["primal"]


def test_progress_is_shown_and_a_time_limit_is_kept(capsys):
    problem = Problem(X, Y, kernel=GAUSSIAN, model=SOFT)
    solve(problem, progress=True)
    assert "gap" in capsys.readouterr().err
    with pytest.warns(NotConvergedWarning, match="ran out of time"):
        assert solve(problem, time_limit=1e-9).status == "time_limit"


# ── Predicting ──

LINE = np.arange(12.0)[:, None]


def test_two_labels_are_predicted_from_a_data_frame():
    frame, labels = pd.DataFrame(LINE, columns=["x"]), pd.Series(["yes"] * 6 + ["no"] * 6)
    solution = solved(listed.soft_margin, frame, labels)
    assert solution.predict(frame).tolist() == labels.tolist()
    with pytest.raises(InputError, match="columns"):
        solution.predict(frame.rename(columns={"x": "z"}))


def test_rows_with_no_label_are_predicted_as_signs():
    solution = solved(listed.universum, LINE, [-1] * 5 + [0] * 2 + [1] * 5, targets="partial")
    assert solution.predict(LINE).tolist() == [-1] * 6 + [1] * 6


@pytest.mark.parametrize("primal", [listed.crammer_singer, papers.weston_watkins, listed.ordinal])
def test_classes_are_predicted_by_the_greatest_column_or_by_thresholds(primal):
    labels = np.repeat(["a", "b", "c"], 4)
    solution = solved(primal, LINE, labels, C=100, targets="classes")
    assert solution.predict(LINE).tolist() == labels.tolist()


def test_an_ordered_categorical_keeps_its_order():
    labels = pd.Categorical.from_codes(np.arange(12) // 4, ["low", "mid", "high"], ordered=True)
    solution = solved(listed.ordinal, LINE, labels, Linear(), targets="classes")
    assert solution.problem.classes.tolist() == ["low", "mid", "high"]
    assert solution.predict(LINE).tolist() == labels.tolist()


def test_real_targets_are_predicted_as_kernel_ridge_regression_does():
    def ridge(X, y, C):
        w = cp.Variable((X.shape[1], 1), name="w")
        return listed.least(cp.sum_squares(w) + C * cp.sum_squares(X @ w - y[:, None]))

    expected = gaussian(NEW, X) @ np.linalg.solve(gaussian(X, X) + np.eye(len(X)), X[:, 0])
    assert solved(ridge, y=X[:, 0], targets="real").predict(NEW) == pytest.approx(
        expected, abs=1e-5
    )


def test_what_cannot_predict_says_why():
    def nameless(X, y, C):
        w = cp.Variable(X.shape[1])
        return listed.least(cp.sum_squares(w) + listed.hinge(y, X @ w))

    with pytest.raises(InputError, match='no variable named "w"'):
        solved(nameless).predict(NEW)
    thresholds = solved(papers.chu_keerthi, LINE, np.arange(12) // 4, targets="classes")
    with pytest.raises(InputError, match="predicts from 3 or 2"), pytest.warns(match="theta"):
        thresholds.predict(LINE)


# ── As a value ──


def test_variants_are_equal_if_their_parts_are():
    model = Variant(listed.fair, s=MORE["s"], c=0.1)
    for twin in (Variant(listed.fair, c=0.1, s=pd.Series(MORE["s"])), copy.deepcopy(model)):
        assert {model, twin, pickle.loads(pickle.dumps(twin))} == {model}
        assert twin.primal is listed.fair
    assert model != Variant(listed.fair, s=1 - MORE["s"], c=0.1)
    nested = Variant(listed.fair, s={"groups": [np.ones(2), sparse.eye_array(3)]})
    assert nested == copy.deepcopy(nested) != model
    assert Variant(listed.twin) != SOFT != Variant(listed.soft_margin, targets="real")
    assert repr(model) == "Variant(fair, s=..., c=0.1)"


def test_lambdas_are_pickled_by_their_code():
    solution = solved(lambda X, y, C, state: state(X, y, C), state=lambda *a: listed.twin(*a))
    assert certify(pickle.loads(pickle.dumps(solution)))


def test_a_function_that_cannot_be_pickled_is_still_copied_and_its_model_predicts():
    lock = threading.Lock()

    def locked(X, y, C):
        with lock:
            return listed.soft_margin(X, y, C)

    solution = solved(locked)
    assert copy.deepcopy(solution).problem.model.primal is locked
    loaded = pickle.loads(pickle.dumps(solution))
    assert np.array_equal(loaded.decision_function(NEW), solution.decision_function(NEW))
    with pytest.raises(InputError, match="locked could not be pickled"):
        certify(loaded)


ELSEWHERE = """
import pickle, sys
import svmopt.models
solution, new, expected = pickle.load(sys.stdin.buffer)
assert abs(solution.decision_function(new) - expected).max() < 1e-12
assert "cvxpy" not in sys.modules
try:
    solution.problem.model.primal(None, None, 1)
except svmopt.InputError as error:
    print(error)
"""


def test_another_process_predicts_without_the_function_or_cvxpy(tmp_path, monkeypatch):
    source = "import tests.variants.listed as m\ndef mine(X, y, C): return m.twin(X, y, C)"
    (tmp_path / "gone.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    solution = solved(__import__("gone").mine)
    pickled = pickle.dumps((solution, NEW, solution.decision_function(NEW)))
    ran = subprocess.run([sys.executable, "-c", ELSEWHERE], input=pickled, capture_output=True)
    assert "mine cannot be loaded (No module named 'gone')" in ran.stdout.decode(), ran.stderr
