"""Call a variant's function, and name what it returns."""

import copy
import traceback
from collections import Counter
from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from svmopt.base.errors import InputError
from svmopt.base.functions import restored
from svmopt.problem import Problem
from svmopt.programs.expressions import variables_of
from svmopt.programs.refusals import refuse_nonconvex
from svmopt.variants.spaces import Space

_LIBRARIES = ("svmopt", "cvxpy", "numpy", "scipy", "sklearn", "pandas")


def program_on(problem: Problem, spaces: Sequence[Space], features: Sequence[Any]) -> cp.Problem:
    """Return the function's program, with these features for the rows of each space."""
    model: Any = problem.model
    primal, name = restored(model.primal), model._name
    given = {"y": problem.y, **model.data, **model._weights(problem.sample_weight)}
    arguments = {key: _private(value) for key, value in given.items()}
    for space, Phi in zip(spaces, features, strict=True):
        arguments |= {key: Phi[rows].copy() for key, rows in space.arguments.items()}
    try:
        program = primal(arguments.pop("X"), arguments.pop("y"), problem.C, **arguments)
    except Exception as error:
        raise InputError(
            f"the variant's function {name} raised {type(error).__name__}{where(error)}: {error}"
        ) from error
    if not isinstance(program, cp.Problem):
        raise InputError(
            f"the variant's function {name} must return a convex cvxpy.Problem, not "
            f"{'None' if program is None else type(program).__name__}"
        )
    try:
        refuse_nonconvex(program)
    except InputError as error:
        raise InputError(
            f"the variant's function {name} returns no convex program: {error}"
        ) from None
    return program


def _private(value: Any) -> Any:
    """Copy an array, as the function is called several times and may work in place."""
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
