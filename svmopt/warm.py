"""Turn an earlier solution into a starting point for SMO."""

import math

import numpy as np
from scipy import sparse

from svmopt.arrays import ROUNDING
from svmopt.errors import InputError
from svmopt.problem import Problem, costs
from svmopt.run import Start
from svmopt.solution import Solution


def warm_start(problem: Problem, start: Solution) -> Start:
    """Return the earlier α carried over to the problem's C, and its scores if they still hold."""
    if not isinstance(start, Solution) or len(start.alpha) != len(problem.y):
        raise InputError(f"start must be a Solution with the problem's {len(problem.y)} rows")
    if not np.isfinite(start.alpha).all():
        raise InputError("start holds multipliers that are NaN or infinite")
    # Rows at their bound tend to stay there, so α follows C. If none is, a larger C changes
    # nothing.
    old, growth = costs(start.problem), problem.C / start.problem.C
    bound = (start.alpha >= old) & (old > 0)
    if not bound.any() or not 0 < growth < math.inf:
        growth = 1
    alpha = growth * start.alpha
    if math.isfinite(problem.C):
        alpha = np.where(
            bound & np.isclose(alpha, costs(problem), ROUNDING, 0), costs(problem), alpha
        )
    if start._scores is None or not _same_data(problem, start.problem):
        return Start(alpha)
    return Start(alpha, growth * start._scores)


def _same_data(one: Problem, other: Problem) -> bool:
    alike = one.X.shape == other.X.shape and sparse.issparse(one.X) == sparse.issparse(other.X)
    same = alike and one.kernel == other.kernel and np.array_equal(one.y, other.y)
    return same and not (one.X != other.X).sum()
