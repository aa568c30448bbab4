"""Columns that are not scaled."""

import pickle
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_wine

from svmopt import NotConvergedWarning, audit
from svmopt.estimators import SVC, SVR, NuSVR

X = np.arange(60.0, 160, 5)[:, None]
Y = (X[:, 0] >= 110) ^ np.isin(np.arange(20), [7, 12])
QUARTIC = {"kernel": "poly", "degree": 4, "gamma": 1}


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_a_raw_polynomial_is_certified_and_predicts_by_the_certified_point(layout):
    fitted = SVC(C=100, **QUARTIC).fit(layout(X), Y)
    model = pickle.loads(pickle.dumps(fitted))
    assert all(model.certificates_)
    assert not hasattr(model, "coef_")
    loss = np.maximum(1 - (2 * Y - 1) * model.decision_function(layout(X)), 0).sum()
    assert 100 * loss == pytest.approx(629.29399, abs=1e-5)  # ½‖w‖² is below 1e-15
    assert audit(model, layout(X), Y).ok
    model._w = 1.001 * model._w
    assert not audit(model, layout(X), Y).ok


@pytest.mark.parametrize("kind", [SVR, NuSVR])
def test_a_raw_polynomial_regression_is_the_linear_one_on_its_monomial(kind):
    ours, linear = kind(**QUARTIC).fit(X, Y), kind(kernel="linear").fit(X**4, Y)
    assert all(ours.certificates_)
    assert ours.predict(X + 1) == pytest.approx(linear.predict((X + 1) ** 4), abs=1e-6)


def test_each_pair_predicts_as_it_does_alone_with_a_w_or_without():
    X, y = load_wine(return_X_y=True)
    X = X[:, [0, 3, 4, 12]]
    X, y = np.r_[X, -X[:5] * [50, 0, 0, 0]], np.r_[y, [3] * 5]  # a far class needs no w
    options = {"kernel": "poly", "gamma": 1, "coef0": 1, "decision_function_shape": "ovo"}
    model = SVC(**options).fit(X, y)
    assert all(model.certificates_)
    assert len(set(np.isnan(model._w[:, 0]))) == 2
    assert audit(model, X, y).ok
    pairs = combinations(model.classes_, 2)
    for values, pair in zip(model.decision_function(X).T, pairs, strict=True):
        rows = np.isin(y, pair)
        alone = SVC(**options).fit(X[rows], y[rows])
        assert -values[rows] == pytest.approx(alone.decision_function(X[rows]), rel=1e-4, abs=1e-4)


def test_arbitrary_labels_on_raw_columns_are_handed_over_soon():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1000, 10)) * np.logspace(-1, 4, 10), rng.integers(2, size=1000)
    model = SVC(kernel="linear").fit(X, y)
    assert all(model.certificates_)
    assert model.n_iter_[0] < 30  # the interior point takes about 17; SMO alone, hundreds


@pytest.mark.filterwarnings("ignore::svmopt.NotConvergedWarning")
def test_a_model_that_had_no_time_for_a_support_vector_fails_its_audit():
    X, y = load_wine(return_X_y=True)
    model = SVC(time_limit=1e-9).fit(X, y)
    assert not len(model.support_)
    assert not audit(model, X, y).ok


def test_a_polynomial_beyond_float64_advises_scaling():
    X, y = load_breast_cancer(return_X_y=True)
    with pytest.warns(NotConvergedWarning, match="standardise the columns"):
        SVC(kernel="poly", degree=8, gamma=1, coef0=1).fit(X[::8, 2:4], y[::8])
