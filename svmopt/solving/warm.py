"""Turn an earlier solution into a starting point for SMO."""

import math

import numpy as np
from scipy import sparse

from svmopt.base.arrays import ROUNDING, ratio
from svmopt.base.errors import InputError
from svmopt.base.inputs import refuse_program
from svmopt.problem import Problem, data_of, is_linear, is_variant
from svmopt.solution import Solution
from svmopt.solvers.run import Start
from svmopt.standard.form import Form


def warm_start(problem: Problem, form: Form, start: Solution) -> Start:
    """Return the earlier α carried over to the problem's C, and its scores if they still hold."""
    refuse_program(start, "a Solution to start from")
    if isinstance(start, Solution) and is_variant(start.problem):
        raise InputError("start must be a solution of a built-in model, not of a variant")
    if not isinstance(start, Solution) or len(start.alpha) != len(problem.y):
        raise InputError(f"start must be a Solution with the problem's {len(problem.y)} rows")
    if not np.isfinite(start.alpha).all():
        raise InputError("start holds multipliers that are NaN or infinite")
    coef, growth = data_of(problem).signs * start.alpha, problem.C / start.problem.C
    known = start._scores is not None and _same_data(problem, start.problem)
    scores = np.resize(start._scores, len(form.y)) if known and start._scores is not None else None

    def at_bound(alpha: np.ndarray) -> np.ndarray:
        return form.present & np.isclose(alpha, form.u, 2 * ROUNDING, 0)

    # Rows at their bound tend to stay there, so α follows C. If none is, a larger C changes
    # nothing. But α goes no further than the dual rises along that ray.
    if not 0 < growth < math.inf or not at_bound(form.split(growth * coef)).any():
        growth = 1
    if scores is not None and growth > 1 and not form.delta.any():
        alpha = form.split(coef)
        growth = min(
            growth, max(1, ratio(-np.sum(form.p * alpha), np.sum(alpha * form.y * scores)))
        )
    alpha = form.split(growth * coef)
    alpha = form.with_common_part(np.where(at_bound(alpha), form.u, alpha))
    return Start(alpha, None if scores is None else growth * scores)


def _same_data(one: Problem, other: Problem) -> bool:
    alike = one.X.shape == other.X.shape and sparse.issparse(one.X) == sparse.issparse(other.X)
    signs = np.all(data_of(one).signs == data_of(other).signs)
    same = alike and one.kernel == other.kernel and bool(signs)
    return same and not is_linear(one) and not (one.X != other.X).sum()
