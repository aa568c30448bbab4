"""Maximise out the multipliers of weighted squared distances from one unknown centre.

    minimum over a of  Σ ωᵢ‖c·a + bᵢ‖² + rᵀa  =  Σ ωᵢ‖bᵢ‖² − ‖Σ ωᵢbᵢ + r/2c‖²/Σ ωᵢ.

The conjugates leave a multiplier 2ωᵢ(c·a + bᵢ) for each row, and an equation for their sum.
"""

import sympy as sp

from svmopt.symbolic.algebra import Expr
from svmopt.symbolic.engine import Derivation, Linearisation
from svmopt.symbolic.formulas import (
    SCALAR,
    Formula,
    arguments,
    call,
    inner,
    of,
    ones,
    quotient,
    total,
)


def use_centres(dual: Derivation) -> None:
    """Solve for each variable that is the weighted mean of some rows."""
    for step in dual.steps:
        if (step.atom.name, step.atom.options) == ("power", (2,)):
            for a in dual.primal.variables:
                _use_centre(dual, step, a)


def _use_centre(dual: Derivation, step: Linearisation, a: Expr) -> None:
    (u,), (inside,) = step.multipliers, arguments(step.atom)
    n, d = inside.shape
    if a not in dual.zero or a.shape != (d, 1) or u in dual.eliminated or step.conjugate.linear:
        return
    repeated, varying = ones((n, 1)) @ of(a).T, inside.part(dual.primal.variables)
    if varying.terms.keys() != repeated.terms.keys():
        return
    (c,), B = varying.terms.values(), inside - varying
    W = step.weight
    for m, value in dual.eliminated.items():
        W = W.given(m, value)
    weights, r = total(W, (n, 1)) * (1 / d), dual.zero[a] - of(u).T @ ones((n, 1)) * c
    own = inner(of(u), B) - total(call("perspective", of(u), W, options=(2,))) * sp.Rational(1, 4)
    others = [dual.objective - own, r, *dual.nonnegative]
    others += [h for key, h in dual.zero.items() if key != a]
    if not c.is_nonzero or weights @ ones((1, d)) != W or any(g.has([u]) for g in others):
        return
    mass, moment = _fixed(total(weights), dual), B.T @ weights + r * (1 / (2 * c))
    if mass.scalar is None:
        spread = call("quad_over_lin", moment, mass, shape=SCALAR)
    elif mass.scalar.is_positive:
        spread = call("sum_squares", moment, shape=SCALAR) * (1 / mass.scalar)
    else:
        return
    dual.objective += inner(call("sum_squares", B, shape=(n, 1)), weights) - spread - own
    del dual.zero[a]
    dual.solution[a] = quotient(moment * (-1 / c), mass)
    dual.eliminate(u, call("multiply", W, inside) * 2)


def _fixed(value: Formula, dual: Derivation) -> Formula:
    """Return the constant that one of the dual's equations gives a scalar, or else the scalar."""
    for h in dual.zero.values():
        for word in value.terms.keys() & h.terms.keys() if h.shape == SCALAR else ():
            rest = value - h * (value.terms[word] / h.terms[word])
            if rest.scalar is not None:
                return rest
    return value
