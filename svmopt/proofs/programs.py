"""Write a program's reduction as a proof file, with the claims that a search finds."""

import itertools
import time
from typing import Any

from svmopt.base.errors import InputError, NotConvexError
from svmopt.programs.cones import Cone
from svmopt.programs.conic import Conic
from svmopt.programs.layout import Reduction
from svmopt.programs.reduction import reduced
from svmopt.proofs import verifier
from svmopt.proofs.claims import semidefinite_factor
from svmopt.proofs.conic import conic_claims
from svmopt.proofs.elimination import pairs
from svmopt.proofs.naming import row_names, variable_names
from svmopt.proofs.proof import Proof, sealed
from svmopt.proofs.quadratic import quadratic_proof


def prove_program(program: Any, seconds: float) -> Proof:
    """Return the optimum of a program's reduction, a witness that it has none, or bounds."""
    reduction = reduced(program)
    numbers, data = _numbers(reduction), reduction.conic
    conic = numbers | {"cones": _cones(data.cones)}
    statement = verifier.Program(conic)
    factor = _convexity(statement, data)
    curved = any(cone.kind not in verifier.LINEAR for cone in data.cones)

    def seal(claims: dict[str, Any]) -> Proof:
        """Use format 2, which older verifiers read, unless there is a curved cone or a witness."""
        if claims["kind"] == "infeasible":
            used = [weight != "0" for weight in claims["witness"]]
            claims = claims | {"names": row_names(program, reduction, used)}
        if curved or "witness" in claims:
            head = {"format": 3, "about": verifier.ABOUT_CONES, "problem": conic}
        else:
            linear = numbers | {"equalities": sum(cone.kind == "zero" for cone in data.cones)}
            head = {"format": 2, "about": verifier.ABOUT_PROGRAM, "problem": linear}
        return sealed(head | {"factor": factor} | claims)

    deadline = time.monotonic() + seconds
    if curved:
        return seal(conic_claims(statement, data, deadline))
    return quadratic_proof(statement, data, deadline, seal)


def _numbers(reduction: Reduction) -> dict[str, Any]:
    """Return what a file says of the problem, but for its cones."""
    data = reduction.conic
    size, entries = sum(data.A.shape), data.A.nnz + data.P.nnz
    if size > verifier.MAX_UNKNOWNS or entries > verifier.MAX_ENTRIES:
        raise InputError(
            f"a proof takes up to {verifier.MAX_UNKNOWNS:,} variables and constraints, with "
            f"{verifier.MAX_ENTRIES:,} coefficients, not {size:,} with {entries:,}; use certify"
        )
    named = zip(variable_names(reduction), reduction.variables, strict=True)
    return {
        "sign": reduction.sign,
        "constant": reduction.constant + 0.0,
        "c": (data.c + 0.0).tolist(),
        "P": pairs(data.P),
        "b": (data.b + 0.0).tolist(),
        "A": pairs(data.A),
        "variables": {
            name: {"shape": list(map(int, x.shape)), "S": pairs(S)} for name, (x, S) in named
        },
    }


def _cones(cones: list[Cone]) -> list[dict[str, Any]]:
    """List the cones, with each run of linear rows as one."""
    listed: list[dict[str, Any]] = []
    for cone, run in itertools.groupby(cones):
        count = len(list(run))
        if cone.kind in verifier.LINEAR:
            listed.append({"kind": cone.kind, "size": count})
        else:
            powers = {"powers": list(map(float, cone.powers[:-1]))} if cone.powers else {}
            listed += [{"kind": cone.kind, "size": int(cone.size), **powers}] * count
    return listed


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
