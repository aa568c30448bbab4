"""A traced variant's own expressions at an answer, with the true kernel's scores."""

from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.constraints import Equality, Zero

from svmopt.base.arrays import PAIRWISE, Matrix, Vector, lower_median, ratio
from svmopt.programs.expressions import Values
from svmopt.variants.quadratic import KernelQP
from svmopt.variants.spaces import Vectors

_LEAST_SCORE = 1e-3  # of the largest: the least size at which a score near 0 counts


class Units(NamedTuple):
    """The sizes at which a V near 0 counts, and its scores.

    As in programs/verdict.py, that is as large as it would have to be to matter, which is where its
    penalty is worth the objective, but no more than 1.
    """

    length: float
    score: float


class Evaluation(NamedTuple):
    """What an answer gives. Objectives are minimised."""

    vectors: dict[int, Vectors]  # by space
    point: dict[int, Any]  # as `Values` takes it; V is 0 there, and counted in `penalty`
    others: list[Any]  # the values of the user's variables that are in no space
    penalty: float
    f: float
    rounding: float
    excuses: list[Vector]  # for each constraint: the rounding that may hide a violation
    is_feasible: bool  # within that rounding
    drift: float  # how far V is from VN = 0, as a share of V
    blur: float  # the most that rounding may move a constraint, as a share of its terms
    units: dict[int, Units]


def evaluate(qp: KernelQP, vectors: dict[int, Vectors], values: dict[str, Any]) -> Evaluation:
    """Evaluate the answer that has these V, and these values for the other variables."""
    traced, program = qp.traced, qp.traced.program
    point, errors = traced.at(vectors)
    for name, x in traced.variables.items():
        point[id(x)] = (
            np.zeros(x.shape) if name in traced.homes else np.asarray(values[name], float)
        )
    bounds = [each for x in traced.variables.values() for each in x.domain]
    own = Values(cp.Problem(program.objective, program.constraints + bounds), point, errors)

    squares = [V.squared_length(qp.penalties[k].G) for k, V in vectors.items()]
    penalty, penalty_error = np.sum(squares, axis=0) / 2
    f = qp.reduction.sign * float(own(program.objective.expr)) + penalty
    rounding = float(own.rounding(program.objective.expr)) + penalty_error + PAIRWISE * penalty
    f = np.inf if own.outside[0] else f

    units = {k: _units(V, qp.penalties[k].B, f - qp.reduction.constant) for k, V in vectors.items()}
    drift = float(np.max([_drift(V, qp.penalties[k].N, units[k]) for k, V in vectors.items()]))
    excuses, is_feasible = [], not drift and all((own.slack(each) >= 0).all() for each in bounds)
    for constraint in program.constraints:
        slack, excuse = own.slack(constraint), own.slack_rounding(constraint)
        slack = -abs(slack) if isinstance(constraint, Equality | Zero) else slack
        excuse = np.where(np.isfinite(excuse), excuse, 0)
        is_feasible &= bool((slack >= -excuse).all())
        excuses.append((excuse - slack).clip(0))
    others = [values[name] for name in traced.variables if name not in traced.homes]
    blur = _blur(qp, vectors, point, own, units) if program.constraints else 0.0
    return Evaluation(
        vectors, point, others, penalty, f, rounding, excuses, is_feasible, drift, blur, units
    )


def _units(V: Vectors, B: Matrix, f: float) -> Units:
    length = np.sqrt(abs(f) * B.max())
    score = length * np.sqrt(abs(lower_median(V.space.gram.diagonal)))
    return Units(*np.fmin([length, score], 1).tolist())


def _blur(
    qp: KernelQP,
    vectors: dict[int, Vectors],
    point: dict[int, Any],
    own: Values,
    units: dict[int, Units],
) -> float:
    """Return the worst constraint's rounding over its terms."""
    program, sizes = qp.traced.program, {}
    for k, V in vectors.items():
        largest = abs(V.scores).max()
        least = max(_LEAST_SCORE * largest, min(largest, 1), units[k].score)
        sizes[k] = V._replace(errors=PAIRWISE * np.maximum(abs(V.scores), least))
    sides = [side for constraint in program.constraints for side in constraint.args]
    sized = Values(sides, point, qp.traced.at(sizes)[1])
    pairs = ((own.slack_rounding(c), sized.slack_rounding(c)) for c in program.constraints)
    with np.errstate(all="ignore"):  # a bound may be ∞, and a row may have no terms
        shares = [ratio(error, size)[np.isfinite(size)] for error, size in pairs]
    return PAIRWISE * float(np.concatenate(shares).max(initial=0))


def _drift(V: Vectors, N: Matrix, units: Units) -> float:
    """Return ‖VN‖/‖V‖, or the same for the scores if that is more; 0 if VN is all rounding.

    On a column of X that is far larger than the others, a tiny entry of VN moves the scores.
    """
    off = V.numbers @ N
    if (abs(off) <= PAIRWISE * len(N) * abs(V.numbers).max(axis=1, keepdims=True)).all():
        return 0.0
    missed = V.space.vectors(off, explicit=V.explicit)
    squared = missed.squared_length(np.eye(N.shape[1]))
    length = max(np.sqrt(abs(V.squared_length(np.eye(len(N))).value)), units.length)
    in_scores = ratio(abs(missed.scores).max(), max(abs(V.scores).max(), units.score))
    return float(np.max([ratio(np.sqrt(abs(squared.upper)), length), in_scores]))
