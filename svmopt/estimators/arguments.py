"""Turn scikit-learn's arguments into svmopt's values."""

import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import get_config
from sklearn.base import OutlierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from svmopt.base.arrays import Index, Rows, Vector, squared_norms
from svmopt.base.chunks import is_dask
from svmopt.base.errors import InputError
from svmopt.base.inputs import (
    as_rows,
    as_vector,
    as_weights,
    castable,
    choice,
    nonnegative,
    one_per,
)
from svmopt.gram.centre import median, sample, shifted
from svmopt.kernels import KERNELS, Kernel, Precomputed, kernel_named


def training_data(
    estimator: Any, X: Any, y: Any, sample_weight: Any, **checks: Any
) -> tuple[Rows, Any, Vector]:
    """Return X, y and the weights, and note the features on the estimator."""
    if is_dask(X):
        return _spread_data(estimator, X, y, sample_weight)
    X, y = castable("X", X), castable("y", y)
    if _is_plain(X, y) and (y is not None or isinstance(estimator, OutlierMixin)):
        # This is all that `validate_data` would do, in a tenth of a small fit's time.
        estimator.n_features_in_ = X.shape[1]
        vars(estimator).pop("feature_names_in_", None)
    else:
        data = _validated(estimator, X, y, **checks)
        X, y = (data, None) if y is None else data
    return as_rows(X), y, row_weights(sample_weight, X.shape[0])


def takes_objects(kernel: Any, X: Any) -> bool:
    """Say whether X is for a callable kernel alone to read, as it is no matrix of numbers."""
    if not callable(kernel):
        return False
    try:
        as_rows(X)
    except Exception:  # NumPy calls the objects' own methods, which are anyone's code
        return True
    return False


def _spread_data(estimator: Any, X: Any, y: Any, sample_weight: Any) -> tuple[Rows, Any, Vector]:
    """Leave a Dask X on its workers; scikit-learn's own check would gather it."""
    if hasattr(estimator, "kernel") or getattr(estimator, "penalty", "l2") != "l2":
        raise InputError('a Dask X needs LinearSVC with penalty="l2", or LinearSVR')
    X, y = as_rows(X), validate_data(estimator, y=castable("y", np.asarray(y)))
    y = one_per("y", y, X.shape[0], "row of X")
    validate_data(estimator, X, skip_check_array=True)
    return X, y, row_weights(sample_weight, len(y))


def new_data(estimator: Any, X: Any) -> Rows:
    """Return X, checked against the features that the estimator was fitted on."""
    if is_dask(X) and not hasattr(estimator, "kernel"):
        return validate_data(estimator, as_rows(X), skip_check_array=True, reset=False)
    X = castable("X", X)
    return as_rows(_validated(estimator, X, reset=False, skip_check_array=_is_plain(X)))


def _validated(estimator: Any, X: Any, *y: Any, **checks: Any) -> Any:
    try:
        return validate_data(estimator, X, *y, accept_sparse="csr", dtype=np.float64, **checks)
    except np.exceptions.DTypePromotionError:  # dates beside numbers
        return validate_data(estimator, as_rows(X), *y, accept_sparse="csr", **checks)


def _is_plain(X: Any, y: Any = None) -> bool:
    """Say whether scikit-learn's checks would pass X and y as they are."""
    if type(X) is not np.ndarray or X.dtype != np.float64 or X.ndim != 2 or not X.size:
        return False
    labels = type(y) is np.ndarray and y.shape == (len(X),) and y.dtype.kind in "biuf"
    return bool((y is None or (labels and np.isfinite(y).all())) and np.isfinite(X).all())


def row_weights(sample_weight: Any, n: int) -> Vector:
    """Return a weight per row; a single number is every row's."""
    if sample_weight is None:
        return as_weights(None, n)
    if isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(n, sample_weight)
    weights = as_vector("sample_weight", np.asanyarray(sample_weight), n)
    if weights.max() <= 0:  # it opens as scikit-learn's error does
        raise InputError(
            "Invalid input - all samples have zero or negative weights. "
            "No sample weight may be negative, and at least one must be positive"
        )
    return as_weights(weights, n)


def class_labels(y: Any, weights: Vector, class_weight: Any) -> tuple[NDArray[Any], Index, Vector]:
    """Return the classes, each row's class or −1 if it is absent, and each class's weight."""
    if not _few_whole_numbers(y):
        check_classification_targets(y)  # this is slow
    present, codes = weights > 0, np.full(len(y), -1)
    classes, codes[present] = np.unique(y[present], return_inverse=True)
    if len(classes) < 2:
        raise InputError(
            "the rows of positive weight hold one class; at least two classes are needed"
        )
    if class_weight is None:
        return classes, codes, np.ones(len(classes))
    if not (class_weight == "balanced" or isinstance(class_weight, dict)):
        raise InputError(f'class_weight must be a dict, "balanced" or None, not {class_weight!r}')
    factors = compute_class_weight(
        class_weight, classes=classes, y=y[present], sample_weight=weights[present]
    )
    if not (np.isfinite(factors) & (factors > 0)).all():
        raise InputError("each class_weight must be positive; to leave a class out, drop its rows")
    return classes, codes, factors


def _few_whole_numbers(y: Any) -> bool:
    """Say whether scikit-learn would take y for classes, and without a warning."""
    if y.dtype.kind not in "biuf":
        return False
    labels, most = y.astype(float), len(y) / 2 - 1
    low, high = labels.min(), labels.max()
    return bool(
        -len(y) <= low <= len(y) and high <= low + most and (labels.round() == labels).all()
    )


@np.errstate(all="ignore")
def gamma_for(gamma: Any, X: Rows, weights: Vector) -> float:
    """Return gamma as a number. "scale" is 1/(d·variance), with a weight of k as k copies."""
    if not isinstance(gamma, str):
        return nonnegative("gamma", gamma)
    d = X.shape[1]
    if choice("gamma", gamma, "scale", "auto") == "auto":
        return 1 / d
    rows = np.flatnonzero(weights)
    centre, shares = median(sample(X, rows)), weights / weights.max()
    shares /= shares.sum()
    X = shifted(X, centre)  # so that the squares below do not cancel
    means = shares @ X
    within, levels = (shares * squared_norms(X)).sum() - (means**2).sum(), means + centre
    variance = within / d + ((levels - levels.sum() / d) ** 2).sum() / d  # and between the columns
    if variance > 0 and np.isinf(1 / (d * variance)):
        raise InputError('X varies too little for gamma="scale" in float64; scale it up')
    return float(1 / (d * variance)) if variance > 0 else 1.0


def kernel_for(name: Any, degree: Any, gamma: float, coef0: Any) -> Kernel:
    """Return the kernel that scikit-learn's parameters describe."""
    if callable(name) or isinstance(name, Precomputed):
        return name
    return kernel_named(choice("kernel", name, *KERNELS), degree=degree, gamma=gamma, coef0=coef0)


def most_steps(max_iter: Any) -> float:
    """Return the limit on a solver's stages; −1 is none."""
    if not isinstance(max_iter, numbers.Integral) or int(max_iter) < -1:
        raise InputError(f"max_iter must be a whole number, or -1 for no limit, not {max_iter!r}")
    return math.inf if max_iter == -1 else int(max_iter)


def like(X: Rows, values: Any) -> Rows:
    """Return a fitted attribute as scikit-learn does: sparse if X was."""
    return as_sparse(values) if sparse.issparse(X) else values


def as_sparse(values: Any) -> Rows:
    """Return CSR rows in the class that scikit-learn is set to give; before 1.9, a matrix."""
    is_array = get_config().get("sparse_interface") == "sparray"
    return sparse.csr_array(values) if is_array else sparse.csr_matrix(values)


def keep_arguments(estimator: Any, arguments: dict[str, Any]) -> None:
    """Store a constructor's ``locals()`` unchanged, as scikit-learn requires."""
    vars(estimator).update({name: value for name, value in arguments.items() if name != "self"})
