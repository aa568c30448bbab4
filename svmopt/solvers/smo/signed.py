"""The problem that SMO solves, whichever model it comes from.

    maximise  targetsᵀβ − ½βᵀKβ − ½ Σ rᵢβᵢ²,   with lower ≤ β ≤ upper,

where each group keeps the sum of its β. If there are groups, every multiplier is in one.
"""

from dataclasses import dataclass

import numpy as np

from svmopt.base.arrays import Index, Vector
from svmopt.base.lazy import cached_property
from svmopt.gram.interface import Curvature


@dataclass(frozen=True, eq=False)
class Signed:
    """A dual in signed multipliers. Multiplier i has line `row[i]` of the Gram matrix."""

    gram: Curvature
    row: Index
    targets: Vector
    lower: Vector
    upper: Vector
    ridge: Vector  # r
    group: Index
    groups: int
    fill_work: float = 0.0  # multiplications that a cached value costs beyond its writing

    @cached_property
    def curved(self) -> bool:
        """Whether some multiplier has a ridge."""
        return bool(self.ridge.any())

    def greatest(self, values: Vector, group: Index) -> Vector:
        """Return each group's greatest value, given each value's group; −∞ if it has none."""
        if self.groups == 1:
            return values.max(initial=-np.inf, keepdims=True)
        greatest = np.full(self.groups, -np.inf)
        np.maximum.at(greatest, group, values)
        return greatest
