"""Recover the variables that lie along the multiplier of their Euclidean norm."""

from svmopt.symbolic.algebra import Call
from svmopt.symbolic.engine import Derivation
from svmopt.symbolic.formulas import SCALAR, Formula, arguments, call, of, ones, quotient


def use_directions(dual: Derivation) -> None:
    """Solve u = 2Wv for the atom ‖v‖², u = 2Wv/t for ‖v‖²/t, and u/‖u‖ = v/‖v‖ for ‖v‖."""

    def known(formula: Formula) -> Formula:
        for m, value in dual.eliminated.items():
            formula = formula.given(m, value)
        return formula

    for step in dual.steps:
        atom, (v, *others) = step.atom, arguments(step.atom)
        x = v.part(dual.primal.variables).factor
        is_open = x in dual.primal.variables and x not in dual.solution and x not in dual.zero
        if not is_open or not v.coefficient(x) or atom.shape != SCALAR or v.shape == SCALAR:
            continue
        u, W = known(step.conjugate.u[0]), known(step.weight)
        if (atom.name, atom.options) == ("norm", (2,)):
            above, below = _length(atom, dual), call("norm", u, options=(2,), shape=SCALAR)
        elif atom.name in ("sum_squares", "quad_over_lin"):
            above, below = others[0] if others else ones(SCALAR), W * 2
        else:
            continue
        if u and W and (value := _scaled(u, above, below)) is not None:
            dual.solution[x] = dual.solved(v, x) + value * (1 / v.terms[x,])


def _scaled(u: Formula, above: Formula, below: Formula) -> Formula | None:
    """Return u·above/below. A formula has no product of a matrix and an unknown scalar."""
    if above.scalar is not None:
        return quotient(u, below) * above.scalar
    return u @ quotient(above, below) if u.shape[1] == 1 else None


def _length(norm: Call, dual: Derivation) -> Formula:
    """Return the bound on a norm that occurs there alone, as it binds for u ≠ 0; else the norm."""
    primal = dual.primal
    places = [g for g in (primal.objective, *(c.g for c in primal.constraints)) if g.expr.has(norm)]
    if len(places) == 1 and places[0] is not primal.objective and (norm,) in places[0].terms:
        bound = places[0].solved_for(norm)
        if not bound.has(primal.variables):
            return bound
    return of(norm)
