"""The symbols that stand for a CVXPY program's sizes, parameters, arrays and variables."""

import numbers
import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import cvxpy as cp
import numpy as np
import sympy as sp
from scipy import sparse

from svmopt.base.errors import InputError
from svmopt.programs.expressions import nodes, roots
from svmopt.symbolic.algebra import Expr
from svmopt.symbolic.formulas import SCALAR, Formula, Shape, of, ones
from svmopt.symbolic.naming import Names
from svmopt.symbolic.selectors import Selector, defined, named_sets

_UNNAMED = re.compile(r"(var|param)\d+")
DENOMINATOR = 1024  # up to which a float is taken for the fraction that rounds to it
SMALL_SIZE = 5  # up to which a number in a program may well equal a size by chance
_MOST_USES = 1000  # of the average node; CVXPY visits each use, in seconds for a million
_DATA_LETTERS = ("cgh", "acgheft", "ABGHMPQR")  # by the number of axes
_SET_LETTERS = "STRPJ"
_VARIABLE_LETTERS = ("btrs", "xzvws", "WVZU")


def number(value: Any) -> Expr:
    """Return a float as the short fraction, or else the decimal, that it stands for."""
    if not np.isfinite(value):
        raise InputError(f"cannot dualize a program that holds the number {value}")
    near = Fraction(float(value)).limit_denominator(DENOMINATOR)
    return sp.Rational(near if float(near) == value else Fraction(repr(float(value))))


def is_named(leaf: Any) -> bool:
    """Say whether a variable or a parameter has a name other than CVXPY's default."""
    return not _UNNAMED.fullmatch(leaf.name())


def stem_of(name: str) -> str:
    """Return a name without the indices at its end, as xi for xi_3 or xi[3]."""
    return re.sub(r"(?<=[^\W\d_])[\W\d_]*\d[\])]?$", "", name)


class Symbols:
    """A symbol for each leaf, made when it is first met.

    Leaves are told apart as objects. CVXPY's own ids, and the default names that hold them, start
    again in each process, so an unpickled leaf may share both with another. A constant that
    equals one of the `arrays`, or its transpose, takes that one's name.
    """

    def __init__(
        self, program: cp.Problem, sizes: Mapping[str, int], arrays: Mapping[str, Any] = {}
    ) -> None:
        counts = list(sizes.values()) if isinstance(sizes, Mapping) else [None]
        if not all(isinstance(k, numbers.Integral) and int(k) > 1 for k in counts):
            raise InputError('sizes must name whole numbers above 1, such as {"n": 23, "d": 4}')
        if len(set(counts)) < len(counts):
            raise InputError("the sizes must differ, as a shape alone tells them apart")
        _refuse_nesting(program)
        self.names, self._leaves = Names(), dict[int, Formula]()
        self.variables: dict[Expr, cp.Variable] = {}
        self.data: dict[Expr, Any] = {}  # each symbol's Parameter, or its array
        self.relations: list[tuple[Expr, Expr]] = []  # sizes that follow from others
        self.needs: list[Expr] = []  # what the sizes must not make negative
        self.numbers: set[Expr] = set()  # that were typed into the program
        self.unnamed: list[Expr] = []  # data whose letter is chosen here
        leaves = [*program.variables(), *program.parameters()]
        named = list(filter(is_named, leaves))
        given = [leaf.name() for leaf in named if isinstance(leaf, cp.Parameter)]
        for name in (name for name in given if given.count(name) > 1):
            raise InputError(f"two parameters are named {name!r}; give each a name of its own")
        for leaf in (x for x in program.parameters() if x.size == 1 and x.name() in sizes):
            self._leaves[id(leaf)] = ones(SCALAR) * _size(leaf.name())  # it stands for that size
        named = [leaf for leaf in named if id(leaf) not in self._leaves]
        self._given = {id(leaf): self.names.take(leaf.name()) for leaf in named}
        self._arrays = {self.names.take(name): _floats(x) for name, x in arrays.items()}
        self._labels = Names(c.label for c in program.constraints if c.label)
        self.sizes = {k: _size(self.names.take(str(name))) for name, k in sizes.items()}

    def _letter(self, letters: str) -> str:
        free = [x for x in letters if self._labels.copy().take(x) == x]
        return self.names.take(*free or letters)

    def size(self, count: int) -> Expr:
        """Return the symbol for a length."""
        if count != 1 and count not in self.sizes:
            self.sizes[count] = _size(self._letter("nmkpl"))
        return self.sizes.get(count, sp.S.One)

    def shape(self, shape: tuple[int, ...]) -> Shape:
        """Return a shape in symbols, with a vector as a column."""
        if len(shape) > 2:
            raise InputError(f"cannot dualize an expression of shape {shape}; use up to two axes")
        rows, columns = (*shape, 1, 1)[:2]
        return self.size(rows), self.size(columns)

    def leaf(self, leaf: Any) -> Formula:
        """Return a variable's or a parameter's symbol. A scalar parameter is a coefficient."""
        if id(leaf) not in self._leaves:
            is_variable = isinstance(leaf, cp.Variable)
            letters = (_VARIABLE_LETTERS if is_variable else _DATA_LETTERS)[min(_axes(leaf), 2)]
            name = self._given.get(id(leaf)) or self._letter(letters)
            if is_variable or leaf.size > 1:
                formula = of(symbol := sp.MatrixSymbol(name, *self.shape(leaf.shape)))
            else:
                sign = (
                    "positive" if leaf.is_nonneg() else "negative" if leaf.is_nonpos() else "real"
                )
                formula = ones(SCALAR) * (symbol := sp.Symbol(name, **{sign: True}))
            self._leaves[id(leaf)] = formula
            self.variables |= {symbol: leaf} if is_variable else {}
            self.unnamed += [symbol] * (not is_variable and id(leaf) not in self._given)
            self.data |= {} if is_variable else {symbol: leaf}
        return self._leaves[id(leaf)]

    def name_entries(self, x: cp.Variable, scalars: list[cp.Variable]) -> None:
        """Name the variables that stand for a vector's entries after it."""
        stem = self._given.get(id(x)) or self._letter(_VARIABLE_LETTERS[1])
        self._given |= {id(s): self.names.take(f"{stem}_{k}") for k, s in enumerate(scalars)}

    def name_vector(self, x: cp.Variable) -> None:
        """Let a variable that the program did not have keep its name, if that is free."""
        self._given |= {id(x): self.names.take(x.name())} if is_named(x) else {}

    def selection(self, indices: Any, count: int) -> Formula:
        """Return the matrix that picks these of `count` rows."""
        if np.array_equal(indices, np.arange(count)):
            return of(sp.Identity(self.size(count)))
        if count == 1:
            return ones((self.size(len(indices)), sp.S.One))
        chosen = sparse.eye_array(count, format="csr")[indices]
        for symbol, known in self.data.items():
            if isinstance(symbol, Selector) and _equal(known, chosen):
                return of(symbol)
        definition = defined(indices, count, self._arrays)
        symbol = Selector(self._letter(_SET_LETTERS), *self.shape(chosen.shape), definition)
        self.data[symbol] = chosen
        return of(symbol)

    def array(self, value: Any) -> Formula:
        """Return a constant: a number times ones, the identity, or else a letter."""
        shape = self.shape(np.shape(value))
        value = _floats(value)
        if not np.isfinite(value.data if sparse.issparse(value) else value).all():
            raise InputError("cannot dualize a program whose data holds NaN or infinity")
        if value.min() == value.max():
            self.numbers.add(c := number(value.min()))
            return ones(shape) * c
        square = value.ndim == 2 and shape[0] == shape[1]
        if square and (value != 0).sum() == value.shape[0] and (value.diagonal() == 1).all():
            return of(sp.Identity(shape[0]))
        for name, known in self._arrays.items():
            if _equal(known, value) or _equal(known.T, value):
                self.data.setdefault(sp.MatrixSymbol(name, *self.shape(known.shape)), known)
                break
        for symbol, known in self.data.items():
            if isinstance(known, cp.Parameter) or isinstance(symbol, Selector):
                continue
            for form, other in [(of(symbol), known), (of(symbol).T, known.T)]:
                if _equal(other, value):
                    return form
        if rows := self._named_rows(value):
            return rows
        symbol = sp.MatrixSymbol(self._letter(_DATA_LETTERS[_axes(value)]), *shape)
        self.data[symbol] = value
        self.unnamed.append(symbol)
        return of(symbol)

    def _named_rows(self, value: Any) -> Formula | None:
        """Return a constant as a named array's rows in a set that the data defines, if it is."""
        for known in self._arrays.values():
            if known.shape[1:] == value.shape[1:]:
                for _, rows in named_sets(known.shape[0], self._arrays):
                    if len(rows) == value.shape[0] > SMALL_SIZE and _equal(known[rows], value):
                        return self.selection(rows, known.shape[0]) @ self.array(known)
        return None


def _refuse_nesting(program: cp.Problem) -> None:
    """Refuse a program whose terms are reused so often that listing its leaves would not end."""
    written_out: dict[int, int] = {}
    for node in nodes(roots(program)):
        written_out[id(node)] = 1 + sum(written_out[id(arg)] for arg in node.args)
    if (count := max(written_out.values())) > _MOST_USES * len(written_out):
        raise InputError(
            f"written out, the program has {count:,} terms; give each intermediate result a "
            "variable, and an equation that defines it"
        )


def _floats(array: Any) -> Any:
    return sparse.csr_array(array) if sparse.issparse(array) else np.asarray(array, float)


def _equal(one: Any, other: Any) -> bool:
    is_alike = one.shape == other.shape and sparse.issparse(one) == sparse.issparse(other)
    return is_alike and not (one != other).sum()


def _axes(array: Any) -> int:
    return sum(size > 1 for size in array.shape)


def _size(name: str) -> Expr:
    return sp.Symbol(name, integer=True, positive=True)
