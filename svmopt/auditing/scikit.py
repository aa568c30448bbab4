"""Read a fitted scikit-learn estimator."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import linear_model, svm
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from svmopt import estimators
from svmopt.arrays import Index, Rows, Vector, dense
from svmopt.auditing.expansions import Expansion, Training, audit_expansion, class_codes
from svmopt.auditing.linear import audit_linear
from svmopt.auditing.matching import point_numbers, same_to_rounding
from svmopt.auditing.report import Audit
from svmopt.checks.certificate import as_tolerance
from svmopt.chunks import is_dask
from svmopt.errors import InputError
from svmopt.estimators.arguments import kernel_for, row_weights
from svmopt.inputs import as_rows, as_vector
from svmopt.problem import check_kernel_fits

_KINDS = {
    "SVC": "c_svc",
    "NuSVC": "nu_svc",
    "SVR": "epsilon_svr",
    "NuSVR": "nu_svr",
    "OneClassSVM": "one_class",
}
_LINEAR = (
    svm.LinearSVC,
    svm.LinearSVR,
    estimators.LinearSVC,
    estimators.LinearSVR,
    linear_model.SGDClassifier,
)


def audit(model: Any, X: Any, y: Any = None, sample_weight: Any = None, tol: float = 1e-6) -> Audit:
    """Measure how far a fitted model is from the optimum of the problem that its library posed.

    Parameters
    ----------
    model : estimator
        Any of scikit-learn's or svmopt's seven SVMs, or an ``SGDClassifier`` with the hinge loss;
        also as the last step of a ``Pipeline``, or the best estimator of a search.
    X, y, sample_weight
        What it was fitted on. A one-class model needs no y.
    tol : float
        The largest relative gap and KKT residual to accept.

    Returns
    -------
    Audit
        With ``.ok`` true if the model is optimal for the data given.

    Raises
    ------
    InputError
        If the model is not supported, or the data lacks its support vectors.
    """
    tol = as_tolerance(tol)
    if is_dask(X):
        raise InputError("audit needs X in memory; pass X.compute(), or read certificates_")
    model, X = _unwrapped(model, X)
    kinds = [
        kind
        for name, kind in _KINDS.items()
        if isinstance(model, (getattr(svm, name), getattr(estimators, name)))
    ]
    if not kinds and not isinstance(model, _LINEAR):
        raise InputError(
            f"{type(model).__name__} is not supported; audit takes {', '.join(_KINDS)}, "
            "LinearSVC, LinearSVR and SGDClassifier"
        )
    _require_fitted(model)
    names = list(getattr(model, "feature_names_in_", []))
    if names and list(getattr(X, "columns", names)) != names:
        raise InputError(f"X must have the model's columns, in the same order: {names}")
    X = as_rows(X)
    if X.shape[1] != getattr(model, "n_features_in_", X.shape[1]):
        raise InputError(f"X has {X.shape[1]} features, but the model has {model.n_features_in_}")
    weights = row_weights(sample_weight, X.shape[0])
    y = None if kinds == ["one_class"] else _targets(model, y, len(weights))
    if not kinds:
        return audit_linear(model, X, y, weights, tol)

    expansion = _expansion(model, kinds[0])
    check_kernel_fits(expansion.kernel, X)
    numbers = _point_numbers(model, X, y, weights)
    # LIBSVM's ν ignores class weights.
    if kinds == ["c_svc"] or isinstance(model, estimators.NuSVC):
        codes = class_codes(y, model.classes_.tolist(), weights)
        weights = weights * model.class_weight_[codes]
    return audit_expansion(expansion, Training(X, y, weights, *numbers), tol)


def _require_fitted(model: Any) -> None:
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise InputError(f"this {type(model).__name__} is not fitted; fit it first") from None


def _unwrapped(model: Any, X: Any) -> tuple[Any, Any]:
    """Return the final estimator, and the data as it saw them."""
    if hasattr(model, "best_estimator_"):
        return _unwrapped(model.best_estimator_, X)
    if not isinstance(model, Pipeline):
        return model, X
    _require_fitted(model)
    for _, step in model.steps[:-1]:
        X = X if step is None or step == "passthrough" else step.transform(X)
    return _unwrapped(model[-1], X)


def _targets(model: Any, y: Any, n: int) -> Any:
    y = np.asarray(y) if is_dask(y) else y
    if y is None or np.size(y) != n or pd.isna(np.ravel(y)).any():
        raise InputError(f"y must hold a value for each of the {n} rows, with none missing")
    return np.ravel(y) if hasattr(model, "classes_") else as_vector("y", y, n)


def _expansion(model: Any, kind: str) -> Expansion:
    classes = model.classes_.tolist() if hasattr(model, "classes_") else []
    sign = -1 if len(classes) == 2 else 1  # of two classes, scikit-learn makes the second +1
    dual_coef = dense(model.dual_coef_) if len(model.support_) else np.zeros((1, 0))
    return Expansion(
        kind,
        kernel_for(model.kernel, model.degree, model._gamma, model.coef0),
        classes,
        model.n_support_,
        sign * dual_coef,
        sign * model.intercept_,
        **{name: getattr(model, name, 0.0) for name in ("C", "nu", "epsilon")},
        w=None if getattr(model, "_w", None) is None else sign * model._w,
    )


def _point_numbers(model: Any, X: Rows, y: Any, weights: Vector) -> tuple[Index, Index]:
    """Use the model's own row numbers where they fit the data, and otherwise find its vectors."""
    rows, support = np.arange(len(weights)), model.support_
    counted = (
        np.flatnonzero(weights)
        if isinstance(model, tuple(getattr(svm, name) for name in _KINDS))
        else rows
    )
    fits = support.max(initial=0) < len(counted)
    if not model.support_vectors_.shape[0]:  # a callable or precomputed kernel keeps none
        if not fits or (len(support) and len(rows) != model.shape_fit_[0]):
            raise InputError(
                "the data lacks the model's support vectors; give its training rows, in order"
            )
        return rows, counted[support]
    fits = fits and same_to_rounding(X[counted[support]], model.support_vectors_)
    if fits and hasattr(model, "classes_"):
        fits = np.array_equal(y[counted[support]], np.repeat(model.classes_, model.n_support_))
    return (rows, counted[support]) if fits else point_numbers(X, model.support_vectors_, None)
