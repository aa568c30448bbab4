"""Exact algebra of continuous piecewise-quadratic functions of one variable."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

ROOT_BITS = 200  # about 60 digits of an irrational knot, far more than float64 keeps


class DegreeError(ArithmeticError):
    """A product is of degree above 2 somewhere."""


class Quadratic(NamedTuple):
    """ax² + bx + c."""

    a: Fraction
    b: Fraction
    c: Fraction

    def at(self, x: Fraction) -> Fraction:
        """Return the value at x."""
        return (self.a * x + self.b) * x + self.c

    def slope(self, x: Fraction) -> Fraction:
        """Return the derivative at x."""
        return 2 * self.a * x + self.b

    def crossings(self) -> list[Fraction]:
        """Return where the sign changes, in order.

        An irrational root is computed from the monic polynomial, which the root determines. So
        however one crossing is reached, it is the same fraction, and no sliver lies between two.
        """
        if self.a == 0:
            return [-self.c / self.b] if self.b else []
        middle, product = -self.b / (2 * self.a), self.c / self.a
        if middle**2 <= product:
            return []
        n, d = (middle**2 - product).as_integer_ratio()
        scaled = n * d << 2 * ROOT_BITS
        floor = math.isqrt(scaled)
        # The half keeps an irrational root from passing for a float.
        root = (floor + Fraction(floor**2 != scaled, 2)) / (d << ROOT_BITS)
        far = middle + root if middle > 0 else middle - root  # nothing cancels
        return sorted([far, product / far if middle else root])


# Each quadratic with the point where it takes over, in order from −∞. Neighbours differ.
Piecewise: TypeAlias = list[tuple[Any, Quadratic]]


def line(slope: float, constant: float) -> Piecewise:
    """Return an affine function."""
    return [(-math.inf, Quadratic(Fraction(0), Fraction(slope), Fraction(constant)))]


def spans(f: Piecewise) -> Iterator[tuple[Any, Any, Quadratic]]:
    """Yield each quadratic after the two ends of its interval."""
    for (start, p), (end, _) in pairwise([*f, (math.inf, f[-1][1])]):
        yield start, end, p


def _overlay(f: Piecewise, g: Piecewise) -> Iterator[tuple[Any, Any, Quadratic, Quadratic]]:
    of_f, of_g = dict(f), dict(g)
    p, q = f[0][1], g[0][1]
    for start, end in pairwise([*sorted(of_f | of_g), math.inf]):
        p, q = of_f.get(start, p), of_g.get(start, q)
        yield start, end, p, q


def _merged(f: Piecewise) -> Piecewise:
    return f[:1] + [(start, q) for (_, p), (start, q) in pairwise(f) if p != q]


def add(f: Piecewise, g: Piecewise) -> Piecewise:
    """Return f + g."""
    return _merged(
        [(t, Quadratic(p.a + q.a, p.b + q.b, p.c + q.c)) for t, _, p, q in _overlay(f, g)]
    )


def scale(f: Piecewise, k: Fraction | int) -> Piecewise:
    """Return kf."""
    return _merged([(t, Quadratic(k * p.a, k * p.b, k * p.c)) for t, p in f])


def multiply(f: Piecewise, g: Piecewise) -> Piecewise:
    """Return fg, or raise DegreeError."""
    product = []
    for t, _, p, q in _overlay(f, g):
        if (p.a and (q.a or q.b)) or (p.b and q.a):
            raise DegreeError
        a = p.a * q.c + p.b * q.b + p.c * q.a
        product.append((t, Quadratic(a, p.b * q.c + p.c * q.b, p.c * q.c)))
    return _merged(product)


def maximum(f: Piecewise, g: Piecewise) -> Piecewise:
    """Return the greater of f and g."""
    upper = []
    for start, end, p, q in _overlay(f, g):
        excess = Quadratic(p.a - q.a, p.b - q.b, p.c - q.c)
        roots = excess.crossings()
        above = (excess.a or -excess.b or excess.c) > 0  # towards −∞; each root reverses it
        for t in [start, *(root for root in roots if start < root < end)]:
            passed = sum(root <= t for root in roots)
            upper.append((t, p if above != passed % 2 else q))
    return _merged(upper)


def minimum(f: Piecewise, g: Piecewise) -> Piecewise:
    """Return the lesser of f and g."""
    return scale(maximum(scale(f, -1), scale(g, -1)), -1)


def huber(f: Piecewise, bound: Piecewise) -> Piecewise:
    """Return CVXPY's Huber function of f: c(2f − c), where c is f clipped to ±bound."""
    clipped = maximum(minimum(f, bound), scale(bound, -1))
    return multiply(clipped, add(scale(f, 2), scale(clipped, -1)))


def mirror(f: Piecewise) -> Piecewise:
    """Return x ↦ f(−x)."""
    return [(-end, p._replace(b=-p.b)) for _, end, p in spans(f)][::-1]


def is_convex(f: Piecewise) -> bool:
    """Return whether the slope never falls."""
    slopes_rise = all(p.slope(t) <= q.slope(t) for (_, p), (t, q) in pairwise(f))
    return slopes_rise and all(p.a >= 0 for _, p in f)


def is_bounded_below(f: Piecewise) -> bool:
    """Return whether f stays above some constant."""
    left, right = f[0][1], f[-1][1]
    return (left.a or -left.b) >= 0 and (right.a or right.b) >= 0


def lowest(f: Piecewise) -> tuple[Fraction, Fraction]:
    """Return a minimiser and the least value, for f convex, bounded below and not constant."""
    start, end, p = next(
        (start, end, p) for start, end, p in spans(f) if end == math.inf or p.slope(end) >= 0
    )
    knot = end if start == -math.inf else start
    x = max(start, -p.b / (2 * p.a)) if p.a else knot
    return x, p.at(x)


def rises(f: Piecewise, x: Fraction) -> Iterator[tuple[Fraction, Any, Fraction]]:
    """Yield each rise in the slope from a minimiser x rightwards: where, how far, 1/curvature."""
    slope = Fraction(0)
    for start, end, p in spans(f):
        if end <= x:
            continue
        knot = max(start, x)
        if p.slope(knot) > slope:
            yield knot, p.slope(knot) - slope, Fraction(0)
        rise: Fraction | float = math.inf
        if end < math.inf:
            slope = p.slope(end)
            rise = slope - p.slope(knot)
        if p.a:
            yield knot, rise, 1 / (2 * p.a)
