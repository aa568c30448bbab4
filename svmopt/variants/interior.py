"""Where SMO crawls, as on a few features, Clarabel finds which multipliers sit at a bound."""

import numpy as np
from scipy import sparse

from svmopt.base.arrays import Rows, lower_median
from svmopt.gram.factor import low_rank_features
from svmopt.programs.cones import Cone
from svmopt.programs.conic import Conic, solved
from svmopt.programs.refusals import MAX_ENTRIES
from svmopt.solvers.run import Run
from svmopt.solvers.smo.general import Iterate
from svmopt.variants.dual import KernelDual
from svmopt.variants.spaces import Space

_ACCURACY = 1e-11  # so that a multiplier at its bound is far nearer to it than one that is not


def entries_per_row(space: Space) -> float:
    """Return the entries in an average row of a linear space."""
    return (space.X.nnz if sparse.issparse(space.X) else space.X.size) / space.n


def explicit_features(dual: KernelDual) -> Rows | None:
    """Return each multiplier's vector, with ΨΨᵀ = K; None if they have too many entries."""
    parts, qp = [dual.features], dual.qp
    for k, M in dual.on_atoms.items():
        space, (values, vectors) = qp.traced.spaces[k], np.linalg.eigh(qp.penalties[k].B)
        root = sparse.csr_array(vectors * np.sqrt(values.clip(0)))
        most = MAX_ENTRIES / max(M.nnz * root.nnz / root.shape[0], 1)
        if space.is_linear:
            Phi = space.X if entries_per_row(space) <= most else None
        else:
            Phi = low_rank_features(space.gram, np.arange(space.n), int(min(most, space.n + 1)))
        if Phi is None:
            return None
        parts.append(M @ sparse.kron(root, qp.traced.on_rows[k] @ Phi, "csr"))
    Psi = sparse.hstack(parts, format="csc")
    return Psi[:, np.diff(Psi.indptr) > 0]


def interior_start(dual: KernelDual, Psi: Rows, run: Run) -> Iterate | None:
    """Solve the dual in β and v = Ψᵀβ, and put on its bound each β that belongs there."""
    general, signed, (m, r) = dual.general, dual.general.signed, Psi.shape
    groups = sparse.csr_array((np.ones(m), (signed.group, np.arange(m))))
    low, high = np.isfinite(general.least), np.isfinite(general.most)
    identity = sparse.eye_array(m, format="csr")
    blocks = [general.E, groups, Psi.T, -identity[low], identity[high]]
    A = sparse.block_array(
        [[M, -sparse.eye_array(r) if k == 2 else None] for k, M in enumerate(blocks)]
    )
    b = np.concatenate(
        [-general.e, np.zeros(signed.groups + r), -general.least[low], general.most[high]]
    )
    inequalities = int(low.sum() + high.sum())
    cones = [Cone("zero")] * (len(b) - inequalities) + [Cone("nonneg")] * inequalities
    P = sparse.csr_array(sparse.diags_array(np.append(signed.ridge, np.ones(r))))
    data = Conic(P, np.append(-signed.targets, np.zeros(r)), sparse.csr_array(A), b, cones)
    try:
        found = solved(data, _ACCURACY, max(run.remaining(), 0))
    except TimeoutError:
        return None
    if found.status.endswith("Infeasible") or not np.isfinite([*found.x, *found.z]).all():
        return None

    # A bound holds if β is nearer to it, among the distances, than its gradient is to 0.
    distances, gradients = found.s[len(b) - inequalities :], found.z[len(b) - inequalities :]
    unit = lower_median(abs(signed.targets[signed.targets != 0])) or 1.0
    holds = np.split(distances / abs(found.x[: m - 1]).max() < gradients / unit, [low.sum()])
    beta = found.x[:m].clip(general.least, general.most)
    for finite, held, bound in zip((low, high), holds, (general.least, general.most), strict=True):
        beta[np.flatnonzero(finite)[held]] = bound[finite][held]
    return Iterate(dual.feasible(beta), np.zeros(signed.groups), -found.z[: len(general.e)])
