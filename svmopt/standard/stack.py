"""Many small standard forms at once, with hinges, ½‖w‖² and a kernel.

A matrix has a line for each problem. A vector has an entry for each multiplier, and holds for all.
"""

from dataclasses import dataclass

import numpy as np

from svmopt.base.arrays import Index, Matrix, Vector, exact_sums
from svmopt.base.lazy import cached_property
from svmopt.gram.stacked import StackedGram
from svmopt.standard.form import Form
from svmopt.standard.intercept import hinge_intercepts


@dataclass(frozen=True, eq=False)
class Stack:
    """Forms that differ in their rows, bounds and equalities alone. The fields are a `Form`'s."""

    gram: StackedGram
    y: Vector
    p: Vector
    u: Matrix  # 0 for a row that is absent, or pads a problem to the common size
    group: Index  # in rising order
    delta: Matrix
    p_error: Vector | float = 0.0

    @cached_property
    def members(self) -> list[slice]:
        """The multipliers of each group."""
        ends = np.bincount(self.group).cumsum().tolist()
        return list(map(slice, [0, *ends], ends))

    def net(self, alpha: Matrix) -> Matrix:
        """Return each row's coefficient in v(α)."""
        return (self.y * alpha).reshape(len(alpha), -1, self.gram.n).sum(axis=1)

    def by_multiplier(self, values: Matrix) -> Matrix:
        """Repeat each row's value for each of its multipliers."""
        return np.concatenate([values] * (len(self.y) // self.gram.n), axis=-1)

    def intercepts(self, scores: Matrix, g: int) -> tuple[Vector, Vector]:
        """Return each problem's least and greatest best b for the group g, given w·φᵢ."""
        i = self.members[g]
        breakpoints = (-self.y * self.p)[i] - scores[:, i]
        return hinge_intercepts(breakpoints, self.y[i], self.u[:, i], self.delta[:, g])


def at_costs(form: Form, gram: StackedGram, C: Vector) -> Stack:
    """Return a form with hinges and one group at several multiples of its costs."""
    assert not form.curved
    u, delta = np.outer(C, form.u), np.outer(C, form.delta)
    return Stack(gram, form.y, form.p, u, form.group, delta, form.p_error)


def on_two_classes(pair: Form, gram: StackedGram, side: Index, cost: Matrix) -> Stack:
    """Return a classifier's forms, given its form on one row of each side at the cost 1.

    A row's y, p and group go by its side, its bound by its cost, and Δ by the total cost.
    """
    assert len(pair.y) == 2
    u, delta = pair.u[side] * cost, np.zeros((len(cost), len(pair.delta)))
    if pair.delta.any():
        delta = np.outer(exact_sums(cost) / 2, pair.delta[pair.group[: len(pair.delta)]])
    group = (pair.group[side] != pair.group[0]).astype(np.intp)  # the first side's comes first
    return Stack(gram, pair.y[side], pair.p[side], u, group, delta)
