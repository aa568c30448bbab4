"""A normal form for matrix expressions, valid for all sizes.

An expression is a sum of *words*, each a product of matrices, with scalar coefficients. SymPy does
not see that a 1 × 1 product equals its transpose; here each has one spelling, so equal terms
cancel.
"""

import itertools
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import Any, TypeAlias

import sympy as sp

from svmopt.base.errors import InputError

Expr: TypeAlias = Any
Word: TypeAlias = tuple[Expr, ...]  # the empty word is the identity
Terms: TypeAlias = dict[Word, Expr]


def expand(expr: Expr) -> Terms:
    """Multiply an expression out."""
    if not getattr(expr, "is_Matrix", False):
        if sp.sympify(expr, strict=True).has(sp.MatrixSymbol):
            raise InputError(f"cannot handle {expr}: write it as a product of matrices, like w.T*w")
        return add([{(): sp.sympify(expr, strict=True)}])
    if isinstance(expr, sp.ZeroMatrix):
        return {}
    if isinstance(expr, sp.Identity) or expr == sp.OneMatrix(1, 1):
        return {(): sp.S.One}
    if isinstance(expr, sp.MatrixSymbol | sp.OneMatrix | sp.DiagMatrix | sp.Inverse):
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
            total[word] = sp.cancel(total.get(word, 0) + coefficient)
    return {word: coefficient for word, coefficient in total.items() if coefficient != 0}


def multiply(*factors: Terms) -> Terms:
    """Return the product, in order."""
    return reduce(lambda A, B: add({a + b: A[a] * B[b]} for a in A for b in B), factors)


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
