"""Hold a dual's optimal value against its primal's."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np
from scipy.sparse.linalg import ArpackError

from svmopt.base.arrays import Matrix, Vector, dense
from svmopt.base.errors import InputError
from svmopt.base.inputs import as_positive, as_rows
from svmopt.claims.search import COSTS, TARGETS, Case, Inconclusive, cases, search, simpler_cases
from svmopt.claims.verdict import Verdict

Statement = Callable[[Matrix, Vector, float], cp.Problem]

# Two unrelated algorithms. The second must find the same values before a dual is refuted.
_FIRST = {"solver": "CLARABEL", **dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], 1e-10)}
_SECOND = {"solver": "SCS", "eps_abs": 1e-10, "eps_rel": 1e-10, "max_iters": 20_000}
_BACKEND = "SCIPY"  # takes every atom; CVXPY may warn when it has to choose
_RELATIVE, _ABSOLUTE = 1e-6, 1e-8  # differences that are well above both solvers' noise


def check_dual(
    primal: Statement,
    dual: Statement,
    *,
    targets: str = "signs",
    problems: Iterable[tuple[Any, Any, float]] | None = None,
) -> Verdict:
    """Search for a problem on which a primal and its supposed dual have different optimal values.

    Parameters
    ----------
    primal, dual : callable
        Each takes ``(X, y, C)`` and returns a ``cvxpy.Problem``. A dual that is minimised is
        negated. An infeasible primal matches an unbounded dual.
    targets : str
        What y holds: ``"signs"`` (±1), ``"real"`` numbers, or ``"classes"`` (the integers 0, 1, …,
        of which there are two to four, and each occurs).
    problems : iterable of (X, y, C), optional
        Try these instead. They are not shrunk, since that could break what they have in common.

    Returns
    -------
    Verdict
        A counterexample's ``.values`` are ``"primal"`` and ``"dual"``.
    """
    if not isinstance(targets, str) or targets not in TARGETS:
        raise InputError(f"targets must be one of {', '.join(map(repr, TARGETS))}, not {targets!r}")

    def values(case: Case, options: dict[str, Any]) -> tuple[float, float]:
        programs = _built(primal, case, "primal"), _built(dual, case, "dual")
        if isinstance(programs[0].objective, cp.Maximize):
            raise InputError("the primal must be minimised; the order is check_dual(primal, dual)")
        sign = 1 if isinstance(programs[1].objective, cp.Maximize) else -1
        return _value(programs[0], options, "primal"), sign * _value(programs[1], options, "dual")

    def test(case: Case) -> dict[str, float] | None:
        P, D = values(case, _FIRST)
        if _close(P, D):
            return None
        if (math.inf, -math.inf) == (P, D):
            raise Inconclusive("both programs are infeasible")
        again = values(case, _SECOND)
        if _close(*again) or not all(map(_close, (P, D), again)):
            raise Inconclusive("two solvers gave different values")
        return {"primal": _tidy(P), "dual": _tidy(D)}

    if problems is not None:
        return search(test, _as_cases(problems), lambda _: (), "problems of your own")
    simpler = partial(simpler_cases, costs=COSTS, targets=targets)
    return search(test, cases(COSTS, targets), simpler, TARGETS[targets])


def _as_cases(problems: Any) -> list[Case]:
    found = []
    for k, problem in enumerate(problems if isinstance(problems, Iterable) else ()):
        if not isinstance(problem, tuple | list) or len(problem) != len(Case._fields):
            raise InputError(f"problems[{k}] must be a triple (X, y, C)")
        try:
            X, y = dense(as_rows(problem[0])), np.asarray(problem[1])
            if y.shape[:1] != X.shape[:1]:
                raise InputError(f"X has {len(X)} rows, but y has the shape {y.shape}")
            found.append(Case(X, y, as_positive("C", problem[2], infinite=True)))
        except ValueError as error:
            raise InputError(f"problems[{k}]: {error}") from None
    if not found:
        raise InputError("problems must be a list of at least one triple (X, y, C)")
    return found


def _close(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=_RELATIVE, abs_tol=_ABSOLUTE)


def _tidy(value: float) -> float:
    return 0.0 if _close(value, 0) else value


def _built(statement: Statement, case: Case, name: str) -> cp.Problem:
    program = statement(case.X.copy(), case.y.copy(), case.C) if callable(statement) else None
    if not isinstance(program, cp.Problem):
        raise InputError(f"the {name} must be a function (X, y, C) that returns a cvxpy.Problem")
    return program


@np.errstate(all="ignore")
def _value(program: cp.Problem, settings: dict[str, Any], name: str) -> float:
    """Return the optimal value, which is infinite for an infeasible or unbounded program.

    It is the solver's own. `Problem.solve` would warn, and would evaluate the objective afresh at a
    point that rounding may have put outside an atom's domain, as with a weight of 0 in a divisor.
    """
    options = dict(settings)
    solver = options.pop("solver")
    try:
        data, chain, inverse = program.get_problem_data(
            solver, ignore_dpp=True, canon_backend=_BACKEND, solver_opts=options
        )
        found = chain.invert(chain.solve_via_data(program, data, solver_opts=options), inverse)
    except (cp.DCPError, ArpackError, ValueError):  # the last two from its eigenvalue test
        raise Inconclusive(
            f"CVXPY cannot see that the {name} is convex: a sign is wrong, or quad_form "
            "was given a singular Gram matrix without cp.psd_wrap"
        ) from None
    except cp.SolverError:
        raise Inconclusive(f"the solver failed on the {name}") from None
    if found.status == cp.SOLVER_ERROR:
        raise Inconclusive(f"the solver failed on the {name}")
    if found.status not in (cp.OPTIMAL, cp.INFEASIBLE, cp.UNBOUNDED):
        raise Inconclusive(f"the solver was inaccurate on the {name}")
    return float(found.opt_val)
