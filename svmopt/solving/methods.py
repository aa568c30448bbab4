"""The methods, and the problems each applies to."""

import math

from scipy import sparse

from svmopt.base.chunks import is_dask
from svmopt.base.errors import InputError
from svmopt.problem import Problem, is_linear

CVXPY_METHODS = ("hard-primal", "soft-primal", "dual")
METHODS = (*CVXPY_METHODS, "smo", "interior-point")  # what `compare` runs unasked
_NAMES = ("auto", *METHODS, "textbook-smo")

MAX_DUAL_ROWS = 5_000  # the dual's time grows with the cube of the rows, to minutes here
MAX_TEXTBOOK_ROWS = 5_000  # it holds the whole kernel matrix, 200 MB here
MAX_INTERIOR_FEATURES = 4_000  # its system then takes 128 MB, and half a second to factor
MAX_CVXPY_ENTRIES = 5_000_000  # of X; Clarabel needs some 400 bytes for each


def check_method(method: str, known: tuple[str, ...] = _NAMES) -> None:
    """Refuse a name that is no method."""
    if method not in known:
        raise InputError(f"method must be one of {', '.join(known)}, not {method!r}")


def obstacle(problem: Problem, method: str) -> str | None:
    """Return why a method does not apply, naming one that does, or None."""
    n, hard = int((problem.sample_weight > 0).sum()), math.isinf(problem.C)
    entries = problem.X.nnz if sparse.issparse(problem.X) else n * problem.X.shape[1]
    d = problem.X.shape[1]
    if is_dask(problem.X) and method not in ("auto", "interior-point"):
        return 'it needs X in memory; for a Dask array use "interior-point"'
    if (method == "interior-point" or is_dask(problem.X)) and d > MAX_INTERIOR_FEATURES:
        return f'it takes up to {MAX_INTERIOR_FEATURES:,} features, not {d:,}; use "auto" in memory'
    if method == "interior-point" and not is_linear(problem):
        return 'it needs the linear kernel; use "smo"'
    if method == "dual" and n > MAX_DUAL_ROWS:
        return f'the CVXPY dual takes up to {MAX_DUAL_ROWS:,} rows, not {n:,}; use SMO, "smo"'
    if method == "textbook-smo" and n > MAX_TEXTBOOK_ROWS:
        return f'it takes up to {MAX_TEXTBOOK_ROWS:,} rows, not {n:,}; use "smo"'
    if method.endswith("primal") and not is_linear(problem):
        others = '"dual" or "smo"' if n <= MAX_DUAL_ROWS else '"smo"'
        return f"a primal needs the linear kernel; use {others}"
    if method in CVXPY_METHODS and is_linear(problem) and entries > MAX_CVXPY_ENTRIES:
        return f'CVXPY takes up to {MAX_CVXPY_ENTRIES:,} entries of X, not {entries:,}; use "smo"'
    if method == "hard-primal" and not hard:
        return 'it needs the hard margin, C = inf; use "soft-primal"'
    if method == "soft-primal" and hard:
        return 'it needs a finite C; use "hard-primal"'
    return None


def require_method(problem: Problem, method: str) -> None:
    """Refuse a method that is unknown or does not apply."""
    check_method(method)
    if reason := obstacle(problem, method):
        raise InputError(f'"{method}" does not apply: {reason}')
