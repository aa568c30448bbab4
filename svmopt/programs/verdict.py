"""Measure the user's answer against checked points. It passes if all three measures are within tol.

1. Its objective is near both bounds.
2. Its point is near one that is feasible, and misses no constraint by much of its constant.
3. Its multipliers are near those of a dual point whose bound passes.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from svmopt.base.arrays import ROUNDING, Vector, ratio
from svmopt.programs.answer import Answer
from svmopt.programs.checker import Checked, bounds
from svmopt.programs.cones import largest_in_cone
from svmopt.programs.conic import Conic, row_of_each
from svmopt.programs.geometry import Product
from svmopt.programs.layout import Reduction

LEAST_SCALE = 1e-5  # of the objective's constant, whose rounding would otherwise fail the answer
_LEAST_ENTRY = 1e-4  # of its variable's largest: the size of an entry that matters nowhere
_LEAST_CONSTANT = 1e-3  # of its row's terms, or solvers could not meet x ≥ 1e-8 where x is near 1


class Verdict(NamedTuple):
    """The three measures, and what they come from. Objectives are without their constant."""

    gap: float
    infeasibility: float
    mispricing: float
    lower: float
    upper: float
    scale: float  # what the gap is relative to
    primal: Checked  # the points of the bounds
    dual: Checked
    priced: Checked  # the dual point that is nearest to the user's multipliers

    def passes(self, tol: float) -> bool:
        """Say whether the answer is optimal."""
        return all(each <= tol for each in (self.gap, self.infeasibility, self.mispricing))


class _Measured(NamedTuple):
    """What one primal point says about the answer."""

    infeasibility: float
    scale: float
    terms: Vector  # of each row, with entries near 0 at their sizes


class Judge:
    """Holds one answer to one tolerance, with `atol` added to the gap that is allowed."""

    def __init__(self, reduction: Reduction, answer: Answer, tol: float, atol: float) -> None:
        self.reduction, self.answer, self.tol, self.atol = reduction, answer, tol, atol
        self.data = data = reduction.conic
        outside = abs(answer.s - Product(data.cones, dual=False).inward(answer.s))
        self.violation = (outside - answer.s_rounding).clip(0)
        self._none = Checked(np.zeros(len(data.c)), np.zeros(len(data.b)), math.nan, math.inf)
        self._ends, self._measured = cache(self._bounds), cache(self._measure)

    def verdict(self, primals: list[Checked], duals: list[Checked]) -> Verdict:
        """Measure the answer against these points, of which there may be none."""
        f, rounding = self.answer.f, self.answer.f_rounding
        primals, duals = primals or [self._none], duals or [self._none]
        primal = min(primals, key=lambda p: min(self._ends(p, d)[1] for d in duals))
        dual = max(duals, key=lambda d: self._ends(primal, d)[0])
        (lower, upper), scale = self._ends(primal, dual), self._measured(primal).scale
        gap = ratio(max(upper, lower, f + rounding) - min(upper, lower, f - rounding), scale)

        infeasibility = min(self._measured(p).infeasibility for p in primals)

        # If f is wrong, multipliers can still be right: their bound is then held to the best.
        level = (f + rounding if gap <= self.tol else lower) - self.tol * scale
        passing = [d for d in duals if self._ends(primal, d)[0] >= level]
        priced = min(passing, key=lambda d: self._mispricing(primal, d), default=dual)
        measures = gap, infeasibility, self._mispricing(primal, priced)
        return Verdict(*measures, lower, upper, scale, primal, dual, priced)

    def entry_sizes(self, x: Vector) -> Vector:
        """Return the size of each entry of the user's variables, at a point.

        An entry near 0 counts as large as it would have to be to matter somewhere, but as no more
        than its variable's largest entry, or 1 if that is more.
        """
        reduction = self.reduction
        entries, lengths = abs(reduction.S @ x), [v.size for v, _ in reduction.variables]
        largest = np.maximum.reduceat(entries, np.cumsum(lengths) - lengths).repeat(lengths)
        matters = abs(reduction.S @ mattering(self.data, x, reduction.constant))
        least = _LEAST_ENTRY * np.where(largest > 0, largest, 1)
        return np.maximum(entries, matters.clip(least, np.maximum(largest, 1)))

    def _bounds(self, primal: Checked, dual: Checked) -> tuple[float, float]:
        lower, upper = bounds(self.data, primal, dual)
        constant = ROUNDING * abs(self.reduction.constant)
        return lower - constant, upper + constant

    def _measure(self, primal: Checked) -> _Measured:
        data, sizes = self.data, self.entry_sizes(primal.x)
        distance = ratio(abs(self.answer.entries - self.reduction.S @ primal.x), sizes)
        terms = abs(data.A) @ np.maximum(abs(primal.x), self.reduction.columns(sizes))
        missed = ratio(self.violation, _row_units(data, primal.x, terms))
        worst = np.concatenate([distance, missed, [self.answer.outside_by]]).max()
        infeasibility = math.inf if primal is self._none else float(worst)
        return _Measured(infeasibility, self._scale(primal.x), terms + abs(data.b))

    def _scale(self, x: Vector) -> float:
        """Return |f|, or the size of its terms if a constant, which excuses nothing, adds more."""
        f, constant = self.answer.f, self.reduction.constant
        varying = max(abs(f), abs(x @ (self.data.P @ x)) / 2 + abs(self.data.c) @ abs(x))
        size = min(abs(f + constant), max(varying, LEAST_SCALE * abs(constant)))
        return size + self.atol / self.tol

    def _mispricing(self, primal: Checked, dual: Checked) -> float:
        """Return the largest change of a multiplier over the largest multiplier.

        They may all be 0, so changes count by what they can do to the objective if that is less.
        """
        priced, (_, scale, terms) = self.answer.priced, self._measured(primal)
        ours, change = abs(dual.z[priced]), abs(self.answer.z - dual.z)[priced]
        effect = ratio(change @ terms[priced], scale) if terms[priced].all() else math.inf
        return min(ratio(change.max(initial=0), ours.max(initial=0)), effect)


def _row_units(data: Conic, x: Vector, terms: Vector) -> Vector:
    """Return what each row's violation is held to: its constant, or else its smallest term.

    So neither an offset nor a large coefficient excuses much. The floors are for solvers' noise.
    """
    smallest = np.full(len(data.b), np.inf)
    np.minimum.at(smallest, row_of_each(data.A), abs(data.A.data * x[data.A.indices]))
    constant, smallest, terms = (
        largest_in_cone(data.cones, each)
        for each in (abs(data.b), np.minimum(smallest, terms), terms)
    )
    with_constant = np.maximum(constant, np.minimum(_LEAST_CONSTANT * terms, 1))
    without = np.maximum(smallest, np.maximum(_LEAST_CONSTANT * terms, np.minimum(terms, 1)))
    return np.where(constant > 0, with_constant, without)


def mattering(data: Conic, x: Vector, constant: float) -> Vector:
    """Return how large each entry of x would have to be to outweigh all the terms of its rows."""
    x, A, curvatures = abs(x), abs(data.A), data.P.diagonal()
    objective = abs(constant) + abs(data.c) @ x + curvatures @ x**2
    slopes = abs(data.c) + np.sqrt(curvatures * objective)
    sizes = np.where(slopes > 0, objective / slopes, x)
    np.maximum.at(sizes, A.indices, (abs(data.b) + A @ x)[row_of_each(A)] / A.data)
    return sizes
