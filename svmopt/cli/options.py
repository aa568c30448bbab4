"""The options that pose a problem."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from svmopt.io.choice import Choice


class KernelName(StrEnum):
    """The kernels that the command line offers."""

    linear = "linear"
    poly = "poly"
    rbf = "rbf"
    sigmoid = "sigmoid"
    precomputed = "precomputed"


class ModelName(StrEnum):
    """The keys of `svmopt.models.MODELS`, spelt out here so that the help loads no NumPy."""

    classification = "classification"
    regression = "regression"
    nu_classification = "nu-classification"
    nu_regression = "nu-regression"
    one_class = "one-class"
    sphere = "sphere"


class Targets(StrEnum):
    """What a variant's function gets as y."""

    signs = "signs"
    partial = "partial"
    classes = "classes"
    real = "real"
    none = "none"


class VariantOptions(NamedTuple):
    """A function in a file, if one was named, and what it is given."""

    reference: str | None = None
    targets: Targets | None = None
    settings: Sequence[str] = ()


class ModelOptions(NamedTuple):
    """A model, and those of its parameters that were given."""

    name: ModelName = ModelName.classification
    nu: float | None = None
    epsilon: float | None = None
    loss: str | None = None
    intercept: bool = True


class ProblemOptions(NamedTuple):
    """A data file, and how to make a problem of it."""

    data: Path
    C: float
    kernel: KernelName
    gamma: float | None
    degree: int | None
    coef0: float | None
    choice: Choice
    standardize: bool
    model: ModelOptions = ModelOptions()
    variant: VariantOptions = VariantOptions()
