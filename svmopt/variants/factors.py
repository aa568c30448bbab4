"""Explicit features for a space: X itself, or a factor of the kernel matrix."""

import math
from typing import Any

import numpy as np

from svmopt.base.arrays import EPSILON, Matrix, Vector, dense
from svmopt.base.lazy import cached_property
from svmopt.gram.factor import low_rank_features
from svmopt.variants.spaces import Space

_BITS = 2.0**20  # entries with so few bits multiply, and sum along a row of length 1, exactly


class Factor:
    """Features Φ with ΦΦᵀ = K to rounding, and wider ones [Φ, diag √δ] that err on the safe side.

    With ΦΦᵀ + diag δ ⪰ K, the wide features can do all that the kernel's can, at no greater length
    of w. So a lower bound for them holds for the kernel, whatever Φ has left out. Their last
    columns also let an answer have the very scores that the kernel gives it.
    """

    def __init__(self, space: Space) -> None:
        self.space, every = space, np.arange(space.n)
        Phi = (
            dense(space.X) if space.is_linear else low_rank_features(space.gram, every, space.n + 1)
        )
        assert Phi is not None
        self.Phi = Phi

    @cached_property
    def _root(self) -> Vector:
        """√δ, by Gershgorin's theorem on K − ΦΦᵀ with a unit diagonal."""
        gram, every = self.space.gram, np.arange(self.space.n)
        lengths = np.sqrt(abs(gram.diagonal))
        lengths[lengths == 0] = 1
        unit = self.Phi / lengths[:, None]
        high = np.round(unit * _BITS) / _BITS
        left = gram.block(every, every) / np.outer(lengths, lengths) - high @ high.T
        left -= (unit - high) @ unit.T + high @ (unit - high).T
        rounding = 4 * EPSILON * (abs(unit) @ abs(unit).sum(axis=0) + 1)
        allowance = gram.product_and_error(every, every, 1 / lengths)[1] / lengths
        return np.sqrt(abs(left).sum(axis=1) + rounding + allowance) * lengths

    @property
    def wide(self) -> Matrix:
        """The wide features. Those of the linear kernel are X, which is exact."""
        return self.Phi if self.space.is_linear else np.hstack([self.Phi, np.diag(self._root)])

    def entries(self, alpha: Matrix, scores: Matrix) -> Matrix:
        """Return Φᵀα, with the further entries that give it these scores."""
        V = self.Phi.T @ alpha
        return np.vstack([V, (scores - self.Phi @ V) / self._root[:, None]])

    def longest(self, alpha: Matrix) -> Matrix:
        """Return α's combination of the wide features, which is no shorter than the kernel's."""
        return np.vstack([self.Phi.T @ alpha, self._root[:, None] * alpha])

    def coefficients(self, V: Matrix) -> Matrix:
        """Return the α whose combination of the wide features is nearest to V."""
        (U, sigma, Vt), root = self._svd, self._root[:, None]
        first, last = np.split(V, [self.Phi.shape[1]])
        sigma = sigma[:, None]
        return (last + U @ (sigma * (Vt @ first - sigma * (U.T @ last)) / (1 + sigma**2))) / root

    @cached_property
    def _svd(self) -> Any:
        return np.linalg.svd(self.Phi / self._root[:, None], full_matrices=False)


def in_span(space: Space, w: Any, near: Any = None) -> Matrix | None:
    """Return an α with Xᵀα = w, for the linear kernel; None if there is none.

    It is the shortest, or else the nearest to `near` on that one's rows.
    """
    X, columns = dense(space.X), w.reshape(len(w), -1)
    if not np.isfinite(columns).all() or not (near is None or np.isfinite(near).all()):
        return None
    alpha = (
        np.zeros((len(X), columns.shape[1])) if near is None else near.reshape(len(X), -1).copy()
    )
    rows = np.ones(len(X), bool) if near is None else alpha.any(axis=1)
    alpha[rows] += np.linalg.lstsq(X[rows].T, columns - X.T @ alpha)[0]
    missed = np.linalg.norm(X.T @ alpha - columns)
    is_spanned = missed <= math.sqrt(EPSILON) * np.linalg.norm(columns)
    return alpha.reshape(len(alpha), *w.shape[1:]) if is_spanned else None
