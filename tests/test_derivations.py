import importlib
import subprocess
import sys
from pathlib import Path

import _page
import _steps
import pytest
import sympy as sp

ROOT = Path(__file__).parents[1]


def run(name, monkeypatch, *arguments, source=None):
    """Run a derivation as a script, and return its exit status."""
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    source = source or (ROOT / "derivations" / f"{name}.py").read_text(encoding="utf-8")
    with pytest.raises(SystemExit) as caught:
        exec(compile(source, name, "exec"), {"__name__": "__main__"})
    return caught.value.code


@pytest.mark.parametrize("name", _page.NAMES)
@pytest.mark.usefixtures("short_searches")
def test_every_step_holds_and_prints_as_plain_latex(name, monkeypatch, capsys):
    status, latex = run(name, monkeypatch, "--latex"), capsys.readouterr().out
    assert status == 0, latex
    assert latex.isascii()


def test_a_derivation_runs_from_any_folder(tmp_path):
    command = [sys.executable, ROOT / "derivations" / "smo_step.py"]
    assert "[proved]" in subprocess.check_output(command, cwd=tmp_path, encoding="utf-8")


@pytest.mark.parametrize("name", _page.NAMES[:-1])
def test_a_flipped_sign_or_a_dropped_factor_in_any_term_fails_a_proved_step(name):
    for step in importlib.import_module(name).STEPS:
        if step.mark != "proved":
            continue
        left, relation, right = step.formula
        if relation == "≥":
            assert not _steps.proved_nonnegative("", -left, -right).holds()
        for term in right.args if isinstance(right, sp.Add) else [right]:
            assert not _steps.proved("", left, right - 2 * term).holds()
            assert not _steps.proved("", left, right + term).holds()


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("hard_margin_dual", "one.T * alpha - squared(v) / 2", "one.T * alpha - squared(v)"),
        ("hard_margin_dual", "(y - X @ w)", "(y + X @ w)"),
        ("margin", "sp.sqrt(2 * h)", "sp.sqrt(h)"),
        ("strong_duality", "distance**2 / 2", "distance**2"),
        ("margin", "widths[0], 2 / length", "widths[0], 1 / length"),
    ],
)
def test_a_spoiled_derivation_exits_with_1(name, right, wrong, monkeypatch, capsys):
    source = (ROOT / "derivations" / f"{name}.py").read_text(encoding="utf-8")
    assert run(name, monkeypatch, source=source.replace(right, wrong)) == 1
    assert "FAILED" in capsys.readouterr().out


def test_a_check_on_no_instances_fails():
    assert not _steps.checked("", "nothing", list).holds()


def test_the_docs_page_is_generated_from_all_the_derivations():
    assert {path.stem for path in (ROOT / "derivations").glob("[!_]*.py")} == set(_page.NAMES)
    assert (ROOT / "docs" / "duality.md").read_text(encoding="utf-8") == _page.page()
