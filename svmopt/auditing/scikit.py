"""Read a fitted scikit-learn estimator."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn import linear_model, svm

from svmopt import estimators
from svmopt.auditing.expansions import Expansion, Training, audit_expansion, class_codes
from svmopt.auditing.linear import audit_linear
from svmopt.auditing.matching import point_numbers, same_to_rounding
from svmopt.auditing.pipelines import require_fitted, rounding_noise, transformed, unwrapped
from svmopt.auditing.report import Audit
from svmopt.base.arrays import Index, Rows, Vector, dense
from svmopt.base.chunks import is_dask
from svmopt.base.errors import InputError
from svmopt.base.inputs import as_rows, as_targets, as_tolerance, castable, refuse_program
from svmopt.estimators.arguments import kernel_for, row_weights, takes_objects
from svmopt.kernels import check_kernel_fits, kernel_matrix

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
    refuse_program(model, "a fitted estimator")
    tol = as_tolerance(tol)
    if is_dask(X):
        raise InputError("audit needs X in memory; pass X.compute(), or read certificates_")
    steps, model = unwrapped(model)
    kinds = [
        kind
        for name, kind in _KINDS.items()
        if isinstance(model, (getattr(svm, name), getattr(estimators, name)))
    ]
    if isinstance(model, estimators.VariantClassifier | estimators.VariantRegressor):
        raise InputError(
            f"audit does not take a {type(model).__name__}, which keeps its whole problem; read "
            "model.certificates_, or call certify(model.solution_)"
        )
    if not kinds and not isinstance(model, _LINEAR):
        raise InputError(
            f"{type(model).__name__} is not supported; audit takes {', '.join(_KINDS)}, "
            "LinearSVC, LinearSVR and SGDClassifier"
        )
    require_fitted(model)
    given, X = X, transformed(steps, X)
    names = list(getattr(model, "feature_names_in_", []))
    if names and list(getattr(X, "columns", names)) != names:
        raise InputError(f"X must have the model's columns, in the same order: {names}")
    objects = takes_objects(getattr(model, "kernel", None), X)
    X = kernel_matrix(model.kernel, X, X) if objects else as_rows(X)
    if X.shape[1] != getattr(model, "n_features_in_", X.shape[1]):
        raise InputError(f"X has {X.shape[1]} features, but the model has {model.n_features_in_}")
    weights = row_weights(sample_weight, X.shape[0])
    y = None if kinds == ["one_class"] else _targets(model, y, len(weights))
    if not kinds:
        return audit_linear(model, X, y, weights, tol)

    if kinds[0].endswith("svc"):
        classes = model.classes_.tolist()
        codes = class_codes(y, classes, weights)
        if len(model.n_support_) != len(classes):
            raise InputError(
                "the model was fitted with a class of weight 0, which scikit-learn leaves out of "
                "its coefficients but not of classes_; drop that class's rows and fit again"
            )
    expansion, order = _expansion(model, kinds[0], "precomputed" if objects else model.kernel)
    check_kernel_fits(expansion.kernel, X)

    def noise() -> Vector | None:
        return rounding_noise(steps, given, y, X.shape[1]) if steps else None

    numbers = _point_numbers(model, order, X, y, weights, noise)
    # LIBSVM's ν ignores class weights.
    if kinds == ["c_svc"] or isinstance(model, estimators.NuSVC):
        weights = weights * model.class_weight_[codes]
    report = audit_expansion(expansion, Training(X, y, weights, *numbers), tol)
    if report.ok:
        _require_numbers_in_use(model)
    return report


def _require_numbers_in_use(model: Any) -> None:
    """Refuse one of scikit-learn's models if the copies that it predicts by have been changed."""
    if not type(model).predict.__module__.startswith("sklearn."):
        return
    sign = -1 if len(getattr(model, "classes_", ())) == 2 else 1
    for name in ("dual_coef_", "intercept_"):
        if not np.array_equal(
            sign * dense(getattr(model, name)), dense(getattr(model, f"_{name}"))
        ):
            raise InputError(f"the model predicts by _{name}, which differs from its {name}")


def _targets(model: Any, y: Any, n: int) -> Any:
    try:
        values = np.ravel(np.asarray(y))
    except ValueError:  # rows of several lengths
        values = np.empty(0)
    if len(values) != n or pd.isna(castable("y", values)).any():
        raise InputError(f"y must hold a value for each of the {n} rows, with none missing")
    return values if hasattr(model, "classes_") else as_targets(values, n)


def _expansion(model: Any, kind: str, kernel: Any) -> tuple[Expansion, Index]:
    """Return the model in LIBSVM's shape, and the order that puts its vectors class by class."""
    classes = model.classes_.tolist() if hasattr(model, "classes_") else []
    sign = -1 if len(classes) == 2 else 1  # of two classes, scikit-learn makes the second +1
    none = np.zeros((max(len(classes) - 1, 1), 0))
    dual_coef = dense(model.dual_coef_) if len(model.support_) else none
    # Of two classes, Intel's extension leaves the vectors in the order of the data.
    order = np.argsort((dual_coef[0] > 0) & (len(classes) == 2), kind="stable")
    return Expansion(
        kind,
        kernel_for(kernel, model.degree, model._gamma, model.coef0),
        classes,
        model.n_support_,
        sign * dual_coef[:, order],
        sign * model.intercept_,
        **{name: getattr(model, name, 0.0) for name in ("C", "nu", "epsilon")},
        w=None if getattr(model, "_w", None) is None else sign * model._w,
    ), order


def _point_numbers(
    model: Any, order: Index, X: Rows, y: Any, weights: Vector, noise: Callable[[], Vector | None]
) -> tuple[Index, Index]:
    """Use the model's own row numbers where they fit the data, and otherwise find its vectors."""
    rows, support = np.arange(len(weights)), model.support_[order].astype(np.intp)
    # LIBSVM counts just the rows of positive weight; svmopt and Intel's extension count them all.
    libsvm = isinstance(model, tuple(getattr(svm, name) for name in _KINDS))
    countings = [np.flatnonzero(weights), rows] if libsvm and not weights.all() else [rows]
    places = [counted[support] for counted in countings if support.max(initial=0) < len(counted)]
    if not model.support_vectors_.shape[0]:  # a callable or precomputed kernel keeps none
        if not places or (len(support) and len(rows) != model.shape_fit_[0]):
            raise InputError(
                "the data lacks the model's support vectors; give its training rows, in order"
            )
        return rows, places[0]
    vectors = model.support_vectors_[order]
    if hasattr(model, "classes_"):
        labels = np.repeat(model.classes_, model.n_support_)
        places = [at for at in places if np.array_equal(y[at], labels)]
    for at in places:
        if same_to_rounding(X[at], vectors) or same_to_rounding(X[at], vectors, noise()):
            return rows, at
    return point_numbers(X, vectors, None)
