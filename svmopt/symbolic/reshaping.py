"""Rearrange a matrix's entries, column by column."""

import sympy as sp

from svmopt.symbolic.algebra import Call
from svmopt.symbolic.formulas import Formula, Shape, arguments, call, ones, word_of, zeros


def reshaped(x: Formula, shape: Shape) -> Formula:
    """Return x in another shape, by vec and its inverse mat. Each is the other's adjoint."""
    if x.shape == shape:
        return x
    if x.shape[0] == 1:
        return reshaped(x.T, shape)
    if shape[0] == 1:
        return reshaped(x, shape[::-1]).T
    if 1 not in (x.shape[1], shape[1]):
        return reshaped(reshaped(x, (x.shape[0] * x.shape[1], sp.S.One)), shape)
    result = zeros(shape)
    for word, c in x.terms.items():
        term = word_of(word, x.shape[0])
        is_reshaped = isinstance(term.factor, Call) and term.factor.name in ("vec", "mat")
        inside = arguments(word[0])[0] if is_reshaped else term
        if term.scalar is not None:
            result += ones(shape) * c
        elif inside.shape == shape:
            result += inside * c
        else:
            result += call("vec" if shape[1] == 1 else "mat", term, shape=shape) * c
    return result
