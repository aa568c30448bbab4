"""A cone program: minimise ½xᵀPx + cᵀx with b − Ax in the cones. Scale it, solve it, bound it."""

import itertools
import math
from functools import partial
from typing import Any, NamedTuple

import clarabel
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from svmopt.base.arrays import PAIRWISE, Mask, Rows, Vector
from svmopt.base.interrupting import interruptibly
from svmopt.programs.cones import Cone, among, block_of, projected

_ENTRY_WORK = 8e4  # multiplications that take as long as one entry, over a whole solve
_GAUGE = 0.01  # b's weight: enough to fix the overall size, while a distant bound skews little
_ANCHOR = 1e-9  # the weight of a scale of 1, where nothing else decides
_SCALING_STEPS, _BALANCING_STEPS = 200, 3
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
        R, S = sparse.diags_array(self.rows), sparse.diags_array(self.columns)
        P, c = self.objective * (S @ data.P @ S), self.objective * self.columns * data.c
        return Conic(P.tocsr(), c, (R @ data.A @ S).tocsr(), self.rows * data.b, data.cones)


def unit_scales(data: Conic) -> Scales:
    """Return the scales that bring the entries near 1, whatever units they came in.

    As in Curtis and Reid (1972), the sum of the squared logarithms is made least. Then the largest
    entries of the rows and columns are balanced. A cone's rows share one scale.
    """
    block, n, m = block_of(data.cones), len(data.c), len(data.cones)
    A, P = data.A.tocoo(), sparse.triu(data.P).tocoo()
    (i,), (j,), objective = np.nonzero(data.b), np.nonzero(data.c), n + m
    # Each entry is multiplied by some of the unknowns: n columns, m cones and the objective.
    groups = [
        (A.data, 1.0, [A.col, n + block[A.row]]),
        (P.data, 1.0, [P.row, P.col, objective]),
        (data.c[j], 1.0, [j, objective]),
        (data.b[i], _GAUGE, [n + block[i]]),
    ]
    M = sparse.vstack([k * _incidence(len(x), at, objective + 1) for x, k, at in groups])
    logs = np.concatenate([k * np.log2(abs(x)) for x, k, _ in groups])
    normal = (M.T @ M + _ANCHOR * sparse.eye_array(objective + 1)).tocsr()
    jacobi = sparse.diags_array(1 / normal.diagonal())
    bits = cg(normal, -M.T @ logs, rtol=1e-8, maxiter=_SCALING_STEPS, M=jacobi)[0]
    for at in [A.col, n + block[A.row]] * _BALANCING_STEPS:
        largest = np.full(objective + 1, -np.inf)
        np.maximum.at(largest, at, logs[: A.nnz] + bits[A.col] + bits[n + block[A.row]])
        bits -= np.nan_to_num(largest, neginf=0) / 2
    scales = 2 ** np.round(bits).clip(-_MOST_BITS, _MOST_BITS)
    return Scales(scales[n + block], scales[:n], scales[objective])


def _incidence(count: int, places: list[Any], width: int) -> Rows:
    columns = np.concatenate([np.broadcast_to(at, count) for at in places])
    rows = np.tile(np.arange(count), len(places))
    return sparse.coo_array((np.ones(len(rows)), (rows, columns)), shape=(count, width))


class Result(NamedTuple):
    """What Clarabel says, which is just a claim."""

    status: str
    x: Vector
    z: Vector

    @property
    def solved(self) -> bool:
        """Whether it claims an optimum, to full or to reduced accuracy."""
        return self.status.endswith("Solved")


def solved(data: Conic, tol: float, seconds: float = math.inf) -> Result:
    """Run Clarabel."""
    work = _ENTRY_WORK * (data.A.nnz + data.P.nnz)
    return interruptibly(partial(_clarabel, data, tol, seconds), work, seconds)


def _clarabel(data: Conic, tol: float, seconds: float, threads: int) -> Result:
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads, settings.time_limit = False, threads, seconds
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = tol
    cones = [
        each
        for cone, run in itertools.groupby(data.cones)
        for each in _in_clarabel(cone, len(list(run)))
    ]
    P, A = sparse.csc_matrix(sparse.triu(data.P)), sparse.csc_matrix(data.A)
    found = clarabel.DefaultSolver(P, data.c, A, data.b, cones, settings).solve()
    return Result(str(found.status), np.array(found.x), np.array(found.z))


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


def relaxed(data: Conic, z: Vector, priced: Mask, radius: float) -> Conic:
    """Return the program of the Lagrangian's infimum: some rows priced by z, within a box."""
    n, eye = len(data.c), sparse.eye_array(len(data.c))
    A = sparse.vstack([data.A[~priced], eye, -eye], format="csr")
    b = np.append(data.b[~priced], np.full(2 * n, radius))
    cones = among(data.cones, ~priced) + [Cone("nonneg")] * (2 * n)
    return Conic(data.P, data.c + data.A.T @ (z * priced), A, b, cones)


def lower_bound(data: Conic, x: Vector, z: Vector, radius: float) -> tuple[float, Vector, Vector]:
    """Bound the optimum within |x| ≤ radius by weak duality, for any x and z.

    Return also the z that was used, which is in the dual cone, and the Lagrangian's slope at x.
    """
    z = projected(data.cones, z, dual=True)
    curvature = data.P @ x
    slope = curvature + data.c + data.A.T @ z
    value = -x @ curvature / 2 - data.b @ z - radius * abs(slope).sum()
    terms = abs(data.P) @ abs(x) + abs(data.c) + abs(data.A).T @ abs(z)
    allowance = PAIRWISE * (abs(data.b) @ abs(z) + np.maximum(abs(x), radius) @ terms)
    return float(np.nan_to_num(value - allowance, nan=-np.inf, neginf=-np.inf)), z, slope
