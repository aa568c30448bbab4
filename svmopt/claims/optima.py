"""Test a statement at certified optima."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from svmopt.base.errors import InputError, NotSeparableError
from svmopt.certifying import certify
from svmopt.claims.search import (
    COSTS,
    TARGETS,
    Case,
    Inconclusive,
    Skipped,
    cases,
    search,
    simpler_cases,
)
from svmopt.claims.verdict import Verdict
from svmopt.kernels import Kernel, Linear
from svmopt.models import Classification, NuRegression, Regression
from svmopt.models.model import Model
from svmopt.problem import Problem
from svmopt.solution import Solution
from svmopt.solvers.run import Run
from svmopt.solving.pipeline import attempt

_SOLVED, _CERTIFIED = 1e-13, 1e-9  # the gap to aim for, and the gap to insist on
_NEGLIGIBLE = 1e-12  # a multiplier this near a bound, relative to the largest, is put on it
_SIDES = 1e-6  # two sides this close, relatively or absolutely, are equal


def check_claim(
    claim: Callable[[Solution], Any],
    *,
    C: float | None = None,
    kernel: Kernel | None = None,
    model: Model | None = None,
    assume: Callable[[Solution], Any] | None = None,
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
    model : a value from `svmopt.models`, optional
        By default ``Classification()``. A regression is tried on real targets. Problems that the
        model does not admit, such as classes too unequal for its ν, are skipped.
    assume : callable, optional
        Takes a `Solution`. Where it returns False the problem is skipped.

    Returns
    -------
    Verdict
        A counterexample's ``.values`` are the solution's numbers, and any two sides.
    """
    chosen = Classification() if model is None else model
    real = isinstance(chosen, Regression | NuRegression)
    targets = None if getattr(chosen, "_encloses", False) else "real" if real else "signs"

    def posed(X: Any, y: Any, C: float | None) -> Problem:
        return Problem(X, y, C=1 if C is None else C, kernel=kernel or Linear(), model=chosen)

    posed(np.eye(2), [-1, 1] if targets else None, C)  # bad arguments are refused, not skipped
    costs = [None] if not chosen._has_C else COSTS if C is None else [C]

    def test(case: Case) -> dict[str, Any] | None:
        try:
            solution, objective = _optimum(posed(case.X, case.y, case.C))
        except InputError as error:
            raise Skipped(str(error)) from None
        if assume is not None and not _assumed(assume(solution)):
            raise Skipped("the assumption is false")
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
        names = ["alpha", "w", "b", *filter(None, [chosen._finds])]
        return {name: getattr(solution, name) for name in names} | {"objective": objective} | sides

    simpler = partial(simpler_cases, costs=costs, targets=targets)
    return search(
        test, cases(costs, targets), simpler, TARGETS.get(targets or "", "sets of points")
    )


def _assumed(outcome: Any) -> bool:
    if not _is_truth(outcome):
        raise InputError(f"assume= returns True or False, not {outcome!r}")
    return bool(np.all(outcome))


def _is_truth(outcome: Any) -> bool:
    return np.asarray(outcome).dtype == bool


def _optimum(problem: Problem) -> tuple[Solution, float]:
    try:
        found, _ = attempt(problem, "auto", Run(_SOLVED))
    except NotSeparableError:
        raise Inconclusive("the classes are not separable") from None
    alpha, negligible = found.alpha, _NEGLIGIBLE * abs(found.alpha).max()
    bounds = [0, problem.C, -problem.C]
    alpha = np.select([abs(alpha - bound) < negligible for bound in bounds], bounds, alpha)
    own = {name: getattr(found, name) for name in filter(None, [problem.model._finds])}
    solution = Solution(problem, alpha=alpha, b=found.b, w=found.w, **own)
    certificate = certify(solution, _CERTIFIED)
    if not certificate.ok:
        raise Inconclusive(certificate.failures[-1])
    return solution, certificate.primal
