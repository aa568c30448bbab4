"""Sparse linear algebra without rounding: eliminate while it is cheap, then go dense in FLINT."""

import heapq
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from flint import fmpq, fmpq_mat, fmpz, nmod, nmod_mat
from scipy import sparse

from svmopt.proofs.pivoting import TooHard
from svmopt.proofs.rational import Exact
from svmopt.proofs.verifier import PRIME

Line: TypeAlias = dict[int, Any]  # a row's entries that are not 0, by column

_RIGHT = -1  # the column of the right side
_FILL = 2  # products for each row left, past which a pivot is cheaper in the dense solve
_MOST_DENSE = 700  # rows, whose system takes several seconds
_MOST_BITS = 200_000  # in the dense system's solution, by Hadamard's bound


def product(M: list[Line], u: Exact) -> Exact:
    """Return M @ u. Over one denominator, no sum needs a long gcd."""
    common = fmpz(1)
    for denominator in {x.q for x in u}:
        common = common.lcm(denominator)
    whole = [x.p * (common // x.q) for x in u]
    return np.array([sum((a * whole[j] for j, a in row.items()), fmpq(0)) / common for row in M])


def lines(M: Any) -> list[Line]:
    """Return the rows of a sparse matrix of floats, as the fractions that they are."""
    return [{j: fmpq(*a.as_integer_ratio()) for j, a in row} for row in pairs(M)]


def pairs(M: Any) -> list[list[list[Any]]]:
    """Return each row's [column, value] pairs."""
    M = sparse.csr_array(M).tolil()
    return [
        [[j, a] for j, a in zip(*row, strict=True) if a] for row in zip(M.rows, M.data, strict=True)
    ]


def independent(M: list[Line], among: Iterable[int], within: Iterable[int]) -> set[int]:
    """Return a basis of the columns of M[among, within], found modulo a prime."""
    kept = set(within)
    rows = [{j: x for j, a in M[i].items() if j in kept and (x := nmod(a, PRIME))} for i in among]
    pivots, rest, columns = _eliminated(rows)
    echelon, rank = nmod_mat(len(rest), len(columns), _dense(rest, columns), PRIME).rref()
    leading = (next(k for k, x in enumerate(line) if x) for line in echelon.table()[:rank])
    return {j for j, _ in pivots} | {columns[k] for k in leading}


def solution(M: list[Line], rows: list[int], columns: set[int], right: Exact) -> Line:
    """Solve M[rows, columns] @ u = right[rows], which must be square and not singular."""
    pivots, rest, left = _eliminated(
        [{j: a for j, a in M[i].items() if j in columns} | {_RIGHT: right[i]} for i in rows]
    )
    if not len(rest) == len(left) == len(columns) - len(pivots):
        raise ZeroDivisionError("the system is singular")
    if sum(max(row.get(j, fmpq(0)).height_bits() for j in left) for row in rest) > _MOST_BITS:
        raise TooHard
    core = fmpq_mat(len(rest), len(rest), _dense(rest, left))
    found = core.solve(fmpq_mat(len(rest), 1, _dense(rest, [_RIGHT])))
    u = dict(zip(left, found.entries(), strict=True)) | {_RIGHT: fmpq(-1)}
    for j, row in reversed(pivots):
        u[j] = -sum((a * u[k] for k, a in row.items()), fmpq(0))
    del u[_RIGHT]
    return u


def _dense(rows: list[Line], columns: list[int]) -> list[Any]:
    return [row.get(j, 0) for row in rows for j in columns]


def _eliminated(M: list[Line]) -> tuple[list[tuple[int, Line]], list[Line], list[int]]:
    """Pivot in the shortest column or row, as in Markowitz's rule, while little fills in.

    Return each pivot's column with the rest of its row over it, and the rows and columns left.
    """
    rows, pivots = dict(enumerate(M)), []
    holders: dict[int, set[int]] = {}
    for i, row in rows.items():
        for j in row:
            holders.setdefault(j, set()).add(i)
    holders.setdefault(_RIGHT, set())

    def cheapest(j: int) -> tuple[int, int, int]:
        i = min(holders[j], key=lambda i: len(rows[i]))
        return (len(holders[j]) - 1) * (len(rows[i]) - 1 - (_RIGHT in rows[i])), j, i

    # Costs go stale, so each is worked out again when it comes up, and all once none is cheap.
    while queue := sorted(
        entry
        for j in holders
        if j != _RIGHT and holders[j] and (entry := cheapest(j))[0] <= _FILL * len(rows)
    ):
        limit = 2 * queue[0][0] + 1
        while queue and queue[0][0] <= limit:
            stale, j, _ = heapq.heappop(queue)
            if not holders[j]:
                continue
            cost, _, i = entry = cheapest(j)
            if cost > stale:
                heapq.heappush(queue, entry)
                continue
            for k in rows[i]:
                holders[k].discard(i)
            pivot = rows[i].pop(j)
            top = {k: a / pivot for k, a in rows.pop(i).items()}
            pivots.append((j, top))
            for other in holders.pop(j):
                row, factor = rows[other], rows[other].pop(j)
                for k, a in top.items():
                    row[k] = row.get(k, 0) - factor * a
                    holders[k].add(other)
                    if not row[k]:
                        del row[k]
                        holders[k].discard(other)
    rest = [row for row in rows.values() if row.keys() - {_RIGHT}]
    columns = [j for j in holders if j != _RIGHT and holders[j]]
    if len(rest) * len(columns) > _MOST_DENSE**2:
        raise TooHard
    return pivots, rest, columns
