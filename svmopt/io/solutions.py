"""Solution files: JSON with the multipliers under "alpha"."""

import json
import math
from pathlib import Path
from typing import Any

from svmopt.errors import InputError
from svmopt.io.files import read_json, replacing
from svmopt.problem import Problem
from svmopt.solution import Solution

FORMAT = 1


def write_solution(path: Path, solution: Solution, options: dict[str, Any]) -> None:
    """Save a solution, with the options that posed its problem."""
    w = None if solution.w is None else solution.w.tolist()
    content = {"format": FORMAT, "problem": options, "alpha": solution.alpha.tolist()}
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(content | {"b": solution.b, "w": w}) + "\n", encoding="utf-8")


def read_solution(path: Path, problem: Problem) -> tuple[Solution, dict[str, Any]]:
    """Return a file's solution to the problem, and any options that were saved with it."""
    content = read_json(path)
    if not isinstance(content, dict) or "alpha" not in content:
        raise InputError(f'{path} must hold an object such as {{"alpha": [0, 0.5, …], "b": -1}}')
    if content.get("format", FORMAT) != FORMAT:
        raise InputError(f"{path} is not in format {FORMAT}, which this svmopt reads; upgrade it")
    for key in content:
        if key.strip().lower() in {"b", "w"} - {
            key
        }:  # unread, it would be replaced by a better one
            raise InputError(f'{path}: write the key {key!a} as "{key.strip().lower()}"')
    numbers = {key: content[key] for key in ("alpha", "b", "w") if content.get(key) is not None}
    for key, values in numbers.items():
        for i, value in enumerate(values if isinstance(values, list) else [values]):
            if type(value) not in (int, float) or not abs(value) < math.inf:
                place = f"entry {i} of " * isinstance(values, list)
                raise InputError(f'{path}: {place}"{key}" is {value!a:.40}, not a finite number')
    try:
        solution = Solution(problem, alpha=content["alpha"], b=numbers.get("b"), w=numbers.get("w"))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    options = content.get("problem")
    return solution, options if isinstance(options, dict) else {}
