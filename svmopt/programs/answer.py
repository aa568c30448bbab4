"""The numbers that stand on a program, in the layout of its reduction."""

from collections import Counter
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from svmopt.base.arrays import PAIRWISE, Mask, Vector, dense
from svmopt.base.errors import InputError
from svmopt.programs.expressions import Values, flat, value_of
from svmopt.programs.layout import Reduction


class Answer(NamedTuple):
    """The user's point and multipliers. What comes from the point is by their own expressions."""

    entries: Vector  # of the variables
    f: float  # minimised, and without its constant
    f_rounding: float
    s: Vector  # 0 on the rows that hold an added column and are not the user's
    s_rounding: Vector
    z: Vector
    priced: Mask  # the rows that have multipliers
    outside: str  # the worst breach of an atom's domain, if any
    outside_by: float


def answer_on(program: cp.Problem, reduction: Reduction) -> Answer:
    """Read a program's values and multipliers."""
    point = {id(x): dense(value_of(x)).astype(float) for x, _ in reduction.variables}
    values, entries, data = Values(program, point), flat(point.values()), reduction.conic
    f = reduction.sign * float(values(program.objective.expr)) - reduction.constant
    f_rounding = float(values.rounding(program.objective.expr))
    s, s_rounding = reduction.slacks(values), reduction.slack_rounding(values)
    bounding, x = ~reduction.stated & ~reduction.defining, reduction.columns(entries)
    s[bounding] = (data.b - data.A @ x)[bounding]
    s_rounding[bounding] = PAIRWISE * (abs(data.b) + abs(data.A) @ abs(x))[bounding]

    listed = Counter(map(id, program.constraints))
    given = [_multipliers(c, len(at.rows), listed[id(c)]) for c, at in reduction.constraints]
    priced = np.zeros(len(s), bool)
    for (_, place), multipliers in zip(reduction.constraints, given, strict=True):
        priced[place.rows] = multipliers is not None
    z = reduction.summed(0 if each is None else each for each in given)
    excess, condition = values.outside
    outside = f"it needs {condition}" if excess else ""
    f = np.inf if excess == np.inf else f
    return Answer(entries, f, f_rounding, s, s_rounding, z, priced, outside, excess)


def _multipliers(constraint: Any, count: int, listed: int) -> Vector | None:
    """Of a constraint that is listed twice, CVXPY keeps just one copy's, so they are not used."""
    if listed > 1 or any(each.value is None for each in constraint.dual_variables):
        return None
    found = flat(each.value for each in constraint.dual_variables)
    if len(found) != count:
        raise InputError(f"a constraint with {count} entries has {len(found)} multipliers")
    return found
