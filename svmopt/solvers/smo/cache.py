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
_FILL_WORK = 2  # writing many rows at once, over computing them
_PANEL = 512  # rows filled at a time, as a variant's Gram matrix needs as much memory again
_TURNS = 64  # in which a triangle's lines are dealt out, so that threads get equal work
_LEAST_WORK = 1e-9  # stands in for the cost of sparse rows with no entries


class RowCache:
    """K[i, active] for some active i. Once full it stays as it is.

    A sweep visits its rows in a cycle, and evicting the oldest would drop each just before its
    turn.
    """

    def __init__(self, state: State, active: Index, memory: NDArray[np.float32]) -> None:
        self.state, self.active, self.work = state, active, 0.0
        self.rough, self.error = False, 0.0  # whether float32 did for the last step; its errors
        self._regret = 0.0  # the work that `product` would have saved by reading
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

    def product(self, among: Index, d: Vector) -> Vector:
        """Return about K[among, among] @ d. Both vectors have a place for each active row.

        The rows are cached once computing has cost more than that would. As K is symmetric, half
        of each is then read.
        """
        state, n, gram = self.state, len(self.active), self.state.signed.gram
        rough, new = math.isfinite(gram.roughness), among[self._slot[among] < 0]
        reading = _READ_WORK * len(among) * n / 2
        computing = gram.product_work(len(among), len(among))
        self._regret += computing - reading
        filling = _FILL_WORK * self.least_patience * gram.product_work(n, 1) * len(new)
        if rough and self._regret > filling and len(new) <= len(self._rows) - self._used:
            self._fill(new)
            self.work += reading
            return self._read(among, d)
        product, these = np.zeros(n), self.active[among]
        product[among] = state.effect(these, d[among], these, rough=rough)
        self.work += computing
        return product

    def _read(self, among: Index, d: Vector) -> Vector:
        unit, n = abs(d).max(), len(self.active)
        single = (d / unit).astype(np.float32)
        rows = among[np.argsort(np.arange(len(among)) % _TURNS, kind="stable")]

        def task(part: slice) -> NDArray[np.float32]:
            sums = np.zeros(n, np.float32)
            _add_symmetric(self._rows, self._slot, rows[part], single, sums)
            return sums

        return unit * np.sum(in_parts(task, len(rows), _READ_WORK * n / 2), axis=0, dtype=float)

    def _fill(self, new: Index) -> None:
        signed, new = self.state.signed, new[: len(self._rows) - self._used]
        for start in range(0, len(new), _PANEL):
            some, columns, first = new[start : start + _PANEL], signed.row[self.active], self._used
            self._used += len(some)
            signed.gram.fill_roughly(columns[some], columns, self._rows[first : self._used])
            self._slot[some] = np.arange(first, self._used)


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


@cached_njit(nogil=True, fastmath={"reassoc", "contract"}, _nrt=False)
def _add_symmetric(rows: Matrix, slots: Index, among: Index, d: Vector, sums: Vector) -> None:
    """Add to sums what some lines of K's lower triangle, and their mirror images, do to d."""
    for i in among:
        row, own = rows[slots[i]], d[i]
        total = row[i] * own
        for j in range(np.uint64(i)):
            total += row[j] * d[j]
            sums[j] += row[j] * own
        sums[i] += total
