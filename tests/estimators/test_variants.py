"""VariantClassifier and VariantRegressor, against scikit-learn's SVMs and the definition."""

import cvxpy as cp
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_iris
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from svmopt import InputError, audit, certify, plot
from svmopt.base.arrays import dense
from svmopt.estimators import VariantClassifier, VariantRegressor
from tests.estimators.variants import tube, weighted, with_universum
from tests.problems import blobs
from tests.variants import listed
from tests.variants.listed import GAMMA, least, plane, soft_margin

X, Y = blobs(40)
NEW, WEIGHTS, TARGETS = X[:9] + 0.3, 1 + np.arange(40.0) % 3, X[:, 0] ** 2 + X[:, 1]
FLOWERS, KINDS = (values[::3] for values in load_iris(return_X_y=True))
CLOSE = {"abs": 1e-4}  # LIBSVM keeps kernel values in float32


@parametrize_with_checks([VariantClassifier(weighted), VariantRegressor(tube)])
def test_scikit_learns_own_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize("layout", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("regression", [False, True])
def test_the_plain_models_have_scikit_learns_attributes(regression, kernel, layout):
    options = {"kernel": kernel, "C": 2, "degree": 2, "coef0": 1}
    ours, peer, y = VariantClassifier(weighted), svm.SVC(), np.where(Y > 0, "yes", "no")
    if regression:
        ours, peer, y = VariantRegressor(tube, epsilon=0.3), svm.SVR(epsilon=0.3), TARGETS
    ours.set_params(**options).fit(layout(X), y)
    peer.set_params(tol=1e-9, **options).fit(X, y)
    order, decide = np.argsort(peer.support_), "predict" if regression else "decision_function"
    expected = getattr(peer, decide)(NEW)
    assert getattr(ours, decide)(layout(NEW)) == pytest.approx(expected, **CLOSE)
    assert ours.score(X, y) == pytest.approx(peer.score(X, y), **CLOSE)
    assert ours.support_.tolist() == peer.support_[order].tolist()
    assert np.array_equal(dense(ours.support_vectors_), peer.support_vectors_[order])
    assert dense(ours.dual_coef_) == pytest.approx(peer.dual_coef_[:, order], abs=1e-3)
    assert ours.intercept_ == pytest.approx(peer.intercept_, **CLOSE)
    assert sparse.issparse(ours.dual_coef_) == (layout is not np.array)
    assert hasattr(ours, "coef_") == (kernel == "linear")
    assert kernel != "linear" or ours.coef_ == pytest.approx(peer.coef_, **CLOSE)
    assert [(c.ok, c.tol) for c in ours.certificates_] == [(True, 1e-6)]


def test_weights_reach_the_function():
    ours = VariantClassifier(weighted, gamma=1).fit(X, Y, WEIGHTS)
    peer = svm.SVC(gamma=1, tol=1e-9).fit(X, Y, WEIGHTS)
    assert ours.decision_function(NEW) == pytest.approx(peer.decision_function(NEW), **CLOSE)


def test_a_function_without_weights_refuses_them_and_is_bagged_by_drawing_rows():
    with pytest.raises(InputError, match="soft_margin has no parameter sample_weight"):
        VariantClassifier(soft_margin).fit(X, Y, sample_weight=WEIGHTS)
    bag = BaggingClassifier(VariantClassifier(soft_margin), 2, max_samples=30, random_state=0)
    assert [len(each.solution_.problem.X) for each in bag.fit(X, Y).estimators_] == [30, 30]


def test_a_kernel_is_the_same_precomputed_callable_or_on_objects():
    def predictions(model, X):
        return cross_val_predict(model, X, Y, cv=2, method="decision_function")

    def on_names(some, others):
        return rbf_kernel(*(X[[int(name[3:]) for name in names]] for names in (some, others)))

    expected = predictions(svm.SVC(gamma="auto", tol=1e-9), X)
    names = [f"row{i}" for i in range(len(X))]
    for kernel, rows in [("precomputed", rbf_kernel(X)), (rbf_kernel, X), (on_names, names)]:
        found = predictions(VariantClassifier(soft_margin, kernel=kernel), rows)
        assert found == pytest.approx(expected, **CLOSE)


@pytest.mark.parametrize("variant", [listed.crammer_singer, listed.ordinal])
def test_the_greatest_decision_value_is_the_class_that_the_definition_predicts(variant):
    X, y, _ = listed.data(variant, 40)
    labels = np.array(list("abcde"))
    model = VariantClassifier(variant, targets="classes", gamma=GAMMA, C=5).fit(X, labels[y])
    optimum, scores = listed.reference(variant, X, y, 5, {})
    assert model.solution_.objective == pytest.approx(optimum, rel=1e-6)
    f = scores(X).reshape(len(X), -1) + model.intercept_
    expected = (f > 0).sum(axis=1) if variant is listed.ordinal else f.argmax(axis=1)
    assert model.predict(X).tolist() == labels[expected].tolist()
    assert model.decision_function(X).shape == (len(X), y.max() + 1)
    assert model.decision_function(X).argmax(axis=1).tolist() == expected.tolist()


def test_two_classes_with_a_column_each_have_one_decision_value():
    model = VariantClassifier(listed.crammer_singer, targets="classes", kernel="linear").fit(X, Y)
    peer = svm.LinearSVC(multi_class="crammer_singer", fit_intercept=False, tol=1e-9, max_iter=9999)
    expected = peer.fit(X, Y).decision_function(NEW)
    assert model.decision_function(NEW) == pytest.approx(expected, **CLOSE)


def test_a_row_with_no_label_is_no_class_and_is_not_scored():
    X, y, _ = listed.data(listed.universum, 40)
    model = VariantClassifier(listed.universum, targets="partial").fit(X, y)
    assert model.classes_.tolist() == [-1, 1]
    assert model.score(X, y) == np.mean(model.predict(X[y != 0]) == y[y != 0]) > 0.8
    with pytest.raises(InputError, match="no row has a label"):
        model.score(X, 0 * y)


def test_points_in_the_space_of_X_are_support_vectors_too():
    U = (X[Y > 0][:8] + X[Y < 0][:8]) / 2
    model = VariantClassifier(with_universum, kernels={"U": "X"}, U=U, gamma=GAMMA).fit(X, Y)
    optimum, _ = listed.reference(listed.universum, np.r_[X, U], np.r_[Y, np.zeros(8)], 1, {})
    assert model.solution_.objective == pytest.approx(optimum, rel=1e-6)
    assert np.array_equal(model.support_vectors_[: len(model.support_)], X[model.support_])
    assert len(model.support_vectors_) > len(model.support_)
    f = model.dual_coef_ @ rbf_kernel(model.support_vectors_, NEW, gamma=GAMMA) + model.intercept_
    assert model.decision_function(NEW) == pytest.approx(f[0])


def test_a_two_class_variant_names_the_wrapper_that_gives_it_more():
    with pytest.raises(InputError, match="has 3; wrap the estimator in OneVsRestClassifier"):
        VariantClassifier(soft_margin).fit(FLOWERS, KINDS)
    ours, peer = (
        OneVsRestClassifier(model).fit(FLOWERS, KINDS).decision_function(FLOWERS)
        for model in (VariantClassifier(soft_margin), svm.SVC(tol=1e-9))
    )
    assert ours == pytest.approx(peer, **CLOSE)


def test_a_model_is_apart_from_the_callers_arrays_and_cannot_be_changed():
    rows, U = X.copy(), X[:8] / 2
    model = VariantClassifier(with_universum, kernels={"U": "X"}, U=U).fit(rows, Y)
    before = model.decision_function(NEW)
    rows[:], U[:] = 0, 0
    assert np.array_equal(model.decision_function(NEW), before)
    assert certify(model.solution_)
    for name in ("dual_coef_", "intercept_"):
        with pytest.raises(ValueError, match="read-only"):
            getattr(model, name)[0] = 0
        with pytest.raises(AttributeError):
            setattr(model, name, 0)


def test_the_solution_can_be_plotted_and_audit_points_to_it():
    model = VariantClassifier(soft_margin).fit(X[:, :2], Y)
    assert plot.boundary(model.solution_, Figure().subplots()).collections
    assert plot.boundary(model, Figure().subplots()).collections
    with pytest.raises(InputError, match=r"certify\(model.solution_\)"):
        audit(model, X[:, :2], Y)


def test_a_fit_that_is_not_certified_warns_and_one_that_fails_leaves_no_model():
    with pytest.warns(ConvergenceWarning, match="the fit is not certified") as caught:
        model = VariantClassifier(soft_margin, tol=1e-16).fit(X[::3], Y[::3])
    assert (caught[0].filename, model.fit_status_) == (__file__, 1)
    with pytest.raises(InputError, match="C must"):
        model.set_params(C=-1).fit(X, Y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_a_regressor_with_several_intercepts_predicts_a_column_for_each():
    def quartiles(X, y, C, levels=(0.25, 0.75)):
        w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(2, name="b")
        errors = [y - X @ w - b[j] for j in range(2)]
        losses = [cp.maximum(t * e, (t - 1) * e) for t, e in zip(levels, errors, strict=True)]
        return least(cp.sum_squares(w) / 2 + C * cp.sum(sum(losses)))

    residuals = TARGETS[:, None] - VariantRegressor(quartiles).fit(X, TARGETS).predict(X)
    assert ((residuals < -1e-4).sum(axis=0) <= [10, 30]).all()
    assert ((residuals < 1e-4).sum(axis=0) >= [10, 30]).all()


def test_a_linear_w_outside_the_span_of_the_rows_has_no_support_vectors():
    def lasso(X, y, C):
        w, b = plane(X)
        return least(cp.norm1(w) + C * cp.sum_squares(X @ w + b - y))

    # The optimum is (0, w₂), where w₂ + (2w₂ − 2)² + (2 − 2w₂)² is least; the rows span (1, 2).
    model = VariantRegressor(lasso, kernel="linear").fit([[1, 2], [-1, -2]], [2, -2])
    assert model.coef_[0] == pytest.approx([0, 15 / 16], **CLOSE)
    assert not hasattr(model, "support_")


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (VariantClassifier(soft_margin, targets="real"), "is for VariantRegressor"),
        (VariantRegressor(tube, targets="signs"), "is for VariantClassifier"),
        (VariantClassifier(soft_margin, targets="sign"), "targets must be"),
        (VariantClassifier("soft_margin"), "primal must be a function"),
        (VariantClassifier(soft_margin, tol=2), "must be below 1"),
    ],
)
def test_bad_parameters_are_refused(model, words):
    with pytest.raises(InputError, match=words):
        model.fit(X, Y)
