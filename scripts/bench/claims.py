"""Set what solvers call optimal beside what is certified, on the Maros–Mészáros problems."""

import contextlib
import io
import math
import warnings
from pathlib import Path
from typing import Any

import cvxpy as cp

from bench.maros_meszaros import NOT_CONVEX, atol_of, load
from bench.running import row, table
from svmopt import certify

TIGHT = {"tol_gap_abs": 1e-12, "tol_gap_rel": 1e-12, "tol_feas": 1e-12, "accept_unknown": True}
_TOLERANCES = {"1e-3": 1e-3, "1e-6": 1e-6}  # the first, since default settings promise less
_REFERENCE = "Clarabel at 1e-12"  # the row whose objectives the others are compared with


def solvers(seconds: float) -> dict[str, dict[str, Any]]:
    """Return the arguments of each row's solve."""
    return {
        "Clarabel": {"solver": cp.CLARABEL, "time_limit": seconds},
        "OSQP": {"solver": cp.OSQP, "time_limit": seconds},
        "SCS": {"solver": cp.SCS, "time_limit_secs": seconds},
        "HiGHS": {"solver": cp.HIGHS, "time_limit": seconds},
        _REFERENCE: {"solver": cp.CLARABEL, "time_limit": seconds, **TIGHT},
    }


def status_of(program: cp.Problem, options: dict[str, Any]) -> str:
    """Solve a program, and return what the solver says of its answer."""
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):  # OSQP prints
        warnings.filterwarnings("ignore", "Solution may be inaccurate")  # the status says so too
        try:
            program.solve(ignore_dpp=True, **options)  # parameters count as constants
        except cp.SolverError:
            return cp.SOLVER_ERROR
    return program.status


def outcome(path: Path, options: dict[str, Any], best: float) -> list[bool]:
    """Say whether the answer is called optimal, and if so agrees with `best`, and is certified."""
    program, atol = load(path), atol_of(path)
    if status_of(program, options) != cp.OPTIMAL:
        return [False] * (2 + len(_TOLERANCES))
    agrees = math.isclose(program.value, best, rel_tol=_TOLERANCES["1e-6"], abs_tol=atol)
    return [True, agrees, *(certify(program, tol, atol=atol).ok for tol in _TOLERANCES.values())]


def scoreboard(paths: list[Path], seconds: float) -> None:
    """Print a row of counts for each solver, with the problems that are not convex apart."""
    convex = [path for path in paths if path.stem not in NOT_CONVEX]
    others = [path for path in paths if path.stem in NOT_CONVEX]
    table(
        f"{len(convex)} convex Maros–Mészáros problems",
        "solver",
        "called optimal",
        "objective agrees to 1e-6",
        *(f"certified at {tol}" for tol in _TOLERANCES),
        *(f"{path.stem} (not convex)" for path in others),
    )
    best = {path: _optimum(path, solvers(seconds)[_REFERENCE]) for path in paths}
    for name, options in solvers(seconds).items():
        found = {path: outcome(path, options, best[path]) for path in paths}
        counts = map(sum, zip(*(found[path] for path in convex), strict=True))
        row(name, *counts, *(_in_words(*found[path]) for path in others))


def _optimum(path: Path, options: dict[str, Any]) -> float:
    program = load(path)
    solved = status_of(program, options) in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE)
    return program.value if solved else math.nan


def _in_words(claimed: bool, _agrees: bool, *passes: bool) -> str:
    if not claimed:
        return "not called optimal"
    return f"called optimal; {'certified' if any(passes) else 'refused'}"
