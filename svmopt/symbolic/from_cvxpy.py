"""Read a CVXPY program as formulas."""

import functools
import operator
from typing import Any

import cvxpy as cp
import numpy as np
import sympy as sp
from cvxpy.atoms.affine.promote import Promote

from svmopt.base.errors import InputError
from svmopt.programs.expressions import short
from svmopt.programs.refusals import refuse_nonconvex
from svmopt.symbolic.algebra import Call, Expr
from svmopt.symbolic.engine import Constraint, Primal
from svmopt.symbolic.entries import arranged
from svmopt.symbolic.formulas import (
    Formula,
    broadcast,
    call,
    diagonal,
    entrywise,
    of,
    total,
    zeros,
)
from svmopt.symbolic.from_cvxpy_atoms import AtomReader, bounds_of, has_domain, refusal
from svmopt.symbolic.misreading import refuse_misgathering, refuse_misreading
from svmopt.symbolic.stacking import positions
from svmopt.symbolic.symbols import SMALL_SIZE, Symbols

_MOST_NODES = 2000  # of a program, which written as a paper would has a few dozen
_MOST_FACTORS = 300  # of a product of sums: a page of them, and each round of nesting doubles it


def read(program: cp.Problem, symbols: Symbols) -> Primal:
    """Return the program in symbols, or refuse it with the name of what is in the way."""
    refuse_nonconvex(program)
    program, families = arranged(program, symbols)
    reader = _Reader(symbols)
    sign = 1 if isinstance(program.objective, cp.Minimize) else -1
    objective = reader(program.objective.expr) * sign
    constraints = [reader.constraint(c, program) for c in program.constraints]
    bounds = [(x, g) for x in program.variables() for g in bounds_of(x)]
    constraints += [Constraint(reader(g), False) for _, g in bounds]
    formulas = [objective, *(c.g for c in constraints)]
    for node, atom in reader.restricted:
        if not any(each.expr.has(atom) for each in formulas):
            raise refusal(node, " with the weight 0, which leaves its domain as a constraint")
    refuse_misreading(program, bounds, [objective * sign, *formulas[1:]], reader.known, symbols)
    refuse_misgathering(families, symbols)
    declared = (x for x, leaf in symbols.data.items() if isinstance(leaf, cp.Parameter))
    signed = frozenset(x for x in declared if symbols.data[x].is_nonneg())
    return reader.with_cones(Primal(objective, list(symbols.variables), constraints, sign, signed))


def mean_divisor(quotient: Any) -> cp.Constant | None:
    """Return a quotient's divisor, if it is the count of the terms of the sum above it."""
    summed, divisor = quotient.args
    while isinstance(divisor, Promote):
        (divisor,) = divisor.args
    if not isinstance(summed, cp.Sum) or not isinstance(divisor, cp.Constant):
        return None
    return divisor if np.all(divisor.value == summed.args[0].size // summed.size) else None


def _end(typed: int | None, default: Expr, count: int, size: Expr) -> Expr:
    """Return an end of a slice of `count` entries."""
    if typed is None or abs(typed) > count:
        return sp.S(default if typed is None else size * int(typed > 0))
    return sp.S(int(typed)) + size * int(typed < 0)


class _Reader(AtomReader):
    """Turns each kind of node into a formula, by a method named after its class."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols, self.known = symbols, dict[int, tuple[Any, Formula]]()
        self.restricted: list[tuple[Any, Expr]] = []  # atoms that have a domain

    def __call__(self, node: Any) -> Formula:
        if id(node) not in self.known:
            if len(self.known) > _MOST_NODES:
                raise InputError(
                    f"the program has more than {_MOST_NODES:,} terms; state it with whole vectors "
                    "and matrices, not row by row"
                )
            if not node.size:
                raise InputError(
                    f"cannot dualize {short(node)}, which has no entries; leave it out"
                )
            kind, shape = type(node).__name__.removesuffix("Approx"), self.symbols.shape(node.shape)
            if not (method := self._method(kind)):
                raise refusal(node)
            found = method(node)
            if isinstance(found.factor, Call) and not node.is_constant() and has_domain(node):
                self.restricted.append((node, found.factor))
            self.known[id(node)] = node, found if found.shape == shape else found.T
        return self.known[id(node)][1]

    def _read_Variable(self, node: Any) -> Formula:
        return self.symbols.leaf(node)

    _read_Parameter = _read_Variable

    def _read_Constant(self, node: Any) -> Formula:
        return self.symbols.array(node.value)

    # Affine maps

    def _read_AddExpression(self, node: Any) -> Formula:
        return functools.reduce(operator.add, self._args(node))

    _read_Promote = _read_broadcast_to = _read_psd_wrap = _read_AddExpression
    _read_nonneg_wrap = _read_nonpos_wrap = _read_symmetric_wrap = _read_AddExpression

    def _read_Array(self, node: Any) -> Formula:
        return self(node.args[0])

    def _read_NegExpression(self, node: Any) -> Formula:
        return -self(node.args[0])

    def _read_multiply(self, node: Any) -> Formula:
        left, right = self._args(node)
        plain = right.scalar is not None or not node.args[0].is_constant()
        return entrywise(right, left) if plain else entrywise(left, right)

    def _read_DivExpression(self, node: Any) -> Formula:
        summed, divisor = node.args[0], mean_divisor(node)
        if divisor is not None and np.all(divisor.value > SMALL_SIZE):  # a mean, of any size
            top = self._filled(summed, node)
            return top * (sp.prod(self(summed).shape) / sp.prod(self(summed.args[0]).shape))
        top, bottom = self._args(node)
        if (c := bottom.scalar) is None:
            return entrywise(call("power", bottom, options=(-1,)), top)
        return top * (1 / c)

    def _read_MulExpression(self, node: Any) -> Formula:
        left, right = node.args
        if not left.ndim or not right.ndim:
            return self._read_multiply(node)
        A, B = self(left).T if left.ndim == 1 else self(left), self(right)
        if sum(len(a) + len(b) for a in A.terms for b in B.terms) > _MOST_FACTORS:
            raise InputError(
                f"multiplied out, a product in the program has more than {_MOST_FACTORS} factors; "
                "give each intermediate result a variable, and an equation that defines it"
            )
        return A @ B

    def _read_transpose(self, node: Any) -> Formula:
        return (
            self(node.args[0]).T if node.ndim == 2 and node.axes != (0, 1) else self(node.args[0])
        )

    def _read_diag_vec(self, node: Any) -> Formula:
        if node.k:
            raise refusal(node, " off the main diagonal")
        x = self(node.args[0])
        if node.is_constant():
            return diagonal(x)
        n = x.shape[0]
        return entrywise(of(sp.Identity(n)), broadcast(x, (n, n)))

    def _read_Trace(self, node: Any) -> Formula:
        M = self(node.args[0])
        return total(entrywise(of(sp.Identity(M.shape[0])), M))

    _read_trace = _read_Trace

    def _pick(self, start: Expr, stop: Expr, step: int, rows: Expr, columns: Expr) -> Formula:
        if (start, stop, step) == (0, columns, 1):
            return of(sp.Identity(rows))
        return of(Call("pick", (rows, columns), (start, stop, step)))

    def _read_index(self, node: Any) -> Formula:
        """Read slices as they were typed, so that −1 is the last entry at any size."""
        formula, picks, typed = self(node.args[0]), [], node.get_data()[1]
        keys = [*typed] if isinstance(typed, tuple) else [typed]
        at = keys.index(...) if ... in keys else len(keys)
        keys[at : at + 1] = [slice(None)] * (node.args[0].ndim - len(keys) + (... in keys))
        if any(key is None or (isinstance(key, slice) and (key.step or 1) < 0) for key in keys):
            return self._read_special_index(node)
        for key, count, size in zip(keys, node.args[0].shape, formula.shape, strict=False):
            key = key if isinstance(key, slice) else slice(int(key), int(key) + 1 or None)
            start, stop = _end(key.start, 0, count, size), _end(key.stop, size, count, size)
            rows, step = self.symbols.size(len(range(count)[key])), key.step or 1
            self.symbols.relations.append((rows, sp.ceiling((stop - start) / step)))
            self.symbols.needs += [start, stop - start - 1, size - stop]
            picks.append(self._pick(start, stop, step, rows, size))
        return picks[0] @ formula @ picks[1].T if len(picks) == 2 else picks[0] @ formula

    def _read_special_index(self, node: Any) -> Formula:
        """Read entries that are listed, with 0–1 matrices for their rows and their columns."""
        (arg,), M = node.args, self(node.args[0])
        n, k = (*arg.shape, 1, 1)[:2]
        rows, columns = np.divmod(positions(node), k)
        if node.ndim == 2 and 1 not in node.shape:
            rows, columns = rows.reshape(node.shape), columns.reshape(node.shape)
            if (rows != rows[:, :1]).any() or (columns != columns[:1]).any():
                raise refusal(node, " with a matrix of indices")
            return self._listed(rows[:, 0], n) @ M @ self._listed(columns[0], k).T
        if (columns == columns[0]).all():
            return self._listed(rows, n) @ M @ self._listed(columns[:1], k).T
        if (rows == rows[0]).all():
            return self._listed(columns, k) @ M.T @ self._listed(rows[:1], n).T
        pairs = entrywise(self._listed(columns, k), self._listed(rows, n) @ M)
        return total(pairs, (self.symbols.size(node.size), sp.S.One))

    def _listed(self, indices: Any, count: int) -> Formula:
        if len(indices) > 1:
            return self.symbols.selection(indices, count)
        at, size = sp.Integer(int(indices[0])), self.symbols.size(count)
        self.symbols.needs.append(size - at - 1)
        return self._pick(at, at + 1, 1, sp.S.One, size)

    def _stacked(self, node: Any, blocks: list[Formula]) -> Formula:
        """Put blocks below one another."""
        size = self.symbols.size(sum(self._count(block.shape[0]) for block in blocks))
        whole, start = zeros((size, blocks[0].shape[1])), sp.S.Zero
        for block in blocks:
            whole += self._pick(start, start + block.shape[0], 1, block.shape[0], size).T @ block
            start += block.shape[0]
        self.symbols.relations.append((size, start))
        return whole

    def _count(self, size: Expr) -> int:
        return next((count for count, known in self.symbols.sizes.items() if known == size), 1)

    def _read_Vstack(self, node: Any) -> Formula:
        return self._stacked(node, [self(x).T if x.ndim == 1 else self(x) for x in node.args])

    def _read_Hstack(self, node: Any) -> Formula:
        if node.ndim == 1:
            return self._stacked(node, list(map(self, node.args)))
        return self._stacked(node, [self(x).T for x in node.args]).T

    def _read_Concatenate(self, node: Any) -> Formula:
        if node.axis is None:
            raise refusal(node, " with no axis")
        return (
            self._read_Vstack(node) if node.ndim == 2 and not node.axis else self._read_Hstack(node)
        )
