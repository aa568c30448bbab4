"""Turn an earlier solution into a starting point for SMO."""

import math

import numpy as np
from scipy import sparse

from svmopt.base.arrays import ROUNDING, ratio
from svmopt.base.errors import InputError
from svmopt.problem import Problem, costs, is_linear
from svmopt.solution import Solution
from svmopt.solvers.run import Start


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
    scores = (
        start._scores if start._scores is not None and _same_data(problem, start.problem) else None
    )
    if scores is not None and growth > 1:  # but no further than the dual rises along that ray
        growth = min(
            growth, max(1, ratio(start.alpha.sum(), np.sum(start.alpha * problem.y * scores)))
        )
    alpha = growth * start.alpha
    if math.isfinite(problem.C):
        alpha = np.where(
            bound & np.isclose(alpha, costs(problem), ROUNDING, 0), costs(problem), alpha
        )
    return Start(alpha, None if scores is None else growth * scores)


def _same_data(one: Problem, other: Problem) -> bool:
    alike = one.X.shape == other.X.shape and sparse.issparse(one.X) == sparse.issparse(other.X)
    same = alike and one.kernel == other.kernel and np.array_equal(one.y, other.y)
    return same and not is_linear(one) and not (one.X != other.X).sum()
