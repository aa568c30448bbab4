"""Solution files: JSON with the multipliers under "alpha", or the weights under "w"."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from svmopt.base.errors import InputError
from svmopt.io.files import quoted, read_json, replacing
from svmopt.problem import Problem, is_linear, is_textbook, is_variant
from svmopt.solution import Solution

# 1 holds the default model, so that older versions read it; 2 the other models, and 3 a variant.
FORMATS = (1, 2, 3)
_MODEL_OF_FORMAT_1 = {"name": "classification", "loss": "hinge"}
_MISNAMED = {"b", "w", "bias", "intercept", "intercept_", "rho", "coef", "coef_", "weights"}
_ALPHAS = {"alpha", "alphas", "α", "dual_coef", "dual_coef_", "sv_coef", "lambda", "multipliers"}
_PRIMAL_BS = {"b0", "b_", "w0", "w_0", "beta0", "beta_0", "theta0", "offset", "threshold"}
_LEVELS = {  # the numbers that a model may have besides w and b, and what else they get called
    "rho": {"rho", "rho_", "ρ", "offset", "offset_"},
    "epsilon": {"epsilon", "epsilon_", "ε", "eps"},
    "radius": {"radius", "radius_", "r", "r2", "r^2", "r_squared", "c", "centre", "center"},
}


class Supplied(NamedTuple):
    """What a file holds."""

    numbers: dict[str, Any]  # as `Solution` names them
    notes: list[str]  # on how they were read
    unread: list[str]  # its other keys


def levels_of(solution: Solution) -> dict[str, float]:
    """Return whichever of rho, epsilon and radius the solution has."""
    return {name: x for name in _LEVELS if (x := getattr(solution, name)) is not None}


def write_solution(path: Path, solution: Solution, options: dict[str, Any]) -> None:
    """Save a solution, with the options that posed its problem."""
    problem, numbers = solution.problem, {x: getattr(solution, x) for x in ("alpha", "b", "w")}
    content: dict[str, Any] = {
        "format": 3 if is_variant(problem) else 1 if is_textbook(problem) else 2
    }
    content |= {"problem": options} | _listed(numbers)
    if is_variant(problem):
        has_w = solution.w is not None or solution.alpha is not None
        rest = {k: x for k, x in solution.values.items() if k != "b" and not (k == "w" and has_w)}
        content["values"] = _listed(rest)
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(content | levels_of(solution)) + "\n", encoding="utf-8")


def _listed(arrays: dict[str, Any]) -> dict[str, Any]:
    return {name: np.asarray(x).tolist() for name, x in arrays.items()}


def read_numbers(path: Path, problem: Problem, options: dict[str, Any]) -> Supplied:
    """Read a solution file, for a problem that these options posed."""
    content, model = read_json(path), problem.model
    if isinstance(content, dict):  # a solver that lacks one of the two may write null
        content = {k: x for k, x in content.items() if x is not None or k not in ("alpha", "w")}
    others = ["values"] * is_variant(problem)
    if not isinstance(content, dict) or not content.keys() & {"alpha", "w", *others}:
        raise InputError(
            f'{path} must hold an object such as {{"alpha": [0, 0.5, …], "b": -1}} or, for a '
            'linear model, {"w": [2, 0.5, …], "b": -1}'
        )
    if content.get("format", 1) not in FORMATS:
        raise InputError(f"{path} is not in format 1, 2 or 3, which this svmopt reads; upgrade it")
    notes = _differences(path, content, options)
    found = [model._finds] if model._finds else []
    numbers = _numbers(path, content, ["alpha", "b", "w", *found, *model._given(), *others])
    for key, value in model._given().items():
        if numbers.get(key, value) != value:
            raise InputError(f'{path} has "{key}": {numbers[key]!a:.40}, but --{key} is {value}')
    if "alpha" in numbers and "w" in numbers.get("values", ()) and not is_linear(problem):
        raise InputError(f'{path} has "alpha", and with a kernel "w" means the same; keep one')
    has_b = getattr(model, "intercept", True) and "b" not in numbers.get("values", ())
    missing = [key for key in [*["b"] * has_b, *found] if key not in numbers]
    if not model._encloses or len(missing) == 2:  # there, b and the level fix each other
        notes += [
            f'{path} has no "{key}", so the best {"intercept" if key == "b" else key} for its '
            "numbers is used"
            for key in missing
        ]
    if unread := sorted(content.keys() - {*numbers, "format", "problem"}):
        notes.append(f"{path} has keys that are not checked: {', '.join(map(quoted, unread))}")
    return Supplied(numbers, notes, unread)


def _differences(path: Path, content: dict[str, Any], options: dict[str, Any]) -> list[str]:
    """Note the options that the file was saved with, if they differ. Refuse another model's."""
    saved = content["problem"] if isinstance(content.get("problem"), dict) else {}
    if saved and content.get("format") == 1:
        saved = {"model": _MODEL_OF_FORMAT_1} | saved
    model = saved.get("model", options["model"])
    name, wanted = model.get("name") if isinstance(model, dict) else model, options["model"]["name"]
    if name != wanted:
        flag = "--variant" if name == "variant" else "--model"
        raise InputError(
            f"{path} was saved for the model {quoted(str(name))}, not {wanted}; set {flag}"
        )
    return [
        f"{path} was saved with {key} = {saved[key]}, not {value}"
        for key, value in options.items()
        if saved.get(key, value) != value
    ]


def _numbers(path: Path, content: dict[str, Any], keys: list[str]) -> dict[str, Any]:
    """Return the finite numbers under whichever of the keys the file has."""
    if not content.keys() >= set(keys):  # a misnamed one would be replaced by a better one
        misnamed = _MISNAMED.union(*(_LEVELS.get(key, ()) for key in keys))
        misnamed |= set() if "alpha" in content else _ALPHAS
        misnamed |= set() if content.keys() & {"alpha", "b"} else _PRIMAL_BS
        for key in content:
            if key.strip().lower() in misnamed and key not in keys:
                listed = f"{', '.join(map(quoted, keys[:-1]))} and {quoted(keys[-1])}"
                raise InputError(f"{path}: {key!a} is not read; the keys are {listed}")
    numbers = {key: content[key] for key in keys if key in content}
    variables = numbers.get("values", {})
    if not isinstance(variables, dict):
        raise InputError(f'{path}: "values" must be an object such as {{"xi": [0, 0.5, …]}}')
    for key in variables.keys() & {"w", "b"} & numbers.keys():
        raise InputError(f'{path} has "{key}" twice, once under "values"; keep one')
    arrays = [(key, x) for key, x in numbers.items() if key != "values"]
    for key, values in [*arrays, *variables.items()]:
        for i, value in enumerate(_entries(values)):
            if type(value) not in (int, float) or not abs(value) < math.inf:
                place = f"entry {i} of " * isinstance(values, list)
                raise InputError(
                    f"{path}: {place}{quoted(key)} is {value!a:.40}, not a finite number"
                )
    return numbers


def _entries(values: Any) -> Iterator[Any]:
    """Yield what nested lists hold, in order."""
    left = [values]
    while left:
        if isinstance(value := left.pop(), list):
            left += reversed(value)
        else:
            yield value
