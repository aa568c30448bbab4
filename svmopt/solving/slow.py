"""Which methods would take so long that they are run on request alone."""

import numpy as np
from scipy import sparse

from svmopt.kernels import Linear
from svmopt.problem import Problem, is_linear
from svmopt.solving.limits import present_rows
from svmopt.solving.methods import compared, methods_of

# A kernel's dual is dense, so its time grows with the cube of the rows: up to 10 s here.
_DUAL_ROWS = 600
# Multiplications in one iteration, past which a method takes half a minute or more.
_CVXPY_WORK, _INTERIOR_WORK = 2e10, 1e11
_PER_ENTRY = 1e4  # multiplications that take as long as CVXPY does for each entry of X
# With the linear kernel, SMO takes 4 s on 50,000 × 50 noisy rows, and minutes on 20,000 × 300.
_SMO_ROWS, _SMO_ENTRIES = 50_000, 4_000_000
_SMO_FEW_ROWS = 5000  # on so few it is quick, however wide they are


def dense_dual(problem: Problem, name: str) -> str | None:
    """Return why a method that needs a kernel's whole matrix is too slow, or None."""
    kernels = [problem.kernel, *getattr(problem.model, "kernels", {}).values()]
    is_explicit = all(isinstance(kernel, str) or type(kernel) is Linear for kernel in kernels)
    rows = present_rows(problem)
    if name not in ("dual", "primal") or is_explicit or rows <= _DUAL_ROWS:
        return None
    return _on_request(
        f"with this kernel it is slow past {_DUAL_ROWS} rows, and there are {rows:,}", name
    )


def unasked(problem: Problem) -> tuple[list[str], dict[str, str]]:
    """Return the methods for the command line to run, and why each other one is too slow."""
    names, known = list(compared(problem)), methods_of(problem)
    reasons = {x: dense_dual(problem, x) or _minutes(problem, x) for x in names}
    slow = {x: why for x, why in reasons.items() if why and not known[x].obstacle(problem)}
    instead = ["auto"] * ("smo" in slow and ("interior-point" in slow or _is_wide(problem)))
    return [name for name in names if name not in slow] + instead, slow


def _is_wide(problem: Problem) -> bool:
    return bool(methods_of(problem)["interior-point"].obstacle(problem))


def _minutes(problem: Problem, name: str) -> str | None:
    """Return why a method would take minutes on a linear problem, or None."""
    if not is_linear(problem) or name == "auto":
        return None
    X, (n, d) = problem.X, problem.X.shape
    by_row = np.diff(X.indptr) if sparse.issparse(X) else np.full(n, d)
    by_column = np.bincount(X.indices) if sparse.issparse(X) else np.full(d, n)
    if name == "smo":
        is_slow = n > _SMO_ROWS or (n > _SMO_FEW_ROWS and by_row.sum() > _SMO_ENTRIES)
    elif name == "interior-point":
        is_slow = _factoring(by_row, d) > _INTERIOR_WORK
    else:  # Clarabel eliminates the rows or the columns, and then factors a matrix on the others
        work = min(_factoring(by_row, int(np.count_nonzero(by_column))), _factoring(by_column, n))
        is_slow = work + _PER_ENTRY * by_row.sum() > _CVXPY_WORK
    why = f"it could take minutes on {n:,} rows of {d:,} features"
    return _on_request(why, name) if is_slow else None


def _factoring(entries: np.ndarray, size: int) -> float:
    """Return the multiplications to sum outer products of so many entries, and factor the sum."""
    return float(np.sum(entries.astype(float) ** 2) / 2 + float(size) ** 3 / 6)


def _on_request(why: str, name: str) -> str:
    return f'{why}; ask for it with --method {name}, or methods=["{name}"]'
