"""The best values for the variables that an answer leaves out."""

from typing import Any

import cvxpy as cp
import numpy as np

from svmopt.programs.conic import solved
from svmopt.programs.copying import rebuilt
from svmopt.programs.reduction import by_cvxpy

ACCURACY = 1e-12  # asked of Clarabel, whose default misses a gap of 1e-9


def best_values(
    program: cp.Problem, variables: dict[str, Any], point: dict[int, Any]
) -> dict[str, Any] | None:
    """Solve for the variables that a point lacks; None if it leaves them no feasible values."""
    missing = {name: x for name, x in variables.items() if id(x) not in point}
    if not missing or not all(np.isfinite(value).all() for value in point.values()):
        return {name: np.zeros(x.shape) for name, x in missing.items()}

    def given(node: Any, _: list[Any]) -> Any:
        return cp.Constant(point[id(node)]) if id(node) in point else None

    # The other constraints are for the checker, which lets an answer miss them by its tolerance.
    restated = rebuilt(program, given)
    constraints = [each for each in restated.constraints if each.variables()]
    reduction = by_cvxpy(cp.Problem(restated.objective, constraints))
    found = solved(reduction.conic, ACCURACY)
    if found.status.endswith("Infeasible") or not np.isfinite(found.x).all():
        return None
    best = reduction.point(found.x)
    return {name: best[id(x)] for name, x in missing.items()}
