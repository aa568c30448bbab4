"""Derive a variant's dual, compare the two optima, certify the answer, and prove it."""

import math
import warnings
from typing import NamedTuple

import cvxpy as cp

from svmopt import Certificate, Proof, certify, prove
from svmopt.symbolic import Dual, dualize
from variants import SIZES, program_of

TOLERANCE = 1e-6  # certify's default; two optima must agree as closely, relatively
WIDTH = 1e-7  # relative, of the proved bounds
_ACCURACY = 1e-10  # asked of Clarabel, since multipliers are less accurate than the objective


class Result(NamedTuple):
    """What is found for one variant."""

    derivation: Dual
    primal: float
    dual: float
    certificate: Certificate
    proof: Proof

    @property
    def verdicts(self) -> dict[str, bool]:
        """Whether each check has passed."""
        low, high = self.proof.objective or (-math.inf, math.inf)
        narrow = math.isclose(low, high, rel_tol=WIDTH)
        return {
            "dual agrees": _agree(self.primal, self.dual),
            "certified": self.certificate.ok,
            "proved": narrow and _agree(self.primal, low),
        }

    @property
    def summary(self) -> str:
        """The verdicts in words."""
        return ", ".join(name if ok else f"FAILED: {name}" for name, ok in self.verdicts.items())


def check(name: str) -> Result:
    """Run every check on a variant."""
    program = program_of(name)
    derivation = dualize(program, sizes=SIZES)
    primal, dual = _optimum(program), _optimum(derivation.to_cvxpy())
    return Result(derivation, primal, dual, certify(program, TOLERANCE), prove(program))


def _optimum(program: cp.Problem) -> float:
    options = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], _ACCURACY)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Solution may be inaccurate")  # the checks judge that
        return program.solve(solver=cp.CLARABEL, ignore_dpp=True, **options)


def _agree(one: float, other: float) -> bool:
    return math.isfinite(one) and math.isclose(one, other, rel_tol=TOLERANCE)
