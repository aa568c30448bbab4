"""Hold a dual's optimal value against its primal's."""

import copy
import dataclasses
import inspect
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import ArpackError

from svmopt.base.arrays import dense, is_same
from svmopt.base.errors import InputError
from svmopt.base.inputs import as_positive, as_rows
from svmopt.claims.arguments import Arguments
from svmopt.claims.search import COSTS, TARGETS, Case, Inconclusive, cases, search, simpler_cases
from svmopt.claims.verdict import Verdict, shown

Statement = Callable[..., cp.Problem]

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
    data: Mapping[str, Any] | None = None,
) -> Verdict:
    """Search for a problem on which a primal and its supposed dual have different optimal values.

    Parameters
    ----------
    primal, dual : callable
        Each takes ``(X, y, C, **data)`` and returns a ``cvxpy.Problem``. If both are minimised, or
        both maximised, the dual is negated. An infeasible primal matches an unbounded dual.
    targets : str
        What y holds: ``"signs"`` (±1), ``"real"`` numbers, or ``"classes"`` (the integers 0, 1, …,
        of which there are two to four, and each occurs).
    problems : iterable of (X, y, C), optional
        Try these instead. They are not shrunk, since that could break what they have in common.
    data : mapping of str to list or callable, optional
        For each further argument of both functions, a list of values to try, or a function
        ``(X, y, rng)`` that makes one. Each of your own `problems` meets all the values.

    Returns
    -------
    Verdict
        A counterexample's ``.values`` are ``"primal"``, ``"dual"`` and the further arguments.
        A refutation also names each argument for which the functions have different defaults.
    """
    if not isinstance(targets, str) or targets not in TARGETS:
        raise InputError(f"targets must be one of {', '.join(map(repr, TARGETS))}, not {targets!r}")

    if hasattr(dual, "to_cvxpy") and not callable(dual):
        more = ", **data" * bool(data)
        raise InputError(
            "the dual must be a function (X, y, C) that returns a cvxpy.Problem; for what dualize "
            f"returns, pass lambda X, y, C{more}: dual.to_cvxpy(X=X, y=y, C=C{more})"
        )
    arguments = Arguments(data)

    def test(case: Case) -> dict[str, Any] | None:
        further = arguments.of(case)
        P, D, sense = _optima(primal, dual, case, further, _FIRST)
        if _close(P, D):
            return None
        if (math.inf, -math.inf) == (sense * P, sense * D):
            raise Inconclusive("both programs are infeasible")
        again = _optima(primal, dual, case, further, _SECOND)[:2]
        if _close(*again) or not all(map(_close, (P, D), again)):
            raise Inconclusive("two solvers gave different values")
        return further | {"primal": _tidy(P), "dual": _tidy(D)}

    def simpler(case: Case) -> Iterator[Case]:
        yield from arguments.earlier(case)
        yield from (each._replace(draw=case.draw) for each in simpler_cases(case, COSTS, targets))

    if problems is not None:
        own = arguments.crossed(_as_cases(problems))
        verdict = search(test, own, arguments.earlier, "problems of your own")
    else:
        verdict = search(test, arguments.in_turn(cases(COSTS, targets)), simpler, TARGETS[targets])
    if verdict.counterexample is None:
        return verdict
    return dataclasses.replace(verdict, _note=_unequal_defaults(primal, dual, data or {}))


def _unequal_defaults(primal: Statement, dual: Statement, data: Mapping[str, Any]) -> str:
    """Return a sentence for each argument that the functions were left to fill in differently."""
    own, other = _defaults(primal), _defaults(dual)
    return "".join(
        f" {name} defaults to {shown(own[name])} in the primal but to {shown(other[name])} in the "
        f"dual; give both one value with data={{{name!r}: [...]}}."
        for name in own
        if name in other and name not in data and not is_same(own[name], other[name])
    )


def _defaults(statement: Statement) -> dict[str, Any]:
    further = list(inspect.signature(statement).parameters.values())[3:]
    defaults = {x.name: x.default for x in further if x.default is not x.empty}
    return {name: dense(x) if sparse.issparse(x) else x for name, x in defaults.items()}


def _optima(
    primal: Statement, dual: Statement, case: Case, further: dict[str, Any], options: dict[str, Any]
) -> tuple[float, float, int]:
    """Return both optimal values, and 1 if the primal is minimised or else −1."""
    programs = _built(primal, case, further, "primal"), _built(dual, case, further, "dual")
    sense, other = (1 if isinstance(each.objective, cp.Minimize) else -1 for each in programs)
    P, D = _value(programs[0], options, "primal"), _value(programs[1], options, "dual")
    return P, -sense * other * D, sense


def _as_cases(problems: Any) -> list[Case]:
    found = []
    for k, problem in enumerate(problems if isinstance(problems, Iterable) else ()):
        if not isinstance(problem, tuple | list) or len(problem) != 3:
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


def _built(statement: Statement, case: Case, further: dict[str, Any], name: str) -> cp.Problem:
    program = None
    if callable(statement):
        try:
            inspect.signature(statement).bind(case.X, case.y, case.C, **further)
        except TypeError as error:
            raise InputError(
                f"the {name} cannot be called with X, y, C and the arguments in data=: {error}"
            ) from None
        private = {key: copy.copy(value) for key, value in further.items()}
        program = statement(case.X.copy(), case.y.copy(), case.C, **private)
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
