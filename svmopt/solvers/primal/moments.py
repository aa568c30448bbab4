"""The Hessian of a sum of losses: Σ cᵢ·(φᵢ, 1)(φᵢ, 1)ᵀ, with cᵢ the curvature of row i's loss."""

import numpy as np
from scipy import sparse

from svmopt.base.arrays import Index, Matrix, Rows, Vector
from svmopt.base.compiling import cached_njit
from svmopt.base.threads import checkpoint
from svmopt.gram import LinearGram

_BLOCK = 2**19  # entries of X taken at a time, so that X is never copied and Ctrl-C is soon heard


def hessian(gram: LinearGram, curvature: Vector) -> Matrix:
    """Return the Hessian in (w, b), where b comes last."""
    rows, H = np.flatnonzero(curvature), np.zeros((gram.d + 1, gram.d + 1))
    entries = gram.features().nnz / gram.n if gram.is_sparse else gram.d
    size = int(_BLOCK / max(entries, 1)) + 1
    for part in (rows[k : k + size] for k in range(0, len(rows), size)):
        checkpoint()
        phi, c = gram.features(part), curvature[part]
        H[:-1, :-1] += second_moments(phi, c)
        H[-1] += np.append(c @ phi, c.sum())
    H[:, -1] = H[-1]
    return H


def second_moments(X: Rows, weights: Vector) -> Matrix:
    """Return Xᵀ·diag(weights)·X, for weights that are not negative."""
    if not sparse.issparse(X):
        scaled = X * np.sqrt(weights)[:, None]
        return scaled.T @ scaled
    X, half = X.tocsr(), np.zeros((X.shape[1], X.shape[1]))
    _add_pairs(X.data, X.indices, X.indptr, weights, half)
    return half + half.T


@cached_njit(nogil=True, _nrt=False, error_model="numpy")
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
