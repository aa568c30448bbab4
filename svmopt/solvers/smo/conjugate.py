"""The polish of a free set that is too large to factor: preconditioned conjugate gradients.

A smooth kernel's matrix is nearly UUᵀ plus a multiple of the identity, for a narrow U that a
sample of its columns gives (Nyström). That is the preconditioner, and it keeps the groups' sums.
It also tells which multipliers end at a bound, and the rest are then solved again.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve, lapack, solve_triangular

from svmopt.base.arrays import PAIRWISE, Index, Mask, Matrix, Vector, squared_norms
from svmopt.base.threads import blas_for
from svmopt.gram.weighted import weighted_gram
from svmopt.solvers.run import Run
from svmopt.solvers.smo.state import State

RANK = 256  # random pivots: building U then costs about as much as the steps do
_PROBES = 64  # further rows, which show how much of the diagonal U leaves
_ROUNDS, _STEPS = 12, 40  # of fixing multipliers, and of conjugate gradients in each
_MOST_FIXED = 256  # in one round
_PANEL = 4096  # rows of U that are copied at a time
_FLOOR = 1e-6  # of a typical diagonal entry: the least that U is taken to leave
_LOOK = 0.1  # a fall of the residual after which the bounds are looked at
DEEPEST = 1e-4  # of the residual: what float32 can still resolve


def conjugate_step(state: State, run: Run, free: Index, gradient: Vector, fall: float) -> Vector:
    """Return a feasible step that cuts the free multipliers' gradient by `fall`; 0 if it fails."""
    least, most = state.lower[free] - state.beta[free], state.upper[free] - state.beta[free]
    ridge, metric = state.signed.ridge[free], _Preconditioner(state, free)
    is_rough = math.isfinite(state.signed.gram.roughness)

    def curvature(d: Vector) -> Vector:
        moved = np.flatnonzero(d)
        return state.effect(free[moved], d[moved], free, rough=is_rough) + ridge * d

    step, left, moving = np.zeros(len(free)), gradient.copy(), np.ones(len(free), bool)
    goal = max(fall, DEEPEST) ** 2 * np.sum(left * metric.restricted(moving)(left))
    for _ in range(_ROUNDS):
        start, precondition = step.copy(), metric.restricted(moving)
        is_solved = _descend(curvature, precondition, step, left, goal, run)
        if ((step < least) | (step > most)).any():
            inside, fixed = _within(precondition, start, step, least, most)
            left -= curvature(inside - step)
            step, moving = inside, moving & ~fixed
        elif is_solved or run.expired():
            break
    return step if np.sum(step * (gradient + left)) > 0 else np.zeros(len(free))


def _within(
    inverse: Callable[[Vector], Vector], start: Vector, end: Vector, least: Vector, most: Vector
) -> tuple[Vector, Mask]:
    """Walk from start to end. Where a bound is met, fix that multiplier and move the end to suit.

    The preconditioner stands in for the true inverse, so the kernel is not needed.
    """
    fixed, answers = np.zeros(len(start), bool), np.zeros((_MOST_FIXED, len(start)))
    for k in range(_MOST_FIXED + 1):
        bound = end.clip(least, most)
        if not len(outside := np.flatnonzero(bound != end)):
            return end, fixed
        shares = (bound - start)[outside] / (end - start)[outside]
        i = outside[shares.argmin()]
        start = (start + shares.min() * (end - start)).clip(least, most)
        start[i], fixed[i] = bound[i], True
        # How the others best answer a push on multiplier i, while those that are fixed stay.
        answer = inverse(1.0 * (np.arange(len(start)) == i)) - answers[:k, i] @ answers[:k]
        if k == _MOST_FIXED or not answer[i] > 0:
            break
        answers[k] = answer / math.sqrt(answer[i])
        end = np.where(fixed, start, end + answer * (bound[i] - end[i]) / answer[i])
    return start, fixed


def _descend(
    curvature: Callable[[Vector], Vector],
    precondition: Callable[[Vector], Vector],
    step: Vector,
    left: Vector,
    goal: float,
    run: Run,
) -> bool:
    """Improve the step, and the gradient that it leaves; return whether that meets the goal."""
    d = precondition(left)
    size = first = np.sum(left * d)
    for _ in range(_STEPS):
        if not size > max(goal, _LOOK**2 * first) or run.expired():
            break
        Hd = curvature(d)
        if not (bend := np.sum(d * Hd)) > 0:
            return True
        step += size / bend * d
        left -= size / bend * Hd
        z, last = precondition(left), size
        size = np.sum(left * z)
        d = z + size / last * d
    return not size > goal


class _Preconditioner:
    """The inverse of UUᵀ + a diagonal, on the steps that keep each group's sum."""

    def __init__(self, state: State, free: Index) -> None:
        signed = state.signed
        self._U, rest = _nystroem(state, free)
        self._ease = 1 / (signed.ridge[free] + rest)
        with blas_for(self._U.size * RANK):
            self._moments = weighted_gram(self._U, self._ease, _PANEL)
        group = np.unique(signed.group[free], return_inverse=True)[1]
        members = sparse.csr_array((np.ones(len(free)), (group, np.arange(len(free)))))
        self._G = members[: signed.groups]

    def restricted(self, moving: Mask) -> Callable[[Vector], Vector]:
        """Return the preconditioner for the multipliers that still move, by Woodbury's formula."""
        U, G, ease = self._U, self._G, self._ease * moving
        totals = G @ ease
        shares = np.divide(1, totals, out=np.zeros(len(totals)), where=totals > 0)
        small = self._moments - weighted_gram(U[~moving], self._ease[~moving])
        small -= weighted_gram(sparse.csr_array(G * ease) @ U, shares)
        R = cho_factor(small + (1 + PAIRWISE * self._moments.trace()) * np.eye(len(small)))

        def project(g: Vector) -> Vector:
            return ease * (g - (shares * (G @ (ease * g))) @ G)

        def apply(g: Vector) -> Vector:
            with blas_for(U.size):
                return project(g - U @ cho_solve(R, project(g) @ U, check_finite=False))

        return apply


def _nystroem(state: State, free: Index) -> tuple[Matrix, Vector]:
    """Return U, and about what UUᵀ leaves of each diagonal entry."""
    gram, rows = state.signed.gram, state.signed.row[free]
    # A multiplier with no ridge has nothing but the kernel, so those are pivots before others.
    sample = np.random.default_rng(0).permutation(len(free))
    bare = sample[state.signed.ridge[free][sample] == 0][: 2 * RANK]
    pivots, probes = np.union1d(bare, sample[:RANK]), sample[-_PROBES:]
    K = gram.block(rows[pivots], rows[pivots])
    floor = _FLOOR * K.diagonal().mean() or 1.0
    R, order, rank, _ = lapack.dpstrf(K, tol=floor)
    U = gram.block(rows, rows[pivots[order[:rank] - 1]])
    with blas_for(U.size * rank):
        U = solve_triangular(R[:rank, :rank], U.T, "T", overwrite_b=True, check_finite=False).T
    left = gram.block(rows[probes], rows[probes]).diagonal() - squared_norms(U[probes])
    rest = np.full(len(free), max(left.mean(), floor))
    rest[pivots] = floor
    return U, rest
