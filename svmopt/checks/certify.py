"""The public check."""

from svmopt.base.errors import InputError
from svmopt.base.inputs import as_tolerance
from svmopt.checks.certificate import Certificate
from svmopt.checks.judge import certify_solution
from svmopt.solution import Solution


def certify(solution: Solution, tol: float = 1e-6) -> Certificate:
    """Check a solution against its problem's data, trusting nothing that a solver says.

    Parameters
    ----------
    solution : Solution
        From `solve`, or built from anyone's numbers.
    tol : float
        The largest relative gap and KKT residual to accept.

    Returns
    -------
    Certificate
        With ``.ok`` true only if the solution is optimal to within `tol`.
    """
    if not isinstance(solution, Solution):
        raise InputError(f"certify needs a Solution, not {type(solution).__name__}; solve first")
    return certify_solution(solution, as_tolerance(tol))
