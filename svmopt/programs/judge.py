"""Judge the values and multipliers that stand on a program.

With each constraint's slack s in its cone and its multiplier z in the dual cone, L = f − zᵀs, and

    f(x) − D(z) = [L(x, z) − inf L(·, z)] + zᵀs:   stationarity, and complementarity.

Everything is computed in units where the rows and columns of the reduced program have size 1.
"""

import math
import warnings
from collections import Counter
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.constraints import Equality, Inequality, NonPos, Zero

from svmopt.base.arrays import PAIRWISE, Mask, Vector, ratio
from svmopt.base.errors import InputError
from svmopt.checks.certificate import Certificate
from svmopt.checks.failures import Failure
from svmopt.checks.kkt import CONDITIONS, KKT
from svmopt.programs.cones import block_of, projected
from svmopt.programs.conic import Conic, Result, Scales, lower_bound, relaxed, solved, unit_scales
from svmopt.programs.expressions import Values, false_convexity
from svmopt.programs.reduction import Reduction, flat, reduced, refuse_unfit
from svmopt.programs.wording import Wording

_WIDER = 10  # times the points and multipliers that we know of, for those that we do not
_ACCURACIES = (1e-11, 1e-8)  # asked of our own solve; Clarabel may fail at the first
_LEAST_ENTRY = 1e-4  # of the largest, as a bound x ≥ 0 has no size of its own
_ROUNDED = 1e-13  # of its terms: a violation that is no larger is rounding
_LEAST_SCALE = 1e-5  # of the objective's constant, whose rounding would otherwise fail the answer
_CLOSE = 0.01  # of tol: a bound this near the objective needs no better one


class _Answer(NamedTuple):
    """The program's numbers in the layout of its reduction."""

    f: float  # without its constant
    x: Vector  # with our own solve's for the variables that the reduction adds
    s: Vector
    z: Vector
    stated: Mask  # the rows of the user's constraints
    priced: Mask  # those among them that have multipliers


def certify_program(program: cp.Problem, tol: float, atol: float) -> Certificate:
    """Return the certificate of a program's values and multipliers."""
    # An overflow ends as a failure, and CVXPY's advice is about solving.
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        refuse_unfit(program)
        for variable in (x for x in program.variables() if x.value is None):
            state = f"is {program.status}" if program.status else "is unsolved"
            raise InputError(f"the program {state}: {variable.name()} has no value; solve it first")
        sign = 1 if isinstance(program.objective, cp.Minimize) else -1
        if reason := false_convexity(program):
            return _void(sign, tol, "indefinite", reason)
        if not (values := Values(program)).outside[0] <= tol:
            return _void(sign, tol, "primal_feasibility", values.outside[1])
        return _judged(program, reduced(program), values, tol, atol)


def _judged(
    program: cp.Problem, reduction: Reduction, values: Values, tol: float, atol: float
) -> Certificate:
    sign, scales = reduction.sign, unit_scales(reduction.conic)
    data = scales.applied(reduction.conic)
    tries = (solved(data, accuracy) for accuracy in _ACCURACIES)
    if (ours := next((each for each in tries if each.solved), None)) is None:
        reason = "svmopt's own solve finds no optimum, so it has no box to bound the optimum in"
        return _void(sign, tol, "unsolved", f"{reason}; the program may be infeasible or unbounded")
    given = _answer(program, reduction, values, scales, ours)
    if not all(np.isfinite(part).all() for part in given):
        return _void(sign, tol, "overflow", "a value or a multiplier is NaN or infinite")

    block, violation = block_of(data.cones), given.s - projected(data.cones, given.s)
    entries = np.maximum(abs(given.x), _LEAST_ENTRY * abs(given.x).max())
    violated = np.nan_to_num(
        abs(violation) / np.bincount(block, abs(data.A) @ entries + abs(data.b))[block]
    )
    if (prices := _prices(data, given, ours, violated.max(initial=0) > _ROUNDED)) is None:
        return _void(sign, tol, "unsolved", "the program is infeasible, if only just")
    # CVXPY's own rows hold the domains and attributes, so their multipliers price any excess.
    charge = prices @ abs(violation) + values.excess * (prices * scales.rows)[~given.stated].max(
        initial=0
    )
    constant = scales.objective * reduction.constant
    upper = given.f + _WIDER * charge + _rounding(data, given, ours, constant)

    radius = _WIDER * max(abs(given.x).max(), abs(ours.x).max(), 1 / _WIDER)
    varying = max(abs(given.f), abs(ours.x @ data.P @ ours.x) / 2 + abs(data.c) @ abs(ours.x))
    scale = min(abs(given.f + constant), max(varying, _LEAST_SCALE * abs(constant)))
    scale += scales.objective * atol / tol
    lower, z, slope = _infimum(data, given, ours, radius, upper - _CLOSE * tol * scale)

    products, largest = np.bincount(block, z * given.s), abs(z).max(initial=0)
    shares = {  # what each row adds to each condition; to the first, by differing from ours
        "stationarity": abs(z - ours.z) * given.priced * (abs(z - ours.z) > _CLOSE * tol * largest),
        "primal_feasibility": violated,
        "dual_feasibility": np.nan_to_num(abs(given.z - z) * given.priced / largest),
        "complementarity": np.nan_to_num(abs(products / np.bincount(block))[block] / scale),
    }
    residuals = [
        ratio(max(given.f - products.sum() - lower, 0), scale),
        max(violated.max(initial=0), values.outside[0]),
        shares["dual_feasibility"].max(initial=0),
        shares["complementarity"].sum(),
    ]
    gap = ratio(abs(upper - lower), scale)
    measured = map(Failure, (*CONDITIONS, "gap"), map(float, (*residuals, gap)))
    causes = [each for each in measured if not each.size <= tol]
    optimum = ours.x @ data.P @ ours.x / 2 + data.c @ ours.x + constant
    if causes and not atol and abs(optimum) <= tol * max(varying, tol * radius):
        causes = [Failure("zero"), *(each for each in causes if "feasibility" in each.condition)]

    words = Wording(program, reduction, scales, given.s, given.z, ours.z, slope, shares)
    named = dict(zip(CONDITIONS, map(float, residuals), strict=True))
    ends = (max(upper, lower), min(upper, lower))
    primal, dual = (sign * float(end + constant) / scales.objective for end in ends)
    return Certificate(
        primal,
        dual,
        None,
        None,
        KKT(**named, worst_rows={name: words.worst(name) for name in CONDITIONS}),
        tol,
        tuple(map(words.sentence, causes)),
        tuple(causes),
        float(gap),
        words.assumption(radius, _WIDER, borrowed=bool((given.stated & ~given.priced).any())),
    )


def _void(sign: int, tol: float, condition: str, reason: str) -> Certificate:
    kkt = KKT(math.inf, math.inf, math.inf, math.inf, dict.fromkeys(CONDITIONS, ()))
    ends = sign * math.inf, -sign * math.inf
    return Certificate(*ends, None, None, kkt, tol, (reason,), (Failure(condition),), math.inf)


def _answer(
    program: cp.Problem, reduction: Reduction, values: Values, scales: Scales, ours: Result
) -> _Answer:
    x = ours.x.copy()
    for variable, S in reduction.variables:
        cells = S.tocoo()
        x[cells.col] = flat([variable.value])[cells.row] / cells.data / scales.columns[cells.col]
    s, z = np.zeros((2, len(ours.z)))
    stated, priced = np.zeros((2, len(ours.z)), bool)
    listed = Counter(constraint.id for constraint in program.constraints)
    for constraint, (rows, factor) in reduction.constraints:
        stated[rows] = True
        share = 1 / factor / np.bincount(rows - rows.min())[rows - rows.min()]  # symmetric entries
        np.add.at(s, rows, share * _slack(constraint, values))
        # Of a constraint that is listed twice, CVXPY keeps just one copy's multipliers.
        if listed[constraint.id] == 1 and all(
            x.value is not None for x in constraint.dual_variables
        ):
            priced[rows] = True
            np.add.at(z, rows, share * _multipliers(constraint, len(rows)))
    s[np.isposinf(s) & (np.diff(reduction.conic.A.indptr) == 0)] = 0  # a bound of ∞
    f = reduction.sign * float(np.sum(values(program.objective.expr))) - reduction.constant
    unit = scales.objective
    return _Answer(unit * f, x, s * scales.rows, unit * z / scales.rows, stated, priced)


def _slack(constraint: Any, values: Values) -> Vector:
    """Return what must lie in the constraint's cone, so that L = f − multiplier·slack."""
    if isinstance(constraint, Inequality | Equality | Zero | NonPos):
        return -flat([np.broadcast_to(values(constraint.expr), constraint.shape)])
    return flat(map(values, constraint.args))


def _multipliers(constraint: Any, count: int) -> Vector:
    found = flat(each.value for each in constraint.dual_variables)
    if len(found) != count:
        raise InputError(f"a constraint with {count} entries has {len(found)} multipliers")
    return found


def _prices(data: Conic, given: _Answer, ours: Result, violates: bool) -> Vector | None:
    """Return the greatest multiplier known for each row's cone; None if there is no optimum.

    A feasible set that is thinner than a solver's tolerance has huge multipliers, which it may
    miss. So if the point violates something, solve again from there, where b is small.
    """
    known = [given.z, ours.z]
    if violates:
        centred = data._replace(c=data.c + data.P @ given.x, b=data.b - data.A @ given.x)
        again = solved(centred, _ACCURACIES[0])
        if again.status == "PrimalInfeasible":
            return None
        known += [again.z] * again.solved
    block = block_of(data.cones)
    return np.sqrt(np.bincount(block, np.max(np.square(known), axis=0)))[block]


def _rounding(data: Conic, given: _Answer, ours: Result, constant: float) -> float:
    """Return the allowance for f and the slacks, from the sizes of their terms."""
    x = abs(given.x)
    terms = x @ abs(data.P) @ x + abs(data.c) @ x + abs(ours.z) @ (abs(data.A) @ x + abs(data.b))
    return float(PAIRWISE * (terms + abs(constant)))


def _infimum(
    data: Conic, given: _Answer, ours: Result, radius: float, enough: float
) -> tuple[float, Vector, Vector]:
    """Return the better of two `lower_bound`s: from our own solve, and from one of the infimum."""
    z = projected(data.cones, np.where(given.priced, given.z, ours.z), dual=True)
    best = lower_bound(data, ours.x, z, radius)
    if best[0] >= enough:
        return best
    inner = solved(relaxed(data, z, given.priced, radius), _ACCURACIES[0])
    if not np.isfinite(inner.z).all():
        return best
    z[~given.priced] = inner.z[: np.count_nonzero(~given.priced)]
    return max(best, lower_bound(data, inner.x, z, radius), key=lambda found: found[0])
