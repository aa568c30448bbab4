"""Refuse a program that is not convex, is incomplete or is too large, and name its parts."""

from collections import Counter
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.quad_form import QuadForm
from scipy import sparse

from svmopt.base.errors import InputError, MethodError
from svmopt.programs.expressions import nodes, roots, short, value_of

MAX_ENTRIES = 5_000_000  # of variables, constraints and data; Clarabel needs 400 bytes for each
MAX_QUADRATIC_ENTRIES = 5_000**2  # of the objective's matrices, for which CVXPY needs 3 GB


def name_of(program: cp.Problem, constraint: Any) -> str:
    """Return a constraint's label, or else its place and text."""
    if constraint.label:
        return f"constraint {constraint.label!r}"
    place = next(k for k, each in enumerate(program.constraints) if each is constraint)
    return f"constraint {place} ({short(constraint)})"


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
    leaves = [node for node in nodes(roots(program)) if not node.args]
    variables = [leaf for leaf in leaves if isinstance(leaf, cp.Variable)]
    in_bounds = [parameter for x in variables for parameter in x.parameters()]
    for leaf in leaves + in_bounds:
        if isinstance(leaf, cp.Parameter) and value_of(leaf) is None:
            raise InputError(f"the parameter {leaf.name()} has no value")
    for (_, name, _), count in Counter((x.id, x.name(), x.shape) for x in variables).items():
        if count > 1:
            raise InputError(
                f"{count} variables named {name} share one id, so they may be one variable or "
                "several; pickle a program whole, and name its variables"
            )
    _refuse_large(program, leaves)


def _refuse_large(program: cp.Problem, leaves: list[Any]) -> None:
    forms = [node for node in nodes(program.objective.args) if isinstance(node, QuadForm)]
    matrices = [[leaf for leaf in nodes(form.args[1:]) if not leaf.args] for form in forms]
    if (entries := sum(max(map(_stored, each)) for each in matrices)) > MAX_QUADRATIC_ENTRIES:
        raise MethodError(
            f"the objective's quadratic forms have {entries:,} entries; the limit is "
            f"{MAX_QUADRATIC_ENTRIES:,}"
        )
    counted = {id(leaf) for each in matrices for leaf in each}
    entries = sum(_stored(leaf) for leaf in leaves if id(leaf) not in counted)
    if (entries := entries + sum(c.size for c in program.constraints)) > MAX_ENTRIES:
        raise MethodError(f"the program has {entries:,} entries; the limit is {MAX_ENTRIES:,}")


def _stored(leaf: Any) -> int:
    if isinstance(leaf, cp.Variable):
        return leaf.size
    value = value_of(leaf)
    return value.nnz if sparse.issparse(value) else int(np.count_nonzero(value))
