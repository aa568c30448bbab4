"""Kernel classifiers: one problem for each pair of classes."""

import itertools
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from svmopt.base.arrays import Index, Matrix, Rows, Vector
from svmopt.base.errors import InputError, NotSeparableError, among
from svmopt.base.inputs import choice
from svmopt.base.threads import side_by_side
from svmopt.checks.certificate import cause, renumbered
from svmopt.checks.judge import failed
from svmopt.estimators.arguments import (
    class_labels,
    keep_arguments,
    training_data,
)
from svmopt.estimators.base import KernelEstimator, documented
from svmopt.estimators.fitting import Fit, certificates_of, each
from svmopt.gram import Gram, subset
from svmopt.models import Classification, NuClassification

_SMALL_CLASS = 1000  # rows, up to which a pair is over in milliseconds
_BLOCK = 2**21  # kernel values held at a time in prediction


class _OneAgainstOne(ClassifierMixin, KernelEstimator):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve and certify a problem for each pair of classes.

        Parameters
        ----------
        X, y, sample_weight
            As in scikit-learn. A row of weight 0 is absent.

        Returns
        -------
        self
        """
        if self.probability not in ("deprecated", False):
            raise InputError("for probabilities, use CalibratedClassifierCV(model, ensemble=False)")
        choice("decision_function_shape", self.decision_function_shape, "ovr", "ovo")
        X, y, weights = training_data(self, X, y, sample_weight)
        self._choose_kernel(X, weights)
        self.classes_, codes, self.class_weight_ = class_labels(y, weights, self.class_weight)
        pairs = list(itertools.combinations(range(len(self.classes_)), 2))
        fit_pair = partial(self._fit_pair, X, codes, weights * self.class_weight_[codes])
        small = len(pairs) > 2 and np.bincount(codes + 1)[1:].max() <= _SMALL_CLASS
        if small and self.n_jobs is None and not self.verbose and not callable(self.kernel):
            fits = side_by_side(fit_pair, pairs)
        else:
            fits = each(fit_pair, pairs, self.n_jobs)

        support = np.unique(np.concatenate([fit.rows for fit in fits]))
        support = support[np.argsort(codes[support], kind="stable")]
        place, dual_coef = np.zeros(len(y), int), np.zeros((len(self.classes_) - 1, len(support)))
        place[support] = np.arange(len(support))
        for (i, j), fit in zip(pairs, fits, strict=True):  # a row has a line for each other class
            dual_coef[np.where(codes[fit.rows] == i, j - 1, i), place[fit.rows]] = fit.coef
        self._keep(X, support, dual_coef, fits)
        self.n_support_ = np.bincount(codes[support], minlength=len(self.classes_)).astype(np.int32)
        self.n_iter_ = np.array([fit.stages for fit in fits], np.int32)
        self.certificates_ = certificates_of(fits, map(self._name, pairs))
        return self

    def _name(self, pair: tuple[int, int]) -> str:
        return "class {!r} against {!r}".format(*self.classes_[list(pair)].tolist())

    def _fit_pair(self, X: Rows, codes: Index, weights: Vector, pair: tuple[int, int]) -> Fit:
        rows = np.flatnonzero((codes == pair[0]) | (codes == pair[1]))
        positive = pair[len(self.classes_) == 2]  # scikit-learn's signs: of more, the first
        y = np.where(codes[rows] == positive, 1.0, -1.0)
        try:
            with among(rows):
                fit = self._fit_two(subset(self._kernel, X, rows), y, weights[rows], pair)
        except NotSeparableError as error:
            witness = np.bincount(rows, error.witness, len(codes))
            message = f"{self._name(pair)}: {error}"
            raise NotSeparableError(message, witness, error.distance) from None
        return fit._replace(rows=rows[fit.rows], certificate=renumbered(fit.certificate, rows))

    def _fit_two(self, X: Rows, y: Vector, weights: Vector, pair: tuple[int, int]) -> Fit:
        raise NotImplementedError

    def _sums(self, gram: Gram, X: Rows, columns: Index, dual_coef: Matrix) -> Matrix:
        if len(self.classes_) == 2:
            return super()._sums(gram, X, columns, dual_coef)
        members = np.split(np.arange(len(columns)), np.cumsum(self.n_support_)[:-1])
        first, second = np.triu_indices(len(members), 1)
        size, sums = _BLOCK // len(columns) + 1, []
        for start in range(0, X.shape[0], size):
            block = X[start : start + size]
            by_class = np.array([dual_coef[:, k] @ gram.values(block, columns[k]) for k in members])
            sums.append((by_class[first, second - 1] + by_class[second, first]).T)
        return np.vstack(sums)

    def _tally(self, values: Matrix) -> tuple[Matrix, Matrix]:
        """Return each class's votes, and a tie-breaker below ⅓ from its decision values."""
        first, second = np.eye(len(self.classes_))[list(np.triu_indices(len(self.classes_), 1)),]
        sums = values @ (first - second)
        return (values >= 0) @ first + (values < 0) @ second, sums / (3 * (abs(sums) + 1))

    def decision_function(self, X: Any) -> NDArray[Any]:
        """Return decision values, shaped and signed as in scikit-learn.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix

        Returns
        -------
        ndarray
            One value per row for two classes; otherwise one per class, or with "ovo" per pair.
        """
        values = self._decide(X)
        if len(self.classes_) == 2:
            return values[:, 0]
        return values if self.decision_function_shape == "ovo" else np.add(*self._tally(values))

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class that wins most pairs.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix

        Returns
        -------
        ndarray of shape (n,)
        """
        values = self._decide(X)
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InputError('break_ties must be False when decision_function_shape is "ovo"')
        if len(self.classes_) == 2:
            return self.classes_[(values[:, 0] > 0).astype(int)]
        votes, confidence = self._tally(values)
        return self.classes_[np.argmax(votes + bool(self.break_ties) * confidence, axis=1)]


@documented
class SVC(_OneAgainstOne):
    """C-support vector classification, one class against one.

    Parameters
    ----------
    C : float
        The cost of slack; ``math.inf`` is the hard margin.
    class_weight : dict or "balanced", optional
        A factor on the weights of each class's rows.
    decision_function_shape, break_ties
        As in scikit-learn.
    n_jobs : int, optional
        Processes among which the pairs of classes are shared.
    probability, random_state
        Accepted; for probabilities, use ``CalibratedClassifierCV``.
    (shared)
    """

    def __init__(
        self,
        *,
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
        probability: Any = "deprecated",
        class_weight: Any = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        keep_arguments(self, locals())

    def _fit_two(self, X: Rows, y: Vector, weights: Vector, pair: tuple[int, int]) -> Fit:
        return self._fit(X, y, weights, Classification())


@documented
class NuSVC(_OneAgainstOne):
    """ν-support vector classification, one class against one.

    Parameters
    ----------
    nu : float
        At least the share of margin errors, and at most the share of support vectors.
    class_weight : dict or "balanced", optional
        A factor on the weights of each class's rows.
    decision_function_shape, break_ties
        As in scikit-learn.
    n_jobs : int, optional
        Processes among which the pairs of classes are shared.
    probability, random_state
        Accepted; for probabilities, use ``CalibratedClassifierCV``.
    (shared)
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
        probability: Any = "deprecated",
        class_weight: Any = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        keep_arguments(self, locals())

    def _fit_two(self, X: Rows, y: Vector, weights: Vector, pair: tuple[int, int]) -> Fit:
        fit = self._fit(X, y, weights, NuClassification(self.nu))
        if fit.rho and fit.rho > 0 and not cause(fit.certificate, "degenerate"):
            return fit.times(1 / fit.rho)  # as in scikit-learn, the margin becomes 1
        certificate = failed(fit.certificate, "degenerate") if fit.certificate else fit.certificate
        if len(self.classes_) > 2:  # the other pairs still decide, and the warning names this one
            return fit._replace(
                rows=fit.rows[:0], coef=fit.coef[:0], certificate=certificate
            ).times(0)
        if cause(certificate, "degenerate"):
            raise InputError(
                f"the best w for {self._name(pair)} is 0 to rounding, and decides nothing. Either "
                f"nu = {self.nu:g} is too small, as more than that share of the rows are margin "
                "errors for any w; or the kernel is far wider than the data, which needs scaling"
            )
        raise InputError(
            f"no margin was found for {self._name(pair)}, as the fit is not certified: "
            + "; ".join(certificate.failures)
        )
