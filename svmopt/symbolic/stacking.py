"""Write expressions of one form, which differ in indices and constants, as one expression.

Scalars become the entries of a vector, and vectors the rows of a matrix.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.atoms.elementwise.elementwise import Elementwise
from scipy import sparse

from svmopt.base.arrays import dense

INDEXING = ("index", "special_index")
_ARITHMETIC = ("AddExpression", "NegExpression", "multiply", "DivExpression")
_SAME_ENTRIES = ("Array", "reshape", "transpose", "Promote", "broadcast_to")
_ALONG_ROWS = {"Sum": cp.sum, "max": cp.max, "min": cp.min, "log_sum_exp": cp.log_sum_exp}
_NORMS = {"norm1": 1, "norm_inf": np.inf}
_MOST_LEFT_OUT = 2  # rows at the ends of a loop over neighbours, which is then a slice


class Unstackable(Exception):
    """The expressions have no common form with up to two axes."""


class _Part(NamedTuple):
    """What stands at one place in all members: the same expression, or a stack of them."""

    expr: Any
    is_shared: bool


def kind_of(node: Any) -> str:
    """Return the name of a node's class, whether or not CVXPY approximates it."""
    return type(node).__name__.removesuffix("Approx")


def shaped(x: Any, shape: tuple[int, ...]) -> Any:
    """Return an expression with axes of length 1 added or dropped."""
    return x if x.shape == shape else cp.reshape(x, shape, order="C")


def positions(node: Any) -> Any:
    """Return where the entries that an index picks lie in its argument, counted along rows."""
    (arg,) = node.args
    grids = np.indices(arg.shape, sparse=True)
    along = [np.ravel(node.numeric([np.broadcast_to(grid, arg.shape)])) for grid in grids]
    return np.ravel_multi_index(along, arg.shape) if along else np.zeros(node.size, int)


def stacked(members: Sequence[Any]) -> Any:
    """Return the members, which have one form, as entries or rows."""
    stack = _Stack(len(members))
    return stack.filled(stack.part(members), members[0].size)


def _is_matrix(node: Any) -> bool:
    return sum(k > 1 for k in node.shape) > 1


def _rows(x: Any, at: Any) -> Any:
    """Return x[at], with no index if that is all of x, and with a slice if it is nearly all."""
    count = x.shape[0]
    if (np.diff(at) != 1).any() or len(at) < count - _MOST_LEFT_OUT:
        return x[at]
    return x if len(at) == count else x[int(at[0]) : int(at[-1]) + 1 - count or None]


def _picked(x: Any, at: Any) -> Any:
    """Return the entries of x at these positions, of which each member has a row."""
    if not _is_matrix(x):
        columns = [_rows(shaped(x, (x.size,)), each) for each in at.T]
        return columns[0] if len(columns) == 1 else cp.vstack(columns).T
    rows, columns = np.divmod(at, x.shape[1])
    for M, own, common in [(x, rows, columns), (x.T, columns, rows)]:
        if (own == own[:, :1]).all() and (common == common[:1]).all():
            picked, across = _rows(M, own[:, 0]), common[0]
            return picked[:, int(across[0])] if len(across) == 1 else _rows(picked.T, across).T
    if at.shape[1] > 1:
        raise Unstackable
    return x[rows.ravel(), columns.ravel()]


class _Stack:
    """Stacks the nodes that stand at one place in each member, after their arguments."""

    def __init__(self, count: int) -> None:
        self.count, self._known = count, dict[tuple[int, ...], _Part]()

    def shape(self, size: int) -> tuple[int, ...]:
        """Return the shape of a stack of expressions of that size."""
        return (self.count,) if size == 1 else (self.count, size)

    def filled(self, part: _Part, size: int) -> Any:
        """Return a part as a stack of expressions of that size, repeated as needed."""
        x, shape = part.expr, self.shape(size)
        if part.is_shared:
            if _is_matrix(x):
                raise Unstackable
            return cp.broadcast_to(shaped(x, (x.size,) if x.size > 1 else ()), shape)
        return x if x.shape == shape else cp.broadcast_to(shaped(x, (self.count, 1)), shape)

    def part(self, nodes: Sequence[Any]) -> _Part:
        """Return what stands for these nodes, one from each member."""
        key = tuple(map(id, nodes))
        if len(set(key)) == 1:
            return _Part(nodes[0], True)
        if key not in self._known:
            self._known[key] = self._new_part(nodes)
        return self._known[key]

    def _new_part(self, nodes: Sequence[Any]) -> _Part:
        first = nodes[0]
        if isinstance(first, cp.Constant):
            return self._constants(nodes)
        args = [self.part(each) for each in zip(*(node.args for node in nodes), strict=True)]
        at = np.array(list(map(positions, nodes))) if kind_of(first) in INDEXING else None
        if all(arg.is_shared for arg in args) and (at is None or (at == at[0]).all()):
            return _Part(first, True)
        if _is_matrix(first):
            raise Unstackable
        whole = self._applied(first, args) if at is None else self._indexed(args[0], at)
        return _Part(shaped(whole, self.shape(first.size)), False)

    def _constants(self, nodes: Sequence[Any]) -> _Part:
        values = [node.value for node in nodes]
        if not any((value != values[0]).sum() for value in values):
            return _Part(nodes[0], True)
        if _is_matrix(nodes[0]):
            raise Unstackable
        if nodes[0].size > 1 and all(map(sparse.issparse, values)):
            return _Part(cp.Constant(sparse.vstack([x.reshape(1, -1) for x in values])), False)
        rows = np.array([dense(value).ravel() for value in values])
        return _Part(cp.Constant(rows.reshape(self.shape(nodes[0].size))), False)

    def _indexed(self, arg: _Part, at: Any) -> Any:
        if arg.is_shared:
            return _picked(arg.expr, at)
        width = arg.expr.size // self.count
        each_own = at + width * np.arange(self.count)[:, None]
        return _picked(arg.expr, each_own)

    def _applied(self, node: Any, args: list[_Part]) -> Any:
        kind = kind_of(node)
        if kind in _SAME_ENTRIES:
            return self.filled(args[0], node.size)
        if kind == "MulExpression":
            return self._product(node, *args)
        if kind in _ARITHMETIC or isinstance(node, Elementwise):
            return node.copy([self.filled(arg, node.size) for arg in args])
        if kind == "Hstack":
            sizes = (x.size for x in node.args)
            blocks = map(self.filled, args, sizes)
            return cp.hstack([shaped(x, (self.count, x.size // self.count)) for x in blocks])
        if node.size > 1:
            raise Unstackable
        return self._reduced(node, args)

    def _product(self, node: Any, left: _Part, right: _Part) -> Any:
        if any(x.size == 1 for x in node.args) or 1 in node.args[0].shape[-1:]:
            return cp.multiply(self.filled(left, node.size), self.filled(right, node.size))
        if not left.is_shared and not right.is_shared:
            return cp.sum(cp.multiply(left.expr, right.expr), axis=1)
        rows, other = (right.expr, left.expr.T) if left.is_shared else (left.expr, right.expr)
        return rows @ (other if _is_matrix(other) else shaped(other, (other.size,)))

    def _reduced(self, node: Any, args: list[_Part]) -> Any:
        kind, x = kind_of(node), self.filled(args[0], node.args[0].size)
        if kind in _ALONG_ROWS:
            return x if x.ndim == 1 else _ALONG_ROWS[kind](x, axis=1)
        if kind in _NORMS or (kind == "Pnorm" and node.p == 2):
            return cp.abs(x) if x.ndim == 1 else cp.norm(x, _NORMS.get(kind, 2), axis=1)
        if kind == "quad_over_lin" and node.args[1].is_constant():
            squares = cp.square(x) if x.ndim == 1 else cp.sum(cp.square(x), axis=1)
            return squares / self.filled(args[1], 1)
        raise Unstackable
