"""The shortest step that removes a residual, by a factorisation that does not square the matrix."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.linalg import splu

from svmopt.base.arrays import Index, Mask, Rows, Vector
from svmopt.programs.conic import largest_at, row_of_each

_PIVOT = 1e-3  # SuperLU keeps a diagonal pivot down to this share of its column, to limit fill
_SMALL, _DENSE = 150, 0.05  # rows, and share of entries, with which LAPACK is the faster
_LONG, _LONG_ROOTS, _FEW = 1000, 5, 300  # a long row's entries, also over √n; and how many
_SPLIT = 0.375  # αβ is the damping. Any split would do in exact arithmetic; this one loses least


def least_change(B: Rows, damping: float) -> Callable[[Vector], Vector]:
    """Return the map from r to the d that minimises ‖Bd − r‖² + damping·‖d‖², with rows of size 1.

    It solves [[αI, Bᵀ], [B, −βI]]·(d, y) = (0, r). If that fails, d is not finite.
    """
    (m, n), B = B.shape, sparse.csr_array(B)
    row, column = row_of_each(B), B.indices
    scale = 1 / largest_at(abs(B.data), row, m)
    entries, alpha, beta = B.data * scale[row], damping**_SPLIT, damping ** (1 - _SPLIT)

    # A column with one entry adds to the diagonal alone, so it is eliminated by hand.
    shared = np.bincount(column, minlength=n) > 1
    k, lone, wide = shared.sum(), ~shared[column], shared[column]
    diagonal = -beta - np.bincount(row[lone], entries[lone] ** 2, m) / alpha
    solve = _factored(
        np.append(np.full(k, alpha), diagonal),
        k + row[wide],
        (np.cumsum(shared) - 1)[column[wide]],
        entries[wide],
    )

    def shortest(r: Vector) -> Vector:
        found, d = solve(np.append(np.zeros(k), scale * r)), np.zeros(n)
        d[shared], d[column[lone]] = found[:k], entries[lone] * found[k + row[lone]] / -alpha
        return d

    return shortest


def _factored(diagonal: Vector, i: Index, j: Index, entries: Vector) -> Callable[[Vector], Vector]:
    """Factor the symmetric matrix with this diagonal and these entries under it."""
    n, every = len(diagonal), np.arange(len(diagonal))
    if n <= _SMALL or 2 * len(entries) > _DENSE * n**2:
        K = np.diag(diagonal)
        K[i, j] = K[j, i] = entries
        factors, pivots, _ = lapack.dgetrf(K.T, overwrite_a=True)
        return lambda r: lapack.dgetrs(factors, pivots, r)[0]
    places = np.concatenate([i, j, every]), np.concatenate([j, i, every])
    K = sparse.csc_array((np.concatenate([entries, entries, diagonal]), places))
    try:
        is_long = np.diff(K.indptr) > max(_LONG, _LONG_ROOTS * n**0.5)
        return _bordered(K, is_long) if 0 < is_long.sum() <= _FEW else _sparse(K).solve
    except RuntimeError:  # it is singular, through overflow
        return lambda r: np.nan * r


def _sparse(K: Rows) -> Any:
    return splu(sparse.csc_array(K), "MMD_AT_PLUS_A", _PIVOT, options={"SymmetricMode": True})


def _bordered(K: Rows, is_long: Mask) -> Callable[[Vector], Vector]:
    """Solve by the Schur complement of a few long rows, which would cost n² steps to order."""
    short, long = np.flatnonzero(~is_long), np.flatnonzero(is_long)
    inner, border = _sparse(K[short][:, short]).solve, K[short][:, long].toarray()
    through = inner(border)
    factors, pivots, _ = lapack.dgetrf(K[long][:, long].toarray() - border.T @ through)

    def once(r: Vector) -> Vector:
        x, first = np.empty(len(r)), inner(r[short])
        x[long] = lapack.dgetrs(factors, pivots, r[long] - first @ border)[0]
        x[short] = first - through @ x[long]
        return x

    def refined(r: Vector) -> Vector:
        x = once(r)
        return x + once(r - K @ x)

    return refined
