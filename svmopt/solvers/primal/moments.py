"""The Hessian of a sum of losses: Σ cᵢ·(φᵢ, 1)(φᵢ, 1)ᵀ, with cᵢ the curvature of row i's loss."""

import numpy as np

from svmopt.base.arrays import Matrix, Vector
from svmopt.gram import LinearGram
from svmopt.gram.weighted import weighted_gram

_BLOCK = 2**19  # entries of X taken at a time, so that X is never copied and Ctrl-C is soon heard


def hessian(gram: LinearGram, curvature: Vector) -> Matrix:
    """Return the Hessian in (w, b), where b comes last."""
    rows, H = np.flatnonzero(curvature), np.zeros((gram.d + 1, gram.d + 1))
    entries = gram.features().nnz / gram.n if gram.is_sparse else gram.d
    size = int(_BLOCK / max(entries, 1)) + 1
    for part in (rows[k : k + size] for k in range(0, len(rows), size)):
        phi, c = gram.features(part), curvature[part]
        H[:-1, :-1] += weighted_gram(phi, c)
        H[-1, :-1] += c @ phi
    H[-1, -1] = curvature.sum()
    H[:, -1] = H[-1]
    return H
