"""Make a `Variant` of ``--variant``, ``--targets`` and ``--set``. No other flag runs a file."""

import ast
import inspect
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from svmopt.base.arrays import Vector, dense
from svmopt.base.errors import InputError
from svmopt.cli.options import KernelName, ProblemOptions, Targets, VariantOptions
from svmopt.cli.output import Output
from svmopt.io.choice import Choice
from svmopt.io.classes import value_of
from svmopt.io.data import read_data
from svmopt.io.dataset import Dataset, number
from svmopt.io.files import listed, quoted
from svmopt.models import Variant

_MODULE = "svmopt_variant_file"  # not "__main__", so the file's own script does not run
_COLUMN = "column:"
_WORDS = {"true": True, "false": False, "none": None}
_TRUTH = dict.fromkeys(["true", "t", "yes", "y", "on"], True)
_TRUTH |= dict.fromkeys(["false", "f", "no", "n", "off"], False)


def located(reference: str) -> tuple[Path, str]:
    """Split FILE.py:FUNCTION. A Windows path has a colon of its own."""
    file, _, name = reference.rpartition(":")
    if not file or not name.strip().isidentifier():
        raise InputError(f"--variant takes FILE.py:FUNCTION, not {quoted(reference)}")
    return Path(file), name.strip()


def function_of(output: Output, options: ProblemOptions) -> Any:
    """Run the file, and return the function that it defines."""
    path, name = located(str(options.variant.reference))
    output.scope.enter_context(_contained(path, output.as_json))
    output.scope.enter_context(_without_optimum(output, options.kernel))
    output.scope.enter_context(_each_warning_once())
    defined = vars(_module(path))
    if not callable(defined.get(name)):
        own = [key for key, x in defined.items() if getattr(x, "__module__", "") == _MODULE]
        raise InputError(f"{path} has no function {name}; it defines {listed(own) or 'none'}")
    return defined[name]


@contextmanager
def _contained(path: Path, as_json: bool) -> Iterator[None]:
    """Keep the user's code from printing into the JSON, and from choosing the exit status."""
    try:
        with redirect_stdout(sys.stderr if as_json else sys.stdout):
            yield
    except SystemExit:
        raise InputError(
            f'{path} ended the program; put its script under if __name__ == "__main__":'
        ) from None


@contextmanager
def _without_optimum(output: Output, kernel: KernelName) -> Iterator[None]:
    """Give an infeasible program its exit status, and advise a command in place of a call."""
    from svmopt.variants.definition import Infeasible, NoOptimum  # CVXPY is loaded on first use

    try:
        yield
    except NoOptimum as error:
        claim, _, _ = str(error).partition(";")
        output.separable = not isinstance(error, Infeasible)
        if kernel != KernelName.linear:  # the command proves no variant with a kernel
            raise
        raise InputError(
            f"{claim}; svmopt prove, on the same data and variant, can show whether that is true"
        ) from None


@contextmanager
def _each_warning_once() -> Iterator[None]:
    """Show a warning once, though the function is called many times.

    Python's own filter compares whole messages, and CVXPY ends one with a count of the calls.
    """
    show, seen = warnings.showwarning, set()

    def show_new(message: Any, category: Any, filename: str, lineno: int, *rest: Any) -> None:
        first_line = str(message).strip().partition("\n")[0]
        if (key := (first_line, category, filename, lineno)) not in seen:
            seen.add(key)
            show(message, category, filename, lineno, *rest)

    with warnings.catch_warnings():
        warnings.showwarning = show_new  # type: ignore[assignment]
        yield


def _module(path: Path) -> ModuleType:
    """Compile the file anew, as cached bytecode can miss an edit made within a second."""
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__, folder = str(path), str(path.resolve().parent)
    sys.path.append(folder)  # so it can import its neighbours, which shadow no library
    try:
        exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        lines = [
            x.lineno for x in traceback.extract_tb(error.__traceback__) if x.filename == str(path)
        ]
        place = f" on line {lines[-1]}" if lines else ""
        raise InputError(f"{path} raised {type(error).__name__}{place}: {error}") from None
    finally:
        sys.path.remove(folder)
    return module


def settings_of(options: VariantOptions) -> dict[str, str]:
    """Return each value of ``--set`` as typed, by its name."""
    settings = {}
    for setting in options.settings:
        name, equals, value = (part.strip() for part in setting.partition("="))
        if not (equals and name.isidentifier() and value):
            raise InputError(f"--set takes NAME=VALUE, not {quoted(setting)}")
        if name in ("C", "targets", "kernels", "primal", "sample_weight"):
            way = f"use --{name}" if name in ("C", "targets") else "that needs svmopt.Problem"
            raise InputError(f"--set cannot give {name}; {way}")
        if name in settings:
            raise InputError(f"--set gives {name} twice")
        settings[name] = value
    return settings


def variant_of(function: Any, options: ProblemOptions, data: Dataset) -> Variant:
    """Return the model. A column comes from the data file, for the rows of `data`."""
    values: dict[str, Any] = {}
    for name, text in settings_of(options.variant).items():
        if text.lower().startswith(_COLUMN):
            values[name] = _column(name, text[len(_COLUMN) :], options, data)
        else:
            values[name] = _switch(name, text) if _is_switch(function, name) else _value(text)
    targets = Targets.real if options.variant.targets == Targets.none else options.variant.targets
    return Variant(function, targets=str(targets or Targets.signs), **values)


def _value(text: str) -> Any:
    """Read a number, a list or a truth value. Anything else is text, and nothing is run."""
    if text.casefold() in _WORDS:
        return _WORDS[text.casefold()]
    try:
        return ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return text if (found := number(text)) is None else found


def _is_switch(function: Any, name: str) -> bool:
    """Say whether a parameter is a bool, by its default or its annotation."""
    try:
        parameter = inspect.signature(function).parameters[name]
    except (KeyError, TypeError, ValueError):  # `Variant` says what is wrong
        return False
    return isinstance(parameter.default, bool) or parameter.annotation in (bool, "bool")


def _switch(name: str, text: str) -> Any:
    """Read the value of a bool, to which any text would be true."""
    value = _value(text)
    if not isinstance(value, str):
        return value
    if value.casefold() in _TRUTH:
        return _TRUTH[value.casefold()]
    if value == text:  # it has no quotation marks
        raise InputError(
            f"--set {name} takes true or false, not {quoted(text)}; "
            f"to pass it as text, write --set \"{name}='{text}'\""
        )
    return value


def _column(parameter: str, name: str, options: ProblemOptions, data: Dataset) -> Vector:
    flag = f"--set {parameter}={_COLUMN}"
    found = read_data(options.data, Choice(features=[name], role="nothing", features_flag=flag))
    if found.X.shape[1] != 1 or not np.isin(data.lines, found.lines).all():
        raise InputError(f"{_COLUMN}{name} must name one column, with a number in every row")
    notes = [x for x in found.remarks if x.startswith("Note:") and x not in data.remarks]
    data.remarks.extend(notes)  # so that they are reported, though the column be no feature
    column = dense(found.X).ravel()[np.searchsorted(found.lines, data.lines)]
    if options.choice.label is None and column.tolist() == list(map(value_of, data.labels)):
        raise InputError(
            f"{_COLUMN}{name} holds what was taken for the labels, {data.label_column}; "
            "say which column has them with --label"
        )
    return column
