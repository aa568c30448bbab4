"""A convex piecewise linear-quadratic loss, as a constant plus hinge-like pieces."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from svmopt.base.arrays import SMALLEST, Vector
from svmopt.base.errors import InputError
from svmopt.models import piecewise, terms
from svmopt.models.piecewise import Piecewise
from svmopt.models.terms import Term, refusal

MAX_PIECES = 64  # each piece adds a multiplier for every row
MAX_KNOTS = 2 * MAX_PIECES  # in any one term: a piece has at most two, and nesting can double them


class Piece(NamedTuple):
    """h(z) = max over 0 ≤ α ≤ u of αz − ½rα², where z = side·(knot − x).

    Side +1 rises as x falls, and −1 as x rises. r = 0 is a hinge, and u = ∞ a squared hinge.
    """

    side: int
    knot: float
    u: float
    r: float


@dataclass(frozen=True, repr=False)
class Loss:
    """A loss of one number x, a margin or a residual.

    Attributes
    ----------
    pieces : tuple of Piece
        Side −1 and then side +1, each from the minimum outwards. A piece starts to rise only
        when those before it on its side have reached their full slopes.
    constant : float
        The least value.
    exact : bool
        Whether every knot is exactly a float.
    tree : Term
        The expression as it was written.
    """

    pieces: tuple[Piece, ...]
    constant: float
    exact: bool
    tree: Term

    def __call__(self, x: Vector) -> Vector:
        """Return the loss of each entry."""
        total = np.full(np.shape(x), self.constant)
        for side, knot, u, r in self.pieces:
            z = np.maximum(side * (knot - x), 0.0)
            alpha = np.minimum(z / r, u) if r else u
            total += alpha * (z - r * alpha / 2)
        return total

    def stated(self, x: Any) -> Any:
        """Return the loss of a CVXPY vector: as written if that is DCP, or else from the pieces."""
        import cvxpy as cp

        written = terms.build(self.tree, x)
        if written.is_convex():
            return written
        total = cp.Constant(self.constant)
        for side, knot, u, r in self.pieces:
            z = cp.pos(side * (knot - x))
            if r == 0:
                total += u * z
            else:
                total += (cp.square(z) if u == math.inf else cp.huber(z, u * r)) / (2 * r)
        return total

    def __repr__(self) -> str:
        return terms.formula(self.tree)


def hinge(squared: bool) -> Loss:
    """Return (1 − x)₊ or its square."""
    return _positive_part(("add", 1.0, ("negate", "x")), {1: 1.0}, squared)


def tube(epsilon: float, squared: bool) -> Loss:
    """Return (|x| − epsilon)₊ or its square, for epsilon ≥ 0."""
    width = float(epsilon)
    inside = ("add", ("abs", "x"), -width) if width else ("abs", "x")
    return _positive_part(inside, {-1: width, 1: 0.0 - width}, squared)


def _positive_part(inside: Term, knots: dict[int, float], squared: bool) -> Loss:
    tree = ("maximum", inside, 0.0)
    u, r = (math.inf, 0.5) if squared else (1.0, 0.0)
    pieces = tuple(Piece(side, knot, u, r) for side, knot in knots.items())
    return Loss(pieces, 0.0, True, ("square", tree) if squared else tree)


def loss_of(function: Callable[[Any], Any]) -> Loss:
    """Return the loss that a function of a CVXPY vector states, in the fewest pieces.

    Raises
    ------
    InputError
        If it is not convex, bounded below and piecewise linear-quadratic, or is constant or too
        large.
    """
    tree = terms.read(function)
    known: dict[Term, Piecewise] = {}
    f = _expand(tree, known)
    for holds, fault in (
        (piecewise.is_convex, "is not convex"),
        (piecewise.is_bounded_below, "is not bounded below"),
    ):
        if not holds(f):
            raise _refusal(fault, _culprit(tree, known, holds))
    if len(f) == 1 and not f[0][1].a:
        raise _refusal("is constant", tree)
    x, least = piecewise.lowest(f)
    parts = [(-1, knot, u, r) for knot, u, r in piecewise.rises(f, x)]
    parts += [(1, -knot, u, r) for knot, u, r in piecewise.rises(piecewise.mirror(f), -x)]
    if len(parts) > MAX_PIECES:
        raise refusal(f"has {len(parts)} pieces, and the limit is {MAX_PIECES}")
    pieces = tuple(Piece(side, *map(_rounded, numbers)) for side, *numbers in parts)
    return Loss(pieces, _rounded(least), all(float(knot) == knot for _, knot, _, _ in parts), tree)


def _rounded(number: Any) -> float:
    if number not in (0, math.inf) and not SMALLEST <= abs(number) <= sys.float_info.max:
        raise refusal("has a knot, slope, curvature or least value beyond the range of float64")
    return float(number)


def _expand(term: Term, known: dict[Term, Piecewise]) -> Piecewise:
    """Return the function of a tree, and record it and those of its subtrees in `known`."""
    if isinstance(term, tuple):
        operands = [_expand(operand, known) for operand in term[1:]]
        try:
            f = _apply(term[0], operands)
        except piecewise.DegreeError:
            raise _refusal(terms.NOT_QUADRATIC, term) from None
    else:
        f = piecewise.line(1, 0) if term == "x" else piecewise.line(0, term)
    if len(f) - 1 > MAX_KNOTS:
        raise refusal(f"has a term of more than {MAX_PIECES} pieces")
    known[term] = f
    return f


def _apply(operation: str, operands: list[Piecewise]) -> Piecewise:
    f = operands[0]
    match operation:
        case "negate":
            return piecewise.scale(f, -1)
        case "abs":
            return piecewise.maximum(f, piecewise.scale(f, -1))
        case "square":
            return piecewise.multiply(f, f)
        case "divide":
            [(_, divisor)] = operands[1]
            return piecewise.scale(f, 1 / divisor.c)
    return reduce(getattr(piecewise, operation), operands)


def _culprit(term: Term, known: dict[Term, Piecewise], holds: Callable[[Piecewise], bool]) -> Term:
    """Return the smallest term at fault, through the operations that would keep the property."""
    if isinstance(term, tuple) and term[0] in ("add", "maximum"):
        for operand in term[1:]:
            if not holds(known[operand]):
                return _culprit(operand, known, holds)
    return term


def _refusal(reason: str, term: Term) -> InputError:
    return refusal(reason, terms.formula(term))
