"""From a verdict on the wide features of factors.py to one on the kernel.

Their lower bound holds for the kernel. Their feasible points need not be the kernel's, as they can
do more, so an upper bound or a refutation must rest on an answer that has the kernel's own scores.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from svmopt.base.arrays import PAIRWISE, Vector, ratio
from svmopt.checks.certificate import Certificate, cause
from svmopt.checks.failures import Failure
from svmopt.programs.expressions import Values
from svmopt.programs.layout import Reduction
from svmopt.variants.checker import UNDECIDED

_SLIGHT = 0.1  # of tol: a change of a slack, over its terms, that needs no second check


class Moves(NamedTuple):
    """What the constraints make of moving a point to some others."""

    worth: float  # the most that the objective may lose by it, to first order
    is_slight: bool  # beside tol, so that those points are as feasible as it is


def moves(
    program: cp.Problem, reduction: Reduction, z: Vector, points: list[dict[int, Any]], tol: float
) -> Moves:
    """Compare the first point's slacks with the others', at the reduction's multipliers z.

    `program` may lack some of the reduction's constraints.
    """
    first, *others = (Values(program, point) for point in points)
    own = set(map(id, program.constraints))
    reduction = replace(
        reduction, constraints=[x for x in reduction.constraints if id(x[0]) in own]
    )
    slacks, terms = reduction.slacks(first), reduction.slack_rounding(first) / PAIRWISE
    changes = np.max([abs(reduction.slacks(other) - slacks) for other in others], axis=0)
    leaves_domain = any(other.outside[0] > first.outside[0] + _SLIGHT * tol for other in others)
    is_slight = (changes <= _SLIGHT * tol * terms).all() and not leaves_domain
    return Moves(float(changes @ np.nan_to_num(abs(z))), bool(is_slight))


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
