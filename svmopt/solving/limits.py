"""How large a problem is, for the methods that have limits."""

from scipy import sparse

from svmopt.problem import Problem, is_linear

MAX_DUAL_ROWS = 5_000  # the dual's time grows with the cube of the rows, to minutes here
MAX_TEXTBOOK_ROWS = 5_000  # it holds the whole kernel matrix, 200 MB here
MAX_CVXPY_ENTRIES = 5_000_000  # of X; Clarabel needs some 400 bytes for each


def present_rows(problem: Problem) -> int:
    """Return the number of rows of positive weight."""
    return int((problem.sample_weight > 0).sum())


def cvxpy_entries(problem: Problem) -> int:
    """Return the entries of X that CVXPY would be given."""
    X = problem.X
    return is_linear(problem) * (
        X.nnz if sparse.issparse(X) else present_rows(problem) * X.shape[1]
    )
