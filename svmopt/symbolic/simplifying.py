"""Eliminate the multipliers that a paper would not print. No rule changes the dual's optimum."""

from functools import partial
from typing import TypeGuard

import sympy as sp

from svmopt.symbolic.algebra import Call, Expr
from svmopt.symbolic.engine import Derivation, Linearisation
from svmopt.symbolic.formulas import (
    SCALAR,
    Formula,
    arguments,
    broadcast,
    call,
    entrywise,
    of,
    word_of,
    zeros,
)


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


def _is_of(step: Linearisation, x: Expr, dual: Derivation) -> bool:
    """Say whether an atom's argument is a multiple of x plus a constant."""
    inside = arguments(step.atom)[0].part(dual.primal.variables)
    return len(step.multipliers) == 1 and inside.factor == x and bool(inside.coefficient(x))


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
    while any(
        _lower(dual, m) or _threshold(dual, m) for m in dual.remaining if not dual.is_in_cone(m)
    ):
        pass
    dual.objective = dual.objective.rebuilt(_square_of_norms)


def _is_square(factor: Expr | None) -> TypeGuard[Call]:
    return isinstance(factor, Call) and factor.name == "sum_squares"


def _lower(dual: Derivation, m: Expr) -> bool:
    """Lower a multiplier that just costs to the greatest of its bounds, as λ to ‖v‖ in ‖v‖ ≤ λ."""
    signed, limits = dual.signed, [g for g in dual.nonnegative if g.has([m])]
    if any(h.has([m]) for h in dual.zero.values()) or not all(g.coefficient(m) for g in limits):
        return False
    square = call("sum_squares", of(m), shape=SCALAR).factor
    for word, c in dual.objective.part([m]).terms.items():
        linear = word[-1] == m and not any(f.has(*dual.multipliers) for f in word[:-1])
        if not (linear or word == (square,)) or not (-word_of(word, 1) * c).is_nonnegative(
            {m, *signed}
        ):
            return False
    floors = [dual.solved(g, m) for g in limits if g.terms[m,].is_positive]
    floors = [g for g in floors if not (-g).is_nonnegative(signed - {m})]
    if not any(g.has(dual.multipliers) for g in floors):
        return False
    if not all(g.is_nonnegative(signed - {m} if len(floors) == 1 else ()) for g in floors):
        return False
    dual.nonnegative = [g for g in dual.nonnegative if g not in limits or g.terms[m,].is_negative]
    dual.eliminate(m, floors[0] if len(floors) == 1 else call("maximum", *floors))
    return True


def _threshold(dual: Derivation, m: Expr) -> bool:
    """Take the distance from v to a box, where −‖v − m‖² is maximised over the m in it."""
    term, limits = dual.objective.part([m]), [g for g in dual.nonnegative if g.has([m])]
    if (
        not _is_square(term.factor)
        or len(limits) != 1
        or any(h.has([m]) for h in dual.zero.values())
    ):
        return False
    (inside,), (limit,) = arguments(term.factor), limits
    if not (c := inside.coefficient(m)):
        return False
    v, bound = dual.solved(inside, m), limit - limit.part([m])
    sizes = call("abs", of(m)), call("norm", of(m), options=(sp.oo,), shape=SCALAR)
    if limit == of(m):
        distance = -v if (-v).is_nonnegative(dual.signed - {m}) else call("pos", -v)
        best = v + distance
    elif bound - limit in sizes and not bound.has(dual.multipliers):
        distance = call("pos", call("abs", v) - broadcast(bound, v.shape))
        best = v - call("multiply", call("sign", v), distance)
    else:
        return False
    if not _is_affine(v, dual):
        return False
    weight = next(iter(term.terms.values())) * c * c
    dual.objective += call("sum_squares", distance, shape=SCALAR) * weight - term
    dual.nonnegative.remove(limit)
    dual.eliminate(m, best)
    return True


def _is_affine(v: Formula, dual: Derivation) -> bool:
    calls = v.expr.atoms(Call)
    return all(f.name in ("multiply", "pick") or not f.has(*dual.multipliers) for f in calls)


def _square_of_norms(factor: Expr) -> Formula | None:
    """Write the square of a Euclidean norm, or of the greatest of several, as quadratics."""
    if not _is_square(factor) or not isinstance(inner := arguments(factor)[0].factor, Call):
        return None
    if inner.shape != SCALAR or arguments(factor)[0] != of(inner):
        return None
    if inner.name == "maximum" and all(x.is_nonnegative(()) for x in arguments(inner)):
        squares = (call("sum_squares", x, shape=SCALAR) for x in arguments(inner))
        return call("maximum", *(x.rebuilt(_square_of_norms) for x in squares))
    is_euclidean = (inner.name, inner.options) == ("norm", (2,))
    return call("sum_squares", *arguments(inner), shape=SCALAR) if is_euclidean else None


def kernel_form(dual: Derivation, names: list[str]) -> tuple[list[Formula], dict[Expr, Formula]]:
    """Return the objective and constraints with K for each XXᵀ through which alone an X enters."""
    formulas = [dual.objective, *dual.nonnegative, *dual.zero.values()]
    kernels: dict[Expr, Formula] = {}
    matrices = {
        x for each in formulas for x in each.expr.atoms(sp.MatrixSymbol) if 1 not in x.shape
    }
    for X in sorted(matrices - set(dual.multipliers), key=str):
        for F in (sp.Transpose(X), X):
            K = sp.MatrixSymbol(names[len(kernels)], F.cols, F.cols)
            new = [each.rebuilt(partial(_through, F=F, K=K)) for each in formulas]
            if not any(each.has([X]) for each in new):
                formulas, kernels[K] = new, of(F).T @ of(F)
                break
    return formulas, kernels


def _through(factor: Expr, F: Expr, K: Expr) -> Formula | None:
    """Write ‖Fv‖² as vᵀKv, and likewise ‖Fv‖ and ‖Fv‖²/W."""
    if not isinstance(factor, Call) or factor.shape != SCALAR:
        return None
    inside, *rest = arguments(factor)
    if not all(word[:1] == (F,) for word in inside.terms):
        return None
    v = Formula({word[1:]: c for word, c in inside.terms.items()}, (F.cols, inside.shape[1]))
    if factor.name == "quad_over_lin":
        return call("form_over_lin", v, of(K), *rest, shape=SCALAR)
    form = call("quad_form", v, of(K), shape=SCALAR)
    if (factor.name, factor.options) == ("norm", (2,)):
        return call("power", form, options=(sp.S.Half,))
    return form if factor.name == "sum_squares" else None
