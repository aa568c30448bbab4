"""A problem: data, a kernel and a model."""

import inspect
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmopt.base.arrays import Rows, Vector
from svmopt.base.chunks import is_dask
from svmopt.base.errors import InputError
from svmopt.base.inputs import as_positive, as_rows, as_weights, refuse_program
from svmopt.gram.monomials import has_monomials
from svmopt.kernels import Kernel, Linear, check_kernel_fits
from svmopt.models import Classification, Variant
from svmopt.models.model import Data, Model
from svmopt.standard.form import Form
from svmopt.standard.reference import Reference

_LINEAR, _TEXTBOOK = Linear(), Classification()
_COSTS = (1e-300, 1e300)  # a cost outside these would underflow or overflow in a sum over rows


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Problem:
    """By default, minimise ½‖w‖² + Σ Cᵢ(1 − yᵢ(w·φ(xᵢ) + b))₊ over w and b.

    Parameters
    ----------
    X : array, DataFrame, sparse matrix or Dask array of shape (n, d)
        The points. A float64 array is viewed, not copied. A Dask array needs the linear kernel.
    y : array of shape (n,), optional
        Any two labels, of which the greater is +1; or a regression's targets. A one-class model
        and a sphere take none.
    C : float
        The cost of a unit of loss. ``math.inf`` is the hard margin.
    kernel : Linear, Polynomial, RBF, Sigmoid, Precomputed, their sums and products, or callable
        A callable ``k(X, Z)`` returns the matrix of kernel values.
    sample_weight : array of shape (n,), optional
        Row i has the cost Cᵢ = C·weightᵢ. A row of weight 0 is absent.
    model : one of `svmopt.models`
        What is minimised.

    Attributes
    ----------
    X, C, kernel, sample_weight, model
        As given, in float64.
    y : ndarray of shape (n,)
        The labels as −1.0 and +1.0, or the targets; all +1 if there are neither. For a `Variant`,
        what its function gets.
    classes : ndarray, or None
        The labels that −1 and +1 stand for, or a variant's 0 to k − 1.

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
    classes: NDArray[Any] | None
    _columns: list[Any] | None
    model: Model = _TEXTBOOK

    def __init__(
        self,
        X: Any,
        y: Any = None,
        *,
        C: float = 1.0,
        kernel: Kernel = _LINEAR,
        sample_weight: Any = None,
        model: Model = _TEXTBOOK,
    ) -> None:
        if Model not in type(model).__mro__:
            advice = "; for your own function, pass Variant(primal)" * inspect.isfunction(model)
            raise InputError(
                "model must be a value from svmopt.models, such as Regression(), not "
                f"{model!r}{advice}"
            )
        refuse_program(X, "the points X")
        rows = as_rows(X)
        weights = as_weights(sample_weight, rows.shape[0])
        if sample_weight is not None:
            model._check_weights()
        if isinstance(model, Variant) and is_dask(rows):
            raise InputError("a Variant needs X in memory; pass X.compute()")
        targets, classes = model._targets(y, weights)
        check_kernel_fits(kernel, rows)
        if getattr(model, "penalty", "") == "l1" and type(kernel) is not Linear:
            raise InputError('penalty="l1" needs the linear kernel, where w has entries')
        vars(self).update(X=rows, y=targets, C=as_cost(C, weights, model), kernel=kernel)
        vars(self).update(sample_weight=weights, classes=classes, model=model)
        vars(self)["_columns"] = list(X.columns) if hasattr(X, "columns") else None

    def __repr__(self) -> str:
        (n, d), C = self.X.shape, f"C={self.C:g}, " * self.model._has_C
        model = f", model={self.model!r}" * (not is_textbook(self))
        return f"Problem({n} rows, {d} features, {C}kernel={self.kernel!r}{model})"


def as_cost(C: Any, weights: Vector, model: Model) -> float:
    """Return a C that the model can take, and whose costs float64 can sum."""
    C = as_positive("C", C, infinite=True)
    if C != 1 and not model._has_C:
        raise InputError(f"{type(model).__name__} has no C; nu takes its place")
    if math.isinf(C) and not model._may_be_hard:
        raise InputError(f"C must be finite for {model!r}, which has no hard margin")
    least, most = C * float(weights[weights > 0].min()), C * float(weights.max())
    if math.isfinite(C) and not _COSTS[0] <= least <= most <= _COSTS[1]:
        raise InputError(
            f"C·weight must lie between {_COSTS[0]:g} and {_COSTS[1]:g}; a hard margin is C = inf"
        )
    return C


def as_problem(problem: Any) -> Problem:
    """Refuse what is no Problem."""
    refuse_program(problem, "svmopt's Problem(X, y)")
    if not isinstance(problem, Problem):
        raise InputError(f"expected a Problem(X, y), not {type(problem).__name__}")
    return problem


def new_rows(problem: Problem, X: Any) -> Rows:
    """Return points to predict for, refusing other columns than the problem's."""
    rows, d, names = as_rows(X), problem.X.shape[1], problem._columns
    if rows.shape[1] != d:
        raise InputError(f"X has {rows.shape[1]} columns, but the problem has {d}")
    if names is not None and list(getattr(X, "columns", names)) != names:
        raise InputError(f"X must have the problem's columns, in the same order: {names}")
    return rows


def costs(problem: Problem) -> Vector:
    """Return Cᵢ for each row."""
    weights, C = problem.sample_weight, problem.C
    return C * weights if math.isfinite(C) else np.where(weights > 0, C, 0.0)


def is_linear(problem: Problem) -> bool:
    """Say whether the problem has an explicit w."""
    return type(problem.kernel) is Linear


def is_expandable(problem: Problem) -> bool:
    """Say whether an answer may keep a w on the monomials of a polynomial kernel."""
    fit = problem.model._finds != "radius" and math.isfinite(problem.C)
    return fit and has_monomials(problem.kernel, problem.X)


def is_textbook(problem: Problem) -> bool:
    """Say whether the model is the default: two classes, the hinge and a free intercept."""
    return problem.model == _TEXTBOOK


def is_variant(problem: Problem) -> bool:
    """Say whether the model is the user's own function, which has no standard form."""
    return isinstance(problem.model, Variant)


def data_of(problem: Problem, *, expanded: bool = False) -> Data:
    """Return what the problem's model works on."""
    signs = 1.0 if problem.classes is None else problem.y
    return Data(problem.X, problem.y, costs(problem), problem.kernel, signs, expanded)


def standard_form(problem: Problem, *, expanded: bool = False) -> Form:
    """Return the model's form.

    It is built anew each time: X is a view, and a check must see what the caller's array holds now.
    """
    return problem.model._form(data_of(problem, expanded=expanded))


def reference_of(problem: Problem, form: Form) -> Reference:
    """Return what the gap of the problem's form is measured against."""
    return problem.model._reference(form, data_of(problem))
