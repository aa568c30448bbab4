"""Free multipliers whose rows are independent, with the factor that solves for their step.

With an intercept the factor is of K + ρ𝟏𝟏ᵀ. That acts as K does on steps of a given sum, and is
definite just when the φᵢ are affinely independent.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, qr_delete

from svmopt.base.arrays import Index, Matrix, Vector, lower_median
from svmopt.standard.form import Form

_DEPENDENT = 1e-13  # of a row's squared length: with less outside the others' span, it is in it


class Basis(NamedTuple):
    """RᵀR = K + diag(r) + ρ𝟏𝟏ᵀ among the members, whose whole lines of K are kept."""

    rho: float
    members: Index
    lines: Matrix
    R: Matrix

    @classmethod
    def among(cls, form: Form, candidates: Index) -> "Basis":
        """Choose as many of the candidates as are independent, by Cholesky with pivoting."""
        diagonal, rows = form.gram.diagonal[form.rows], form.row[candidates]
        rho = len(form.delta) * (lower_median(diagonal[diagonal > 0]) or 1.0)
        if not len(rows):
            return cls(rho, candidates, np.zeros((0, len(form.y))), np.zeros((0, 0)))
        K = form.gram.block(rows, rows) + np.diag(form.ridge[candidates]) + rho
        lengths = np.sqrt(np.where(K.diagonal() > 0, K.diagonal(), 1))
        R, order, rank, _ = lapack.dpstrf(K / np.outer(lengths, lengths), tol=_DEPENDENT)
        order = order[:rank] - 1
        lines = form.gram.block(rows[order], form.row)
        return cls(rho, candidates[order], lines, np.triu(R[:rank, :rank]) * lengths[order])

    def with_row(self, j: int, line: Vector, ridge: float) -> "Basis | None":
        """Add a multiplier, given its line of K; None if its row depends on the members'."""
        size, own = len(self.members), line[j] + ridge + self.rho
        R = np.zeros((size + 1, size + 1), order="F")
        if size:
            R[:-1, :-1] = self.R
            R[:-1, -1] = lapack.dtrtrs(self.R, line[self.members] + self.rho, trans=1)[0]
        if not (rest := own - R[:, -1] @ R[:, -1]) > _DEPENDENT * own:
            return None
        R[-1, -1] = math.sqrt(rest)
        members, lines = np.concatenate([self.members, [j]]), np.concatenate([self.lines, [line]])
        return Basis(self.rho, members, lines, R)

    def without(self, j: int) -> "Basis":
        """Drop a member."""
        kept = self.members != j
        _, R = qr_delete(np.eye(len(kept)), self.R, kept.argmin(), which="col", check_finite=False)
        return Basis(self.rho, self.members[kept], self.lines[kept], np.asfortranarray(R[:-1]))

    def step(self, effect: Vector, total: float) -> tuple[Vector, float]:
        """Solve Kβ + b = effect on the members, with Σβ = total if there is a b."""
        if not len(effect):
            return effect, 0.0
        beta, level = lapack.dpotrs(self.R, np.array([effect, np.ones(len(effect))]).T)[0].T
        if not self.rho:
            return beta, 0.0
        shift = (beta.sum() - total) / level.sum()
        return beta - shift * level, shift + self.rho * total
