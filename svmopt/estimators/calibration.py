"""Probabilities: scikit-learn's sigmoid calibration, on the decision values of held-out rows."""

from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.utils import check_random_state

from svmopt.base.arrays import Index, Mask, Matrix, Vector

_FOLDS = 5  # as in LIBSVM and in scikit-learn


def folds(codes: Index, random_state: Any) -> list[Mask]:
    """Return the rows to hold out in turn. Each class is dealt out, unless it has a single row."""
    rows = np.flatnonzero((codes >= 0) & (np.bincount(codes + 1)[codes + 1] > 1))
    rows = check_random_state(random_state).permutation(rows)
    fold = np.full(len(codes), -1)
    fold[rows[np.argsort(codes[rows], kind="stable")]] = np.arange(len(rows)) % _FOLDS
    return [fold == k for k in range(fold.max() + 1)]


class _Decided(ClassifierMixin, BaseEstimator):
    """A classifier whose X holds its decision values."""

    def fit(self, X: Matrix, y: Index, sample_weight: Any = None) -> Self:
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X: Matrix) -> Matrix:
        return X[:, 0] if len(self.classes_) == 2 else X


def calibrated(values: Matrix, codes: Index, weights: Vector) -> CalibratedClassifierCV:
    """Return a model whose `predict_proba` takes decision values."""
    present = np.flatnonzero(codes >= 0)
    everything = np.arange(len(present))
    model = CalibratedClassifierCV(_Decided(), cv=[(everything, everything)], ensemble=True)
    # The sigmoid's prior counts weights as rows, and would swamp weights that sum to 1.
    counts = weights[present] / min(weights[present].mean(), 1)
    with config_context(enable_metadata_routing=False):
        return model.fit(values[present], codes[present], counts)
