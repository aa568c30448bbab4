"""A program's expressions, and the formulas that were read from them, at a seeded point.

The two are evaluated apart, and the values that stand on the program's leaves play no part.
"""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import cvxpy as cp
import numpy as np
import sympy as sp
from scipy import sparse

from svmopt.base.arrays import dense
from svmopt.symbolic.algebra import Call, Expr, Word
from svmopt.symbolic.atoms import ATOMS
from svmopt.symbolic.formulas import Formula, arguments, of
from svmopt.symbolic.stating import Context
from svmopt.symbolic.symbols import Symbols

_MOST_ENTRIES = 5_000_000  # of an array that is made here: 40 MB, and a few hundredths of a second
_VIEWS = {"transpose", "psd_wrap", "symmetric_wrap", "Array"}  # classes that make no new array
_TAKE_SPARSE = {"MulExpression", "QuadForm", *_VIEWS}
_ON_A_HALF_LINE = {"log", "log1p", "entr", "power", "powerapprox"}  # CVXPY's names, or ours
_ON_A_QUADRANT = {"kl_div", "rel_entr", "relative_entropy"}


class NoValue(Exception):
    """A term overflows or is undefined at this point, or is too large to hold."""


def drawn(leaves: Iterable[Any], symbols: Symbols, scale: float, seed: int) -> dict[int, Any]:
    """Return, by `id`, variables up to that scale, and parameters up to 1 with their own signs.

    For an odd seed a parameter with no sign is positive, as its root or logarithm needs.
    """
    rng, values = np.random.default_rng(seed), {}
    counts = {size: count for count, size in symbols.sizes.items()}
    for leaf in (leaf for leaf in leaves if leaf.size <= _MOST_ENTRIES):
        value = rng.uniform(-1, 1, leaf.shape)
        if isinstance(leaf, cp.Variable):
            value = scale * (_definite(value) if leaf.size > 1 and leaf.is_symmetric() else value)
        elif (size := symbols.leaf(leaf).scalar) in counts:
            value = np.full(leaf.shape, float(counts[size]))
        elif leaf.is_nonpos():
            value = -abs(value)
        elif leaf.is_nonneg() or seed % 2:
            value = abs(value)
        values[id(leaf)] = value
    return values


def _definite(M: Any) -> Any:
    """Return a symmetric matrix whose diagonal dominates, so that its log_det has a value."""
    return (M + M.T) / (2 * len(M)) + 2 * np.eye(len(M))


class _Values:
    """Computes each result once. With `noise`, it moves each entry of each by up to that share."""

    def __init__(self, noise: float, seed: int) -> None:
        self._noise, self._rng = noise, np.random.default_rng(seed)
        self._known: dict[Any, Any] = {}

    def _once(self, key: Any, compute: Callable[[], Any]) -> Any:
        if key not in self._known:
            self._known[key] = self._moved(compute())
        return self._known[key]

    def _moved(self, value: Any) -> Any:
        if not self._noise:
            return value
        value = sparse.csr_array(value, copy=True) if sparse.issparse(value) else np.array(value)
        entries = value.data if sparse.issparse(value) else value
        entries *= 1 + self._noise * self._rng.uniform(-1, 1, entries.shape)
        return value


class ExpressionValues(_Values):
    """CVXPY's expressions, by each atom's own `numeric`."""

    def __init__(self, point: dict[int, Any], noise: float = 0, seed: int = 0) -> None:
        super().__init__(noise, seed)
        self._point = point

    def __call__(self, node: Any) -> Any:
        """Return the value of an expression, which must outlive this object."""
        return self._once(id(node), lambda: self._node(node))

    def _node(self, node: Any) -> Any:
        kind = type(node).__name__
        if isinstance(node, cp.Constant):
            return _floats(node.value)
        if node.size > _MOST_ENTRIES and kind not in _VIEWS:
            raise NoValue
        if not node.args:
            return self._point[id(node)]
        args = [self(x) if kind in _TAKE_SPARSE else _held(self(x)) for x in node.args]
        numeric = self._with_options(node).numeric
        args = list(map(_folded, args)) if kind in _ON_A_QUADRANT else args
        if kind.lower() in _ON_A_HALF_LINE and not node.is_constant():
            value = _continued(lambda t: numeric([t]), args[0], edge=-1 if kind == "log1p" else 0)
        else:
            value = numeric(args)
        return _floats(value if kind in _VIEWS else _finite(value)).reshape(node.shape)

    def _with_options(self, node: Any) -> Any:
        """Return the atom with numbers for the parameters among its options, such as huber's M."""
        options = node.get_data() or []
        varies = [isinstance(x, cp.Expression) and bool(x.parameters()) for x in options]
        if not any(varies):
            return node
        fixed = (self(x).item() if free else x for x, free in zip(options, varies, strict=True))
        return type(node)(*node.args, *fixed)


class FormulaValues(_Values):
    """Formulas, as arrays with two axes."""

    def __init__(
        self, point: dict[int, Any], symbols: Symbols, noise: float = 0, seed: int = 0
    ) -> None:
        super().__init__(noise, seed)
        values: dict[Expr, Any] = {size: count for count, size in symbols.sizes.items()}
        values |= {x: point.get(id(leaf)) for x, leaf in symbols.variables.items()}
        for x, data in symbols.data.items():
            value = point.get(id(data)) if isinstance(data, cp.Parameter) else data
            values[x] = value if x.is_Matrix else np.asarray(value).item()
        self._values = values

    def __call__(self, formula: Formula) -> Any:
        """Return the value of a formula."""
        shape = self._shape(formula.shape)
        terms = [self._number(c) * self._word(word, shape) for word, c in formula.terms.items()]
        return _finite(sum(terms[1:], terms[0])) if terms else np.zeros(shape)

    def _number(self, c: Expr) -> float:
        value = c.xreplace({x: sp.S(self._values[x]) for x in c.free_symbols})
        if not value.is_extended_real:  # such as the root of τ − 1
            raise NoValue
        return float(value)

    def _shape(self, shape: Any) -> tuple[int, int]:
        return int(self._number(sp.S(shape[0]))), int(self._number(sp.S(shape[1])))

    def _word(self, word: Word, shape: tuple[int, int]) -> Any:
        if not word:
            return self._moved(sparse.eye_array(shape[0], format="csr"))
        factors = [self._once(x, functools.partial(self._factor, x)) for x in word]
        return self._once(word, lambda: _product(factors))

    def _factor(self, factor: Expr) -> Any:
        shape = self._shape(factor.shape)
        if isinstance(factor, sp.Transpose):
            return self(of(factor.arg)).T
        if isinstance(factor, Call):
            inside = [self(x) for x in arguments(factor)]
            options = list(map(self._number, factor.options))
            return _finite(_floats(_call(factor.name, shape, inside, options))).reshape(shape)
        if isinstance(factor, sp.DiagMatrix):
            return sparse.diags_array(dense(self(of(factor.args[0]))).ravel(), format="csr")
        if isinstance(factor, sp.OneMatrix):
            return np.ones(shape)
        if (value := self._values[factor]) is None:
            raise NoValue
        return value.reshape(shape)


def _call(name: str, shape: tuple[int, int], inside: list[Any], options: list[float]) -> Any:
    """Apply a function as the table states it; or directly, where that would be slow."""
    context = Context(shape, [])
    axis = context.axis.get("axis")

    def stated(*args: Any) -> Any:
        return ATOMS[name].state(context, *map(cp.Constant, args), *options).value

    if name == "quad_form":  # the table's would test the matrix
        x, K = inside
        return dense(x).T @ (K @ dense(x))
    inside = [_folded(_held(x)) if name in _ON_A_QUADRANT else _held(x) for x in inside]
    if name == "sum_largest":  # the table's takes a line at a time
        descending = -np.sort(-inside[0], axis=axis)
        shares = np.clip(options[0] - np.arange(descending.shape[axis or 0]), 0, 1)
        return descending @ shares if axis else shares @ descending
    return _continued(stated, inside[0]) if name in _ON_A_HALF_LINE else stated(*inside)


def _continued(f: Callable[[Any], Any], t: Any, edge: float = 0) -> Any:
    """Return f(t), with any t below the edge of f's domain folded back into it.

    So no point need be feasible. The fold halves the distance, or else f(−t) would pass for f(t).
    """
    value = f(t)
    outside = (t < edge) & ~np.isfinite(value)
    return f(np.where(outside, edge + (edge - t) / 2, t)) if outside.any() else value


def _folded(t: Any) -> Any:
    return np.where(t < 0, -t / 2, t)


def _product(factors: list[Any]) -> Any:
    """Multiply outwards from the narrowest place, so that a vector stays a vector."""
    k = int(np.argmin([x.shape[0] for x in factors] + [factors[-1].shape[1]]))
    left = [functools.reduce(lambda B, A: A @ B, reversed(factors[:k]))] if k else []
    right = [functools.reduce(lambda A, B: A @ B, factors[k:])] if factors[k:] else []
    return left[0] @ right[0] if left and right else (left or right)[0]


def _floats(value: Any) -> Any:
    is_sparse = sparse.issparse(value)
    return sparse.csr_array(value, dtype=float) if is_sparse else np.asarray(value, float)


def _held(value: Any) -> Any:
    """Return a value as a dense array."""
    if sparse.issparse(value) and np.prod(value.shape) > _MOST_ENTRIES:
        raise NoValue
    return dense(value)


def _finite(value: Any) -> Any:
    if not np.isfinite(value.data if sparse.issparse(value) else value).all():
        raise NoValue
    return value
