"""The matrices of quadratic forms: test them, whatever psd_wrap claims, and factor them."""

import math
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.quad_form import QuadForm
from scipy import sparse
from scipy.linalg import lapack

from svmopt.base.arrays import EPSILON, Rows
from svmopt.base.errors import NotConvexError
from svmopt.programs.checker import WITHIN_ROUNDING
from svmopt.programs.cones import unit_diagonal
from svmopt.programs.expressions import nodes, roots, short
from svmopt.programs.membership import MAX_COUPLED_ROWS, coupled_blocks, semidefinite_within

_CLEARLY_DEFINITE = 1e-6  # of the diagonal: a pivot on which a factor's rounding has no bearing
_SPARSE_ROW = 50  # pairs in an average row, up to which a line for each beats a dense factor


def forms_in_cones(program: cp.Problem) -> set[int]:
    """Return the ids of the quadratic forms that must be factored, as P cannot hold them."""
    curved = (node for node in nodes(program.objective.args) if not isinstance(node, AffAtom))
    tops = [arg for part in (*curved, *program.constraints) for arg in part.args]
    return {id(node) for node in nodes(tops) if _is_form(node)}


def convexity(program: cp.Problem) -> float:
    """Return the rounding that the quadratic forms need to be convex, or raise NotConvexError."""
    needed, factored = 0.0, forms_in_cones(program)
    for node in filter(_is_form, nodes(roots(program))):
        needed = max(needed, _rounding(node, M := _matrix(node)))
        if id(node) in factored and _factor(M)[1] < _CLEARLY_DEFINITE:
            needed = WITHIN_ROUNDING
    return needed


def as_squares(form: Any, x: Any) -> Any:
    """Return a form in x as a sum of squares. CVXPY's own factor drops the pivots under 2e-10."""
    if (F := _dominant_factor(M := _matrix(form))) is None:
        _rounding(form, M)
        F = _factor(M)[0]
    squares = cp.sum_squares(F @ cp.vec(x, order="F"))
    return squares if form.is_atom_convex() else -squares


def _dominant_factor(M: Rows) -> Rows | None:
    """Return a sparse F with FᵀF = M to rounding, if M is diagonally dominant, as a Laplacian is.

    It has a line for each pair of coupled entries, and one for what is left of each diagonal entry.
    """
    pairs = sparse.coo_array(sparse.triu(M, 1))
    left = 2 * M.diagonal() - abs(M).sum(axis=1)
    noise = WITHIN_ROUNDING * M.diagonal()
    if pairs.nnz > _SPARSE_ROW * len(left) or not pairs.nnz or (left < -noise).any():
        return None
    root, line = np.sqrt(abs(pairs.data)), np.tile(np.arange(pairs.nnz), 2)
    entries = np.append(root, np.sign(pairs.data) * root), (line, np.concatenate(pairs.coords))
    rest = sparse.diags_array(np.sqrt(abs(left))).tocsr()[left > noise]
    return sparse.vstack([sparse.csr_array(entries, shape=(pairs.nnz, len(left))), rest], "csr")


def _is_form(node: Any) -> bool:
    return isinstance(node, QuadForm) and not node.args[0].is_constant()


def _matrix(form: Any) -> Rows:
    """Return the matrix that should be positive semidefinite."""
    M = form.args[1].value
    M = sparse.csr_array(M if sparse.issparse(M) else np.atleast_2d(M))
    return (M + M.T) / (2 if form.is_atom_convex() else -2)


def _rounding(form: Any, M: Rows) -> float:
    if max(map(len, coupled_blocks(M)), default=0) > MAX_COUPLED_ROWS:
        raise NotConvexError(f"{short(form)} is too large to test for convexity; use sum_squares")
    if (needed := semidefinite_within(M, WITHIN_ROUNDING)) == math.inf:
        raise NotConvexError(
            f"the matrix of {short(form)} is not semidefinite, even within rounding, so the "
            "program is not convex and a zero gap proves nothing"
        )
    return needed


def _factor(M: Rows) -> tuple[Rows, float]:
    """Return F with FᵀF = M to rounding, and its least pivot as a share of the diagonal."""
    blocks, least = coupled_blocks(M), 1.0
    alone = np.setdiff1d(np.arange(M.shape[0]), np.concatenate([[], *blocks]))
    parts = [sparse.diags_array(np.sqrt(M.diagonal()[alone]))] if len(alone) else []
    for rows in blocks:
        scaled, lengths = unit_diagonal(M[rows][:, rows].toarray())
        R, order, rank, _ = lapack.dpstrf(scaled, tol=len(rows) * EPSILON)
        parts.append(np.triu(R)[:rank, np.argsort(order)] * lengths)
        least = min(least, R[rank - 1, rank - 1] ** 2 if rank == len(rows) else 0)
    F = sparse.block_diag([sparse.csr_array(part) for part in parts], format="csc")
    return F[:, np.argsort(np.concatenate([alone, *blocks]))], least
