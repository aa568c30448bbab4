"""The conjugate of each atom, in perspective.

For an atom f with a weight W, which is constant or holds multipliers, each rule gives

    ⟨W, f(x)⟩ = max of ⟨u, x⟩ + value, over multipliers with g ≥ 0, h = 0 and G ⪰ 0,

where u, the value, g, h and G are formulas in the multipliers that `new()` makes. W ≥ 0 for a
convex atom, and W ≤ 0 for a concave one.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import sympy as sp

from svmopt.symbolic.algebra import Expr
from svmopt.symbolic.formulas import (
    SCALAR,
    Formula,
    Shape,
    broadcast,
    call,
    inner,
    of,
    total,
    zeros,
)
from svmopt.symbolic.symmetry import symmetric_part


class New(Protocol):
    """What a rule may ask of the engine."""

    def __call__(self, shape: Shape | None = None, *, symmetric: bool = False) -> Formula:
        """Return a multiplier, by default in the shape of the first argument."""

    def varies(self, x: Formula) -> bool:
        """Say whether a formula holds a variable."""

    def is_symmetric(self, x: Formula) -> bool:
        """Say whether a formula plainly equals its transpose."""


class Conjugate(NamedTuple):
    """One atom's part of the dual."""

    u: Sequence[Formula]  # for each argument
    value: Formula = zeros(SCALAR)
    nonnegative: Sequence[Formula] = ()
    zero: Sequence[Formula] = ()
    # For a quadratic, at the optimum: the multiplier in terms of x, and x in terms of it.
    linear: tuple[Formula, Formula] | None = None
    semidefinite: Sequence[Formula] = ()


def maximum(new: New, W: Formula, *args: Formula) -> Conjugate:
    """Share W among the arguments. Two that are multiples of one z get a multiplier of z."""
    first, last = args[0], args[-1]
    shared = (word for word in first.terms if word in last.terms)
    word = next((w for w in shared if new.varies(Formula({w: sp.S.One}, first.shape))), None)
    ratio = sp.S.Zero if word is None or len(args) > 2 else last.terms[word] / first.terms[word]
    if word is not None and ratio and (last - first * ratio).scalar is not None:
        a, b = _slopes(first.terms[word], last.terms[word])
        if (a - b).is_positive or (b == 1 and (b - a).is_positive):
            u, (low, high) = new(), (b, a) if (a - b).is_positive else (a, b)
            share = (u - W * b) * (1 / (a - b))
            return Conjugate([share, W - share], nonnegative=[u - W * low, W * high - u])
    shares = [new() for _ in args[1:]]
    shares.append(W - sum(shares[1:], shares[0]))
    return Conjugate(shares, nonnegative=shares)


def _slopes(a: Expr, b: Expr) -> tuple[Expr, Expr]:
    """Return two slopes in units of z, which is an argument if it has the slope ±1."""
    if abs(a) == 1:
        return sp.S.One, b / a
    if abs(b) == 1:
        return a / b, sp.S.One
    return (a, b) if (a - b).is_positive else (-a, -b)


def pos(new: New, W: Formula, x: Formula) -> Conjugate:
    """0 ≤ u ≤ W."""
    return Conjugate([u := new()], nonnegative=[u, W - u])


def absolute(new: New, W: Formula, x: Formula) -> Conjugate:
    """|u| ≤ W."""
    return Conjugate([u := new()], nonnegative=[W - call("abs", u)])


def norm(new: New, W: Formula, x: Formula, p: Expr) -> Conjugate:
    """Bound the dual norm of u by W. The nuclear and spectral norms have p = −1 and −∞."""
    size = abs(p)
    q = sp.sign(p) * (sp.oo if size == 1 else 1 if size == sp.oo else size / (size - 1))
    u = new()
    return Conjugate([u], nonnegative=[W - call("norm", u, options=(q,), shape=W.shape)])


def largest(new: New, W: Formula, x: Formula, k: Expr = sp.S.One) -> Conjugate:
    """Spread kW over the entries, with at most W on each."""
    u = new()
    caps = [] if k == 1 else [broadcast(W, x.shape) - u]
    return Conjugate([u], nonnegative=[u, *caps], zero=[total(u, W.shape) - W * k])


def sum_squares(new: New, W: Formula, x: Formula) -> Conjugate:
    """−‖u‖²/4W."""
    u = new()
    if c := W.scalar:
        value = call("sum_squares", u, shape=SCALAR) * (-1 / (4 * c))
        return Conjugate([u], value, linear=(x * (2 * c), u * (1 / (2 * c))))
    return Conjugate([u], call("quad_over_lin", u, W, shape=SCALAR) * -sp.Rational(1, 4), [W])


def quad_form(new: New, W: Formula, x: Formula, K: Formula) -> Conjugate:
    """−aᵀKa/4W with u = Ka, which needs no inverse."""
    a = new()
    if c := W.scalar:
        value = call("quad_form", a, K, shape=SCALAR) * (-1 / (4 * c))
        return Conjugate([K @ a], value, linear=(x * (2 * c), a * (1 / (2 * c))))
    value = call("form_over_lin", a, K, W, shape=SCALAR) * -sp.Rational(1, 4)
    return Conjugate([K @ a], value, [W])


def definite_form(new: New, W: Formula, x: Formula, H: Formula) -> Conjugate:
    """−uᵀH⁻¹u/4W, for a constant W."""
    u, c = new(), W.terms[()]
    value = call("inverse_form", u, H, shape=SCALAR) * (-1 / (4 * c))
    return Conjugate(
        [u], value, linear=(H @ x * (2 * c), of(sp.Inverse(H.expr)) @ u * (1 / (2 * c)))
    )


def power(new: New, W: Formula, x: Formula, p: Expr) -> Conjugate:
    """(1 − p)·|u/p|^q·W^(1 − q), with 1/p + 1/q = 1. As in CVXPY, x ≥ 0 unless p is 2ᵏ."""
    if p == 2 and W.scalar:
        return sum_squares(new, W, x)
    q, u, sign = p / (p - 1), new(), -1 if 0 < p < 1 else 1
    W, even = W * sign, p.is_integer and p > 1 and not p & (p - 1)
    size = u if p < 1 or p == 2 else call("abs" if even else "pos", u)
    if c := W.scalar:
        mean = call("power", size, options=(q,)) * c ** (1 - q)
    else:
        mean = call("perspective", size, W, options=(q,))
    value = total(mean) * (sign * (1 - p) * abs(p) ** -q)
    return Conjugate([u], value, [W]) if p > 1 else Conjugate([-u], value, [u, W])


def huber(new: New, W: Formula, x: Formula, M: Expr) -> Conjugate:
    """Bound the conjugate of a square by |u| ≤ 2MW."""
    (u,), value, *_ = power(new, W, x, sp.S(2))
    return Conjugate([u], value, [u + W * (2 * M), W * (2 * M) - u])


def _divergence(u: Formula, W: Formula) -> Formula:
    return call("rel_entr", u, W, shape=SCALAR)


def exp(new: New, W: Formula, x: Formula) -> Conjugate:
    """Σ u − u·log(u/W)."""
    return Conjugate([u := new()], total(u) - _divergence(u, W), [u, W])


def log(new: New, W: Formula, x: Formula) -> Conjugate:
    """Σ V − V·log(V/u), with V = −W."""
    return Conjugate([-(u := new())], total(-W) - _divergence(-W, u), [u, -W])


def entr(new: New, W: Formula, x: Formula) -> Conjugate:
    """−Σ V·exp(u/V − 1), with V = −W."""
    u = new()
    if c := W.scalar:
        return Conjugate([u], total(call("exp", (u + W) * (-1 / c))) * c)
    return Conjugate([u], -total(call("exp_perspective", u + W, -W)), [-W])


def logistic(new: New, W: Formula, x: Formula) -> Conjugate:
    """Take W times the entropy of u/W."""
    return Conjugate([u := new()], -_divergence(u, W) - _divergence(W - u, W), [u, W - u])


def log_sum_exp(new: New, W: Formula, x: Formula) -> Conjugate:
    """Take W times the entropy of u/W, which sums to 1."""
    spread = largest(new, W, x)
    return spread._replace(value=-_divergence(spread.u[0], broadcast(W, x.shape)))


def quad_over_lin(new: New, W: Formula, x: Formula, t: Formula) -> Conjugate:
    """Give t the slope −s, with s ≥ ‖u‖²/4W."""
    square, s = sum_squares(new, W, x), new(SCALAR)
    return Conjugate([*square.u, -s], nonnegative=[s + square.value, *square.nonnegative])


def relative_entropy(new: New, W: Formula, x: Formula, y: Formula, shift: int = 1) -> Conjugate:
    """Give y the slope −s, with s ≥ W·exp(u/W − 1), which is an equality for a constant y."""
    u, c = new(), W.scalar
    power = u - W * shift
    least = call("exp", power * (1 / c)) * c if c else call("exp_perspective", power, W)
    if not new.varies(y):
        return Conjugate([u], -inner(y, least, whole=True), [W])
    s = new(y.shape)
    return Conjugate([u, -s], nonnegative=[s - least, W])


def kl_div(new: New, W: Formula, x: Formula, y: Formula) -> Conjugate:
    """Add y − x to the relative entropy."""
    found = relative_entropy(new, W, x, y, shift=0)
    if not new.varies(y):
        return found._replace(value=found.value + inner(W, y))
    return found._replace(u=[found.u[0], found.u[1] + W])


def log_det(new: New, W: Formula, X: Formula) -> Conjugate:
    """V·log det(Z/V) + nV, with V = −W and the slope −Z."""
    Z, V = new(X.shape, symmetric=True), -W
    if c := V.scalar:
        value = call("log_det", Z * (1 / c), shape=SCALAR) * c
    else:
        value = call("log_det_perspective", Z, V, shape=SCALAR)
    return Conjugate([-Z], value + V * X.shape[0], [V], semidefinite=[Z])


def matrix_frac(new: New, W: Formula, x: Formula, P: Formula) -> Conjugate:
    """Give P the slope −Z, with Z ⪰ uuᵀ/4W, which is an equality for a constant P.

    CVXPY constrains P to be symmetric. Where it may not be, Z's skew part is that multiplier.
    """
    u, c = new(), W.scalar
    if not new.varies(P):
        form = ("quad_form", u, P) if c else ("form_over_lin", u, P, W)
        return Conjugate([u], call(*form, shape=SCALAR) * (-1 / (4 * (c or sp.S.One))), [W])
    Z = new(P.shape, symmetric=new.is_symmetric(P))
    outer = call("outer", u, shape=P.shape) if c else call("outer_over_lin", u, W, shape=P.shape)
    excess = (Z if new.is_symmetric(Z) else symmetric_part(Z)) - outer * (1 / (4 * (c or sp.S.One)))
    return Conjugate([u, -Z], nonnegative=[W], semidefinite=[excess])
