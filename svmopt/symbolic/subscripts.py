"""Attach each selector in a product to the factor whose rows it picks, as X_S for S X."""

import sympy as sp

from svmopt.symbolic.algebra import Call, Expr
from svmopt.symbolic.selectors import is_selector


def is_placing(factor: Expr) -> bool:
    """Say whether a factor is a selector's transpose, which puts rows back in their places."""
    return isinstance(factor, sp.Transpose) and is_selector(factor.arg)


def spread(factors: list[Expr]) -> list[list[Expr]]:
    """Return the terms of Xᵀ(Sᵀα + Tᵀβ), in each of which X can take its subscript; or none."""
    *before, last = factors or [None]
    if not before or not isinstance(last, sp.MatAdd) or any(x.has(sp.MatAdd) for x in before):
        return []
    starts = [x.as_coeff_matrices()[1][0] if isinstance(x, sp.MatMul) else x for x in last.args]
    return [[*before, x] for x in last.args] if all(map(is_placing, starts)) else []


def attached(factors: list[Expr]) -> list[Expr]:
    """Return the same product with no bare selector, by functions that are only printed.

    Of M and S, "selected" is S M, "columns" is M Sᵀ, and "placed" is SᵀM.
    """
    for k in reversed(range(len(factors) - 1)):
        S, M = factors[k : k + 2]
        if is_selector(S) and not is_placing(M):
            return attached([*factors[:k], *_selected(S, M), *factors[k + 2 :]])
    for k in range(1, len(factors)):
        M, S = factors[k - 1 : k + 1]
        if is_placing(S) and not is_selector(M):
            new = _transposed(_selected(S.arg, *_transposed([M])))
            return attached([*factors[: k - 1], *new, *factors[k + 1 :]])
    for k in reversed(range(len(factors))):
        S, before, after = factors[k], factors[:k], factors[k + 1 :]
        if is_placing(S) and after:
            return attached([*before, _placed(S.arg, after)])
        if is_placing(S):
            return attached([*before, _placed(S.arg, [sp.Identity(S.cols)])])
    if factors and is_selector(S := factors[-1]):
        before = _transposed(factors[:-1]) or [sp.Identity(S.rows)]
        return [sp.Transpose(_placed(S, before))]
    return factors


def _selected(S: Expr, M: Expr) -> list[Expr]:
    if isinstance(M, sp.OneMatrix):
        return [sp.OneMatrix(S.rows, M.cols)]
    if isinstance(M, sp.DiagMatrix) and M.args[0].cols == 1:
        (entries,) = _selected(S, M.args[0])
        return [entries if S.rows == 1 else sp.DiagMatrix(entries), S]
    if isinstance(M, sp.Transpose):
        return [sp.Transpose(Call("columns", (M.cols, S.rows), (), M.arg, S))]
    return [Call("selected", (S.rows, M.cols), (), M, S)]


def _placed(S: Expr, factors: list[Expr]) -> Expr:
    M = sp.MatMul(*factors) if len(factors) > 1 else factors[0]
    return Call("placed", (S.cols, M.cols), (), M, S)


def _transposed(factors: list[Expr]) -> list[Expr]:
    def flipped(M: Expr) -> Expr:
        if isinstance(M, sp.OneMatrix):
            return sp.OneMatrix(M.cols, M.rows)
        if isinstance(M, sp.DiagMatrix) or (M.shape == (1, 1) and not is_selector(M)):
            return M
        return M.arg if isinstance(M, sp.Transpose) else sp.Transpose(M)

    return [flipped(M) for M in reversed(factors)]
