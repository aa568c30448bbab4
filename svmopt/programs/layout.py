"""A reduced program, and the maps between the user's numbers and its rows and columns."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from svmopt.base.arrays import Index, Mask, Rows, Vector
from svmopt.base.lazy import cached_property
from svmopt.programs.cones import largest_in_cone, of_kind
from svmopt.programs.conic import Conic, rescaled
from svmopt.programs.expressions import Values


class Place(NamedTuple):
    """The row of each entry of a constraint, as `flat` lays them out, and the entry's sign there.

    Two symmetric entries share a row. Its slack is their mean, and its multiplier their sum.
    """

    rows: Index
    factor: Vector


@dataclass(frozen=True)
class Reduction:
    """The program's objective is sign·(½xᵀPx + cᵀx + constant).

    CVXPY *adds* columns and rows of its own, as t with t ≥ x and t ≥ −x for |x|.
    """

    conic: Conic
    constant: float
    sign: int
    variables: list[tuple[Any, Rows]]  # each with the S for which its entries, by columns, are Sx
    constraints: list[tuple[Any, Place]]

    @cached_property
    def S(self) -> Rows:
        """The map from x to the entries of all the user's variables."""
        return sparse.vstack([S for _, S in self.variables], format="csr")

    @cached_property
    def added(self) -> Mask:
        """The columns that are not the user's."""
        return np.bincount(self.S.indices, minlength=self.S.shape[1]) == 0

    @cached_property
    def _inverse(self) -> Rows:
        lengths = np.bincount(self.S.indices, self.S.data**2, len(self.added)) + self.added
        return rescaled(self.S, np.ones(self.S.shape[0]), 1 / lengths).T

    @cached_property
    def stated(self) -> Mask:
        """The rows of the user's constraints."""
        stated = np.zeros(len(self.conic.b), bool)
        for _, place in self.constraints:
            stated[place.rows] = True
        return stated

    @cached_property
    def holds_added(self) -> Mask:
        """The rows of the cones that hold an added column."""
        return largest_in_cone(self.conic.cones, abs(self.conic.A) @ self.added) > 0

    @cached_property
    def defining(self) -> Mask:
        """The added rows that give the added columns their meaning. Others are attributes."""
        return ~self.stated & self.holds_added

    @cached_property
    def is_explicit(self) -> bool:
        """Whether equations give the added columns, as t = Xw − y does for ‖Xw − y‖²."""
        equations = of_kind(self.conic.cones, "zero")[self.defining]
        return bool(equations.all() and len(equations) == self.added.sum())

    def completed(self, x: Vector) -> Vector:
        """Return x with the added columns that follow from the user's, if `is_explicit`."""
        x, A = np.where(self.added, 0, x), self.conic.A[self.defining]
        if self.added.any():
            x[self.added] = splu(A[:, self.added].tocsc()).solve(
                self.conic.b[self.defining] - A @ x
            )
        return x

    def columns(self, entries: Vector) -> Vector:
        """Return the x with Sx nearest to the variables' entries, and 0 in the added columns."""
        return self._inverse @ entries

    def point(self, x: Vector) -> dict[int, Any]:
        """Return the user's variables at x, as `Values` takes them."""
        return {id(v): (S @ x).reshape(v.shape, order="F") for v, S in self.variables}

    def slacks(self, values: Values) -> Vector:
        """Return the stated rows' slacks, by the user's own expressions."""
        counts = self.summed(place.factor for _, place in self.constraints).clip(1)
        s = self.summed(values.slack(constraint) for constraint, _ in self.constraints) / counts
        return np.where(np.isposinf(s) & (np.diff(self.conic.A.indptr) == 0), 0, s)  # a bound of ∞

    def slack_rounding(self, values: Values) -> Vector:
        """Return how far rounding may have moved those slacks."""
        errors = abs(self.summed(values.slack_rounding(each) for each, _ in self.constraints))
        return np.where(np.isfinite(errors), errors, 0)

    def summed(self, entries: Iterable[Vector | float]) -> Vector:
        """Add up each constraint's entries on its rows."""
        total = np.zeros(len(self.conic.b))
        for (_, (rows, factor)), values in zip(self.constraints, entries, strict=True):
            np.add.at(total, rows, values / factor)
        return total
