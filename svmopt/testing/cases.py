"""The hard cases. Under "expect", numbers are exact fractions or decimals, and b is an interval."""

import json
from importlib import resources
from typing import Any

import numpy as np

from svmopt.kernels import kernel_named
from svmopt.problem import Problem

_TEXT = resources.files("svmopt.testing").joinpath("cases.json").read_text(encoding="utf-8")
CASES: dict[str, dict[str, Any]] = {case["name"]: case for case in json.loads(_TEXT)}


def case_problem(name: str, **changes: Any) -> Problem:
    """Return a case's problem, with any of its arguments changed."""
    case = CASES[name]
    arguments = {
        "X": np.array(case["X"], float),
        "y": case["y"],
        "C": float(case["C"]),
        "kernel": kernel_named(**case["kernel"]),
        "sample_weight": case.get("sample_weight"),
    }
    return Problem(**arguments | changes)
