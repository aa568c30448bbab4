"""The kernels, with scikit-learn's formulas. Each is callable as ``k(X, Z)``.

Sums, products, multiples and whole powers of kernels are kernels: ``RBF(1) + 0.5 * Linear() ** 2``.
"""

import functools
import itertools
import math
import numbers
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import Any, NoReturn, TypeAlias

import numpy as np
from scipy.spatial.distance import cdist

from svmopt.base.arrays import Matrix, Rows, dense
from svmopt.base.chunks import is_dask
from svmopt.base.errors import InputError
from svmopt.base.inputs import as_number, as_positive, as_rows

MAX_DEGREE = 1000  # past this, the power of any number above 2 overflows
_MOST_FACTORS = 100_000  # so that powers of powers cannot fill the memory
LARGEST = 1e300  # a kernel value that leaves room to be summed


def _inner(X: Any, Z: Any) -> Matrix:
    return dense(as_rows(X) @ as_rows(Z).T)


def _as_degree(name: str, value: Any) -> int:
    if not isinstance(value, numbers.Real) or value not in range(1, MAX_DEGREE + 1):
        raise InputError(f"{name} must be a whole number from 1 to {MAX_DEGREE}, not {value!r}")
    return int(float(value))


class _Algebra:
    """The operations that keep a kernel positive semidefinite."""

    __array_ufunc__ = None  # so that a NumPy number on the left leaves the operation to the kernel

    def __add__(self, other: Any) -> Any:
        return _combine("+", self, other)

    def __radd__(self, other: Any) -> Any:
        return _combine("+", other, self)

    def __mul__(self, other: Any) -> Any:
        return _combine("*", self, other)

    def __rmul__(self, other: Any) -> Any:
        return _combine("*", other, self)

    def __truediv__(self, other: Any) -> Any:
        return self * (1 / as_positive("a kernel's divisor", other))

    def __pow__(self, exponent: Any) -> Any:
        return _combine("*", *[self] * _as_degree("a kernel's exponent", exponent))

    def __rpow__(self, base: Any) -> NoReturn:
        raise InputError("a kernel cannot be an exponent; write a function k(X, Z) instead")

    def _refuse(self, *_: Any) -> NoReturn:
        raise InputError(
            "subtracting, negating or dividing by a kernel need not give a valid kernel; "
            "use + and *, or write a function k(X, Z), which is tested on the data"
        )

    __sub__ = __rsub__ = __neg__ = __rtruediv__ = _refuse


@dataclass(frozen=True)
class Linear(_Algebra):
    """The kernel x·z."""

    def __call__(self, X: Any, Z: Any) -> Matrix:
        """Return the kernel's value for each row of X and each row of Z."""
        return _inner(X, Z)


@dataclass(frozen=True)
class Polynomial(_Algebra):
    """The kernel (gamma·x·z + coef0)^degree.

    Parameters
    ----------
    degree : int
        A whole number, at least 1.
    gamma, coef0 : float
        With gamma > 0 and coef0 ≥ 0 the kernel is valid on any data; otherwise it is tested.
    """

    degree: int = 3
    gamma: float = 1.0
    coef0: float = 0.0

    def __post_init__(self) -> None:
        vars(self)["degree"] = _as_degree("degree", self.degree)
        as_number("gamma", self.gamma)
        as_number("coef0", self.coef0)

    def __call__(self, X: Any, Z: Any) -> Matrix:
        """Return the kernel's value for each row of X and each row of Z."""
        return (self.gamma * _inner(X, Z) + self.coef0) ** self.degree


@dataclass(frozen=True)
class RBF(_Algebra):
    """The Gaussian kernel exp(−gamma·‖x − z‖²).

    Parameters
    ----------
    gamma : float
        Positive; 1/2σ² for a width σ.
    """

    gamma: float

    def __post_init__(self) -> None:
        as_positive("gamma", self.gamma)

    def __call__(self, X: Any, Z: Any) -> Matrix:
        """Return the kernel's value for each row of X and each row of Z."""
        return np.exp(-self.gamma * cdist(dense(as_rows(X)), dense(as_rows(Z)), "sqeuclidean"))


@dataclass(frozen=True)
class Sigmoid(_Algebra):
    """The function tanh(gamma·x·z + coef0), which is a valid kernel on some data only.

    Parameters
    ----------
    gamma, coef0 : float
        Any finite numbers.
    """

    gamma: float
    coef0: float = 0.0

    def __post_init__(self) -> None:
        as_number("gamma", self.gamma)
        as_number("coef0", self.coef0)

    def __call__(self, X: Any, Z: Any) -> Matrix:
        """Return the kernel's value for each row of X and each row of Z."""
        with np.errstate(over="ignore"):  # tanh(±∞) is right
            return np.tanh(self.gamma * _inner(X, Z) + self.coef0)


@dataclass(frozen=True)
class Precomputed(_Algebra):
    """X is itself the kernel matrix: n × n to train, and a column per training row to predict."""


Kernel: TypeAlias = Precomputed | Callable[[Any, Any], Any]


@dataclass(frozen=True, repr=False)
class Combination(_Algebra):
    """A sum ("+") or product ("*") of kernels and of floats ≥ 0, as the operators build it."""

    operation: str
    parts: tuple[Any, ...]

    def __call__(self, X: Any, Z: Any) -> Matrix:
        """Return the kernel's value for each row of X and each row of Z."""
        X, Z = as_rows(X), as_rows(Z)
        return self.join(
            value
            for part, degree in self.powers()
            for value in [part if isinstance(part, float) else kernel_matrix(part, X, Z)] * degree
        )

    def powers(self) -> list[tuple[Any, int]]:
        """Return the parts with their exponents: a run of one kernel in a product is a power."""
        powers = []
        for _, run in itertools.groupby(self.parts, id):
            part, *repeats = run
            if self.operation == "*" and not isinstance(part, float):
                powers.append((part, 1 + len(repeats)))
            else:
                powers += [(part, 1)] * (1 + len(repeats))
        return powers

    def join(self, values: Iterable[Any]) -> Matrix:
        """Return the kernel's values from those of its parts."""
        with np.errstate(all="ignore"):
            K = functools.reduce(operator.add if self.operation == "+" else operator.mul, values)
        if not -LARGEST <= K.min(initial=0) <= K.max(initial=0) <= LARGEST:
            raise InputError(f"the kernel {self} overflows; scale X or the multiples down")
        return K

    def __repr__(self) -> str:
        def written(part: Any) -> str:
            if isinstance(part, Combination) and part.operation == "+":
                return f"({part})"
            return getattr(part, "__name__", repr(part))

        return f" {self.operation} ".join(
            written(part) + f" ** {degree}" * (degree > 1) for part, degree in self.powers()
        )


def _combine(operation: str, *operands: Any) -> Any:
    """Flatten the operands, drop 0 from a sum and 1 from a product, and place the numbers."""
    parts: list[Any] = []
    for operand in map(_as_part, operands):
        if isinstance(operand, Combination) and operand.operation == operation:
            parts += operand.parts
        elif not isinstance(operand, float) or operand != (0 if operation == "+" else 1):
            parts.append(operand)
    if operation == "*" and len(parts) > _MOST_FACTORS:
        raise InputError(f"a kernel may have up to {_MOST_FACTORS:,} factors; lower the exponents")
    parts.sort(key=lambda part: isinstance(part, float) == (operation == "+"))  # 2 * k + 1
    return Combination(operation, tuple(parts)) if len(parts) > 1 else parts[0]


def _as_part(part: Any) -> Any:
    if isinstance(part, Precomputed):
        raise InputError("Precomputed() has no formula to combine; combine the matrices instead")
    if isinstance(part, numbers.Real) and 0 <= float(part) < math.inf:
        return float(part)
    if isinstance(part, type) or not callable(part):
        raise InputError(
            "a kernel combines with a finite number ≥ 0, a kernel such as Linear(), "
            f"or a function k(X, Z), not {part!r}"
        )
    return part


KERNELS: dict[str, Any] = {
    "linear": Linear,
    "poly": Polynomial,
    "rbf": RBF,
    "sigmoid": Sigmoid,
    "precomputed": Precomputed,
}


def parameters_of(name: str) -> tuple[str, ...]:
    """Return which of degree, gamma and coef0 the named kernel has."""
    if not isinstance(name, str) or name not in KERNELS:
        raise InputError(f"kernel must be one of {', '.join(KERNELS)}, not {name!r}")
    return tuple(field.name for field in fields(KERNELS[name]))


def kernel_named(name: str, **parameters: Any) -> Kernel:
    """Return the named kernel, ignoring the parameters that it does not have."""
    own = {key: parameters[key] for key in parameters_of(name) if key in parameters}
    return KERNELS[name](**own)


def name_of(kernel: Kernel) -> str | None:
    """Return the kernel's name; a subclass, a combination or a function has none."""
    return next((name for name, kind in KERNELS.items() if type(kernel) is kind), None)


def check_kernel_fits(kernel: Kernel, X: Rows) -> None:
    """Refuse what is no kernel, and a precomputed matrix that is not square."""
    if is_dask(X) and type(kernel) is not Linear:
        raise InputError(
            "a Dask X needs the linear kernel; for others, map its chunks with Nystroem"
        )
    if isinstance(kernel, Precomputed):
        if X.shape[0] != X.shape[1]:
            raise InputError(f"a precomputed kernel matrix must be square, not {X.shape}")
    elif isinstance(kernel, type) or not callable(kernel):
        raise InputError(
            f"kernel must be a value such as Linear() or RBF(gamma=0.5), or a function k(X, Z), "
            f"not {kernel!r}"
        )


def kernel_matrix(kernel: Callable[[Rows, Rows], Rows], X: Rows, Z: Rows) -> Matrix:
    """Call a user's kernel, and return a private copy of its checked answer."""
    K = dense(kernel(X, Z))
    shape = tuple(rows.shape[0] if hasattr(rows, "shape") else len(rows) for rows in (X, Z))
    if K.shape != shape:
        raise InputError(
            f"the kernel returned the shape {K.shape}, not {shape}; "
            "k(X, Z) must give a value for each row of X and each row of Z"
        )
    if K.dtype.kind not in "biuf" or not np.isfinite(K).all():
        raise InputError("the kernel returned NaN, infinity or something other than real numbers")
    return np.array(K, dtype=np.float64, order="C")
