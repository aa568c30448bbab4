"""The weighted Gram matrix of the features, XᵀDX with D = diag(weights)."""

import functools
import operator
from itertools import pairwise

import numpy as np
from scipy import sparse

from svmopt.base.arrays import Index, Matrix, Rows, Vector
from svmopt.base.compiling import cached_njit
from svmopt.base.threads import checkpoint

_WORK_PER_CALL = 5e7  # scattered additions between checkpoints: tenths of a second


def weighted_gram(X: Rows, weights: Vector, panel: int | None = None) -> Matrix:
    """Return XᵀDX for weights that are not negative.

    A dense X is copied to be scaled: `panel` rows at a time, or else all at once.
    """
    if sparse.issparse(X):
        return _sparse(X.tocsr(), weights)
    cuts = range(panel, len(X), panel) if panel else []
    products = (_dense(X[i:j], weights[i:j]) for i, j in pairwise([0, *cuts, len(X)]))
    return functools.reduce(operator.iadd, products)


def _dense(X: Matrix, weights: Vector) -> Matrix:
    checkpoint()
    scaled = X * np.sqrt(weights)[:, None]
    return np.dot(scaled.T, scaled)


def _sparse(X: Rows, weights: Vector) -> Matrix:
    half = np.zeros((X.shape[1], X.shape[1]))
    work = np.cumsum(np.diff(X.indptr) ** 2.0 / 2)
    cuts = np.flatnonzero(np.diff(np.floor(work / _WORK_PER_CALL))) + 1
    for i, j in pairwise([0, *cuts, len(weights)]):
        checkpoint()
        _add_pairs(X.data, X.indices, X.indptr[i:], weights[i:j], half)
    return half + half.T


@cached_njit(nogil=True, error_model="numpy", _nrt=False)
def _add_pairs(
    values: Vector, columns: Index, starts: Index, weights: Vector, half: Matrix
) -> None:
    """Add the product of each pair of entries in a row once, and half of each square."""
    for i in range(len(weights)):
        first, last = np.uint64(starts[i]), np.uint64(starts[i + 1])
        for k in range(first, last):
            j, scaled = np.uint64(columns[k]), weights[i] * values[k]
            for other in range(first, k):
                half[j, np.uint64(columns[other])] += scaled * values[other]
            half[j, j] += scaled * values[k] / 2
