"""A product of cones, in Clarabel's layout, and a near point of it or of its dual."""

import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from svmopt.base.arrays import Index, Mask, Matrix, Vector


class Cone(NamedTuple):
    """One cone. A "zero" or "nonneg" one has a single row."""

    kind: str  # also "soc", "psd", "exp" and "power"
    size: int = 1
    powers: tuple[float, ...] = ()  # for Π xⱼ^powerⱼ ≥ |z|, where z comes last


def block_of(cones: list[Cone]) -> Index:
    """Return, for each row, the place of its cone."""
    return np.repeat(np.arange(len(cones)), [cone.size for cone in cones])


def among(cones: list[Cone], rows: Mask) -> list[Cone]:
    """Return the cones whose rows are chosen."""
    return [cones[k] for k in np.unique(block_of(cones)[rows])]


@np.errstate(all="ignore")
def projected(cones: list[Cone], v: Vector, *, dual: bool = False) -> Vector:
    """Return a point of the cones, or of their duals, near v; v itself if it is one."""
    alike, start, near = defaultdict(list), 0, np.array(v)
    for cone in cones:
        alike[cone].append(start)
        start += cone.size
    for cone, starts in alike.items():
        rows = np.add.outer(starts, np.arange(cone.size))
        near[rows] = _PROJECTIONS[cone.kind](v[rows], cone, dual)
    return near


def _second_order(V: Matrix, *_: Any) -> Matrix:
    t, length = V[:, :1], np.linalg.norm(V[:, 1:], axis=1, keepdims=True)
    edge = np.maximum(t + length, 0) / 2 * np.hstack([t**0, V[:, 1:] / np.where(length, length, 1)])
    return np.where(length <= t, V, edge)


def _semidefinite(V: Matrix, cone: Cone, _: bool) -> Matrix:
    n = math.isqrt(2 * cone.size)
    i, j = np.tril_indices(n)  # the upper triangle by columns, with √2 off the diagonal
    weight, M = np.where(i == j, 1, math.sqrt(2)), np.zeros((len(V), n, n))
    M[:, i, j] = V / weight
    values, vectors = np.linalg.eigh(M)
    return V - weight * ((vectors * np.minimum(values, 0)[:, None]) @ vectors.mT)[:, i, j]


def _exponential(V: Matrix, cone: Cone, dual: bool) -> Matrix:
    """Meet y·exp(x/y) ≤ z. The dual cone is the same in (u − v, −u, w)."""
    if dual:
        u, v, w = V.T
        same = np.column_stack([u - v, -u, w])
        near = _exponential(same, cone, False)
        x, y, z = near.T
        return np.where((near == same).all(axis=1)[:, None], V, np.column_stack([-y, -y - x, z]))
    x, y, z = V.T
    positive = np.where(y > 0, y, np.nan)
    raised = x, y, np.maximum(z, positive * np.exp(x / positive))
    lowered = np.minimum(x, positive * np.log(z / positive)), y, z
    return _nearest(V, [np.minimum(x, 0), 0 * y, np.maximum(z, 0)], raised, lowered)


def _power(V: Matrix, cone: Cone, dual: bool) -> Matrix:
    """Meet Π xⱼ^aⱼ ≥ |z|. The dual cone is the same in xⱼ/aⱼ."""
    a, z = np.array(cone.powers), V[:, -1]
    unit = a if dual else a**0
    x = np.maximum(V[:, :-1], 0)
    factors = (x / unit) ** a
    candidates = [[*x.T, np.clip(z, -factors.prod(axis=1), factors.prod(axis=1))]]
    for j in range(len(a)):
        needed = unit[j] * (abs(z) / np.delete(factors, j, axis=1).prod(axis=1)) ** (1 / a[j])
        candidates.append([*x.T[:j], np.maximum(x[:, j], needed), *x.T[j + 1 :], z])
    return _nearest(V, *candidates)


def _nearest(V: Matrix, *candidates: Any) -> Matrix:
    points = np.array(candidates).mT
    distances = np.nan_to_num(abs(points - V).sum(axis=2), nan=np.inf, posinf=np.inf)
    return points[distances.argmin(axis=0), np.arange(len(V))]


_PROJECTIONS: dict[str, Any] = {
    "zero": lambda V, _, dual: V if dual else 0 * V,
    "nonneg": lambda V, *_: np.maximum(V, 0),
    "soc": _second_order,
    "psd": _semidefinite,
    "exp": _exponential,
    "power": _power,
}
