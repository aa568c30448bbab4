"""A user's own variant as a classifier or a regressor."""

import copy
from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from svmopt.base.arrays import Index, Matrix, Rows, Vector, read_only
from svmopt.base.errors import InputError
from svmopt.base.functions import name_of
from svmopt.base.inputs import as_tolerance, choice
from svmopt.estimators.arguments import keep_arguments, like, row_weights
from svmopt.estimators.base import TakesKernel
from svmopt.estimators.docstrings import ONE_PER_ROW, VARIANT, continued
from svmopt.estimators.fitting import certified, warn_of
from svmopt.estimators.parameters import FunctionParameters, weighted_if_primal_is
from svmopt.kernels import Precomputed
from svmopt.models import Variant
from svmopt.problem import Problem
from svmopt.solution import Solution
from svmopt.solvers.run import Run
from svmopt.variants.spaces import spaces_of


class _VariantEstimator(FunctionParameters, TakesKernel):
    """It predicts by its solution, of which the coefficients are read-only views."""

    solution_: Solution

    def _keep_arguments(self, arguments: dict[str, Any]) -> None:
        own = dict(arguments)
        self.primal, self._given = own.pop("primal"), own.pop("parameters")
        keep_arguments(self, own)

    def __sklearn_is_fitted__(self) -> bool:
        return "solution_" in vars(self)

    def _forget_fit(self) -> None:
        for name in ("solution_", "certificates_", "classes_"):
            self.__dict__.pop(name, None)

    @weighted_if_primal_is
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **data: Any) -> Self:
        """Solve and certify.

        Parameters
        ----------
        X, y
            As in scikit-learn.
        sample_weight : array of shape (n,), optional
            For the function's parameter of that name; refused if it has none.
        **data
            The function's arguments that have an entry for each row. Cross-validation splits them.

        Returns
        -------
        self
        """
        self._forget_fit()
        arguments, run = self._arguments(data), Run(as_tolerance(self.tol))
        if sample_weight is not None and "sample_weight" not in self._names:
            self._model(arguments)._check_weights()  # before any complaint about the weights
        X, y, weights = self._training_data(X, y, sample_weight)
        arguments |= {name: _as_array(x, len(y)) for name, x in data.items()}
        # The solution predicts from its problem's arrays, which the caller may change later.
        arguments = {k: copy.copy(x) if hasattr(x, "shape") else x for k, x in arguments.items()}
        problem = Problem(
            X if isinstance(self._kernel, Precomputed) else X.copy(),
            y,
            C=self.C,
            kernel=self._kernel,
            sample_weight=None if sample_weight is None else weights,
            model=self._model(arguments),
        )
        try:
            self.solution_, certificate = certified(problem, run, run.tol)
        except InputError as error:
            self._blame_unsplit_data(error, len(y))
            raise
        if problem.classes is not None:
            self.classes_ = np.array(problem.classes)
        self.certificates_, self.fit_status_ = [certificate], int(not certificate.ok)
        warn_of(self.certificates_, ["the fit"])
        return self

    def _blame_unsplit_data(self, error: InputError, n: int) -> None:
        """Add advice if the function failed on shapes, and a parameter has more rows than X."""
        longer = [k for k, x in self._given.items() if (*getattr(x, "shape", ()), 0)[0] > n]
        if longer and type(error.__cause__) in (ValueError, IndexError):
            raise InputError(
                f"{error}. If {longer[0]} has an entry for each row, pass it to fit, so that "
                "cross-validation splits it"
            ) from error.__cause__

    def _model(self, arguments: dict[str, Any]) -> Variant:
        return Variant(self.primal, targets=self.targets, kernels=self.kernels, **arguments)

    def _training_data(self, X: Any, y: Any, sample_weight: Any) -> tuple[Rows, Any, Vector]:
        raise NotImplementedError

    def _fitted(self) -> Solution:
        check_is_fitted(self)
        return self.solution_

    @property
    def support_(self) -> NDArray[np.int32]:
        """The rows of X that have a coefficient in w."""
        self._alpha()
        return self.solution_.support.astype(np.int32)

    @property
    def support_vectors_(self) -> Rows:
        """Those rows, and then the like of any argument in X's space. Empty if precomputed."""
        rows, problem = self._expansion_rows(), self.solution_.problem
        if isinstance(problem.kernel, Precomputed):
            return np.empty((0, 0))
        return like(problem.X, spaces_of(problem)[0].X[rows])

    @property
    def dual_coef_(self) -> Rows:
        """The support vectors' coefficients, with a row for each column of w."""
        return self._like_X(self._alpha()[self._expansion_rows()].T)

    @property
    def coef_(self) -> Matrix:
        """The weights, for the linear kernel, with a row for each column of w."""
        if (w := self._fitted().w) is None:
            raise AttributeError('coef_ needs the linear kernel, and a variable named "w"')
        return read_only(w.reshape(len(w), -1).T)

    @property
    def intercept_(self) -> Vector:
        """The entries of b, or 0 if there is none."""
        return read_only(np.ravel(self._fitted().b))

    def _alpha(self) -> Matrix:
        if (alpha := self._fitted().alpha) is None:
            raise AttributeError("there are no support vectors, as no w is a sum over the rows")
        return alpha.reshape(len(alpha), -1)

    def _expansion_rows(self) -> Index:
        alpha, n = self._alpha(), self.solution_.problem.X.shape[0]
        return np.r_[self.solution_.support, n + np.flatnonzero(alpha[n:].any(axis=1))]

    def _like_X(self, values: Matrix) -> Rows:
        values = like(self.solution_.problem.X, values)
        (values.data if sparse.issparse(values) else values).flags.writeable = False
        return values


def _as_array(value: Any, n: int) -> Any:
    """Return a table, or a list with an entry for each row, as an array."""
    if isinstance(value, pd.DataFrame | pd.Series | pd.Index | pd.Categorical):
        return np.asarray(value)
    if isinstance(value, list | tuple) and len(value) == n:
        with suppress(ValueError):  # its entries have several lengths
            return np.asarray(value)
    return value


@continued(VARIANT)
class VariantClassifier(ClassifierMixin, _VariantEstimator):
    """Classification by your own variant: see `svmopt.models.Variant`.

    Parameters
    ----------
    targets : {"signs", "partial", "classes"}
        The function's y is two labels as ±1, or −1, 0 and 1 as given, or the labels as 0 to k − 1.
        With ``"partial"``, 0 is no class, but marks a row with no label.
    """

    def __init__(
        self,
        primal: Any,
        *,
        targets: str = "signs",
        kernels: Any = None,
        C: float = 1.0,
        kernel: Any = "rbf",
        gamma: Any = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-6,
        **parameters: Any,
    ) -> None:
        self._keep_arguments(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.targets == "classes"
        return tags

    def _training_data(self, X: Any, y: Any, sample_weight: Any) -> tuple[Rows, Any, Vector]:
        if self.targets == "real":
            raise InputError('targets="real" predicts numbers, so it is for VariantRegressor')
        choice("targets", self.targets, "signs", "partial", "classes")
        X, y, weights = self._begin(X, y, sample_weight)
        check_classification_targets(y)
        count = len(np.unique(y[weights > 0]))
        if count < 2 and self.targets != "partial":
            raise InputError(
                "the rows of positive weight hold one class; at least two classes are needed"
            )
        if count > 2 and self.targets == "signs":  # it opens as scikit-learn's error does
            raise InputError(
                f'Only binary classification is supported. With targets="signs", '
                f"{name_of(self.primal)} gets two classes as ±1, but y has {count}; wrap the "
                'estimator in OneVsRestClassifier, or pass targets="classes" if the function takes '
                'the labels 0 to k − 1, or "partial" if 0 marks a row with no label'
            )
        return X, y, weights

    def decision_function(self, X: Any) -> NDArray[Any]:
        """Return f(x), in scikit-learn's shape.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix

        Returns
        -------
        ndarray
            One value per row for two classes; otherwise one per class, the greatest for the class
            that is predicted. If f has k − 1 columns, class j gets the sum of the j greatest.
        """
        solution = self._fitted()
        f = solution.decision_function(self._new_rows(X))
        f, k = f.reshape(len(f), -1), len(self.classes_)
        if f.shape[1] == k - 1:
            f = np.c_[np.zeros(len(f)), np.sort(f)[:, ::-1].cumsum(axis=1)]
        return f[:, 1] - f[:, 0] if f.shape[1] == k == 2 else f

    @continued(ONE_PER_ROW)
    def predict(self, X: Any) -> NDArray[Any]:
        """Return a class for each row."""
        return self._fitted().predict(self._new_rows(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy; with ``targets="partial"``, on the rows that have a label."""
        predicted = self.predict(X)
        if self.targets == "partial":
            y = column_or_1d(y)
            sample_weight = row_weights(sample_weight, len(y)) * (y != 0)
            if not sample_weight.any():
                raise InputError("no row has a label, so there is no accuracy")
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))


@continued(VARIANT)
class VariantRegressor(RegressorMixin, _VariantEstimator):
    """Regression by your own variant: see `svmopt.models.Variant`.

    Parameters
    ----------
    targets : {"real"}
        The function gets y as given.
    """

    def __init__(
        self,
        primal: Any,
        *,
        targets: str = "real",
        kernels: Any = None,
        C: float = 1.0,
        kernel: Any = "rbf",
        gamma: Any = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-6,
        **parameters: Any,
    ) -> None:
        self._keep_arguments(locals())

    def _training_data(self, X: Any, y: Any, sample_weight: Any) -> tuple[Rows, Any, Vector]:
        if self.targets in ("signs", "partial", "classes"):
            raise InputError(f'targets="{self.targets}" is for VariantClassifier')
        return self._begin(X, y, sample_weight, y_numeric=True)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return f(x).

        Parameters
        ----------
        X : array, DataFrame or sparse matrix

        Returns
        -------
        ndarray
            One value per row, or one for each column of w or b.
        """
        return self._fitted().predict(self._new_rows(X))
