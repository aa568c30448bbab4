"""CVXPY's reduction of a program to cones, and where the user's own terms are in it."""

from types import SimpleNamespace
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import CLARABEL
from scipy import sparse

from svmopt.base.arrays import Vector
from svmopt.base.errors import InputError
from svmopt.programs.cones import Cone, of_kind
from svmopt.programs.conic import Conic, rescaled
from svmopt.programs.copying import Copy
from svmopt.programs.expressions import flat, nodes, roots, variables_of
from svmopt.programs.fidelity import refuse_unfaithful
from svmopt.programs.layout import Place, Reduction
from svmopt.programs.refusals import name_of, refuse_unfit

_SMALL_MATRIX = 1000  # entries, for which that square is still a few hundredths of a second


class _PlainEntries(CLARABEL):
    """Clarabel's layout, without the rounded √2 in the rows of a semidefinite cone."""

    PSD_SQRT2_SCALING = False

    def name(self) -> str:
        return "Clarabel"  # it may not be "CLARABEL", and `perspective` must find that solver by it


def reduced(program: cp.Problem) -> Reduction:
    """Reduce a convex program, which is left as it was, or say why that cannot be done."""
    refuse_unfit(program)
    reduction = by_cvxpy(program)
    refuse_unfaithful(program, reduction)
    return reduction


def by_cvxpy(program: cp.Problem) -> Reduction:
    """Return CVXPY's reduction, which nothing may rest on before `refuse_unfaithful`."""
    stated = list({id(c): c for c in program.constraints if c.size}.values())
    copy, variables = Copy(program), variables_of(program)
    constraints = [copy.constraint(each) for each in stated]
    # The rows of these extra constraints show where each variable has gone.
    probes = [cp.vec(copy(variable), order="F") <= 0 for variable in variables]
    backend = cp.SCIPY_CANON_BACKEND if any(map(_needs_scipy, nodes(roots(program)))) else None
    try:
        data, chain, inverse = cp.Problem(copy.objective, constraints + probes).get_problem_data(
            _PlainEntries(), ignore_dpp=True, solver_opts={}, canon_backend=backend
        )
    except (cp.SolverError, ValueError) as error:
        raise InputError(f"CVXPY cannot pass this program to Clarabel: {error}") from None
    A, b, n = sparse.csr_array(data["A"]), np.array(data["b"]), len(data["c"])

    def traced(z: Vector) -> Any:
        """Pass z back through the reduction, as if Clarabel had found it."""
        found = {"x": np.zeros(n), "z": z, "obj_val": 0.0, "solve_time": 0, "iterations": 0}
        return chain.invert(SimpleNamespace(status="Solved", **found), inverse)

    traces = [traced(np.arange(1.0, len(b) + 1) ** power) for power in range(3)]
    places = [_place(each, traces) for each in constraints]
    probed = [_place(each, traces).rows for each in probes]
    for constraint, place in zip(stated, places, strict=True):
        if not len(place.rows):
            raise InputError(
                f"{name_of(program, constraint)} is a {type(constraint).__name__}, whose "
                "multipliers cannot be traced; state it with atoms, or as SOC, PSD, ExpCone or "
                "PowCone"
            )
    kept = np.ones(len(b), bool)
    kept[np.concatenate(probed)] = False
    renumber, sign = np.cumsum(kept) - 1, 1 if isinstance(program.objective, cp.Minimize) else -1
    P = sparse.csr_array(data.get("P", sparse.csr_array((n, n))))
    return Reduction(
        _tidied(Conic((P + P.T) / 2, data["c"], A[kept], b[kept], _cones(data["dims"], ~kept))),
        sign * float(traces[0].opt_val),
        sign,
        [(x, A[rows]) for x, rows in zip(variables, probed, strict=True)],
        [(c, Place(renumber[at.rows], at.factor)) for c, at in zip(stated, places, strict=True)],
    )


def _needs_scipy(node: Any) -> bool:
    """Say whether CVXPY's default backend would warn, or take the square of a matrix's size."""
    is_large = node.ndim == 2 and node.size > _SMALL_MATRIX and not node.is_constant()
    return bool(node.ndim > 2 or is_large)


def _place(constraint: Any, traces: list[Any]) -> Place:
    """Find a constraint's rows, if any, from its multipliers where z is 1, k and k² on row k."""

    def multiplier(trace: Any) -> Vector:
        constraint.save_dual_value(trace.dual_vars[constraint.id])
        return flat(variable.value for variable in constraint.dual_variables)

    if constraint.id in traces[0].dual_vars:
        factor, first, second = map(multiplier, traces)
        if factor.all() and np.allclose(first * first, factor * second, rtol=1e-14, atol=0):
            return Place(np.round(first / factor).astype(np.intp) - 1, factor)
    return Place(np.zeros(0, np.intp), np.zeros(0))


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
    binding = ~(np.isposinf(data.b) & of_kind(data.cones, "nonneg"))
    A, P = rescaled(data.A, binding, np.ones(len(data.c))), sparse.csr_array(data.P)
    b = np.where(binding, data.b, 0)
    if not all(np.isfinite(x).all() for x in (A.data, P.data, b, data.c)):
        raise InputError("the program's data holds NaN, or an infinity that is not a bound")
    A.eliminate_zeros()
    P.eliminate_zeros()
    return Conic(P, data.c, A, b, data.cones)
