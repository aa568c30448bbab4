"""From a verdict on the wide features of factors.py to one on the kernel.

Their lower bound holds for the kernel. Their feasible points need not be the kernel's, as they can
do more, so an upper bound or a refutation must rest on an answer that has the kernel's own scores.
"""

import math
from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np

from svmopt.base.arrays import PAIRWISE, ratio
from svmopt.checks.certificate import Certificate, cause
from svmopt.checks.failures import Failure
from svmopt.programs.expressions import Values
from svmopt.variants.checker import UNDECIDED


_SLIGHT = 0.1  # of tol: a change of a slack, over its terms, that needs no second check


def has_same_slacks(program: cp.Problem, points: list[dict[int, Any]], tol: float) -> bool:
    """Say whether the other points meet the constraints and domains just as the first does."""
    first, *others = (Values(program, point) for point in points)
    allowed = [_SLIGHT * tol * first.slack_rounding(c) / PAIRWISE for c in program.constraints]
    return all(
        other.outside[0] <= first.outside[0] + _SLIGHT * tol
        and all(
            np.isclose(other.slack(c), first.slack(c), rtol=0, atol=np.nan_to_num(most)).all()
            for c, most in zip(program.constraints, allowed, strict=True)
        )
        for other in others
    )


def widened(found: Certificate, sign: int, objectives: list[float]) -> Certificate:
    """Return the certificate with its bounds around these objectives too. NaN counts as worst."""
    ends = sign * np.array([found.primal, found.dual, *objectives])
    high, low = float(np.fmin(ends.max(), math.inf)), float(np.nanmin(ends))
    if (sign * high, sign * low) == (found.primal, found.dual):
        return found
    scale = ratio(found.gap, found.relative_gap) or abs(found.primal)
    gap = float(np.fmin(max(ratio(high - low, scale), found.relative_gap), math.inf))
    return replace(found, primal=sign * high, dual=sign * low, _relative_gap=gap)


def failed(found: Certificate, sign: int, ours: Certificate | None) -> Certificate:
    """Return what a failure shows for the kernel, given the certificate of svmopt's own answer."""
    said = dict(zip(found._causes, found.failures, strict=True))
    true = ["primal_feasibility", "overflow", "indefinite", "zero"]
    kept = {failure: words for failure, words in said.items() if failure.condition in true}
    if ours:  # so the wide features do no better than the kernel
        found = widened(found, sign, [ours.primal])
        if cause(found, "gap"):
            gap = found.relative_gap
            kept[Failure("gap", gap)] = f"the relative duality gap is {gap:.2g}"
    elif not found.kkt.primal_feasibility <= found.tol:
        found = widened(found, sign, [sign * math.inf])
    kept = kept or {Failure("undecided", found.relative_gap): UNDECIDED}
    return replace(found, failures=tuple(kept.values()), _causes=tuple(kept))


def undecided(found: Certificate, sign: int, *, may_be_infeasible: bool) -> Certificate:
    """Withdraw a pass that the rounding of the kernel's values could overturn."""
    found = widened(found, sign, [sign * math.inf] * may_be_infeasible)
    failure = Failure("undecided", found.relative_gap)
    return replace(found, failures=(UNDECIDED,), _causes=(failure,))
