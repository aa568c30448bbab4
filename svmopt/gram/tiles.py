"""Compiled Gaussian and polynomial kernel values, for WIDTH rows at a time.

WIDTH rows are transposed into a panel, with a line per feature, that stays in the processor's
cache while the other rows pass by it one by one.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from svmopt.arrays import ROUNDING, Index, Matrix, Vector
from svmopt.gram.lanes import WIDTH, Lanes, exp, fill, load, store

RUN = 32  # features summed before their total is added, so that rounding grows slowly


class Points(NamedTuple):
    """Rows in CSR form. Dense rows hold every feature in order, and list no columns."""

    values: Vector
    columns: Any
    starts: Index
    norms: Vector  # ‖x‖²


class Formula(NamedTuple):
    """A kernel, and how its points are stored."""

    gaussian: bool
    gamma: float
    coef0: float
    degree: int
    dense: bool
    features: int
    rounding: float  # of a sum over one row's features


@njit
def _panel(X: Points, rows: Index, is_dense: bool, line: Index) -> Vector:
    """Transpose the rows. Line 0 holds their norms, line 1 zeros, and line[k] + 1 feature k."""
    lines = 0
    if is_dense:
        lines = len(line)
    else:
        for i in rows:
            for entry in range(X.starts[i], X.starts[i + 1]):
                if line[X.columns[entry]] == 0:
                    lines += 1
                    line[X.columns[entry]] = lines
    memory = np.zeros((lines + 2) * WIDTH + 8)
    panel = memory[8 - np.int64(memory.ctypes.data) // 8 % 8 :]  # starts on a cache line
    for lane, i in enumerate(rows):
        panel[lane] = X.norms[i]
        for entry in range(X.starts[i], X.starts[i + 1]):
            k = entry - X.starts[i] + 1 if is_dense else line[X.columns[entry]]
            panel[(k + 1) * WIDTH + lane] = X.values[entry]
    return panel


@njit
def _release(X: Points, rows: Index, is_dense: bool, line: Index) -> None:
    """Undo what `_panel` wrote to `line`, in less time than clearing all of it."""
    if not is_dense:
        for i in rows:
            for entry in range(X.starts[i], X.starts[i + 1]):
                line[X.columns[entry]] = 0


@njit(forceinline=True, _nrt=False)
def _kernel(f: Formula, panel: Vector, line: Index, Z: Points, j: int) -> tuple[Lanes, Lanes]:
    """Return k(x, zⱼ) for each row x of the panel, and an allowance for its rounding."""
    total = fill(0.0)
    for first in range(Z.starts[j], Z.starts[j + 1], RUN):
        entries = range(np.uint64(first), np.uint64(min(first + RUN, Z.starts[j + 1])))
        part, at = fill(0.0), (first - Z.starts[j] + 2) * WIDTH
        if not f.dense:
            for entry in entries:
                x = load(panel, (line[np.uint64(Z.columns[entry])] + 1) * WIDTH)
                part = part + x * Z.values[entry]
        elif f.gaussian:  # differences, unlike ‖x‖² + ‖z‖² − 2x·z, lose nothing to cancellation
            for entry in entries:
                difference = load(panel, at) - Z.values[entry]
                part, at = part + difference * difference, at + WIDTH
        else:
            for entry in entries:
                part, at = part + load(panel, at) * Z.values[entry], at + WIDTH
        total = total + part

    if f.gaussian:
        size = total
        if not f.dense:
            size = load(panel, 0) + Z.norms[j]
            total = max(size - 2.0 * total, 0.0)
        value = exp(total * -f.gamma)
        return value, value * (size * (f.gamma * f.rounding) + ROUNDING)

    base, power = total * f.gamma + f.coef0, fill(1.0)
    for _ in range(f.degree - 1):
        power = power * base
    size = (load(panel, 0) + Z.norms[j]) * (abs(f.gamma) / 2) + abs(f.coef0)  # at least |base|
    return power * base, max(power, 0.0 - power) * size * (f.degree * f.rounding)


@njit(cache=True, nogil=True)
def block(f: Formula, X: Points, rows: Index, Z: Points, columns: Index, out: Matrix) -> None:
    """Set out[j, i] to the kernel's value at X[rows[i]] and Z[columns[j]]."""
    line, spare = np.zeros(f.features, np.int64), np.empty(WIDTH)
    for start in range(0, len(rows), WIDTH):
        these = rows[start : start + WIDTH]
        panel = _panel(X, these, f.dense, line)
        for j in range(len(columns)):
            store(spare, 0, _kernel(f, panel, line, Z, columns[j])[0])
            target = out[j, start:]
            for lane in range(len(these)):
                target[lane] = spare[lane]
        _release(X, these, f.dense, line)


@njit(cache=True, nogil=True)
def product(
    f: Formula, X: Points, rows: Index, Z: Points, columns: Index, coef: Vector
) -> tuple[Vector, Vector]:
    """Return Σⱼ coef[j]·k(X[i], Z[columns[j]]) for each i in rows, and its rounding allowance."""
    line = np.zeros(f.features, np.int64)
    sums, errors = np.empty(len(rows) + WIDTH), np.empty(len(rows) + WIDTH)
    for start in range(0, len(rows), WIDTH):
        these = rows[start : start + WIDTH]
        panel = _panel(X, these, f.dense, line)
        total, lost, error = fill(0.0), fill(0.0), fill(0.0)
        for j in range(len(columns)):
            value, allowance = _kernel(f, panel, line, Z, columns[j])
            term = value * coef[j] - lost  # Kahan's sum: its error does not grow with the terms
            grown = total + term
            total, lost = grown, (grown - total) - term
            error = error + allowance * abs(coef[j])
        store(sums, start, total)
        store(errors, start, error)
        _release(X, these, f.dense, line)
    return sums[: len(rows)], errors[: len(rows)]
