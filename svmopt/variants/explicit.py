"""Explicit features for a variant's multipliers, where few will do."""

import numpy as np
from scipy import sparse

from svmopt.base.arrays import EPSILON, Rows
from svmopt.gram.factor import low_rank_features
from svmopt.solvers.run import MAX_INTERIOR_FEATURES
from svmopt.variants.dual import KernelDual

_MOST_ENTRIES = 30_000_000  # each takes about 50 bytes on its way through the interior point


def explicit_features(dual: KernelDual) -> Rows | None:
    """Return each multiplier's vector, with ΨΨᵀ = K; None if there are too many features."""
    parts, qp = [dual.features], dual.qp
    room = MAX_INTERIOR_FEATURES - dual.features.shape[1] - len(dual.general.e)
    for k, M in dual.on_atoms.items():
        space, (values, vectors) = qp.traced.spaces[k], np.linalg.eigh(qp.penalties[k].B)
        kept = values > len(values) * EPSILON * values[-1]
        root = sparse.csr_array(vectors[:, kept] * np.sqrt(values[kept]))
        per_row = _MOST_ENTRIES / max(M.nnz * root.nnz / root.shape[0], space.n)
        widest = room // root.shape[1]
        if space.is_linear:
            fits = space.X.size <= per_row * space.n and space.X.shape[1] <= widest
            Phi = space.X if fits else None
        else:
            most = max(int(min(per_row, widest, space.n + 1)), 0)
            Phi = low_rank_features(space.gram, np.arange(space.n), most)
        if Phi is None:
            return None
        parts.append(M @ sparse.kron(root, qp.traced.on_rows[k] @ Phi, "csr"))
        room -= parts[-1].shape[1]
    return sparse.hstack(parts, format="csr")
