"""Use the knowledge that some symbols equal their transposes."""

from collections.abc import Collection
from typing import Any

import sympy as sp

from svmopt.symbolic.algebra import Call, Expr
from svmopt.symbolic.formulas import Formula, arguments, entrywise, of, word_of, zeros

_ROUNDING = 1e-12  # the share of its largest entry by which a computed Gram matrix may be skew


def without_transposes(
    formula: Formula, symmetric: Collection[Expr], unknowns: Collection[Expr] = ()
) -> Formula:
    """Write M for Mᵀ wherever M is symmetric, and spell Aᵀ diag(v) B in one way for unknown v."""

    def plain(factor: Expr) -> Formula | None:
        if not isinstance(factor, sp.Transpose):
            return None
        M = factor.arg
        if isinstance(M, Call) and M.name == "multiply":
            is_diagonal = isinstance(M.operands[0], sp.Identity)
            holds = is_diagonal or all(is_symmetric(x, symmetric) for x in arguments(M))
        else:
            holds = M in symmetric or (
                isinstance(M, Call) and M.name in ("outer", "outer_over_lin")
            )
        return without_transposes(of(M), symmetric) if holds else None

    if not symmetric:
        return formula
    terms = formula.rebuilt(plain).terms.items()
    words = (_weights_last(word_of(word, formula.shape[0]), unknowns) * c for word, c in terms)
    return sum(words, zeros(formula.shape))


def _weights_last(term: Formula, unknowns: Collection[Expr]) -> Formula:
    """Turn (A ∘ v𝟏ᵀ)ᵀB into Aᵀ(B ∘ v𝟏ᵀ)."""
    (word,) = term.terms
    for k, factor in enumerate(word[:-1]):
        M = factor.arg if isinstance(factor, sp.Transpose) else None
        if isinstance(M, Call) and M.name == "multiply":
            (A, weights), B = arguments(M), word_of(word[k + 1 :], M.rows)
            is_by_row = all(each[-1:] == (sp.OneMatrix(1, M.cols),) for each in weights.terms)
            if is_by_row and B.shape == A.shape and weights.has(unknowns) and not B.has(unknowns):
                return word_of(word[:k], term.shape[0]) @ A.T @ entrywise(B, weights)
    return term


def is_symmetric(formula: Formula, symmetric: Collection[Expr]) -> bool:
    """Say whether a formula plainly equals its transpose."""
    rows, columns = formula.shape
    return rows == columns and not without_transposes(formula - formula.T, symmetric)


def symmetric_part(formula: Formula) -> Formula:
    """Return (M + Mᵀ)/2."""
    return (formula + formula.T) * sp.S.Half


def is_symmetric_array(M: Any) -> bool:
    """Say whether a dense or sparse array is a matrix that equals its transpose, to rounding."""
    is_square = M.ndim == 2 and M.shape[0] == M.shape[1]
    return is_square and bool(abs(M - M.T).max() <= _ROUNDING * abs(M).max())
