"""Calls from several threads leave the process's warning filters as they were."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

from svmopt import solve
from svmopt.claims import check_dual
from svmopt.plot.scenes import scene_of
from svmopt.testing import check_solver
from tests.claims.test_claims import dual, primal

X, y = np.array([[0.0, 0], [2, 0], [3, 1]]), np.array([-1, 1, 1])


class Named(ClassifierMixin, BaseEstimator):
    """Wants its columns by name. scikit-learn's own estimators swap the filters themselves."""

    def fit(self):
        self.classes_, self.n_features_in_ = np.array([-1, 1]), 2
        self.feature_names_in_ = np.array(["a", "b"])
        return self

    def predict(self, rows):
        assert isinstance(rows, pd.DataFrame)
        return rows["b"].to_numpy()

    decision_function = predict


CALLS = {
    "check_dual": lambda: check_dual(primal, dual, problems=[(X, y, 1)]).ok,
    "check_solver": lambda: check_solver(solve, cases="base").ok,
    "plot": lambda: scene_of(Named().fit()).f(X).tolist() == [0, 0, 1],
}


@pytest.mark.parametrize("name", CALLS)
def test_four_threads_leave_the_filters_unchanged(name):
    assert CALLS[name]()  # a first import may add filters
    before = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: CALLS[name](), range(16)))
    assert warnings.filters == before
