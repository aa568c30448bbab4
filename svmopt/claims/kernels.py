"""Test that a function is a kernel, and that a feature map reproduces it."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from svmopt.base.arrays import Matrix, dense
from svmopt.base.errors import InputError
from svmopt.claims.search import Case, Inconclusive, cases, search
from svmopt.claims.verdict import Verdict
from svmopt.kernels import kernel_matrix

_NOISE = 1e-9  # of √(k(x, x)·k(z, z)): far above rounding, and below any real fault
_SINGLE_NOISE = 1e-5  # the same for a kernel that answers in float32
_SPACINGS = (1, 1, 1 / 2, 1 / 4, 1 / 16)  # on whole numbers alone, a narrow kernel looks valid
_MOST_FEATURES = 8  # that a feature map may insist on


def check_kernel(
    k: Callable[[Matrix, Matrix], Any],
    feature_map: Callable[[Matrix], Any] | None = None,
    *,
    features: int | None = None,
) -> Verdict:
    """Search for points on which a function is not a valid kernel, or differs from a feature map.

    Parameters
    ----------
    k : callable
        ``k(X, Z)`` returns the matrix of values. It must be symmetric and positive semidefinite.
    feature_map : callable, optional
        Takes X and returns a row of features per point, whose inner products should equal k.
    features : int, optional
        The number of columns of X. By default 1 to 3; but if the functions fail on one column,
        the least number that they accept.

    Returns
    -------
    Verdict
        A counterexample's ``.values`` hold the kernel's matrix and what contradicts it.
    """

    def matrices(X: Matrix) -> tuple[Matrix, Matrix | None]:
        K = kernel_matrix(k, X.copy(), X.copy())
        if feature_map is None:
            return K, None
        Phi = dense(feature_map(X.copy())).astype(float)
        if Phi.ndim != 2 or len(Phi) != len(X):
            raise InputError(
                f"the feature map must return a row per point, not the shape {Phi.shape}"
            )
        return K, Phi @ Phi.T

    def test(case: Case) -> dict[str, Any] | None:
        X = case.X
        with np.errstate(all="ignore"):
            raw = dense(k(X.copy(), X.copy()))
            noise = _SINGLE_NOISE if raw.dtype == np.float32 else _NOISE
            if not np.isfinite(raw).all():
                raise Inconclusive("the kernel is NaN or infinite on some points")
            K, products = matrices(X)
            by_row = np.vstack([kernel_matrix(k, x[None].copy(), X.copy()) for x in X])
        lengths = np.sqrt(np.where(K.diagonal() != 0, abs(K.diagonal()), abs(K).max() or 1))
        unit = np.outer(lengths, lengths)
        rivals = {"its transpose": K.T, "one row at a time": by_row, "feature map": products}
        for name, rival in rivals.items():
            if rival is not None and not (abs(K - rival) <= noise * unit).all():
                return {"kernel": K, name: rival}
        if np.linalg.eigvalsh(K / unit)[0] < -noise:
            return {"kernel": K, "least eigenvalue": np.linalg.eigvalsh(K)[0]}
        return None

    width = features or _least_width(matrices)
    fixed = features is not None or width > 1
    whole = zip(cases(features=[width]) if fixed else cases(), itertools.cycle(_SPACINGS))
    spaced = (case._replace(X=case.X * spacing) for case, spacing in whole)
    return search(test, spaced, labelled=False, fixed=fixed)


def _least_width(matrices: Callable[[Matrix], Any]) -> int:
    """Return the least number of columns that does not break the user's functions."""
    for width in range(1, _MOST_FEATURES):
        try:
            matrices(np.arange(1.0, 3 * width + 1).reshape(3, width))
        except InputError:
            return width
        except (IndexError, ValueError):
            continue
        return width
    return _MOST_FEATURES
