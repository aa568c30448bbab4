"""Numbers from someone else's solver, which may come without multipliers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from svmopt.base.errors import InputError
from svmopt.problem import Problem, is_linear
from svmopt.solution import Solution
from svmopt.solvers.run import Run
from svmopt.solving.pipeline import attempt
from svmopt.solving.progress import shown

_AIM = 1e-3  # of tol: the part that svmopt's own lower bound tries to stay within
_BLAMED = 0.1  # of tol: a lower bound that may be worse than this is named as such


def supplied_solution(
    problem: Problem, numbers: Mapping[str, Any], tol: float, *, progress: bool = False
) -> tuple[Solution, str | None]:
    """Return the numbers as a Solution and, if they lack α, a note on where its α comes from.

    Any feasible α bounds the optimum from below, so svmopt's own can judge another's w and b.
    The checker trusts that α no more than it does the rest.
    """
    if "alpha" in numbers:
        return Solution(problem, **numbers), None
    if not is_linear(problem):
        raise InputError('"w" and "b" alone describe a linear model; a kernel needs "alpha"')
    Solution(problem, alpha=np.zeros(len(problem.y)), **numbers)  # refuses before the solve
    with shown("lower bound", _AIM * tol, enabled=progress, keep=False) as report:
        own, certificate = attempt(problem, "auto", Run(_AIM * tol, report=report))
    note = "no multipliers were given, so α and the lower bound come from svmopt's own solve"
    if certificate is not None and not certificate.relative_gap <= _BLAMED * tol:
        note += f", whose gap of {certificate.relative_gap:.0e} may be what fails"
    return Solution(problem, alpha=own.alpha, **numbers), note
