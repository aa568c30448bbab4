"""The command that checks derivations/variants, and the pages that show them."""

import re
import subprocess
import sys
from pathlib import Path

import cvxpy as cp
import pytest
from matplotlib import pyplot
from variants import NAMES, _check, _page, problem_of
from variants._command import main

from svmopt import Linear, Solution, certify, prove, solve
from svmopt.symbolic import dualize

ROOT = Path(__file__).parents[1]
CONIC = {"logistic", "distance_weighted", "robust", "two_kernels"}  # exp, 1/x or a 2-norm


@pytest.fixture(scope="module")
def results():
    return {name: _check.check(name) for name in NAMES}


@pytest.mark.parametrize("name", NAMES)
def test_the_dual_agrees_and_the_answer_is_certified_and_proved(name, results):
    kernel = "no kernel form" if name in ("l1", "elastic_net") else "trained with a kernel"
    assert results[name].summary == f"dual agrees, certified, proved, {kernel}"
    assert results[name].proof.kind == ("bounds" if name in CONIC else "exact")


def test_the_docs_page_is_generated_from_all_the_variants(results):
    stored = (ROOT / "docs" / "variants.md").read_text(encoding="utf-8")
    assert stored == _page.page(results), (
        "run python derivations/variants --page > docs/variants.md"
    )


def test_a_variant_runs_from_any_folder(tmp_path):
    command = [sys.executable, ROOT / "derivations" / "variants", "l1"]
    printed = subprocess.check_output(command, cwd=tmp_path, encoding="utf-8")
    for part in ["dual: maximise", "Certified optimal", "Proved: the exact minimum"]:
        assert part in printed


def test_an_unknown_name_exits_with_2_and_lists_the_names(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["l3"])
    assert "no variant 'l3'; choose from soft_margin" in capsys.readouterr().err


def certify_moved(solution, tol):
    return certify(Solution(solution.problem, w=solution.w, b=solution.b + 0.1), tol)


@pytest.mark.parametrize(
    ("step", "spoiled", "verdict"),
    [
        ("dualize", lambda _, sizes: dualize(problem_of("pinball"), sizes=sizes), "dual agrees"),
        ("certify", certify_moved, "certified"),
        ("GAUSSIAN", Linear(), "no kernel form"),
        ("NO_KERNEL_FORM", set(), "trained with a kernel"),
        ("prove", lambda _: prove(problem_of("pinball")), "proved"),
        ("prove", lambda _: prove(cp.Problem(cp.Minimize(cp.Variable()))), "proved"),
    ],
)
def test_a_spoiled_step_fails_its_check_and_exits_with_1(
    step, spoiled, verdict, monkeypatch, capsys
):
    monkeypatch.setattr(_check, step, spoiled)
    assert main(["l1"]) == 1
    assert re.findall(r"FAILED: ([\w ]+)", capsys.readouterr().out) == [verdict]


def test_a_kernel_model_that_differs_from_its_definition_fails(monkeypatch, capsys):
    def other(problem, method="auto"):
        return solve(problem_of("pinball") if method == "primal" else problem)

    monkeypatch.setattr(_check, "solve", other)
    assert main(["soft_margin"]) == 1
    assert re.findall(r"FAILED: ([\w ]+)", capsys.readouterr().out) == ["trained with a kernel"]


def test_the_readme_quotes_what_its_variant_prints(capsys):
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    code, quoted = re.search(r"```python\n(.*?)```.*?```text\n(.*?)```", text, re.DOTALL).groups()
    exec(code, {})
    pyplot.close("all")
    printed = capsys.readouterr().out
    assert all(part in printed for part in quoted.split("…\n"))
