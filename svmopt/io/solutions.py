"""Solution files: JSON with the multipliers under "alpha"."""

import json
import math
from pathlib import Path
from typing import Any

from svmopt.base.errors import InputError
from svmopt.io.files import quoted, read_json, replacing
from svmopt.problem import Problem
from svmopt.solution import Solution

FORMAT = 1
_MISNAMED = {"b", "w", "bias", "intercept", "intercept_", "rho", "coef", "coef_", "weights"}


def write_solution(path: Path, solution: Solution, options: dict[str, Any]) -> None:
    """Save a solution, with the options that posed its problem."""
    w = None if solution.w is None else solution.w.tolist()
    content = {"format": FORMAT, "problem": options, "alpha": solution.alpha.tolist()}
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(content | {"b": solution.b, "w": w}) + "\n", encoding="utf-8")


def read_solution(
    path: Path, problem: Problem, options: dict[str, Any]
) -> tuple[Solution, list[str]]:
    """Return a file's solution to the problem, and notes on how it was read."""
    content = read_json(path)
    if not isinstance(content, dict) or "alpha" not in content:
        raise InputError(f'{path} must hold an object such as {{"alpha": [0, 0.5, …], "b": -1}}')
    if content.get("format", FORMAT) != FORMAT:
        raise InputError(f"{path} is not in format {FORMAT}, which this svmopt reads; upgrade it")
    if "b" not in content or "w" not in content:  # a misnamed one would be replaced by a better one
        for key in content:
            if key.strip().lower() in _MISNAMED and key not in ("b", "w"):
                raise InputError(f'{path}: {key!a} is not read; the keys are "alpha", "b" and "w"')
    numbers = {key: content[key] for key in ("alpha", "b", "w") if key in content}
    if numbers.get("w", []) is None:
        del numbers["w"]
    for key, values in numbers.items():
        for i, value in enumerate(values if isinstance(values, list) else [values]):
            if type(value) not in (int, float) or not abs(value) < math.inf:
                place = f"entry {i} of " * isinstance(values, list)
                raise InputError(f'{path}: {place}"{key}" is {value!a:.40}, not a finite number')
    try:
        solution = Solution(problem, alpha=content["alpha"], b=numbers.get("b"), w=numbers.get("w"))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    saved = content["problem"] if isinstance(content.get("problem"), dict) else {}
    notes = [
        f"{path} was saved with {key} = {saved[key]}, not {value}"
        for key, value in options.items()
        if saved.get(key, value) != value
    ]
    if "b" not in content:
        notes.append(f'{path} has no "b", so the best intercept for its numbers is used')
    if unread := content.keys() - {"alpha", "b", "w", "format", "problem"}:
        notes.append(
            f"{path} has keys that are not checked: {', '.join(map(quoted, sorted(unread)))}"
        )
    return solution, notes
