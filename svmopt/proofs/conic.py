"""Search for a proof about a program with curved cones.

Each claim needs a feasible point of some cone program: the program itself, its dual, or the system
that a witness or a ray must meet. `interior.py` finds them all, and the verifier judges them.
"""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq
from scipy import sparse

from svmopt.base.arrays import Mask, Matrix, Vector
from svmopt.programs.cones import Cone, among, block_of, from_dual, of_kind
from svmopt.programs.conic import Conic, Result, Scales, equilibration, scales_for, solved
from svmopt.proofs import verifier
from svmopt.proofs.claims import dual_value, program_bounds, texts
from svmopt.proofs.interior import central_rays, feasible_point
from svmopt.proofs.proof import is_narrow
from svmopt.proofs.quadratic import UNFINISHED, point_or_contradiction
from svmopt.proofs.rational import Exact, as_fractions, exact

_GUESS_TOL = 1e-12  # about the best that Clarabel reaches with curved cones
_GUESS_SHARE = 0.3  # of the time left, as each of the two anchors takes about as long
_AIM = Fraction(1, 10**8)  # a relative width that another attempt seldom improves on
_UNUSED = 1e-7  # of a vector's largest entry: one below this is 0 but for the solver's error


def conic_claims(statement: verifier.Program, data: Conic, deadline: float) -> dict[str, Any]:
    """Describe the best bounds that are found, or a witness that there is no optimum."""
    low: Any = -math.inf
    high: Any = math.inf
    x = dual = None
    for scales, scaled, guess in _attempts(data, deadline):
        point = _primal_point(statement, scaled, scales, guess, deadline)
        if point is not None and (value := statement.primal(as_fractions(point))) < high:
            high, x = value, point
        if x is None and (z := _contradiction(statement, scaled, scales, deadline)) is not None:
            return {"kind": "infeasible", "witness": texts(z / max(abs(z)))}
        point = _dual_point(statement, scaled, scales, guess, deadline)
        if point is not None and (value := dual_value(statement, point)) > low:
            low, dual = value, point
        if x is not None and dual is None:
            ray = _ray(statement, scaled, scales, deadline)
            if ray is not None:
                return {"kind": "unbounded", "x": texts(x), "witness": texts(ray)}
        if is_narrow(low, high, _AIM) or time.monotonic() > deadline:
            break
    return program_bounds(statement, x, dual)


def _attempts(data: Conic, deadline: float) -> Iterator[tuple[Scales, Conic, Result]]:
    """Solve the program in several units, as Clarabel may stall in any of them."""

    def attempt(scales: Scales) -> tuple[Scales, Conic, Result]:
        return scales, (scaled := scales.applied(data)), _guess(scaled, deadline)

    scales, _, guess = first = attempt(equilibration(data))
    yield first
    yield attempt(Scales(np.ones(len(data.b)), np.ones(len(data.c)), 1.0))
    if guess.x.any():  # in the units of the answer
        sizes = np.maximum(abs(guess.x), _UNUSED * abs(guess.x).max())
        yield attempt(scales_for(data, scales.columns * sizes))


def _guess(data: Conic, deadline: float) -> Result:
    """Return Clarabel's answer, or zeros if it says that there is none."""
    found = solved(data, _GUESS_TOL, _GUESS_SHARE * max(deadline - time.monotonic(), 0))
    if "Infeasible" in found.status or not np.isfinite(np.append(found.x, found.z)).all():
        return found._replace(x=np.zeros(len(data.c)), z=np.zeros(len(data.b)))
    return found if data.c.any() or data.P.nnz else found._replace(z=0 * found.z)  # z = 0 is exact


def _primal_point(
    statement: verifier.Program, scaled: Conic, scales: Scales, guess: Result, deadline: float
) -> Exact:
    """Return a feasible x, or None."""
    units = exact(scales.columns)
    x = feasible_point(
        scaled, guess.x, lambda x: statement.primal(as_fractions(units * x)), deadline
    )
    return None if x is None else units * x


def _dual_point(
    statement: verifier.Program, scaled: Conic, scales: Scales, guess: Result, deadline: float
) -> Exact:
    """Return (x′, z) with Px′ + c + Aᵀz = 0 and z in the dual cones, or None."""
    units = np.append(exact(scales.columns), exact(scales.rows) / exact(scales.objective))
    equations = sparse.hstack([scaled.P, scaled.A.T])
    system = _with_dual_cones(equations, -scaled.c, scaled.cones)
    start = np.append(guess.x * (scaled.P.diagonal() > 0), guess.z)  # the rest of x′ is idle
    u = feasible_point(system, start, lambda u: dual_value(statement, units * u), deadline)
    return None if u is None else units * u


def _contradiction(
    statement: verifier.Program, scaled: Conic, scales: Scales, deadline: float
) -> Exact:
    """Return a z in the dual cones with Aᵀz = 0 and bᵀz < 0, on few of the cones; or None."""
    units, block = exact(scales.rows), block_of(scaled.cones)

    def spread(z: Exact, rows: Mask) -> Exact:
        whole = np.full(len(rows), fmpq(0))
        whole[rows] = z
        return units * whole

    def on(rows: Mask, guess: Vector) -> Exact:
        def check(z: Exact) -> None:
            statement.check_contradiction(as_fractions(spread(z, rows)))

        z = feasible_point(_farkas(_part(scaled, rows)), guess[rows], check, deadline)
        return None if z is None else spread(z, rows)

    # Linear rows need no interior point, so they can be shown to clash by a rounding error.
    linear = of_kind(scaled.cones, "zero") | of_kind(scaled.cones, "nonneg")
    with suppress(*UNFINISHED, verifier.Rejected):
        z = point_or_contradiction(_part(scaled, linear), deadline)[1] if linear.any() else None
        if z is not None:
            statement.check_contradiction(as_fractions(z := spread(z, linear)))
            return z

    # The least total weight leaves out the constraints that play no part.
    total = central_rays(scaled.cones).sum(axis=1)
    lightest = _guess(_farkas(scaled)._replace(c=total), deadline).x
    if not lightest.any():
        return None
    used = np.isin(block, block[abs(lightest) > _UNUSED * abs(lightest).max()])
    z = on(used, lightest)
    return on(np.ones_like(used), lightest) if z is None and not used.all() else z


def _ray(statement: verifier.Program, scaled: Conic, scales: Scales, deadline: float) -> Exact:
    """Return a d with Pd = 0, cᵀd < 0 and −Ad in the cones, or None."""
    n, units = statement.n, exact(scales.columns)
    A = sparse.vstack([scaled.P, sparse.csr_array(scaled.c[None]), scaled.A], format="csr")
    b = np.concatenate([np.zeros(n), [-1.0], np.zeros(statement.m)])
    cones = [Cone("zero")] * (n + 1) + scaled.cones
    system = Conic(sparse.eye_array(n, format="csr"), np.zeros(n), A, b, cones)
    shortest = _guess(system, deadline).x
    d = feasible_point(
        system, shortest, lambda d: statement.check_ray(as_fractions(units * d)), deadline
    )
    return None if d is None else units * d / max(abs(units * d))


def _part(data: Conic, rows: Mask) -> Conic:
    """Return the program with just these rows, which make whole cones."""
    return data._replace(A=data.A[rows], b=data.b[rows], cones=among(data.cones, rows))


def _farkas(data: Conic) -> Conic:
    """State Aᵀz = 0 and bᵀz = −1, with z in the dual cones."""
    equations = sparse.vstack([data.A.T, sparse.csr_array(data.b[None])])
    return _with_dual_cones(equations, np.append(np.zeros(len(data.c)), -1), data.cones)


def _with_dual_cones(E: Any, right: Vector, cones: list[Cone]) -> Conic:
    """State Eu = right, with the last entries of u in the dual cones."""
    empty = sparse.csr_array((0, 0))  # with dense blocks alone, SciPy warns that its result changes
    T = sparse.block_diag([empty, *map(_from_dual, cones)], format="csr")
    size = E.shape[1]
    free = sparse.csr_array((T.shape[0], size - T.shape[1]))
    A = sparse.vstack([E, sparse.hstack([free, -T])], format="csr")
    A.eliminate_zeros()
    b = np.append(right, np.zeros(T.shape[0]))
    cones = [Cone("zero")] * len(right) + [cone for cone in cones if cone.kind != "zero"]
    return Conic(sparse.csr_array((size, size)), np.zeros(size), A, b, cones)


def _from_dual(cone: Cone) -> Matrix | sparse.dia_array:
    """Return the T for which z is in the dual cone just if Tz is in the cone itself."""
    if cone.kind == "zero":
        return np.zeros((0, 1))  # any z will do
    if cone.kind == "exp":
        return from_dual(cone, np.eye(3)).T
    factors = from_dual(cone, np.ones(cone.size))  # the other cones' maps are diagonal
    return sparse.diags_array(factors) if cone.size > 1 else factors[None]
