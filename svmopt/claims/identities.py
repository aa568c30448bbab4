"""Prove or refute each step of a chain of equalities."""

import itertools
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import sympy as sp
from sympy.core.evalf import PrecisionExhausted

from svmopt.base.errors import InputError
from svmopt.claims.entries import proves, shape_of
from svmopt.claims.indices import Expr
from svmopt.claims.samples import Sample
from svmopt.claims.search import Inconclusive
from svmopt.claims.verdict import Counterexample, Verdict

_SAMPLES = 100  # enough to reach the largest sizes and numbers
_BEFORE_PROOF = 12  # these refute most false steps, and show that a proof is not about nothing
_DIGITS, _TINY = 30, 1e-25  # an irrational difference counts if it has these digits and this size


def check_identity(
    *sides: Any, signs: Iterable[Any] = (), symmetric: Iterable[Any] = ()
) -> Verdict:
    """Prove that each expression equals the next, or search for numbers on which it does not.

    Parameters
    ----------
    *sides : SymPy expressions
        Two or more scalars or matrices of one shape; a 1 × 1 matrix counts as a scalar. Symbols
        are real, and keep their assumptions. A float is read as the decimal that it prints as.
    signs : iterable of Symbol, MatrixSymbol or IndexedBase
        Those whose entries are all +1 or −1, such as the labels.
    symmetric : iterable of MatrixSymbol or IndexedBase
        Those that equal their transposes, such as a Gram matrix.

    Returns
    -------
    Verdict
        It is ``.proved`` if every step holds for all sizes and values at which both of its sides
        are defined. A counterexample's ``.values`` hold the ``"step"``, counted from 1, each
        symbol, ``"left"`` and ``"right"``.
    """
    if len(sides) < 2:
        raise InputError("give at least two sides, as in check_identity(left, right)")
    chain = [_as_side(side, k) for k, side in enumerate(sides, 1)]
    for k, side in enumerate(chain, 1):
        if shape_of(side) != shape_of(chain[0]):
            raise InputError(
                f"side {k} has the shape {shape_of(side)}, but side 1 has {shape_of(chain[0])}; "
                "a matrix of zeros is sympy.ZeroMatrix(rows, columns)"
            )
    signs = _as_symbols("signs", signs, (sp.Symbol, sp.MatrixSymbol, sp.IndexedBase))
    symmetric = _as_symbols("symmetric", symmetric, (sp.MatrixSymbol, sp.IndexedBase))
    for A in symmetric:
        if isinstance(A, sp.MatrixSymbol) and A.rows != A.cols:
            raise InputError(f"{A} has the shape {A.shape}, so it cannot be symmetric")

    steps = []
    for k, pair in enumerate(itertools.pairwise(chain), 1):
        steps.append(_step(k, sp.Tuple(*pair), signs, symmetric))
        if steps[-1].counterexample is not None:
            return steps[-1]
    weakest = min(steps, key=lambda step: (step.ok, step.proved))
    if len(steps) == 1 or weakest.proved:
        return weakest
    marks = (
        "proved" if s.proved else "passed without proof" if s else "inconclusive" for s in steps
    )
    return replace(weakest, _note="".join(f"\n  step {k}: {m}" for k, m in enumerate(marks, 1)))


def _as_side(side: Any, k: int) -> Expr:
    try:
        expr = sp.sympify(side, strict=True)
    except sp.SympifyError:
        expr = None
    if not isinstance(expr, sp.Expr):
        raise InputError(f"side {k} must be a SymPy expression, not {type(side).__name__}")
    expr = expr.xreplace({x: x.expr.diff(*x.variable_count) for x in expr.atoms(sp.Derivative)})
    for symbol in expr.atoms(sp.Symbol):
        if symbol.is_real is False:
            raise InputError(f"side {k}: {symbol} must be real; for a matrix use MatrixSymbol")
    for series in expr.atoms(sp.Sum, sp.Product):
        if series.function.is_Matrix and series.function.shape != (1, 1):
            raise InputError(f"side {k}: {series} runs over matrices; write it for one entry")
    for diagonal in expr.atoms(sp.DiagMatrix):
        if 1 not in diagonal.args[0].shape:
            raise InputError(f"side {k}: {diagonal} needs a vector; give it one row or one column")
    plain = {x: sp.Rational(repr(float(x))) for x in expr.atoms(sp.Float)}
    plain |= {index: index.label for index in expr.atoms(sp.Idx)}
    return expr.xreplace(plain)


def _as_symbols(name: str, given: Any, kinds: tuple[type, ...]) -> list[Expr]:
    symbols = [given] if isinstance(given, sp.Expr) else list(given)
    for symbol in symbols:
        if not isinstance(symbol, kinds):
            allowed = " or ".join(kind.__name__ for kind in kinds)
            raise InputError(f"each of {name}= must be a SymPy {allowed}, not {symbol!r}")
    return symbols


def _step(step: int, pair: Expr, signs: Collection[Expr], symmetric: Collection[Expr]) -> Verdict:
    inconclusive, doubt = 0, ""
    for tried in range(1, _SAMPLES + 1):
        sample = Sample(pair, signs, symmetric, tried)
        try:
            left, right = map(sample.side, pair)
            if any(map(_is_nonzero, left - right)):
                found = {
                    str(key): _plain(sample.values[key]) for key in sorted(sample.values, key=str)
                }
                found |= {"step": step, "left": _plain(left), "right": _plain(right)}
                return Verdict(tried, inconclusive, Counterexample(None, None, None, found))
        except Inconclusive as reason:
            inconclusive, doubt = inconclusive + 1, str(reason)
        enough = tried == _BEFORE_PROOF + 2 * inconclusive or tried == _SAMPLES
        if enough and 2 * inconclusive < tried and proves(pair[0], pair[1], signs, symmetric):
            return Verdict(tried, inconclusive, None, doubt, proved=True)
    return Verdict(_SAMPLES, inconclusive, None, doubt, "samples of small numbers, without proof")


def _is_nonzero(difference: Expr) -> bool:
    if difference.is_Rational:
        return bool(difference != 0)
    try:
        size = abs(difference.evalf(_DIGITS, strict=True))
    except PrecisionExhausted:  # it cancels to more digits than SymPy will compute
        return False
    if not size.is_comparable:
        raise Inconclusive(f"SymPy cannot evaluate {difference}")
    return bool(size > _TINY)


def _plain(value: Expr) -> Any:
    """Return a number, or a list of numbers for a column, or a list of rows."""
    if not value.is_Matrix:
        return value
    return value[0] if len(value) == 1 else list(value) if value.cols == 1 else value.tolist()
