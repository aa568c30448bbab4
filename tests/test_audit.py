"""Audits of real scikit-learn models and of files that the real LIBSVM writes."""

import json
from pathlib import Path

import numpy as np
import pytest
from libsvm.svmutil import svm_save_model, svm_train
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.datasets import dump_svmlight_file, load_breast_cancer, load_iris
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from svmopt import InputError, NotSeparableError, Solution, audit, estimators, solve
from svmopt.testing import check_solver

X, Y = scale(load_iris().data), load_iris().target
WEIGHTS, TIGHT = np.arange(150.0) % 3, {"tol": 1e-9, "max_iter": 10**7}
MODELS = [
    svm.SVC(C=3, class_weight={0: 2, 1: 5}, **TIGHT),
    svm.SVC(kernel="linear", **TIGHT),
    svm.SVC(kernel=rbf_kernel, **TIGHT),
    svm.NuSVC(nu=0.3, class_weight={1: 3}, **TIGHT),
    svm.SVR(C=2, **TIGHT),
    svm.NuSVR(kernel="poly", C=0.1, **TIGHT),
    svm.NuSVR(nu=1, **TIGHT),
    svm.OneClassSVM(**TIGHT),
    svm.LinearSVC(class_weight="balanced", intercept_scaling=3, **TIGHT),
    svm.LinearSVC(loss="hinge", class_weight={1: 2}, random_state=0, **TIGHT),
    svm.LinearSVC("l1", C=0.05, random_state=0, **TIGHT),
    svm.LinearSVR(epsilon=0.1, C=0.1, random_state=0, **TIGHT),
    estimators.NuSVC(nu=0.3, class_weight={1: 2}),
    estimators.SVR(),
    estimators.LinearSVC(),
]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("y", [Y, 1 * (Y == 1)])
def test_a_tight_fit_passes_and_a_moved_intercept_fails(model, y):
    model = clone(model).fit(X, y, sample_weight=WEIGHTS)
    assert audit(model, X, y, WEIGHTS, tol=1e-4).ok
    model.intercept_ = model.intercept_ + 0.3
    assert not any(audit(model, X, y, WEIGHTS, tol=1e-4).certificates)


@pytest.mark.parametrize("model", [svm.SVC(**TIGHT), svm.SVR(**TIGHT)])
def test_rows_may_come_in_another_order_or_layout_and_be_repeated(model):
    points, order = np.round(X), np.random.default_rng(0).permutation(150)
    model.fit(sparse.csr_matrix(points), Y)
    assert audit(model, points[order], Y[order], tol=1e-4).ok


@pytest.mark.parametrize("kind", [svm.SVR, svm.NuSVR])
def test_equal_points_with_other_weights_and_targets_may_be_reordered(kind):
    points, y, weights = np.round(X[:, :2]), Y + X[:, 2], WEIGHTS**2 + 1
    model, order = kind(**TIGHT).fit(points, y, weights), np.random.default_rng(0).permutation(150)
    assert audit(model, points[order], y[order], weights[order], tol=1e-5).ok


def test_a_transform_that_differs_from_its_fit_by_rounding_is_audited():
    model = make_pipeline(PCA(3, svd_solver="full"), svm.SVC(**TIGHT)).fit(X, Y)
    assert audit(model, X, Y, tol=1e-4).ok
    with pytest.raises(InputError, match="not rows"):
        audit(model, X * (1 + 1e-6), Y)


@pytest.mark.parametrize("kind", [estimators.SVC, estimators.NuSVC, estimators.SVR])
@pytest.mark.parametrize("y", [Y, Y == 0])
def test_a_linear_kernel_is_judged_by_the_w_that_it_predicts_with(kind, y):
    model = kind(kernel="linear").fit(X, y)
    assert audit(model, X, y).ok
    model._w = 1.1 * model._w
    assert not any(audit(model, X, y).certificates)


def test_a_linear_hard_margin_is_audited():
    assert audit(estimators.LinearSVC(C=np.inf).fit(X, Y == 0), X, Y == 0).ok


def test_the_audit_finds_that_svc_stops_short_on_raw_data_but_not_in_a_pipeline():
    data = load_breast_cancer(return_X_y=True)
    (certificate,) = audit(svm.SVC(kernel="linear").fit(*data), *data).certificates
    assert certificate.dual <= 48.875726 < 1.01 * 48.875726 < certificate.primal
    assert audit(make_pipeline(StandardScaler(), svm.SVC(**TIGHT)).fit(*data), *data).ok


def test_sgd_is_judged_by_its_own_objective():
    model = SGDClassifier(alpha=0.05, max_iter=3000, tol=None, random_state=0).fit(X, Y == 2)
    (certificate,) = audit(model, X, Y == 2).certificates
    loss = np.maximum(1 - np.where(Y == 2, 1, -1) * model.decision_function(X), 0).mean()
    assert certificate.primal * 0.05 == pytest.approx(loss + 0.05 * np.sum(model.coef_**2) / 2)
    assert 1e-6 < certificate.relative_gap < 1e-2


@pytest.mark.parametrize(
    ("model", "points", "y", "words"),
    [
        (svm.SVC().fit(X, Y), X + 1, Y, "support vectors"),
        (svm.SVC().fit(X, Y), X, (Y + 1) % 3, "support vectors"),
        (svm.SVC().fit(X, Y), X, Y + 1, "label 3"),
        (svm.SVC().fit(X, Y), X, None, "y must"),
        (svm.SVC().fit(X, Y), X[:, :2], Y, "features"),
        (svm.SVC(), X, Y, "not fitted"),
        (LogisticRegression().fit(X, Y), X, Y, "not supported"),
        (SGDClassifier("log_loss").fit(X, Y), X, Y, "hinge"),
    ],
)
def test_other_data_and_other_models_are_refused(model, points, y, words):
    with pytest.raises(InputError, match=words):
        audit(model, points, y)


def train(options, y):
    order = np.roll(np.arange(150), 40)  # so that LIBSVM meets the classes out of order
    dump_svmlight_file(X[order], y[order], "data", zero_based=False)
    svm_save_model("model", svm_train(y[order], X[order], f"-q -e 1e-9 {options}"))


@pytest.mark.parametrize(
    ("options", "flags", "y"),
    [
        ("-c 5", ["--C", 5], Y),
        ("-c 2 -t 0", ["--C", 2], 2 * (Y == 1) - 1),
        ("-s 1 -n 0.3 -t 1 -r 1", ["--nu", 0.3], Y),
        ("-s 2 -n 0.2", ["--nu", 0.2], Y),
        ("-s 3 -p 0.3", ["--epsilon", 0.3], Y + X[:, 0]),
        ("-s 4 -c 2", ["--C", 2], Y + X[:, 0]),
    ],
)
def test_a_libsvm_file_passes_for_its_own_options_alone(svmopt_command, options, flags, y):
    train(options, y)
    result = svmopt_command("audit", "model", "data", *flags, "--tol", 1e-4, "--json")
    assert (result.exit_code, json.loads(result.stdout)["ok"]) == (0, True)
    result = svmopt_command("audit", "model", "data", "--tol", 1e-4)
    assert (result.exit_code, "np." in result.stdout) == (1, False)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda text: text[: len(text) // 2], "cut off"),
        (lambda text: text.replace("rho", "rh"), "rho"),
        (lambda text: text.replace("rbf", "precomputed"), "supported"),
        (lambda text: text.replace(" 1:", " 9:"), "not rows of this data"),
        (lambda text: "", "svm_type is missing"),
    ],
)
def test_a_damaged_libsvm_file_exits_2(svmopt_command, spoil, words):
    train("", Y)
    Path("model").write_text(spoil(Path("model").read_text()))
    result = svmopt_command("audit", "model", "data")
    assert result.exit_code == 2
    assert words in result.stderr


def test_check_solver_passes_svmopt():
    assert check_solver(solve).ok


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
