"""A product of cones, in Clarabel's order, and how deep a point lies in each.

    zero    0                       soc    t ≥ ‖x‖, as (t, x)
    nonneg  s ≥ 0                   exp    y·exp(x/y) ≤ z, as (x, y, z)
    power   Π xⱼ^aⱼ ≥ |z|, as (x, z)    psd    a matrix's upper triangle, by columns

The inner product is plain zᵀs, so a dual matrix's entries off the diagonal count twice.
"""

import functools
import itertools
import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from svmopt.base.arrays import Index, Mask, Matrix, Vector


class Cone(NamedTuple):
    """One cone. A "zero" or "nonneg" one has a single row."""

    kind: str
    size: int = 1
    powers: tuple[float, ...] = ()  # the last stands for exactly 1 less the others


def block_of(cones: list[Cone]) -> Index:
    """Return, for each row, the place of its cone."""
    return np.repeat(np.arange(len(cones)), [cone.size for cone in cones])


def among(cones: list[Cone], rows: Mask) -> list[Cone]:
    """Return the cones whose rows are chosen."""
    return [cones[k] for k in np.unique(block_of(cones)[rows])]


def grouped(cones: list[Cone]) -> dict[Cone, Index]:
    """Return, for each cone that occurs, a matrix with the rows of one occurrence on each line."""
    starts, start = defaultdict(list), 0
    for cone, run in itertools.groupby(cones):
        stop = start + cone.size * len(list(run))
        starts[cone].append(np.arange(start, stop, cone.size))
        start = stop
    return {c: np.add.outer(np.concatenate(at), np.arange(c.size)) for c, at in starts.items()}


def of_kind(cones: list[Cone], kind: str) -> Mask:
    """Return which rows belong to a cone of one kind."""
    return np.array([cone.kind == kind for cone in cones], bool)[block_of(cones)]


def largest_in_cone(cones: list[Cone], values: Vector) -> Vector:
    """Return, for each row, the largest of some magnitudes over its cone's rows."""
    largest, block = np.zeros(len(cones)), block_of(cones)
    np.maximum.at(largest, block, values)
    return largest[block]


@functools.cache
def triangle(cone: Cone) -> tuple[Index, ...]:
    """Return the place in its matrix of each of a semidefinite cone's rows."""
    return np.tril_indices(math.isqrt(2 * cone.size))


def matrices(cone: Cone, V: Matrix) -> Matrix:
    """Return the symmetric matrix for each line of V."""
    i, j = triangle(cone)
    M = np.zeros((len(V), i[-1] + 1, i[-1] + 1))
    M[:, i, j] = M[:, j, i] = V
    return M


def off_diagonal(cones: list[Cone]) -> Mask:
    """Return which rows are a semidefinite matrix's entries off its diagonal."""
    groups = grouped(cones)
    found = np.zeros(sum(rows.size for rows in groups.values()), bool)
    for cone, rows in groups.items():
        if cone.kind == "psd":
            found[rows] = np.not_equal(*triangle(cone))
    return found


def from_dual(cone: Cone, V: Matrix) -> Matrix:
    """Map the dual cone onto the cone itself, linearly, along V's last axis."""
    if cone.kind == "exp":
        u, v, w = np.moveaxis(V, -1, 0)
        return np.stack([u - v, -u, w], axis=-1)
    return V / _dual_factors(cone)


def to_dual(cone: Cone, V: Matrix) -> Matrix:
    """Undo `from_dual`."""
    if cone.kind == "exp":
        x, y, z = np.moveaxis(V, -1, 0)
        return np.stack([-y, -y - x, z], axis=-1)
    return V * _dual_factors(cone)


def _dual_factors(cone: Cone) -> Vector:
    if cone.kind == "psd":
        return np.where(np.equal(*triangle(cone)), 1.0, 2.0)
    return np.append(cone.powers, 1) if cone.kind == "power" else np.ones(cone.size)


def unit_diagonal(M: Matrix) -> tuple[Matrix, Matrix]:
    """Return each matrix scaled to a unit diagonal, and the scales. A diagonal 0 is left alone."""
    lengths = np.sqrt(abs(np.diagonal(M, axis1=-2, axis2=-1)))
    safe = np.where(lengths > 0, lengths, 1)
    return M / safe[..., :, None] / safe[..., None, :], lengths


@np.errstate(all="ignore")
def depth(cone: Cone, V: Matrix) -> Vector:
    """Return how far inside a curved cone each line of V lies; outside it is negative or NaN.

    The unit is such that rounding V, and the arithmetic here, change it by less than 8ε.
    """
    if cone.kind == "soc":
        room = 1 - np.linalg.norm(V[:, 1:] / V[:, :1], axis=1)
        return np.where(V[:, 0] > 0, room / (1 + math.log2(cone.size)), np.nan)
    if cone.kind == "psd":
        M = unit_diagonal(matrices(cone, V))[0]
        finite = np.isfinite(M).all(axis=(1, 2), keepdims=True)
        values = np.linalg.eigvalsh(np.where(finite, M, 0))
        return values[:, 0] / (M.shape[1] * abs(values).max(axis=1))
    if cone.kind == "exp":
        x, y, z = V.T
        terms = np.column_stack([np.log(z), -np.log(y), -x / y])
        return terms.sum(axis=1) / (1 + abs(terms).sum(axis=1))
    logs = np.log(V[:, :-1] / abs(V[:, -1:]))
    room = logs @ cone.powers / (1 + abs(logs).sum(axis=1))
    return np.where((V[:, -1] == 0) & (V[:, :-1] >= 0).all(axis=1), 1, room)
