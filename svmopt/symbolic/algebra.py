"""A normal form for matrix expressions, valid for all sizes.

An expression is a sum of *words*, each a product of matrices, with scalar coefficients. SymPy does
not see that a 1 × 1 product equals its transpose; here each has one spelling, so equal terms
cancel.
"""

import itertools
from collections.abc import Iterable, Iterator
from functools import lru_cache, reduce
from typing import Any, TypeAlias

import sympy as sp
from sympy.core.symbol import Str

from svmopt.base.errors import InputError

Expr: TypeAlias = Any
Word: TypeAlias = tuple[Expr, ...]  # the empty word is the identity
Terms: TypeAlias = dict[Word, Expr]


class Call(sp.MatrixExpr):
    """A function of the table in `atoms`, applied to matrices."""

    def __new__(cls, name: Any, shape: Any, options: Any, *operands: Expr) -> Any:  # noqa: D102
        return sp.Basic.__new__(
            cls, Str(str(name)), sp.Tuple(*shape), sp.Tuple(*options), *operands
        )

    name = property(lambda self: self.args[0].name)
    shape = property(lambda self: self.args[1].args)
    options = property(lambda self: self.args[2].args)
    operands = property(lambda self: self.args[3:])


def expand(expr: Expr) -> Terms:
    """Multiply an expression out."""
    if not getattr(expr, "is_Matrix", False):
        if sp.sympify(expr, strict=True).has(sp.MatrixSymbol):
            raise InputError(f"cannot handle {expr}: write it as a product of matrices, like w.T*w")
        return add([{(): sp.sympify(expr, strict=True)}])
    if isinstance(expr, sp.ZeroMatrix):
        return {}
    if isinstance(expr, sp.Identity):
        return {(): sp.S.One}
    if isinstance(expr, sp.OneMatrix):  # a column of ones times a row of them
        sides = sp.OneMatrix(expr.rows, 1), sp.OneMatrix(1, expr.cols)
        return {tuple(side for side in sides if side.shape != (1, 1)): sp.S.One}
    if isinstance(expr, sp.MatrixSymbol | sp.DiagMatrix | sp.Inverse | Call):
        return {(expr,): sp.S.One}
    if isinstance(expr, sp.Transpose):
        return transpose(expand(expr.arg))
    if isinstance(expr, sp.MatAdd):
        return add(map(expand, expr.args))
    if isinstance(expr, sp.MatMul):
        return multiply(*map(expand, expr.args))
    if isinstance(expr, sp.MatPow) and expr.exp.is_Integer and 0 < expr.exp < 9:
        return multiply(*[expand(expr.base)] * int(expr.exp))
    raise InputError(
        f"cannot handle {expr}: use sums, products and transposes of MatrixSymbol, OneMatrix, "
        "Identity and DiagMatrix. An entrywise product with y is DiagMatrix(y) times the vector"
    )


def add(summands: Iterable[Terms]) -> Terms:
    """Return the sum, without the words that cancel."""
    total: Terms = {}
    for terms in summands:
        for word, coefficient in terms.items():
            sum_ = total.get(word, 0) + coefficient
            total[word] = _factored(sum_) if sum_.has(sp.Add) else sum_
    return {word: coefficient for word, coefficient in total.items() if coefficient != 0}


@lru_cache(4096)
def _factored(coefficient: Expr) -> Expr:
    """Return one spelling for equal coefficients: in factors, with 1 − θ but n − 1."""
    factors = []
    for factor in sp.Mul.make_args(sp.factor(sp.cancel(coefficient))):
        base, power = factor.as_base_exp()
        constant, rest = base.as_coeff_Add()
        if base.is_Add and power.is_Integer and constant < 0 and not rest.is_integer:
            factors += [sp.S.NegativeOne**power, (-base) ** power]
        else:
            factors.append(factor)
    return sp.Mul(*factors)


def multiply(*factors: Terms) -> Terms:
    """Return the product, in order."""
    return reduce(lambda A, B: add(_joined(a, b, A[a] * B[b]) for a in A for b in B), factors)


def _joined(a: Word, b: Word, c: Expr) -> Terms:
    """Return c times two words in turn, with 𝟏ᵀ𝟏 = n and diag(y)𝟏 = y."""
    left, right = (a[-1], b[0]) if a and b else (None, None)
    across = isinstance(left, sp.OneMatrix) and left.rows == 1
    down = isinstance(right, sp.OneMatrix) and right.cols == 1
    if across and down:
        return _joined(a[:-1], b[1:], c * b[0].rows)
    if (down and isinstance(left, sp.DiagMatrix)) or (across and isinstance(right, sp.DiagMatrix)):
        vector = (a[-1] if down else b[0]).args[0]
        middle = expand(vector) if (vector.cols == 1) == down else transpose(expand(vector))
        return multiply({a[:-1]: c}, middle, {b[1:]: sp.S.One})
    return {a + b: c}


def scale(coefficient: Expr, terms: Terms) -> Terms:
    """Return a scalar multiple."""
    return multiply(expand(coefficient), terms)


def flip(word: Word) -> Word:
    """Return a word's transpose."""
    return tuple(_flip_factor(factor) for factor in reversed(word))


def _flip_factor(factor: Expr) -> Expr:
    if isinstance(factor, sp.Inverse) and expand(factor.arg) == transpose(expand(factor.arg)):
        return factor
    if isinstance(factor, sp.Transpose):
        return factor.arg
    if isinstance(factor, sp.OneMatrix):
        return sp.OneMatrix(factor.cols, factor.rows)
    if isinstance(factor, sp.DiagMatrix) or factor.shape == (1, 1):
        return factor
    return sp.Transpose(factor)


def transpose(terms: Terms) -> Terms:
    """Return the transpose."""
    return {flip(word): coefficient for word, coefficient in terms.items()}


def spellings(word: Word) -> Iterator[Word]:
    """Yield a 1 × 1 word, its transpose, and their rotations about each inner size of 1."""
    for version in (word, flip(word)):
        yield version
        for k in range(1, len(version)):
            if version[k].rows == 1:
                yield version[k:] + version[:k]


def normal(terms: Terms) -> Terms:
    """Give each 1 × 1 word one spelling."""
    return add({_spelling(word): coefficient} for word, coefficient in terms.items())


def _spelling(word: Word) -> Word:
    if not word or (word[0].rows, word[-1].cols) != (1, 1):
        return word
    # It is a product of scalars, which commute and are each their own transpose.
    cuts = [k for k, factor in enumerate(word) if factor.rows == 1] + [len(word)]
    scalars = [min(word[i:j], flip(word[i:j]), key=str) for i, j in itertools.pairwise(cuts)]
    return tuple(itertools.chain(*sorted(scalars, key=str)))


def equal(left: Expr, right: Expr) -> bool:
    """Say whether two matrix expressions have the same normal form, and so are equal."""
    return left.shape == right.shape and normal(expand(left)) == normal(expand(right))


def expression(terms: Terms, shape: tuple[Expr, Expr]) -> Expr:
    """Return the terms as a SymPy expression, those with a plus sign first."""
    ordered = sorted(terms.items(), key=lambda term: term[1].could_extract_minus_sign())
    summands = []
    for word, coefficient in ordered:
        factors = [coefficient] * (coefficient != 1) + list(word or [sp.Identity(shape[0])])
        summands.append(sp.MatMul(*factors) if len(factors) > 1 else factors[0])
    if len(summands) > 1:
        return sp.MatAdd(*summands)
    return summands[0] if summands else sp.ZeroMatrix(*shape)
