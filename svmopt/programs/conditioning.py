"""Notice equations that can magnify even the first grade's residual into a real error.

A recursion that doubles an error at each of 120 steps hides 2⁻¹²⁰ in its first row, and ends
anywhere. Its equations are independent, yet dependent to float64. Equations that are dependent
exactly, as when one is stated twice, do no such harm.
"""

from functools import cache

import numpy as np
from flint import nmod_mat
from scipy import sparse
from scipy.linalg import svdvals

from svmopt.base.arrays import Matrix, Rows, Vector
from svmopt.checks.convexity import is_definite
from svmopt.programs.cones import unit_diagonal
from svmopt.programs.conic import row_of_each
from svmopt.proofs.verifier import PRIME

_DEPENDENT = 1e-11  # a singular value from which 2⁻⁹⁰ is magnified to float64's own rounding
_PLAIN = 1e-8  # a squared singular value that Cholesky's method shows, far sooner than an SVD
_ROOMY = 1e-15  # of its row's terms: a term that can take up what the other rows pass on
_ROUNDS = 3  # of setting such rows aside; each may magnify, so a long chain must stay
_MOST_ENTRIES = 4_000_000  # of the equations, held dense; their two ranks then take a few seconds


def magnifies(blocks: list[Rows], parts: list[Vector], offset: Vector) -> bool | None:
    """Say whether Mv = ±offset may magnify a residual, with v's entries that are 0 held there.

    The answer is None if the equations are too many to test.
    """
    M, v = sparse.hstack(blocks, format="csr"), np.concatenate(parts)
    terms = abs(M) @ abs(v) + abs(offset)
    row, used = row_of_each(M), (v != 0)[M.indices]
    alone = np.bincount(M.indices[used], minlength=len(v))[M.indices] == 1
    roomy = used & alone & (abs(M.data * v[M.indices]) > _ROOMY * terms[row])
    # A row with an entry of its own takes up its residual by itself.
    tight = np.setdiff1d(row[used], row[roomy])
    # Among the rest, a row with a column to itself is plainly independent of the others.
    for _ in range(_ROUNDS):
        within = used & np.isin(row, tight, kind="table")
        private = np.bincount(M.indices[within], minlength=len(v))[M.indices] == 1
        tight = np.setdiff1d(tight, row[within & private])
    if len(tight) < 2:
        return False
    equations = M[tight]
    columns = np.unique(equations.indices[(v != 0)[equations.indices]])
    if len(tight) * max(len(tight), len(columns)) > _MOST_ENTRIES:
        return None
    equations = sparse.csr_array(equations[:, columns])
    if is_definite(
        unit_diagonal((equations @ equations.T).toarray())[0] - _PLAIN * np.eye(len(tight))
    ):
        return False
    E = equations.toarray()
    E, tight = E[E.any(axis=1)][:, E.any(axis=0)], tight[E.any(axis=1)]
    with_offset = [np.column_stack([E, offset[tight]])] if offset[tight].any() else []
    return any(map(_is_nearly_dependent, [E, *with_offset]))


def _is_nearly_dependent(E: Matrix) -> bool:
    rank = _numerical_rank(E)
    return rank < min(E.shape) and _exact_rank(E) > rank


def _numerical_rank(E: Matrix) -> int:
    for axis in (1, 0, 1, 0):
        E = E / abs(E).max(axis=axis, keepdims=True)
    return int((svdvals(np.nan_to_num(E)) > _DEPENDENT).sum())


def _exact_rank(E: Matrix) -> int:
    """Return the rank modulo a large prime, which is at most the true one and all but surely it."""
    values, places = np.unique(E.ravel(), return_inverse=True)
    ratios = map(float.as_integer_ratio, values.tolist())
    residues = np.array([top * _inverse(bottom) % PRIME for top, bottom in ratios])
    return nmod_mat(*E.shape, residues[places].tolist(), PRIME).rank()


@cache
def _inverse(power_of_2: int) -> int:
    return pow(power_of_2, -1, PRIME)
