"""Copy a fitted model into scikit-learn's own class, as exporters know just those."""

from copy import copy, deepcopy
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import svm

from svmopt.base.arrays import Matrix, Rows, dense
from svmopt.base.errors import InputError
from svmopt.kernels import Linear, name_of, parameters_of

_LIBLINEAR = "LinearSVC", "LinearSVR"
_LIBSVM = "SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"
_OTHER_MEANING = {"tol", "max_iter", "probability"}  # of these parameters, there and here
_FITTED = (
    "classes_",
    "class_weight_",
    "feature_names_in_",
    "fit_status_",
    "intercept_",
    "n_features_in_",
    "n_iter_",
    "offset_",
)
_SAME = 1e-6  # of the largest |f − b|: by so much the copy's decision values may differ
_ROUNDED = 1e-12  # of the largest |f|: and by so much more, from adding b
_COMPARED = 200  # support vectors at which the two are compared


def as_scikit_learn(model: Any) -> Any:
    """Return scikit-learn's estimator of the same name, with the model's fitted numbers."""
    name = next(x.__name__ for x in type(model).__mro__ if x.__name__ in _LIBLINEAR + _LIBSVM)
    twin = getattr(svm, name)() if name in _LIBLINEAR else _fitted_on_nothing(name, model)
    shared = twin.get_params().keys() - _OTHER_MEANING
    twin.set_params(**{key: x for key, x in model.get_params(deep=False).items() if key in shared})
    vars(twin).pop("n_features_in_", None)
    vars(twin).update(
        {key: deepcopy(getattr(model, key)) for key in _FITTED if hasattr(model, key)}
    )
    if name in _LIBLINEAR:
        twin.coef_ = np.array(dense(model.coef_))
        return twin
    _copy_expansion(model, twin)
    _copy_kernel(model, twin)
    if model._w is not None:
        _refuse_other_values(model, twin)
    return twin


def _fitted_on_nothing(name: str, model: Any) -> Any:
    """Fit two rows, which sets the private attributes of the installed version."""
    X = sparse.csr_matrix(np.eye(2)) if _is_sparse(model) else np.eye(2)
    return getattr(svm, name)(kernel="linear").fit(X, [0, 1])


def _is_sparse(model: Any) -> bool:
    named = name_of(model._kernel) not in (None, "precomputed")
    return named and sparse.issparse(model.support_vectors_)


def _copy_expansion(model: Any, twin: Any) -> None:
    """Set the support vectors and their coefficients, also with LIBSVM's signs."""
    coef = np.array(dense(model.dual_coef_), order="C")
    sign = -1 if len(getattr(model, "classes_", ())) == 2 else 1
    if _is_sparse(model):
        twin.support_vectors_ = vectors = sparse.csr_matrix(model.support_vectors_, copy=True)
        vectors.indices, vectors.indptr = (
            x.astype(np.int32) for x in (vectors.indices, vectors.indptr)
        )
        twin.dual_coef_ = _with_every_entry(coef)
    else:
        twin.support_vectors_ = np.array(dense(model.support_vectors_), order="C")
        twin.dual_coef_ = coef
    twin._dual_coef_, twin._intercept_ = sign * twin.dual_coef_, sign * twin.intercept_
    twin.support_, twin.shape_fit_ = model.support_.copy(), model.shape_fit_
    twin._n_support = np.resize(model.n_support_, max(2, len(model.n_support_)))


def _with_every_entry(coef: Matrix) -> Rows:
    """Keep the zeros too, as LIBSVM reads the entries as a dense table."""
    full = sparse.csr_matrix(np.ones_like(coef))
    full.data = coef.ravel()
    return full


def _copy_kernel(model: Any, twin: Any) -> None:
    """Name the kernel. One with no name is called on the rows that scikit-learn has kept."""
    name, twin._gamma = name_of(model._kernel), getattr(model._kernel, "gamma", 0.0)
    if model._objects is not None:
        twin._BaseLibSVM__Xfit = deepcopy(model._objects)
    elif name is None:
        twin._BaseLibSVM__Xfit, twin.support_vectors_ = model._vectors.copy(), np.empty((0, 0))
        twin.support_ = np.arange(len(model.support_), dtype=np.int32)
        twin.shape_fit_ = model._vectors.shape
    else:
        twin.set_params(kernel=name, **{x: getattr(model._kernel, x) for x in parameters_of(name)})


def _refuse_other_values(model: Any, twin: Any) -> None:
    """Raise if the sum over support vectors is not the w by which the model predicts."""
    if not len(model.support_):
        return
    rows = model._vectors[:: len(model.support_) // _COMPARED + 1]
    bare = copy(twin)  # that gives a value for each problem, and takes rows without names
    vars(bare).pop("feature_names_in_", None)
    vars(bare)["decision_function_shape"] = "ovo"
    ours = model._values(rows).reshape(rows.shape[0], -1)
    theirs = getattr(bare, "decision_function", bare.predict)(rows).reshape(ours.shape)
    allowed = _SAME * abs(ours - model.intercept_).max() + _ROUNDED * abs(ours).max()
    if not abs(ours - theirs).max() <= allowed:
        other = "LinearSVC or LinearSVR" if type(model._kernel) is Linear else "a lower degree"
        raise InputError(
            "this model predicts by its w, which scikit-learn's sum over support vectors would "
            f"miss by {abs(ours - theirs).max():.2g}; standardise the columns, or use {other}"
        )
