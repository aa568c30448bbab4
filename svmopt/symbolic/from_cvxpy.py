"""Read a CVXPY program as formulas."""

import functools
import operator
from collections.abc import Iterator
from typing import Any

import cvxpy as cp
import numpy as np
import sympy as sp
from scipy import sparse

from svmopt.base.errors import InputError
from svmopt.programs.reduction import name_of, refuse_nonconvex, short
from svmopt.symbolic.algebra import Call, Expr
from svmopt.symbolic.atoms import ATOMS
from svmopt.symbolic.engine import Constraint, Primal
from svmopt.symbolic.formulas import (
    SCALAR,
    Formula,
    broadcast,
    call,
    diagonal,
    entrywise,
    of,
    ones,
    total,
    zeros,
)
from svmopt.symbolic.symbols import SMALL_SIZE, Symbols, number

_SIGNS = {"nonneg": 1, "pos": 1, "nonpos": -1, "neg": -1}
_NORMS = {"norm1": 1, "norm_inf": sp.oo, "normNuc": -1, "sigma_max": -sp.oo}
_AS_THEY_STAND = {kind: name for name, atom in ATOMS.items() for kind in atom.in_cvxpy}
_MOST_NODES = 2000  # of a program, which written as a paper would has a few dozen


def read(program: cp.Problem, symbols: Symbols) -> Primal:
    """Return the program in symbols, or refuse it with the name of what is in the way."""
    refuse_nonconvex(program)
    reader = _Reader(symbols)
    sign = 1 if isinstance(program.objective, cp.Minimize) else -1
    objective = reader(program.objective.expr) * sign
    constraints = [reader.constraint(c, program) for c in program.constraints]
    constraints += [Constraint(g, False) for x in program.variables() for g in reader.bounds(x)]
    formulas = [objective, *(c.g for c in constraints)]
    for node, atom in reader.restricted:
        if not any(each.expr.has(atom) for each in formulas):
            raise _refusal(node, " with the weight 0, which leaves its domain as a constraint")
    declared = (x for x, leaf in symbols.data.items() if isinstance(leaf, cp.Parameter))
    signed = frozenset(x for x in declared if symbols.data[x].is_nonneg())
    return Primal(objective, symbols.variables, constraints, sign, signed)


def _refusal(node: Any, why: str = "") -> InputError:
    kind = type(node).__name__.removesuffix("Approx")
    return InputError(
        f"cannot dualize {kind}{why}, in {short(node)}; certify(program) takes any convex program"
    )


def _end(typed: int | None, default: Expr, count: int, size: Expr) -> Expr:
    """Return an end of a slice of `count` entries."""
    if typed is None or abs(typed) > count:
        return sp.S(default if typed is None else size * int(typed > 0))
    return sp.S(int(typed)) + size * int(typed < 0)


def _is_euclidean(x: Expr) -> bool:
    return isinstance(x, Call) and (x.name, x.options, x.shape) == ("norm", (2,), SCALAR)


def _has_domain(node: Any) -> bool:
    curved = isinstance(node, cp.atoms.elementwise.elementwise.Elementwise)
    return curved and len(node.domain) > sum(len(arg.domain) for arg in node.args)


class _Reader:
    """Turns each kind of node into a formula, by a method named after its class."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols, self._known = symbols, dict[int, tuple[Any, Formula]]()
        self.restricted: list[tuple[Any, Expr]] = []  # atoms that have a domain

    def __call__(self, node: Any) -> Formula:
        if id(node) not in self._known:
            if len(self._known) > _MOST_NODES:
                raise InputError(
                    f"the program has more than {_MOST_NODES:,} terms; state it with whole vectors "
                    "and matrices, not row by row"
                )
            kind, shape = type(node).__name__.removesuffix("Approx"), self.symbols.shape(node.shape)
            method = (
                self._atom if kind in _AS_THEY_STAND else self._norm if kind in _NORMS else None
            )
            if not (method := method or getattr(self, f"_read_{kind}", None)):
                raise _refusal(node)
            found = method(node)
            if isinstance(found.factor, Call) and not node.is_constant() and _has_domain(node):
                self.restricted.append((node, found.factor))
            self._known[id(node)] = node, found if found.shape == shape else found.T
        return self._known[id(node)][1]

    def constraint(self, c: Any, program: cp.Problem) -> Constraint:
        """Return a constraint as g ≥ 0 or g = 0."""
        kind = type(c).__name__
        if kind == "SOC":
            t, X = c.args
            g = self(t - (cp.norm(X, 2, axis=c.axis) if X.ndim == 2 else cp.norm(X)))
        elif kind in ("Inequality", "NonPos", "NonNeg", "Equality", "Zero"):
            g = self(c.expr) * (-1 if kind in ("Inequality", "NonPos") else 1)
        else:
            raise InputError(f"cannot dualize {name_of(program, c)}, of the kind {kind}")
        return Constraint(g, kind in ("Equality", "Zero"), c.label)

    def bounds(self, x: Any) -> Iterator[Formula]:
        """Yield the g ≥ 0 that a variable's attributes stand for."""
        for name, value in x.attributes.items():
            if name in _SIGNS and value:
                yield self(x) * _SIGNS[name]
            elif name == "bounds" and value is not None:
                for sign, end in zip((1, -1), x.bounds, strict=True):
                    finite = isinstance(end, cp.Expression) or np.isfinite(end)
                    if np.all(finite):
                        yield self(x - end) * sign
                    elif np.any(finite):
                        yield self(x[finite] - end[finite]) * sign
            elif value is not None and value is not False:
                raise InputError(f"cannot dualize the variable {x.name()}, which is {name}")

    def _read_Variable(self, node: Any) -> Formula:
        return self.symbols.leaf(node)

    _read_Parameter = _read_Variable

    def _read_Constant(self, node: Any) -> Formula:
        return self.symbols.array(node.value)

    # Affine maps

    def _filled(self, arg: Any, node: Any) -> Formula:
        """Broadcast as NumPy does, where a vector fills the rows of a matrix."""
        formula = self(arg).T if arg.ndim == 1 and node.ndim == 2 else self(arg)
        return broadcast(formula, self.symbols.shape(node.shape))

    def _args(self, node: Any) -> list[Formula]:
        return [self._filled(arg, node) for arg in node.args]

    def _read_AddExpression(self, node: Any) -> Formula:
        return functools.reduce(operator.add, self._args(node))

    _read_Promote = _read_broadcast_to = _read_psd_wrap = _read_AddExpression
    _read_nonneg_wrap = _read_nonpos_wrap = _read_symmetric_wrap = _read_AddExpression

    def _read_NegExpression(self, node: Any) -> Formula:
        return -self(node.args[0])

    def _read_multiply(self, node: Any) -> Formula:
        left, right = self._args(node)
        plain = right.scalar is not None or not node.args[0].is_constant()
        return entrywise(right, left) if plain else entrywise(left, right)

    def _read_DivExpression(self, node: Any) -> Formula:
        (top, bottom), summed = self._args(node), node.args[0]
        if (c := bottom.scalar) is None:
            return entrywise(call("power", bottom, options=(-1,)), top)
        count = summed.args[0].size // summed.size if isinstance(summed, cp.Sum) else 0
        if c == count > SMALL_SIZE:
            self.symbols.numbers.discard(c)
            c = sp.prod(self(summed.args[0]).shape) / sp.prod(top.shape)  # a mean, of any size
        return top * (1 / c)

    def _read_MulExpression(self, node: Any) -> Formula:
        left, right = node.args
        if not left.ndim or not right.ndim:
            return self._read_multiply(node)
        return (self(left).T if left.ndim == 1 else self(left)) @ self(right)

    def _read_transpose(self, node: Any) -> Formula:
        return (
            self(node.args[0]).T if node.ndim == 2 and node.axes != (0, 1) else self(node.args[0])
        )

    def _read_reshape(self, node: Any) -> Formula:
        if (
            sum(k > 1 for k in (*node.shape, *node.args[0].shape)) > 2
            and node.shape != node.args[0].shape
        ):
            raise _refusal(node, " of a matrix")
        return self(node.args[0])

    def _read_Sum(self, node: Any) -> Formula:
        return total(self(node.args[0]), self._reduced(node))

    def _read_diag_vec(self, node: Any) -> Formula:
        if node.k or not node.is_constant():
            raise _refusal(node, " of a variable; use multiply")
        return diagonal(self(node.args[0]))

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
        n, k = (*arg.shape, 1)[:2]
        rows, columns = np.divmod(node.numeric([np.arange(n * k).reshape(arg.shape)]), k)

        def listed(at: Any, count: int) -> Formula:
            chosen = sparse.eye_array(count, format="csr")[np.ravel(at)]
            return self.symbols.array(chosen if 1 not in chosen.shape else chosen.toarray())

        if 1 in node.shape or node.ndim < 2:
            return total(
                entrywise(listed(columns, k), listed(rows, n) @ M),
                (self.symbols.size(node.size), sp.S.One),
            )
        if (rows != rows[:, :1]).any() or (columns != columns[:1]).any():
            raise _refusal(node, " with a matrix of indices")
        return listed(rows[:, 0], n) @ M @ listed(columns[0], k).T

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
            raise _refusal(node, " with no axis")
        return (
            self._read_Vstack(node) if node.ndim == 2 and not node.axis else self._read_Hstack(node)
        )

    # Atoms

    def _reduced(self, node: Any) -> tuple[Expr, Expr]:
        """Return the shape that a reduction leaves, with its axis kept."""
        (rows, columns), axis = self(node.args[0]).shape, getattr(node, "axis", None)
        if axis is None or node.size == 1:
            return SCALAR
        return (rows, sp.S.One) if np.ravel(axis)[0] % 2 else (sp.S.One, columns)

    def _reduction(self, name: str, node: Any, *options: Expr, sign: int = 1) -> Formula:
        """Apply an atom that does not mind the order of the entries."""
        arg = node.args[0]
        while node.size == 1 and isinstance(arg, cp.reshape):
            arg = arg.args[0]
        shape = SCALAR if node.size == 1 else self._reduced(node)
        if name == "max" and shape == self(arg).shape:
            return self(arg)
        return call(name, self(arg) * sign, options=options, shape=shape) * sign

    def _atom(self, node: Any) -> Formula:
        name = _AS_THEY_STAND[type(node).__name__]
        return (
            self._reduction(name, node) if ATOMS[name].reduces else call(name, self(node.args[0]))
        )

    def _norm(self, node: Any) -> Formula:
        p = sp.S(_NORMS[type(node).__name__])
        if p < 0:
            return call("norm", self(node.args[0]), options=(p,), shape=SCALAR)
        return self._reduction("norm", node, p)

    def _read_Pnorm(self, node: Any) -> Formula:
        if node.p < 1:
            raise _refusal(node, " with p < 1")
        return self._reduction("norm", node, number(float(node.p)))

    def _read_min(self, node: Any) -> Formula:
        return self._reduction("max", node, sign=-1)

    def _read_sum_largest(self, node: Any) -> Formula:
        spare = sp.prod(self(node.args[0]).shape) / sp.prod(self._reduced(node)) - number(node.k)
        takes_all = node.k >= node.args[0].size // node.size
        self.symbols.needs.append(-spare if takes_all else spare)
        if takes_all:
            return self._read_Sum(node)
        return self._reduction("sum_largest", node, number(node.k))

    def _read_maximum(self, node: Any, sign: int = 1) -> Formula:
        args = [x * sign for x in self._args(node)]
        args.sort(key=lambda x: not x.has(self.symbols.variables))
        return (call("maximum", *args) if args[2:] or args[1] else call("pos", args[0])) * sign

    def _read_minimum(self, node: Any) -> Formula:
        return self._read_maximum(node, -1)

    def _scalar(self, value: Any, node: Any) -> Expr:
        if (c := self(value).scalar) is None:
            raise _refusal(node, f" unless {short(value)} is a number or a scalar parameter")
        return c

    def _read_Power(self, node: Any) -> Formula:
        x, p = self(node.args[0]), self._scalar(node.p, node)
        if (c := x.scalar) is not None:
            return ones(x.shape) * c**p
        if not p.is_number:
            raise _refusal(node, " with a parameter as its exponent")
        if p == 2 and (root := x.factor) == x.expr and _is_euclidean(root):
            return call("sum_squares", of(root.operands[0]), shape=SCALAR)
        if p > 2 and p.is_even and p & (p - 1) and type(node).__name__ == "Power":
            x = call("abs", x)  # with approx=False, CVXPY's cones allow x < 0
        return ones(x.shape) if p == 0 else x if p == 1 else call("power", x, options=(p,))

    _read_power = _read_Power

    def _read_quad_over_lin(self, node: Any) -> Formula:
        c = self._scalar(node.args[1], node)
        if node.size == 1:
            return self._reduction("sum_squares", node) * (1 / c)
        return total(call("power", self(node.args[0]), options=(2,)), self._reduced(node)) * (1 / c)

    def _read_QuadForm(self, node: Any) -> Formula:
        x, K = map(self, node.args)
        if list(K.terms) == [()]:
            return call("sum_squares", x, shape=SCALAR) * K.terms[()]
        sign = 1 if node.is_atom_convex() else -1
        return call("quad_form", x, K * sign, shape=SCALAR) * sign

    def _read_huber(self, node: Any) -> Formula:
        return call("huber", self(node.args[0]), options=(self._scalar(node.M, node),))

    _read_HuberAtom = _read_huber

    def _read_log1p(self, node: Any) -> Formula:
        return call("log", (x := self(node.args[0])) + ones(x.shape))
