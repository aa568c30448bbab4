"""Search for a proof about a linear or convex quadratic program, from Clarabel's guess."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse

from svmopt.programs.conic import Conic, equilibration, solved
from svmopt.proofs import verifier
from svmopt.proofs.claims import dual_value, program_bounds, text, texts
from svmopt.proofs.elimination import lines
from svmopt.proofs.lemke import Conditions, followed, settled
from svmopt.proofs.pivoting import TooHard, Unbounded
from svmopt.proofs.proof import Proof
from svmopt.proofs.rational import Exact, as_fractions, exact

_GUESS_TOL = 1e-13  # about the best that Clarabel reaches; each digit saves pivots
_GUESS_SHARE = 0.5  # of the time, so that some is left to pivot
_JITTER = 1e-11  # relative: it breaks the guess's ties, and hardly adds to its error
_LEAST = 1e-30  # in scaled units: a multiplier or slack starts above 0
UNFINISHED = (TooHard, verifier.TooLarge, ZeroDivisionError)  # the last: a minor met the prime


def quadratic_proof(
    statement: verifier.Program,
    data: Conic,
    deadline: float,
    seal: Callable[[dict[str, Any]], Proof],
) -> Proof:
    """Seal the exact optimum or a witness or, if that is too hard to find or to check, bounds."""
    kkt, (u, w) = _conditions(data), _guess(data, deadline)
    with suppress(*UNFINISHED):
        try:
            u = followed(kkt, u, w, lambda: time.monotonic() > deadline)
        except Unbounded as stop:
            return seal(_witness(data, stop.args[0], deadline))
        x, z = np.split(u, [statement.n])
        value = text(statement.sign * statement.primal(as_fractions(x)))
        return seal({"kind": "exact", "objective": [value] * 2, "x": texts(x), "z": texts(z)})
    return seal(_bounds(statement, kkt, u))


def point_or_contradiction(data: Conic, deadline: float) -> tuple[Exact, Exact]:
    """Return an x that meets linear constraints and None, or None and a z that shows none does."""
    n = len(data.c)
    data = data._replace(P=sparse.csr_array((n, n)), c=np.zeros(n))
    try:
        u = followed(
            _conditions(data), *_guess(data, deadline), lambda: time.monotonic() > deadline
        )
    except Unbounded as stop:
        return None, stop.args[0][n:]
    return u[:n], None


def _witness(data: Conic, direction: Exact, deadline: float) -> dict[str, Any]:
    """Split a direction (ray, z) with cᵀray + bᵀz < 0, one of whose terms must be negative."""
    ray, z = np.split(direction, [len(data.c)])
    if not len(z) or exact(data.b) @ z >= 0:
        x, z = point_or_contradiction(data, deadline)
        if x is not None:  # a ray shows nothing without a feasible point
            return {"kind": "unbounded", "x": texts(x), "witness": texts(ray / max(abs(ray)))}
    return {"kind": "infeasible", "witness": texts(z / max(abs(z)))}


def _bounds(statement: verifier.Program, kkt: Conditions, guess: Exact) -> dict[str, Any]:
    """Describe the best bounds from those points near the guess that are exactly feasible."""
    n, origin = statement.n, 0 * guess
    points = [guess, origin]
    with suppress(*UNFINISHED):
        points += [settled(kkt, guess), settled(kkt, origin)]
    low: Any = -math.inf
    high: Any = math.inf
    x = dual = None
    for u in points:
        with suppress(verifier.Rejected):
            if (value := statement.primal(as_fractions(u[:n]))) < high:
                high, x = value, u[:n]
        with suppress(verifier.Rejected):
            if (value := dual_value(statement, u)) > low:
                low, dual = value, u
    return program_bounds(statement, x, dual)


def _free(data: Conic) -> int:
    """Return how many of the first entries of (x, z) may have any sign."""
    return len(data.c) + sum(cone.kind == "zero" for cone in data.cones)


def _conditions(data: Conic) -> Conditions:
    M = sparse.block_array([[data.P, data.A.T], [-data.A, None]])
    return Conditions(lines(M), exact(np.append(data.c, data.b)), _free(data))


def _guess(data: Conic, deadline: float) -> tuple[Exact, Exact]:
    """Return Clarabel's (x, z) and slacks, with just the larger of each multiplier and slack."""
    scales, n = equilibration(data), len(data.c)
    scaled = scales.applied(data)
    found = solved(scaled, _GUESS_TOL, _GUESS_SHARE * max(deadline - time.monotonic(), 0))
    x, z = (np.nan_to_num(v, posinf=0, neginf=0) for v in (found.x, found.z))
    u, w = np.append(x, z), np.append(np.zeros(n), np.nan_to_num(scaled.b - scaled.A @ x))
    signed = np.arange(len(u)) >= _free(data)
    slack = signed & (abs(w) > u)
    jitter = 1 + _JITTER * np.random.default_rng(0).random(len(u))
    u = np.where(slack, 0, np.where(signed, np.maximum(u, _LEAST) * jitter, u))
    w = np.where(slack, np.maximum(abs(w), _LEAST) * jitter, 0)
    units = exact(np.append(scales.columns, scales.rows))
    u, w = exact(u) * units, exact(w) / units
    u[n:] /= exact(scales.objective)
    return u, w
