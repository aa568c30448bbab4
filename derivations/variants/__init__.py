"""Variants of the SVM, each stated as the function `primal` of one short file."""

import importlib
import inspect

from svmopt import Linear, Problem, formulate
from svmopt.models import Variant
from variants._data import SIZES, C, seeded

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
NO_KERNEL_FORM = {"l1", "elastic_net"}  # a rotation of the features changes ‖w‖₁


def problem_of(name, kernel=None, **sizes):
    """Return a variant on seeded data. Sizes such as ``n=500`` replace those in `SIZES`."""
    module, kernel = importlib.import_module(f"variants.{name}"), kernel or Linear()
    X, ys, further = seeded(SIZES | sizes)
    data = {k: x for k, x in further.items() if k in inspect.signature(module.primal).parameters}
    kernels = {k: space for k, space in {"Z": kernel, "U": "X"}.items() if k in data}
    targets = getattr(module, "TARGETS", "signs")
    model = Variant(module.primal, targets=targets, kernels=kernels, **data)
    return Problem(X, ys[targets], C=C, kernel=kernel, model=model)


def program_of(name, **sizes):
    """Return a variant's CVXPY program on the same data, new and unsolved."""
    return formulate(problem_of(name, **sizes), "primal")
