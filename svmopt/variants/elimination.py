"""Take from a QP's dual the equations that have one or two multipliers.

A column of A with no square gives the equation c + Aᵀz = 0. If it has two entries, as a slack's
has, one multiplier follows from the other, which takes over its bounds. That makes a box of
α + μ = C. The multipliers ζ that are left give all others, as z = Tζ + offset.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmopt.base.arrays import PAIRWISE, Index, Mask, Rows, Vector
from svmopt.programs.cones import of_kind
from svmopt.programs.conic import Conic, rescaled, row_of_each

_MOST_ROUNDS = 30  # each shortens a chain by a share; what is left stays an equation


class _Round(NamedTuple):
    """Some columns that went at once. Each has a row that was kept, if any, and one that went."""

    columns: Index
    kept: Rows  # the rows of [A, −b], each divided by its entry in its column
    gone: Rows
    sign: Vector  # of the kept row's entry
    own_bounds: tuple[Mask, Mask]  # whether the kept row's lower, and upper, bound is the tighter


@dataclass
class Eliminated:
    """Maximise the least of ½xᵀPx + cᵀx + ζᵀ(Ax − b) + constant over x, with bounds on ζ."""

    A: Rows
    b: Vector
    c: Vector
    lower: Vector
    upper: Vector
    T: Rows
    offset: Vector
    equations: Mask  # the columns that still give one
    constant: float = 0.0
    rounds: list[_Round] = field(default_factory=list)

    def completed(self, x: Vector) -> Vector:
        """Return x with the best value in each column that has gone, where it must hold 0."""
        x = np.append(x, 1)
        for columns, kept, gone, sign, (own_lower, own_upper) in reversed(self.rounds):
            # Each value makes its row tight. The row whose multiplier is at its bound need not be.
            for_kept, for_gone = -(kept @ x), -(gone @ x)
            rises = sign * (for_gone - for_kept) > 0
            x[columns] = np.where(np.where(rises, own_upper, own_lower), for_gone, for_kept)
        return x[:-1]


def eliminated(conic: Conic, scored: Mask) -> Eliminated:
    """Return the dual with its short equations gone."""
    m, squares = len(conic.b), conic.P.diagonal()
    lower = np.where(of_kind(conic.cones, "zero"), -np.inf, 0)
    identity, equations = sparse.eye_array(m, format="csr"), ~scored & (squares == 0)
    dual = Eliminated(
        conic.A, conic.b, conic.c, lower, np.full(m, np.inf), identity, np.zeros(m), equations
    )
    _merge_copies(dual, squares > 0)
    keep = ~_idle_bounds(dual, squares > 0)
    _substitute(dual, sparse.eye_array(len(keep), format="csr")[:, keep], np.zeros(len(keep)), keep)
    rng = np.random.default_rng(0)
    for _ in range(_MOST_ROUNDS):
        counts = np.bincount(dual.A.indices, minlength=len(dual.c))
        short = np.flatnonzero(dual.equations & (counts >= 1) & (counts <= 2))
        if not len(short):
            break
        short = rng.permutation(short)
        _eliminate(dual, short[disjoint(dual.A[:, short], rounds=1)])
    return dual


def _merge_copies(dual: Eliminated, squared: Mask) -> None:
    """Take out each column that a square copies, as CVXPY squares ξ through a t = ξ.

    The copy's multiplier has no bounds, so it can follow from any number of others.
    """
    kinds = dual.A.astype(bool) @ np.column_stack([dual.equations, squared]).astype(int)
    is_copy = np.isinf(dual.lower) & (np.diff(dual.A.indptr) == 2) & (kinds == 1).all(axis=1)
    rows = np.flatnonzero(is_copy)
    rows = rows[disjoint(dual.A[rows].T, rounds=1)]
    entries = sparse.coo_array(dual.A[rows])
    columns, a = (part[dual.equations[entries.col]] for part in (entries.col, entries.data))
    m, table = len(dual.b), sparse.hstack([dual.A, -dual.b[:, None]], format="csr")
    tight, never = rescaled(table[rows], 1 / a, np.ones(table.shape[1])), np.zeros(len(a), bool)
    dual.rounds.append(_Round(columns, tight, tight, np.sign(a), (never, never)))
    pivots = sparse.csr_array((-1 / a, (rows, np.arange(len(a)))), shape=(m, len(a)))
    keep = ~np.isin(np.arange(m), rows)
    step = sparse.csr_array(sparse.eye_array(m) + pivots @ dual.A[:, columns].T)[:, keep]
    dual.equations[columns] = False
    _substitute(dual, step, pivots @ dual.c[columns], keep, columns)


def _idle_bounds(dual: Eliminated, squared: Mask) -> Mask:
    """Return the rows ξ ≥ 0 for a ξ that costs just its square, and that nothing pushes down."""
    A = sparse.coo_array(dual.A)
    row, column = A.coords
    pushed_down = np.bincount(column, (A.data > 0) | (dual.lower[row] < 0), len(squared)) > 0
    idle = np.zeros(len(dual.b), bool)
    idle[row[(squared & ~pushed_down & (dual.c == 0))[column]]] = True
    return idle & (np.diff(dual.A.indptr) == 1) & (dual.b == 0)


def disjoint(A: Rows, rounds: int = _MOST_ROUNDS) -> Mask:
    """Choose columns that share no row, the earlier before the later."""
    (row, column), count = sparse.coo_array(A).coords, A.shape[1]
    chosen = np.zeros(count, bool)
    for _ in range(rounds):
        first = np.full(A.shape[0], count)
        np.minimum.at(first, row, column)
        beaten = np.bincount(column, first[row] != column, count) > 0
        chosen[column[~beaten[column]]] = True
        taken = np.bincount(row, chosen[column], A.shape[0]) > 0
        still = np.bincount(column, taken[row], count)[column] == 0
        row, column = row[still], column[still]
    return chosen


def _eliminate(dual: Eliminated, columns: Index) -> None:
    """Solve each column's equation for one multiplier: z_gone = ratio·z_kept + shift."""
    part, lengths = sparse.csc_array(dual.A[:, columns]), np.diff(dual.A.indptr)
    first, last = part.indptr[:-1], part.indptr[1:] - 1
    swap = lengths[part.indices[first]] < lengths[part.indices[last]]  # the simpler row goes
    at_kept, at_gone = np.where(swap, last, first), np.where(swap, first, last)
    kept, gone, alone = part.indices[at_kept], part.indices[at_gone], first == last
    a_kept, a_gone = part.data[at_kept], part.data[at_gone]
    ratio, shift = -a_kept / a_gone, -dual.c[columns] / a_gone

    ends = np.sort([(bound[gone] - shift) / ratio for bound in (dual.lower, dual.upper)], axis=0)
    own = dual.lower[kept] > ends[0], dual.upper[kept] < ends[1]
    table = sparse.hstack([dual.A, -dual.b[:, None]], format="csr")
    ones = np.ones(table.shape[1])
    divided = rescaled(table[kept], 1 / a_kept, ones), rescaled(table[gone], 1 / a_gone, ones)
    dual.rounds.append(_Round(columns, *divided, np.sign(a_kept), own))

    pairs, m = ~alone, len(dual.b)
    dual.lower[kept[pairs]] = np.maximum(dual.lower[kept], ends[0])[pairs]
    dual.upper[kept[pairs]] = np.minimum(dual.upper[kept], ends[1])[pairs]
    follows = sparse.csr_array((ratio[pairs], (gone[pairs], kept[pairs])), shape=(m, m))
    keep = ~np.isin(np.arange(m), gone)
    dual.equations[columns] = False
    step = sparse.csr_array(sparse.eye_array(m) + follows)[:, keep]
    _substitute(dual, step, np.bincount(gone, shift, m).astype(float), keep, columns)


def _substitute(
    dual: Eliminated, T: Rows, offset: Vector, keep: Mask, solved: Index | slice = slice(0)
) -> None:
    """Put Tζ + offset for the multipliers. The columns whose equations that solves then vanish."""
    left = np.ones(len(dual.c))
    left[solved] = 0
    A, terms = (sparse.csr_array(t.T @ a) for t, a in [(T, dual.A), (abs(T), abs(dual.A))])
    A.data *= (
        left[A.indices] * (abs(A.data) > PAIRWISE * terms[row_of_each(A), A.indices])
        if A.nnz
        else 0
    )
    A.eliminate_zeros()
    dual.constant -= float(dual.b @ offset)
    dual.c, dual.b, dual.A = left * (dual.c + offset @ dual.A), dual.b @ T, A
    dual.offset, dual.T = dual.offset + dual.T @ offset, sparse.csr_array(dual.T @ T)
    dual.lower, dual.upper = dual.lower[keep], dual.upper[keep]
