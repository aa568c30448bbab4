"""Move points into the cones, and find how far they can move and stay there. None is trusted."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from svmopt.base.arrays import Index, Mask, Matrix, Rows, Vector
from svmopt.programs.cones import (
    Cone,
    depth,
    from_dual,
    grouped,
    matrices,
    to_dual,
    triangle,
    unit_diagonal,
)

_TO_THE_EDGE = 0.9  # of the way, for a cautious step
_LENGTHS = (1.0, 0.8, 0.5, 0.2, 0.05, 1e-2, 1e-3, 1e-4)


class Product:
    """A product of cones, or of their duals."""

    def __init__(self, cones: list[Cone], *, dual: bool) -> None:
        groups, self.dual = grouped(cones), dual
        self.curved = {c: rows for c, rows in groups.items() if c.kind not in ("zero", "nonneg")}
        self.size = sum(rows.size for rows in groups.values())
        self.zero, self.sign = np.zeros(self.size, bool), np.zeros(self.size)
        for cone, rows in groups.items():
            self.zero[rows] = cone.kind == "zero" and not dual
            self.sign[rows] = _signs(cone, dual)  # of the entries that have one throughout the cone

    @np.errstate(all="ignore")
    def inward(self, v: Vector, least: float = 0.0) -> Vector:
        """Return a point near v that is at least so deep, or on a face where entries are 0."""
        near = np.where(self.zero | (self.sign * v < 0), 0, v)
        for cone, rows in self.curved.items():
            rows = rows[~(depth(cone, self._primal(cone, v[rows])) >= least / 2)]
            if not len(rows):
                continue
            moved = _INWARD[cone.kind](cone, self._primal(cone, near[rows]), least)
            near[rows] = to_dual(cone, moved) if self.dual else moved
        return near

    def room(self, v: Vector, step: Vector) -> float:
        """Return a share of the step that goes most of the way to the edge, or 1 if it is far."""
        for length in _LENGTHS:
            ahead = v + length * step / _TO_THE_EDGE
            depths = (depth(c, self._primal(c, ahead[rows])) for c, rows in self.curved.items())
            if (self.sign * ahead >= 0).all() and not any((each < 0).any() for each in depths):
                return length
        return 1.0

    @np.errstate(all="ignore")
    def ellipsoid(self, v: Vector, reach: Vector, ease: Vector) -> Rows:
        """Return a W for which v + Wd stays inside while d is small: Dikin's ellipsoid, or nearly.

        v may begin with free entries. An entry that no cone bounds moves by its `reach`, and row i
        of W is multiplied by ease[i].
        """
        n, every = len(v) - self.size, np.arange(len(v))
        flat = np.append(reach[:n], np.where(self.sign == 0, reach[n:], abs(v[n:])) * ~self.zero)
        axes = []  # each as the entries that it moves, and by how much
        for cone, rows in self.curved.items():
            flat[n + rows] = 0
            for entries, moves in _AXES[cone.kind](cone, self._primal(cone, v[n + rows])):
                dual = self.dual and cone.kind != "soc"
                axes.append((n + rows[:, entries], to_dual(cone, moves) if dual else moves))
        axes.append((every[:, None], flat[:, None]))
        places = np.concatenate([np.broadcast_to(at, moves.shape).ravel() for at, moves in axes])
        moved = np.concatenate([moves.ravel() for _, moves in axes]) * ease[places]
        lengths = [np.full(math.prod(moves.shape[:-1]), moves.shape[-1]) for _, moves in axes]
        starts = np.cumsum(np.concatenate([[0], *lengths]))
        stored = np.nan_to_num(moved, posinf=0, neginf=0), places, starts
        return sparse.csc_array(stored, shape=(len(v), len(starts) - 1))

    def _primal(self, cone: Cone, V: Matrix) -> Matrix:
        return from_dual(cone, V) if self.dual else V


def _signs(cone: Cone, dual: bool) -> Any:
    if cone.kind == "psd":
        return np.equal(*triangle(cone))
    if cone.kind == "exp":
        return (-1, 0, 1) if dual else (0, 1, 1)
    if cone.kind == "power":
        return np.arange(cone.size) < cone.size - 1
    return (np.arange(cone.size) == 0) * (cone.kind != "zero")


def _nearest(V: Matrix, *candidates: Any) -> Matrix:
    """Return, for each line, the candidate that changes it least."""
    points = np.array(candidates).mT
    distances = np.nan_to_num(abs(points - V).sum(axis=2), nan=np.inf, posinf=np.inf)
    return points[distances.argmin(axis=0), np.arange(len(V))]


def _soc_inward(cone: Cone, V: Matrix, least: float) -> Matrix:
    t, x = V[:, :1], V[:, 1:] * (V[:, :1] > 0)
    length = np.linalg.norm(x, axis=1, keepdims=True) * (1 + least * (1 + np.log2(cone.size)))
    return np.hstack([np.maximum(t, length), x])


def _psd_inward(cone: Cone, V: Matrix, least: float) -> Matrix:
    M, lengths = unit_diagonal(matrices(cone, V))
    present: Mask = lengths > 0
    values, vectors = np.linalg.eigh(np.nan_to_num(M) * present[:, None] * present[:, :, None])
    lift = np.maximum(least * M.shape[1] * values[:, -1:] - values, 0)
    M = (M + (vectors * lift[:, None]) @ vectors.mT) * lengths[:, None] * lengths[:, :, None]
    return M[:, *triangle(cone)]


def _exp_inward(_: Cone, V: Matrix, least: float) -> Matrix:
    x, y, z = V.T
    face = np.minimum(x, 0), 0 * y, z
    y = np.where(y > 0, y, np.nan)
    room = least * (1 + abs(np.nan_to_num(np.log(z), neginf=0)) + abs(np.log(y)) + abs(x / y))
    raised = x, y, np.where(z > 0, np.maximum(z, y * np.exp(x / y + room)), np.nan)
    lowered = np.minimum(x, y * (np.log(z / y) - room)), y, z
    return _nearest(V, face, raised, lowered)


def _power_inward(cone: Cone, V: Matrix, least: float) -> Matrix:
    a, x, z = np.array(cone.powers), V[:, :-1], V[:, -1]
    logs = np.log(x / abs(z)[:, None])
    short = least * (1 + abs(logs).sum(axis=1)) - logs @ a  # in the logarithm of the mean
    candidates = [[*x.T, np.nan_to_num(z * np.exp(-short))]]
    for j in range(len(a)):
        candidates.append([*x.T[:j], x[:, j] * np.exp(short / a[j]), *x.T[j + 1 :], z])
    return _nearest(V, *candidates)


# A point may move along its own ray freely, across the boundary by its distance d from it, and
# along the boundary by √d. Each function returns such axes as (entries, moves).
def _soc_axes(cone: Cone, V: Matrix) -> list[tuple[Index, Matrix]]:
    t, x, every = V[:, :1], V[:, 1:], np.arange(cone.size)
    length = np.linalg.norm(x, axis=1, keepdims=True)
    along = np.sqrt((t - length) * (t + length))
    slopes = np.nan_to_num(x / length)
    tangents = along[:, None] * np.stack([slopes, np.ones(x.shape)], axis=2)
    pairs = np.column_stack([0 * every[1:], every[1:]])
    return [(every[None], V[:, None]), (every[None, :1], (t - length)[:, None]), (pairs, tangents)]


def _psd_axes(cone: Cone, V: Matrix) -> list[tuple[Index, Matrix]]:
    (M, lengths), (i, j) = unit_diagonal(matrices(cone, V)), triangle(cone)
    values, vectors = np.linalg.eigh(M)
    F = (lengths[:, :, None] * vectors * np.sqrt(values.clip(0))[:, None]).mT  # the matrix is FᵀF
    moves = F[:, i][:, :, i] * F[:, j][:, :, j] + F[:, j][:, :, i] * F[:, i][:, :, j]
    return [(np.arange(cone.size)[None], moves / 2)]


def _exp_axes(_: Cone, V: Matrix) -> list[tuple[Index, Matrix]]:
    x, y, z = V.T
    logarithm, zero = np.where(y > 0, np.log(z / y), 0), 0 * x
    across = y * logarithm - x
    along = np.where(y > 0, np.sqrt(across / y).clip(max=1), 1)
    moves = [
        V.T,
        [across, zero, zero],
        along * [y * (logarithm - 1), y, zero],
        along * [y, zero, z],
    ]
    return [(np.arange(3)[None], np.moveaxis(np.array(moves), 2, 0))]


def _power_axes(cone: Cone, V: Matrix) -> list[tuple[Index, Matrix]]:
    a, x, z = np.array(cone.powers), V[:, :-1], V[:, -1]
    mean = (x**a).prod(axis=1)
    along = np.sqrt(np.nan_to_num(1 - abs(z) / mean, nan=1))
    moves = np.zeros((len(V), cone.size + 1, cone.size))
    moves[:, np.arange(len(a)), np.arange(len(a))] = along[:, None] * x
    moves[:, : len(a), -1] = np.outer(along * z, a)
    moves[:, -2, -1], moves[:, -1] = mean - abs(z), V
    return [(np.arange(cone.size)[None], moves)]


_INWARD = {"soc": _soc_inward, "psd": _psd_inward, "exp": _exp_inward, "power": _power_inward}
_AXES = {"soc": _soc_axes, "psd": _psd_axes, "exp": _exp_axes, "power": _power_axes}
