"""The kernels, with scikit-learn's formulas. Each is callable as ``k(X, Z)``."""

import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy.spatial.distance import cdist

from svmopt.base.arrays import Matrix, dense
from svmopt.base.errors import InputError
from svmopt.base.inputs import as_number, as_positive, as_rows

MAX_DEGREE = 1000  # past this, the power of any number above 2 overflows


def _inner(X: Any, Z: Any) -> Matrix:
    return dense(as_rows(X) @ as_rows(Z).T)


@dataclass(frozen=True)
class Linear:
    """The kernel x·z."""

    def __call__(self, X: Any, Z: Any) -> Matrix:
        """Return the kernel's value for each row of X and each row of Z."""
        return _inner(X, Z)


@dataclass(frozen=True)
class Polynomial:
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
        if not isinstance(self.degree, numbers.Real) or self.degree not in range(1, MAX_DEGREE + 1):
            raise InputError(
                f"degree must be a whole number from 1 to {MAX_DEGREE}, not {self.degree!r}"
            )
        as_number("gamma", self.gamma)
        as_number("coef0", self.coef0)
        vars(self)["degree"] = int(self.degree)

    def __call__(self, X: Any, Z: Any) -> Matrix:
        """Return the kernel's value for each row of X and each row of Z."""
        return (self.gamma * _inner(X, Z) + self.coef0) ** self.degree


@dataclass(frozen=True)
class RBF:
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
class Sigmoid:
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
        return np.tanh(self.gamma * _inner(X, Z) + self.coef0)


@dataclass(frozen=True)
class Precomputed:
    """X is itself the kernel matrix: n × n to train, and a column per training row to predict."""


Kernel: TypeAlias = Precomputed | Callable[[Any, Any], Any]
