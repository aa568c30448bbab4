"""A traced variant's own expressions at an answer, with the true kernel's scores."""

from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.constraints import Equality, Zero

from svmopt.base.arrays import PAIRWISE, Matrix, Vector, ratio
from svmopt.programs.expressions import Values
from svmopt.variants.quadratic import KernelQP
from svmopt.variants.spaces import Vectors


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
    drift: float  # how far V is from VN = 0, over its length

    @property
    def blur(self) -> float:
        """The rounding in the scores, over their size."""
        pairs = ((V.errors.max(), abs(V.scores).max()) for V in self.vectors.values())
        return max(ratio(*pair) for pair in pairs)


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

    drift = max(_drift(V, qp.penalties[k].N) for k, V in vectors.items())
    excuses, is_feasible = [], not drift and all((own.slack(each) >= 0).all() for each in bounds)
    for constraint in program.constraints:
        slack, excuse = own.slack(constraint), own.slack_rounding(constraint)
        slack = -abs(slack) if isinstance(constraint, Equality | Zero) else slack
        excuse = np.where(np.isfinite(excuse), excuse, 0)
        is_feasible &= bool((slack >= -excuse).all())
        excuses.append((excuse - slack).clip(0))
    others = [values[name] for name in traced.variables if name not in traced.homes]
    return Evaluation(vectors, point, others, penalty, f, rounding, excuses, is_feasible, drift)


def _drift(V: Vectors, N: Matrix) -> float:
    """Return ‖VN‖/‖V‖, or 0 if VN is all rounding."""
    off = V.numbers @ N
    if (abs(off) <= PAIRWISE * len(N) * abs(V.numbers).max(axis=1, keepdims=True)).all():
        return 0.0
    squared = V.space.vectors(off, explicit=V.explicit).squared_length(np.eye(N.shape[1]))
    return float(np.sqrt(ratio(squared.upper, V.squared_length(np.eye(len(N))).value)))
