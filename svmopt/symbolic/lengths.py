"""Find the numbers in a program that its function computed from the count of the rows.

`len` can give nothing but a plain number, so the function is called for other counts too.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import cvxpy as cp
import numpy as np

from svmopt.programs.expressions import nodes, roots
from svmopt.symbolic.families import gathered, rewritten
from svmopt.symbolic.symbols import DENOMINATOR

_POWERS: tuple[int, ...] = (1, -1, 2, -2)  # of n that a number may be a multiple of
_DIGITS = 13  # that a few roundings leave as they were


def with_length(
    program: cp.Problem, for_count: Callable[[int], cp.Problem], n: cp.Parameter
) -> cp.Problem | None:
    """Return the program with c·nᵖ for each number that is so at every count that is tried."""
    program, count = gathered(program)[0], round(float(np.asarray(n.value)))
    own = _nodes(program)
    laws = {k: _POWERS for k, node in enumerate(own) if _number(node)}
    for other_count in (count + 1, count // 2 + 1, 3 * count + 1):
        other, ratio = _nodes(gathered(for_count(other_count))[0]), other_count / count
        if list(map(type, own)) != list(map(type, other)):
            return None
        for k, powers in laws.items():
            change = _number(other[k]) / _number(own[k])
            laws[k] = tuple(p for p in powers if abs(change / ratio**p - 1) < 10**-_DIGITS)
        if not (laws := {k: powers for k, powers in laws.items() if powers}):
            return None
    new = {id(own[k]): _multiple(own[k], n, p, count) for k, (p, *_) in laws.items()}
    return rewritten(program, lambda node: new.get(id(node), node))


def _nodes(program: cp.Problem) -> list[Any]:
    return nodes(roots(program))


def _number(node: Any) -> float:
    """Return the value of all of a constant's entries, or 0 if there is no such value."""
    is_uniform = isinstance(node, cp.Constant) and node.value.min() == node.value.max()
    return float(node.value.min()) if is_uniform else 0.0


def _multiple(node: Any, n: cp.Parameter, p: int, count: int) -> Any:
    c = _number(node) / count**p
    near = float(Fraction(c).limit_denominator(DENOMINATOR))
    c = near if abs(near / c - 1) < 10**-_DIGITS else float(f"{c:.{_DIGITS}g}")
    value = c * n ** abs(p) if p > 0 else c / n ** abs(p)
    return cp.broadcast_to(value, node.shape) if node.shape else value
