"""Evaluate SymPy expressions exactly, at small numbers that respect their symbols' assumptions."""

import random
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from svmopt.claims.indices import Expr
from svmopt.claims.search import Inconclusive

# Later samples draw from longer beginnings of these, so an early counterexample is a plain one.
_SIZES = sp.Tuple(1, 2, 3, 4, 5)
_NUMBERS = sp.sympify((1, 2, -1, 0, 3, -2, -3, 4, 5, -5, 7, -7)) + tuple(
    sign * sp.Rational(x) for x in ("1/2", "1/3", "5/2", "30", "1/1000", "1000") for sign in (1, -1)
)
_MOST_TERMS = 2_500  # of a matrix or a sum, since the arithmetic is exact and slow
_HIGHEST_POWER = 1_000  # past it an exact power can fill the memory
_UNDEFINED = (sp.nan, sp.zoo, sp.oo, -sp.oo)


@cache
def _allowed(symbol: Expr, pool: tuple[Expr, ...]) -> list[Expr]:
    facts = {} if isinstance(symbol, sp.MatrixSymbol) else symbol.assumptions0
    return [x for x in pool if all(getattr(x, f"is_{k}") == fact for k, fact in facts.items())]


class Sample:
    """Values for the symbols of some expressions. Each is drawn when it is first needed."""

    def __init__(
        self, sides: Expr, signs: Collection[Expr], symmetric: Collection[Expr], number: int
    ) -> None:
        self.random, self.number = random.Random(number), number
        self.signs, self.symmetric = signs, symmetric
        self.values: dict[Expr, Any] = {}
        shapes = (size for A in sides.atoms(sp.MatrixExpr) for size in A.shape)
        ends = (end for s in sides.atoms(sp.Sum, sp.Product) for _, *two in s.limits for end in two)
        places = (k for x in sides.atoms(MatrixElement, sp.Indexed) for k in x.args[1:])
        self.sizes = sp.Tuple(*shapes, *ends).free_symbols
        self.places = sp.Tuple(*places).free_symbols - self.sizes

    def _draw(self, symbol: Expr) -> Expr:
        pool, reach = _NUMBERS, 3 + self.number // 3
        if symbol in self.signs:
            pool = (sp.S.One, sp.S.NegativeOne)
        elif symbol in self.sizes:
            pool, reach = tuple(_SIZES), 2 + self.number // 6
        elif symbol in self.places:  # mostly small, so as to lie within the matrix
            pool, reach = tuple(sp.Tuple(0, 1, 0, 2)), 4
        if not (allowed := _allowed(symbol, pool)):
            raise Inconclusive(f"no small number meets the assumptions on {symbol}")
        extreme = pool is _NUMBERS and self.number % 3 == 0  # keep to the last that came in reach
        return self.random.choice(allowed[:reach][-4 if extreme else 0 :])

    def _entry(self, key: Expr, symbol: Expr) -> Expr:
        if key not in self.values:
            self.values[key] = self._draw(symbol)
        return self.values[key]

    def _matrix(self, A: Expr) -> Expr:
        if A not in self.values:
            rows, columns = (self.value(size, {}) for size in A.shape)
            _limit(rows * columns)
            M = sp.Matrix(rows, columns, lambda *_: self._draw(A))
            if A in self.symmetric:
                M = M.upper_triangular() + M.upper_triangular(1).T
            self.values[A] = M.as_immutable()
        return self.values[A]

    def side(self, expr: Expr) -> Expr:
        """Return an expression's value, as a matrix."""
        try:
            value = self.value(expr, {})
        except (ValueError, TypeError, ZeroDivisionError, NotImplementedError) as error:
            raise Inconclusive(f"a side has no value: {error}") from None
        matrix = value if value.is_Matrix else sp.ImmutableMatrix([value])
        if not all(x.is_number for x in matrix):
            raise Inconclusive(f"SymPy cannot evaluate {value}")
        return matrix

    def value(self, x: Expr, scope: Mapping[Expr, Expr]) -> Any:
        """Return a number or an explicit matrix, given the indices of the enclosing sums."""
        if isinstance(x, sp.Symbol):
            return scope[x] if x in scope else self._entry(x, x)
        if isinstance(x, sp.MatrixSymbol):
            return self._matrix(x)
        if isinstance(x, sp.MatrixBase):
            return x.applyfunc(lambda entry: self.value(entry, scope))
        if isinstance(x, sp.Indexed):
            at = [self.value(k, scope) for k in x.indices]
            return self._entry(x.base[sorted(at) if x.base in self.symmetric else at], x.base)
        if isinstance(x, sp.Sum | sp.Product):
            return self._series(x, scope)
        if isinstance(x, sp.Piecewise):  # a branch that is not taken may be undefined
            taken = (piece for piece, condition in x.args if self.value(condition, scope))
            return self.value(next(taken, sp.nan), scope)
        if hasattr(x, "bound_symbols") or isinstance(x, sp.Derivative):
            free = sorted(x.free_symbols, key=str)
            return x.subs({symbol: self.value(symbol, scope) for symbol in free}).doit()
        result = self._operation(x, [self.value(part, scope) for part in x.args]) if x.args else x
        if result.has(*_UNDEFINED):
            raise Inconclusive("a side is undefined or infinite")
        return result

    def _series(self, x: Expr, scope: Mapping[Expr, Expr]) -> Any:
        *inner, (k, *ends) = x.limits
        low, high = (self.value(end, scope) for end in ends)
        if not (low.is_Integer and high.is_Integer and low <= high + 1):
            raise Inconclusive(f"{k} cannot run from {low} to {high}")
        _limit(high - low)
        term = x.func(x.function, *inner) if inner else x.function
        terms = [self.value(term, {**scope, k: i}) for i in sp.Range(low, high + 1)]
        return (sp.Add if isinstance(x, sp.Sum) else sp.Mul)(*map(_scalar, terms))

    def _operation(self, x: Expr, parts: list[Any]) -> Any:
        if isinstance(x, sp.Pow | sp.MatPow | sp.HadamardPower) and abs(parts[1]) > _HIGHEST_POWER:
            raise Inconclusive("a power is too large to evaluate")
        match x:
            case MatrixElement():
                M, i, j = parts
                if i not in range(M.rows) or j not in range(M.cols):
                    raise Inconclusive(f"{x} lies outside the matrix, whose indices start at 0")
                return M[i, j]
            case sp.MatAdd():
                return sum(parts[1:], parts[0])
            case sp.MatMul():
                return sp.prod(parts[1:], parts[0])
            case sp.MatPow() if x.shape == (1, 1):
                return parts[0].applyfunc(lambda entry: entry ** parts[1])
            case sp.MatPow():
                return parts[0] ** parts[1]
            case sp.Transpose():
                return parts[0].T
            case sp.DiagMatrix():
                return sp.diag(*parts[0]).as_immutable()
            case sp.MatrixExpr():
                _limit((A := x.func(*parts)).rows * A.cols)
                return A.as_explicit().doit()
            case sp.Trace() | sp.Determinant():
                return x.func(*parts).doit()
            case AppliedUndef():  # any function at all
                return self._entry(x.func(*(sp.simplify(_scalar(part)) for part in parts)), x)
        return x.func(*map(_scalar, parts))


def _scalar(value: Expr) -> Expr:
    return value[0] if value.is_Matrix and value.shape == (1, 1) else value


def _limit(terms: Expr) -> None:
    if terms > _MOST_TERMS:
        raise Inconclusive(f"a matrix or sum has over {_MOST_TERMS} terms; make its size a symbol")
