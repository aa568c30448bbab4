"""Hold the formulas that were read from a CVXPY program against its own expressions."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any

import cvxpy as cp
import numpy as np

from svmopt.base.arrays import dense
from svmopt.base.errors import InputError
from svmopt.programs.expressions import nodes, short
from svmopt.programs.refusals import name_of
from svmopt.symbolic.families import Family
from svmopt.symbolic.formulas import Formula
from svmopt.symbolic.samples import ExpressionValues, FormulaValues, NoValue, drawn
from svmopt.symbolic.symbols import Symbols

_SCALES = (1.0, 3.0, 1e-6, 1e3)  # of the variables at each point, to suit large and tiny data
# Rounding differs between the two sides, by much where terms cancel. Noise of 10⁵ roundings in
# every intermediate result shows by how much; a few trials make a small effect by chance unlikely.
_NOISE, _TRIALS = 1e-11, 3
_AGREE = 1e-9  # a relative difference that needs no such trial
_UNDERFLOW = 1e-150  # below this a square loses digits, and a norm with it

Readings = Mapping[int, tuple[Any, Formula]]  # each term and its formula, by the term's `id`


@np.errstate(all="ignore")
def refuse_misreading(
    program: cp.Problem,
    bounds: Sequence[tuple[cp.Variable, Any]],
    formulas: Sequence[Formula],
    terms: Readings,
    symbols: Symbols,
) -> None:
    """Refuse formulas, of the objective, the constraints and the bounds, that have other values.

    Each term is compared before the whole, in which a large one could hide a small one.
    """
    parts = [(program.objective, program.objective.expr)]
    parts += [*((c, _slack(c)) for c in program.constraints), *bounds]
    seen, pairs = set[int](), []
    for (part, whole), formula in zip(parts, formulas, strict=True):
        pairs += [(part, *terms[id(x)]) for x in _terms(whole, seen) if id(x) in terms]
        pairs.append((part, whole, formula))
    leaves = [*program.variables(), *program.parameters()]
    for seed, scale in enumerate(_SCALES):
        sides = cache(partial(_sides, drawn(leaves, symbols, scale, seed), symbols))
        for part, expression, formula in pairs:
            if _differ(expression, formula, sides):
                raise InputError(
                    f"cannot dualize {_name(program, part)}: the formula that was read for "
                    f"{short(expression)} has other values than it, which is a fault in svmopt; "
                    "state that term in another way, or use certify(program)"
                )


@np.errstate(all="ignore")
def refuse_misgathering(families: Sequence[Family], symbols: Symbols) -> None:
    """Refuse a family whose entries or rows do not have its members' values."""
    wholes = [family.whole for family in families]
    leaves = [x for x in nodes(wholes) if isinstance(x, cp.Variable | cp.Parameter)]
    point = drawn(leaves, symbols, scale=1, seed=1)

    @cache
    def sides(trial: int) -> tuple[Any, Any]:
        values = ExpressionValues(point, _NOISE if trial else 0, trial)
        return values, lambda members: np.array([dense(values(x)).ravel() for x in members])

    for members, whole in families:
        if _differ(whole, members, sides):
            raise InputError(
                f"cannot dualize {short(members[0])} and the terms like it: as one vector they "
                "have other values, which is a fault in svmopt; state them with whole vectors"
            )


def _slack(c: Any) -> Any:
    """Return what a constraint keeps at 0, or at least 0."""
    kind, first, last = type(c).__name__, c.args[0], c.args[-1]
    if kind == "Inequality":
        return last - first
    if kind == "Equality":
        return first - last
    if kind == "SOC":
        return first - cp.pnorm(last, 2, axis=c.axis if last.ndim == 2 else None)
    return -first if kind == "NonPos" else first


def _terms(node: Any, seen: set[int]) -> Iterator[Any]:
    """Yield the new terms that hold a variable, each after its arguments."""
    if id(node) not in seen and node.args and not node.is_constant():
        seen.add(id(node))
        for arg in node.args:
            yield from _terms(arg, seen)
        yield node


def _name(program: cp.Problem, part: Any) -> str:
    if isinstance(part, cp.Variable):
        return f"the bounds of {part.name()}"
    return "the objective" if part is program.objective else name_of(program, part)


def _sides(
    point: dict[int, Any], symbols: Symbols, trial: int
) -> tuple[ExpressionValues, FormulaValues]:
    """Return the two ways to evaluate. Trial 0 has no noise."""
    noise = _NOISE if trial else 0
    return ExpressionValues(point, noise, trial), FormulaValues(point, symbols, noise, trial)


def _differ(expression: Any, formula: Any, sides: Any) -> bool:
    """Say whether the two values are further apart than rounding can explain."""

    def values(trial: int) -> tuple[Any, Any]:
        of_expression, of_formula = sides(trial)
        stated = dense(of_expression(expression))
        return stated if stated.ndim == 2 else stated.reshape(-1, 1), dense(of_formula(formula))

    try:
        stated, read = values(0)
        if stated.shape != read.shape:
            return True
        excess = abs(stated - read) - _AGREE * abs(stated) - _UNDERFLOW
        for trial in range(1, _TRIALS + 1):
            if (excess > 0).any():
                moved_stated, moved_read = values(trial)
                excess -= abs(moved_stated - stated) + abs(moved_read - read)
    except (NoValue, np.linalg.LinAlgError):  # the second for matrix_frac of a singular matrix
        return False
    return bool((excess > 0).any())
