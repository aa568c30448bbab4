"""Certify the values and multipliers that stand on a program."""

import math

import cvxpy as cp
import numpy as np

from svmopt.base.errors import InputError, NotConvexError
from svmopt.checks.certificate import Certificate
from svmopt.programs.answer import Answer, answer_on
from svmopt.programs.checker import AS_GIVEN, WITHIN_ROUNDING
from svmopt.programs.conic import Result
from svmopt.programs.expressions import value_of, variables_of
from svmopt.programs.layout import Reduction
from svmopt.programs.quadratics import convexity
from svmopt.programs.reduction import reduced
from svmopt.programs.refusals import refuse_unfit
from svmopt.programs.report import Report, void
from svmopt.programs.search import Search
from svmopt.programs.verdict import Judge


@np.errstate(all="ignore")  # an overflow ends as a failure
def certify_program(
    program: cp.Problem,
    tol: float,
    atol: float,
    reduction: Reduction | None = None,
    known: Result | None = None,
) -> Certificate:
    """Return the certificate of a program's values and multipliers.

    A caller that has reduced the program, and solved that, may save the checker doing so.
    """
    refuse_unfit(program)
    _refuse_unsolved(program)
    sign = 1 if isinstance(program.objective, cp.Minimize) else -1
    try:
        rounding = convexity(program)
    except NotConvexError as error:
        return void(sign, tol, "indefinite", str(error))
    reduction = reduction or reduced(program)
    answer = answer_on(program, reduction)
    if defect := _not_finite(answer):
        return void(sign, tol, *defect)

    search = Search(Judge(reduction, answer, tol, atol), max(rounding, AS_GIVEN))
    search.run(known)
    as_given, rounded = search.verdict(AS_GIVEN), search.verdict(WITHIN_ROUNDING)
    settled = as_given.passes(tol) or (math.isfinite(as_given.gap) and not rounded.passes(tol))
    exact = settled and not rounding
    return Report(program, search, as_given if exact else rounded, exact, rounding).certificate()


def _refuse_unsolved(program: cp.Problem) -> None:
    for x in (x for x in variables_of(program) if value_of(x) is None):
        if program.status in cp.settings.INF_OR_UNB:
            claim = program.status.replace("_inaccurate", "").replace("_", " ")
            raise InputError(
                f"the solver claims that the program is {claim}, so {x.name()} has no value to "
                "certify; prove(program) can show whether that is true"
            )
        raise InputError(f"the program is unsolved: {x.name()} has no value; solve it first")


def _not_finite(answer: Answer) -> tuple[str, str] | None:
    """Return the condition and the reason, if some number of the answer is not finite."""
    for name, values in [("a value", answer.entries), ("a multiplier", answer.z)]:
        if not np.isfinite(values).all():
            return "overflow", f"{name} is NaN or infinite"
    if np.isfinite(answer.s).all() and np.isfinite(answer.f):
        return None
    if answer.outside:
        return "primal_feasibility", f"the point is outside a domain: {answer.outside}"
    part = "a constraint" if np.isfinite(answer.f) else "the objective"
    return "overflow", f"{part} is not finite here: it overflows, or is on the edge of its domain"
