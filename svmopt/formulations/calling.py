"""Hand a formulation to a solver, so that Ctrl-C, the clock and the thread limit hold."""

import math
import signal
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np

from svmopt.base.arrays import Rows, Vector
from svmopt.base.errors import InputError
from svmopt.base.interrupting import interruptibly
from svmopt.models.model import Formulation
from svmopt.solvers.run import Run

# Each solver's default accuracy misses a gap of 1e-9.
_OPTIONS: dict[str, dict[str, Any]] = {
    "CLARABEL": {
        **dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], 1e-12),
        "accept_unknown": True,  # keep the last iterate when progress stops
        "direct_solve_method": "faer",  # ten times faster than its other choice on a dense Φ
    },
    "OSQP": {"eps_abs": 1e-10, "eps_rel": 1e-10, "max_iter": 100_000},
    "SCS": {"eps_abs": 1e-10, "eps_rel": 1e-10},
}
_TIME_LIMIT = {
    "CLARABEL": "time_limit",
    "OSQP": "time_limit",
    "SCS": "time_limit_secs",
    "HIGHS": "time_limit",
}
_THREAD_LIMIT = {"CLARABEL": "max_threads"}
_INTERRUPTED: dict[str, Callable[[Any], bool]] = {  # these turn Ctrl-C into a status
    "OSQP": lambda result: result.info.status == "interrupted",
    "SCS": lambda result: result["info"]["status_val"] == -5,
}
_LEAST_TIME = 1e-3  # a limit of 0 means none to some solvers
_ITERATIONS = 30  # of an interior point, each with a factor that may be dense
_ENTRY_WORK = 8e4  # multiplications that take as long as one entry of X, over a whole solve
_ENTRIES_PER_ROW = 20  # what a row's own variables and constraints cost
_UNKNOWN_PACE = 100  # how much slower another solver may be, as an active set is


class _Unfit(Exception):
    """The solver does not take this kind of program."""


def installed(solver: str) -> str:
    """Return CVXPY's name for a solver, or refuse one that it does not have."""
    if str(solver).upper() not in cp.installed_solvers():
        raise InputError(
            f"solver must be one of {', '.join(cp.installed_solvers())}, not {solver!r}"
        )
    return solver.upper()


def program_work(X: Rows) -> float:
    """Return roughly how many multiplications take as long as solving a program on these rows."""
    entries = X.size + _ENTRIES_PER_ROW * X.shape[0]
    return _ENTRY_WORK * entries + _ITERATIONS * min(X.shape) ** 3 / 3


def solved(
    build: Callable[[], Formulation], solver: str, run: Run, work: float
) -> tuple[Vector, Vector] | None:
    """Return what `read` does, or None if the solver left no numbers. They are just a claim."""
    work *= 1 if solver in _OPTIONS else _UNKNOWN_PACE
    try:
        return interruptibly(partial(_solve, build, solver, run.deadline), work, run.remaining())
    except _Unfit:
        raise InputError(f"{solver} cannot solve quadratic programs") from None
    except TimeoutError:
        return None


@np.errstate(all="ignore")
def _solve(
    build: Callable[[], Formulation], solver: str, deadline: float, threads: int
) -> tuple[Vector, Vector] | None:
    """Take the steps of `Problem.solve`, which itself would hide the raw status, and warn."""
    options = dict(_OPTIONS.get(solver, {}))
    try:
        program, read = build()
        try:
            data, chain, inverse = program.get_problem_data(solver, solver_opts=options)
        except cp.SolverError:
            raise _Unfit from None
        if solver in _THREAD_LIMIT:
            options[_THREAD_LIMIT[solver]] = threads
        if solver in _TIME_LIMIT and math.isfinite(deadline):  # the clock is the whole system's
            options[_TIME_LIMIT[solver]] = max(deadline - time.monotonic(), _LEAST_TIME)
        result = chain.solve_via_data(program, data, solver_opts=options)
        if solver in _INTERRUPTED and _INTERRUPTED[solver](result):
            signal.raise_signal(signal.SIGINT)  # hand it back to Python
            return None
        program.unpack(chain.invert(result, inverse))
    except (cp.SolverError, ValueError):  # such as data that overflowed in these units
        return None
    if any(variable.value is None for variable in program.variables()):
        return None
    numbers = read()
    return numbers if all(x is not None and np.isfinite(x).all() for x in numbers) else None
