"""Numbers from someone else's solver, which may come without multipliers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from svmopt.base.arrays import Vector
from svmopt.problem import Problem, is_linear, is_variant
from svmopt.solution import Solution
from svmopt.solvers.run import Run
from svmopt.solving.pipeline import attempt
from svmopt.solving.progress import shown

_AIM = 1e-3  # of tol: the part that svmopt's own lower bound tries to stay within
_BLAMED = 0.1  # of tol: a lower bound that may be worse than this is named as such


def own_multipliers(
    problem: Problem, tol: float = 1e-6, *, progress: bool = False
) -> tuple[Vector, str]:
    """Return an α by which to judge another's w and b at `tol`, and a note that says so.

    Any feasible α bounds the optimum from below. The checker trusts it no more than the rest.
    """
    with shown("lower bound", _AIM * tol, enabled=progress, keep=False) as report:
        own, certificate = attempt(problem, "auto", Run(_AIM * tol, report=report))
    note = "no multipliers were given, so α and the lower bound come from svmopt's own solve"
    if certificate is not None and not certificate.relative_gap <= _BLAMED * tol:
        note += f", whose gap of {certificate.relative_gap:.0e} may be what fails"
    return own.alpha, note


def supplied_solution(
    problem: Problem, numbers: Mapping[str, Any], tol: float, *, progress: bool = False
) -> tuple[Solution, str | None]:
    """Return the numbers as a Solution and, if they lack α, a note on where its α comes from."""
    if "alpha" in numbers or is_variant(problem) or not is_linear(problem):
        return Solution(problem, **numbers), None
    Solution(problem, alpha=np.zeros(len(problem.y)), **numbers)  # refuses before the solve
    alpha, note = own_multipliers(problem, tol, progress=progress)
    return Solution(problem, alpha=alpha, **numbers), note
