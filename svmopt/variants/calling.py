"""Call a variant's function, and name what it returns."""

import copy
import math
import re
import traceback
from collections import Counter
from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np
import pandas as pd
from scipy import sparse

from svmopt.base.errors import InputError
from svmopt.base.functions import restored
from svmopt.problem import Problem
from svmopt.programs.expressions import nodes, roots, short, value_of, variables_of
from svmopt.programs.refusals import refuse_nonconvex
from svmopt.variants.spaces import Space
from svmopt.variants.standin import Span, StandIn, Unfollowed, watched

_LIBRARIES = ("svmopt", "cvxpy", "numpy", "scipy", "sklearn", "pandas")
WIDE = 257  # columns that stand for a kernel's: enough that w[:100] is not all of w
# CVXPY prints its classes and their settings, and the user wrote functions.
_SPELLINGS = {
    r"(?:Promote|broadcast_to)\(([^()]*), \([\d, ]*\)\)": r"\1",
    r"quad_over_lin\(((?:[^()]|\([^()]*\))*), 1\.0, None, False\)": r"sum_squares(\1)",
    r", None, False\)": ")",
    r"\bPnorm(?:Approx)?\(": "norm(",
    r"\bQuadForm\(": "quad_form(",
    r"\b(Sum|Power|Huber|Hstack|Vstack)(?:Approx|Atom)?\(": lambda found: f"{found[1].lower()}(",
    r"\+ -": "- ",
}


def program_on(problem: Problem, spaces: Sequence[Space], features: Sequence[Any]) -> cp.Problem:
    """Return the function's program, with these features for the rows of each space."""
    opening = f"the variant's function {problem.model._name}"  # type: ignore[attr-defined]
    try:
        program = _called(problem, spaces, features)
    except _Raised as raised:
        error: Any = raised.__cause__
        raise InputError(
            f"{opening} raised {type(error).__name__}{where(error)}: {error}{advice(problem)}"
        ) from error
    if not isinstance(program, cp.Problem):
        raise InputError(
            f"{opening} must return a convex cvxpy.Problem, not "
            f"{'None' if program is None else type(program).__name__}"
        )
    try:
        refuse_nonconvex(program)
    except InputError as error:
        raise InputError(f"{opening} returns no convex program: {error}") from None
    if fault := _missing_number(program, problem.C):
        raise InputError(f"{opening} returns a program with {fault}")
    for constraint in program.constraints:  # the function may have solved it
        for multiplier in constraint.dual_variables:
            multiplier.save_value(None)
    return program


def program_on_stand_ins(
    problem: Problem, spaces: Sequence[Space]
) -> tuple[cp.Problem, list[Span]]:
    """Return the function's program on a stand-in for each space, or raise Unfollowed."""
    widths = [space.X.shape[1] if space.is_linear else WIDE for space in spaces]
    spans = [Span(k, space.n, widths[k]) for k, space in enumerate(spaces)]
    stand_ins = [StandIn(each, sparse.eye_array(each.n, format="csr")) for each in spans]
    program, place = None, ""
    with watched() as refused:
        try:
            program = _called(problem, spaces, stand_ins)
        except _Raised as raised:  # if the function itself is at fault, its definition will say so
            place = where(raised.__cause__ or raised)
    if refused:
        raise Unfollowed(f"svmopt cannot follow {refused[0]}{where(refused[0])}")
    if not isinstance(program, cp.Problem):
        raise Unfollowed(f"svmopt cannot follow what it does with X{place}")
    return program, spans


class _Raised(Exception):
    """Its cause is an error from inside the user's function."""


def _called(problem: Problem, spaces: Sequence[Space], features: Sequence[Any]) -> Any:
    model: Any = problem.model
    primal = restored(model.primal)
    given = {"y": problem.y, **model.data, **model._weights(problem.sample_weight)}
    arguments = {key: _private(value) for key, value in given.items()}
    for space, Phi in zip(spaces, features, strict=True):
        arguments |= {key: Phi[rows].copy() for key, rows in space.arguments.items()}
    try:
        return primal(arguments.pop("X"), arguments.pop("y"), problem.C, **arguments)
    except Exception as error:
        raise _Raised from error


def advice(problem: Problem) -> str:
    """Return what to try, if the function fails and some of its data is a usual cause of that."""
    model: Any = problem.model
    for name in (name for name in model.data if name not in model.kernels):
        shape = getattr(model.data[name], "shape", ())
        if shape[1:] == problem.X.shape[1:]:
            return f'; if {name} holds points like those of X, pass kernels={{"{name}": "X"}}'
        if isinstance(model.data[name], pd.DataFrame):
            return f"; {name} is a DataFrame, and CVXPY needs {name}.to_numpy()"
    return ""


def _missing_number(program: cp.Problem, C: float) -> str | None:
    for leaf in (node for node in nodes(roots(program)) if not node.args):
        if isinstance(leaf, cp.Variable):
            continue
        if (value := value_of(leaf)) is None:
            return f"the parameter {leaf.name()}, which has no value"
        if np.isnan(value.data if sparse.issparse(value) else value).any():
            return "NaN among its numbers"
    if math.isinf(C) and any(np.isinf(abs(x.value).max()) for x in program.objective.constants()):
        return "C = inf in its objective; state a hard margin as a constraint"
    return None


def term(expression: Any) -> str:
    """Return an expression or a constraint on one short line, much as the user wrote it."""
    try:
        text = str(expression)
    except TypeError:  # CVXPY cannot print an index such as w[None]
        text = f"{type(expression).__name__}(…)"
    for pattern, spelling in _SPELLINGS.items():
        text = re.sub(pattern, spelling, text)  # type: ignore[call-overload]
    return short(text)


def _private(value: Any) -> Any:
    """Copy an array, as the function is called several times and may work in place."""
    if sparse.issparse(value):
        return value.copy()
    return copy.copy(value) if hasattr(value, "__array__") else value


def where(error: BaseException) -> str:
    """Return the last line of the user's own code on an error's way, if there is one."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    modules = [frame.f_globals.get("__name__", "").partition(".")[0] for frame in frames]
    lines = zip(modules, traceback.extract_tb(error.__traceback__), strict=True)
    own = [line for module, line in lines if module not in _LIBRARIES]
    return (
        ""
        if not own
        else f" on line {own[-1].lineno}" + f" (`{own[-1].line}`)" * bool(own[-1].line)
    )


def named_variables(program: cp.Problem) -> dict[str, Any]:
    """Return the variables, by names that are the same in every call of the function.

    One with no name is numbered by its place, and a name that repeats gets #2, #3 and so on.
    """
    named, seen = {}, Counter[str]()
    for place, x in enumerate(variables_of(program)):
        name = f"var{place}" if x.name() == f"{cp.settings.VAR_PREFIX}{x.id}" else x.name()
        seen[name] += 1
        if seen[name] > 1 and name in ("w", "b"):
            raise InputError(f"two variables are named {name}, so f(x) is ambiguous; rename one")
        named[name if seen[name] == 1 else f"{name}#{seen[name]}"] = x
    return named


def labelled(program: cp.Problem, multipliers: list[Any]) -> dict[str, Any]:
    """Return the multipliers of the labelled constraints. Those of one label are joined."""
    found: dict[str, list[Any]] = {}
    for constraint, z in zip(program.constraints, multipliers, strict=True):
        if constraint.label and not np.isnan(z).any():
            shaped = z.reshape(constraint.shape, order="F") if z.size == constraint.size else z
            found.setdefault(constraint.label, []).append(shaped)
    return {
        k: z[0] if len(z) == 1 else np.concatenate([*map(np.ravel, z)]) for k, z in found.items()
    }
