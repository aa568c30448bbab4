"""Linear models: either loss, an optional intercept, and for classes the L1 penalty."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from svmopt.base.arrays import Index, Rows, Vector, dense
from svmopt.base.chunks import is_dask
from svmopt.base.errors import InputError
from svmopt.base.inputs import as_positive, as_rows, choice, one_per
from svmopt.estimators.arguments import (
    as_sparse,
    class_labels,
    keep_arguments,
    new_data,
    row_weights,
    training_data,
)
from svmopt.estimators.base import CertifiedEstimator
from svmopt.estimators.crammer_singer import Joint, of_two_classes
from svmopt.estimators.docstrings import FIT, LINEAR, ONE_PER_ROW, TUBE, continued
from svmopt.estimators.fitting import (
    Fit,
    certificates_of,
    each,
    fit_problem,
    solved,
    stages_of,
    warn_of,
)
from svmopt.gram import gram_of
from svmopt.kernels import Linear
from svmopt.models import Classification, Regression
from svmopt.models.model import Model
from svmopt.problem import Problem

_SLOPES = {"squared_hinge": 2.0, "log": 0.5}  # how steeply each loss falls at a margin of 0


def against_the_rest(
    codes: Index, weights: Vector, factors: Vector, k: int
) -> tuple[Vector, Vector]:
    """Return y and the weights for class k. As in LIBLINEAR, "the rest" has no class weight."""
    weighted = (codes == k) | (len(factors) == 2)
    return np.where(codes == k, 1.0, -1.0), weights * np.where(weighted, factors[codes], 1)


def positive_classes(count: int) -> range:
    """Return the classes that get a problem: all, or of two the second."""
    return range(count == 2, count)


class _Linear(CertifiedEstimator):
    def _fit(self, X: Rows, y: Any, weights: Vector, model: Model) -> Fit:
        return fit_problem(self, Problem(X, y, C=self.C, sample_weight=weights, model=model))

    def _decide(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        coef = dense(self.coef_) if is_dask(X) else self.coef_
        return dense(new_data(self, X) @ coef.T) + self.intercept_


@continued(LINEAR)
class LinearSVC(ClassifierMixin, _Linear):
    """Linear support vector classification.

    Parameters
    ----------
    penalty : {"l2", "l1"}
        ½‖w‖², or ‖w‖₁ for a sparse w.
    loss : {"squared_hinge", "hinge"}
    C : float
        The cost of a unit of loss; ``math.inf`` is the hard margin.
    class_weight : dict or "balanced", optional
        A factor on the weights of each class's rows, in the problem of that class.
    multi_class : {"ovr", "crammer_singer"}
        One class against the rest, or one problem for all, which ignores `penalty` and `loss`.
    n_jobs : int, optional
        Processes among which the classes are shared.
    """

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        multi_class: str = "ovr",
        class_weight: Any = None,
        tol: float = 1e-6,
        C: float = 1.0,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        dual: Any = "auto",
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        n_jobs: int | None = None,
        time_limit: float | None = None,
        warm_start: bool = False,
    ) -> None:
        keep_arguments(self, locals())

    @continued(FIT)
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve and certify a problem for each class, or one for all."""
        choice("multi_class", self.multi_class, "ovr", "crammer_singer")
        X, y, weights = training_data(self, X, y, sample_weight)
        self._forget_fit()
        choice("fit_intercept", self.fit_intercept, True, False)
        model = Classification(self.loss, self.penalty, self.fit_intercept)
        self.classes_, codes, factors = class_labels(y, weights, self.class_weight)
        classes, jointly = positive_classes(len(self.classes_)), self.multi_class != "ovr"
        if jointly and len(classes) > 1:
            return self._fit_jointly(X, codes, weights * factors[codes])

        def fit_class(k: int) -> Fit:
            y, weighted = against_the_rest(codes, weights, factors, k)
            if jointly:
                return fit_problem(self, of_two_classes(X, y, weighted, self.C, model.intercept))
            fit = self._fit(X, y, weighted, model)
            if len(classes) == 1:
                return fit
            own = tuple(self.classes_[[k]].tolist())
            return fit._replace(certificate=replace(fit.certificate, classes=own))

        fits = each(fit_class, classes, None if is_dask(X) else self.n_jobs)
        self.coef_ = np.array([fit.w for fit in fits])
        self.intercept_ = np.array([fit.b for fit in fits]) if self.fit_intercept else 0.0
        self.n_iter_ = max(fit.stages for fit in fits)
        names = (f"class {label!r}" for label in self.classes_[classes].tolist())
        self.certificates_ = certificates_of(fits, names)
        return self

    def _fit_jointly(self, X: Rows, codes: Index, weights: Vector) -> Self:
        joint = Joint.of(X, codes, weights, self.C, bool(self.fit_intercept))
        solution, certificate = solved(self, joint.problem)
        coef = np.array(solution.values["w"].T, order="C")
        b: Any = joint.intercepts(coef, solution.values["b"]) if self.fit_intercept else 0.0
        if certificate.ok and joint.centre.any():  # b was rounded after it had been certified
            certificate = joint.certify(coef, b, certificate.tol)
        self.coef_, self.intercept_, self.n_iter_ = coef, b, stages_of(solution)
        self.certificates_ = [replace(certificate, classes=tuple(self.classes_.tolist()))]
        warn_of([certificate], ["the fit"], stacklevel=4)
        return self

    def decision_function(self, X: Any) -> NDArray[Any]:
        """Return w·x + b.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix

        Returns
        -------
        ndarray
            One value per row for two classes; otherwise one per class.
        """
        values = self._decide(X)
        return values[:, 0] if len(self.classes_) == 2 else values

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class with the greatest decision value, for X as in `decision_function`."""
        values = self.decision_function(X)
        return self.classes_[
            (values > 0).astype(int) if values.ndim == 1 else values.argmax(axis=1)
        ]

    def sparsify(self) -> Self:
        """Keep `coef_` as a sparse matrix, and return the estimator."""
        check_is_fitted(self)
        self.coef_ = as_sparse(self.coef_)
        return self

    def densify(self) -> Self:
        """Keep `coef_` as an array, and return the estimator."""
        check_is_fitted(self)
        self.coef_ = dense(self.coef_)
        return self


@continued(TUBE, LINEAR)
class LinearSVR(RegressorMixin, _Linear):
    """Linear support vector regression.

    Parameters
    ----------
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}
    C : float
        The cost of a unit of loss. With ``math.inf`` no row may be outside the tube.
    """

    def __init__(
        self,
        *,
        epsilon: float = 0.0,
        loss: str = "epsilon_insensitive",
        tol: float = 1e-6,
        C: float = 1.0,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        dual: Any = "auto",
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        time_limit: float | None = None,
        warm_start: bool = False,
    ) -> None:
        keep_arguments(self, locals())

    @continued(FIT)
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve and certify."""
        X, y, weights = training_data(self, X, y, sample_weight, y_numeric=True)
        self._forget_fit()
        choice("fit_intercept", self.fit_intercept, True, False)
        fit = self._fit(X, y, weights, Regression(self.epsilon, self.loss, self.fit_intercept))
        self.coef_, self.n_iter_ = np.array(fit.w), fit.stages
        self.intercept_ = np.array([fit.b]) if self.fit_intercept else 0.0
        self.certificates_ = certificates_of([fit])
        return self

    @continued(ONE_PER_ROW)
    def predict(self, X: Any) -> Vector:
        """Return w·x + b."""
        return self._decide(X)


def l1_min_c(
    X: Any,
    y: Any,
    *,
    loss: str = "squared_hinge",
    fit_intercept: bool = True,
    intercept_scaling: float = 1.0,
    sample_weight: Any = None,
) -> float:
    """Return the C up to which ``LinearSVC(penalty="l1")`` has w = 0.

    Parameters
    ----------
    X, y, sample_weight
        As for `LinearSVC.fit`.
    loss : {"squared_hinge", "log"}
        ``"log"`` is for scikit-learn's ``LogisticRegression`` with the solver "liblinear".
    fit_intercept : bool
        Whether there is an intercept.
    intercept_scaling : float
        For ``"log"``, whose intercept is the weight of a feature with this value.

    Returns
    -------
    float
        For any greater C, some class has a weight that is not 0.
    """
    logistic = choice("loss", loss, *_SLOPES) == "log"
    constant = as_positive("intercept_scaling", intercept_scaling) * (logistic and fit_intercept)
    X, free = as_rows(X), fit_intercept and not logistic
    y = one_per("y", np.asarray(y).ravel(), X.shape[0], "row of X")
    weights = row_weights(sample_weight, len(y))
    classes, codes, _ = class_labels(y, weights, None)
    gram, steepest = gram_of(Linear(), X, np.flatnonzero(weights), centred=free).linear, 0.0
    assert gram
    for k in positive_classes(len(classes)):
        signs = np.where(codes == k, 1.0, -1.0)
        b = np.average(signs, weights=weights) if free else 0.0  # the best at w = 0
        pulls = _SLOPES[loss] * weights * (signs - b)
        slope = gram.combine(np.arange(len(y)), pulls)  # of the loss in w
        steepest = max(steepest, abs(slope).max(), constant * abs(pulls.sum()))
    if not steepest:
        raise InputError("no feature tells the classes apart, so w is 0 for every C")
    return float(1 / steepest)
