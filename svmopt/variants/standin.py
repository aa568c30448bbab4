"""A stand-in for the features Φ, which records the combinations of rows that a function forms.

It has no numbers, so code that looks at them, or at a single column, fails. It is a CVXPY
parameter, so that it stays in the expressions that it enters.
"""

import inspect
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NoReturn

import cvxpy as cp
import numpy as np
from scipy import sparse

from svmopt.base.arrays import Rows, Vector, dense

LONGEST = 16  # rows in a combination; a longer one, such as a mean, counts as one more vector

_SPARSE_PRODUCTS = {"_matmul_dispatch", "_rmatmul_dispatch"}  # SciPy's methods behind D @ X
_RAISED = ContextVar[list["Unfollowed"] | None]("raised", default=None)


class Unfollowed(Exception):
    """Why a variant's kernel QP cannot be found, so that its definition must serve."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        if (raised := _RAISED.get()) is not None:
            raised.append(self)


@contextmanager
def watched() -> Iterator[list[Unfollowed]]:
    """Collect what a stand-in refuses, as the user's code may catch the error and carry on."""
    raised: list[Unfollowed] = []
    token = _RAISED.set(raised)
    try:
        yield raised
    finally:
        _RAISED.reset(token)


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


def _refusal(what: str) -> Callable[..., Any]:
    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise Unfollowed(what)

    return refuse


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
        keys = list(key if isinstance(key, tuple) else (key,))
        for at in [at for at, k in enumerate(keys) if k is Ellipsis]:
            given = sum(k is not None for k in keys) - 1
            keys[at : at + 1] = [slice(None)] * (self.ndim - given)
        if self.ndim == 1 and any(k is None for k in keys):
            self._whole(*(k for k in keys if k is not None))
            return self.reshape((1, -1) if keys[0] is None else (-1, 1))
        keys += [slice(None)] * (self.ndim - len(keys))
        if len(keys) > self.ndim:
            raise Unfollowed("this way of indexing")
        self._whole(keys.pop(self.axis))
        if not keys:
            return self
        rows = np.arange(self._M.shape[0])[keys[0]]
        if rows.ndim > 1:
            raise Unfollowed("an index with two axes")
        return StandIn(self.span, self._M[rows.reshape(-1)], self.axis, single=not rows.ndim)

    def __setitem__(self, key: Any, value: Any) -> None:
        """Replace some vectors. A view does not see that, which the second call will show."""
        count = self._M.shape[0]
        places = Span(self.span.space, count, self.span.width)
        identity = sparse.eye_array(count, format="csr")
        chosen = StandIn(places, identity, self.axis, single=self.ndim == 1)[key].M
        new, times = self[key]._times(0)._plus(value), chosen.sum(axis=0)
        if (times > 1).any():
            raise Unfollowed("an assignment to one row twice")
        self._M = sparse.csr_array(sparse.diags_array(1 - times) @ self.M + chosen.T @ new.M)

    def _chosen(self, choose: Callable[..., Any], *how: Any, axis: Any = None) -> "StandIn":
        """Return the vectors that a function such as `np.take` picks along an axis."""
        if self.ndim == 1 or axis is None or axis % 2 == self.axis:
            raise Unfollowed(f"np.{choose.__name__} on the columns")
        rows = choose(np.arange(self._M.shape[0]), *how)
        return self[rows] if self.axis else self[:, rows]

    def take(self, indices: Any, axis: Any = None) -> "StandIn":
        """Return some of its vectors."""
        return self._chosen(np.take, indices, axis=axis)

    def repeat(self, repeats: Any, axis: Any = None) -> "StandIn":
        """Return each of its vectors several times."""
        return self._chosen(np.repeat, repeats, axis=axis)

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

    def squeeze(self, axis: Any = None) -> "StandIn":
        """Return it without the axes of length 1."""
        return self.reshape(np.broadcast_to(0, self.shape).squeeze(axis).shape)

    def copy(self, *_: Any, **__: Any) -> "StandIn":
        """Return the same vectors."""
        return self._with(self._M)

    def astype(self, dtype: Any, **_: Any) -> "StandIn":
        """Return itself as float64."""
        if np.dtype(dtype) != self.dtype:
            raise Unfollowed("a change of type")
        return self.copy()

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

    def __pos__(self) -> "StandIn":
        return self.copy()

    def __neg__(self) -> "StandIn":
        return self._with(-self._M)

    __add__, __radd__ = _operator("__add__", _plus), _operator("__radd__", _plus)
    __sub__ = _operator("__sub__", lambda self, other: self._plus(-other))
    __rsub__ = _operator("__rsub__", lambda self, other: (-self)._plus(other))
    __mul__, __rmul__ = _operator("__mul__", _times), _operator("__rmul__", _times)
    __truediv__ = _operator("__truediv__", lambda self, other: self._times(np.divide(1, other)))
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

    # CVXPY's own methods would return expressions and constraints, in place of numbers.
    __bool__ = __float__ = _refusal("a test of the values of X")
    __eq__ = __ne__ = __le__ = __ge__ = __lt__ = __gt__ = _refusal("a comparison with X")
    __pow__, __abs__ = _refusal("a power of the entries of X"), _refusal("abs(X)")
    std, var, prod = _refusal("X.std"), _refusal("X.var"), _refusal("X.prod")
    max, min, cumsum = _refusal("X.max"), _refusal("X.min"), _refusal("X.cumsum")

    def __getattr__(self, name: str) -> NoReturn:
        if not name.startswith("_") and hasattr(np.ndarray, name):
            raise Unfollowed(f"X.{name}")
        raise AttributeError(f"an array has no attribute {name!r}")

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        """Return no numbers. A sparse matrix takes such an array as the cue for `__rmatmul__`."""
        caller = inspect.currentframe().f_back  # type: ignore[union-attr]
        if caller is None or caller.f_code.co_name not in _SPARSE_PRODUCTS:
            raise Unfollowed("np.asarray(X), or another reading of its numbers")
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
            raise Unfollowed(f"{function.__module__.replace('numpy', 'np')}.{function.__name__}")
        return _FUNCTIONS[function](*arguments, **options)


def _stacked(arrays: Sequence[StandIn], axis: int = 0) -> StandIn:
    """Return the vectors of all the arrays, one after the other along an axis."""
    if not all(isinstance(x, StandIn) for x in arrays):
        raise Unfollowed("a joining of X with plain numbers")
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


def _average(X: StandIn, axis: Any = None, weights: Any = None) -> StandIn:
    if weights is None:
        return X.mean(axis)
    shares = np.divide(weights, np.sum(weights))
    return X._times(shares[:, None] if X.axis else shares).sum(axis)


def _tiled(X: StandIn, reps: Any) -> StandIn:
    if np.shape(reps) != (2,) or reps[1] != 1:
        raise Unfollowed("np.tile on the columns")
    return (X if X.ndim == 2 else X[None])._chosen(np.tile, reps[0], axis=0)


def _differences(X: StandIn, axis: int = -1) -> StandIn:
    return X._chosen(np.delete, 0, axis=axis) - X._chosen(np.delete, -1, axis=axis)


def _picking(choose: Callable[..., Any]) -> Callable[..., StandIn]:
    return lambda X, how, axis=None: X._chosen(choose, how, axis=axis)


_UFUNCS = {
    np.add: "add",
    np.subtract: "sub",
    np.multiply: "mul",
    np.divide: "truediv",
    np.matmul: "matmul",
    np.negative: "neg",
    np.conjugate: "pos",
}
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.shape: lambda x: x.shape,
    np.ndim: lambda x: x.ndim,
    np.size: lambda x, axis=None: x.size if axis is None else x.shape[axis],
    np.copy: StandIn.copy,
    np.zeros_like: lambda x: x._times(0),
    np.atleast_2d: lambda x: x if x.ndim == 2 else x[None],
    np.squeeze: StandIn.squeeze,
    np.transpose: StandIn.transpose,
    np.reshape: lambda x, shape, order="C": x.reshape(shape),
    np.ravel: StandIn.ravel,
    np.broadcast_to: StandIn._broadcast,
    np.sum: StandIn.sum,
    np.mean: StandIn.mean,
    np.average: _average,
    np.diff: _differences,
    np.dot: lambda a, b: a @ b,
    np.outer: lambda a, b: np.reshape(a, (-1, 1)) * np.reshape(b, (1, -1)),
    np.where: lambda mask, a, b: np.not_equal(mask, 0) * a + np.equal(mask, 0) * b,
    np.tile: _tiled,
    **{choose: _picking(choose) for choose in (np.take, np.repeat, np.delete, np.roll)},
    np.append: lambda a, b, axis: _joined(2)([a, b], axis),
    np.vstack: _stacked,
    np.column_stack: lambda arrays: _stacked(arrays, 1),
    np.stack: _joined(1),
    np.concatenate: _joined(2),
}
