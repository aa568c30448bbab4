"""Make a problem of a data file and the command line's options, and say what was read."""

import math
from collections.abc import Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, NamedTuple

from sklearn.preprocessing import StandardScaler

from svmopt.base.arrays import Rows, Vector, dense
from svmopt.base.errors import InputError
from svmopt.cli import variant
from svmopt.cli.options import KernelName, ModelName, ModelOptions, ProblemOptions, Targets
from svmopt.cli.output import Output
from svmopt.cli.reading import report_data
from svmopt.io.classes import all_classes, two_classes
from svmopt.io.data import read_data
from svmopt.io.dataset import Dataset
from svmopt.io.files import listed, quoted
from svmopt.io.targets import targets_of
from svmopt.kernels import kernel_named, parameters_of
from svmopt.models import MODELS
from svmopt.models.model import Model
from svmopt.problem import Problem, is_textbook

MAX_STANDARDIZED = 10**8  # entries: centring makes a sparse file dense, here 800 MB


class Posed(NamedTuple):
    """A problem, its file's data and labels, and the options in full."""

    problem: Problem
    classes: list[str]
    data: Dataset
    settings: dict[str, Any]


def model_of(options: ProblemOptions) -> Model:
    """Return the model that the options name, and refuse the flags that it has no use for."""
    name, given = options.model.name, _model_flags(options.model)
    kind: Any = MODELS[name]
    for key in sorted(given.keys() - {field.name for field in fields(kind)}):
        raise InputError(f"{_flag(key)} has no meaning for the {name} model; set --model")
    if options.C != 1 and not kind._has_C:
        raise InputError(f"--C has no meaning for the {name} model; --nu takes its place")
    if options.variant.targets or options.variant.settings:
        raise InputError("--targets and --set belong to --variant FILE.py:FUNCTION")
    return kind(**given)


def _model_flags(model: ModelOptions) -> dict[str, Any]:
    loss = model.loss and model.loss.strip().lower().replace("-", "_")
    given = _given(nu=model.nu, epsilon=model.epsilon, loss=loss)
    return given if model.intercept else given | {"intercept": False}


def _flag(key: str) -> str:
    return "--no-intercept" if key == "intercept" else f"--{key}"


def pose(output: Output, options: ProblemOptions) -> Posed:
    """Read the data file and build its problem."""
    given = _given(gamma=options.gamma, degree=options.degree, coef0=options.coef0)
    for flag in sorted(given.keys() - set(parameters_of(options.kernel))):
        raise InputError(f"--{flag} has no meaning for the {options.kernel} kernel; set --kernel")
    if options.standardize and options.kernel == KernelName.precomputed:
        raise InputError("--standardize has no meaning for a kernel matrix; leave it out")
    reading = _with_variant if options.variant.reference is not None else _with_model
    model, described, (data, y, classes, use) = reading(output, options)

    report_data(output, options.data, data)
    # LIBSVM divides by the greatest feature number, so a feature 0 does not count.
    d = data.X.shape[1] if data.feature_numbers is None else int((data.feature_numbers > 0).sum())
    kernel: Any = kernel_named(options.kernel, **{"gamma": 1 / max(d, 1)} | given)
    X = _standardized(data.X) if options.standardize else data.X
    problem = Problem(X, y, C=options.C, kernel=kernel, model=model)

    terms = [] if is_textbook(problem) else _in_words(described)
    terms += [f"C = {problem.C:g}"] * model._has_C + [f"kernel {kernel}"]
    output.say(use)
    output.say(", ".join(terms) + ", standardised" * options.standardize + ".\n")
    C = problem.C if math.isfinite(problem.C) else "inf"
    settings = _given(
        model=described,
        C=C if model._has_C else None,
        kernel={"name": str(options.kernel), **asdict(kernel)},
        standardize=options.standardize,
        classes=classes or None,
        set_aside=data.set_aside,
    )
    output.facts["problem"] = settings
    return Posed(problem, classes, data, settings)


def _with_model(_: Output, options: ProblemOptions) -> tuple[Model, dict[str, Any], "_Labelled"]:
    """Return a built-in model, its description for a saved file, and the data."""
    model, name = model_of(options), str(options.model.name)
    own = {key: getattr(model, key) for key in ("nu", "epsilon", "loss") if hasattr(model, key)}
    own |= {} if options.model.intercept else {"intercept": False}
    targets = Targets.real if name.endswith("regression") else Targets.signs
    labelled = _read(options, Targets.none if model._encloses else targets, f"{name} model")
    return model, {"name": name, **own}, labelled


def _with_variant(
    output: Output, options: ProblemOptions
) -> tuple[Model, dict[str, Any], "_Labelled"]:
    """Return the same for a variant. The description has no file name, and is never run."""
    own = options.variant
    clashes = ["model"] * (options.model.name != ModelName.classification)
    for key in [*clashes, *_model_flags(options.model)]:
        raise InputError(f"{_flag(key)} has no meaning for a variant; --set gives its parameters")
    settings, targets = variant.settings_of(own), own.targets or Targets.signs
    function = variant.function_of(output, options)
    labelled = _read(options, targets, f"variant with --targets {targets}")
    model = variant.variant_of(function, options, labelled.data)
    described = {"name": "variant", "function": model._name, "targets": str(targets)}
    return model, described | {"set": settings}, labelled


def _in_words(model: dict[str, Any]) -> list[str]:
    own = {key: x for key, x in model.items() if key not in ("name", "set")}
    parameters = [*own.items(), *model.get("set", {}).items()]
    return [f"Model {model['name']}", *(f"{key} = {x}" for key, x in parameters)]


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


class _Labelled(NamedTuple):
    data: Dataset
    y: Any
    classes: list[str]
    use: str  # a sentence on what became of the label column


def _read(options: ProblemOptions, targets: Targets, owner: str) -> _Labelled:
    """Read the data file, with its label column as the model needs it."""
    path = options.data
    choice = options.choice._replace(precomputed=options.kernel == KernelName.precomputed)
    if choice.classes and targets not in (Targets.signs, Targets.classes):
        way = "" if options.variant.reference else "; set --model"
        raise InputError(f"--classes has no meaning for the {owner}{way}")
    if targets == Targets.none:
        data = read_data(path, choice._replace(role="nothing"))
        use = f"{data.label_column} is set aside"
        if not data.label_column:
            use = "no column is taken for them; --ignore sets a column aside"
        return _Labelled(data, None, [], f"The {owner} takes no labels, so {use}.")
    if targets in (Targets.real, Targets.partial):
        data = read_data(path, choice._replace(role="targets"))
        t = targets_of(data)
        if targets == Targets.partial:
            return _partly_labelled(data, t)
        use = f"The target is {data.label_column}, from {t.min():g} to {t.max():g}."
        return _Labelled(data, t, [], use)
    data = read_data(path, choice._replace(many_classes=targets == Targets.classes))
    if targets == Targets.classes:
        places, classes = all_classes(data, named=bool(choice.classes))
        use = f"The label is {data.label_column}: {listed(classes)} are 0 to {len(classes) - 1}."
        return _Labelled(data, places, classes, use)
    advice = (
        "; to take them all, add --targets classes or real" if options.variant.reference else None
    )
    y, classes = two_classes(data, named=bool(choice.classes), for_more=advice)
    use = (
        f"The label is {data.label_column}: {quoted(classes[1])} is +1 ({(y > 0).sum()} rows), "
        f"{quoted(classes[0])} is -1 ({(y < 0).sum()} rows)."
    )
    return _Labelled(data, y, classes, use)


def _partly_labelled(data: Dataset, y: Vector) -> _Labelled:
    """Count the rows in each role. A class may have none, as in positive-unlabelled learning."""
    positive, negative, unlabelled = (int((y == value).sum()) for value in (1, -1, 0))
    use = (
        f"The label is {data.label_column}: 1 is +1 ({positive} rows), -1 is -1 ({negative} rows), "
        f"0 is unlabelled ({unlabelled} rows)."
    )
    absent = [label for label, count in [("1", positive), ("-1", negative)] if not count]
    if absent and unlabelled:
        data.remarks.append(
            f"Note: no row is labelled {' or '.join(absent)}, and --targets partial takes the "
            f"{unlabelled} rows with 0 as unlabelled; if 0 is a class, use --targets signs."
        )
    return _Labelled(data, y, [], use)


def _standardized(X: Rows) -> Rows:
    if X.shape[0] * X.shape[1] > MAX_STANDARDIZED:
        raise InputError(
            f"--standardize would make the {X.shape[0]:,} × {X.shape[1]:,} data dense, past the "
            f"limit of {MAX_STANDARDIZED:,} entries; scale it without centring beforehand"
        )
    return StandardScaler().fit_transform(dense(X))


def inputs_of(options: ProblemOptions) -> list[Path]:
    """Return the files that pose the problem."""
    reference = options.variant.reference
    return [options.data] if reference is None else [options.data, variant.located(reference)[0]]


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    """Refuse, before any work, an output that has no folder or would replace another named file."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(f"writing {path} would overwrite another file of this command")
        if not path.resolve().parent.is_dir():
            raise InputError(f"cannot write {path}: its folder does not exist")
        taken.add(path.resolve())
