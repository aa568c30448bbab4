"""Compiled kernel values, a tile at a time: as many rows as there are lanes, by a few columns.

Those rows are transposed into a panel, with a line per feature, that stays in the processor's
cache while the columns pass by. A tile's inner products or distances are computed once. Each step
of the kernel's formula then runs over the whole tile, on a stack of tiles.
"""

from typing import Any, NamedTuple

import numpy as np

from svmopt.base.arrays import ROUNDING, Index, Matrix, Vector
from svmopt.base.compiling import cached_njit, inner_njit
from svmopt.gram import formula
from svmopt.gram.formula import AFFINE, CONSTANT, GAUSSIAN, POWER, SIGMOID, SUM, TANH_ROUNDING
from svmopt.gram.lanes import WIDEST, Lanes, exp, is_double, lanes_for, load, store, tanh, width_of

SPARE = WIDEST  # columns past the last row that `product` may write
RUN = 32  # features summed before their total is added, so that rounding grows slowly
_COLUMNS = 16  # of a tile: an even number, and few enough for the stack to stay in the cache
# The tiles in `Scratch.tiles`. Each level of the stack has two: its values, then their allowances.
_INNER, _DISTANCE, _STACK = range(3)
_KIND, _LEVEL, _GAMMA, _COEF0, _DEGREE, _FLOOR = range(6)  # the columns of `Formula.steps`

_inlined = inner_njit(forceinline=True, _nrt=False)
_added, _multiplied, _raised = map(_inlined, (formula.added, formula.multiplied, formula.raised))


class Points(NamedTuple):
    """Rows in CSR form. Dense rows hold every feature in order, and list no columns."""

    values: Vector
    columns: Any
    starts: Index
    norms: Vector  # ‖x‖²
    longest: int  # the most entries in one row


class Formula(NamedTuple):
    """A kernel, and how its points are stored."""

    # A line for each `Operation`, with one more number. That, times `rounding`, is what its
    # gamma·x·z can lose to underflow.
    steps: Matrix
    levels: int  # of the stack
    dense: bool
    inner: bool  # whether a step other than a Gaussian needs x·z
    differences: bool  # whether a Gaussian sums (xₖ − zₖ)², at twice the cost of x·z
    cancels: bool  # a Gaussian's ‖x‖² + ‖z‖² − 2x·z may lose many digits
    features: int
    rounding: float  # of a sum over one row's features


class Scratch(NamedTuple):
    """The memory that one thread works in."""

    panel: Vector
    tiles: Vector
    line: Index  # the panel's line for each sparse feature
    chosen: Index  # the rows of Z that are the tile's columns
    weights: Vector  # their coefficients in a product


def scratch(f: Formula, X: Points) -> Scratch:
    """Return zeros, of which the panel and the tiles start a cache line."""
    width = lanes_for(X.values)
    tiles = (_STACK + 2 * f.levels) * _COLUMNS * width
    memory = np.zeros(tiles + (min(f.features, width * X.longest) + 3) * width, X.values.dtype)
    memory = memory[-memory.ctypes.data % 64 // memory.itemsize :]
    line, chosen = np.zeros(0 if f.dense else f.features, np.int64), np.zeros(_COLUMNS, np.int64)
    return Scratch(memory[tiles:], memory[:tiles], line, chosen, np.zeros(_COLUMNS, memory.dtype))


@inner_njit(_nrt=False)
def _transpose(f: Formula, X: Points, rows: Index, panel: Vector, line: Index) -> None:
    """Fill a panel. Line 0 holds the rows' norms, line 1 zeros, and line[k] + 1 feature k."""
    values, columns, starts, norms, _ = X
    lines, width = 0, width_of(panel)
    for lane in range(len(rows)):
        i = np.uint64(rows[lane])
        panel[lane] = norms[i]
        at = 2 * width + lane
        for entry in range(np.uint64(starts[i]), np.uint64(starts[i + np.uint64(1)])):
            if not f.dense:
                k = np.uint64(columns[entry])
                lines += line[k] == 0
                line[k] = line[k] if line[k] else lines
                at = (line[k] + 1) * width + lane
            panel[np.uint64(at)] = values[entry]
            at += width


@inner_njit(_nrt=False)
def _erase(f: Formula, X: Points, rows: Index, panel: Vector, line: Index) -> None:
    """Undo `_transpose` for sparse rows, in less time than clearing everything."""
    _, columns, starts, _, _ = X
    width = width_of(panel)
    for i in rows[: 0 if f.dense else len(rows)]:
        for entry in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            k = np.uint64(columns[entry])
            if line[k]:
                store(panel, (line[k] + 1) * width, load(panel, width))
                line[k] = 0


@_inlined
def _at(tiles: Vector, tile: int, j: int) -> int:
    """Return where column j of a tile starts."""
    return (tile * _COLUMNS + j) * width_of(tiles)


@_inlined
def _get(tiles: Vector, level: int, j: int) -> tuple[Lanes, Lanes]:
    """Return the values and allowances in column j of a level of the stack."""
    tile = _STACK + 2 * level
    return load(tiles, _at(tiles, tile, j)), load(tiles, _at(tiles, tile + 1, j))


@_inlined
def _put(tiles: Vector, level: int, j: int, result: tuple[Lanes, Lanes]) -> None:
    tile = _STACK + 2 * level
    store(tiles, _at(tiles, tile, j), result[0])
    if is_double(tiles):  # nothing is certified in float32, so its allowances are never computed
        store(tiles, _at(tiles, tile + 1, j), result[1])


@_inlined
def _sparse_sums(Z: Points, s: Scratch, count: int) -> None:
    """Fill the tile of x·z."""
    panel, tiles, line, chosen, _ = s
    width = width_of(panel)
    for j in range(count):
        total = zero = load(panel, width)
        end = Z.starts[chosen[j] + 1]
        for first in range(Z.starts[chosen[j]], end, RUN):
            part = zero
            for entry in range(np.uint64(first), np.uint64(min(first + RUN, end))):
                x = load(panel, (line[np.uint64(Z.columns[entry])] + 1) * width)
                part = part + x * Z.values[entry]
            total = total + part
        store(tiles, _at(tiles, _INNER, j), total)


@_inlined
def _dense_sums(Z: Points, s: Scratch, count: int, tile: int) -> None:
    """Fill the tile of x·z or that of ‖x − z‖². Two columns at once keep the multipliers busy."""
    panel, tiles, _, chosen, _ = s
    width, d = width_of(panel), Z.longest
    for first in range(0, d, RUN):
        for j in range(0, count, 2):
            left_row, right_row = chosen[j] * d, chosen[min(j + 1, count - 1)] * d
            left = right = load(panel, width)
            for k in range(first, min(first + RUN, d)):
                x = load(panel, (k + 2) * width)
                u, v = Z.values[np.uint64(left_row + k)], Z.values[np.uint64(right_row + k)]
                if tile == _INNER:
                    left, right = left + x * u, right + x * v
                else:
                    left, right = left + (x - u) * (x - u), right + (x - v) * (x - v)
            at = _at(tiles, tile, j)
            if first:
                left, right = load(tiles, at) + left, load(tiles, at + width) + right
            store(tiles, at, left)
            store(tiles, at + width, right)


@_inlined
def _norms(Z: Points, s: Scratch, j: int) -> Lanes:
    """Return ‖x‖² + ‖z‖² in column j."""
    return load(s.panel, 0) + Z.norms[np.uint64(s.chosen[j])]


@_inlined
def _gaussian(
    f: Formula, Z: Points, s: Scratch, j: int, gamma: float, floor: float
) -> tuple[Lanes, Lanes]:
    """Return exp(−gamma·‖x − z‖²) in column j, and its allowance."""
    if f.differences:  # unlike ‖x‖² + ‖z‖² − 2x·z, they lose nothing to cancellation
        size = distance = load(s.tiles, _at(s.tiles, _DISTANCE, j))
    else:
        size = _norms(Z, s, j)
        distance = max(size - 2.0 * load(s.tiles, _at(s.tiles, _INNER, j)), 0.0)
    value = most = exp(distance * -gamma)
    if f.cancels:  # the true value may be far above the computed one
        most = exp(max(distance - size * f.rounding, 0.0) * -gamma)
    return value, most * (size * (gamma * f.rounding) + (ROUNDING + floor * f.rounding))


@_inlined
def _affine(
    f: Formula, Z: Points, s: Scratch, j: int, gamma: float, coef0: float, floor: float
) -> tuple[Lanes, Lanes]:
    """Return gamma·x·z + coef0 in column j, and its allowance."""
    size = _norms(Z, s, j) * (abs(gamma) / 2) + (abs(coef0) + floor)  # at least the value's
    return load(s.tiles, _at(s.tiles, _INNER, j)) * gamma + coef0, size * f.rounding


@_inlined
def _tanh(a: Lanes, error: Lanes) -> tuple[Lanes, Lanes]:
    """Return tanh a, and its allowance. The slope of tanh at t is at most 1/(1 + t²)."""
    value, nearest = tanh(a), max(abs(a) - error, 0.0)
    return value, min(error / (nearest * nearest + 1.0), 2.0) + abs(value) * TANH_ROUNDING


@inner_njit(_nrt=False)
def _tile(f: Formula, Z: Points, s: Scratch, count: int) -> None:
    """Leave the kernel at the panel's rows and `count` chosen columns on level 0 of the stack."""
    if not f.dense:
        _sparse_sums(Z, s, count)
    elif f.inner or not f.differences:
        _dense_sums(Z, s, count, _INNER)
    if f.differences:
        _dense_sums(Z, s, count, _DISTANCE)

    tiles, zero = s.tiles, load(s.panel, width_of(s.panel))
    for k in range(len(f.steps)):
        kind, level, degree = (
            int(f.steps[k, _KIND]),
            int(f.steps[k, _LEVEL]),
            int(f.steps[k, _DEGREE]),
        )
        gamma, coef0, floor = f.steps[k, _GAMMA], f.steps[k, _COEF0], f.steps[k, _FLOOR]
        if kind == GAUSSIAN:
            for j in range(count):
                _put(tiles, level, j, _gaussian(f, Z, s, j, gamma, floor))
        elif kind == AFFINE:
            for j in range(count):
                _put(tiles, level, j, _affine(f, Z, s, j, gamma, coef0, floor))
        elif kind == SIGMOID:
            for j in range(count):
                _put(tiles, level, j, _tanh(*_affine(f, Z, s, j, gamma, coef0, floor)))
        elif kind == CONSTANT:
            for j in range(count):
                _put(tiles, level, j, (zero + coef0, zero))
        elif kind == POWER:
            for j in range(count):
                a, a_error = _get(tiles, level, j)
                _put(tiles, level, j, _raised(a, a_error, degree))
        else:
            for j in range(count):
                both = _get(tiles, level, j) + _get(tiles, level + 1, j)
                _put(tiles, level, j, _added(*both) if kind == SUM else _multiplied(*both))


@cached_njit(nogil=True, _nrt=False)
def block(
    f: Formula,
    X: Points,
    rows: Index,
    Z: Points,
    columns: Index,
    out: Matrix,
    errors: bool,
    symmetric: bool,
    s: Scratch,
) -> None:
    """Set out[k, j, i] to the kernel at X[rows[k, i]] and Z[columns[k, j]], or to its allowance.

    `out` must be C-contiguous, and of the points' precision. If `symmetric`, half is copied.
    """
    width, (count, n), m = width_of(X.values), rows.shape, columns.shape[1]
    panel, tiles, line, chosen, _ = s
    for k in range(count):
        for start in range(0, n, width):
            these = rows[k][start : start + width]
            _transpose(f, X, these, panel, line)
            for first in range(start * symmetric, m, _COLUMNS):
                taken = min(_COLUMNS, m - first)
                for j in range(taken):
                    chosen[j] = columns[k, first + j]
                _tile(f, Z, s, taken)
                for j in range(taken):
                    at = _at(tiles, _STACK + errors, j)
                    if len(these) == width:
                        store(out, (k * m + first + j) * n + start, load(tiles, at))
                    else:
                        for lane in range(len(these)):
                            out[k, first + j, start + lane] = tiles[at + lane]
            _erase(f, X, these, panel, line)
            for j in range(np.uint64(start + width), np.uint64(m * symmetric)):
                for i in range(np.uint64(start), np.uint64(start + width)):
                    out[k, i, j] = out[k, j, i]


@_inlined
def _kahan(total: Lanes, term: Lanes) -> tuple[Lanes, Lanes]:
    """Return total + term, and the excess that the next term makes up for: Kahan's sum."""
    grown = total + term
    return grown, (grown - total) - term


@cached_njit(nogil=True, _nrt=False)
def product(
    f: Formula,
    X: Points,
    rows: Index,
    Z: Points,
    columns: Index,
    coef: Matrix,
    out: Matrix,
    s: Scratch,
) -> None:
    """Write Σⱼ coef[k, j]·k(X[i], Z[columns[k, j]]) for each i in rows[k], and its allowance.

    They go into the two lines of out[k], which have SPARE more columns. Were an array returned,
    Numba would turn Ctrl-C into SystemError.
    """
    width, m = width_of(X.values), columns.shape[1]
    panel, tiles, line, chosen, weights = s
    for k in range(len(rows)):
        for start in range(0, rows.shape[1], width):
            these = rows[k][start : start + width]
            _transpose(f, X, these, panel, line)
            total = lost = error = zero = load(panel, width)
            j = 0
            while j < m:
                taken = 0
                while j < m and taken < _COLUMNS:  # the next columns whose coef is not 0
                    chosen[taken], weights[taken] = columns[k, j], coef[k, j]
                    taken, j = taken + (coef[k, j] != 0), j + 1
                _tile(f, Z, s, taken)
                if is_double(tiles):
                    for i in range(taken):
                        value, allowance = _get(tiles, 0, i)
                        total, lost = _kahan(total, value * weights[i] - lost)
                        error = error + allowance * abs(weights[i])
                else:  # with no allowance to keep, one tile's terms are simply added
                    part = zero
                    for i in range(taken):
                        part = part + _get(tiles, 0, i)[0] * weights[i]
                    total, lost = _kahan(total, part - lost)
            store(out, 2 * k * out.shape[2] + start, total)
            store(out, (2 * k + 1) * out.shape[2] + start, error)
            _erase(f, X, these, panel, line)
