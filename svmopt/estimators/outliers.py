"""The one-class SVM."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import OutlierMixin

from svmopt.base.arrays import Vector
from svmopt.checks.certificate import cause
from svmopt.estimators.arguments import keep_arguments
from svmopt.estimators.base import KernelEstimator
from svmopt.estimators.docstrings import FIT, KERNEL, ONE_PER_ROW, continued
from svmopt.estimators.fitting import certificates_of
from svmopt.models import OneClass


@continued(KERNEL)
class OneClassSVM(OutlierMixin, KernelEstimator):
    """Novelty detection: separate the rows from the origin of the feature space.

    Parameters
    ----------
    nu : float
        At least the share of outliers, and at most the share of support vectors.
    """

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: Any = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-6,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        time_limit: float | None = None,
        warm_start: bool = False,
    ) -> None:
        keep_arguments(self, locals())

    @continued(FIT)
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Solve and certify; y is ignored."""
        X, _, weights = self._begin(X, None, sample_weight)
        fit = self._fit(X, None, weights, OneClass(self.nu))
        if cause(fit.certificate, "degenerate"):  # decide 0, rather than signs made of rounding
            fit = fit.emptied()
        self._keep_one(X, fit)
        self.offset_ = -self.intercept_
        self.certificates_ = certificates_of([fit])
        return self

    @continued(ONE_PER_ROW)
    def decision_function(self, X: Any) -> Vector:
        """Return w·φ(x) − ρ, which is positive for an inlier."""
        return self._decide(X)[:, 0]

    def score_samples(self, X: Any) -> Vector:
        """Return w·φ(x), for X as in `decision_function`."""
        return self.decision_function(X) + self.offset_

    def predict(self, X: Any) -> NDArray[Any]:
        """Return +1 for an inlier and −1 for an outlier, for X as in `decision_function`."""
        return np.where(self.decision_function(X) > 0, 1, -1)
