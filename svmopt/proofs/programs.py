"""Search for a proof about a linear or convex quadratic program, from Clarabel's guess."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from decimal import ROUND_CEILING, ROUND_FLOOR
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq
from scipy import sparse

from svmopt.base.errors import InputError, NotConvexError
from svmopt.programs.conic import Conic, solved, unit_scales
from svmopt.programs.reduction import Reduction, reduced
from svmopt.proofs import verifier
from svmopt.proofs.claims import bound_text, semidefinite_factor, text
from svmopt.proofs.lemke import Conditions, followed, settled
from svmopt.proofs.pivoting import TooHard, Unbounded
from svmopt.proofs.proof import Proof, sealed
from svmopt.proofs.rational import Exact, as_fraction, exact

_GUESS_TOL = 1e-13  # about the best that Clarabel reaches; each digit saves pivots
_GUESS_SHARE = 0.5  # of the time, so that some is left to pivot
_JITTER = 1e-11  # relative: it breaks the guess's ties, and hardly adds to its error
_LEAST = 1e-30  # in scaled units: a multiplier or slack starts above 0
_UNFINISHED = (TooHard, verifier.TooLarge, ZeroDivisionError)  # the last: a minor met the prime


def prove_program(program: Any, seconds: float) -> Proof:
    """Return the optimum of a program's reduction, a witness that it has none, or bounds."""
    reduction = reduced(program)
    numbers, data = _statement(reduction), reduction.conic
    statement = verifier.Program(numbers)
    file = {"format": 2, "about": verifier.ABOUT_PROGRAM, "problem": numbers}
    file["factor"] = _convexity(statement, data)
    deadline = time.monotonic() + seconds

    def expired() -> bool:
        return time.monotonic() > deadline

    def start(data: Conic) -> tuple[Conditions, Exact, Exact]:
        return _conditions(data), *_guess(data, _GUESS_SHARE * max(deadline - time.monotonic(), 0))

    kkt, u, w = start(data)
    with suppress(*_UNFINISHED):
        try:
            u = followed(kkt, u, w, expired)
        except Unbounded as stop:
            return sealed(file | _witness(data, stop.args[0], start, expired))
        x, z = np.split(u, [statement.n])
        value = text(statement.sign * statement.primal(_fractions(x)))
        claims = {"kind": "exact", "objective": [value] * 2, "x": _texts(x), "z": _texts(z)}
        return sealed(file | claims)
    return sealed(file | _bounds(statement, kkt, u))


def _witness(
    data: Conic, direction: Exact, start: Callable[..., Any], expired: Callable[[], bool]
) -> dict[str, Any]:
    """Split a direction (ray, z) with cᵀray + bᵀz < 0, one of whose terms must be negative."""
    n = len(data.c)
    ray, z = np.split(direction, [n])
    if not len(z) or exact(data.b) @ z >= 0:
        try:  # a ray shows nothing without a feasible point
            kkt, u, w = start(data._replace(P=sparse.csr_array((n, n)), c=np.zeros(n)))
            x = followed(kkt, u, w, expired)[:n]
            return {"kind": "unbounded", "x": _texts(x), "witness": _texts(ray / max(abs(ray)))}
        except Unbounded as stop:
            z = stop.args[0][n:]
    return {"kind": "infeasible", "witness": _texts(z / max(abs(z)))}


def _bounds(statement: verifier.Program, kkt: Conditions, guess: Exact) -> dict[str, Any]:
    """Describe the best bounds from those points near the guess that are exactly feasible."""
    n, origin = statement.n, 0 * guess
    points = [guess, origin]
    with suppress(*_UNFINISHED):
        points += [settled(kkt, guess), settled(kkt, origin)]
    low: Any = -math.inf
    high: Any = math.inf
    x = dual = None
    for u in points:
        with suppress(verifier.Rejected):
            if (value := statement.primal(_fractions(u[:n]))) < high:
                high, x = value, _texts(u[:n])
        with suppress(verifier.Rejected):
            if (value := statement.dual(_fractions(u[:n]), _fractions(u[n:]))) > low:
                low, dual = value, _texts(u)
    low, high = sorted([statement.sign * low, statement.sign * high])
    ends = [bound_text(low, ROUND_FLOOR), bound_text(high, ROUND_CEILING)]
    return {"kind": "bounds", "objective": ends, "x": x, "dual": dual}


def _statement(reduction: Reduction) -> dict[str, Any]:
    data = reduction.conic
    if curved := sorted({cone.kind for cone in data.cones} - {"zero", "nonneg"}):
        raise InputError(
            "a proof needs a linear or convex quadratic objective with linear constraints, but "
            f"CVXPY reduces this program to other cones ({', '.join(curved)}); use certify"
        )
    size, entries = sum(data.A.shape), data.A.nnz + data.P.nnz
    if size > verifier.MAX_UNKNOWNS or entries > verifier.MAX_ENTRIES:
        raise InputError(
            f"a proof takes up to {verifier.MAX_UNKNOWNS:,} variables and constraints, with "
            f"{verifier.MAX_ENTRIES:,} coefficients, not {size:,} with {entries:,}; use certify"
        )
    variables: dict[str, Any] = {}
    for variable, S in reduction.variables:
        name, copies = variable.name(), 1
        while name in variables:
            name = f"{variable.name()}#{(copies := copies + 1)}"
        variables[name] = {"shape": list(map(int, variable.shape)), "S": _rows(S)}
    return {
        "sign": reduction.sign,
        "constant": reduction.constant + 0.0,
        "c": (data.c + 0.0).tolist(),
        "P": _rows(data.P),
        "equalities": _equalities(data),
        "b": (data.b + 0.0).tolist(),
        "A": _rows(data.A),
        "variables": variables,
    }


def _rows(M: Any) -> list[list[list[Any]]]:
    """Return each row's [column, value] pairs."""
    M = sparse.csr_array(M).tolil()
    return [
        [[j, a] for j, a in zip(*row, strict=True) if a] for row in zip(M.rows, M.data, strict=True)
    ]


def _equalities(data: Conic) -> int:
    return sum(cone.kind == "zero" for cone in data.cones)


def _convexity(statement: verifier.Program, data: Conic) -> list[list[float]] | None:
    P = data.P[statement.coupled][:, statement.coupled]
    verifier.afford(P.shape[0] ** 2, verifier.MAX_ENTRIES)
    try:
        return semidefinite_factor(P.toarray(), statement.check_convex)
    except verifier.TooLarge:
        raise
    except verifier.Rejected:
        raise NotConvexError(
            "the objective's quadratic form is not semidefinite, taken exactly, so nothing can be "
            "proved. Rounding to float64 usually leaves a low-rank matrix slightly indefinite: "
            "write sum_squares(F @ x) with its factor F, or add a small ridge"
        ) from None


def _conditions(data: Conic) -> Conditions:
    M = sparse.block_array([[data.P, data.A.T], [-data.A, None]])
    lines = [{j: fmpq(*a.as_integer_ratio()) for j, a in row} for row in _rows(M)]
    return Conditions(lines, exact(np.append(data.c, data.b)), len(data.c) + _equalities(data))


def _guess(data: Conic, seconds: float) -> tuple[Exact, Exact]:
    """Return Clarabel's (x, z) and slacks, with just the larger of each multiplier and slack."""
    scales, n = unit_scales(data), len(data.c)
    scaled = scales.applied(data)
    found = solved(scaled, _GUESS_TOL, seconds)
    x, z = (np.nan_to_num(v, posinf=0, neginf=0) for v in (found.x, found.z))
    u, w = np.append(x, z), np.append(np.zeros(n), np.nan_to_num(scaled.b - scaled.A @ x))
    signed = np.arange(len(u)) >= n + _equalities(data)
    slack = signed & (abs(w) > u)
    jitter = 1 + _JITTER * np.random.default_rng(0).random(len(u))
    u = np.where(slack, 0, np.where(signed, np.maximum(u, _LEAST) * jitter, u))
    w = np.where(slack, np.maximum(abs(w), _LEAST) * jitter, 0)
    units = exact(np.append(scales.columns, scales.rows))
    u, w = exact(u) * units, exact(w) / units
    u[n:] /= exact(scales.objective)
    return u, w


def _fractions(values: Exact) -> list[Fraction]:
    return list(map(as_fraction, values))


def _texts(values: Exact) -> list[str]:
    return list(map(text, values))
