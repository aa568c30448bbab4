"""The hard cases. Under "expect", numbers are exact fractions or decimals, and b is an interval."""

import json
from importlib import resources
from typing import Any

import numpy as np

from svmopt.kernels import RBF, Linear, Polynomial, Sigmoid
from svmopt.problem import Problem

_TEXT = resources.files("svmopt.testing").joinpath("cases.json").read_text(encoding="utf-8")
CASES: dict[str, dict[str, Any]] = {case["name"]: case for case in json.loads(_TEXT)}
_KERNELS = {"linear": Linear, "rbf": RBF, "poly": Polynomial, "sigmoid": Sigmoid}


def case_problem(name: str, **changes: Any) -> Problem:
    """Return a case's problem, with any of its arguments changed."""
    case, kernel = CASES[name], dict(CASES[name]["kernel"])
    arguments = {
        "X": np.array(case["X"], float),
        "y": case["y"],
        "C": float(case["C"]),
        "kernel": _KERNELS[kernel.pop("name")](**kernel),
        "sample_weight": case.get("sample_weight"),
    }
    return Problem(**arguments | changes)
