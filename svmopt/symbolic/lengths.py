"""Find what a program's function computed from a length, such as the count of the rows.

`len` can give nothing but a plain number, so the function is called for other counts too.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from svmopt.base.arrays import dense
from svmopt.programs.expressions import nodes, roots
from svmopt.symbolic.families import gathered, rewritten
from svmopt.symbolic.from_cvxpy import mean_divisor
from svmopt.symbolic.from_cvxpy_atoms import bounds_of
from svmopt.symbolic.stacking import kind_of
from svmopt.symbolic.symbols import DENOMINATOR, SMALL_SIZE

_POWERS: tuple[int, ...] = (0, 1, -1, 2, -2)  # of n that a number may be a multiple of
_DIGITS = 13  # that a few roundings leave as they were
_SHAPING = ("Promote", "broadcast_to", "reshape", "special_index")  # are read in symbolic sizes


class Dependence(NamedTuple):
    """How a program changes with a length n."""

    powers: dict[int, int]  # by its place among the nodes, the p ≠ 0 of each number c·nᵖ
    has_other: bool  # whether anything changes in another way, or might


def dependence(
    program: cp.Problem, for_count: Callable[[int], cp.Problem], count: int
) -> Dependence:
    """Compare a program with those that its function gives for other counts."""
    own, others = _nodes(program), dict(_others(for_count, count))
    if not others or any(list(map(type, own)) != list(map(type, x)) for x in others.values()):
        return Dependence({}, has_other=True)
    powers, has_other = {}, False
    means = {k for k, divisor in _means(own).items() if divisor > SMALL_SIZE}
    lasting_means = means.intersection(*map(_means, others.values()))
    for k, node in enumerate(own):
        if not _number(node):
            has_other |= not all(_is_alike(node, other[k]) for other in others.values())
            continue
        changes = {n / count: _number(other[k]) / _number(node) for n, other in others.items()}
        p = next((p for p in _POWERS if _is_power(changes, p)), None)
        if p:
            powers[k] = p
        elif k in means:  # the reader takes it for the count of the terms
            has_other |= k not in lasting_means
        else:
            has_other |= p is None
    return Dependence(powers, has_other)


def with_length(program: cp.Problem, powers: dict[int, int], n: cp.Parameter) -> cp.Problem:
    """Return the program with c·nᵖ for each number that has one of the `powers`."""
    program, count = gathered(program)[0], round(float(np.asarray(n.value)))
    own = nodes(roots(program))
    new = {id(own[k]): _multiple(own[k], n, p, count) for k, p in powers.items()}
    return rewritten(program, lambda node: new.get(id(node), node))


def _others(for_count: Callable[[int], cp.Problem], count: int) -> Iterator[tuple[int, list[Any]]]:
    for other in sorted({count + 1, count // 2 + 1, 3 * count + 1} - {count}):
        with suppress(Exception):  # the function may not take this count
            yield other, _nodes(for_count(other))


def _nodes(program: cp.Problem) -> list[Any]:
    return nodes(roots(gathered(program)[0]))


def _means(own: list[Any]) -> dict[int, float]:
    """Return, by its place, each number that divides a sum of that many terms."""
    divisors = {id(mean_divisor(x)) for x in own if kind_of(x) == "DivExpression"}
    return {k: _number(node) for k, node in enumerate(own) if id(node) in divisors}


def _is_power(changes: dict[float, float], p: int) -> bool:
    return all(abs(change / ratio**p - 1) < 10**-_DIGITS for ratio, change in changes.items())


def _is_alike(node: Any, other: Any) -> bool:
    """Say whether two nodes of one type differ in nothing but their sizes and arguments."""
    if not isinstance(node, cp.Constant):
        return _settings(node) == _settings(other)
    if node.shape == other.shape:
        return not (node.value != other.value).sum()
    # Zeros are read for any size. Another array has its own symbol, and so refuses other sizes.
    return bool(abs(node.value).max() or not abs(other.value).max())


def _settings(node: Any) -> list[Any]:
    """Return the numbers that a node holds beside its arguments, as a slice holds its ends."""
    if isinstance(node, cp.Variable):
        return list(map(_number, nodes(bounds_of(node))))
    if kind_of(node) in _SHAPING or not node.args:
        return []
    data = node.get_data() or []
    data = data[1:] if kind_of(node) == "index" else data  # as typed, where −1 is the last
    return [dense(x.value).tolist() if isinstance(x, cp.Constant) else str(x) for x in data]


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
