"""Notice a program whose score for a row is not the φ(x)·w + b that its solution predicts with.

Call the function on features whose first column is all ones. Then w₀ is an intercept too, and
wherever the program scores a row, a step in w₀ must do what the same step in b does.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import cvxpy as cp
import numpy as np

from svmopt.base.arrays import Vector
from svmopt.base.errors import InputError
from svmopt.problem import Problem
from svmopt.programs.expressions import Values, flat, nodes
from svmopt.variants.calling import named_variables, program_on
from svmopt.variants.spaces import Space, spaces_of

_FEW_COLUMNS = 4
_MOST_ENTRIES = 1_000_000  # up to which a linear X keeps its width, as the function may need it
_MOST_CANDIDATES = 8  # of the most used variables are tried as part of the score, at a pass each


@np.errstate(all="ignore")
def other_score(problem: Problem, w_axis: int) -> str | None:
    """Return how the program's score differs from φ(x)·w + b; None if no difference shows."""
    spaces, rng = spaces_of(problem), np.random.default_rng(0)
    features = [rng.normal(size=(space.n, _width(space))) for space in spaces]
    features[0][:, 0] = 1
    try:
        program = program_on(problem, spaces, features)
        variables = named_variables(program)
    except InputError:  # the function needs more of X than its shape
        return None
    if "w" not in variables or variables["w"].ndim <= w_axis:
        return None
    probe = _Probe(program, variables, w_axis)
    w, b = variables.pop("w"), variables.pop("b", None)
    if b is not None and len(found := probe.ratios(b, 1.0)) and not _mostly(found, 1):
        if _mostly(found, -1):
            return "gives X @ w and b opposite signs; write X @ w + b"
        return "centres or scales X @ w before it adds b; do that to the data instead"

    n, d = problem.X.shape[0], w.shape[w_axis]
    uses = Counter(id(x) for node in nodes(probe.parts) for x in node.args)
    for name, x in sorted(variables.items(), key=lambda x: -uses[id(x[1])])[:_MOST_CANDIDATES]:
        if b is None and x.size < n and _alike(probe.ratios(x, 1.0), n):
            return f'has the intercept {name}, which is left out; write X @ w + b, with name="b"'
        if d in x.shape and _alike(probe.ratios(x, _first(x, x.shape.index(d))), n):
            return f"adds X @ {name} to the score, which is left out; find {name} in .values"
    return None


class _Probe:
    """What a step in a variable adds to each entry of a program's affine parts."""

    def __init__(self, program: cp.Problem, variables: dict[str, Any], w_axis: int) -> None:
        self.parts, w = list(_affine_parts(program)), variables["w"]
        self._zero = {id(x): np.zeros(x.shape) for x in variables.values()}
        self._at_zero = self._entries({})
        self._of_w0 = self._effect(w, _first(w, w_axis))
        any_step = np.random.default_rng(1).normal(size=w.shape)
        self._has_w = ~np.isclose(self._effect(w, any_step), 0)

    def ratios(self, x: Any, step: Any) -> Vector:
        """Return the effect of w₀ over that of a step in x, in the entries that hold both."""
        of_x = self._effect(x, step)
        both = self._has_w & ~np.isclose(of_x, 0)
        return self._of_w0[both] / of_x[both]

    def _effect(self, x: Any, step: Any) -> Vector:
        return self._entries({id(x): np.broadcast_to(step, x.shape)}) - self._at_zero

    def _entries(self, point: dict[int, Any]) -> Vector:
        return flat(map(Values(self.parts, self._zero | point), self.parts))


def _width(space: Space) -> int:
    n, d = space.X.shape
    return d if space.is_linear and n * d <= _MOST_ENTRIES else _FEW_COLUMNS


def _first(x: Any, axis: int) -> Any:
    """Return a step of 1 in a variable's weights on the first feature."""
    step = np.zeros(x.shape)
    np.moveaxis(step, axis, 0)[0] = 1
    return step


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


def _alike(ratios: Vector, n: int) -> bool:
    """Say whether a variable shifts the score of most of n rows, all in one direction."""
    return len(ratios) > n / 2 and (np.allclose(ratios, 1) or np.allclose(ratios, -1))
