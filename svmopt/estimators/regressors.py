"""Kernel regression."""

from typing import Any, Self

from sklearn.base import RegressorMixin

from svmopt.base.arrays import Vector
from svmopt.estimators.arguments import keep_arguments
from svmopt.estimators.base import KernelEstimator
from svmopt.estimators.docstrings import FIT, KERNEL, ONE_PER_ROW, TUBE, continued
from svmopt.estimators.fitting import certificates_of
from svmopt.models import NuRegression, Regression
from svmopt.models.model import Model


class _Regressor(RegressorMixin, KernelEstimator):
    @continued(FIT)
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve and certify."""
        X, y, weights = self._begin(X, y, sample_weight, y_numeric=True)
        fit = self._fit(X, y, weights, self._model())
        self._keep_one(X, fit)
        self.certificates_ = certificates_of([fit])
        return self

    def _model(self) -> Model:
        raise NotImplementedError

    @continued(ONE_PER_ROW)
    def predict(self, X: Any) -> Vector:
        """Return f(x)."""
        return self._decide(X)[:, 0]


@continued(TUBE, KERNEL)
class SVR(_Regressor):
    """ε-support vector regression.

    Parameters
    ----------
    C : float
        The cost of a unit of error outside the tube. With ``math.inf`` no row may be outside.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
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

    def _model(self) -> Model:
        return Regression(self.epsilon)


@continued(KERNEL)
class NuSVR(_Regressor):
    """ν-support vector regression, which finds the tube's width.

    Parameters
    ----------
    nu : float
        At least the share of rows outside the tube, and at most the share of support vectors.
    C : float
        The cost of a unit of error outside the tube.
    """

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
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

    def _model(self) -> Model:
        return NuRegression(self.nu)
