"""What the estimators share, and for five of them the kernel and the support vectors."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from svmopt.base.arrays import Index, Matrix, Rows, Vector, decided, dense
from svmopt.estimators.arguments import gamma_for, kernel_for, like, new_data
from svmopt.estimators.fitting import Fit, fit_problem
from svmopt.gram import Gram, gram_of
from svmopt.kernels import KERNELS, Precomputed, check_kernel_fits, parameters_of
from svmopt.models.model import Model
from svmopt.problem import Problem

SHARED_DOC = """kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable
    degree, gamma, coef0
        As in scikit-learn. ``gamma="scale"`` counts a row of weight k as k copies.
    tol : float
        The relative duality gap at which the fit must be certified.
    cache_size : float
        The most that is kept of kernel rows, in MB.
    max_iter : int
        A limit on the solver's stages, or −1.
    verbose : bool
        Show the closing gap.
    shrinking
        Accepted, with no effect.

    Attributes
    ----------
    certificates_ : list of Certificate
        One for each problem solved.
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, n_iter_, fit_status_
        As in scikit-learn; ``support_`` always counts the caller's rows."""


def documented(cls: Any) -> Any:
    """Complete an estimator's docstring with the shared parameters and attributes."""
    cls.__doc__ = cls.__doc__ and cls.__doc__.replace("(shared)", SHARED_DOC)
    return cls


class CertifiedEstimator(BaseEstimator):
    """An estimator that counts as fitted once it has its certificates."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "certificates_")

    def _forget_fit(self) -> None:
        self.__dict__.pop("certificates_", None)  # a failed fit leaves no half of an older model


class KernelEstimator(CertifiedEstimator):
    """An estimator whose decision values are sums over support vectors."""

    kernel: Any
    degree: int
    gamma: Any
    coef0: float

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel in ("precomputed", Precomputed())
        return tags

    def _choose_kernel(self, X: Rows, weights: Vector) -> None:
        self._forget_fit()
        named = isinstance(self.kernel, str) and self.kernel in KERNELS
        uses_gamma = named and "gamma" in parameters_of(self.kernel)
        self._gamma = gamma_for(self.gamma, X, weights) if uses_gamma else 0.0
        self._kernel = kernel_for(self.kernel, self.degree, self._gamma, self.coef0)
        check_kernel_fits(self._kernel, X)

    def _fit(self, X: Rows, y: Any, weights: Vector, model: Model) -> Fit:
        C = self.C if model._has_C else 1
        problem = Problem(X, y, C=C, kernel=self._kernel, sample_weight=weights, model=model)
        return fit_problem(self, problem)

    def _keep(self, X: Rows, support: Index, dual_coef: Matrix, fits: list[Fit]) -> None:
        """Set the fitted attributes, and keep what prediction needs of X."""
        precomputed = isinstance(self._kernel, Precomputed)
        self._vectors = None if precomputed else X[support]
        self._w = None if fits[0].w is None else np.array([fit.w for fit in fits])
        self.support_ = support.astype(np.int32)
        self.support_vectors_ = np.empty((0, 0)) if precomputed else like(X, self._vectors)
        self.n_support_ = np.array([len(support)], np.int32)
        self.dual_coef_ = like(X, dual_coef)
        self.intercept_ = np.array([fit.b for fit in fits])
        self.n_iter_: Any = fits[0].stages
        self.fit_status_ = int(not all(fit.certificate.ok for fit in fits))
        self.shape_fit_ = X.shape

    @property
    def coef_(self) -> Rows:
        """The weights of each problem, for the linear kernel."""
        check_is_fitted(self)
        if self._w is None:
            raise AttributeError("coef_ is only available when using a linear kernel")
        return like(self.dual_coef_, self._w.copy())

    def _decide(self, X: Any) -> Matrix:
        """Return a column of decision values for each problem."""
        check_is_fitted(self)
        X = new_data(self, X)
        if self._w is not None:
            return X @ self._w.T + self.intercept_
        if not len(self.support_):
            return np.tile(self.intercept_, (X.shape[0], 1))
        columns = (
            self.support_.astype(np.intp)
            if self._vectors is None
            else np.arange(len(self.support_))
        )
        gram = gram_of(self._kernel, X if self._vectors is None else self._vectors, columns)
        with np.errstate(all="ignore"):
            return decided(self._sums(gram, X, columns, dense(self.dual_coef_)) + self.intercept_)

    def _sums(self, gram: Gram, X: Rows, columns: Index, dual_coef: Matrix) -> Matrix:
        return gram.predict(X, columns, dual_coef[0].copy())[:, None]
