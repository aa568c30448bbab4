"""A variant's feature spaces, and the variables that live in them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from svmopt.base.arrays import PAIRWISE, Matrix, Rounded, Rows, Vector, sum_rounding
from svmopt.base.errors import InputError, NotConvexError
from svmopt.base.inputs import as_rows
from svmopt.base.lazy import cached_property
from svmopt.checks.convexity import kernel_defect
from svmopt.checks.failures import sentence
from svmopt.gram import Gram, gram_of
from svmopt.kernels import Kernel, Linear, Precomputed, check_kernel_fits
from svmopt.problem import Problem


@dataclass(frozen=True, eq=False)
class Space:
    """A kernel, and the rows of all the arguments that share it."""

    kernel: Kernel
    X: Rows
    arguments: dict[str, slice]  # each one's rows in X

    @property
    def n(self) -> int:
        """The number of rows."""
        return self.X.shape[0]

    @property
    def is_linear(self) -> bool:
        """Whether a vector of this space is given by its entries, and not by coefficients."""
        return type(self.kernel) is Linear

    @cached_property
    def gram(self) -> Gram:
        """The rows' Gram matrix. It is not centred, as a variant need have no intercept."""
        return gram_of(self.kernel, self.X, np.arange(self.n), centred=False)

    def vectors(self, numbers: Matrix, *, explicit: bool = False) -> "Vectors":
        """Return the vectors whose coefficients on the rows, or else entries, are these columns."""
        gram, every = self.gram, np.arange(self.n)

        def scores(column: Vector) -> Any:
            if explicit and gram.linear:
                return gram.linear.scores(column), gram.linear.score_errors(column)
            used = np.flatnonzero(column)
            return gram.product_and_error(every, used, column[used])

        return Vectors(self, numbers, explicit, *np.transpose([*map(scores, numbers.T)], (1, 2, 0)))

    def entries(self, alpha: Matrix) -> tuple[Matrix, Matrix]:
        """Return Xᵀα, for the linear kernel, and its allowance."""
        features, used = self.gram.linear, np.flatnonzero(alpha.any(axis=1))
        assert features
        sums = [features.combine_and_error(used, column[used]) for column in alpha.T]
        values, errors = np.transpose(sums, (1, 2, 0))
        return values, errors


class Vectors(NamedTuple):
    """The columns of a V in some space, with their scores ΦV by the true kernel."""

    space: Space
    numbers: Matrix
    explicit: bool  # whether the numbers are V's entries, and not its coefficients on the rows
    scores: Matrix
    errors: Matrix

    def squared_length(self, G: Matrix, G_error: float = 0) -> Rounded:
        """Return tr(G VᵀV)."""
        left, right, left_error, right_error = self.numbers, self.scores, 0.0, self.errors
        if self.explicit:
            right, right_error = left, np.zeros(left.shape)
        elif self.space.is_linear:  # the entries lose fewer digits than the scores do
            left, left_error = right, right_error = self.space.entries(self.numbers)  # type: ignore[assignment]
        rounding = PAIRWISE + sum_rounding(len(G)) + G_error
        error = (abs(left) + left_error) @ abs(G) * (right_error + rounding * abs(right))
        error += (left_error * np.ones(left.shape)) @ abs(G) * abs(right)
        return Rounded(float(np.sum(left @ G * right)), float(np.sum(error)))


def spaces_of(problem: Problem) -> list[Space]:
    """Return the space of X, and then any others."""
    model: Any = problem.model
    points = {"X": as_rows(problem.X)}  # a view, which the caller may have changed since
    points |= {name: _rows(name, model.data[name]) for name in model.kernels}
    kernels = {"X": problem.kernel} | dict(model.kernels)
    return [
        _space(kernel, {name: points[name] for name in [owner, *_guests(kernels, owner)]})
        for owner, kernel in kernels.items()
        if not isinstance(kernel, str)
    ]


def valid_spaces(problem: Problem) -> list[Space]:
    """Return the spaces, or refuse a kernel that has no features."""
    spaces = spaces_of(problem)
    for space in spaces:
        if defect := kernel_defect(space.gram, np.arange(space.n)):
            owner = next(iter(space.arguments))
            raise NotConvexError(f"a variant needs features for {owner}, but {sentence(defect)}")
    return spaces


def _guests(kernels: dict[str, Any], owner: str) -> list[str]:
    return [name for name, k in kernels.items() if isinstance(k, str) and k == owner]


def _rows(name: str, points: Any) -> Rows:
    try:
        return as_rows(points)
    except InputError as error:
        raise InputError(f"{name} is named in kernels, so it is read like X: {error}") from None


def _space(kernel: Kernel, points: dict[str, Rows]) -> Space:
    (owner, first), *others = points.items()
    check_kernel_fits(kernel, first)
    for name, rows in others:
        if isinstance(kernel, Precomputed):
            raise InputError(f"{name} cannot share a precomputed kernel; make its rows {owner}'s")
        if rows.shape[1] != first.shape[1]:
            raise InputError(
                f"{name} has {rows.shape[1]} columns, but shares the kernel of {owner}, which "
                f"has {first.shape[1]}"
            )
    X, parts = first, list(points.values())
    if others:
        X = sparse.vstack(parts, "csr") if any(map(sparse.issparse, parts)) else np.vstack(parts)
    ends = np.cumsum([0, *(rows.shape[0] for rows in parts)]).tolist()
    return Space(kernel, as_rows(X), dict(zip(points, map(slice, ends, ends[1:]), strict=True)))


class Home(NamedTuple):
    """Where a variable lives: its space, and the axis that runs along the features."""

    space: int
    axis: int

    def columns(self, value: Any) -> Matrix:
        """Return a value of the variable as a matrix whose columns are vectors of the space."""
        value = np.moveaxis(value, self.axis, 0)
        return value.reshape(len(value), -1)

    def value(self, columns: Matrix, shape: tuple[int, ...]) -> Any:
        """Undo `columns`, for a variable of this shape. The columns may have another length."""
        others = shape[: self.axis] + shape[self.axis + 1 :]
        return np.moveaxis(columns.reshape(len(columns), *others), 0, self.axis)
