"""Repeated rows share one multiplier, whose bound is the sum of theirs.

That leaves SMO fewer rows, and spares it the flat directions in which copies trade their weight.
"""

from typing import NamedTuple

import numpy as np

from svmopt.base.arrays import Index, Vector
from svmopt.standard.form import Form


class Copies(NamedTuple):
    """Which multipliers are interchangeable."""

    first: Index  # for each multiplier, the earliest of its copies
    rank: Index  # how many of them come before it

    def merged(self, values: Vector) -> Vector:
        """Put the sum over each set of copies in its earliest place, and 0 in the others."""
        return np.asarray(np.bincount(self.first, values, len(values)), float)

    def shared(self, alpha: Vector, u: Vector) -> Vector:
        """Undo `merged`. Copies fill in order, which makes the fewest support vectors."""
        total = alpha[self.first]
        return np.where(
            total >= self.merged(u)[self.first], u, np.clip(total - self.rank * u, 0, u)
        )


def copies_in(form: Form, p: Vector) -> Copies | None:
    """Find the multipliers with the same row and the same hinge; None if there are no two."""
    X, count = form.gram.X, len(form.y)
    if form.curved or form.hard:
        return None
    shadow = X @ np.random.default_rng(0).normal(size=X.shape[1])  # brings equal rows together
    keys = np.array([form.y, p, form.u, form.group, shadow[form.row]])
    order = np.lexsort(keys)
    later = 1 + np.flatnonzero((keys[:, order[1:]] == keys[:, order[:-1]]).all(axis=0))
    differing = (X[form.row[order[later]]] != X[form.row[order[later - 1]]]).sum(axis=1)
    if not len(later := later[np.ravel(differing) == 0]):
        return None
    start = np.arange(count)
    start[later] = 0
    start, place = np.maximum.accumulate(start), np.argsort(order)
    return Copies(order[start][place], (np.arange(count) - start)[place])
