"""LinearSVC(multi_class="crammer_singer"), against LIBLINEAR and the primal in CVXPY."""

import math
import pickle
from functools import partial

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_sample_weight_equivalence_on_dense_data

from svmopt import InputError, audit, estimators

X, Y = (values[::3] for values in load_iris(return_X_y=True))
WEIGHTS = np.arange(50.0) % 4
Ours = partial(estimators.LinearSVC, multi_class="crammer_singer")
Peer = partial(svm.LinearSVC, multi_class="crammer_singer", tol=1e-9, max_iter=10**6)


@pytest.mark.parametrize(
    ("class_weight", "layout"), [({1: 3}, np.array), ("balanced", sparse.csr_matrix)]
)
@pytest.mark.parametrize("classes", [2, 3])
def test_without_an_intercept_it_is_liblinears(classes, class_weight, layout):
    options = {"fit_intercept": False, "C": 0.5, "class_weight": class_weight}
    data = layout(X), np.minimum(2 - Y, classes - 1), WEIGHTS
    ours, peer = Ours(**options).fit(*data), Peer(**options).fit(*data)
    assert ours.coef_.shape == peer.coef_.shape
    assert ours.coef_ == pytest.approx(peer.coef_, abs=1e-5)
    assert ours.intercept_ == 0
    assert np.array_equal(ours.predict(X), peer.predict(X))
    assert [certificate.ok for certificate in ours.certificates_] == [True]


@pytest.mark.parametrize("classes", [2, 3])
def test_the_intercepts_are_not_penalised(classes):
    y = np.minimum(2 - Y, classes - 1)
    w, b, xi = cp.Variable((classes, 4)), cp.Variable(classes), cp.Variable(len(y), nonneg=True)
    beats = [
        X[y == j] @ (w[j] - w[k]) + b[j] - b[k] >= 1 - xi[y == j]
        for j in range(classes)
        for k in range(classes)
        if j != k
    ]
    cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + 2 * cp.sum(xi)), beats).solve("CLARABEL")
    f = X @ w.value.T + b.value
    expected = f[:, 1] - f[:, 0] if classes == 2 else f - b.value.mean()
    model = Ours(C=2).fit(X, y)
    found = model.decision_function(X) - (classes > 2) * model.intercept_.mean()
    assert found == pytest.approx(expected, abs=1e-3)


def test_a_shift_of_the_data_changes_only_the_intercepts():
    near, far = Ours().fit(X, Y), Ours().fit(X + 1e6, Y)
    assert far.coef_ == pytest.approx(near.coef_, abs=1e-5)
    assert np.array_equal(far.predict(X + 1e6), near.predict(X))
    assert audit(far, X + 1e6, Y)


def test_a_weight_of_k_equals_k_copies():
    check_sample_weight_equivalence_on_dense_data("LinearSVC", Ours())


def test_a_class_of_weight_zero_is_absent():
    y = np.where(np.arange(len(Y)) < 5, -1, Y)
    model = Ours().fit(X, y, y >= 0)
    assert model.classes_.tolist() == [0, 1, 2]
    assert model.coef_ == pytest.approx(Ours().fit(X[5:], Y[5:]).coef_)


def test_the_hard_margin_of_three_points_on_a_line():
    # Each end beats the middle by 1, and loses to it by 1, a unit apart: w = (−2, 0, 2).
    model = Ours(C=math.inf).fit([[-1], [0], [1]], [0, 1, 2])
    assert model.coef_.ravel() == pytest.approx([-2, 0, 2], abs=1e-5)
    with pytest.raises(InputError, match="infeasible"):
        model.fit([[-1], [0], [1], [2]], [0, 1, 2, 0])


def test_a_pickle_keeps_the_certificate_until_a_coefficient_changes():
    model = pickle.loads(pickle.dumps(Ours().fit(X, Y)))
    assert model.sparsify().certificates_[0].ok
    model.intercept_[0] += 1
    assert not model.certificates_[0].ok


def test_a_limit_on_the_stages_is_named_in_the_warning():
    with pytest.warns(ConvergenceWarning, match="stopped at max_iter=0") as caught:
        Ours(max_iter=0).fit(X, Y)
    assert caught[0].filename == __file__


@pytest.mark.parametrize("kind", [Ours, partial(Peer, intercept_scaling=3)])
@pytest.mark.parametrize("classes", [2, 3])
def test_audit_passes_the_optimum_and_fails_a_spoiled_model(kind, classes):
    data = X, np.minimum(2 - Y, classes - 1), WEIGHTS
    model = kind(class_weight={1: 2}).fit(*data)
    assert audit(model, *data)
    model.intercept_[0] += 0.1
    assert not audit(model, *data)
