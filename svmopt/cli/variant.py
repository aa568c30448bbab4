"""Make a `Variant` of ``--variant``, ``--targets`` and ``--set``. No other flag runs a file."""

import ast
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from svmopt.base.arrays import Vector, dense
from svmopt.base.errors import InputError
from svmopt.cli.options import ProblemOptions, Targets, VariantOptions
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


def located(reference: str) -> tuple[Path, str]:
    """Split FILE.py:FUNCTION. A Windows path has a colon of its own."""
    file, _, name = reference.rpartition(":")
    if not file or not name.strip().isidentifier():
        raise InputError(f"--variant takes FILE.py:FUNCTION, not {quoted(reference)}")
    return Path(file), name.strip()


def function_of(output: Output, reference: str) -> Any:
    """Run the file, and return the function that it defines."""
    path, name = located(reference)
    output.scope.enter_context(_contained(path, output.as_json))
    output.scope.enter_context(_without_optimum(output))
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
def _without_optimum(output: Output) -> Iterator[None]:
    """Give an infeasible program its exit status, and advise a command in place of a call."""
    from svmopt.variants.definition import NoOptimum  # CVXPY is loaded on first use

    try:
        yield
    except NoOptimum as error:
        claim, _, _ = str(error).partition(";")
        output.separable = " is infeasible " not in claim
        raise InputError(
            f"{claim}; svmopt prove, on the same data and variant, can show whether that is true"
        ) from None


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
    values: dict[str, Any] = {
        name: _column(text[len(_COLUMN) :], options, data)
        if text.lower().startswith(_COLUMN)
        else _value(text)
        for name, text in settings_of(options.variant).items()
    }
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


def _column(name: str, options: ProblemOptions, data: Dataset) -> Vector:
    found = read_data(options.data, Choice(features=[name], role="nothing"))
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
