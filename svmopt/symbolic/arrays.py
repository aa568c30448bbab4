"""Expressions of parameters that stand in for NumPy's arrays in a variant's function."""

from collections.abc import Callable
from typing import Any, NoReturn

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.wraps import Wrap

_ARITHMETIC = {
    np.add: "add",
    np.subtract: "sub",
    np.multiply: "mul",
    np.true_divide: "truediv",
    np.matmul: "matmul",
}
_FINITENESS = (np.isinf, np.isnan, np.isfinite)  # the same for every value of a parameter


def _kept(method: Callable[..., Any]) -> Any:
    """Return the method with an `Array` as its result, unless that holds a variable."""

    def kept(self: "Array", *args: Any, **options: Any) -> Any:
        result = method(self.args[0], *args, **options)
        return Array(result) if result.is_constant() else result

    return kept


def _times(own: Any, other: Any) -> Any:
    is_array = not isinstance(other, cp.Expression) or other.is_constant()
    return cp.multiply(own, other) if is_array else own * other


def _along(reduction: Callable[..., Any]) -> Any:
    """Return a reduction that also takes the arguments which `np.sum` and `np.mean` pass on."""

    def method(own: Any, axis: Any = None, *, keepdims: bool = False, **_: Any) -> Any:
        return reduction(own, axis=axis, keepdims=keepdims)

    return _kept(method)


class Array(Wrap):
    """It has a length and multiplies entry by entry. Whatever needs its numbers raises an error."""

    __add__, __radd__ = _kept(cp.Expression.__add__), _kept(cp.Expression.__radd__)
    __sub__, __rsub__ = _kept(cp.Expression.__sub__), _kept(cp.Expression.__rsub__)
    __truediv__, __rtruediv__ = _kept(cp.Expression.__truediv__), _kept(cp.Expression.__rtruediv__)
    __matmul__, __rmatmul__ = _kept(cp.Expression.__matmul__), _kept(cp.Expression.__rmatmul__)
    __neg__, __pow__ = _kept(cp.Expression.__neg__), _kept(cp.Expression.__pow__)
    __mul__ = __rmul__ = _kept(_times)
    __getitem__, __abs__ = _kept(lambda own, key: own[key]), _kept(cp.abs)
    T = property(_kept(lambda own: own.T))
    sum, mean = _along(cp.sum), _along(cp.mean)

    def __len__(self) -> int:
        return self.shape[0]

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("a symbol has no numbers")

    __array__ = __bool__ = _refuse
    std = var = _refuse  # CVXPY's would hide the count of the entries in a decimal

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            return NotImplemented
        if ufunc in _FINITENESS:
            return ufunc(np.zeros(self.shape))
        if ufunc not in _ARITHMETIC:
            return NotImplemented
        left, right = args
        if left is self:
            return getattr(self, f"__{_ARITHMETIC[ufunc]}__")(right)
        return getattr(self, f"__r{_ARITHMETIC[ufunc]}__")(left)

    def name(self) -> str:
        """Return the text of what it stands for."""
        return self.args[0].name()
