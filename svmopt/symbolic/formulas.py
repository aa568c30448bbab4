"""Matrix formulas of symbolic size, in normal form. A vector is a column, and a scalar is 1 × 1."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import sympy as sp

from svmopt.symbolic import algebra
from svmopt.symbolic.algebra import Call, Expr, Terms, Word
from svmopt.symbolic.selectors import Selector

Shape: TypeAlias = tuple[Expr, Expr]
SCALAR: Shape = (sp.S.One, sp.S.One)
_NONNEGATIVE = {"abs", "pos", "norm", "sum_squares", "pick"}
_EVEN = {"abs": 1, "norm": 1, "sum_squares": 2}  # with the power in which a factor comes out


@dataclass(frozen=True)
class Formula:
    """A sum of words with scalar coefficients."""

    terms: Terms
    shape: Shape

    def __add__(self, other: "Formula") -> "Formula":
        return Formula(algebra.add([self.terms, other.terms]), self.shape)

    def __sub__(self, other: "Formula") -> "Formula":
        return self + -other

    def __neg__(self) -> "Formula":
        return self * -1

    def __mul__(self, scalar: Any) -> "Formula":
        return Formula(algebra.scale(scalar, self.terms), self.shape)

    def __matmul__(self, other: "Formula") -> "Formula":
        return Formula(algebra.multiply(self.terms, other.terms), (self.shape[0], other.shape[1]))

    def __bool__(self) -> bool:
        return bool(self.terms)

    @property
    def T(self) -> "Formula":
        """The transpose."""
        return Formula(algebra.transpose(self.terms), self.shape[::-1])

    @property
    def expr(self) -> Expr:
        """The formula in SymPy, with the factors that its terms start with taken out."""
        return _grouped(self.terms, self.shape)

    @property
    def factor(self) -> Expr | None:
        """The one factor that the formula is a multiple of, if it is."""
        (word,) = self.terms if len(self.terms) == 1 else [()]
        return word[0] if len(word) == 1 else None

    @property
    def scalar(self) -> Expr | None:
        """The c for which each entry is c, if that is plain."""
        (word,) = ones(self.shape).terms
        return self.terms.get(word, sp.S.Zero) if set(self.terms) <= {word} else None

    def has(self, symbols: Iterable[Expr]) -> bool:
        """Say whether any of the symbols occurs."""
        return bool(self.part(symbols))

    def part(self, symbols: Iterable[Expr]) -> "Formula":
        """Return the terms in which any of the symbols occurs."""
        symbols = set(symbols)
        own = {w: c for w, c in self.terms.items() if any(symbols & symbols_in(f) for f in w)}
        return Formula(own, self.shape)

    def coefficient(self, symbol: Expr) -> Expr | None:
        """Return c if the symbol occurs as c·symbol alone, and c has a known sign."""
        own = self.part([symbol]).terms
        c = own.get((symbol,)) if len(own) == 1 else None
        return c if c is not None and (c.is_positive or c.is_negative) else None

    def solved_for(self, symbol: Expr) -> "Formula":
        """Return the symbol's value where the formula is 0, given that it has a `coefficient`."""
        return of(symbol) - self * (1 / self.terms[symbol,])

    def is_nonnegative(self, known: Iterable[Expr]) -> bool:
        """Say whether no entry can be negative, given symbols that are not."""

        def holds(factor: Expr) -> bool:
            if isinstance(factor, sp.Transpose | sp.DiagMatrix):
                return of(factor.args[0]).is_nonnegative(known)
            if isinstance(factor, Call) and factor.name in ("maximum", "multiply"):
                return all(x.is_nonnegative(known) for x in arguments(factor))
            named = isinstance(factor, Call) and factor.name in _NONNEGATIVE
            return named or isinstance(factor, sp.OneMatrix | Selector) or factor in known

        return all(c.is_nonnegative and all(map(holds, word)) for word, c in self.terms.items())

    def rebuilt(self, change: Callable[[Expr], "Formula | None"]) -> "Formula":
        """Replace each factor, at any depth, for which `change` gives something."""

        def new(factor: Expr) -> Formula:
            if (changed := change(factor)) is not None:
                return changed
            if isinstance(factor, sp.Transpose):
                return new(factor.arg).T
            if not isinstance(factor, Call):
                return of(factor)
            inside = [x.rebuilt(change) for x in arguments(factor)]
            if factor.name == "multiply":
                return entrywise(*inside)
            return call(factor.name, *inside, options=factor.options, shape=factor.shape)

        words = (
            algebra.multiply({(): c}, *(new(factor).terms for factor in word))
            for word, c in self.terms.items()
        )
        return Formula(algebra.add(words), self.shape)

    def given(self, symbol: Expr, value: "Formula") -> "Formula":
        """Return the formula with a value in place of a symbol."""
        if not self.has([symbol]):
            return self
        return self.rebuilt(lambda factor: value if factor == symbol else None)


@functools.lru_cache(4096)
def symbols_in(factor: Expr) -> frozenset[Expr]:
    """Return a factor's free symbols."""
    return frozenset(factor.free_symbols)


@functools.lru_cache(4096)
def of(expr: Expr) -> Formula:
    """Return a SymPy matrix expression as a formula."""
    return Formula(algebra.expand(expr), tuple(map(sp.S, expr.shape)))


def word_of(word: Word, size: Expr) -> Formula:
    """Return a word as a formula; the empty one is the identity of that size."""
    return Formula({word: sp.S.One}, (word[0].rows, word[-1].cols) if word else (size, size))


def ones(shape: Shape) -> Formula:
    """Return a formula whose entries are all 1."""
    return of(sp.OneMatrix(*shape))


def zeros(shape: Shape) -> Formula:
    """Return a formula whose entries are all 0."""
    return Formula({}, shape)


def arguments(factor: Call) -> list[Formula]:
    """Return what a function is applied to."""
    return [of(x) for x in factor.operands]


def call(name: str, *inside: Formula, options: Any = (), shape: Shape | None = None) -> Formula:
    """Apply a function of the table. Without a `shape`, it acts on each entry."""
    shape, outside = shape or inside[0].shape, sp.S.One
    if name == "inner" and not all(inside):
        return zeros(shape)
    if name == "sum_squares" and inside[0].shape == SCALAR and inside[0].scalar is not None:
        return ones(SCALAR) * inside[0].scalar ** 2
    if name in _EVEN:
        coefficients = list(inside[0].terms.values())
        if not coefficients:
            return zeros(shape)
        common = _common(coefficients)
        if common.is_positive or common.is_negative:
            inside, outside = (inside[0] * (1 / common),), abs(common) ** _EVEN[name]
    return of(Call(name, shape, options, *(x.expr for x in inside))) * outside


def broadcast(formula: Formula, shape: Shape) -> Formula:
    """Repeat a column, a row or a scalar to fill a shape."""
    rows, columns = formula.shape
    formula = formula if rows == shape[0] else ones((shape[0], 1)) @ formula
    return formula if columns == shape[1] else formula @ ones((1, shape[1]))


def total(formula: Formula, shape: Shape = SCALAR) -> Formula:
    """Add up entries, to leave a scalar, a column of row sums or a row of column sums."""
    rows, columns = formula.shape
    formula = formula if rows == shape[0] else ones((1, rows)) @ formula
    return formula if columns == shape[1] else formula @ ones((columns, 1))


def diagonal(column: Formula) -> Formula:
    """Return diag(column)."""
    n, (one,) = column.shape[0], ones(column.shape).terms
    words = (
        {() if word == one else word if n == 1 else (sp.DiagMatrix(word_of(word, n).expr),): c}
        for word, c in column.terms.items()
    )
    return Formula(algebra.add(words), (n, n))


def entrywise(constant: Formula, other: Formula) -> Formula:
    """Return the entrywise product with a formula that holds just data."""
    rows, columns = other.shape
    if columns == 1:
        return diagonal(constant) @ other
    if rows == 1:
        return entrywise(constant.T, other.T).T
    product, (one,) = zeros(other.shape), ones(other.shape).terms
    for word, c in constant.terms.items():
        if word[-1:] == one[-1:]:  # a repeated column
            product += diagonal(word_of(word[:-1], rows)) @ other * c
        elif word[:1] == one[:1]:
            product += other @ diagonal(word_of(word[1:], columns).T) * c
        else:
            for inner_word, k in other.terms.items():
                pair = word_of(word, rows), word_of(inner_word, rows)
                product += (pair[0] if inner_word == one else call("multiply", *pair)) * (c * k)
    return product


def quotient(formula: Formula, divisor: Formula) -> Formula:
    """Divide by a 1 × 1 formula."""
    if divisor.scalar:
        return formula * (1 / divisor.scalar)
    (j, above), (k, below) = split(formula), split(divisor)
    return call("quotient", above, below) * (j / k)


def split(formula: Formula) -> tuple[Expr, Formula]:
    """Return a factor that the terms have in common, and what it multiplies."""
    common = _common(list(formula.terms.values()))
    return common, formula * (1 / common)


def inner(u: Formula, x: Formula, *, whole: bool = False) -> Formula:
    """Return ⟨u, x⟩, multiplied out for vectors unless it is to stay `whole`."""
    if not u or not x:
        return zeros(SCALAR)
    if whole and (c := u.scalar) is not None:
        return total(x) * c
    if whole or 1 not in u.shape:
        common = _common(list(u.terms.values()))
        return call("inner", u * (1 / common), x, shape=SCALAR) * common
    return x.T @ u if u.shape[1] == 1 else x @ u.T


def _common(coefficients: list[Expr]) -> Expr:
    """Return a factor to take out of a sum, which leaves it a term with a plus sign."""
    sign = -1 if all(c.could_extract_minus_sign() for c in coefficients) else 1
    sizes = {-c if c.could_extract_minus_sign() else c for c in coefficients}
    return sign * (sizes.pop() if len(sizes) == 1 else sp.S.One)


def _brackets(coefficient: Expr) -> list[Expr]:
    """Return a product's factors that hold a sum, which are worth writing just once."""
    return [x for x in coefficient.args if x.has(sp.Add)] if coefficient.is_Mul else []


def _grouped(terms: Terms, shape: Shape) -> Expr:
    by_start: dict[Word, Terms] = {}
    for word, c in terms.items():
        is_total = c.is_Add and bool(word) and isinstance(word[0], sp.OneMatrix)
        if len(word) > 1 and word[0].cols != 1 and not is_total:
            start = word[:1]
        else:
            start = (None, *(_brackets(c) or word))
        by_start.setdefault(start, {})[word] = c
    summands = []
    for (first, *_), own in by_start.items():
        if len(own) == 1:
            summands.append(algebra.expression(own, shape))
            continue
        if first is None:
            common = min(own.values(), key=sp.count_ops)
            summands.append(
                sp.MatMul(common, algebra.expression(algebra.scale(1 / common, own), shape))
            )
            continue
        common = _common(list(own.values()))
        rest = _grouped({word[1:]: c / common for word, c in own.items()}, (first.cols, shape[1]))
        summands.append(sp.MatMul(*[common] * (common != 1), first, rest))
    return sp.MatAdd(*summands) if len(summands) > 1 else (summands or [sp.ZeroMatrix(*shape)])[0]
