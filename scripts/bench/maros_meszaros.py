"""Load István Maros and Csaba Mészáros's quadratic programs, from qpbenchmark's .mat files."""

from pathlib import Path

import cvxpy as cp
import scipy.io

NOT_CONVEX = {"VALUES"}  # its P has the eigenvalue −1.3e-5
_AT_ZERO = {"HS51", "S268"}  # the optimum is 0, where no relative gap exists
_ATOL = 1e-6  # for those two; S268 reaches its 0 by cancelling terms of size 1e4
_INFINITE = 1e19  # the files write ∞ as 1e20


def files(data: Path) -> list[Path]:
    """Return the problems in the folder's maros-meszaros/, or in the folder itself."""
    return sorted([*data.glob("maros-meszaros/*.mat")] or data.glob("*.mat"))


def atol_of(path: Path) -> float:
    """Return the absolute gap that a problem is allowed."""
    return _ATOL if path.stem in _AT_ZERO else 0


def load(path: Path) -> cp.Problem:
    """Return the program: minimise ½xᵀPx + qᵀx + r subject to low ≤ Ax ≤ high."""
    stored = scipy.io.loadmat(path, spmatrix=False)
    P, A = stored["P"].astype(float), stored["A"].astype(float).tocsr()
    q, r, low, high = (stored[name].astype(float).ravel() for name in "qrlu")
    x, equal = cp.Variable(len(q), name="x"), low == high
    constraints = []
    if equal.any():
        constraints.append(A[equal] @ x == low[equal])
    if (rows := (low > -_INFINITE) & ~equal).any():
        constraints.append(A[rows] @ x >= low[rows])
    if (rows := (high < _INFINITE) & ~equal).any():
        constraints.append(A[rows] @ x <= high[rows])
    return cp.Problem(cp.Minimize(cp.quad_form(x, cp.psd_wrap(P)) / 2 + q @ x + r[0]), constraints)
