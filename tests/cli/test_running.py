import importlib.metadata
import json
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import svmopt
from svmopt import Problem
from svmopt.solving import comparison
from svmopt.solving.slow import unasked
from tests.cli.test_cli import BASE


def test_the_version_is_that_of_the_installed_package(svmopt_command):
    assert svmopt.__version__ == importlib.metadata.version("svmopt")
    assert svmopt_command("--version").stdout == f"svmopt {svmopt.__version__}\n"


def test_a_solver_with_no_intercept_is_judged_on_its_own_problem(svmopt_command):
    Path("rows.csv").write_text("-1,-1\n3,1\n")  # with b = 0 the best w is 1, and otherwise ½
    Path("s.json").write_text('{"w": [1]}')
    check = ["check", "rows.csv", "--C", 10, "--solution", "s.json", "--json"]
    found = json.loads(svmopt_command(*check, "--no-intercept").stdout)
    assert found["ok"]
    assert found["methods"]["supplied"]["primal"] == pytest.approx(0.5)
    assert svmopt_command(*check).exit_code == 1
    assert svmopt_command(*check, "--no-intercept", "--model", "one-class").exit_code == 2


def test_each_line_is_printed_before_the_next_method_starts(svmopt_command, monkeypatch):
    def announced(problem, name, *arguments, **options):
        print(f"starting {name}")
        return attempt(problem, name, *arguments, **options)

    attempt = comparison.attempt
    monkeypatch.setattr(comparison, "attempt", announced)
    words = [line.split()[0] for line in svmopt_command("check", BASE).stdout.splitlines() if line]
    table = words[words.index("method") + 1 :][:8]
    assert table[::2] == ["starting"] * 4
    assert table[1::2] == ["smo", "interior-point", "soft-primal", "dual"]


@pytest.mark.parametrize(
    ("rows", "features", "skipped", "instead"),
    [
        (2_000, 300, set(), []),
        (13_000, 10_000, {"soft-primal"}, []),
        (100_000, 20_000, {"soft-primal", "smo"}, ["auto"]),
    ],
)
def test_a_method_that_would_take_minutes_is_skipped_and_says_so(rows, features, skipped, instead):
    X = sparse.random_array((rows, features), density=10 / features, rng=0, format="csr")
    names, slow = unasked(Problem(X, np.arange(rows) % 2))
    assert set(slow) == skipped
    assert all(f"--method {name}" in why for name, why in slow.items())
    assert [name for name in names if name in {"auto", *skipped}] == instead
