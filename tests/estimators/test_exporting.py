import pickle

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.exceptions import NotFittedError
from sklearn.preprocessing import scale

from svmopt import RBF, InputError, Linear, Polynomial, estimators
from svmopt.estimators import SVC, SVR, LinearSVC, NuSVC

X, CLASSES = load_iris(return_X_y=True)
X = scale(X)
NEW = np.random.default_rng(0).normal(size=(50, 4))
NAMES = np.array(["setosa", "versicolor", "virginica"])[CLASSES]
CASES = [(name, y) for name in ("SVC", "NuSVC", "LinearSVC") for y in (CLASSES, CLASSES // 2)]
CASES += [(name, X[:, 0] ** 2) for name in ("SVR", "NuSVR", "LinearSVR", "OneClassSVM")]


def assert_same(model, new):
    twin = pickle.loads(pickle.dumps(model.to_sklearn()))
    assert type(twin) is getattr(svm, type(model).__name__)
    for method in ("predict", "decision_function", "score_samples"):
        if hasattr(model, method):
            assert getattr(twin, method)(new) == pytest.approx(
                getattr(model, method)(new), abs=1e-7
            )


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize(("name", "y"), CASES)
def test_the_copy_decides_the_same_and_needs_no_svmopt(name, y, layout):
    model = getattr(estimators, name)().fit(layout(X), y)
    assert_same(model, layout(NEW))
    assert b"svmopt" not in pickle.dumps(model.to_sklearn())


@pytest.mark.parametrize(("name", "y"), CASES)
def test_onnx_predicts_the_same(name, y, skl2onnx):
    model, new = getattr(estimators, name)().fit(X, y), NEW.astype(np.float32)
    graph = skl2onnx.to_onnx(model.to_sklearn(), new).SerializeToString()
    found = onnxruntime.InferenceSession(graph).run(None, {"X": new})[0]
    assert found.ravel() == pytest.approx(model.predict(new), abs=1e-4)


@pytest.mark.parametrize(
    "model",
    [
        SVC(kernel="linear"),
        SVC(kernel="poly", coef0=1, degree=2, decision_function_shape="ovo"),
        SVC(kernel=Polynomial(2, 0.3, 1), break_ties=True),
        NuSVC(kernel=RBF(0.2) + Linear(), class_weight="balanced"),
        LinearSVC(penalty="l1", loss="hinge", fit_intercept=False),
    ],
    ids=repr,
)
def test_any_kernel_and_option_carries_over_with_text_labels_and_absent_rows(model):
    assert_same(model.fit(X, NAMES, sample_weight=np.arange(150) % 3), NEW)


def test_a_kernel_matrix_and_a_model_with_no_support_carry_over():
    assert_same(SVC(kernel="precomputed").fit(X @ X.T, CLASSES), NEW @ X.T)
    assert_same(SVR(epsilon=9).fit(X, X[:, 0]), NEW)


def test_the_copy_has_the_fitted_kernel_whatever_was_set_since():
    assert_same(
        SVC(kernel="poly", degree=2).fit(X, CLASSES).set_params(kernel="rbf", degree=5), NEW
    )


def test_many_classes_and_a_linear_one_class_model_carry_over():
    assert_same(SVC().fit(X, np.arange(150) % 25), NEW)
    assert_same(estimators.OneClassSVM(kernel="linear", nu=0.001).fit(X + 5, None), NEW)


def test_a_model_that_predicts_by_monomials_or_is_not_fitted_is_refused():
    rows, labels = load_breast_cancer(return_X_y=True)
    with pytest.raises(InputError, match="standardise"):
        SVC(kernel="poly", gamma=1, coef0=1).fit(rows[:, :4], labels).to_sklearn()
    with pytest.raises(NotFittedError):
        SVC().to_sklearn()


def test_the_certificates_of_many_classes_name_them():
    a, b, c = np.unique(NAMES).tolist()
    pairs = pickle.loads(pickle.dumps(SVC().fit(X, NAMES))).certificates_
    assert [each.classes for each in pairs] == [(a, b), (a, c), (b, c)]
    assert "class 'setosa' against 'virginica'" in str(pairs[1])
    rest = LinearSVC().fit(X, NAMES).certificates_
    assert [each.classes for each in rest] == [(a,), (b,), (c,)]
    assert "class 'setosa' against the rest" in str(rest[0])
    assert SVC().fit(X, CLASSES // 2).certificates_[0].classes == ()
