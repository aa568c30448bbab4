"""Compiled Gaussian and polynomial kernel values, for as many rows at a time as there are lanes.

Those rows are transposed into a panel, with a line per feature, that stays in the processor's
cache while the other rows pass by it one by one.
"""

from typing import Any, NamedTuple

import numpy as np

from svmopt.base.arrays import ROUNDING, Index, Matrix, Vector
from svmopt.base.compiling import cached_njit, inner_njit
from svmopt.gram.lanes import WIDEST, Lanes, exp, is_double, lanes_for, load, store, width_of

SPARE = WIDEST  # columns past the last row that `product` may write
RUN = 32  # features summed before their total is added, so that rounding grows slowly


class Points(NamedTuple):
    """Rows in CSR form. Dense rows hold every feature in order, and list no columns."""

    values: Vector
    columns: Any
    starts: Index
    norms: Vector  # ‖x‖²
    longest: int  # the most entries in one row


class Formula(NamedTuple):
    """A kernel, and how its points are stored."""

    gaussian: bool
    gamma: float
    coef0: float
    degree: int
    dense: bool
    differences: bool  # whether a Gaussian sums (xₖ − zₖ)², at twice the cost of x·z
    cancels: bool  # a Gaussian's ‖x‖² + ‖z‖² − 2x·z may lose many digits
    features: int
    rounding: float  # of a sum over one row's features
    floor: float  # times `rounding`: what gamma·x·z can lose to underflow


def scratch(f: Formula, X: Points) -> tuple[Vector, Index]:
    """Return a panel of zeros that starts a cache line, and a map of features to its lines."""
    width = lanes_for(X.values)
    memory = np.zeros((min(f.features, width * X.longest) + 4) * width, X.values.dtype)
    skip = -memory.ctypes.data % 64 // memory.itemsize
    return memory[skip:], np.zeros(0 if f.dense else f.features, np.int64)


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


@inner_njit(forceinline=True, _nrt=False)
def _kernel(f: Formula, panel: Vector, line: Index, Z: Points, j: int) -> tuple[Lanes, Lanes]:
    """Return k(x, zⱼ) for each row x of the panel, and an allowance for its rounding."""
    width = width_of(panel)
    total = zero = load(panel, width)
    for first in range(Z.starts[j], Z.starts[j + 1], RUN):
        entries = range(np.uint64(first), np.uint64(min(first + RUN, Z.starts[j + 1])))
        part, at = zero, (first - Z.starts[j] + 2) * width
        if not f.dense:
            for entry in entries:
                x = load(panel, (line[np.uint64(Z.columns[entry])] + 1) * width)
                part = part + x * Z.values[entry]
        elif f.differences:  # unlike ‖x‖² + ‖z‖² − 2x·z, they lose nothing to cancellation
            for entry in entries:
                difference = load(panel, at) - Z.values[entry]
                part, at = part + difference * difference, at + width
        else:
            for entry in entries:
                part, at = part + load(panel, at) * Z.values[entry], at + width
        total = total + part

    if f.gaussian:
        size = total
        if not f.differences:
            size = load(panel, 0) + Z.norms[j]
            total = max(size - 2.0 * total, 0.0)
        value = most = exp(total * -f.gamma)
        if f.cancels:  # the true value may be far above the computed one
            most = exp(max(total - size * f.rounding, 0.0) * -f.gamma)
        return value, most * (size * (f.gamma * f.rounding) + (ROUNDING + f.floor * f.rounding))

    base = total * f.gamma + f.coef0
    size = (load(panel, 0) + Z.norms[j]) * (abs(f.gamma) / 2) + (abs(f.coef0) + f.floor)  # ≥ |base|
    reach = max(base, 0.0 - base) + size * f.rounding  # ≥ the true |base|, even if it cancelled
    power, allowance = base, size * (f.degree * f.rounding)
    for _ in range(f.degree - 1):
        power, allowance = power * base, allowance * reach
    return power, allowance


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
    panel: Vector,
    line: Index,
) -> None:
    """Set out[k, j, i] to the kernel at X[rows[k, i]] and Z[columns[k, j]], or to its allowance.

    `out` must be C-contiguous, and of the points' precision. If `symmetric`, half is copied.
    """
    width, (count, n), m = width_of(X.values), rows.shape, columns.shape[1]
    spare = len(panel) - width  # the last line is no feature's
    for k in range(count):
        for start in range(0, n, width):
            these = rows[k][start : start + width]
            _transpose(f, X, these, panel, line)
            for j in range(start * symmetric, m):
                value, allowance = _kernel(f, panel, line, Z, columns[k, j])
                values = allowance if errors else value
                if len(these) == width:
                    store(out, (k * m + j) * n + start, values)
                else:
                    store(panel, spare, values)
                    for lane in range(len(these)):
                        out[k, j, start + lane] = panel[spare + lane]
            _erase(f, X, these, panel, line)
            for j in range(np.uint64(start + width), np.uint64(m * symmetric)):
                for i in range(np.uint64(start), np.uint64(start + width)):
                    out[k, i, j] = out[k, j, i]


@cached_njit(nogil=True, _nrt=False)
def product(
    f: Formula,
    X: Points,
    rows: Index,
    Z: Points,
    columns: Index,
    coef: Matrix,
    out: Matrix,
    panel: Vector,
    line: Index,
) -> None:
    """Write Σⱼ coef[k, j]·k(X[i], Z[columns[k, j]]) for each i in rows[k], and its allowance.

    They go into the two lines of out[k], which have SPARE more columns. Were an array returned,
    Numba would turn Ctrl-C into SystemError.
    """
    width = width_of(X.values)
    for k in range(len(rows)):
        for start in range(0, rows.shape[1], width):
            these = rows[k][start : start + width]
            _transpose(f, X, these, panel, line)
            total = lost = error = load(panel, width)
            for j in range(columns.shape[1]):
                if coef[k, j] == 0:
                    continue
                value, allowance = _kernel(f, panel, line, Z, columns[k, j])
                term = value * coef[k, j] - lost  # Kahan's sum: its error does not grow with j
                grown = total + term
                total, lost = grown, (grown - total) - term
                if is_double(panel):  # nothing is certified in float32
                    error = error + allowance * abs(coef[k, j])
            store(out, 2 * k * out.shape[2] + start, total)
            store(out, (2 * k + 1) * out.shape[2] + start, error)
            _erase(f, X, these, panel, line)
