"""Kernel classifiers: one problem for each pair of classes."""

import math
import warnings
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from svmopt.base.arrays import Index, Matrix, Rows, Vector
from svmopt.base.errors import InputError, NotSeparableError, among
from svmopt.base.inputs import choice
from svmopt.base.lazy import Memo
from svmopt.base.threads import side_by_side
from svmopt.checks.certificate import cause, problem_named, renumbered
from svmopt.checks.judge import failed
from svmopt.estimators.arguments import class_labels, keep_arguments
from svmopt.estimators.base import KernelEstimator
from svmopt.estimators.docstrings import FIT, KERNEL, ONE_AGAINST_ONE, ONE_PER_ROW, continued
from svmopt.estimators.fitting import Fit, complaint, each, run_for
from svmopt.estimators.pairs import Pairs, all_pairs
from svmopt.gram import Gram, subset
from svmopt.kernels import Linear
from svmopt.models import Classification, NuClassification
from svmopt.problem import as_cost
from svmopt.solvers.run import Run

_ROOM = 2 * (1 - 1e-9)  # ν is then feasible for every pair, beyond any doubt from rounding
_SMALL_CLASS = 1000  # rows, up to which a pair is over in milliseconds


class _OneAgainstOne(ClassifierMixin, KernelEstimator):
    _calibration: Any = None

    @continued(FIT)
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve and certify a problem for each pair of classes."""
        choice("decision_function_shape", self.decision_function_shape, "ovr", "ovo")
        X, y, weights = self._begin(X, y, sample_weight)
        self.classes_, codes, self.class_weight_ = class_labels(y, weights, self.class_weight)
        pairs = self._fit_pairs(X, codes, weights)
        fits, self._calibration = [("", pairs)], None
        if self._wants_probabilities():
            fits += [("the calibration of ", fold) for fold in self._calibrate(X, codes, weights)]
        for purpose, each_pair in fits:
            if uncertified := each_pair.uncertified():
                k = uncertified[0]
                name = purpose + self._name((pairs.first[k], pairs.second[k]))
                certificate = each_pair.certificates.whole[k]
                warnings.warn(complaint(name, certificate, len(uncertified)), stacklevel=2)
                break
        if len(self.classes_) > 2:
            pairs.certificates.labels = tuple(self.classes_.tolist())
        self._certificates, self._vouched = pairs.certificates, self._digest()
        return self

    def _fit_pairs(self, X: Rows, codes: Index, weights: Vector) -> Pairs:
        """Solve each pair, and set the fitted attributes."""
        weights, features = weights * self.class_weight_[codes], X.shape[1]
        run = run_for(self)
        pairs = Pairs(codes, run.tol, features if type(self._kernel) is Linear else None)
        if np.isinf(run.most_steps) and not self.verbose:
            self._fit_at_once(pairs, X, weights, run)
        self._fit_in_turn(pairs, partial(self._fit_pair, X, codes, weights), run)

        support = np.flatnonzero(pairs.coef.any(axis=0))
        support = support[np.argsort(codes[support], kind="stable")]
        self._keep(X, support, pairs.coef[:, support], pairs.b, pairs.w)
        self.n_support_ = np.bincount(codes[support], minlength=len(self.classes_)).astype(np.int32)
        self.n_iter_, self.fit_status_ = pairs.stages, int(bool(pairs.uncertified()))
        return pairs

    def _calibrate(self, X: Rows, codes: Index, weights: Vector) -> list[Pairs]:
        """Calibrate on each row's decision value in a fit without it; return those fits."""
        from svmopt.estimators.calibration import calibrated, folds

        values, fits = self._in_parts(X, self._by_class), []
        for held in folds(codes, self.random_state):
            rest = copy(self)  # with the same kernel, class weights and deadline
            rest._memo = Memo()
            with suppress(InputError):  # ν does not suit the other rows, so these keep their values
                fits.append(rest._fit_pairs(X, np.where(held, -1, codes), weights * ~held))
                values[held] = rest._in_parts(X[held], self._by_class)
        self._calibration = calibrated(values, codes, weights)
        return fits

    def _fit_at_once(self, pairs: Pairs, X: Rows, weights: Vector, run: Run) -> None:
        raise NotImplementedError

    def _fit_in_turn(self, pairs: Pairs, fit_pair: Any, run: Run) -> None:
        """Fit the pairs that are left, one by one, until the time is over."""
        left = np.flatnonzero(pairs.stages == 0).tolist()
        small = len(left) > 2 and pairs.sizes.max() <= _SMALL_CLASS
        threaded = small and self.n_jobs is None and not self.verbose and not callable(self.kernel)
        if self.n_jobs is not None:
            effective_n_jobs(self.n_jobs)  # refuses a wrong one, also if no pair is left

        def fit(pair: tuple[int, int]) -> Fit | None:
            return fit_pair(pair) if run.remaining() > 0 else None

        if left and run.remaining() > 0:
            tasks = [(pairs.first[k], pairs.second[k]) for k in left]
            fits = side_by_side(fit, tasks) if threaded else each(fit, tasks, self.n_jobs)
            for k, found in zip(left, fits, strict=True):
                if found:
                    pairs.keep(k, found)
        if not pairs.stages.all():
            pairs.give_up()

    def _name(self, pair: tuple[int, int]) -> str:
        return problem_named(tuple(self.classes_[list(pair)].tolist()))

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
        K, ends = gram.values(X, columns), np.cumsum(self.n_support_).tolist()
        first, second = all_pairs(len(ends))
        members = map(slice, [0, *ends], ends)
        by_class = np.array([dual_coef[:, k] @ K[k] for k in members])
        return (by_class[first, second - 1] + by_class[second, first]).T

    def _votes(self, values: Matrix, *, break_ties: bool = True) -> Matrix:
        """Return each class's votes, plus a tie-breaker below ⅓ from its decision values."""
        (first, second), shape = all_pairs(len(self.classes_)), (len(values), len(self.classes_))
        starts = shape[1] * np.arange(len(values))[:, None]

        def tally(classes: Index, weights: Any = None) -> Any:
            return np.bincount((starts + classes).ravel(), weights, math.prod(shape)).reshape(shape)

        # A value of 0 is a vote for the second class in LIBSVM, and for the first in scikit-learn.
        if not break_ties:
            return tally(np.where(values > 0, first, second))
        votes = tally(np.where(values >= 0, first, second))
        sums = tally(first, values.ravel()) - tally(second, values.ravel())
        return votes + sums / (3 * (abs(sums) + 1))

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
        return self._decide(X, self._shaped)

    def _shaped(self, values: Matrix) -> Matrix:
        if len(self.classes_) == 2:
            return values[:, 0]
        return values if self.decision_function_shape == "ovo" else self._votes(values)

    def _by_class(self, values: Matrix) -> Matrix:
        return values if len(self.classes_) == 2 else self._votes(values)

    @continued(ONE_PER_ROW)
    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class that wins most pairs."""
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InputError('break_ties must be False when decision_function_shape is "ovo"')
        winners = self._decide(X, self._winners)
        return self.classes_[winners]

    def _winners(self, values: Matrix) -> Index:
        if len(self.classes_) == 2:
            return (values[:, 0] >= 0).astype(np.intp)
        return self._votes(values, break_ties=bool(self.break_ties)).argmax(axis=1)

    def _wants_probabilities(self) -> bool:
        return self.probability != "deprecated" and bool(self.probability)

    def _offers_probabilities(self) -> bool:
        if not self._wants_probabilities():
            raise AttributeError("predict_proba is not available when probability=False")
        return True

    @available_if(_offers_probabilities)
    def predict_proba(self, X: Any) -> Matrix:
        """Return the probability of each class. The likeliest need not be the one predicted.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix

        Returns
        -------
        ndarray of shape (n, classes)
        """
        check_is_fitted(self)
        if self._calibration is None:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False; fit again"
            )
        return self._calibration.predict_proba(self._decide(X, self._by_class))

    @available_if(_offers_probabilities)
    def predict_log_proba(self, X: Any) -> Matrix:
        """Return the logarithm of `predict_proba`, for the same X."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))


@continued(ONE_AGAINST_ONE, KERNEL)
class SVC(_OneAgainstOne):
    """C-support vector classification, one class against one.

    Parameters
    ----------
    C : float
        The cost of slack; ``math.inf`` is the hard margin.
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
        time_limit: float | None = None,
        warm_start: bool = False,
    ) -> None:
        keep_arguments(self, locals())

    def _fit_at_once(self, pairs: Pairs, X: Rows, weights: Vector, run: Run) -> None:
        if np.isfinite(C := as_cost(self.C, weights, Classification())):
            pairs.solve_small(X, C * weights, self._kernel, run, Classification())

    def _fit_two(self, X: Rows, y: Vector, weights: Vector, pair: tuple[int, int]) -> Fit:
        return self._fit(X, y, weights, Classification(), pair)


@continued(ONE_AGAINST_ONE, KERNEL)
class NuSVC(_OneAgainstOne):
    """ν-support vector classification, one class against one.

    Parameters
    ----------
    nu : float
        At least the share of margin errors, and at most the share of support vectors.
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
        time_limit: float | None = None,
        warm_start: bool = False,
    ) -> None:
        keep_arguments(self, locals())

    def _fit_at_once(self, pairs: Pairs, X: Rows, weights: Vector, run: Run) -> None:
        model, totals = NuClassification(self.nu), np.bincount(pairs.codes + 1, weights)[1:]
        if model.nu * (totals.min() + totals.max()) < _ROOM * totals.min():
            cost = as_cost(1, weights, model) * weights
            pairs.solve_small(X, cost, self._kernel, run, model)

    def _fit_two(self, X: Rows, y: Vector, weights: Vector, pair: tuple[int, int]) -> Fit:
        fit = self._fit(X, y, weights, NuClassification(self.nu), pair)
        if fit.rho and fit.rho > 0 and not cause(fit.certificate, "degenerate"):
            return fit.times(1 / fit.rho)  # as in scikit-learn, the margin becomes 1
        certificate = failed(fit.certificate, "degenerate") if fit.certificate else fit.certificate
        if len(self.classes_) > 2:  # the other pairs still decide, and the warning names this one
            return fit.emptied()._replace(certificate=certificate)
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
