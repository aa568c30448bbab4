"""Put a program's failures into words, in the user's own constraints, entries and units."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from svmopt.base.arrays import Vector
from svmopt.checks.failures import Failure, sentence
from svmopt.programs.conic import Scales
from svmopt.programs.reduction import Reduction, name_of

_NAMED = 3  # entries, constraints or variables in a sentence
_MINOR = 1e-3  # of the worst entry: a smaller one is not worth naming


class Wording(NamedTuple):
    """What the sentences are made of. Vectors are in the scaled layout of the reduction."""

    program: cp.Problem
    reduction: Reduction
    scales: Scales
    s: Vector
    z: Vector
    our_z: Vector
    slope: Vector  # of the Lagrangian
    shares: Mapping[str, Vector]  # by condition, what each row adds to it

    def _entries(self, condition: str) -> Iterator[tuple[Any, int, int, float]]:
        """Yield the worst entries: the constraint, the entry, its row and its factor."""
        shares = self.shares[condition]
        found = [
            (shares[rows[k]], constraint, k, rows[k], factor[k])
            for constraint, (rows, factor) in self.reduction.constraints
            for k in np.argsort(-shares[rows], kind="stable")[:_NAMED]
        ]
        for share, *entry in sorted(found, key=lambda each: -each[0])[:_NAMED]:
            if share > _MINOR * shares.max():
                yield tuple(entry)

    def worst(self, condition: str) -> tuple[int, ...]:
        """Return the places of the constraints that add most to a condition."""
        places = {id(each): k for k, each in reversed(list(enumerate(self.program.constraints)))}
        return tuple(dict.fromkeys(places[id(c)] for c, *_ in self._entries(condition)))

    def sentence(self, failure: Failure) -> str:
        """Return what fails, and where."""
        condition = failure.condition
        if condition == "zero":
            return "the optimum seems to be 0, where no relative gap exists; pass atol="
        if condition == "gap":
            return sentence(failure)
        details, last = [self._steepest()] * (condition == "stationarity"), None
        for constraint, k, row, factor in self._entries(condition):
            s = factor * self.s[row] / self.scales.rows[row]
            z, ours = factor * np.array([self.z[row], self.our_z[row]]) * self.scales.rows[row]
            z, ours = z / self.scales.objective, ours / self.scales.objective
            fact = {
                "stationarity": f"has the multiplier {z:.6g}, where svmopt's solve has {ours:.6g}",
                "primal_feasibility": f"is violated, with the slack {s:.3g}",
                "dual_feasibility": f"has the multiplier {z:.6g}, which is outside the dual cone"
                if len(constraint.dual_variables) > 1 or isinstance(constraint, cp.PSD)
                else f"has the negative multiplier {z:.6g}",
                "complementarity": f"has the slack {s:.3g}, yet the multiplier {z:.6g}",
            }[condition]
            name = "it" if constraint is last else name_of(self.program, constraint)
            details.append(f"{name}{_at(k, constraint.dual_variables)} {fact}")
            last = constraint
        return f"{condition.replace('_', ' ')} fails by {failure.size:.2g}: " + "; ".join(details)

    def _steepest(self) -> str:
        """Say in which entry the Lagrangian can be lowered."""
        slopes = [(abs(S) @ abs(self.slope), x) for x, S in self.reduction.variables]
        slope, x = max(slopes, key=lambda each: each[0].max())
        if slope.max() <= _MINOR * abs(self.slope).max():
            return "the point does not minimise the Lagrangian"
        return f"the Lagrangian falls along {x.name()}{_at(int(slope.argmax()), [x])}"

    def assumption(self, radius: float, wider: float, *, borrowed: bool) -> str:
        """Return what the bounds rest on."""
        bounds = [
            f"|{x.name()}| ≤ {(abs(S) @ self.scales.columns).max() * radius:.2g}"
            for x, S in self.reduction.variables
        ]
        box = ", ".join(bounds[:_NAMED]) + ", …" * (len(bounds) > _NAMED)
        return (
            f"an optimum lies in a box {wider:g} times as wide as this point and svmopt's own "
            f"solve, with each entry in its own units (at the widest {box}); and a violation "
            f"gains at most {wider:g} times its multiplier"
            + "; multipliers that the program lacks are from svmopt's own solve"
            * borrowed
        )


def _at(k: int, arrays: list[Any]) -> str:
    """Return " at [i, j]" for entry k of several arrays, each laid out by columns."""
    for place, array in enumerate(arrays):
        if k < array.size:
            index = [int(i) for i in np.unravel_index(k, array.shape, order="F")]
            return f" at {index}" * (array.size > 1) + f" in argument {place}" * (len(arrays) > 1)
        k -= array.size
    return ""
