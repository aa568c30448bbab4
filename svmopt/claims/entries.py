"""Prove that two SymPy expressions are equal, by writing an entry of each in index notation."""

import itertools
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import reduce

import sympy as sp
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from svmopt.claims.indices import DELTA, Algebra, Expr, Form, Unproved, add, free_indices, scaled

Scope = Mapping[Expr, int]  # the index that each symbol of an enclosing Sum stands for

_WRITTEN_OUT = (1, 4)  # ranges this short are listed term by term: first the trivial, then more
_HIGHEST_POWER = 8  # that is multiplied out
_MOST_SIGNS = 8  # scalars that are tried at both +1 and −1


def shape_of(expr: Expr) -> tuple[Expr, Expr]:
    """Return an expression's shape; a scalar's is 1 × 1."""
    return tuple(map(sp.S, expr.shape)) if expr.is_Matrix else (sp.S.One, sp.S.One)


def proves(left: Expr, right: Expr, signs: Collection[Expr], symmetric: Collection[Expr]) -> bool:
    """Say whether two sides of one shape are shown to be equal wherever both are defined."""
    for longest in _WRITTEN_OUT:
        with suppress(Unproved, RecursionError):
            if _Entries(signs, symmetric, longest).equal(left, right):
                return True
    return False


class _Entries(Algebra):
    """The translation of SymPy's expressions into forms."""

    def __init__(self, signs: Collection[Expr], symmetric: Collection[Expr], longest: int) -> None:
        super().__init__()
        self.signs |= set(map(self.number, signs))
        self.sign_symbols |= {sign for sign in signs if isinstance(sign, sp.Symbol)}
        self.symmetric |= set(map(self.number, symmetric))
        self.longest = longest
        self.constants: dict[int, Expr] = {}
        self.places: list[int] = []  # the indices in which a function's formula is written
        self.zero = self._constant(sp.S.Zero)

    def equal(self, left: Expr, right: Expr) -> bool:
        """Say whether each entry of the difference has the form 0."""
        for i, j in itertools.product(*(self._over(0, size - 1) for size in shape_of(left))):
            difference = add(self._at(left, i, j, {}), scaled(-1, self._at(right, i, j, {})))
            if not all(map(self._vanishes, difference.values())):
                return False
        return True

    def _vanishes(self, coefficient: Expr) -> bool:
        plain = {s for s in coefficient.free_symbols if isinstance(s, sp.Symbol) and not s.is_real}
        unknown = set(self.symbols.values())
        signs = list(self.sign_symbols & coefficient.free_symbols)[:_MOST_SIGNS]
        real = {symbol: sp.Dummy(real=True) for symbol in plain - unknown}
        for values in itertools.product([1, -1], repeat=len(signs)):
            value = sp.expand(coefficient.subs(dict(zip(signs, values, strict=True))).subs(real))
            if value != 0 and sp.simplify(value.rewrite(sp.Abs)) != 0:
                return False
        return True

    def _constant(self, value: Expr) -> int:
        index = self.number(("index", value))
        self.constants[index] = value
        return index

    def _over(self, low: Expr, high: Expr) -> list[int]:
        """Return each value of a short range, or else one index that runs over it."""
        low, count = sp.S(low), high - low + 1
        if count.is_Integer and 1 <= count <= self.longest:
            return [self._constant(low + k) for k in range(count)]
        return [self.index(low, high)]

    def _sum(self, low: Expr, high: Expr, term: Callable[[int], Form]) -> Form:
        indices = self._over(low, high)
        return self.summed(add(*map(term, indices)), *(i for i in indices if i in self.ranges))

    def _delta(self, i: int, j: int) -> Form:
        if i in self.constants and j in self.constants:
            return add({(): sp.KroneckerDelta(self.constants[i], self.constants[j])})
        return self.entry(DELTA, i, j)

    def _element(self, array: Expr, *indices: int) -> Form:
        self.real.add(self.number(array))
        return self.entry(self.number(array), *indices)

    def _at(self, A: Expr, i: int, j: int, scope: Scope) -> Form:
        """Return Aᵢⱼ."""

        def of(part: Expr) -> Form:
            return self._at(part, i, j, scope)

        if not A.is_Matrix:
            return self._value(A, scope)
        if any(size.has(*scope) for size in shape_of(A)):
            raise Unproved
        match A:
            case sp.MatrixSymbol():
                return self._element(A, i, j)
            case sp.ZeroMatrix():
                return {}
            case sp.OneMatrix():
                return {(): sp.S.One}
            case sp.Identity():
                return self._delta(i, j)
            case sp.MatrixBase() if all(sp.S(self.constants.get(k, A)).is_Integer for k in (i, j)):
                return self._value(A[self.constants[i], self.constants[j]], scope)
            case sp.Transpose():
                return self._at(A.arg, j, i, scope)
            case sp.DiagMatrix():
                vector = A.args[0]
                at = (i, self.zero) if vector.cols == 1 else (self.zero, i)
                return self.product(self._delta(i, j), self._at(vector, *at, scope))
            case sp.MatAdd():
                return add(*map(of, A.args))
            case sp.HadamardProduct():
                return reduce(self.product, map(of, A.args))
            case sp.HadamardPower():
                return self._power(of(A.base), of(A.exp))
            case ElementwiseApplyFunction() if not A.function.has(
                *scope, sp.Indexed, sp.MatrixExpr
            ):
                return self._applied(A.function, [of(A.expr)])
            case sp.MatMul():
                scalars = (self._value(part, scope) for part in A.args if not part.is_Matrix)
                chain = self._chain([part for part in A.args if part.is_Matrix], i, j, scope)
                return reduce(self.product, scalars, chain)
            case sp.MatPow() if A.shape == (1, 1):
                return self._power(of(A.base), self._value(A.exp, scope))
            case sp.MatPow() if A.exp == -1:
                return self._inverse(A.base, i, j, scope)
            case sp.MatPow() if A.exp.is_Integer and 0 < abs(A.exp) <= _HIGHEST_POWER:
                factor = A.base if A.exp > 0 else sp.Inverse(A.base)
                return self._chain([factor] * int(abs(A.exp)), i, j, scope)
        raise Unproved

    def _chain(self, factors: list[Expr], i: int, j: int, scope: Scope) -> Form:
        """Return an entry of a product of matrices."""
        first, *rest = factors
        if not rest:
            return self._at(first, i, j, scope)
        return self._sum(
            0,
            shape_of(first)[1] - 1,
            lambda k: self.product(self._at(first, i, k, scope), self._chain(rest, k, j, scope)),
        )

    def _inverse(self, M: Expr, i: int, j: int, scope: Scope) -> Form:
        """Return an entry of M⁻¹, as an array that is known by the form of M."""
        if M.has(*scope):
            raise Unproved
        row, column = (self.index(sp.S.Zero, shape_of(M)[0] - 1) for _ in range(2))
        form = self._at(M, row, column, {})
        if not form:
            raise Unproved
        key, transposed = (
            ("inverse", M.rows, sp.expand(self._formula(form, order)))
            for order in ([row, column], [column, row])
        )
        if transposed in self.numbers:  # (Mᵀ)⁻¹ = (M⁻¹)ᵀ
            return self.entry(self.number(transposed), j, i)
        self.inverses[self.number(key)] = form, row, column
        if key == transposed:
            self.symmetric.add(self.number(key))
        return self.entry(self.number(key), i, j)

    def _value(self, x: Expr, scope: Scope) -> Form:
        """Return a scalar."""

        def index(k: Expr) -> int:
            if k not in scope and k.has(*scope):
                raise Unproved
            return scope[k] if k in scope else self._constant(k)

        if not isinstance(x, sp.Expr) or shape_of(x) != (1, 1):
            raise Unproved
        if x.is_Matrix:
            return self._at(x, self.zero, self.zero, scope)
        if not x.has(sp.MatrixExpr, sp.Indexed, sp.Sum, *scope):
            return add({(): x})
        match x:
            case sp.Symbol() if scope[x] in self.constants:
                return add({(): self.constants[scope[x]]})
            case MatrixElement():
                return self._at(x.parent, index(x.i), index(x.j), scope)
            case sp.Indexed():
                return self._element(x.base, *map(index, x.indices))
            case sp.KroneckerDelta():
                return self._delta(index(x.args[0]), index(x.args[1]))
            case sp.Trace():
                return self._sum(0, shape_of(x.arg)[0] - 1, lambda k: self._at(x.arg, k, k, scope))
            case sp.Sum() if not any(end.has(*scope) for end in x.limits[-1][1:]):
                *inner, (k, low, high) = x.limits
                term = sp.Sum(x.function, *inner) if inner else x.function
                if not term.has(sp.MatrixExpr, sp.Indexed, sp.Sum) and term.is_polynomial(k):
                    return self._value(sp.summation(term, (k, low, high)), scope)
                return self._sum(low, high, lambda i: self._value(term, {**scope, k: i}))
            case sp.Add():
                return add(*(self._value(part, scope) for part in x.args))
            case sp.Mul():
                return reduce(self.product, (self._value(part, scope) for part in x.args))
            case sp.Pow():
                return self._power(self._value(x.base, scope), self._value(x.exp, scope))
            case sp.Function() | sp.Max() | sp.Min():
                return self._applied(x.func, [self._value(part, scope) for part in x.args])
        raise Unproved

    def _power(self, base: Form, exponent: Form) -> Form:
        power = self.scalar(exponent)
        if power.is_Integer and 0 < power <= _HIGHEST_POWER:
            return reduce(self.product, [base] * int(power))
        if power == -1 and len(base) == 1 and list(square := self.product(base, base)) == [()]:
            return scaled(1 / square[()], base)  # 1/yᵢ = yᵢ/yᵢ²
        return self._applied(sp.Pow, [base, exponent])

    def _applied(self, function: Callable[..., Expr], arguments: list[Form]) -> Form:
        """Return a function of forms, as an array that is known by its formula."""
        free = dict.fromkeys(itertools.chain(*map(free_indices, arguments)))
        running = [i for i in free if i in self.ranges]
        try:
            formula = function(*(sp.expand(self._formula(form, running)) for form in arguments))
        except (TypeError, ValueError):  # such as the greater of two numbers that may be complex
            raise Unproved from None
        if not running:
            return add({(): formula})
        array = self.number(("function", formula, len(running)))
        if formula.is_real:
            self.real.add(array)
        return self.entry(array, *running)

    def _formula(self, form: Form, running: list[int]) -> Expr:
        """Return a form as a scalar that does not depend on what its indices are called."""
        while len(self.places) < len(running):
            self.places.append(self.number(object()))
        return self.scalar(self.summed(form, names=dict(zip(running, self.places, strict=False))))
