"""Derive a variant's dual, certify and prove its optimum, and train it with a Gaussian kernel."""

import math
import warnings
from typing import NamedTuple

import cvxpy as cp

from svmopt import RBF, Certificate, InputError, Proof, certify, prove, solve
from svmopt.symbolic import Dual, dualize
from variants import NO_KERNEL_FORM, SIZES, problem_of

TOLERANCE = 1e-6  # certify's default; two optima must agree as closely, relatively
WIDTH = 1e-7  # relative, of the proved bounds
GAUSSIAN = RBF(0.5)
_ACCURACY = 1e-10  # asked of Clarabel for the derived dual


class Trained(NamedTuple):
    """A variant with the Gaussian kernel: `solve`'s answer, and two other ways to its optimum."""

    certificate: Certificate
    definition: float
    dual: float

    @property
    def ok(self) -> bool:
        """Whether the answer is certified, and all three agree."""
        others = self.definition, self.dual
        return self.certificate.ok and all(_agree(self.certificate.primal, x) for x in others)


class Result(NamedTuple):
    """What is found for one variant."""

    name: str
    derivation: Dual
    primal: float
    dual: float
    certificate: Certificate
    proof: Proof
    gaussian: Trained | InputError

    @property
    def verdicts(self) -> dict[str, bool]:
        """Whether each check has passed."""
        low, high = self.proof.objective or (-math.inf, math.inf)
        narrow = math.isclose(low, high, rel_tol=WIDTH)
        verdicts = {
            "dual agrees": _agree(self.primal, self.dual),
            "certified": self.certificate.ok,
            "proved": narrow and _agree(self.primal, low),
        }
        trained = self.gaussian if isinstance(self.gaussian, Trained) else None
        if self.name in NO_KERNEL_FORM:
            return verdicts | {"no kernel form": trained is None}
        return verdicts | {"trained with a kernel": trained is not None and trained.ok}

    @property
    def summary(self) -> str:
        """The verdicts in words."""
        return ", ".join(name if ok else f"FAILED: {name}" for name, ok in self.verdicts.items())


def check(name: str) -> Result:
    """Run every check on a variant."""
    problem = problem_of(name)
    derivation, solution = dualize(problem, sizes=SIZES), solve(problem)
    optima, certificate = (solution.objective, _optimum(derivation)), certify(solution, TOLERANCE)
    return Result(name, derivation, *optima, certificate, prove(problem), _gaussian(name))


def _gaussian(name: str) -> Trained | InputError:
    problem = problem_of(name, GAUSSIAN)
    try:
        certificate = certify(solve(problem), TOLERANCE)
    except InputError as refusal:
        return refusal
    return Trained(certificate, solve(problem, "primal").objective, _optimum(dualize(problem)))


def _optimum(dual: Dual) -> float:
    options = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], _ACCURACY)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Solution may be inaccurate")  # the checks judge that
        return dual.to_cvxpy().solve(solver=cp.CLARABEL, **options)


def _agree(one: float, other: float) -> bool:
    return math.isfinite(one) and math.isclose(one, other, rel_tol=TOLERANCE)
