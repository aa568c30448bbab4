"""Newton's step on the free multipliers: solve Kd + Aᵀb = gradient, with Ad = 0.

A has a line for each group, which marks its members. The work is done with the Cholesky factor

    RᵀR = K + ρAᵀA,

which acts on such a d as K does, and is definite if the rows of each group are affinely independent
of all else. The lines of Z are R⁻ᵀ times each line of A and, last, the gradient. Then Rd is the
last line of Z, less its projection on the others.

Only R's upper triangle is read, and a 0 on its diagonal marks a row that was deleted. Compiled
functions allocate nothing; R and Z may be wider than the system, so that memory can be reused.
"""

import math

import numpy as np
from scipy.linalg import blas, lapack

from svmopt.base.arrays import EPSILON, SMALLEST, Index, Matrix, Vector
from svmopt.base.compiling import cached_njit, inner_njit

_RIDGES = (4, 400, 40_000)  # times ε·√rows of the diagonal: the least that rounding lets through
_SMALL_RIDGE = 1e-13  # times a typical Kᵢᵢ, so that a singular block can be factored at one try


def factor(K: Matrix, A: Matrix) -> Matrix | None:
    """Put R in K's upper triangle, with a ridge in case K is singular; None if it is indefinite."""
    diagonal, positive = K.diagonal(), K.diagonal()[K.diagonal() > 0]
    rho = np.median(positive) if len(positive) else 1.0
    diagonal = diagonal + rho * A.sum(axis=0)
    for ridge in _RIDGES:
        if len(A):
            blas.dsyrk(rho, A.T, beta=1.0, c=K.T, lower=True, overwrite_c=True)
        np.fill_diagonal(K, diagonal * (1 + ridge * EPSILON * math.sqrt(len(K))))
        if lapack.dpotrf(K.T, lower=True, overwrite_a=True, clean=False)[1] == 0:
            return K
        for i in range(len(K)):  # the other triangle still holds K
            K[i, i:] = K[i:, i]
    return None


@inner_njit(error_model="numpy", _nrt=False)
def small_factor(K: Matrix, free: Index, group: Index, n: int, R: Matrix) -> None:
    """Do `factor` from compiled code, on the rows free[:n] of K.

    Numba cannot cache a call to LAPACK in place, and these loops are too slow for a large system.
    """
    rho = 0.0
    for i in range(n):
        rho += K[free[i], free[i]] / n
    for i in range(n):
        for j in range(i, n):
            R[i, j] = K[free[i], free[j]] + rho * (group[i] == group[j])
        for k in range(0, i - 3, 4):  # four lines at a time, as storing is the slow part
            a, b, c, d = R[k, i], R[k + 1, i], R[k + 2, i], R[k + 3, i]
            for j in range(np.uint64(i), np.uint64(n)):
                R[i, j] -= (a * R[k, j] + b * R[k + 1, j]) + (c * R[k + 2, j] + d * R[k + 3, j])
        for k in range(i - i % 4, i):
            _subtract(R[i], R[k, i], R[k], i, n)
        R[i, i] = np.sqrt(max(R[i, i], 0.0) + _SMALL_RIDGE * rho)
        for j in range(i + 1, n):
            R[i, j] /= R[i, i]


@cached_njit(nogil=True, error_model="numpy", _nrt=False)
def forward_substitute(R: Matrix, Z: Matrix, n: int) -> None:
    """Multiply each line of Z by R⁻ᵀ."""
    for i in range(n):
        for g in range(len(Z)):
            Z[g, i] /= R[i, i]
            _subtract(Z[g], Z[g, i], R[i], i + 1, n)


@cached_njit(nogil=True, error_model="numpy", _nrt=False)
def direction(R: Matrix, Z: Matrix, n: int, total: float, d: Vector, orthogonal: int) -> float:
    """Put Newton's direction into d, and leave Rd as the last line of Z.

    With a single group, Σd may be any `total`, and b − ρ·total is returned. So many of
    Z's first lines are known to be `orthogonal`; afterwards all are, and `delete` spoils just one.
    """
    groups, first, share = len(Z) - 1, np.intp(0), 0.0  # a plain 0 would compile `_dot` twice
    for g in range(groups):  # Gram–Schmidt: take from the gradient what the intercepts absorb
        square = max(_dot(Z[g], Z[g], first, n), SMALLEST)  # a group may have no free member
        for h in range(max(g + 1, orthogonal), groups + 1):
            share = (_dot(Z[h], Z[g], first, n) - total) / square
            _subtract(Z[h], share, Z[g], first, n)
    for k in range(n):  # back substitution
        i = n - 1 - k
        d[i] = (Z[groups, i] - _dot(R[i], d, i + 1, n)) / R[i, i] if R[i, i] else 0.0
    return share


@inner_njit(error_model="numpy", _nrt=False)
def rebalance(R: Matrix, group: Index, groups: int, n: int, d: Vector) -> None:
    """Make Ad = 0 to the last digit, as the factor may have lost some."""
    for g in range(groups):
        total = count = 0.0
        for i in range(n):
            if group[i] == g and R[i, i]:
                total, count = total + d[i], count + 1
        for i in range(n):
            if group[i] == g and R[i, i]:
                d[i] -= total / count


@inner_njit(error_model="numpy", _nrt=False)
def ratio_test(
    x: Vector, lower: Vector, upper: Vector, free: Index, n: int, d: Vector
) -> tuple[float, int, float]:
    """Return the greatest t ≤ 1 that keeps x[free] + t·d within bounds, and what stops it.

    That is an index of x, or −1 if the whole step fits, and the bound that is met.
    """
    t, blocking, bound = 1.0, -1, 0.0
    for k in range(n):
        i = free[k]
        end = upper[i] if d[k] > 0 else lower[i]
        if abs(end - x[i]) < t * abs(d[k]):
            t, blocking, bound = abs((end - x[i]) / d[k]), i, end
    return t, blocking, bound


@cached_njit(nogil=True, error_model="numpy", _nrt=False)
def delete(R: Matrix, Z: Matrix, n: int, k: int) -> None:
    """Delete row k from the system, by Givens rotations of its line of R into the lines below."""
    for i in range(k + 1, n):
        if R[i, i]:
            length = math.hypot(R[i, i], R[k, i])
            cos, sin = R[i, i] / length, R[k, i] / length
            kept, dropped = R[i], R[k]
            for j in range(np.uint64(i), np.uint64(n)):
                x, y = kept[j], dropped[j]
                kept[j], dropped[j] = cos * x + sin * y, cos * y - sin * x
            for g in range(len(Z)):
                x, y = Z[g, i], Z[g, k]
                Z[g, i], Z[g, k] = cos * x + sin * y, cos * y - sin * x
    R[k, k] = 0.0
    for g in range(len(Z) - 2):
        _clear(Z[g], Z[len(Z) - 2], n, k)
    for g in range(len(Z)):
        Z[g, k] = 0.0


@inner_njit(error_model="numpy", _nrt=False)
def _clear(a: Vector, b: Vector, n: int, k: int) -> None:
    """Turn two orthogonal lines in their plane until a[k] = 0, so that it stays so without it."""
    first = np.intp(0)
    a_length, b_length = math.sqrt(_dot(a, a, first, n)), math.sqrt(_dot(b, b, first, n))
    if a[k] and b_length:
        length = math.hypot(a[k] / a_length, b[k] / b_length)
        cos, sin = b[k] / b_length / length, a[k] / a_length / length
        for j in range(np.uint64(0), np.uint64(n)):
            x, y = a[j] / a_length, b[j] / b_length
            a[j], b[j] = cos * x - sin * y, cos * y + sin * x


@inner_njit(fastmath={"reassoc", "contract"}, _nrt=False)
def _dot(a: Vector, b: Vector, first: int, last: int) -> float:
    total = 0.0
    for i in range(np.uint64(first), np.uint64(last)):
        total += a[i] * b[i]
    return total


@inner_njit(fastmath={"contract"}, _nrt=False)
def _subtract(a: Vector, multiple: float, b: Vector, first: int, last: int) -> None:
    for i in range(np.uint64(first), np.uint64(last)):
        a[i] -= multiple * b[i]
