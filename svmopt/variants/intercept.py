"""Notice a program whose score for a row is not the φ(x)·w + b that its solution predicts with.

Call the function on features whose first column is all ones. Then w₀ is an intercept too, and
wherever the program scores a row, a step in w₀ must do what the same step in b does.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import cvxpy as cp
import numpy as np

from svmopt.base.arrays import Matrix, Vector
from svmopt.base.errors import InputError
from svmopt.problem import Problem
from svmopt.programs.expressions import Values, flat, nodes
from svmopt.variants.calling import named_variables, program_on
from svmopt.variants.spaces import Space, spaces_of

_FEW_COLUMNS = 4
_MOST_ENTRIES = 1_000_000  # up to which a linear X keeps its width, as the function may need it
_MOST_CANDIDATES = 8  # of the most used variables are tried as the intercept, at a pass each


@np.errstate(all="ignore")
def other_score(problem: Problem, w_axis: int) -> str | None:
    """Return how the program's score differs from φ(x)·w + b; None if no difference shows."""
    spaces, rng = spaces_of(problem), np.random.default_rng(0)
    try:
        program = program_on(problem, spaces, [_features(space, rng) for space in spaces])
        variables = named_variables(program)
    except InputError:  # the function needs more of X than its shape
        return None
    if (w := variables.get("w")) is None or w.ndim <= w_axis:
        return None
    parts, zero = (
        list(_affine_parts(program)),
        {id(x): np.zeros(x.shape) for x in variables.values()},
    )

    def entries(point: dict[int, Any]) -> Vector:
        return flat(map(Values(parts, zero | point), parts))

    def effect(x: Any, step: Any) -> Vector:
        """Return what a step in one variable adds to each affine entry of the program."""
        return entries({id(x): np.broadcast_to(step, x.shape)}) - at_zero

    at_zero, first = entries({}), np.zeros(w.shape)
    np.moveaxis(first, w_axis, 0)[0] = 1
    of_w0, has_w = effect(w, first), ~np.isclose(effect(w, rng.normal(size=w.shape)), 0)

    def ratios(x: Any) -> Vector:
        """Return the effect of w₀ over that of x, in the entries that hold both w and x."""
        of_x = effect(x, 1.0)
        both = has_w & ~np.isclose(of_x, 0)
        return of_w0[both] / of_x[both]

    if "b" in variables:
        found = ratios(variables["b"])
        if _mostly(found, -1):
            return "gives X @ w and b opposite signs; write X @ w + b"
        if len(found) and not _mostly(found, 1):
            return "centres or scales X @ w before it adds b; do that to the data instead"
        return None
    n, uses = problem.X.shape[0], Counter(id(x) for node in nodes(parts) for x in node.args)
    small = [name for name, x in variables.items() if x is not w and x.size < n]
    for name in sorted(small, key=lambda name: -uses[id(variables[name])])[:_MOST_CANDIDATES]:
        found = ratios(variables[name])
        if len(found) > n / 2 and (np.allclose(found, 1) or np.allclose(found, -1)):
            return f'has the intercept {name}, which is left out; write X @ w + b, with name="b"'
    return None


def _features(space: Space, rng: np.random.Generator) -> Matrix:
    n, d = space.X.shape
    keeps_width = space.is_linear and n * d <= _MOST_ENTRIES
    features = rng.normal(size=(n, d if keeps_width else _FEW_COLUMNS))
    features[:, 0] = 1
    return features


def _affine_parts(program: cp.Problem) -> Iterator[Any]:
    """Yield the largest affine expressions in a program. Both sides of a constraint make one."""
    stack = [program.objective.expr]
    for constraint in program.constraints:
        is_comparison = isinstance(constraint, cp.constraints.Inequality | cp.constraints.Equality)
        stack += [constraint.expr] if is_comparison else constraint.args
    seen = set()
    while stack:
        if id(node := stack.pop()) not in seen:
            seen.add(id(node))
            if node.is_affine():
                yield node
            else:
                stack += node.args


def _mostly(ratios: Vector, value: float) -> bool:
    """Say whether most ratios have a value. A few may belong to a side constraint on w and b."""
    return int(np.isclose(ratios, value).sum()) > len(ratios) / 2
