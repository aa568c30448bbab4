"""The Gram matrix K of a data set, which is used in blocks and never held whole."""

from typing import TypeAlias

import numpy as np

from svmopt.base.arrays import Index, Rows
from svmopt.base.chunks import is_dask
from svmopt.gram.called import CalledGram
from svmopt.gram.centre import median, sample
from svmopt.gram.linear import LinearGram
from svmopt.gram.tiled import TiledGram
from svmopt.kernels import RBF, Kernel, Linear, Polynomial, Precomputed

__all__: list[str] = []

KernelGram: TypeAlias = TiledGram | CalledGram
Gram: TypeAlias = LinearGram | KernelGram


def gram_of(kernel: Kernel, X: Rows, present: Index, *, centred: bool = True) -> Gram:
    """Return the Gram matrix of X; only the rows in `present` decide how it is computed.

    With `centred`, linear features are moved to the origin. That changes only b, provided the
    intercept is free and ΣΔ = 0. A subclass of a kernel may have another formula, so it is called.
    """
    if type(kernel) is Linear:
        return linear_gram(X, present, centred=centred)
    if type(kernel) is RBF or type(kernel) is Polynomial:
        return TiledGram(kernel, X, present)
    return CalledGram(kernel, X)


def linear_gram(X: Rows, present: Index, *, centred: bool) -> LinearGram:
    """Return `gram_of` for the linear kernel."""
    centre = median(sample(X, present)) if centred else np.zeros(X.shape[1])
    if is_dask(X):
        from svmopt.gram.spread import DaskGram

        return DaskGram(X, centre)
    return LinearGram(X, centre)


def subset(kernel: Kernel, X: Rows, rows: Index) -> Rows:
    """Return the X of a problem on some of the rows."""
    if len(rows) == X.shape[0]:
        return X
    return X[np.ix_(rows, rows)] if isinstance(kernel, Precomputed) else X[rows]
