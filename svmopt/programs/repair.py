"""Repair a nearly feasible point, until its residual is far below float64's rounding.

Both sides ask for a free x, and a u in a product of cones, with Fx + Gu + offset = 0. A step is the
least change that removes the residual, measured against each entry's own size and each cone's
interior, so that the point stays inside. None of this is trusted.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmopt.base.arrays import SMALLEST, Mask, Rows, Vector
from svmopt.base.threads import checkpoint
from svmopt.programs.checker import AS_GIVEN, WITHIN_ROUNDING
from svmopt.programs.conic import Conic, row_of_each
from svmopt.programs.extended import Extended, affine, extended
from svmopt.programs.geometry import Product
from svmopt.programs.least_squares import least_change

_GOAL, _GOOD_ENOUGH = AS_GIVEN / 8, AS_GIVEN / 64  # of each row's terms
_STEPS, _BOLD_STEPS = 30, 6  # in all, and to find the entries that belong at 0
_PROGRESS = 0.1  # a step that leaves more of the residual is the last with its factorisation
_STUCK = 0.9  # and one that leaves this much, just after a factorisation, is the last of all
_VANISHED = 1e-4  # an entry that a step shrinks this much belongs at 0


class Try(NamedTuple):
    """The settings of one try."""

    floor: float  # the share of its size at which an entry with a sign begins, so that it can move
    depth: float  # that is kept inside a curved cone
    damping: float  # of the least-squares step
    cautious: bool  # whether a step stops short of the cones' edge, or sets what crosses it to 0


# The first suits most points. The second gives room to entries that are tiny beside the solver's
# error, and the third is for the second grade: rows that disagree by rounding, and no interior.
_TRIES = (
    Try(1e-13, 1e-13, 1e-32, False),
    Try(1e-11, 1e-13, 1e-28, True),
    Try(1e-13, 1.5e-16, 1e-22, False),
)


class Equations(NamedTuple):
    """Mv + offset = 0, where v ends with a point of the cones."""

    M: Rows
    offset: Vector
    cones: Product

    @property
    def free(self) -> int:
        """The number of entries before that point."""
        return self.M.shape[1] - self.cones.size

    @property
    def sign(self) -> Vector:
        """The sign that each entry of v must have, or 0."""
        return np.append(np.zeros(self.free), self.cones.sign)


def primal_equations(data: Conic) -> Equations:
    """Return Ax + s − b = 0, in v = (x, s)."""
    M = sparse.hstack([data.A, sparse.eye_array(len(data.b), format="csr")], format="csr")
    return Equations(M, -data.b, Product(data.cones, dual=False))


def dual_equations(data: Conic) -> Equations:
    """Return Px + Aᵀz + c = 0, in v = (x, z)."""
    M = sparse.hstack([data.P, data.A.T.tocsr()], format="csr")
    return Equations(M, data.c, Product(data.cones, dual=True))


@np.errstate(all="ignore")
def sizes(M: Rows, offset: Vector, v: Vector, *, widest: bool = False) -> Vector:
    """Return each entry's magnitude or, if more, what would make it count in one row, or in all."""
    size, row, entries = abs(v), row_of_each(M), abs(M.data)
    for _ in range(2):  # the second for entries whose rows are all 0 at first
        terms = entries * size[M.indices]
        others = (abs(offset) + np.bincount(row, terms, len(offset)))[row] - terms
        related, needed = np.full(len(v), np.nan), np.where(others > 0, others / entries, np.nan)
        (np.fmax if widest else np.fmin).at(related, M.indices, needed)
        size = np.fmax(size, related)
        if size.all() and not widest:
            break
    return size


def repairs(
    equations: Equations, start: Vector, ease: Vector
) -> Iterator[tuple[Extended, Extended]]:
    """Yield each try's free entries and point of the cones. Entries move as readily as `ease`."""
    for settings in _TRIES if np.isfinite(start).all() else ():
        error, best, last = _repaired(equations, extended(start), ease, settings)
        if error > WITHIN_ROUNDING and not settings.cautious:  # free what was wrongly set to 0
            error, best, last = _repaired(equations, last, ease, settings)
        if error <= WITHIN_ROUNDING:
            yield best.at(slice(equations.free)), best.at(slice(equations.free, None))


@np.errstate(all="ignore")
def _repaired(
    equations: Equations, start: Extended, ease: Vector, settings: Try
) -> tuple[float, Extended, Extended]:
    """Return the least backward error that was reached, its point, and the last point."""
    M, offset, cones = equations
    size, sign = sizes(M, offset, start.high, widest=settings.cautious), equations.sign
    lifted = np.where(
        sign == 0, start.high, sign * np.maximum(abs(start.high), settings.floor * size)
    )
    v = _inward(equations, start.moved_to(lifted), settings)
    least = np.sqrt(settings.floor) * size  # how far an entry with no sign may move, however small
    residual, error = _residual(equations, v)
    best, first, shortest = (error, v), abs(v.high), None
    for count in range(_STEPS):
        is_lost = count > _BOLD_STEPS and error > _VANISHED and not settings.cautious
        if is_lost or not error > _GOAL:
            break
        if fresh := shortest is None:
            checkpoint()
            W = cones.ellipsoid(v.high, np.maximum(abs(v.high), least), ease)
            shortest = least_change(M @ W, settings.damping)
        if not np.isfinite(step := W @ shortest(-residual)).all():
            break
        step[(least == 0) & (v.high == 0)] = 0  # or noise would undo an exact 0 within a cone
        v, vanished, reshaped = _stepped(equations, v, step, first, settings)
        least[vanished], before = 0, error
        residual, error = _residual(equations, v)
        best = min(best, (error, v), key=lambda each: each[0])
        if fresh and not reshaped and error > _STUCK * before:
            break
        if reshaped or error > _PROGRESS * before:
            shortest = None
    return *best, v


def _stepped(
    equations: Equations, v: Extended, step: Vector, first: Vector, settings: Try
) -> tuple[Extended, Mask, bool]:
    """Take a step. Return the point, the entries set to 0, and whether the cones got in the way."""
    n, sign = equations.free, equations.sign
    length = equations.cones.room(v.high[n:], step[n:]) if settings.cautious else 1
    moved = v.plus(length * step)
    shrunk = abs(moved.high) < _VANISHED * np.where(sign == 0, abs(v.high), first)
    vanished = (shrunk & (v.high != 0)) | (sign * moved.high < 0)
    if sign[vanished].any() and not settings.cautious:
        moved = v  # the rest of such a step may be far too long
    inside = _inward(equations, moved.moved_to(np.where(vanished, 0, moved.high)), settings)
    return inside, vanished, bool(length < 1 or vanished.any() or (inside.high != moved.high).any())


def _inward(equations: Equations, v: Extended, settings: Try) -> Extended:
    n = equations.free
    return v.moved_to(np.append(v.high[:n], equations.cones.inward(v.high[n:], settings.depth)))


def _residual(equations: Equations, v: Extended) -> tuple[Vector, float]:
    """Return the residual, and its largest share of its row's terms.

    A row that is good enough counts as 0, or removing its noise would disturb rows of tiny terms.
    """
    residual, terms = affine(equations.M, v, extended(equations.offset))
    shares = abs(residual.high) / (terms + abs(equations.offset)).clip(SMALLEST)
    error = float(np.nan_to_num(shares, nan=np.inf).max(initial=0))
    return np.where(shares > _GOOD_ENOUGH, residual.high, 0), error
