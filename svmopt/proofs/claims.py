"""Write down what a β shows, as the fields of a proof file."""

import math
from collections.abc import Callable
from contextlib import suppress
from decimal import ROUND_CEILING, ROUND_FLOOR
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq

from svmopt.kernels import Linear
from svmopt.proofs import verifier
from svmopt.proofs.pivoting import Box, TooHard
from svmopt.proofs.proof import rounded
from svmopt.proofs.rational import Exact, RationalGram, as_fraction, as_fractions, times
from svmopt.proofs.uniqueness import uniqueness

_DECIMAL_BITS = 4000  # longer numbers are written in hexadecimal, which Python reads at any length
_BOUND_DIGITS = 40
_GRID = 2**400  # on which an inexact b is placed


def text(value: Any) -> str:
    """Write a fraction."""
    x = value if isinstance(value, Fraction) else as_fraction(value)
    if max(x.numerator.bit_length(), x.denominator.bit_length()) <= _DECIMAL_BITS:
        return str(x)
    return f"{x.numerator:#x}/{x.denominator:#x}"


def texts(values: Any) -> list[str]:
    """Write several fractions."""
    return list(map(text, values))


def bound_text(value: Any, rounding: str) -> str:
    """Write a bound, which may be infinite, rounded outwards."""
    if abs(value) == math.inf:
        return str(value)
    return text(Fraction(rounded(value, _BOUND_DIGITS, rounding)))


def program_bounds(statement: verifier.Program, x: Exact, dual: Exact) -> dict[str, Any]:
    """Describe the bounds from a feasible x and a feasible (x′, z), either of which may be None."""
    low = -math.inf if dual is None else dual_value(statement, dual)
    high = math.inf if x is None else statement.primal(as_fractions(x))
    ends: list[Any] = [low, high] if statement.sign > 0 else [-high, -low]
    return {
        "kind": "bounds",
        "objective": [bound_text(ends[0], ROUND_FLOOR), bound_text(ends[1], ROUND_CEILING)],
        "x": None if x is None else texts(x),
        "dual": None if dual is None else texts(dual),
    }


def dual_value(statement: verifier.Program, dual: Exact) -> Fraction:
    """Return the lower bound from (x′, z), or raise `Rejected`."""
    return statement.dual(as_fractions(dual[: statement.n]), as_fractions(dual[statement.n :]))


def semidefinite_factor(K: Any, check: Callable[[Any], None]) -> list[list[float]] | None:
    """Return a Cholesky factor that passes the verifier's check, or None if elimination does."""
    eigenvalues = np.linalg.eigvalsh(K)
    if len(K) and eigenvalues[0] > len(K) * np.finfo(float).eps * eigenvalues[-1]:
        with suppress(verifier.Rejected, np.linalg.LinAlgError):
            L = np.linalg.cholesky(K - eigenvalues[0] / 2 * np.eye(len(K)))
            grid = 2.0 ** math.floor(math.log2(L.max()) - 53)  # so that no denominator is long
            L = np.round(L / grid) * grid + 0.0
            check(factor := [row[: i + 1].tolist() for i, row in enumerate(L)])
            return factor
    check(None)
    return None


def _b_interval(box: Box, beta: Exact, kinks: Exact) -> list[fmpq]:
    """Return the greatest kink of the rows whose β can rise, and the least of those that fall."""
    low = max(k for k, x, bound in zip(kinks, beta, box.upper, strict=True) if x != bound)
    return [low, min(k for k, x, bound in zip(kinks, beta, box.lower, strict=True) if x != bound)]


def exact_claims(
    gram: RationalGram, y: Exact, box: Box, beta: Exact, expired: Callable[[], bool]
) -> dict[str, Any]:
    """Describe an exact optimum."""
    scores = gram.product(beta)
    low, high = interval = _b_interval(box, beta, y - scores)
    present = [i for i in range(len(y)) if box.lower[i] != box.upper[i]]
    on_margin = [i for i in present if low == high == y[i] - scores[i]]
    try:
        unique, evidence = uniqueness(gram, box, beta, on_margin, expired)
        shown = list(map(text, evidence if unique else y * evidence))
    except TooHard:
        unique, shown = None, None
    return {
        "kind": "exact",
        "objective": [text(beta @ (y - scores / 2))] * 2,
        "alpha": list(map(text, y * beta)),
        "w": list(map(text, times(gram.X.T, beta))) if isinstance(gram.kernel, Linear) else None,
        "b_interval": list(map(text, interval)),
        "support": np.flatnonzero(beta).tolist(),
        "alpha_unique": unique,
        "uniqueness": shown,
    }


def best_b(gram: RationalGram, y: Exact, box: Box, beta: Exact) -> Fraction:
    """Return the middle of an optimal β's interval of b, with a short denominator."""
    low, high = _b_interval(box, beta, y - gram.product(beta))
    return as_fraction(fmpq(((low + high) * _GRID / 2).floor(), _GRID))


def bounds_claims(statement: verifier.Statement, beta: Exact, b: Fraction) -> dict[str, Any]:
    """Describe a feasible point by the bounds that the verifier finds for it, rounded outwards."""
    alpha = list(map(as_fraction, abs(beta)))
    dual, primal, verdicts = verifier.bounds(statement, alpha, b)
    lower, upper = bound_text(dual, ROUND_FLOOR), bound_text(primal, ROUND_CEILING)
    numbers = {"objective": [lower, upper], "alpha": list(map(text, alpha)), "b": text(b)}
    return {"kind": "bounds", **numbers, "support": verdicts[0], "undecided": verdicts[1]}
