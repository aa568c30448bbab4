"""The preconditioner of conjugate gradients.

A smooth kernel's matrix is nearly UUᵀ + D, for a diagonal D and a narrow U that a sample of its
columns gives (Nyström). Let P invert D on the steps that keep each group's sum. By Woodbury's
formula, the inverse of the whole on those steps is

    P − PU (I + UᵀPU)⁻¹ UᵀP.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg import blas, cho_factor, cho_solve, lapack

from svmopt.base.arrays import PAIRWISE, Index, Mask, Matrix, Vector, squared_norms
from svmopt.base.threads import blas_for
from svmopt.gram.weighted import weighted_gram
from svmopt.solvers.smo.state import State

_RANK = 320  # random pivots: more would save fewer steps than they cost
_AT_PIVOTS = 0.3  # of a typical entry of D; the true one, 0, takes half as many steps again
_PANEL = 2048  # rows of U that are copied at a time
_FLOOR = 1e-6  # of a typical Kᵢᵢ: the least that U is taken to leave


class Preconditioner:
    """About the inverse of the dual's curvature among the active multipliers that move."""

    def __init__(self, state: State, active: Index) -> None:
        signed, n = state.signed, len(active)
        self._U, rest = _nystroem(state, active)
        self._full_ease = 1 / (signed.ridge[active] + rest)  # D⁻¹
        self._ease = np.zeros(n)  # the same, but 0 for those that stay
        self._moments = np.zeros((self._U.shape[1],) * 2)  # UᵀD⁻¹U, over those that move
        self._rounding = PAIRWISE * np.sum(self._full_ease * squared_norms(self._U))
        group = np.unique(signed.group[active], return_inverse=True)[1]
        self._G = sparse.csr_array((np.ones(n), (group, np.arange(n))))[: signed.groups]

    def restrict(self, moving: Mask) -> None:
        """Let just these multipliers move from now on."""
        U, ease = self._U, self._full_ease * moving
        joined, left = np.flatnonzero(ease > self._ease), np.flatnonzero(ease < self._ease)
        totals = self._G @ ease
        self._ease = ease
        self._shares = np.divide(1, totals, out=np.zeros(len(totals)), where=totals > 0)
        self._sums = sparse.csr_array(self._G * ease) @ U
        with blas_for(len(joined) * self._moments.size):
            for some in _panels(joined):
                self._moments += weighted_gram(U[some], ease[some])
            for some in _panels(left):
                self._moments -= weighted_gram(U[some], self._full_ease[some])
            small = self._moments - weighted_gram(self._sums, self._shares)
            small[np.diag_indices_from(small)] += 1 + self._rounding
            self._factor = cho_factor(small, overwrite_a=True, check_finite=False)

    def levelled(self, gradient: Vector) -> Vector:
        """Take off each group's mean, which changes no step but its rounding."""
        return gradient - (self._shares * (self._G @ (self._ease * gradient))) @ self._G

    def __call__(self, gradient: Vector) -> Vector:
        """Return the step that would be best if UUᵀ + D were the true curvature."""
        U, gradient = self._U, self.levelled(gradient)
        with blas_for(U.size):
            inner = cho_solve(self._factor, (self._ease * gradient) @ U, check_finite=False)
            return self._ease * self.levelled(gradient - U @ inner)

    def columns(self, among: Index) -> Callable[[int], Vector]:
        """Return a function that gives a column of the inverse's block for some multipliers."""
        ease, G = self._ease[among], sparse.csr_array(self._G[:, among])
        PU = ease[:, None] * (self._U[among] - G.T @ (self._shares[:, None] * self._sums))

        def column(i: int) -> Vector:
            push = ease * (np.arange(len(among)) == i)
            own = push - ease * ((self._shares * (G @ push)) @ G)
            return own - PU @ cho_solve(self._factor, PU[i], check_finite=False)

        return column


def _nystroem(state: State, active: Index) -> tuple[Matrix, Vector]:
    """Return U, and what UUᵀ leaves of K's diagonal."""
    signed = state.signed
    gram, rows = signed.gram, signed.row[active]
    sample = np.random.default_rng(0).permutation(len(active))
    sample = sample[np.argsort(~np.isin(active[sample], state.free), kind="stable")]  # free first
    pivots, is_bare = sample[:_RANK], signed.ridge[active] == 0
    if not is_bare.all():  # beside a ridge, a multiplier with none needs its own column
        pivots = np.union1d(pivots, sample[is_bare[sample]][: 2 * _RANK])
    K = gram.block(rows[pivots], rows[pivots])
    floor = _FLOOR * abs(K.diagonal()).mean() or 1.0
    R, order, rank, _ = lapack.dpstrf(K, tol=floor)
    U = np.empty((len(rows), rank))
    for some in _panels(np.arange(len(rows))):
        U[some] = gram.block(rows[some], rows[pivots[order[:rank] - 1]])
    with blas_for(U.size * rank):
        U = blas.dtrsm(1.0, R[:rank, :rank], U.T, trans_a=True, overwrite_b=True).T
    parts = np.array_split(rows, len(rows) // _RANK + 1)  # `gram.diagonal` may be just a bound
    rest = np.concatenate([gram.block(part, part).diagonal().copy() for part in parts])
    rest -= squared_norms(U)
    rest[pivots] = _AT_PIVOTS * np.median(rest) if is_bare.all() else 0
    return U, np.maximum(rest, floor)


def _panels(indices: Index) -> list[Index]:
    return np.array_split(indices, len(indices) // _PANEL + 1)
