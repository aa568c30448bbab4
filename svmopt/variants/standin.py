"""A stand-in for the features Φ, which records the combinations of rows that a function forms.

It has no numbers, so code that looks at them, or at a single column, fails. It is a CVXPY
parameter, so that it stays in the expressions that it enters.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from svmopt.base.arrays import Rows, Vector, dense

LONGEST = 16  # rows in a combination; a longer one, such as a mean, counts as one more vector


class Unfollowed(Exception):
    """Why a variant's kernel QP cannot be found, so that its definition must serve."""


class Span:
    """The vectors of a space that can be combined: its n rows, and then some long combinations."""

    def __init__(self, space: int, n: int, width: int) -> None:
        self.space, self.n, self.width = space, n, width
        self._long = sparse.csr_array((0, n))

    @property
    def count(self) -> int:
        """How many there are so far."""
        return self.n + self._long.shape[0]

    def on_rows(self) -> Rows:
        """Return each vector's coefficients on the n rows."""
        return sparse.vstack([sparse.eye_array(self.n), self._long], format="csr")

    def padded(self, M: Rows) -> Rows:
        """Return combinations of the earlier vectors as combinations of all."""
        return sparse.csr_array((M.data, M.indices, M.indptr), shape=(M.shape[0], self.count))

    def shortened(self, M: Rows) -> Rows:
        """Return the same combinations, with each long one as a new vector."""
        long = np.diff(M.indptr) > LONGEST
        if not long.any():
            return M
        short = sparse.diags_array(1.0 * ~long) @ self.padded(M)
        self._long = sparse.vstack([self._long, self.padded(M[long]) @ self.on_rows()], "csr")
        return sparse.hstack([short, sparse.eye_array(len(long), format="csc")[:, long]], "csr")


def _is_variable(value: Any) -> bool:
    return isinstance(value, cp.Expression) and not isinstance(value, StandIn)


def _operator(name: str, follow: Callable[["StandIn", Any], Any]) -> Callable[..., Any]:
    """Return an operator that acts as NumPy's on numbers, and as CVXPY's on expressions."""
    return lambda self, other: (
        getattr(cp.Parameter, name)(self, other) if _is_variable(other) else follow(self, other)
    )


class StandIn(cp.Parameter):
    """An array whose slices along `axis` are the vectors `M` @ `span`. It has one or two axes."""

    def __init__(self, span: Span, M: Rows, axis: int = 1, *, single: bool = False) -> None:
        shape = (M.shape[0], span.width)
        super().__init__(shape[1:] if single else shape if axis else shape[::-1], name="X")
        self.span, self._M, self.axis = span, sparse.csr_array(M), 0 if single else axis

    dtype = np.dtype(float)
    __hash__ = cp.Parameter.__hash__

    @property
    def M(self) -> Rows:
        """A line for each vector of the array, with its coefficients."""
        return self.span.padded(self._M)

    def _with(self, M: Rows) -> "StandIn":
        return StandIn(self.span, M, self.axis, single=self.ndim == 1)

    def _combined(self, weights: Any) -> "StandIn":
        """Return the combinations of its vectors that each line of the weights gives."""
        weights = weights if sparse.issparse(weights) else np.asarray(weights, float)
        lines = sparse.csr_array(weights.reshape(-1, self._M.shape[0]), dtype=float)
        M = self.span.shortened(lines @ self._M)
        return StandIn(self.span, M, self.axis, single=weights.ndim == 1)

    # ── Shapes ──

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Any:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key: Any) -> "StandIn":
        keys = [k for k in (key if isinstance(key, tuple) else (key,)) if k is not Ellipsis]
        if self.ndim == 1 and any(k is None for k in keys):
            self._whole(*(k for k in keys if k is not None))
            return self.reshape((1, -1) if keys[0] is None else (-1, 1))
        keys += [slice(None)] * (self.ndim - len(keys))
        if len(keys) > self.ndim or (isinstance(key, tuple) and key[0] is Ellipsis):
            raise Unfollowed("this way of indexing")
        self._whole(keys.pop(self.axis))
        if not keys:
            return self
        rows = np.arange(self._M.shape[0])[keys[0]]
        if rows.ndim > 1:
            raise Unfollowed("an index with two axes")
        return StandIn(self.span, self._M[rows.reshape(-1)], self.axis, single=not rows.ndim)

    @staticmethod
    def _whole(*keys: Any) -> None:
        if not all(isinstance(key, slice) and key == slice(None) for key in keys):
            raise Unfollowed("a choice of columns")

    @property
    def T(self) -> "StandIn":
        """The transpose."""
        return self if self.ndim == 1 else StandIn(self.span, self._M, 1 - self.axis)

    def transpose(self, axes: Any = None) -> "StandIn":
        """Return the transpose."""
        return self if axes is not None and tuple(axes) == (0, 1) else self.T

    def reshape(self, *shape: Any, order: str = "C") -> "StandIn":
        """Return a single vector as a row, a column or an array with one axis."""
        shape = np.broadcast_to(0, self.shape).reshape(*shape).shape
        if shape == self.shape:
            return self
        if self._M.shape[0] > 1 or max(shape) != self.size or len(shape) > 2:
            raise Unfollowed("a reshaping that mixes rows and columns")
        return StandIn(self.span, self._M, int(np.argmax(shape)), single=len(shape) == 1)

    def ravel(self, order: str = "C") -> "StandIn":
        """Return a single vector with one axis."""
        return self.reshape(-1)

    flatten = ravel

    def copy(self, *_: Any, **__: Any) -> "StandIn":
        """Return itself, as it never changes."""
        return self

    def astype(self, dtype: Any, **_: Any) -> "StandIn":
        """Return itself as float64."""
        if np.dtype(dtype) != self.dtype:
            raise Unfollowed("a change of type")
        return self

    def _broadcast(self, shape: tuple[int, ...]) -> "StandIn":
        shape = np.broadcast_shapes(shape, self.shape)
        if shape == self.shape:
            return self
        axis = 1 if self.ndim == 1 else self.axis
        if len(shape) != 2 or shape[axis] != self.span.width:
            raise Unfollowed("a broadcast along the columns")
        return StandIn(self.span, self._M[np.zeros(shape[1 - axis], int)], axis)

    # ── Arithmetic ──

    def _times(self, factor: Any) -> "StandIn":
        factor = np.asarray(dense(factor), float)
        wide = self._broadcast(factor.shape)
        by_vector = np.moveaxis(np.broadcast_to(factor, wide.shape), wide.axis, -1)
        weights: Vector = by_vector[..., 0]
        if by_vector.strides[-1] and (by_vector != weights[..., None]).any():
            raise Unfollowed("a factor for each column")
        return wide._with(sparse.diags_array(weights.reshape(-1)) @ wide._M)

    def _plus(self, other: Any) -> "StandIn":
        if not isinstance(other, StandIn):
            if np.any(other):
                raise Unfollowed("a sum with plain numbers")
            return self._broadcast(np.shape(other))
        a, b = self._broadcast(other.shape), other._broadcast(self.shape)
        if a.span is not b.span or a.axis != b.axis:
            raise Unfollowed("a sum across spaces")
        return a._with(a.M + b.M)

    def _after(self, left: Any) -> "StandIn":
        """Return left @ self."""
        if isinstance(left, StandIn) or self.ndim == 1 or self.axis == 0:
            raise Unfollowed("a product that sums over the columns")
        return self._combined(left)

    def _before(self, right: Any) -> "StandIn":
        """Return self @ right."""
        return self.T._after(np.transpose(right)).T

    def __neg__(self) -> "StandIn":
        return self._with(-self._M)

    __add__, __radd__ = _operator("__add__", _plus), _operator("__radd__", _plus)
    __sub__ = _operator("__sub__", lambda self, other: self._plus(-other))
    __rsub__ = _operator("__rsub__", lambda self, other: (-self)._plus(other))
    __mul__, __rmul__ = _operator("__mul__", _times), _operator("__rmul__", _times)
    __truediv__ = _operator("__truediv__", lambda self, other: self._times(1 / np.asarray(other)))
    __matmul__, __rmatmul__ = _operator("__matmul__", _before), _operator("__rmatmul__", _after)

    def dot(self, other: Any) -> Any:
        """Return self @ other."""
        return self @ other

    def sum(self, axis: Any = None, *, keepdims: bool = False) -> "StandIn":
        """Return the sum of its vectors."""
        if self.ndim == 1 or axis is None or axis % 2 == self.axis:
            raise Unfollowed("a sum over the columns")
        return self._combined(np.ones((1, self._M.shape[0]) if keepdims else self._M.shape[0]))

    def mean(self, axis: Any = None, *, keepdims: bool = False) -> "StandIn":
        """Return the mean of its vectors."""
        return self.sum(axis, keepdims=keepdims)._times(1 / (self._M.shape[0] or math.nan))

    # ── NumPy's protocols ──

    def __bool__(self) -> bool:
        raise Unfollowed("a test of its values")

    def _compared(self, other: Any) -> Any:
        raise Unfollowed("a comparison")

    __eq__ = __ne__ = __le__ = __ge__ = _compared  # CVXPY's would make a constraint, which is true

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        """Return no numbers. SciPy takes such an array as the cue to call `__rmatmul__`."""
        return np.array(object(), dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options or ufunc not in _UFUNCS:
            raise Unfollowed(f"np.{ufunc.__name__}")
        name, (first, *others) = _UFUNCS[ufunc], inputs
        if first is self:
            return getattr(self, f"__{name}__")(*others)
        return getattr(self, f"__r{name}__")(first)

    def __array_function__(self, function: Any, _: Any, arguments: Any, options: Any) -> Any:
        if function not in _FUNCTIONS:
            raise Unfollowed(f"np.{function.__name__}")
        return _FUNCTIONS[function](*arguments, **options)


def _stacked(arrays: Sequence[StandIn], axis: int = 0) -> StandIn:
    """Return the vectors of all the arrays, one after the other along an axis."""
    span = arrays[0].span
    if any(x.span is not span or (x.ndim == 2 and x.axis == axis % 2) for x in arrays):
        raise Unfollowed("a joining of columns")
    return StandIn(span, sparse.vstack([x.M for x in arrays], "csr"), 1 - axis % 2)


def _joined(ndim: int) -> Callable[..., StandIn]:
    def join(arrays: Sequence[StandIn], axis: int = 0) -> StandIn:
        if any(x.ndim != ndim for x in arrays):
            raise Unfollowed("a joining of columns")
        return _stacked(arrays, axis)

    return join


_UFUNCS = {
    np.add: "add",
    np.subtract: "sub",
    np.multiply: "mul",
    np.divide: "truediv",
    np.matmul: "matmul",
    np.negative: "neg",
}
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.shape: lambda x: x.shape,
    np.ndim: lambda x: x.ndim,
    np.copy: StandIn.copy,
    np.transpose: StandIn.transpose,
    np.reshape: lambda x, shape, order="C": x.reshape(shape),
    np.ravel: StandIn.ravel,
    np.broadcast_to: StandIn._broadcast,
    np.sum: StandIn.sum,
    np.mean: StandIn.mean,
    np.dot: lambda a, b: a @ b,
    np.vstack: _stacked,
    np.column_stack: lambda arrays: _stacked(arrays, 1),
    np.stack: _joined(1),
    np.concatenate: _joined(2),
}
