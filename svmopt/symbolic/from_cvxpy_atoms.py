"""Read the atoms, the constraints and the variables' attributes of a CVXPY program."""

import abc
from collections.abc import Callable, Iterator
from typing import Any

import cvxpy as cp
import numpy as np
import sympy as sp

from svmopt.base.errors import InputError
from svmopt.programs.expressions import short
from svmopt.programs.refusals import name_of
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
    entrywise,
    of,
    ones,
    total,
)
from svmopt.symbolic.reshaping import reshaped
from svmopt.symbolic.symbols import Symbols, number
from svmopt.symbolic.symmetry import is_symmetric_array, without_transposes

_SIGNS = {"nonneg": 1, "pos": 1, "nonpos": -1, "neg": -1}
_CONES = {"PSD": 1, "NSD": -1}
_SYMMETRIC = ("symmetric", *_CONES)
_ON_THE_CONE = ("log_det", "matrix_frac", "vector_frac")  # their last argument must be ⪰ 0
_NORMS = {"norm1": 1, "norm_inf": sp.oo, "normNuc": -1, "sigma_max": -sp.oo}
_AS_THEY_STAND = {kind: name for name, atom in ATOMS.items() for kind in atom.in_cvxpy}


def refusal(node: Any, why: str = "") -> InputError:
    """Return the error for a node that cannot be read."""
    kind = type(node).__name__.removesuffix("Approx")
    return InputError(
        f"cannot dualize {kind}{why}, in {short(node)}; certify(program) takes any convex program"
    )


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
        elif name not in _SYMMETRIC and value is not None and value is not False:
            raise InputError(f"cannot dualize the variable {x.name()}, which is {name}")


def _is_symmetric(leaf: Any) -> bool:
    """Say whether a variable or a parameter is declared symmetric, or an array is so."""
    if isinstance(leaf, cp.Expression):
        return leaf.size > 1 and any(leaf.attributes[name] for name in _SYMMETRIC)
    return is_symmetric_array(leaf)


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


def _squared_matrix(x: Formula) -> Formula | None:
    """Return the matrix A for which a formula is a multiple of A ∘ A, if there is one."""
    square = x.factor
    if not isinstance(square, Call) or 1 in square.shape:
        return None
    is_product = square.name == "multiply" and square.operands[0] == square.operands[1]
    is_power = (square.name, square.options) == ("power", (2,))
    return of(square.operands[0]) if is_product or is_power else None


def has_domain(node: Any) -> bool:
    """Say whether an atom restricts its arguments."""
    if isinstance(node, cp.log_det | cp.MatrixFrac | cp.quad_over_lin):
        return not node.args[-1].is_constant()
    if not isinstance(node, cp.atoms.elementwise.elementwise.Elementwise):
        return False
    if type(node).__name__.lower().startswith("power") and (p := float(node.p.value)).is_integer():
        node = cp.power(node.args[0], int(p))  # `.domain` has x ≥ 0 for x**2.0; the cones do not
    return len(node.domain) > sum(len(arg.domain) for arg in node.args)


class AtomReader(abc.ABC):
    """The part of a reader that knows what is not an affine map."""

    symbols: Symbols
    restricted: list[tuple[Any, Expr]]  # each node that has a domain, and its atom

    @abc.abstractmethod
    def __call__(self, node: Any) -> Formula:
        """Return any node as a formula."""

    def _method(self, kind: str) -> Callable[[Any], Formula] | None:
        """Return the method that reads a class of nodes."""
        if kind in _AS_THEY_STAND:
            return self._atom
        return self._norm if kind in _NORMS else getattr(self, f"_read_{kind}", None)

    def constraint(self, c: Any, program: cp.Problem) -> Constraint:
        """Return a constraint as g ≥ 0, g = 0 or g ⪰ 0."""
        kind = type(c).__name__
        if kind == "SOC":
            t, X = c.args
            g = self(t - (cp.norm(X, 2, axis=c.axis) if X.ndim == 2 else cp.norm(X)))
        elif kind in ("Inequality", "NonPos", "NonNeg", "Equality", "Zero", "PSD"):
            g = self(c.expr) * (-1 if kind in ("Inequality", "NonPos") else 1)
        else:
            raise InputError(f"cannot dualize {name_of(program, c)}, of the kind {kind}")
        return Constraint(g, kind in ("Equality", "Zero"), c.label, kind == "PSD")

    def with_cones(self, primal: Primal) -> Primal:
        """Add what the attributes of symmetry say. Data's symmetry matters only beside a cone."""
        variables, cones = self.symbols.variables, list[Constraint]()
        for x, leaf in variables.items():
            signs = (sign for name, sign in _CONES.items() if leaf.attributes[name])
            cones += [Constraint(of(x) * sign, False, is_semidefinite=True) for sign in signs]
        domains = [arguments(atom)[-1] for _, atom in self.restricted if atom.name in _ON_THE_CONE]
        constraints = primal.constraints + [c for c in cones if c.g not in domains]
        symmetric = {x for x, leaf in variables.items() if _is_symmetric(leaf)}
        if symmetric or domains or any(c.is_semidefinite for c in constraints):
            symmetric |= {x for x, leaf in self.symbols.data.items() if _is_symmetric(leaf)}
        return primal._replace(
            objective=without_transposes(primal.objective, symmetric),
            constraints=[c._replace(g=without_transposes(c.g, symmetric)) for c in constraints],
            symmetric=frozenset(symmetric),
        )

    def _filled(self, arg: Any, node: Any) -> Formula:
        """Broadcast as NumPy does, where a vector fills the rows of a matrix."""
        formula = self(arg).T if arg.ndim == 1 and node.ndim == 2 else self(arg)
        return broadcast(formula, self.symbols.shape(node.shape))

    def _args(self, node: Any) -> list[Formula]:
        return [self._filled(arg, node) for arg in node.args]

    def _read_Sum(self, node: Any) -> Formula:
        x, shape = self(node.args[0]), self._reduced(node)
        if node.is_constant() and (points := _squared_matrix(x)):  # norms, which a kernel gives
            return call("sum_squares", points, shape=shape) * x.terms[x.factor,]
        return total(x, shape)

    def _read_reshape(self, node: Any) -> Formula:
        x, shape = self(node.args[0]), self.symbols.shape(node.shape)
        if x.shape == shape or (1 in x.shape and 1 in shape):
            return x
        whole = self.symbols.size(node.size)
        self.symbols.relations += [(whole, sp.prod(s)) for s in (x.shape, shape) if 1 not in s]
        return reshaped(x, shape) if node.order == "F" else reshaped(x.T, shape[::-1]).T

    def _read_diag_mat(self, node: Any) -> Formula:
        if node.k:
            raise refusal(node, " off the main diagonal")
        n = (M := self(node.args[0])).shape[0]
        return total(entrywise(of(sp.Identity(n)), M), (n, sp.S.One))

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
        return self._reduction(name, node) if ATOMS[name].reduces else call(name, *self._args(node))

    def _norm(self, node: Any) -> Formula:
        p = sp.S(_NORMS[type(node).__name__])
        if p < 0:
            return call("norm", self(node.args[0]), options=(p,), shape=SCALAR)
        return self._reduction("norm", node, p)

    def _read_Pnorm(self, node: Any) -> Formula:
        if node.p < 1:
            raise refusal(node, " with p < 1")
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
            raise refusal(node, f" unless {short(value)} is a number or a scalar parameter")
        return c

    def _read_Power(self, node: Any) -> Formula:
        x, p = self(node.args[0]), self._scalar(node.p, node)
        if (c := x.scalar) is not None:
            return ones(x.shape) * c**p
        if not p.is_number:
            raise refusal(node, " with a parameter as its exponent")
        if p == 2 and (_under_norm(x) or _under_norm(x.T)):
            return _squares(x, x.shape)
        if p > 2 and p.is_even and p & (p - 1) and type(node).__name__ == "Power":
            x = call("abs", x)  # with approx=False, CVXPY's cones allow x < 0
        return ones(x.shape) if p == 0 else x if p == 1 else call("power", x, options=(p,))

    _read_power = _read_Power

    def _read_quad_over_lin(self, node: Any) -> Formula:
        if not node.args[1].is_constant():
            if node.size > 1:
                raise refusal(node, " over a variable, along an axis")
            return call("quad_over_lin", self._operand(node), self(node.args[1]), shape=SCALAR)
        c = self._scalar(node.args[1], node)
        return _squares(self._operand(node), self._reduced(node)) * (1 / c)

    def _read_QuadForm(self, node: Any) -> Formula:
        x, K = map(self, node.args)
        if list(K.terms) == [()]:
            return _squares(x, SCALAR) * K.terms[()]
        sign = 1 if node.is_atom_convex() else -1
        return call("quad_form", x, K * sign, shape=SCALAR) * sign

    def _read_log_det(self, node: Any) -> Formula:
        return call("log_det", self(node.args[0]), shape=SCALAR)

    def _read_MatrixFrac(self, node: Any) -> Formula:
        x, P = map(self, node.args)
        return call("vector_frac" if x.shape[1] == 1 else "matrix_frac", x, P, shape=SCALAR)

    def _read_huber(self, node: Any) -> Formula:
        return call("huber", self(node.args[0]), options=(self._scalar(node.M, node),))

    _read_HuberAtom = _read_huber

    def _read_log1p(self, node: Any) -> Formula:
        return call("log", (x := self(node.args[0])) + ones(x.shape))
