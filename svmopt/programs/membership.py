"""Is a point in the cones, and is a matrix semidefinite? Close calls are settled exactly."""

from contextlib import suppress
from fractions import Fraction

import numpy as np
from scipy.sparse.csgraph import connected_components

from svmopt.base.arrays import EPSILON, Matrix, Rows
from svmopt.checks.convexity import is_definite
from svmopt.programs.cones import Cone, depth, from_dual, grouped, unit_diagonal
from svmopt.programs.extended import Extended
from svmopt.proofs import verifier

MAX_COUPLED_ROWS = 10_000  # of a matrix to factor: 800 MB and a few seconds
_CLEAR = 8 * EPSILON  # a depth that rounding cannot account for
_EXACT_ROWS = 40  # of a matrix whose exact elimination takes a fraction of a second


def in_cones(cones: list[Cone], v: Extended, *, dual: bool) -> bool:
    """Say whether v is in the cones, or in their duals."""
    for cone, rows in grouped(cones).items():
        V = v.high[rows]
        if cone.kind == "zero":
            holds = dual or not V.any()
        elif cone.kind == "nonneg":
            holds = bool((V >= 0).all())
        else:
            depths = depth(cone, from_dual(cone, V) if dual else V)
            close = rows[~(depths > _CLEAR) & V.any(axis=1)]
            holds = not (depths < -_CLEAR).any()
            holds = holds and all(_exactly_inside(cone, v.at(line), dual) for line in close)
        if not holds:
            return False
    return True


def _exactly_inside(cone: Cone, v: Extended, dual: bool) -> bool:
    entries = [Fraction(high) + Fraction(low) for high, low in zip(*v, strict=True)]
    with suppress(verifier.TooLarge):
        return verifier.inside(cone.kind, list(map(Fraction, cone.powers[:-1])), entries, dual)
    return False


def coupled_blocks(P: Rows) -> list[np.ndarray]:
    """Return the sets of two or more rows that a symmetric matrix couples to each other."""
    _, labels = connected_components(P, connection="strong")
    order = np.argsort(labels, kind="stable")
    order = order[np.bincount(labels)[labels[order]] > 1]
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(order) else []


def semidefinite_within(P: Rows, rounding: float) -> float:
    """Return 0 if P is semidefinite, `rounding` if it is but for that, and otherwise ∞.

    A change of each entry by the share `rounding` is outweighed by raising the diagonal by that
    share of its row's magnitudes. The second test allows that raise.
    """
    if (P.diagonal() < 0).any():
        return np.inf
    blocks = (P[rows][:, rows].toarray() for rows in coupled_blocks(P))
    return max((_block_within(M, rounding) for M in blocks), default=0.0)


def _block_within(M: Matrix, rounding: float) -> float:
    n, (scaled, lengths) = len(M), unit_diagonal(M)
    if not lengths.all():  # a row with 0 on the diagonal must be 0
        return np.inf
    # Cholesky's method errs by less than this in any eigenvalue (Rump, 2006).
    if is_definite(scaled - n * (n + 4) * EPSILON * np.eye(n)):
        return 0.0
    if n <= _EXACT_ROWS:
        entries = M[np.tril_indices(n)]
        if _exactly_inside(Cone("psd", len(entries)), Extended(entries, 0 * entries), False):
            return 0.0
    scaled[np.diag_indices(n)] += rounding * abs(scaled).sum(axis=1)
    return rounding if is_definite(scaled) else np.inf
