"""Make a problem of a data file and the command line's options, and say what was read."""

import math
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, NamedTuple

from sklearn.preprocessing import StandardScaler

from svmopt.base.arrays import Rows, Vector, dense
from svmopt.base.errors import InputError
from svmopt.cli.options import KernelName, ModelName, ProblemOptions
from svmopt.cli.output import Output
from svmopt.cli.reading import report_data
from svmopt.io.classes import two_classes
from svmopt.io.data import read_data
from svmopt.io.dataset import Dataset
from svmopt.io.files import quoted
from svmopt.io.targets import targets_of
from svmopt.kernels import kernel_named, parameters_of
from svmopt.models import MODELS
from svmopt.models.model import Model
from svmopt.problem import Problem, is_textbook

MAX_STANDARDIZED = 10**8  # entries: centring makes a sparse file dense, here 800 MB


class Posed(NamedTuple):
    """A problem, the names from its file, and the options in full."""

    problem: Problem
    classes: list[str]
    feature_names: list[str] | None
    settings: dict[str, Any]


def model_of(options: ProblemOptions) -> Model:
    """Return the model that the options name, and refuse the flags that it has no use for."""
    name, nu, epsilon, loss = options.model
    kind: Any = MODELS[name]
    given = _given(nu=nu, epsilon=epsilon, loss=loss and loss.strip().lower().replace("-", "_"))
    for flag in sorted(given.keys() - {field.name for field in fields(kind)}):
        raise InputError(f"--{flag} has no meaning for the {name} model; set --model")
    if options.C != 1 and not kind._has_C:
        raise InputError(f"--C has no meaning for the {name} model; --nu takes its place")
    return kind(**given)


def pose(output: Output, options: ProblemOptions) -> Posed:
    """Read the data file and build its problem."""
    model, name = model_of(options), options.model.name
    given = _given(gamma=options.gamma, degree=options.degree, coef0=options.coef0)
    for flag in sorted(given.keys() - set(parameters_of(options.kernel))):
        raise InputError(f"--{flag} has no meaning for the {options.kernel} kernel; set --kernel")
    if options.standardize and options.kernel == KernelName.precomputed:
        raise InputError("--standardize has no meaning for a kernel matrix; leave it out")

    data, y, classes, use = _read(options)
    report_data(output, options.data, data)
    # LIBSVM divides by the greatest feature number, so a feature 0 does not count.
    d = data.X.shape[1] if data.feature_numbers is None else int((data.feature_numbers > 0).sum())
    kernel: Any = kernel_named(options.kernel, **{"gamma": 1 / max(d, 1)} | given)
    X = _standardized(data.X) if options.standardize else data.X
    problem = Problem(X, y, C=options.C, kernel=kernel, model=model)

    own = {key: getattr(model, key) for key in ("nu", "epsilon", "loss") if hasattr(model, key)}
    terms = [f"Model {name}", *(f"{key} = {x}" for key, x in own.items())] * (
        not is_textbook(problem)
    )
    terms += [f"C = {problem.C:g}"] * model._has_C + [f"kernel {kernel}"]
    output.say(use)
    output.say(", ".join(terms) + ", standardised" * options.standardize + ".\n")
    C = problem.C if math.isfinite(problem.C) else "inf"
    settings = _given(
        model={"name": str(name), **own},
        C=C if model._has_C else None,
        kernel={"name": str(options.kernel), **asdict(kernel)},
        standardize=options.standardize,
        classes=classes or None,
        set_aside=data.set_aside,
    )
    output.facts["problem"] = settings
    return Posed(problem, classes, data.feature_names, settings)


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _read(options: ProblemOptions) -> tuple[Dataset, Vector | None, list[str], str]:
    """Return the data, y, the classes, and a sentence on what became of the label column."""
    path, name = options.data, options.model.name
    choice = options.choice._replace(precomputed=options.kernel == KernelName.precomputed)
    if choice.classes and name not in (ModelName.classification, ModelName.nu_classification):
        raise InputError(f"--classes has no meaning for the {name} model; set --model")
    if MODELS[name]._encloses:
        data = read_data(path, choice._replace(role="nothing"))
        use = f"{data.label_column} is set aside"
        if not data.label_column:
            use = "no column is taken for them; --ignore sets a column aside"
        return data, None, [], f"The {name} model takes no labels, so {use}."
    if name in (ModelName.regression, ModelName.nu_regression):
        data = read_data(path, choice._replace(role="targets"))
        t = targets_of(data)
        return data, t, [], f"The target is {data.label_column}, from {t.min():g} to {t.max():g}."
    data = read_data(path, choice)
    y, classes = two_classes(data, named=bool(choice.classes))
    use = (
        f"The label is {data.label_column}: {quoted(classes[1])} is +1 ({(y > 0).sum()} rows), "
        f"{quoted(classes[0])} is -1 ({(y < 0).sum()} rows)."
    )
    return data, y, classes, use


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
