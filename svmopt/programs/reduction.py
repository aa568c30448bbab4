"""CVXPY's reduction of a program to cones, and where the user's own terms are in it."""

import re
import warnings
from types import SimpleNamespace
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from svmopt.base.arrays import Index, Rows, Vector, dense
from svmopt.base.errors import InputError
from svmopt.programs.cones import Cone
from svmopt.programs.conic import Conic

MAX_ENTRIES = 5_000_000  # of variables, constraints and data; Clarabel needs 400 bytes for each
_LONGEST_TEXT = 70
_ARRAY = re.compile(r"\[[-+\d.e\s\[\]]{12,}\]")  # as NumPy prints one


class Place(NamedTuple):
    """Entry k of a constraint's multiplier, as `flat` lays it out, is factor[k]·z[rows[k]]."""

    rows: Index
    factor: Vector


class Reduction(NamedTuple):
    """The program's objective is sign·(½xᵀPx + cᵀx + constant)."""

    conic: Conic
    constant: float
    sign: int
    variables: list[tuple[Any, Rows]]  # each with the S for which its entries, by columns, are Sx
    constraints: list[tuple[Any, Place]]


def flat(values: Any) -> Vector:
    """Return the entries of several arrays, each by columns."""
    return np.concatenate([np.ravel(dense(x), order="F") for x in values], dtype=float)


def short(expression: Any) -> str:
    """Return CVXPY's text for something, on one short line."""
    text = _ARRAY.sub("[…]", " ".join(str(expression).split()))
    return text if len(text) <= _LONGEST_TEXT else f"{text[:45]} … {text[-22:]}"


def name_of(program: cp.Problem, constraint: Any) -> str:
    """Return a constraint's label, or else its place and text."""
    if constraint.label:
        return f"constraint {constraint.label!r}"
    place = next(k for k, each in enumerate(program.constraints) if each is constraint)
    return f"constraint {place} ({short(constraint)})"


def reduced(program: cp.Problem) -> Reduction:
    """Reduce a convex program, which is left as it was, or say why that cannot be done."""
    refuse_unfit(program)
    constraints, variables = (
        list({c.id: c for c in program.constraints if c.size}.values()),
        program.variables(),
    )
    # The rows of these extra constraints show where each variable has gone.
    probes = [cp.vec(variable, order="F") <= 0 for variable in variables]
    copy = cp.Problem(program.objective, constraints + probes)
    try:
        with warnings.catch_warnings(action="ignore"):  # its advice is about solving
            data, chain, inverse = copy.get_problem_data(
                "CLARABEL", ignore_dpp=True, solver_opts={}
            )
    except (cp.SolverError, ValueError) as error:
        raise InputError(f"CVXPY cannot pass this program to Clarabel: {error}") from None
    A, b, n = sparse.csr_array(data["A"]), np.array(data["b"]), len(data["c"])

    def traced(z: Vector) -> Any:
        """Pass z back through the reduction, as if Clarabel had found it."""
        found = {"x": np.zeros(n), "z": z, "obj_val": 0.0, "solve_time": 0, "iterations": 0}
        return chain.invert(SimpleNamespace(status="Solved", **found), inverse)

    traces = [traced(np.arange(1.0, len(b) + 1) ** power) for power in range(3)]
    places = [_place(program, each, traces) for each in constraints + probes]
    kept = np.ones(len(b), bool)
    for place in places[len(constraints) :]:
        kept[place.rows] = False
    renumber, sign = np.cumsum(kept) - 1, 1 if isinstance(program.objective, cp.Minimize) else -1
    P = sparse.csr_array(data.get("P", sparse.csr_array((n, n))))
    return Reduction(
        _tidied(Conic((P + P.T) / 2, data["c"], A[kept], b[kept], _cones(data["dims"], ~kept))),
        sign * float(traces[0].opt_val),
        sign,
        [
            (x, A[place.rows])
            for x, place in zip(variables, places[len(constraints) :], strict=True)
        ],
        [
            (c, Place(renumber[at.rows], at.factor))
            for c, at in zip(constraints, places, strict=False)
        ],
    )


def refuse_nonconvex(program: cp.Problem) -> None:
    """Refuse a program that is not convex in real variables, by CVXPY's rules."""
    if not program.variables():
        raise InputError("the program has no variables")
    finite_sets = any(isinstance(each, cp.constraints.FiniteSet) for each in program.constraints)
    if finite_sets or program.is_mixed_integer():
        raise InputError("the program has integer variables, so it is not convex and has no dual")
    for part in [program.objective, *program.constraints]:
        if not part.is_dcp():
            what = f"the objective ({short(part)})" if part is program.objective else None
            advice = "state it in logarithms" if program.is_dgp() else "rewrite it by CVXPY's rules"
            unsigned = (x for x in part.parameters() if x.size == 1 and x.sign == "UNKNOWN")
            if names := ", ".join(x.name() for x in unsigned):
                advice = f"declare the sign of {names}, as with nonneg=True, or {advice}"
            raise InputError(
                f"the program is not DCP: CVXPY cannot see that {what or name_of(program, part)} "
                f"is convex; {advice}"
            )
    leaves = [*program.variables(), *program.parameters(), *program.constants()]
    if any(leaf.is_complex() for leaf in leaves):
        raise InputError("the program is complex; state it in real and imaginary parts")


def refuse_unfit(program: cp.Problem) -> None:
    """Refuse a program that is not convex, lacks a parameter's value, or is too large."""
    refuse_nonconvex(program)
    for parameter in program.parameters():
        if parameter.value is None:
            raise InputError(f"the parameter {parameter.name()} has no value")
    leaves = [*program.variables(), *program.parameters(), *program.constants()]
    stored = (x.size if isinstance(x, cp.Variable) else np.size(x.value) for x in leaves)
    if (entries := sum(stored) + sum(c.size for c in program.constraints)) > MAX_ENTRIES:
        raise InputError(f"the program has {entries:,} entries; the limit is {MAX_ENTRIES:,}")


def _place(program: cp.Problem, constraint: Any, traces: list[Any]) -> Place:
    """Find a constraint's rows, from its multipliers where z is 1, k and k² on row k."""

    def multiplier(trace: Any) -> Vector:
        twin = constraint.copy()
        twin.save_dual_value(trace.dual_vars[constraint.id])
        return flat(variable.value for variable in twin.dual_variables)

    if constraint.id in traces[0].dual_vars:
        factor, first, second = map(multiplier, traces)
        if factor.all() and np.allclose(first * first, factor * second, rtol=1e-14, atol=0):
            return Place(np.round(first / factor).astype(np.intp) - 1, factor)
    raise InputError(
        f"{name_of(program, constraint)} is a {type(constraint).__name__}, whose multipliers "
        "cannot be traced; state it with atoms, or as SOC, PSD, ExpCone or PowCone"
    )


def _cones(dims: Any, probes: Any) -> list[Cone]:
    return [
        *[Cone("zero")] * dims.zero,
        *[Cone("nonneg")] * (dims.nonneg - probes.sum()),
        *(Cone("soc", size) for size in dims.soc),
        *(Cone("psd", n * (n + 1) // 2) for n in dims.psd),
        *[Cone("exp", 3)] * dims.exp,
        *(Cone("power", 3, (a, 1 - a)) for a in dims.p3d),
        *(Cone("power", len(a) + 1, tuple(a)) for a in getattr(dims, "pnd", [])),
    ]


def _tidied(data: Conic) -> Conic:
    """Turn each bound of ∞ into 0 ≤ 0, drop stored zeros, and refuse other non-numbers."""
    linear = np.repeat([c.kind == "nonneg" for c in data.cones], [c.size for c in data.cones])
    binding = ~(np.isposinf(data.b) & linear.astype(bool))
    A, P = sparse.csr_array(sparse.diags_array(1.0 * binding) @ data.A), sparse.csr_array(data.P)
    b = np.where(binding, data.b, 0)
    if not all(np.isfinite(x).all() for x in (A.data, P.data, b, data.c)):
        raise InputError("the program's data holds NaN, or an infinity that is not a bound")
    A.eliminate_zeros()
    P.eliminate_zeros()
    return Conic(P, data.c, A, b, data.cones)
