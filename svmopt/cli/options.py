"""The options that pose a problem."""

from enum import StrEnum
from pathlib import Path
from typing import NamedTuple


class KernelName(StrEnum):
    """The kernels that the command line offers."""

    linear = "linear"
    poly = "poly"
    rbf = "rbf"
    sigmoid = "sigmoid"


class ProblemOptions(NamedTuple):
    """A data file, and how to make a problem of it."""

    data: Path
    C: float
    kernel: KernelName
    gamma: float | None
    degree: int | None
    coef0: float | None
    label: str | None
    standardize: bool
