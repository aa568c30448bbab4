"""Use the knowledge that some symbols equal their transposes."""

from collections.abc import Collection
from typing import Any

import sympy as sp

from svmopt.symbolic.algebra import Call, Expr
from svmopt.symbolic.formulas import Formula, arguments, of

_ROUNDING = 1e-12  # the share of its largest entry by which a computed Gram matrix may be skew


def without_transposes(formula: Formula, symmetric: Collection[Expr]) -> Formula:
    """Write M for Mᵀ wherever M is symmetric."""

    def plain(factor: Expr) -> Formula | None:
        if not isinstance(factor, sp.Transpose):
            return None
        M = factor.arg
        if isinstance(M, Call) and M.name == "multiply":
            is_diagonal = isinstance(M.operands[0], sp.Identity)
            holds = is_diagonal or all(is_symmetric(x, symmetric) for x in arguments(M))
        else:
            holds = M in symmetric or (isinstance(M, Call) and M.name == "outer_over_lin")
        return without_transposes(of(M), symmetric) if holds else None

    return formula.rebuilt(plain) if symmetric else formula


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
