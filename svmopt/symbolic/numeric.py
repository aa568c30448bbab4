"""Put numbers into formulas, as CVXPY expressions."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import cvxpy as cp
import numpy as np
import sympy as sp
from scipy import sparse

from svmopt.base.arrays import dense
from svmopt.base.errors import InputError
from svmopt.symbolic.algebra import Call, Expr, Word
from svmopt.symbolic.atoms import ATOMS
from svmopt.symbolic.engine import Derivation
from svmopt.symbolic.formulas import Formula, arguments, of
from svmopt.symbolic.stating import Context
from svmopt.symbolic.symbols import SMALL_SIZE, Symbols
from svmopt.symbolic.symmetry import is_symmetric_array


def bind(symbols: Iterable[Expr], data: Mapping[str, Any]) -> dict[Expr, Any]:
    """Return each symbol's value, with the sizes that the matrices' shapes imply."""
    values: dict[Expr, Any] = {}
    for symbol in sorted(symbols, key=lambda symbol: (not symbol.is_Matrix, symbol.name)):
        if symbol in values and symbol.name not in data:
            continue
        value = _array(symbol.name, data.get(symbol.name))
        if not symbol.is_Matrix:
            if value.size != 1:
                raise InputError(f"{symbol.name} is a scalar symbol and needs a single number")
            values[symbol] = float(value.item())
            continue
        values[symbol] = value = value if value.ndim > 1 else value.reshape(-1, 1)
        for size, found in zip(symbol.shape, value.shape, strict=False):
            expected = values.setdefault(size, found) if size.is_Symbol else size
            if value.ndim > 2 or (expected != found and sp.S(expected).is_number):
                raise InputError(
                    f"{symbol.name} has the shape {value.shape}, but {size} is {expected}"
                    + "; equal lengths were taken for one size" * (symbol.rows == symbol.cols)
                )
    return values


def _array(name: str, value: Any) -> Any:
    if value is None:
        raise InputError(f"give a value for {name}")
    try:
        return (
            sparse.csr_array(value, dtype=float)
            if sparse.issparse(value)
            else np.asarray(value, float)
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None


class Evaluator:
    """Formulas on data. A product is built outwards from its multiplier, so it stays a vector."""

    def __init__(self, values: Mapping[Expr, Any]) -> None:
        self.values, self.constraints = dict(values), list[Any]()

    def number(self, scalar: Expr) -> float:
        """Return a coefficient's value."""
        if missing := scalar.free_symbols - set(self.values):
            raise InputError(f"no data fixes {', '.join(map(str, missing))}")
        value = scalar.subs({symbol: self.values[symbol] for symbol in scalar.free_symbols})
        if not value.is_extended_real:
            raise InputError(f"the dual holds {scalar}, which has no value for these numbers")
        return float(value)

    def shape(self, shape: Any) -> tuple[int, int]:
        """Return a shape's sizes."""
        return int(self.number(sp.S(shape[0]))), int(self.number(sp.S(shape[1])))

    def __call__(self, formula: Formula) -> Any:
        """Return a formula as an expression with two axes."""
        terms = [self.number(c) * self._word(w, formula.shape) for w, c in formula.terms.items()]
        return (
            sum(terms[1:], terms[0]) if terms else cp.Constant(np.zeros(self.shape(formula.shape)))
        )

    def _word(self, word: Word, shape: Any) -> Any:
        if not word:
            return cp.Constant(sparse.eye_array(self.shape(shape)[0], format="csr"))
        factors = list(map(self._factor, word))
        varying = [k for k, factor in enumerate(factors) if not factor.is_constant()]
        k = varying[0] if varying else len(word) - 1 if shape[1] == 1 else 0
        product = factors[k]
        for factor in reversed(factors[:k]):
            product = factor @ product
        for factor in factors[k + 1 :]:
            product = product @ factor
        return product

    def _factor(self, factor: Expr) -> Any:
        if isinstance(factor, sp.Transpose):
            return self._factor(factor.arg).T
        if isinstance(factor, Call):
            context = Context(self.shape(factor.shape), self.constraints)
            inside, options = map(self, arguments(factor)), map(self.number, factor.options)
            value = ATOMS[factor.name].state(context, *inside, *options)
            return value if value.shape == context.shape else cp.reshape(value, context.shape, "F")
        if isinstance(factor, sp.Inverse):
            return cp.Constant(np.linalg.inv(dense(self(of(factor.arg)).value)))
        if isinstance(factor, sp.DiagMatrix):
            entries = dense(self(of(factor.args[0])).value).ravel()
            return cp.Constant(sparse.diags_array(entries, format="csr"))
        if isinstance(factor, sp.OneMatrix):
            return cp.Constant(np.ones(self.shape(factor.shape)))
        value = self.values[factor]
        return value if isinstance(value, cp.Expression) else cp.Constant(value)


def dual_program(dual: Derivation, values: Mapping[Expr, Any], *, columns: bool) -> cp.Problem:
    """Return the dual as a program. Its multipliers are `columns`, or have no axis of size 1."""
    evaluate = Evaluator(values)
    for m in dual.remaining:
        shape = evaluate.shape(m.shape)
        own = (
            shape
            if columns
            else tuple(k for k, size in zip(shape, m.shape, strict=True) if size != 1)
        )
        variable = cp.Variable(own, name=m.name, symmetric=m in dual.symmetric)
        evaluate.values[m] = cp.reshape(variable, shape, "F")
    value = cp.sum(evaluate(dual.objective))
    constraints = [evaluate(g) >= 0 for g in dual.nonnegative]
    constraints += [evaluate(h) == 0 for h in dual.zero.values()]
    constraints += [evaluate(G) >> 0 for G in dual.semidefinite]
    objective = cp.Maximize(value) if dual.primal.sign > 0 else cp.Minimize(-value)
    if constraints and not any(part.variables() for part in (objective, *constraints)):
        constraints.append(cp.Variable() == 0)  # or else CVXPY gives None for −∞
    return cp.Problem(objective, constraints + evaluate.constraints)


def on_parameters(
    dual: Derivation,
    symbols: Symbols,
    data: Mapping[str, Any],
    fixed: frozenset[str] = frozenset(),
    fixed_sizes: Mapping[Expr, int] = {},
) -> cp.Problem:
    """Return the dual of a CVXPY program, on data that meets what the derivation assumed."""
    for name in data.keys() & fixed:
        raise InputError(
            f"the dual holds what was computed from the numbers of {name}; for another {name}, "
            "dualize a problem that has it"
        )
    known = {x.name: getattr(leaf, "value", leaf) for x, leaf in symbols.data.items()}
    for name in data.keys() - known.keys():
        names = ", ".join(known) or "none"
        raise InputError(f"the program has no parameter {name!r}; it has {names}")
    values = bind(symbols.data, known | dict(data))
    for size, count in fixed_sizes.items():
        if values.get(size, count) != count:
            raise InputError(
                f"the dual holds what was computed from {size} = {count}; for {size} = "
                f"{values[size]}, dualize a problem of that size"
            )
    for x, leaf in symbols.data.items():
        sign = isinstance(leaf, cp.Parameter) and int(leaf.is_nonneg()) - int(leaf.is_nonpos())
        if np.min(sign * values[x]) < 0:
            raise InputError(f"{x.name} must have the sign that its parameter was declared with")
        if x in dual.symmetric and not is_symmetric_array(values[x]):
            raise InputError(f"the derivation takes {x.name} to be symmetric; it is not")
        if x in dual.divisors and values[x] == 0:
            raise InputError(f"the derivation divides by {x.name}; for 0, leave out what it weighs")
    return dual_program(dual, _with_sizes(symbols, values), columns=False)


def _with_sizes(symbols: Symbols, values: dict[Expr, Any]) -> dict[Expr, Any]:
    """Add the sizes that follow from others, or are as they were."""
    counts = {size: count for count, size in symbols.sizes.items()}
    for size, rule in symbols.relations:
        count = int(Evaluator(counts | values).number(rule))
        if (values.setdefault(size, count) if size.is_Symbol else size) != count:
            raise InputError(
                f"the shapes do not fit a slice, a stack or a reshape, which needs {size} = {rule}"
            )
    values = counts | values
    for need in (need for need in symbols.needs if Evaluator(values).number(need) < 0):
        raise InputError(f"the shapes do not fit a slice or a sum_largest, which needs {need} ≥ 0")
    for size, count in ((size, count) for size, count in counts.items() if values[size] != count):
        for c in symbols.numbers - {0, 2, sp.S.Half}:
            if any(k == count or (count > SMALL_SIZE and k % count == 0) for k in (abs(c.p), c.q)):
                message = (
                    f"the program's number {c} stays as it is, though {size} is no longer {count}. "
                    f'If it holds that size, write it with cp.Parameter(name="{size}", pos=True)'
                )
                warnings.warn(message, stacklevel=4)
    return values
