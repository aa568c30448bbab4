"""Anyone's numbers for a variant, with the best values for the variables that they leave out."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from svmopt.base.arrays import dense
from svmopt.base.errors import InputError
from svmopt.problem import Problem
from svmopt.solvers.run import Run
from svmopt.variants.pipeline import Ways, shapes_of
from svmopt.variants.solution import Numbers

_ACCURACY = 1e-9  # of svmopt's own solve, whose values fill in where none are feasible


@np.errstate(all="ignore")  # numbers that are not finite are for `certify` to refuse
def completed(problem: Problem, alpha: Any, b: Any, w: Any, values: Any) -> Numbers:
    """Return the arguments of `Solution` as a whole answer."""
    if not isinstance(values, Mapping | None):
        raise InputError(f'values must be a dict such as {{"b": 0.5}}, not {type(values).__name__}')
    ways, given = Ways(problem), dict(values or {})
    posed, space = ways.fast or ways.definition, ways.spaces[0]
    shapes, axis = shapes_of(posed), posed.w_axis
    if w is not None and not space.is_linear:
        raise InputError("w belongs to the linear kernel; give alpha and b alone")
    if axis is None and (alpha is not None or w is not None):
        raise InputError('the variant has no variable "w" in the space of X; pass values= alone')
    if axis is not None:
        columns = shapes["w"][:axis] + shapes["w"][axis + 1 :]
        alpha = None if alpha is None else _shaped("alpha", alpha, (space.n, *columns))
        if w is not None:
            given["w"] = np.moveaxis(_shaped("w", w, (space.X.shape[1], *columns)), 0, axis)
        elif alpha is not None and not space.is_linear:
            given["w"] = np.moveaxis(alpha, 0, axis)
        elif alpha is not None and "w" not in given:
            entries = space.entries(alpha.reshape(space.n, -1))[0]
            given["w"] = np.moveaxis(entries.reshape(-1, *columns), 0, axis)
        if "w" not in given:
            raise InputError(
                "a solution needs alpha, with a coefficient for each row, or a linear w"
            )
    if b is not None and ("b" in shapes or np.any(b)):
        given["b"] = b
    for name in given.keys() - shapes.keys():
        raise InputError(f"the variant has no variable {name!r}, just {', '.join(shapes)}")
    given = {name: _shaped(name, x, shapes[name]) for name, x in given.items()}

    if given.keys() < shapes.keys():
        way = posed if posed.homes.keys() <= given.keys() else ways.definition
        given = way.completed(given) or _own_values(ways) | given
    ordered = {name: given[name] for name in shapes}
    return Numbers(ordered, posed.objective(ordered), axis, alpha)


def _own_values(ways: Ways) -> dict[str, Any]:
    found = ways.by_smo(Run(_ACCURACY))
    return (found[0] if found else ways.definition.solve(Run(_ACCURACY))).values


def _shaped(name: str, value: Any, shape: tuple[int, ...]) -> Any:
    """Return numbers in a shape from which theirs differs by axes of length 1 alone."""
    try:
        array = dense(value).astype(float, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be real numbers: {error}") from None
    if [size for size in array.shape if size != 1] != [size for size in shape if size != 1]:
        raise InputError(f"{name} has the shape {array.shape}, but needs {shape}")
    return array.reshape(shape)
