"""Certify the values and multipliers that stand on a program."""

import math

import cvxpy as cp
import numpy as np
from cvxpy.atoms.quad_form import QuadForm
from scipy import sparse

from svmopt.base.errors import InputError
from svmopt.checks.certificate import Certificate
from svmopt.programs.answer import answer_on
from svmopt.programs.checker import AS_GIVEN, WITHIN_ROUNDING
from svmopt.programs.expressions import nodes, roots, short, value_of, variables_of
from svmopt.programs.membership import MAX_COUPLED_ROWS, coupled_blocks, semidefinite_within
from svmopt.programs.reduction import reduced
from svmopt.programs.refusals import refuse_unfit
from svmopt.programs.report import Report, void
from svmopt.programs.search import Search
from svmopt.programs.verdict import Judge


@np.errstate(all="ignore")  # an overflow ends as a failure
def certify_program(program: cp.Problem, tol: float, atol: float) -> Certificate:
    """Return the certificate of a program's values and multipliers."""
    refuse_unfit(program)
    _refuse_unsolved(program)
    sign = 1 if isinstance(program.objective, cp.Minimize) else -1
    convexity, defect = _convexity(program)
    if defect:
        return void(sign, tol, "indefinite", defect)
    reduction = reduced(program)
    answer = answer_on(program, reduction)
    if not np.isfinite(np.concatenate([answer.entries, answer.s, answer.z, [answer.f]])).all():
        if answer.outside:
            reason = f"the point is outside a domain: {answer.outside}"
            return void(sign, tol, "primal_feasibility", reason)
        return void(sign, tol, "overflow", "a value or a multiplier is NaN or infinite")

    search = Search(Judge(reduction, answer, tol, atol), max(convexity, AS_GIVEN))
    search.run()
    as_given, rounded = search.verdict(AS_GIVEN), search.verdict(WITHIN_ROUNDING)
    settled = as_given.passes(tol) or (math.isfinite(as_given.gap) and not rounded.passes(tol))
    exact = settled and not convexity
    return Report(program, search, as_given if exact else rounded, exact, convexity).certificate()


def _refuse_unsolved(program: cp.Problem) -> None:
    for x in (x for x in variables_of(program) if value_of(x) is None):
        if program.status in cp.settings.INF_OR_UNB:
            claim = program.status.replace("_inaccurate", "").replace("_", " ")
            raise InputError(
                f"the solver claims that the program is {claim}, so {x.name()} has no value to "
                "certify; prove(program) can show whether that is true"
            )
        raise InputError(f"the program is unsolved: {x.name()} has no value; solve it first")


def _convexity(program: cp.Problem) -> tuple[float, str | None]:
    """Test each quad_form, whatever psd_wrap claims: return the rounding needed, or why not."""
    needed = 0.0
    for node in nodes(roots(program)):
        if not isinstance(node, QuadForm) or node.args[0].is_constant():
            continue
        M = node.args[1].value
        M = sparse.csr_array(M if sparse.issparse(M) else np.atleast_2d(M))
        M = (M + M.T) / (2 if node.is_atom_convex() else -2)
        if max(map(len, coupled_blocks(M)), default=0) > MAX_COUPLED_ROWS:
            return needed, f"{short(node)} is too large to test for convexity; use sum_squares"
        if (needed := max(needed, semidefinite_within(M, WITHIN_ROUNDING))) == math.inf:
            return needed, (
                f"the matrix of {short(node)} is not semidefinite, even within rounding, so the "
                "program is not convex and a zero gap proves nothing"
            )
    return needed, None
