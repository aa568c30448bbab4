"""A two-class SVM problem."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmopt.base.arrays import Rows, Vector
from svmopt.base.chunks import is_dask
from svmopt.base.errors import InputError
from svmopt.base.inputs import as_positive, as_rows, as_signs, as_weights
from svmopt.gram import gram_of
from svmopt.kernels import Kernel, Linear, Precomputed
from svmopt.models import classification
from svmopt.standard.form import Form

_LINEAR = Linear()
_COSTS = (1e-300, 1e300)  # a cost outside these would underflow or overflow in a sum over rows


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Problem:
    """Minimise ½‖w‖² + Σ Cᵢ(1 − yᵢ(w·φ(xᵢ) + b))₊ over w and b.

    Parameters
    ----------
    X : array, DataFrame, sparse matrix or Dask array of shape (n, d)
        The points. A float64 array is viewed, not copied. A Dask array needs the linear kernel.
    y : array of shape (n,)
        Any two labels; the greater is +1.
    C : float
        The cost of a unit of slack. ``math.inf`` is the hard margin.
    kernel : Linear, Polynomial, RBF, Sigmoid, Precomputed or callable
        A callable ``k(X, Z)`` returns the matrix of kernel values.
    sample_weight : array of shape (n,), optional
        Row i has the cost Cᵢ = C·weightᵢ. A row of weight 0 is absent.

    Attributes
    ----------
    X, C, kernel, sample_weight
        As given, in float64.
    y : ndarray of shape (n,)
        The labels as −1.0 and +1.0.
    classes : ndarray of shape (2,)
        The labels that −1 and +1 stand for.

    Raises
    ------
    InputError
        If an argument cannot be used; the message names the row and column.
    """

    X: Rows
    y: Vector
    C: float
    kernel: Kernel
    sample_weight: Vector
    classes: NDArray[Any]
    _columns: list[Any] | None

    def __init__(
        self, X: Any, y: Any, *, C: float = 1.0, kernel: Kernel = _LINEAR, sample_weight: Any = None
    ) -> None:
        rows = as_rows(X)
        weights = as_weights(sample_weight, rows.shape[0])
        signs, classes = as_signs(y, weights)
        C = _as_cost(C, weights, hard=True)
        check_kernel_fits(kernel, rows)
        vars(self).update(X=rows, y=signs, C=C, kernel=kernel, sample_weight=weights)
        vars(self).update(
            classes=classes, _columns=list(X.columns) if hasattr(X, "columns") else None
        )

    def __repr__(self) -> str:
        n, d = self.X.shape
        return f"Problem({n} rows, {d} features, C={self.C:g}, kernel={self.kernel!r})"


def _as_cost(C: Any, weights: Vector, *, hard: bool) -> float:
    """Return a C whose costs float64 can sum."""
    C = as_positive("C", C, infinite=hard)
    least, most = C * float(weights[weights > 0].min()), C * float(weights.max())
    if math.isfinite(C) and not _COSTS[0] <= least <= most <= _COSTS[1]:
        raise InputError(
            f"C·weight must lie between {_COSTS[0]:g} and {_COSTS[1]:g}; a hard margin is C = inf"
        )
    return C


def row_costs(C: Any, weights: Vector, *, hard: bool = False) -> Vector:
    """Return C·weight for each row. C may be infinite if a `hard` margin makes sense."""
    return np.where(weights > 0, _as_cost(C, weights, hard=hard), 0.0) * weights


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


def costs(problem: Problem) -> Vector:
    """Return Cᵢ for each row."""
    return row_costs(problem.C, problem.sample_weight, hard=True)


def is_linear(problem: Problem) -> bool:
    """Say whether the problem has an explicit w."""
    return type(problem.kernel) is Linear


def standard_form(problem: Problem) -> Form:
    """Return the form with p = −1, u = Cᵢ and one group with Δ = 0.

    It is built anew each time: X is a view, and a check must see what the caller's array holds now.
    """
    u = costs(problem)
    return classification(gram_of(problem.kernel, problem.X, np.flatnonzero(u)), problem.y, u)
