"""The methods. Each says whether it applies to a problem, and runs on its standard form."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from svmopt.base.chunks import is_dask
from svmopt.base.errors import InputError
from svmopt.problem import Problem, is_linear, is_textbook, is_variant
from svmopt.solvers.run import MAX_INTERIOR_FEATURES, Answer, Run, Start
from svmopt.solvers.textbook import textbook_smo
from svmopt.solving.limits import (
    MAX_CVXPY_ENTRIES,
    MAX_DUAL_ROWS,
    MAX_TEXTBOOK_ROWS,
    cvxpy_entries,
    present_rows,
)
from svmopt.standard.form import Form

Need = Callable[[Problem], str | None]  # why a method does not apply, naming one that does


class Method(NamedTuple):
    """A way to solve."""

    needs: tuple[Need, ...]
    run: Callable[[Problem, Form, Run, Start | None], Answer]
    in_cvxpy: bool = False
    convex: bool = False  # whether it must know beforehand that the kernel is valid

    def obstacle(self, problem: Problem) -> str | None:
        """Return why the method does not apply, or None."""
        return next(filter(None, (need(problem) for need in self.needs)), None)


def _is_l1(problem: Problem) -> bool:
    return getattr(problem.model, "penalty", "") == "l1"


def _unless(met: Callable[[Problem], object], reason: str) -> Need:
    return lambda problem: None if met(problem) else reason


def _up_to(limit: int, count: Callable[[Problem], int], reason: str) -> Need:
    return lambda problem: reason.format(limit, k) if (k := count(problem)) > limit else None


def _explicit(problem: Problem) -> str | None:
    others = '"dual" or "smo"' if present_rows(problem) <= MAX_DUAL_ROWS else '"smo"'
    return None if is_linear(problem) else f"a primal needs the linear kernel; use {others}"


def _automatic(problem: Problem) -> str | None:
    if is_dask(problem.X):
        return METHODS["interior-point"].obstacle(problem)
    if _is_l1(problem) and math.isinf(problem.C) and cvxpy_entries(problem) > MAX_CVXPY_ENTRIES:
        return f'penalty="l1" with C = inf takes {MAX_CVXPY_ENTRIES:,} entries of X; use a finite C'
    return None


_IN_MEMORY = _unless(
    lambda problem: not is_dask(problem.X),
    'it needs X in memory; for a Dask array use "interior-point"',
)
_L2 = _unless(lambda problem: not _is_l1(problem), 'it needs penalty="l2"; use "auto" in memory')
_LINEAR = _unless(is_linear, 'it needs the linear kernel; use "smo"')
_TEXTBOOK = _unless(is_textbook, 'it needs the default model; use "smo"')
_HARD = _unless(lambda p: math.isinf(p.C), 'it needs the hard margin, C = inf; use "soft-primal"')
_NO_TUBE = _unless(
    lambda p: math.isfinite(p.C) or p.classes is not None,
    'its answer would not be strictly inside a hard tube; use "smo"',
)
_SOFT = _unless(lambda p: math.isfinite(p.C), 'it needs a finite C; use "hard-primal"')
_ENTRIES = _up_to(
    MAX_CVXPY_ENTRIES, cvxpy_entries, 'CVXPY takes up to {:,} entries of X, not {:,}; use "smo"'
)
_DUAL_ROWS = _up_to(
    MAX_DUAL_ROWS, present_rows, 'the CVXPY dual takes up to {:,} rows, not {:,}; use SMO, "smo"'
)
_TEXTBOOK_ROWS = _up_to(
    MAX_TEXTBOOK_ROWS, present_rows, 'it takes up to {:,} rows, not {:,}; use "smo"'
)
_FEATURES = _up_to(
    MAX_INTERIOR_FEATURES,
    lambda problem: problem.X.shape[1],
    'it takes up to {:,} features, not {:,}; use "auto" in memory',
)


# CVXPY and Numba are loaded on first use.
def _cvxpy(problem: Problem, form: Form, run: Run, _: Start | None, *, dual: bool) -> Answer:
    from svmopt.formulations.running import run_formulation

    run.route.append("CVXPY's dual" if dual else "CVXPY")
    return run_formulation(problem, form, run, dual=dual)


def _own(problem: Problem, form: Form, run: Run, start: Start | None, *, method: str) -> Answer:
    from svmopt.solving.automatic import by_table

    return by_table(problem, form, run, start, method=method)


def _textbook(_: Problem, form: Form, run: Run, __: Start | None) -> Answer:
    run.route.append("textbook SMO")
    return textbook_smo(form, run)


_PRIMAL = partial(_cvxpy, dual=False)
_FOR_PRIMAL = _IN_MEMORY, _NO_TUBE, _explicit, _ENTRIES
METHODS = {
    "auto": Method((_automatic,), partial(_own, method="auto")),
    "hard-primal": Method((*_FOR_PRIMAL, _HARD), _PRIMAL, in_cvxpy=True),
    "soft-primal": Method((*_FOR_PRIMAL, _SOFT), _PRIMAL, in_cvxpy=True),
    "dual": Method(
        (_IN_MEMORY, _NO_TUBE, _DUAL_ROWS, _ENTRIES),
        partial(_cvxpy, dual=True),
        in_cvxpy=True,
        convex=True,
    ),
    "smo": Method((_IN_MEMORY, _L2), partial(_own, method="smo")),
    "interior-point": Method((_FEATURES, _LINEAR, _L2), partial(_own, method="interior-point")),
    "textbook-smo": Method((_IN_MEMORY, _TEXTBOOK_ROWS, _TEXTBOOK), _textbook),
}
IN_CVXPY = tuple(name for name, method in METHODS.items() if method.in_cvxpy)
COMPARED = (*IN_CVXPY, "smo", "interior-point")


# A variant has no standard form, and finds what is in a method's way as it runs.
_FOR_VARIANT = {
    name: METHODS["auto"]._replace(needs=(), in_cvxpy=name == "primal")
    for name in ("auto", "primal", "smo")
}


def methods_of(problem: Problem) -> dict[str, Method]:
    """Return the methods that the problem's model has."""
    return _FOR_VARIANT if is_variant(problem) else METHODS


def compared(problem: Problem) -> tuple[str, ...]:
    """Return the methods that `compare` runs unasked."""
    return ("primal", "auto") if is_variant(problem) else COMPARED


def method_named(name: str, among: Iterable[str] = METHODS) -> str:
    """Return a method's name, refusing one that is not among these."""
    if name not in tuple(among):
        raise InputError(f"method must be one of {', '.join(among)}, not {name!r}")
    return name


def method_for(problem: Problem, name: str, *, unsolved: bool = False) -> Method:
    """Return a method, refusing one that does not apply, or whose program `unsolved` does not."""
    method = methods_of(problem)[method_named(name, methods_of(problem))]
    if unsolved:
        method = method._replace(needs=tuple(need for need in method.needs if need is not _NO_TUBE))
    if reason := method.obstacle(problem):
        raise InputError(f'"{name}" does not apply: {reason}')
    return method
