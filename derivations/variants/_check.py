"""Derive a variant's dual, compare the two optima, certify the answer, and prove it."""

import math
import warnings
from typing import NamedTuple

import cvxpy as cp

from svmopt import Certificate, InputError, Proof, certify, prove
from svmopt.symbolic import Dual, dualize
from variants import SIZES, program_of

TOLERANCE = 1e-6  # certify's default; two optima must agree as closely, relatively
_ACCURACY = 1e-10  # asked of Clarabel, since multipliers are less accurate than the objective


class Result(NamedTuple):
    """What is found for one variant. `proof` is None unless it is linear or quadratic."""

    derivation: Dual
    primal: float
    dual: float
    certificate: Certificate
    proof: Proof | None

    @property
    def verdicts(self) -> dict[str, bool]:
        """Whether each check that applies has passed."""
        found = {"dual agrees": _agree(self.primal, self.dual), "certified": self.certificate.ok}
        if self.proof is not None:
            exact = self.proof.kind == "exact"
            found["proved"] = exact and _agree(self.primal, self.proof.objective[0])
        return found

    @property
    def summary(self) -> str:
        """The verdicts in words."""
        return ", ".join(name if ok else f"FAILED: {name}" for name, ok in self.verdicts.items())


def check(name: str) -> Result:
    """Run every check on a variant."""
    program = program_of(name)
    derivation = dualize(program, sizes=SIZES)
    primal, dual = _optimum(program), _optimum(derivation.to_cvxpy())
    try:
        proof = prove(program)
    except InputError:  # it has a cone that is not linear
        proof = None
    return Result(derivation, primal, dual, certify(program, TOLERANCE), proof)


def _optimum(program: cp.Problem) -> float:
    options = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], _ACCURACY)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Solution may be inaccurate")  # the checks judge that
        return program.solve(solver=cp.CLARABEL, ignore_dpp=True, **options)


def _agree(one: float, other: float) -> bool:
    return math.isfinite(one) and math.isclose(one, other, rel_tol=TOLERANCE)
