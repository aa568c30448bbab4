"""Is the kernel positive semidefinite on the data? If not, no bound holds."""

import numpy as np
from scipy.linalg import eigvalsh, lapack, solve_triangular

from svmopt.base.arrays import EPSILON, Index, Matrix
from svmopt.base.threads import checkpoint
from svmopt.checks.failures import MAX_TESTED_ROWS, Failure
from svmopt.gram import Gram

_EIGENVALUE_ROWS = 2_000  # up to here, the least eigenvalue is cheap enough to quote
# With a unit diagonal, rounding each entry by this much moves an eigenvalue by at most n times it.
_ENTRY_ROUNDING = 16 * EPSILON
_ASYMMETRY = 1e-12  # k(x, z) and k(z, x) may be computed in different orders
_SLIGHT = 1e-7  # a share of the greatest eigenvalue that float32, or cancellation, can lose
_FEW = 48  # rows that cost next to nothing, and expose most kernels that are not valid
_STRIP = 256  # rows compared with their columns, or factored, between checkpoints


@np.errstate(all="ignore")
def is_definite(K: Matrix) -> bool:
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


def _is_refuted_by_a_few(gram: Gram, rows: Index) -> bool:
    """Say whether a small block is plainly indefinite; the whole matrix then is so too."""
    few = rows[:: len(rows) // _FEW + 1]
    K = gram.block(few, few)
    if not abs(K - K.T).max() <= _ASYMMETRY * abs(K).max() < np.inf:
        return False
    eigenvalues = eigvalsh(K)
    return bool(-eigenvalues[0] > _SLIGHT * len(rows) * abs(eigenvalues[-1]))


def kernel_defect(gram: Gram, rows: Index) -> Failure | None:
    """Return why the kernel cannot be trusted on these rows, or None if it can."""
    if gram.valid:
        return None
    if (n := len(rows)) > MAX_TESTED_ROWS:
        return Failure("untested", n)
    if n > 2 * _FEW and _is_refuted_by_a_few(gram, rows):
        return Failure("indefinite")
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
            return Failure("asymmetric", rows=(int(rows[start + i]), int(rows[j])))
    K[np.diag_indices(n)] += n * _ENTRY_ROUNDING
    if possible and is_definite(K):
        return None
    if n > _EIGENVALUE_ROWS:
        return Failure("indefinite")
    eigenvalues = eigvalsh(gram.block(rows, rows))
    slight = -eigenvalues[0] < _SLIGHT * eigenvalues[-1]
    return Failure("slightly indefinite" if slight else "indefinite", eigenvalues[0])
