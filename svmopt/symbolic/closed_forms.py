"""Maximise a dual over one multiplier, where its best value given the others has a formula."""

import copy
import itertools
from typing import TypeGuard

import sympy as sp

from svmopt.symbolic.algebra import Call, Expr
from svmopt.symbolic.atoms import ATOMS
from svmopt.symbolic.engine import Derivation
from svmopt.symbolic.formulas import (
    SCALAR,
    Formula,
    arguments,
    broadcast,
    call,
    of,
    quotient,
    word_of,
    zeros,
)
from svmopt.symbolic.symmetry import is_symmetric


def maximise_out(dual: Derivation, m: Expr) -> bool:
    """Eliminate a multiplier by the first rule that fits, and say whether one did."""
    rules = () if dual.is_in_cone(m) else (_lower, _raise, _threshold, _average, _balance)
    return any(rule(dual, m) for rule in (_fix, *rules))


def _fix(dual: Derivation, m: Expr) -> bool:
    """Give a multiplier the value that an equation sets it to, unless it is the last.

    The value is constant; or for an array, it may hold scalar multipliers, as γI does.
    """
    unknown = [other for other in dual.multipliers if m.shape == SCALAR or other.shape != SCALAR]
    for h in dual.zero.values() if len(dual.remaining) > 1 else ():
        if not h.coefficient(m) or (value := h.solved_for(m)).has(unknown):
            continue
        if m not in dual.symmetric or is_symmetric(value, dual.symmetric):
            dual.eliminate(m, dual.solved(h, m))
            return True
    return False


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
    dual.eliminate(m, floors[0] if len(floors) == 1 else _greatest(floors))
    return True


def _greatest(formulas: list[Formula]) -> Formula:
    """Return their maximum, with a positive factor that all terms have in front."""
    c, *others = {c for each in formulas for c in each.terms.values()}
    c = c if c.is_positive and not others else sp.S.One
    return call("maximum", *(each * (1 / c) for each in formulas)) * c


def _raise(dual: Derivation, m: Expr) -> bool:
    """Raise a multiplier that just gains to the least of its bounds, by lowering its negative."""
    slopes = [g.coefficient(m) for g in dual.nonnegative if g.has([m])]
    if not slopes or not all(c and c.is_negative for c in slopes):
        return False
    trial = copy.copy(dual)
    trial.zero, trial.solution, trial.eliminated = map(
        dict, (dual.zero, dual.solution, dual.eliminated)
    )
    trial.change(lambda formula: formula.given(m, -of(m)))
    if not _lower(trial, m):
        return False
    dual.nonnegative = [g for g in dual.nonnegative if not g.has([m])]
    dual.eliminate(m, -trial.eliminated[m])
    return True


def _threshold(dual: Derivation, m: Expr) -> bool:
    """Take the distance from v to a box or a ball, over whose m −‖v − m‖² is maximised."""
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
    elif bound - limit == _length(of(m)) and m.cols == 1 and bound.is_nonnegative(dual.signed):
        distance = call("pos", _length(v) - bound)
        best = v - v @ quotient(distance, _length(v))
    else:
        return False
    if not _is_affine(v, dual):
        return False
    weight = next(iter(term.terms.values())) * c * c
    dual.objective += call("sum_squares", distance, shape=SCALAR) * weight - term
    dual.nonnegative.remove(limit)
    dual.eliminate(m, best)
    return True


def _average(dual: Derivation, m: Expr) -> bool:
    """Maximise −Σ ωₖ‖m − pₖ‖² over a free m, which gives −Σ ωⱼωₖ‖pⱼ − pₖ‖²/Σ ω over j < k."""
    limits, own = [*dual.nonnegative, *dual.zero.values()], dual.objective.part([m])
    if any(g.has([m]) for g in limits) or len(own.terms) < 2 or len(dual.remaining) == 1:
        return False
    points = []
    for (factor, *others), c in own.terms.items():
        if others or not _is_square(factor) or not c.is_negative:
            return False
        (inside,) = arguments(factor)
        if not (slope := inside.coefficient(m)) or not _is_affine(inside, dual):
            return False
        points.append((-c * slope**2, inside.solved_for(m)))
    mass = sum(weight for weight, _ in points)
    dual.objective -= own
    for (j, p), (k, q) in itertools.combinations(points, 2):
        dual.objective -= call("sum_squares", p - q, shape=SCALAR) * (j * k / mass)
    dual.eliminate(m, sum((p * (weight / mass) for weight, p in points), zeros(m.shape)))
    return True


def _balance(dual: Derivation, m: Expr) -> bool:
    """Maximise −cm − k‖v‖²/m over m ≥ 0, which gives −2√(ck)‖v‖."""
    limits, own = [*dual.nonnegative, *dual.zero.values()], dual.objective.part([m])
    if [g for g in limits if g.has([m])] != [of(m)] or (m,) not in own.terms:
        return False
    c = -own.terms[m,]
    ratio = (own + of(m) * c).factor
    if not (isinstance(ratio, Call) and ratio.name == "quad_over_lin" and m in dual.signed):
        return False
    (v, divisor), k = arguments(ratio), -own.terms[ratio,]
    if divisor != of(m) or v.has([m]) or not (c.is_positive and k.is_positive):
        return False
    dual.objective -= own + _length(v) * (2 * sp.sqrt(c * k))
    dual.divisors |= c.free_symbols
    dual.eliminate(m, _length(v) * sp.sqrt(k / c))
    return True


def _length(v: Formula) -> Formula:
    return call("norm", v, options=(2,), shape=SCALAR)


def _is_affine(v: Formula, dual: Derivation) -> bool:
    calls = v.expr.atoms(Call)
    curved = (f for f in calls if f.name not in ("multiply", "pick") and not ATOMS[f.name].adjoint)
    return not any(f.has(*dual.multipliers) for f in curved)


def square_of_norms(factor: Expr) -> Formula | None:
    """Write the square of a Euclidean norm, or of the greatest of several, as quadratics."""
    if not _is_square(factor) or not isinstance(inner := arguments(factor)[0].factor, Call):
        return None
    if inner.shape != SCALAR or arguments(factor)[0] != of(inner):
        return None
    if inner.name == "maximum" and all(x.is_nonnegative(()) for x in arguments(inner)):
        squares = (call("sum_squares", x, shape=SCALAR) for x in arguments(inner))
        return call("maximum", *(x.rebuilt(square_of_norms) for x in squares))
    is_euclidean = (inner.name, inner.options) == ("norm", (2,))
    return call("sum_squares", *arguments(inner), shape=SCALAR) if is_euclidean else None
