"""Each estimator's help is whole, although it is put together from shared parts."""

import inspect
import subprocess
import sys

import pytest

from svmopt import estimators
from svmopt.estimators.docstrings import continued

KINDS = [getattr(estimators, name) for name in estimators.__all__ if name != "l1_min_c"]


def sections(owner):
    """Return the lines under each underlined title, which must be at the left margin."""
    _, *blocks = inspect.getdoc(owner).split("\n\n")
    found = {}
    for title, underline, *lines in map(str.splitlines, blocks):
        assert underline == "-" * len(title)
        found[title] = lines
    return found


def names(lines):
    heads = [line.partition(" : ")[0] for line in lines if not line.startswith(" ")]
    return sorted(name.lstrip("*") for head in heads for name in head.split(", "))


@pytest.mark.parametrize("kind", KINDS)
def test_each_parameter_is_documented_exactly_once(kind):
    assert names(sections(kind)["Parameters"]) == sorted(inspect.signature(kind).parameters)
    documented = names(sections(kind.fit)["Parameters"])
    assert documented == sorted(inspect.signature(kind.fit).parameters.keys() - {"self"})


@pytest.mark.parametrize("kind", KINDS)
def test_entries_are_at_the_margin_and_their_descriptions_four_spaces_in(kind):
    found = sections(kind)
    assert list(found) == ["Parameters", "Attributes"]
    assert "certificates_" in names(found["Attributes"])
    for line in found["Parameters"] + found["Attributes"]:
        is_description = line.endswith(".")
        assert len(line) - len(line.lstrip()) == (4 if is_description else 0), line


@pytest.mark.parametrize("margin", ["    ", ""], ids=["up to Python 3.12", "from 3.13 on"])
def test_a_docstring_is_continued_alike_whether_or_not_python_dedented_it(margin):
    lines = ["Summary.", "", "Parameters", "----------", "a", "    Its own."]
    owner = type("Owner", (), {"__doc__": f"\n{margin}".join([*lines, ""])})
    continued("b\n    Shared.")(owner)
    assert [line.rstrip() for line in owner.__doc__.splitlines()] == [*lines, "b", "    Shared."]


def test_a_docstring_that_was_stripped_stays_absent():
    assert continued("b\n    Shared.")(type("Owner", (), {})).__doc__ is None


# What -OO does, for svmopt alone: the flag itself would compile every dependency anew.
WITHOUT_DOCSTRINGS = """
from importlib.machinery import SourceFileLoader
usual = SourceFileLoader.get_code
def get_code(self, name):
    if name.split(".")[0] != "svmopt":
        return usual(self, name)
    return compile(self.get_data(self.path), self.path, "exec", optimize=2)
SourceFileLoader.get_code = get_code
from svmopt.estimators import SVC
print(SVC.__doc__)
"""


def test_the_estimators_import_without_docstrings():
    command = [sys.executable, "-c", WITHOUT_DOCSTRINGS]
    assert subprocess.check_output(command, text=True) == "None\n"
