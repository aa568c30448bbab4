"""Eliminate the multipliers that a paper would not print. No rule changes the dual's optimum."""

import sympy as sp

from svmopt.symbolic.algebra import Call, Expr, flip
from svmopt.symbolic.atoms import ATOMS
from svmopt.symbolic.centres import use_centres
from svmopt.symbolic.closed_forms import maximise_out, square_of_norms
from svmopt.symbolic.directions import use_directions
from svmopt.symbolic.engine import Derivation, Linearisation
from svmopt.symbolic.formulas import (
    SCALAR,
    Formula,
    arguments,
    entrywise,
    word_of,
    zeros,
)
from svmopt.symbolic.joint import use_second_arguments
from svmopt.symbolic.selectors import is_selector, set_of


def use_stationarity(dual: Derivation) -> None:
    """Solve each variable's equation for the multiplier of an atom of it alone, or of its slack."""
    _use_fixed_sums(dual)
    for x in dual.primal.variables:
        own = [step for step in dual.steps if _is_of(step, x, dual)]
        for step in sorted(own, key=lambda step: step.conjugate.linear is None):
            u = step.multipliers[0]
            equation = _without_matrix(dual.zero.get(x, zeros(SCALAR)), step)
            if equation.coefficient(u):
                if step.conjugate.linear:
                    dual.solution[x] = dual.solved(
                        arguments(step.atom)[0] - step.conjugate.linear[1], x
                    )
                del dual.zero[x]
                dual.eliminate(u, dual.solved(equation, u))
                break
    for m, constraint in zip(dual.multipliers, dual.primal.constraints, strict=False):
        holders = [h for h in (dual.objective, *dual.zero.values()) if h.has([m])]
        lone = len(holders) == 1 and holders[0] is not dual.objective
        if lone and not constraint.is_equality and holders[0].coefficient(m):
            dual.eliminate(m, dual.solved(holders[0], m))
    use_second_arguments(dual)


def _is_of(step: Linearisation, x: Expr, dual: Derivation) -> bool:
    """Say whether an atom's argument is a multiple of x plus a constant."""
    inside = arguments(step.atom)[0].part(dual.primal.variables)
    has_own = len(step.multipliers) == 1 or ATOMS[step.atom.name].joint
    return has_own and inside.factor == x and bool(inside.coefficient(x))


def _without_matrix(equation: Formula, step: Linearisation) -> Formula:
    """Turn K(a − v) = 0 into a − v = 0 for a quadratic in K, as just Ka matters."""
    K = arguments(step.atom)[1].factor if step.atom.name == "quad_form" else None
    if K is None or not all(word[:1] in [(K,), (sp.Transpose(K),)] for word in equation.terms):
        return equation
    rests = (word_of(word[1:], K.cols) * c for word, c in equation.terms.items())
    return sum(rests, zeros(equation.shape))


def _use_fixed_sums(dual: Derivation) -> None:
    """Where an atom fixes a sum of its multipliers, put that value into stationarity."""

    def replaced(formula: Formula, part: tuple[Expr, ...], value: Formula) -> Formula:
        def inside(factor: Expr) -> Formula | None:
            if not (isinstance(factor, Call) and factor.name == "multiply"):
                return None
            constant, other = arguments(factor)
            return entrywise(constant, replaced(other, part, value))

        result = zeros(formula.shape)
        for word, c in formula.rebuilt(inside).terms.items():
            k = next((k for k in range(len(word)) if word[k : k + len(part)] == part), None)
            if k is None:
                result += Formula({word: c}, formula.shape)
            else:
                right = word_of(word[k + len(part) :], formula.shape[1])
                result += word_of(word[:k], formula.shape[0]) @ value @ right * c
        return result

    for h in (h for step in dual.steps for h in step.conjugate.zero):
        total = h.part(dual.multipliers)
        if list(total.terms.values()) == [1]:
            for x in dual.primal.variables:
                if x in dual.zero:
                    dual.zero[x] = replaced(dual.zero[x], next(iter(total.terms)), total - h)
    dual.tidy()


def use_optimality(dual: Derivation) -> None:
    """Eliminate each multiplier whose best value, given the others, has a formula."""
    use_centres(dual)
    dual.nonnegative = [row for g in dual.nonnegative for row in _entries(g)]
    dual.tidy()
    while any(maximise_out(dual, m) for m in dual.remaining):
        pass
    dual.objective = dual.objective.rebuilt(square_of_norms)
    use_directions(dual)


def _entries(g: Formula) -> list[Formula]:
    """Split a column that is put together from single entries into them."""
    places: dict[Expr, Formula] = {}
    common = zeros((sp.S.One, g.shape[1]))
    for word, c in g.terms.items():
        pick, rest = flip(word[:1]), Formula({word[1:]: c}, common.shape)
        if pick == (sp.OneMatrix(1, g.shape[0]),):
            common += rest
        elif pick and is_selector(pick[0]) and (i := set_of(pick[0])).is_Integer:
            places[i] = places.get(i, zeros(common.shape)) + rest
        else:
            return [g]
    # Entries that no term picks ask for common ≥ 0, which must follow if there may be any.
    is_implied = not common or any((-own).is_nonnegative(()) for own in places.values())
    if not places or not (is_implied or len(places) == g.shape[0]):
        return [g]
    return [common + places[i] for i in sorted(places)]
