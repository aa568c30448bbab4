"""What the estimators share, and for most of them the kernel and the support vectors."""

import math
import time
import zlib
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from svmopt.base.arrays import Index, Matrix, Rows, Vector, decided, dense
from svmopt.base.errors import among
from svmopt.base.inputs import as_seconds
from svmopt.base.lazy import Memo
from svmopt.checks.certificate import Certificate
from svmopt.checks.judge import void
from svmopt.estimators.arguments import (
    gamma_for,
    kernel_for,
    like,
    new_data,
    takes_objects,
    training_data,
)
from svmopt.estimators.fitting import Fit, fit_problem
from svmopt.gram import Gram, gram_of
from svmopt.gram.monomials import monomial_scores
from svmopt.kernels import (
    KERNELS,
    Linear,
    Precomputed,
    check_kernel_fits,
    kernel_matrix,
    parameters_of,
)
from svmopt.models.model import Model
from svmopt.problem import Problem

_CERTIFICATES = ("certificates_", "_certificates")  # a list, or that in compact form
_VALUES = 2**20  # kernel or decision values held at a time in prediction


class CertifiedEstimator(BaseEstimator):
    """An estimator whose certificates vouch for its coefficients."""

    time_limit, warm_start, _deadline = None, False, math.inf  # older pickles lack them
    _coefficients = "coef_"  # the attribute that, with intercept_, the certificates vouch for

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return self._was_solved() or "coef_" in vars(self)  # a linear model can be set by hand

    def _was_solved(self) -> bool:
        return not vars(self).keys().isdisjoint(_CERTIFICATES)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self._was_solved() and "_vouched" not in state:  # an older pickle
            self._vouched = self._digest()

    def _digest(self) -> int:
        """Return a checksum of the coefficients, which is the same if they are made sparse."""
        coef = dense(getattr(self, self._coefficients)) + 0.0  # −0.0 becomes 0.0
        return zlib.crc32(coef.tobytes(), zlib.crc32(np.asarray(self.intercept_, float).tobytes()))

    @property
    def certificates_(self) -> list[Certificate]:
        """One for each problem solved. They fail once the coefficients are changed."""
        check_is_fitted(self)
        if not self._was_solved():
            raise NotFittedError("coef_ was set without a fit, and has no certificate; audit it")
        holder: Any = vars(self) if "certificates_" in vars(self) else self._memo
        if "certificates_" not in holder:
            holder["certificates_"] = self._certificates.listed()
        certificates = holder["certificates_"]
        if self._digest() == self._vouched:
            return certificates
        why = f"{self._coefficients} or intercept_ was changed after the fit; audit the model"
        return [replace(void(each.tol, why), classes=each.classes) for each in certificates]

    @certificates_.setter
    def certificates_(self, certificates: list[Certificate]) -> None:
        self.__dict__["certificates_"], self._vouched = certificates, self._digest()

    def to_sklearn(self) -> Any:
        """Return scikit-learn's estimator of the same name, fitted, with the same predictions.

        Exporters such as skl2onnx take it. It has no certificates and no `predict_proba`.

        Returns
        -------
        estimator

        Raises
        ------
        InputError
            If rounding would make scikit-learn's sum over support vectors another function.
        """
        from svmopt.estimators.exporting import as_scikit_learn

        check_is_fitted(self)
        return as_scikit_learn(self)

    def _forget_fit(self) -> None:
        """Begin a fit. If it fails, it leaves no half of an older model."""
        for name in (*_CERTIFICATES, "coef_"):
            self.__dict__.pop(name, None)
        self._deadline = time.monotonic() + as_seconds(self.time_limit)
        self._memo, self._starts = Memo(), Memo(vars(self).get("_memo", {}).get("solutions", {}))


class TakesKernel(BaseEstimator):
    """An estimator with scikit-learn's parameters for a kernel."""

    kernel: Any
    degree: int
    gamma: Any
    coef0: float
    _objects: Any = None  # the training set, if only the kernel can read it

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel in ("precomputed", Precomputed())
        return tags

    def _begin(self, X: Any, y: Any, sample_weight: Any, **checks: Any) -> tuple[Rows, Any, Vector]:
        """Choose the kernel, and return X, y and the weights. Objects become their Gram matrix."""
        objects = copy(X) if takes_objects(self.kernel, X) else None
        if objects is not None:
            X = kernel_matrix(self.kernel, X, X)
        X, y, weights = training_data(self, X, y, sample_weight, **checks)
        self._forget_fit()
        self._objects, kernel = objects, self.kernel
        if objects is not None:
            kernel = "precomputed"
            del self.n_features_in_
        named = isinstance(self.kernel, str) and self.kernel in KERNELS
        uses_gamma = named and "gamma" in parameters_of(self.kernel)
        self._gamma = gamma_for(self.gamma, X, weights) if uses_gamma else 0.0
        self._kernel = kernel_for(kernel, self.degree, self._gamma, self.coef0)
        check_kernel_fits(self._kernel, X)
        return X, y, weights

    def _new_rows(self, X: Any) -> Rows:
        """Return rows to predict for, in the form that `_begin` gave the training set."""
        if self._objects is None:
            return new_data(self, X)
        return kernel_matrix(self.kernel, X, self._objects)


class KernelEstimator(TakesKernel, CertifiedEstimator):
    """An estimator whose decision values are sums over support vectors."""

    _coefficients = "dual_coef_"

    def _fit(self, X: Rows, y: Any, weights: Vector, model: Model, key: Any = None) -> Fit:
        C = self.C if model._has_C else 1
        problem = Problem(X, y, C=C, kernel=self._kernel, sample_weight=weights, model=model)
        return fit_problem(self, problem, key)

    def _keep_one(self, X: Rows, fit: Fit) -> None:
        w = None if fit.w is None else fit.w[None]
        self._keep(X, fit.rows, fit.coef[None], np.array([fit.b]), w)
        self.n_iter_: Any = fit.stages
        self.fit_status_ = int(not fit.certificate.ok)

    def _keep(
        self, X: Rows, support: Index, dual_coef: Matrix, b: Vector, w: Matrix | None
    ) -> None:
        """Set the fitted attributes, and keep what prediction needs of X.

        A polynomial kernel's w is on its monomials, and NaN for a problem certified without one.
        """
        precomputed = isinstance(self._kernel, Precomputed)
        self._vectors = None if precomputed else X[support]
        self._w = w
        self.support_ = support.astype(np.int32)
        self.support_vectors_ = np.empty((0, 0)) if precomputed else like(X, self._vectors)
        self.n_support_ = np.array([len(support)], np.int32)
        self.dual_coef_ = like(X, dual_coef)
        self.intercept_ = b
        self.shape_fit_ = X.shape

    @property
    def coef_(self) -> Rows:
        """The weights of each problem, for the linear kernel. They are read-only."""
        check_is_fitted(self)
        if self._w is None or type(self._kernel) is not Linear:
            raise AttributeError("coef_ is only available when using a linear kernel")
        coef: Rows = self._w.copy()
        if sparse.issparse(self.dual_coef_):
            coef = type(self.dual_coef_)(coef)  # the interface that was set during the fit
        (coef.data if sparse.issparse(coef) else coef).flags.writeable = False
        return coef

    def _decide(self, X: Any, summary: Callable[[Matrix], Any] = np.asarray) -> Any:
        """Return a column of decision values for each problem, or their summary for each row."""
        check_is_fitted(self)
        return self._in_parts(self._new_rows(X), summary)

    def _in_parts(self, X: Rows, summary: Callable[[Matrix], Any]) -> Any:
        size = None
        if len(self.intercept_) > 1:
            size = _VALUES // max(len(self.intercept_), len(self.support_)) + 1
        if not size or X.shape[0] <= size:
            return summary(self._values(X))
        parts = []
        for start in range(0, X.shape[0], size):
            with among(np.arange(start, start + size)):
                parts.append(summary(self._values(X[start : start + size])))
        return np.concatenate(parts)

    @np.errstate(all="ignore")
    def _values(self, X: Rows) -> Matrix:
        if self._w is not None and type(self._kernel) is Linear:
            return X @ self._w.T + self.intercept_
        scores = self._scores(X)
        if self._w is not None:
            own = ~np.isnan(self._w[:, 0])
            scores[:, own] = monomial_scores(self._kernel, X, self._w[own].T)
        return decided(scores + self.intercept_)

    def _scores(self, X: Rows) -> Matrix:
        if not len(self.support_):
            return np.zeros((X.shape[0], len(self.intercept_)))
        if self._vectors is None:
            gram = gram_of(self._kernel, X, columns := self.support_.astype(np.intp))
        else:
            columns, memo = np.arange(len(self.support_)), vars(self).get("_memo", {})
            gram = memo["gram"] = memo.get("gram") or gram_of(self._kernel, self._vectors, columns)
        return self._sums(gram, X, columns, dense(self.dual_coef_))

    def _sums(self, gram: Gram, X: Rows, columns: Index, dual_coef: Matrix) -> Matrix:
        return gram.predict(X, columns, dual_coef[0].copy())[:, None]
