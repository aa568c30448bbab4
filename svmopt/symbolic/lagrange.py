"""Form the Lagrangian of a quadratic program, and minimise it over the primal variables."""

from collections.abc import Mapping, Sequence

import sympy as sp

from svmopt.base.errors import InputError
from svmopt.symbolic.algebra import (
    Expr,
    Terms,
    Word,
    add,
    expand,
    expression,
    flip,
    multiply,
    normal,
    scale,
    spellings,
    transpose,
)
from svmopt.symbolic.dual import Dual
from svmopt.symbolic.printing import written


def dualize(
    objective: Expr,
    variables: Sequence[Expr],
    *,
    nonnegative: Mapping[str, Expr] | None = None,
    zero: Mapping[str, Expr] | None = None,
) -> Dual:
    """Derive the Lagrange dual of a convex quadratic program, for symbolic sizes.

    Parameters
    ----------
    objective : sympy.MatrixExpr of shape (1, 1)
        What to minimise. No term may multiply two different variables.
    variables : list of sympy.MatrixSymbol
        The unknowns, as columns; a scalar such as b has the shape (1, 1). Other symbols are data.
    nonnegative, zero : mapping of str to sympy.MatrixExpr, optional
        The constraints g ≥ 0 and h = 0, as affine columns, each under its multiplier's name.

    Returns
    -------
    Dual
        From the Lagrangian objective − Σ λᵀg − Σ νᵀh. Print it, or call ``.latex()``.

    Raises
    ------
    InputError
        If the program is not of this kind, naming the term that is in the way.
    """
    variables = _checked_variables(objective, variables)
    inequalities, equalities = (_multipliers(group, variables) for group in (nonnegative, zero))
    constraints = [*inequalities.items(), *equalities.items()]
    symbols = objective.free_symbols.union(*(g.free_symbols for _, g in constraints))
    _check_names(symbols, variables, [multiplier for multiplier, _ in constraints])

    lagrangian = sp.MatAdd(objective, *(sp.MatMul(-1, m.T, g) for m, g in constraints))
    constant, gradients, hessians = _by_variable(normal(expand(lagrangian)), variables)
    # In x, the Lagrangian is ½xᵀHx + rᵀx. Its least value is −½rᵀH⁻¹r, or for H = 0, −∞ unless r =
    # 0.
    inverses = {x: _inverse(H, x) for x, H in hessians.items() if H}
    minimisers = {x: scale(-1, multiply(inverse, gradients[x])) for x, inverse in inverses.items()}
    least = [scale(sp.S.Half, multiply(transpose(gradients[x]), minimisers[x])) for x in inverses]
    value = normal(add([constant, *least]))
    conditions = [(r, x.shape) for x, r in gradients.items() if x not in inverses and r]
    bounds, balances = _without_slack(list(inequalities), conditions, value)

    return Dual(
        lagrangian=lagrangian,
        stationarity={
            x: expression(add([multiply(hessians[x], expand(x)), gradients[x]]), x.shape)
            for x in variables
        },
        solution={x: expression(terms, x.shape) for x, terms in minimisers.items()},
        objective=expression(value, (1, 1)),
        nonnegative=bounds,
        zero=balances,
        _inequalities=inequalities,
        _equalities=equalities,
        _constant=expression(constant, (1, 1)),
        _curvatures={x: expression(hessians[x], (x.rows, x.rows)) for x in inverses},
    )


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


def _inverse(H: Terms, x: Expr) -> Terms:
    """Return H⁻¹, taking H as positive definite unless its signs say otherwise."""
    if any(coefficient.is_negative for coefficient in H.values()):
        raise InputError(f"the objective is not convex in {written(x)}, or not plainly so")
    if len(H) > 1:
        return {(sp.Inverse(expression(H, (x.rows, x.rows))),): sp.S.One}
    ((word, coefficient),) = H.items()
    matrix = expression({word: sp.S.One}, (x.rows, x.rows))
    return {(sp.Inverse(matrix),) if word else (): 1 / coefficient}


def _without_slack(
    multipliers: list[Expr], conditions: list[tuple[Terms, tuple[Expr, Expr]]], value: Terms
) -> tuple[tuple[Expr, ...], tuple[Expr, ...]]:
    """Turn r − μ = 0 and μ ≥ 0 into r ≥ 0, wherever μ has no other part in the dual."""
    everywhere = [word for terms in [value, *(r for r, _ in conditions)] for word in terms]
    lone = [m for m in multipliers if sum(f.has(m) for word in everywhere for f in word) == 1]
    kept, bounds, balances = list(multipliers), [], []
    for r, shape in conditions:
        signed = [m for m in lone if (m,) in r and (r[m,].is_positive or r[m,].is_negative)]
        if signed:
            kept.remove(mu := signed[0])
            bounds.append(expression(add([scale(-1 / r[mu,], r), expand(mu)]), shape))
        else:
            negative = all(c.could_extract_minus_sign() for c in r.values())
            balances.append(expression(scale(-1 if negative else 1, r), shape))
    return (*kept, *bounds), tuple(balances)
