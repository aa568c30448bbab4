"""Test a statement at certified optima."""

from collections.abc import Callable
from typing import Any

import numpy as np

from svmopt.base.errors import InputError, NotSeparableError
from svmopt.certifying import certify
from svmopt.claims.search import COSTS, Case, Inconclusive, cases, search
from svmopt.claims.verdict import Verdict
from svmopt.kernels import Kernel, Linear
from svmopt.problem import Problem
from svmopt.solution import Solution
from svmopt.solvers.run import Run
from svmopt.solving.pipeline import attempt

_SOLVED, _CERTIFIED = 1e-13, 1e-9  # the gap to aim for, and the gap to insist on
_NEGLIGIBLE = 1e-12  # a multiplier this near a bound, relative to the largest, is put on it
_SIDES = 1e-6  # two sides this close, relatively or absolutely, are equal


def check_claim(
    claim: Callable[[Solution], Any], *, C: float | None = None, kernel: Kernel | None = None
) -> Verdict:
    """Search for a problem at whose certified optimum a statement is false.

    Parameters
    ----------
    claim : callable
        Takes a `Solution`, and returns whether the statement holds there; or returns a tuple of
        two numbers or arrays that should be equal, to within 1e-6.
    C : float, optional
        Keep to this C, instead of values from 0.01 to 1000. With ``math.inf``, problems that are
        not separable count as inconclusive.
    kernel : kernel, optional
        By default linear.

    Returns
    -------
    Verdict
        A counterexample's ``.values`` are the solution's numbers, and any two sides.
    """

    def test(case: Case) -> dict[str, Any] | None:
        solution, objective = _optimum(Problem(case.X, case.y, C=case.C, kernel=kernel or Linear()))
        outcome, sides = claim(solution), {}
        if isinstance(outcome, tuple) and len(outcome) == 2 and not any(map(_is_truth, outcome)):
            sides = {"left": outcome[0], "right": outcome[1]}
            outcome = np.isclose(*outcome, rtol=_SIDES, atol=_SIDES)
        if not _is_truth(outcome):
            raise InputError(
                f"a claim returns True, False or a tuple of two sides, not {outcome!r}"
            )
        if np.all(outcome):
            return None
        numbers = {"alpha": solution.alpha, "w": solution.w, "b": solution.b}
        return numbers | {"objective": objective} | sides

    return search(test, cases(COSTS if C is None else [C]))


def _is_truth(outcome: Any) -> bool:
    return np.asarray(outcome).dtype == bool


def _optimum(problem: Problem) -> tuple[Solution, float]:
    try:
        found, _ = attempt(problem, "smo", Run(_SOLVED))
    except NotSeparableError:
        raise Inconclusive("the classes are not separable") from None
    alpha, negligible = found.alpha, _NEGLIGIBLE * found.alpha.max()
    alpha = np.select([alpha < negligible, alpha > problem.C - negligible], [0, problem.C], alpha)
    solution = Solution(problem, alpha=alpha, b=found.b, w=found.w)
    certificate = certify(solution, _CERTIFIED)
    if not certificate.ok:
        raise Inconclusive(certificate.failures[-1])
    return solution, certificate.primal
