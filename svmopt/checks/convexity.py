"""Is the kernel positive semidefinite on the data? If not, no bound holds."""

import numpy as np
from scipy.linalg import eigvalsh, lapack

from svmopt.arrays import EPSILON, Index
from svmopt.gram import Gram, LinearGram, TiledGram
from svmopt.kernels import RBF

MAX_TESTED_ROWS = 10_000  # the test factors the whole matrix: 800 MB and a few seconds
_EIGENVALUE_ROWS = 2_000  # up to here, the least eigenvalue is cheap enough to quote
# With a unit diagonal, rounding each entry by this much moves an eigenvalue by at most n times it.
_ENTRY_ROUNDING = 16 * EPSILON
_ASYMMETRY = 1e-12  # k(x, z) and k(z, x) may be computed in different orders
_SLIGHT = 1e-7  # a share of the greatest eigenvalue that float32, or cancellation, can lose
_STRIP = 256  # rows compared with their columns at a time


def valid_by_construction(gram: Gram) -> bool:
    """Say whether a theorem makes the kernel positive semidefinite on any data."""
    if isinstance(gram, TiledGram):
        return isinstance(gram.kernel, RBF) or (gram.kernel.gamma >= 0 and gram.kernel.coef0 >= 0)
    return isinstance(gram, LinearGram)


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
        strip = slice(start, start + _STRIP)
        for i, j in np.argwhere(abs(K[strip] - K[:, strip].T) > _ASYMMETRY)[:1]:
            return (
                f"the kernel is not symmetric at rows {rows[start + i]} and {rows[j]}, "
                "so it is not positive semidefinite and the problem is not convex"
            )
    K[np.diag_indices(n)] += n * _ENTRY_ROUNDING
    if possible and lapack.dpotrf(K.T, overwrite_a=True, clean=False)[1] == 0:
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
