"""Put numbers into a derived dual."""

import operator
from collections.abc import Mapping
from functools import reduce
from typing import Any

import cvxpy as cp
import numpy as np
import sympy as sp

from svmopt.base.arrays import Matrix
from svmopt.base.errors import InputError, NotConvexError
from svmopt.symbolic.algebra import Expr, expand
from svmopt.symbolic.printing import written

_SINGULAR = 1e-12  # an eigenvalue below this share of the greatest is 0 to rounding


def dual_program(dual: Any, data: Mapping[str, Any]) -> cp.Problem:
    """Return a `Dual` as a CVXPY program on the data."""
    multipliers = [*dual._inequalities, *dual._equalities]
    symbols = dual.lagrangian.free_symbols - {*multipliers, *dual.stationarity}
    values = bind(symbols, data)
    for m in multipliers:
        values[m] = cp.Variable((_size(m.rows, values), 1), name=m.name)
    objective = cp.sum(evaluate(dual._constant, values))
    for x, H in dual._curvatures.items():
        eigenvalues, vectors = np.linalg.eigh(evaluate(H, values))
        if not eigenvalues[0] > _SINGULAR * abs(eigenvalues[-1]):
            raise NotConvexError(
                f"the dual assumes that {written(H)} is positive definite; it is not"
            )
        root = np.sqrt(eigenvalues)[:, None] * vectors.T
        objective -= cp.sum_squares(root @ evaluate(dual.solution[x], values)) / 2
    constraints = [cp.Constant(0) <= evaluate(g, values) for g in dual.nonnegative]
    constraints += [cp.Constant(0) == evaluate(h, values) for h in dual.zero]
    return cp.Problem(cp.Maximize(objective), constraints)


def bind(symbols: set[Expr], data: Mapping[str, Any]) -> dict[Expr, Any]:
    """Return each symbol's value, with the sizes that the matrices' shapes imply."""
    values: dict[Expr, Any] = {}
    for symbol in sorted(symbols, key=lambda symbol: (not symbol.is_Matrix, symbol.name)):
        if symbol in values and symbol.name not in data:
            continue
        if symbol.name not in data:
            raise InputError(f"give a value for {symbol.name}")
        value = np.asarray(data[symbol.name], dtype=float)
        if not symbol.is_Matrix:
            if value.ndim:
                raise InputError(f"{symbol.name} is a scalar symbol and needs a single number")
            values[symbol] = float(value)
            continue
        values[symbol] = value = value if value.ndim > 1 else value.reshape(-1, 1)
        for size, found in zip(symbol.shape, value.shape, strict=False):
            expected = values.setdefault(size, found) if size.is_Symbol else size
            if value.ndim > 2 or (expected != found and sp.S(expected).is_number):
                raise InputError(
                    f"{symbol.name} has the shape {value.shape}, but {size} is {expected}"
                )
    return values


def _size(size: Expr, values: Mapping[Expr, Any]) -> int:
    return int(_number(size, values))


def _number(scalar: Expr, values: Mapping[Expr, Any]) -> float:
    if missing := scalar.free_symbols - set(values):
        raise InputError(f"no data fixes {', '.join(map(str, missing))}")
    return float(scalar.subs({symbol: values[symbol] for symbol in scalar.free_symbols}))


def evaluate(expr: Expr, values: Mapping[Expr, Any]) -> Any:
    """Return a matrix expression's value: an array, or a CVXPY expression if a symbol is one."""
    rows, cols = (_size(size, values) for size in expr.shape)
    total = np.zeros((rows, cols))
    for word, coefficient in expand(expr).items():
        factors = [_factor(factor, values) for factor in word] or [np.eye(rows)]
        total = total + _number(coefficient, values) * reduce(operator.matmul, factors)
    return total


def _factor(factor: Expr, values: Mapping[Expr, Any]) -> Matrix:
    if isinstance(factor, sp.Transpose):
        return _factor(factor.arg, values).T
    if isinstance(factor, sp.Inverse):
        return np.linalg.inv(evaluate(factor.arg, values))
    if isinstance(factor, sp.DiagMatrix):
        return np.diagflat(evaluate(factor.args[0], values))
    if isinstance(factor, sp.OneMatrix):
        return np.ones([_size(size, values) for size in factor.shape])
    return values[factor]
