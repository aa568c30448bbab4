"""Make a problem of a data file and the command line's options, and say what was read."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from sklearn.preprocessing import StandardScaler

from svmopt.base.arrays import Rows, dense
from svmopt.base.errors import InputError
from svmopt.cli.options import KernelName, ProblemOptions
from svmopt.cli.output import Output
from svmopt.io.data import read_data
from svmopt.io.dataset import two_classes
from svmopt.io.files import quoted
from svmopt.kernels import RBF, Linear, Polynomial, Sigmoid
from svmopt.problem import Problem

MAX_STANDARDIZED = 10**8  # entries: centring makes a sparse file dense, here 800 MB

_KERNELS: dict[KernelName, tuple[Any, list[str]]] = {
    KernelName.linear: (Linear, []),
    KernelName.poly: (Polynomial, ["gamma", "degree", "coef0"]),
    KernelName.rbf: (RBF, ["gamma"]),
    KernelName.sigmoid: (Sigmoid, ["gamma", "coef0"]),
}


class Posed(NamedTuple):
    """A problem, the names from its file, and the options in full."""

    problem: Problem
    classes: list[str]
    feature_names: list[str] | None
    settings: dict[str, Any]


def pose(output: Output, options: ProblemOptions) -> Posed:
    """Read the data file and build its problem."""
    kind, takes = _KERNELS[options.kernel]
    given = {"gamma": options.gamma, "degree": options.degree, "coef0": options.coef0}
    given = {name: value for name, value in given.items() if value is not None}
    for name in given.keys() - set(takes):
        raise InputError(f"--{name} has no meaning for the {options.kernel} kernel; set --kernel")

    data = read_data(options.data, options.label)
    output.number_rows(data.lines)
    y, classes = two_classes(data)
    n, d = data.X.shape
    kernel = kind(**({"gamma": 1 / d} if takes else {}) | given)
    X = _standardized(data.X) if options.standardize else data.X
    problem = Problem(X, y, C=options.C, kernel=kernel)

    positives = int((y > 0).sum())
    output.say(f"Read {options.data}: {n} rows, {d} features ({'; '.join(data.notes)}).")
    output.say(
        f"The label is {data.label_column}: {quoted(classes[1])} is +1 ({positives} rows), "
        f"{quoted(classes[0])} is -1 ({n - positives} rows)."
    )
    output.say(
        f"C = {problem.C:g}, kernel {kernel}" + ", standardised" * options.standardize + ".\n"
    )
    settings = {
        "C": problem.C if math.isfinite(problem.C) else "inf",
        "kernel": {"name": str(options.kernel), **asdict(kernel)},
        "standardize": options.standardize,
        "classes": classes,
    }
    read = {"rows": n, "features": d, "label": data.label_column, "notes": data.notes}
    output.facts |= {"data": read, "problem": settings}
    return Posed(problem, classes, data.feature_names, settings)


def _standardized(X: Rows) -> Rows:
    if X.shape[0] * X.shape[1] > MAX_STANDARDIZED:
        raise InputError(
            f"--standardize would make the {X.shape[0]:,} × {X.shape[1]:,} data dense, past the "
            f"limit of {MAX_STANDARDIZED:,} entries; scale it without centring beforehand"
        )
    return StandardScaler().fit_transform(dense(X))


def check_outputs(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    """Refuse, before any work, an output that has no folder or would replace another named file."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(f"writing {path} would overwrite another file of this command")
        if not path.resolve().parent.is_dir():
            raise InputError(f"cannot write {path}: its folder does not exist")
        taken.add(path.resolve())
