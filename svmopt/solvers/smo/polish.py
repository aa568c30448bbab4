"""The polish: solve the KKT system on the free multipliers.

SMO finds which rows sit at a bound quickly and the last digits slowly. Newton's step on the free
rows gives those digits at once. If it meets a bound, that row is fixed and the rest solved again.
A small ridge makes a singular system solvable: the step then runs along the null space to a bound.
"""

import math

import numpy as np
from numba import njit
from scipy.linalg import blas, lapack, solve_triangular

from svmopt.base.arrays import EPSILON, Index, Matrix, Vector
from svmopt.base.compiling import cached_njit
from svmopt.base.threads import blas_for
from svmopt.solvers.run import Run
from svmopt.solvers.smo.state import State

MOST_FREE = 4096  # rows whose factor takes 128 MB and well under a second
_RIDGES = (4, 400, 40_000)  # times ε·√rows of the diagonal: the least that rounding lets through
_ACCURACY = 1e-3  # of the worst violation at a bound: how well the residuals are known afterwards
_WORK_PER_CALL = 2e8  # entries of the factor visited between looks at the clock


def polish_work(free: int) -> float:
    """Return the multiplications that take as long as a polish."""
    return free**3 / 3 + 600 * free**2  # the factor, and the rows that are fixed after it


def polish(state: State, run: Run) -> None:
    """Move the free multipliers to their best values, given the others."""
    free = state.free
    groups, group = np.unique(state.form.group[free], return_inverse=True)
    groups = groups[: len(state.form.delta)]
    if len(free) <= len(groups):
        return
    A = (group == np.arange(len(groups))[:, None]).astype(float)  # the equalities are A·step = 0
    state.sharpen(free)
    accuracy = _ACCURACY * np.delete(state.worst_violations(), free).max(initial=0)
    gradient = state.gradient(free)
    gradient -= (A @ gradient / A.sum(axis=1)) @ A  # a multiple of A changes just the rounding
    K = state.block(free)
    with blas_for(len(free) ** 3 / 6):
        if (R := _factor(K, A)) is None:
            return
        Z = solve_triangular(R, np.vstack([A, gradient]).T, trans="T", check_finite=False).T.copy()
    beta, lower, upper = state.beta[free], state.lower[free], state.upper[free]
    step, fixed = np.zeros(len(free)), np.zeros(len(free), bool)
    fixes = int(_WORK_PER_CALL / R.size) + 1
    while _walk(R, Z, group, lower - beta, upper - beta, step, fixed, fixes) and not run.expired():
        pass
    if np.isfinite(step).all():
        inside = np.clip(beta + step, lower, upper)
        state.beta[free] = np.select(
            [step == lower - beta, step == upper - beta], [lower, upper], inside
        )
        state.spread(free, step, float(step @ gradient), np.arange(len(state.beta)), accuracy)


def _factor(K: Matrix, A: Matrix) -> Matrix | None:
    """Put R in K's upper triangle, with RᵀR = K + ρAᵀA + ridge; None if K is indefinite."""
    diagonal, positive = K.diagonal(), K.diagonal()[K.diagonal() > 0]
    rho = np.median(positive) if len(positive) else 1.0
    diagonal = diagonal + rho * A.sum(axis=0)
    for ridge in _RIDGES:
        for members in A:  # no step that keeps the equalities feels this, but it fills their rank
            blas.dsyr(rho, members, lower=True, a=K.T, overwrite_a=True)
        np.fill_diagonal(K, diagonal * (1 + ridge * EPSILON * math.sqrt(len(K))))
        if lapack.dpotrf(K.T, lower=True, overwrite_a=True, clean=False)[1] == 0:
            return K
        for i in range(len(K)):  # the other triangle still holds K
            K[i, i:] = K[i:, i]
    return None


@cached_njit(nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _walk(
    R: Matrix,
    Z: Matrix,
    group: Index,
    least: Vector,
    most: Vector,
    step: Vector,
    fixed: Vector,
    fixes: int,
) -> bool:
    """Add Newton steps to `step`, fixing up to `fixes` rows; return whether there is more to do.

    The rows of Z are R⁻ᵀ times the equalities and, last, the gradient.
    """
    n, groups = len(step), len(Z) - 1
    d = np.zeros(n)
    for _ in range(fixes):
        for g in range(groups):  # Gram–Schmidt: take from the gradient what the intercepts absorb
            for h in range(g + 1, groups + 1):
                _subtract(Z[h], _dot(Z[h], Z[g]) / _dot(Z[g], Z[g]), Z[g])
        total, count = np.zeros(groups + 1), np.zeros(groups + 1)
        for i in range(n - 1, -1, -1):  # solve R·d = z
            d[i] = 0 if fixed[i] else (Z[groups, i] - _dot(R[i, i + 1 :], d[i + 1 :])) / R[i, i]
            total[group[i]] += d[i]
            count[group[i]] += not fixed[i]
        t, blocking = 1.0, -1
        for i in range(n):
            if not fixed[i]:
                if groups:
                    d[i] -= total[group[i]] / count[group[i]]  # the equalities, to the last digit
                room = (most[i] if d[i] > 0 else least[i]) - step[i]
                if abs(room) < t * abs(d[i]):
                    t, blocking = abs(room / d[i]), i
        for i in range(n):
            step[i] += t * d[i]
            Z[groups, i] *= 1 - t
        if blocking < 0:
            return False
        step[blocking] = most[blocking] if d[blocking] > 0 else least[blocking]
        fixed[blocking] = True
        _delete(R, Z, fixed, blocking)
    return True


@njit(error_model="numpy")
def _delete(R: Matrix, Z: Matrix, fixed: Vector, k: int) -> None:
    """Drop variable k from the factor, by rotating its row into the rows below."""
    for i in range(k + 1, len(R)):
        if not fixed[i]:
            length = math.hypot(R[i, i], R[k, i])
            cos, sin = R[i, i] / length, R[k, i] / length
            kept, dropped = R[i, i:], R[k, i:]
            for j in range(len(kept)):
                kept[j], dropped[j] = (
                    cos * kept[j] + sin * dropped[j],
                    cos * dropped[j] - sin * kept[j],
                )
            for z in Z:
                z[i], z[k] = cos * z[i] + sin * z[k], cos * z[k] - sin * z[i]
    for z in Z:
        z[k] = 0


@njit(fastmath={"reassoc", "contract"})
def _dot(a: Vector, b: Vector) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@njit
def _subtract(a: Vector, multiple: float, b: Vector) -> None:
    for i in range(len(a)):
        a[i] -= multiple * b[i]
