"""Variants of the SVM, each stated in CVXPY as the `program` of one short file."""

import runpy
from pathlib import Path
from unittest.mock import patch

from variants._data import SIZES

NAMES = [
    "soft_margin",
    "least_squares",
    "l1",
    "elastic_net",
    "pinball",
    "huberised_hinge",
    "logistic",
    "distance_weighted",
    "robust",
    "crammer_singer",
    "weston_watkins",
    "privileged_information",
    "twin",
    "two_kernels",
    "regression",
    "fair",
]


def program_of(name, **sizes):
    """Return a new, unsolved program. Sizes such as ``n=500`` replace those in `SIZES`."""
    with patch.dict(SIZES, sizes):
        return runpy.run_path(str(Path(__file__).with_name(f"{name}.py")))["program"]
