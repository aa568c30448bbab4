"""A kernel as a list of steps on a stack, and how each step passes rounding errors on.

A step's result is a value and an allowance. Below `FLUSHED` an allowance says nothing, so whatever
takes one in adds that. Each allowance also has room for the roundings of the sum in which the
value ends. The arithmetic here runs on numbers, on arrays and, compiled, on lanes.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from svmopt.base.arrays import ROUNDING, SMALLEST
from svmopt.kernels import RBF, Combination, Linear, Polynomial, Sigmoid

FLUSHED = 4 * SMALLEST  # smaller kernel values may be taken as 0
TANH_ROUNDING = 3 * ROUNDING  # tanh itself takes up to seven roundings

# The first four kinds put a value on the stack: exp(−gamma·‖x − z‖²), gamma·x·z + coef0, the tanh
# of that, and coef0. The others replace the value at their level, using the one above it.
GAUSSIAN, AFFINE, SIGMOID, CONSTANT, POWER, SUM, PRODUCT = range(7)

Bounded = tuple[Any, Any]  # a value and its allowance


class Operation(NamedTuple):
    """One step, whose result goes to the given level of the stack."""

    kind: int
    level: int
    gamma: float = 0.0
    coef0: float = 0.0
    degree: int = 1


def has_formula(kernel: Any) -> bool:
    """Say whether the kernel can be written as steps. A subclass may compute something else."""
    if type(kernel) is Combination:
        return all(isinstance(part, float) or has_formula(part) for part in kernel.parts)
    return type(kernel) in (Linear, Polynomial, RBF, Sigmoid)


def steps_of(kernel: Any, level: int = 0) -> list[Operation]:
    """Return the steps that leave the kernel's value at a level, and keep the levels below."""
    if isinstance(kernel, float):
        return [Operation(CONSTANT, level, coef0=kernel)]
    if isinstance(kernel, RBF):
        return [Operation(GAUSSIAN, level, float(kernel.gamma))]
    if isinstance(kernel, Linear):
        return [Operation(AFFINE, level, 1.0)]
    if isinstance(kernel, Sigmoid):
        return [Operation(SIGMOID, level, float(kernel.gamma), float(kernel.coef0))]
    if isinstance(kernel, Polynomial):
        base = Operation(AFFINE, level, float(kernel.gamma), float(kernel.coef0))
        return [base, *_power(level, kernel.degree)]
    (first, degree), *others = kernel.powers()
    steps = steps_of(first, level) + _power(level, degree)
    join = Operation(SUM if kernel.operation == "+" else PRODUCT, level)
    for part, degree in others:
        steps += [*steps_of(part, level + 1), *_power(level + 1, degree), join]
    return steps


def _power(level: int, degree: int) -> list[Operation]:
    return [Operation(POWER, level, degree=degree)] if degree > 1 else []


def results(steps: list[Operation], start: Callable[[Operation], Bounded]) -> Iterator[Bounded]:
    """Yield each step's result. `start` gives those of the kinds that depend on x and z."""
    stack: dict[int, Bounded] = {}
    for step in steps:
        level = step.level
        if step.kind == CONSTANT:
            stack[level] = step.coef0, 0.0
        elif step.kind == POWER:
            stack[level] = raised(*stack[level], step.degree)
        elif step.kind == SUM:
            stack[level] = added(*stack[level], *stack[level + 1])
        elif step.kind == PRODUCT:
            stack[level] = multiplied(*stack[level], *stack[level + 1])
        else:
            stack[level] = start(step)
        yield stack[level]


def added(a: Any, a_error: Any, b: Any, b_error: Any) -> Bounded:
    """Return a + b, and its allowance."""
    total = a + b
    return total, a_error + b_error + (abs(total) * ROUNDING + 2 * FLUSHED)


def multiplied(a: Any, a_error: Any, b: Any, b_error: Any) -> Bounded:
    """Return a·b, and its allowance.

    The last term adds FLUSHED to both allowances. Its 1 keeps it from being a subnormal number,
    on which some processors take a hundred times as long.
    """
    product, a_reach, b_reach = a * b, abs(a) + a_error, abs(b) + b_error
    error = a_error * b_reach + abs(a) * b_error + abs(product) * ROUNDING
    return product, error + (a_reach + b_reach + 1.0) * FLUSHED


def raised(a: Any, a_error: Any, degree: int) -> Bounded:
    """Return aⁿ, and its allowance. The room in a's, taken n times, covers the products."""
    a_error = a_error + FLUSHED
    reach = abs(a) + a_error  # at least the true |a|, even if it cancelled
    power, error = a, a_error * degree
    for _ in range(degree - 1):
        power, error = power * a, error * reach
    return power, error


def is_valid(steps: list[Operation]) -> bool:
    """Say whether a theorem makes the kernel positive semidefinite on any data."""
    return all(step.kind != SIGMOID and step.gamma >= 0 and step.coef0 >= 0 for step in steps)


def is_definite(kernel: Any, zero_row: bool) -> bool:
    """Say whether a valid kernel is sure to be positive definite on distinct rows.

    By Schur's theorem, definite times semidefinite is definite if no k(x, x) is 0.
    """
    if not isinstance(kernel, Combination):
        return isinstance(kernel, RBF)
    inherits = any(is_definite(part, zero_row) for part in kernel.parts)
    return inherits and _has_positive_diagonal(kernel, zero_row)


def _has_positive_diagonal(kernel: Any, zero_row: bool) -> bool:
    if isinstance(kernel, Combination):
        enough = any if kernel.operation == "+" else all
        return enough(_has_positive_diagonal(part, zero_row) for part in kernel.parts)
    step = steps_of(kernel)[0]
    return step.kind == GAUSSIAN or step.coef0 > 0 or (step.gamma > 0 and not zero_row)
