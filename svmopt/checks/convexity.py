"""Is the kernel positive semidefinite on the data? If not, no bound holds."""

import numpy as np
from scipy.linalg import eigvalsh, lapack, solve_triangular

from svmopt.base.arrays import EPSILON, Index, Matrix
from svmopt.base.errors import row_number
from svmopt.base.threads import checkpoint
from svmopt.gram import Gram, LinearGram, TiledGram
from svmopt.kernels import RBF

MAX_TESTED_ROWS = 10_000  # the test factors the whole matrix: 800 MB and a few seconds
_EIGENVALUE_ROWS = 2_000  # up to here, the least eigenvalue is cheap enough to quote
# With a unit diagonal, rounding each entry by this much moves an eigenvalue by at most n times it.
_ENTRY_ROUNDING = 16 * EPSILON
_ASYMMETRY = 1e-12  # k(x, z) and k(z, x) may be computed in different orders
_SLIGHT = 1e-7  # a share of the greatest eigenvalue that float32, or cancellation, can lose
_STRIP = 256  # rows compared with their columns, or factored, between checkpoints


def valid_by_construction(gram: Gram) -> bool:
    """Say whether a theorem makes the kernel positive semidefinite on any data."""
    if isinstance(gram, TiledGram):
        return isinstance(gram.kernel, RBF) or (gram.kernel.gamma >= 0 and gram.kernel.coef0 >= 0)
    return isinstance(gram, LinearGram)


@np.errstate(all="ignore")
def _is_definite(K: Matrix) -> bool:
    """Say whether K = RᵀR, by Cholesky's method a strip at a time. It overwrites K."""
    for start in range(0, len(K), _STRIP):
        checkpoint()
        strip, stop = slice(start, start + _STRIP), start + _STRIP
        K[strip, start:] -= K[:start, strip].T @ K[:start, start:]
        R, failed = lapack.dpotrf(K[strip, strip])
        if failed or not np.isfinite(R).all():  # not every LAPACK fails on a NaN
            return False
        K[strip, stop:] = solve_triangular(R, K[strip, stop:], trans="T", check_finite=False)
    return True


def kernel_defect(gram: Gram, rows: Index) -> str | None:
    """Return why the kernel cannot be trusted on these rows, or None if it can."""
    if valid_by_construction(gram):
        return None
    n = len(rows)
    if n > MAX_TESTED_ROWS:
        return (
            f"this kernel must be tested for being positive semidefinite, which is done up to "
            f"{MAX_TESTED_ROWS:,} rows, not {n:,}; the problem may not be convex"
        )
    K = gram.block(rows, rows)
    lengths = np.sqrt(abs(K.diagonal()))
    zero = lengths == 0
    possible = not K[zero].any()  # a feature vector of length 0 is orthogonal to all
    lengths[zero] = 1
    K /= lengths  # a unit diagonal, so that one long row cannot hide a fault among the others
    K /= lengths[:, None]
    for start in range(0, n, _STRIP):
        checkpoint()
        strip = slice(start, start + _STRIP)
        for i, j in np.argwhere(abs(K[strip] - K[:, strip].T) > _ASYMMETRY)[:1]:
            first, second = row_number(int(rows[start + i])), row_number(int(rows[j]))
            return (
                f"the kernel is not symmetric at rows {first} and {second}, "
                "so it is not positive semidefinite and the problem is not convex"
            )
    K[np.diag_indices(n)] += n * _ENTRY_ROUNDING
    if possible and _is_definite(K):
        return None
    least = ""
    if n <= _EIGENVALUE_ROWS:
        lowest, *_, highest = eigvalsh(gram.block(rows, rows))
        hint = ", perhaps from rounding in how it was computed" * bool(-lowest < _SLIGHT * highest)
        least = f" (least eigenvalue {lowest:.2g}{hint})"
    return (
        f"the kernel is indefinite: its matrix is not positive semidefinite on this data{least}, "
        "so the problem is not convex and a zero gap proves nothing"
    )
