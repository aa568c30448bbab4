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
from svmopt.programs.expressions import short
from svmopt.programs.refusals import name_of, refuse_nonconvex
from svmopt.symbolic.algebra import Call, Expr
from svmopt.symbolic.atoms import ATOMS
from svmopt.symbolic.engine import Constraint, Primal
from svmopt.symbolic.formulas import (
    SCALAR,
    Formula,
    Shape,
    arguments,
    broadcast,
    call,
    diagonal,
    entrywise,
    of,
    ones,
    total,
    zeros,
)
from svmopt.symbolic.misreading import refuse_misreading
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
    bounds = [(x, g) for x in program.variables() for g in bounds_of(x)]
    constraints += [Constraint(reader(g), False) for _, g in bounds]
    formulas = [objective, *(c.g for c in constraints)]
    for node, atom in reader.restricted:
        if not any(each.expr.has(atom) for each in formulas):
            raise _refusal(node, " with the weight 0, which leaves its domain as a constraint")
    refuse_misreading(program, bounds, [objective * sign, *formulas[1:]], reader.known, symbols)
    declared = (x for x, leaf in symbols.data.items() if isinstance(leaf, cp.Parameter))
    signed = frozenset(x for x in declared if symbols.data[x].is_nonneg())
    return Primal(objective, list(symbols.variables), constraints, sign, signed)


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


def bounds_of(x: cp.Variable) -> Iterator[Any]:
    """Yield the expressions g ≥ 0 that a variable's attributes stand for."""
    for name, value in x.attributes.items():
        if name in _SIGNS and value:
            yield x if _SIGNS[name] > 0 else -x
        elif name == "bounds" and value is not None:
            for is_lower, end in zip((True, False), x.bounds, strict=True):
                finite = isinstance(end, cp.Expression) or np.isfinite(end)
                if np.any(finite):
                    excess = x - end if np.all(finite) else x[finite] - end[finite]
                    yield excess if is_lower else -excess
        elif value is not None and value is not False:
            raise InputError(f"cannot dualize the variable {x.name()}, which is {name}")


def _under_norm(x: Formula) -> tuple[Expr, Formula] | None:
    """Return c and Z if x is c‖Z‖₂, of the whole of Z or along an axis."""
    if not isinstance(x.factor, Call) or x.factor.name != "norm":
        return None
    (Z,) = arguments(x.factor)
    is_euclidean = x.factor.options == (2,) or Z.shape == SCALAR
    return (x.terms[x.factor,], Z) if is_euclidean else None


def _squares(x: Formula, shape: Shape) -> Formula:
    """Return the sums of squares that leave a shape. A squared 2-norm is itself such a sum."""
    if _under_norm(x.T) and not _under_norm(x):
        return _squares(x.T, (shape[1], shape[0])).T
    if found := _under_norm(x):
        c, Z = found
        return _squares(Z, shape) * c**2
    if shape == SCALAR:
        return call("sum_squares", x, shape=SCALAR)
    return total(call("power", x, options=(2,)), shape)


def _has_domain(node: Any) -> bool:
    if not isinstance(node, cp.atoms.elementwise.elementwise.Elementwise):
        return False
    if type(node).__name__.lower().startswith("power") and (p := float(node.p.value)).is_integer():
        node = cp.power(node.args[0], int(p))  # `.domain` has x ≥ 0 for x**2.0; the cones do not
    return len(node.domain) > sum(len(arg.domain) for arg in node.args)


class _Reader:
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
            kind, shape = type(node).__name__.removesuffix("Approx"), self.symbols.shape(node.shape)
            method = (
                self._atom if kind in _AS_THEY_STAND else self._norm if kind in _NORMS else None
            )
            if not (method := method or getattr(self, f"_read_{kind}", None)):
                raise _refusal(node)
            found = method(node)
            if isinstance(found.factor, Call) and not node.is_constant() and _has_domain(node):
                self.restricted.append((node, found.factor))
            self.known[id(node)] = node, found if found.shape == shape else found.T
        return self.known[id(node)][1]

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

    def _read_Array(self, node: Any) -> Formula:
        return self(node.args[0])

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
        if (axis := getattr(node, "axis", None)) is None or node.size == 1:
            return SCALAR
        rows, columns = self(node.args[0]).shape
        return (rows, sp.S.One) if np.ravel(axis)[0] % 2 else (sp.S.One, columns)

    def _operand(self, node: Any) -> Formula:
        """Return the argument of a reduction that does not mind the order of the entries."""
        arg = node.args[0]
        while node.size == 1 and isinstance(arg, cp.reshape):
            arg = arg.args[0]
        return self(arg)

    def _reduction(self, name: str, node: Any, *options: Expr, sign: int = 1) -> Formula:
        x, shape = self._operand(node), self._reduced(node)
        if name == "max" and shape == x.shape:
            return x
        return call(name, x * sign, options=options, shape=shape) * sign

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
        if p == 2 and (_under_norm(x) or _under_norm(x.T)):
            return _squares(x, x.shape)
        if p > 2 and p.is_even and p & (p - 1) and type(node).__name__ == "Power":
            x = call("abs", x)  # with approx=False, CVXPY's cones allow x < 0
        return ones(x.shape) if p == 0 else x if p == 1 else call("power", x, options=(p,))

    _read_power = _read_Power

    def _read_quad_over_lin(self, node: Any) -> Formula:
        c = self._scalar(node.args[1], node)
        return _squares(self._operand(node), self._reduced(node)) * (1 / c)

    def _read_QuadForm(self, node: Any) -> Formula:
        x, K = map(self, node.args)
        if list(K.terms) == [()]:
            return _squares(x, SCALAR) * K.terms[()]
        sign = 1 if node.is_atom_convex() else -1
        return call("quad_form", x, K * sign, shape=SCALAR) * sign

    def _read_huber(self, node: Any) -> Formula:
        return call("huber", self(node.args[0]), options=(self._scalar(node.M, node),))

    _read_HuberAtom = _read_huber

    def _read_log1p(self, node: Any) -> Formula:
        return call("log", (x := self(node.args[0])) + ones(x.shape))
