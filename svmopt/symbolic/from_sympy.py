"""Read a quadratic program that is written in SymPy's matrix symbols."""

from collections.abc import Mapping, Sequence

import sympy as sp

from svmopt.base.errors import InputError
from svmopt.symbolic.algebra import (
    Call,
    Expr,
    Terms,
    Word,
    add,
    expand,
    expression,
    flip,
    normal,
    spellings,
)
from svmopt.symbolic.engine import Constraint, Primal
from svmopt.symbolic.formulas import SCALAR, Formula, call, of
from svmopt.symbolic.printing import written


def read(
    objective: Expr,
    variables: Sequence[Expr],
    nonnegative: Mapping[str, Expr] | None,
    zero: Mapping[str, Expr] | None,
) -> tuple[Primal, Expr, set[Expr]]:
    """Return the program, its Lagrangian in the user's own terms, and the symbols that are data."""
    variables = _checked_variables(objective, variables)
    inequalities, equalities = (_multipliers(group, variables) for group in (nonnegative, zero))
    pairs = [*inequalities.items(), *equalities.items()]
    symbols = objective.free_symbols.union(*(g.free_symbols for _, g in pairs))
    _check_names(symbols, variables, [multiplier for multiplier, _ in pairs])
    lagrangian = sp.MatAdd(objective, *(sp.MatMul(-1, m.T, g) for m, g in pairs))

    constant, gradients, hessians = _by_variable(normal(expand(objective)), variables)
    slopes = _by_variable(normal(expand(lagrangian)), variables)[1]
    value = Formula(constant, SCALAR)
    for x in variables:
        value += _quadratic(x, hessians[x], slopes[x]) + Formula(gradients[x], x.shape).T @ of(x)
    constraints = [Constraint(of(g), m in equalities, m.name) for m, g in pairs]
    return Primal(value, variables, constraints), lagrangian, symbols - set(variables)


def _quadratic(x: Expr, H: Terms, slope: Terms) -> Formula:
    """Return ½xᵀHx as an atom. H is taken as definite, unless x meets all else through it."""
    if any(coefficient.is_negative for coefficient in H.values()):
        raise InputError(f"the objective is not convex in {written(x)}, or not plainly so")
    if set(H) <= {()}:
        return call("sum_squares", of(x), shape=SCALAR) * (H.get((), sp.S.Zero) / 2)
    K = next((word[0] for word in H if word and isinstance(word[0], sp.MatrixSymbol)), None)
    both = [(K,), flip((K,))] if K else []
    if slope and set(H) <= set(both) and all(word[:1] in both for word in slope):
        return call("quad_form", of(x), of(K), shape=SCALAR) * (sum(H.values()) / 2)
    size = next(iter(H.values())) if len(set(H.values())) == 1 else sp.S.One
    matrix = Formula(H, (x.rows, x.rows)) * (1 / size)
    return call("definite_form", of(x), matrix, shape=SCALAR) * (size / 2)


def in_products(formula: Formula) -> Expr:
    """Return a formula in plain SymPy, with each quadratic as a product that stays grouped."""

    def product(atom: Call) -> Expr:
        x, *middle = atom.operands
        middle = [sp.Inverse(*middle)] if atom.name == "inverse_form" else middle
        return sp.MatMul(sp.Transpose(x), *middle, x)

    expr = formula.expr
    return expr.xreplace({atom: product(atom) for atom in expr.atoms(Call)})


def _checked_variables(objective: Expr, variables: Sequence[Expr]) -> list[Expr]:
    if not isinstance(objective, sp.MatrixExpr) or objective.shape != (1, 1):
        raise InputError("the objective must be a 1 × 1 matrix expression, such as w.T*w/2")
    listed = [variables] if isinstance(variables, sp.Basic) else list(dict.fromkeys(variables))
    for x in listed:
        if not isinstance(x, sp.MatrixSymbol) or x.cols != 1:
            raise InputError(
                f"the variable {x} must be a MatrixSymbol with one column; "
                'a scalar is MatrixSymbol("b", 1, 1)'
            )
    return listed


def _check_names(symbols: set[Expr], variables: list[Expr], multipliers: list[Expr]) -> None:
    """Refuse a name with two meanings: SymPy would silently take a variable's twin as data."""
    names = [symbol.name for symbol in [*symbols.union(variables), *multipliers]]
    for name in sorted(name for name in names if names.count(name) > 1):
        raise InputError(f"the name {name!r} is already in use for another symbol")
    for x in set(variables) - symbols:
        raise InputError(f"the variable {x} occurs nowhere in the program")


def _multipliers(constraints: Mapping[str, Expr] | None, variables: list[Expr]) -> dict[Expr, Expr]:
    """Return each constraint under a new symbol for its multiplier."""
    if not isinstance(constraints, Mapping | None):
        raise InputError('give constraints by multiplier, such as nonnegative={"mu": xi}')
    named = {}
    for name, g in (constraints or {}).items():
        if not isinstance(g, sp.MatrixExpr) or g.cols != 1:
            raise InputError(f"the constraint {name} must be a matrix expression with one column")
        if any(len(_occurrences(word, variables)) > 1 for word in expand(g)):
            raise InputError(f"the constraint {name} is not affine in the variables")
        named[sp.MatrixSymbol(str(name), g.rows, 1)] = g
    return named


def _occurrences(word: Word, variables: list[Expr]) -> list[Expr]:
    """Return the variables in a word, one for each time that it occurs."""
    found = [factor for factor in word if factor.has(*variables)]
    found = [factor.arg if isinstance(factor, sp.Transpose) else factor for factor in found]
    for factor in set(found) - set(variables):
        raise InputError(f"cannot handle a variable inside {written(factor)}")
    return found


def _by_variable(
    lagrangian: Terms, variables: list[Expr]
) -> tuple[Terms, dict[Expr, Terms], dict[Expr, Terms]]:
    """Return the constant, and each r and H, in constant + Σ (rᵀx + ½xᵀHx)."""
    constant: Terms = {}
    gradients: dict[Expr, Terms] = {x: {} for x in variables}
    hessians: dict[Expr, Terms] = {x: {} for x in variables}
    for word, c in lagrangian.items():
        found = _occurrences(word, variables)
        if not found:
            constant[word] = c
            continue
        x, term = found[0], written(expression({word: c}, (1, 1)))
        ending = [spelling[:-1] for spelling in spellings(word) if spelling[-1] == x]
        middles = [start[1:] for start in ending if start[:1] == flip((x,))]
        if len(found) == 1:
            gradients[x] = add([gradients[x], {flip(ending[0]): c}])
        elif len(found) > 2:
            raise InputError(f"the term {term} is not quadratic")
        elif found[1] != x or not middles or (x.rows != 1 and any(map(_has_rank_one, middles[0]))):
            raise InputError(
                f"cannot handle the term {term}, which couples two variables or is singular; "
                "give the squared quantity a variable of its own, and tie it with zero={…}"
            )
        else:
            hessians[x] = add([hessians[x], {middles[0]: c}, {flip(middles[0]): c}])
    return constant, gradients, hessians


def _has_rank_one(factor: Expr) -> bool:
    return factor.cols == 1 or isinstance(factor, sp.OneMatrix)
