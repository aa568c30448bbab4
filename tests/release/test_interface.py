"""Each release's names, parameters and flags are still accepted. Additions are free."""

import dataclasses
import inspect
import pkgutil

import pytest
import typer

import svmopt
from svmopt.cli import app
from svmopt.models import Classification
from tests.release.samples import RELEASES, SECOND

# Defaults that may gain a field, and so print otherwise.
DEFAULTS = {
    "Classification(loss='hinge', penalty='l2', intercept=True)": Classification(
        loss="hinge", penalty="l2", intercept=True
    )
}


def recorded(file, releases=RELEASES):
    return [
        pytest.param(key, value, id=f"{release.number}-{key}")
        for release in releases
        for key, value in release.read(file).items()
    ]


def command_named(name):
    return typer.main.get_command(app).commands[name]


@pytest.mark.parametrize(("path", "released"), recorded("names"))
def test_a_released_name_takes_its_released_parameters(path, released):
    module, _, name = path.partition(":")
    owner, _, member = name.partition(".")
    assert owner in pkgutil.resolve_name(module).__all__
    value = pkgutil.resolve_name(f"{module}:{owner}")
    if member and member not in dir(value):
        assert member in [field.name for field in dataclasses.fields(value)]
    if released is None:
        return
    now = inspect.signature(pkgutil.resolve_name(path))
    positional = [name for name, kind, _ in released if kind == "POSITIONAL_OR_KEYWORD"]
    private = [name for name in now.parameters if name[0] == "_"]
    assert [name for name in now.parameters if name not in private][: len(positional)] == positional
    required = []
    for name, kind, default in released:
        assert now.parameters[name].kind.name in (kind, "POSITIONAL_OR_KEYWORD")
        if default in DEFAULTS:
            assert now.parameters[name].default == DEFAULTS[default]
        elif default != repr(inspect.Parameter.empty):
            assert repr(now.parameters[name].default) == default
        elif not kind.startswith("VAR"):
            required.append(name)
    now.bind(**dict.fromkeys(required + private))  # nothing new is required


def test_the_public_modules_are_attributes_of_the_package():
    for name in ("models", "estimators", "claims", "symbolic", "plot", "testing"):
        assert name in dir(svmopt)
        assert getattr(svmopt, name).__all__


def test_a_released_error_is_caught_by_its_released_bases():
    for name in ("InputError", "NotConvexError", "NotOptimalError", "NotSeparableError"):
        assert issubclass(getattr(svmopt, name), svmopt.SvmoptError)
    assert issubclass(svmopt.InputError, ValueError)
    assert issubclass(svmopt.NotConvergedWarning, UserWarning)


@pytest.mark.parametrize(("command", "flags"), recorded("flags"))
def test_a_released_command_takes_its_released_flags(command, flags):
    parameters = command_named(command).params
    assert set(flags) <= {option for each in parameters for option in each.opts}
    arguments = [option for option in flags if option[0] != "-"]
    assert [each.name for each in parameters if each.required] == arguments


@pytest.mark.parametrize(("command", "flags"), recorded("flags", [SECOND]))
def test_a_released_flag_keeps_its_default_and_takes_its_released_values(command, flags):
    options = {option: each for each in command_named(command).params for option in each.opts}
    for flag, released in flags.items():
        now = options[flag]
        assert now.default == released["default"], flag
        assert getattr(now, "is_flag", False) == released["switch"], flag
        assert now.multiple or not released["multiple"], flag
        for choice in released["choices"]:
            parsed = command_named(command).make_context(command, ["data.csv", flag, choice])
            assert parsed.params[now.name] == choice
