"""The public check, of a Solution or of anyone's CVXPY program."""

from typing import TYPE_CHECKING

from svmopt.base.errors import InputError
from svmopt.base.inputs import as_tolerance, is_program, nonnegative
from svmopt.checks.certificate import Certificate
from svmopt.problem import is_variant
from svmopt.solution import Solution
from svmopt.solving.checking import certify_any

if TYPE_CHECKING:
    import cvxpy


def certify(
    solution: "Solution | cvxpy.Problem", tol: float = 1e-6, *, atol: float = 0
) -> Certificate:
    """Check an answer against its problem's data, trusting nothing that a solver says.

    Parameters
    ----------
    solution : Solution or cvxpy.Problem
        From `solve`, or built from anyone's numbers. Or a convex program whose variables hold
        values; its constraints' ``dual_value`` are the multipliers. It is left unchanged.
    tol : float
        The largest relative gap and KKT residual to accept.
    atol : float
        For a program or a variant: a gap that is accepted on top, as an optimum of 0 needs.

    Returns
    -------
    Certificate
        With ``.ok`` true only if the answer is optimal to within `tol`, given its ``.assumption``.

    Raises
    ------
    InputError
        If a program is unsolved, integer or not DCP.
    """
    tol, atol = as_tolerance(tol), nonnegative("atol", atol)
    if is_program(solution):
        from svmopt.programs.judge import certify_program

        return certify_program(solution, tol, atol)
    if not isinstance(solution, Solution):
        kind = type(solution).__name__
        raise InputError(f"certify needs a Solution or a cvxpy.Problem, not {kind}; solve first")
    if atol and not is_variant(solution.problem):
        raise InputError("atol is for a CVXPY program or a Variant; this gap is always relative")
    return certify_any(solution, tol, atol)
