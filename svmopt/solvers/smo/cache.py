"""A bounded cache of kernel rows, for the multipliers that move again and again.

Rows are kept in float32, and over the active multipliers alone.
"""

import math

import numpy as np
from numpy.typing import NDArray

from svmopt.base.arrays import Index, Matrix, Vector
from svmopt.base.compiling import cached_njit
from svmopt.base.threads import in_parts
from svmopt.solvers.smo.state import ERROR_SHARE, State

_WRITE_WORK = 600  # the same for writing one to fresh memory
_READ_WORK = 8  # multiplications that take as long as reading one cached value
_LEAST_WORK = 1e-9  # stands in for the cost of sparse rows with no entries


class RowCache:
    """K[i, active] for some active i. Once full it stays as it is.

    A sweep visits its rows in a cycle, and evicting the oldest would drop each just before its
    turn.
    """

    def __init__(self, state: State, active: Index, memory: NDArray[np.float32]) -> None:
        self.state, self.active, self.work = state, active, 0.0
        self.rough, self.error = False, 0.0  # whether float32 did for the last step; its errors
        n = len(active)
        self._rows, self._used = memory[: len(memory) // n * n].reshape(-1, n), 0
        self._slot, self._moves = np.full(n, -1), np.zeros(n, int)
        # Most rows move a few times and stop. One is kept once recomputing has cost as much.
        work = max(state.signed.gram.product_work(1, 1), _LEAST_WORK)
        line = max(state.signed.gram.product_work(n, 1), _LEAST_WORK)
        self.least_patience = 1 + n * state.signed.fill_work / line
        self.patience = self.least_patience + _WRITE_WORK / work

    def effect(self, moved: Index, step: Vector, accuracy: float) -> Vector:
        """Return K[active, active[moved]] @ step, to within `accuracy`."""
        error = self.state.rough_error(step)
        rough = self.rough = error < ERROR_SHARE * accuracy
        self._moves[moved] += 1
        if rough:
            self.error = math.hypot(self.error, error)
            self._fill(moved[(self._moves[moved] >= self.patience) & (self._slot[moved] < 0)])
        kept = rough & (self._slot[moved] >= 0)
        slots, steps, n = self._slot[moved[kept]], step[kept], len(self.active)
        effect = self.state.effect(self.active[moved[~kept]], step[~kept], self.active, rough=rough)
        if len(slots):
            in_parts(
                lambda part: _add_rows(self._rows, slots, steps, part.start, effect[part]),
                n,
                _READ_WORK * len(slots),
            )
        self.work += _READ_WORK * len(slots) * n
        self.work += self.state.signed.gram.product_work(n, len(moved) - len(slots))
        return effect

    def _fill(self, new: Index) -> None:
        signed, new = self.state.signed, new[: len(self._rows) - self._used]
        if len(new):
            columns, first = signed.row[self.active], self._used
            self._used += len(new)
            signed.gram.fill_roughly(columns[new], columns, self._rows[first : self._used])
            self._slot[new] = np.arange(first, self._used)


@cached_njit(nogil=True, fastmath={"contract"})
def _add_rows(rows: Matrix, slots: Index, steps: Vector, first: int, sums: Vector) -> None:
    """Add Σₖ steps[k]·rows[slots[k], first:] to sums, four rows at a time."""
    last = len(slots) - 1
    for k in range(0, len(slots), 4):
        a, b = rows[slots[k], first:], rows[slots[min(k + 1, last)], first:]
        c, d = rows[slots[min(k + 2, last)], first:], rows[slots[min(k + 3, last)], first:]
        p, q = steps[k], steps[k + 1] if k < last else 0.0
        r, s = steps[k + 2] if k + 1 < last else 0.0, steps[k + 3] if k + 2 < last else 0.0
        for j in range(len(sums)):
            sums[j] += p * a[j] + q * b[j] + r * c[j] + s * d[j]
