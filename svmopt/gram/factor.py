"""Features for a kernel matrix of low numerical rank, as a smooth kernel has on a few columns."""

import numpy as np

from svmopt.base.arrays import EPSILON, Index, Matrix
from svmopt.base.threads import checkpoint
from svmopt.gram.interface import Gram

_LEFT = 32 * EPSILON  # of a diagonal entry: what the rounding of the earlier columns may leave


def low_rank_features(gram: Gram, rows: Index, most: int) -> Matrix | None:
    """Return Φ with ΦΦᵀ = K on the given rows, or None if it needs `most` columns or more.

    This is pivoted Cholesky, which computes one column of K for each of Φ.
    """
    diagonal = gram.diagonal[rows]
    left, L = diagonal.copy(), np.zeros((most, len(rows)))
    for k in range(most):
        checkpoint()
        i = int(np.argmax(left))
        if not left[i] > 0:
            Phi = np.zeros((gram.n, max(k, 1)))
            Phi[rows] = L[: max(k, 1)].T
            return Phi
        L[k] = (gram.block(rows[i : i + 1], rows)[0] - L[:k, i] @ L[:k]) / np.sqrt(left[i])
        left -= L[k] ** 2
        left[i] = 0
        left[left <= _LEFT * diagonal] = 0
    return None
