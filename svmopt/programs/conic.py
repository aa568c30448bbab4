"""A cone program: minimise ½xᵀPx + cᵀx with b − Ax in the cones. Scale it, and solve it."""

import itertools
import math
from functools import partial
from typing import Any, NamedTuple

import clarabel
import numpy as np
from scipy import sparse

from svmopt.base.arrays import Index, Mask, Rows, Vector
from svmopt.base.interrupting import interruptibly
from svmopt.programs.cones import Cone, block_of, off_diagonal

_ENTRY_WORK = 8e4  # multiplications that take as long as one entry, over a whole solve
_BALANCING_STEPS = 12  # each halves the logarithm of what is out of balance
_MOST_BITS = 500  # of a scale, so that scaled data stays in range


class Conic(NamedTuple):
    """The data of a cone program."""

    P: Rows
    c: Vector
    A: Rows
    b: Vector
    cones: list[Cone]


class Scales(NamedTuple):
    """Powers of 2 for A's rows, for its columns and for the objective, which change no digit."""

    rows: Vector
    columns: Vector
    objective: float

    def applied(self, data: Conic) -> Conic:
        """Return the same program in x/columns."""
        rows, columns, objective = self
        P, c = rescaled(data.P, objective * columns, columns), objective * columns * data.c
        return Conic(P, c, rescaled(data.A, rows, columns), rows * data.b, data.cones)


def row_of_each(M: Rows) -> Index:
    """Return the row of each entry that a CSR matrix stores."""
    return np.repeat(np.arange(M.shape[0]), np.diff(M.indptr))


def rescaled(M: Rows, rows: Vector | Mask, columns: Vector | Mask) -> Rows:
    """Return diag(rows)·M·diag(columns), for a CSR matrix."""
    entries = M.data * rows[row_of_each(M)] * columns[M.indices]
    return sparse.csr_array((entries, M.indices.copy(), M.indptr.copy()), shape=M.shape)


def equilibration(data: Conic) -> Scales:
    """Return scales that bring the largest entry of each row and column of [A b] near 1.

    This is Ruiz's (2001) iteration, which tiny entries do not disturb.
    """
    A = sparse.coo_array(abs(sparse.hstack([data.A, data.b[:, None]])))
    block = block_of(data.cones)[A.row]
    rows, columns = np.ones(len(data.cones)), np.ones(A.shape[1])
    for _ in range(_BALANCING_STEPS):
        entries = rows[block] * A.data * columns[A.col]
        rows /= np.sqrt(largest_at(entries, block, len(rows)))
        columns /= np.sqrt(largest_at(entries, A.col, len(columns)))
    return scales_for(data, columns[:-1] / columns[-1])


def scales_for(data: Conic, sizes: Vector) -> Scales:
    """Return the scales in which an x of these sizes, its rows and its objective have size 1."""
    columns = _power_of_2(sizes)
    terms = np.maximum(abs(data.A) @ columns, abs(data.b))
    block = block_of(data.cones)  # a cone's rows share one scale
    objective = max(abs(data.c * columns).max(), (data.P.diagonal() * columns**2).max()) or 1
    rows = 1 / largest_at(terms, block, len(data.cones))[block]
    return Scales(_power_of_2(rows), columns, float(_power_of_2(1 / objective)))


def largest_at(entries: Vector, places: Index, count: int) -> Vector:
    """Return the largest entry in each place, or 1 where there is none."""
    largest = np.zeros(count)
    np.maximum.at(largest, places, entries)
    return np.where(largest > 0, largest, 1)


def _power_of_2(values: Any) -> Vector:
    return 2 ** np.round(np.log2(values)).clip(-_MOST_BITS, _MOST_BITS)


class Result(NamedTuple):
    """What Clarabel says, which is just a claim."""

    status: str
    x: Vector
    z: Vector
    s: Vector = np.zeros(0)

    @property
    def solved(self) -> bool:
        """Whether it claims an optimum, to full or to reduced accuracy."""
        return self.status.endswith("Solved")


def solved(
    data: Conic, tol: float, seconds: float = math.inf, scales: Scales | None = None
) -> Result:
    """Run Clarabel, with any scales applied. The result is in the data's units."""
    rows, columns, objective = scales or Scales(np.ones(len(data.b)), np.ones(len(data.c)), 1.0)
    rows = rows * np.where(off_diagonal(data.cones), math.sqrt(2), 1)  # as Clarabel wants them
    scaled = Scales(rows, columns, objective).applied(data) if scales or (rows != 1).any() else data
    work = _ENTRY_WORK * (data.A.nnz + data.P.nnz)
    status, x, z, s = interruptibly(partial(_clarabel, scaled, tol, seconds), work, seconds)
    with np.errstate(all="ignore"):
        return Result(status, x * columns, z * rows / objective, s / rows)


def _clarabel(data: Conic, tol: float, seconds: float, threads: int) -> Result:
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads, settings.time_limit = False, threads, seconds
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = tol
    cones = [
        each
        for cone, run in itertools.groupby(data.cones)
        for each in _in_clarabel(cone, len(list(run)))
    ]
    # Clarabel takes P's upper triangle by columns, which is the lower one by rows.
    P, A = data.P.T.copy(), data.A.tocsc()
    P.data *= P.indices <= row_of_each(data.P)
    P.eliminate_zeros()
    found = clarabel.DefaultSolver(P, data.c, A, data.b, cones, settings).solve()
    return Result(str(found.status), np.array(found.x), np.array(found.z), np.array(found.s))


def _in_clarabel(cone: Cone, count: int) -> list[Any]:
    if cone.kind in ("zero", "nonneg"):
        return [(clarabel.ZeroConeT if cone.kind == "zero" else clarabel.NonnegativeConeT)(count)]
    make = {
        "soc": lambda: clarabel.SecondOrderConeT(cone.size),
        "psd": lambda: clarabel.PSDTriangleConeT(math.isqrt(2 * cone.size)),
        "exp": clarabel.ExponentialConeT,
        "power": lambda: (
            clarabel.PowerConeT(cone.powers[0])
            if cone.size == 3
            else clarabel.GenPowerConeT(list(cone.powers), 1)
        ),
    }
    return [make[cone.kind]() for _ in range(count)]
