"""Audits of real scikit-learn models and of files that the real LIBSVM writes."""

import json
from pathlib import Path

import numpy as np
import pytest
from libsvm.svmutil import svm_save_model, svm_train
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import dump_svmlight_file, load_breast_cancer, load_iris
from sklearn.decomposition import PCA, KernelPCA
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder, scale

from svmopt import InputError, audit, estimators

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
        (lambda text: text.replace("rbf", "laplace"), "supported"),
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


@pytest.mark.parametrize(
    "last", [[0, 0, 0, 1e12], [1e12, 2e12, 3e12, 4e12], [1e20, 0, -1e20, 3e20]]
)
@pytest.mark.parametrize("steps", [[], [FunctionTransformer()]])
def test_a_large_entry_or_column_excuses_no_other(last, steps):
    points, y = np.column_stack([[-1, 1, 2, 0], last]), [0, 1, 1, 1]
    model = make_pipeline(*steps, svm.SVC(gamma=0.5, C=10, tol=1e-12)).fit(points, y)
    with pytest.raises(InputError, match="not rows"):
        audit(model, points * [-1, 1], y)


def test_mirrored_data_with_a_wild_row_is_refused():
    points, y = np.array([[-1, 0], [1, 0], [0, 1e12]]), [0, 1, 1]
    with pytest.raises(InputError, match="support vectors"):
        audit(svm.SVC(gamma=0.5, C=10, tol=1e-12).fit(points, y), points * [-1, 1], y)


@pytest.mark.parametrize(
    "step", [PCA(svd_solver="full"), KernelPCA(), KernelPCA(kernel="rbf", gamma=0.01)]
)
def test_a_rank_deficient_transform_is_audited(step):
    points = np.column_stack([X, X[:, 0] + X[:, 1], np.ones(150)])
    model = make_pipeline(step, svm.SVC(**TIGHT)).fit(points, Y)
    assert audit(model, points, Y, tol=1e-4).ok
    with pytest.raises(InputError, match="not rows"):
        audit(model, points * (1 + 1e-6), Y)


@pytest.mark.parametrize(
    ("model", "weights"),
    [
        (svm.SVC(), 1.0 * (Y != 0)),
        (svm.LinearSVC(), 1.0 * (Y != 0)),
        (svm.LinearSVC(class_weight={0: 0}), None),
        (SGDClassifier(class_weight={0: 0}, random_state=0), None),
    ],
)
def test_a_class_of_weight_0_is_named(model, weights):
    model.fit(X, Y, sample_weight=weights)
    with pytest.raises(InputError, match="weight 0"):
        audit(model, X, Y, weights)


def test_two_classes_may_keep_their_vectors_in_the_datas_order_as_intels_extension_does():
    y = Y == 1
    model = svm.SVC(**TIGHT).fit(X, y, WEIGHTS)
    order = np.argsort(model.support_)
    model.support_ = np.flatnonzero(WEIGHTS)[model.support_[order]]
    model.support_vectors_ = model.support_vectors_[order]
    model.dual_coef_, model._dual_coef_ = model.dual_coef_[:, order], model._dual_coef_[:, order]
    assert audit(model, X, y, WEIGHTS, tol=1e-4).ok
    model.dual_coef_ = 0.9 * model.dual_coef_
    assert not audit(model, X, y, WEIGHTS, tol=1e-4).ok


@pytest.mark.parametrize("step", [TargetEncoder(), make_column_transformer((TargetEncoder(), [0]))])
@pytest.mark.parametrize("last", [svm.SVC(), svm.LinearSVC()])
def test_a_target_encoder_is_explained(step, last):
    model = make_pipeline(step, last).fit(np.round(X), Y == 1)
    with pytest.raises(InputError, match="fit_transform differs from its transform"):
        audit(model, np.round(X), Y == 1)


def test_a_pipeline_neither_changes_the_data_nor_raises_its_own_errors():
    points = X + 1
    model = make_pipeline(StandardScaler(copy=False), svm.SVR(**TIGHT)).fit(X + 1, Y)
    assert audit(model, points, Y, tol=1e-4).ok
    assert np.array_equal(points, X + 1)
    for data in [(X[:, :2], Y), (points, [[1], [1, 2]]), (points, np.where(Y, Y, np.inf))]:
        with pytest.raises(InputError):
            audit(model, *data)


@pytest.mark.parametrize("options", [{"fit_intercept": False}, {"penalty": "l1"}])
def test_every_linear_hard_margin_is_audited(options):
    model = estimators.LinearSVC(C=np.inf, **options).fit(X, Y == 0)
    assert audit(model, X, Y == 0).ok
    model.coef_ = 1.1 * model.coef_
    assert not audit(model, X, Y == 0).ok
