"""Hold a dual's optimal value against its primal's."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import cvxpy as cp
from scipy.sparse.linalg import ArpackError

from svmopt.base.arrays import Matrix, Vector
from svmopt.base.errors import InputError
from svmopt.claims.search import Case, Inconclusive, cases, search
from svmopt.claims.verdict import Verdict

Statement = Callable[[Matrix, Vector, float], cp.Problem]

# Two unrelated algorithms. The second must find the same values before a dual is refuted.
_FIRST = {"solver": "CLARABEL", **dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], 1e-10)}
_SECOND = {"solver": "SCS", "eps_abs": 1e-10, "eps_rel": 1e-10, "max_iters": 20_000}
_RELATIVE, _ABSOLUTE = 1e-6, 1e-8  # differences that are well above both solvers' noise


def check_dual(primal: Statement, dual: Statement) -> Verdict:
    """Search for a problem on which a primal and its supposed dual have different optimal values.

    Parameters
    ----------
    primal, dual : callable
        Each takes ``(X, y, C)``, with y as ±1, and returns a ``cvxpy.Problem``. A dual that is
        minimised is negated. An infeasible primal matches an unbounded dual.

    Returns
    -------
    Verdict
        A counterexample's ``.values`` are ``"primal"`` and ``"dual"``.
    """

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

    return search(test, cases())


def _close(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=_RELATIVE, abs_tol=_ABSOLUTE)


def _tidy(value: float) -> float:
    return 0.0 if _close(value, 0) else value


def _built(statement: Statement, case: Case, name: str) -> cp.Problem:
    program = statement(case.X.copy(), case.y.copy(), case.C) if callable(statement) else None
    if not isinstance(program, cp.Problem):
        raise InputError(f"the {name} must be a function (X, y, C) that returns a cvxpy.Problem")
    return program


def _value(program: cp.Problem, options: dict[str, Any], name: str) -> float:
    """Return the optimal value, which is infinite for an infeasible or unbounded program."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            program.solve(**options)
        except (cp.DCPError, ArpackError, ValueError):  # the last two from its eigenvalue test
            raise Inconclusive(
                f"CVXPY cannot see that the {name} is convex: a sign is wrong, or quad_form "
                "was given a singular Gram matrix without cp.psd_wrap"
            ) from None
        except cp.SolverError:
            raise Inconclusive(f"the solver failed on the {name}") from None
    if program.status not in (cp.OPTIMAL, cp.INFEASIBLE, cp.UNBOUNDED):
        raise Inconclusive(f"the solver was inaccurate on the {name}")
    return float(program.value)
