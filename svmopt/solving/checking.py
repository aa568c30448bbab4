"""The checker that a solution's model has."""

from svmopt.checks.certificate import Certificate
from svmopt.checks.judge import certify_solution
from svmopt.problem import is_variant
from svmopt.solution import Solution


def certify_any(solution: Solution, tol: float, atol: float = 0) -> Certificate:
    """Return a solution's certificate. `atol` is for a variant."""
    if not is_variant(solution.problem):
        return certify_solution(solution, tol)
    from svmopt.variants.pipeline import certify_variant  # CVXPY is loaded on first use

    return certify_variant(solution, tol, atol)
