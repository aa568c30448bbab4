"""What the interior-point method does on one block of rows.

With aᵢ = yᵢ(φᵢ, group indicator) and z = (w, b), the method follows, as μ falls to 0,

    w = Σ αᵢyᵢφᵢ,   Σ_g yᵢαᵢ = Δ_g,   aᵢ·z + pᵢ + ridgeᵢαᵢ = sᵢ − ξᵢ,   αᵢsᵢ = μ,   (uᵢ − αᵢ)ξᵢ = μ.

Each function takes a block of X and its state, changes neither, and returns a new state and a small
summary, whose terms are added over the blocks or, if lists, joined. So a block can be anywhere, and
its work can be redone.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from svmopt.base.arrays import Index, Matrix, Rows, Vector
from svmopt.gram.weighted import weighted_gram

_NEGLIGIBLE = 1e-14  # of a multiplier's size: rounding, however near its row is to the margin
_PANEL = 256  # the fewest rows for which a matrix product runs at full speed


class Block(NamedTuple):
    """The present multipliers of some rows.

    `x` has a line for α and, if there is an upper bound, one for u − α. `z` has their partners s
    and ξ.
    """

    row: Index
    y: Vector
    p: Vector
    u: Vector
    group: Index
    ridge: Vector
    x: Matrix
    z: Matrix
    residual: Any = None  # aᵢ·z + pᵢ + ridgeᵢαᵢ
    give: Any = None  # how far αᵢ yields to a change in its margin
    dx: Any = None
    dz: Any = None


class Frame(NamedTuple):
    """What all blocks share."""

    centre: Vector | None
    groups: int
    floor: float  # the least curvature of a row, which keeps the system solvable


def _centred(X: Rows, frame: Frame) -> Rows:
    return X if frame.centre is None else X - frame.centre


def _margins(X: Rows, block: Block, z: Vector) -> Vector:
    """Return aᵢ·z."""
    d = X.shape[1]
    return block.y * ((X @ z[:d])[block.row] + np.append(z[d:], 0)[block.group])


def _gather(X: Rows, block: Block, frame: Frame, *coefs: Vector) -> Matrix:
    """Return Σ coefᵢ·(φᵢ, group indicator) for each of several coefs."""
    by_row = np.array([np.bincount(block.row, coef, X.shape[0]) for coef in coefs], float)
    # On a dense X, `@` would hold the interpreter's lock for so small a result.
    sums = by_row @ X if sparse.issparse(X) else np.dot(by_row, X)
    if frame.groups == 1:
        return np.column_stack([sums, by_row.sum(axis=1)])
    by_group = [np.bincount(block.group, coef, 2)[: frame.groups] for coef in coefs]
    return np.column_stack([sums, by_group])


def _net(values: Matrix) -> Vector:
    """Return the line for α less any line for u − α."""
    return values[0] - values[1] if len(values) > 1 else values[0]


def start(X: Rows, rows: Any, most: float, slack: float, bounded: bool) -> tuple[Block, Any]:
    """Return the state of a block's present rows, well inside the bounds, and its size.

    `rows` holds y, p, u, the group and the ridge, each with a line for each copy of the rows.
    """
    shape = np.broadcast_shapes(*map(np.shape, rows), (1, X.shape[0]))
    present = np.broadcast_to(rows[2] > 0, shape)
    place = np.flatnonzero(present)
    y, p, u, group, ridge = (
        values[present] if np.ndim(values) else np.broadcast_to(values, len(place))
        for values in rows
    )
    alpha = np.minimum(np.minimum(u / 2, 1 / (4 * ridge)), most)
    x = np.array([alpha, u - alpha] if bounded else [alpha])
    return Block(place % X.shape[0], y, p, u, group, ridge, x, slack * alpha / x), (x.size,)


def assemble(X: Rows, block: Block, frame: Frame, t: float, z: Vector) -> tuple[Block, Any]:
    """Take the last step, of length t; return the block's share of the system and of the gap."""
    X = _centred(X, frame)
    if block.dx is not None:
        block = block._replace(x=block.x + t * block.dx, z=block.z + t * block.dz, dx=None, dz=None)
    alpha = block.x[0]
    residual = _margins(X, block, z) + block.p + block.ridge * alpha
    give = 1 / ((block.z / block.x).sum(axis=0) + block.ridge + frame.floor)
    by_group = (give * (block.group == g) for g in range(frame.groups))
    sums = _gather(X, block, frame, block.y * alpha, -block.y * give * residual, *by_group)
    n, d = X.shape
    panel = max(2 * n // d, _PANEL)  # no larger than a block's x, so it is in cache
    M = weighted_gram(X, np.bincount(block.row, give, n).astype(float), panel)
    linear = np.einsum("i,i", alpha, block.p + block.ridge * alpha / 2)
    infeasibility = np.einsum("i,i", alpha, abs(residual - _net(block.z)))
    scalars = np.array([np.einsum("ki,ki", block.x, block.z), linear, infeasibility, alpha.sum()])
    return block._replace(residual=residual, give=give), (M, sums, scalars)


def _direction(X: Rows, block: Block, dz: Vector, aim: Any) -> tuple[Block, float]:
    """Return Newton's step for products x·z of `aim`·x, and the inverse of its greatest length."""
    force = -block.residual - _margins(X, block, dz)
    d_alpha = block.give * (force if aim is None else force + _net(aim))
    dx = np.array([d_alpha, -d_alpha][: len(block.x)])
    rate = dx / block.x
    z_rate = -1 - rate if aim is None else aim / block.z - 1 - rate
    steepest = -min(rate.min(initial=0), z_rate.min(initial=0))
    return block._replace(dx=dx, dz=z_rate * block.z), steepest


def predict(X: Rows, block: Block, frame: Frame, dz: Vector) -> tuple[Block, Any]:
    """Aim at μ = 0; return how far that can go, and the two parts of the corrector's right side."""
    X = _centred(X, frame)
    block, steepest = _direction(X, block, dz, None)
    second, signed = block.dx * block.dz, block.y * block.give
    sums = _gather(X, block, frame, signed * _net(1 / block.x), signed * _net(second / block.x))
    return block, ([steepest], second.sum(), sums)


def correct(X: Rows, block: Block, frame: Frame, dz: Vector, mu: float) -> tuple[Block, Any]:
    """Aim at μ, allowing for the predictor's second-order term."""
    aim = (mu - block.dx * block.dz) / block.x
    block, steepest = _direction(_centred(X, frame), block, dz, aim)
    return block, ([steepest],)


def multipliers(_: Rows, block: Block, units: tuple[float, float] | None) -> tuple[Block, Any]:
    """Return α, put on a bound wherever it is nearer to that than its row is to the margin.

    Nearness is in the `units` of a multiplier and of a margin; with none, α stays as it is.
    """
    x, alpha = block.x, block.x[0]
    if units:
        usual, margin = units
        size = np.minimum(usual, block.u if len(x) > 1 else margin / block.ridge)
        near = x / size < np.maximum(block.z / margin, _NEGLIGIBLE)
        alpha = np.where(near[0] & (x[0] <= x[-1]), 0, alpha)
        alpha = np.where(near[-1] & (x[-1] < x[0]), block.u, alpha)
    return block, ([alpha],)
