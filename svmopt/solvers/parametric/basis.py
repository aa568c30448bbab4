"""Free multipliers whose rows are independent, with the factor that solves for their step.

With an intercept the factor is of K + ρ𝟏𝟏ᵀ. That acts as K does on steps of a given sum, and is
definite just when the φᵢ are affinely independent. A path needs exact steps, so dependent rows are
left out here, where `active_set.factor` would add a ridge.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from svmopt.base.arrays import Index, Matrix, Vector, lower_median
from svmopt.solvers.active_set import delete, direction, forward_substitute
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
        R = np.triu(R[:rank, :rank]) * lengths[order]
        return cls(rho, candidates[order], lines, np.ascontiguousarray(R))

    def with_row(self, j: int, line: Vector, ridge: float) -> "Basis | None":
        """Add a multiplier, given its line of K; None if its row depends on the members'."""
        size, own = len(self.members), line[j] + ridge + self.rho
        column = line[self.members] + self.rho
        forward_substitute(self.R, column.reshape(1, size), size)
        if not (rest := own - column @ column) > _DEPENDENT * own:
            return None
        R = np.zeros((size + 1, size + 1))
        R[:-1, :-1], R[:-1, -1], R[-1, -1] = self.R, column, math.sqrt(rest)
        members, lines = np.concatenate([self.members, [j]]), np.concatenate([self.lines, [line]])
        return Basis(self.rho, members, lines, R)

    def without(self, j: int) -> "Basis":
        """Drop a member."""
        kept, R = self.members != j, self.R.copy()
        delete(R, np.empty((0, len(R))), len(R), kept.argmin())
        return Basis(self.rho, self.members[kept], self.lines[kept], R[kept].compress(kept, axis=1))

    def step(self, effect: Vector, total: float) -> tuple[Vector, float]:
        """Solve Kβ + b = effect on the members, with Σβ = total if there is a b."""
        if not (size := len(effect)):
            return effect, 0.0
        Z, beta = np.array([np.ones(size), effect] if self.rho else [effect]), np.empty(size)
        forward_substitute(self.R, Z, size)
        b = direction(self.R, Z, size, total, beta, 0) + self.rho * total
        return beta, b
