"""An answer to a problem, from any source."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmopt.base.arrays import Index, Rows, Vector, read_only
from svmopt.base.chunks import is_dask
from svmopt.base.errors import InputError
from svmopt.base.inputs import as_rows, as_vector
from svmopt.base.lazy import cached_property
from svmopt.gram import LinearGram, gram_of
from svmopt.problem import Problem, is_linear, standard_form
from svmopt.standard.form import Point

_DUST = 1e-3  # a multiplier above this share of the largest never stands for 0


class Step(NamedTuple):
    """The objective values after a step of a solver, and the pair of rows if it moved just two."""

    primal: float
    dual: float
    pair: tuple[int, int] | None = None


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Solution:
    """Multipliers and an intercept for a problem. Nothing is trusted until `certify` has seen it.

    Parameters
    ----------
    problem : Problem
        The problem that the numbers are meant to solve.
    alpha : array of shape (n,)
        One multiplier per row, not multiplied by y.
    b : float, optional
        The intercept; by default the middle of the best interval.
    w : array of shape (d,), optional
        The weights, for the linear kernel; by default Σ αᵢyᵢxᵢ.

    Attributes
    ----------
    problem, alpha, b, w
        As above; w is None unless the kernel is linear.
    status : str
        ``"converged"``, ``"stalled"``, ``"time_limit"`` or ``"not_convex"`` from `solve`, and
        ``"supplied"`` for numbers from elsewhere.
    history : tuple
        The solver's steps, each with ``.primal``, ``.dual`` and ``.pair``. These are the solver's
        running estimates, with no allowance for rounding.
    """

    problem: Problem
    alpha: Vector
    b: float
    w: Vector | None
    status: str
    history: tuple[Step, ...]
    _scores: Vector | None = None  # w·φᵢ, which spares a warm start one pass; never used to certify

    def __init__(
        self, problem: Problem, *, alpha: Any, b: float | None = None, w: Any = None
    ) -> None:
        if not isinstance(problem, Problem):
            raise InputError(f"a Solution needs a Problem, not {type(problem).__name__}")
        n, d = problem.X.shape
        alpha = as_vector("alpha", alpha, n)
        if w is not None:
            if not is_linear(problem):
                raise InputError("w belongs to the linear kernel; give alpha and b alone")
            w = as_vector("w", w, d, "feature")
        with np.errstate(all="ignore"):  # numbers that are not finite are for `certify` to refuse
            if w is None and is_linear(problem):
                w = as_vector("w", standard_form(problem).weights(alpha), d)
            if b is None:
                form = standard_form(problem)
                b = form.completed(alpha, w, form.scores(alpha, w)).b[0]
        b = float(as_vector("b", np.ravel(b), 1, "problem")[0])
        vars(self).update(problem=problem, alpha=alpha, b=b, w=w, status="supplied", history=())

    @cached_property
    def support(self) -> Index:
        """The rows with α > 0, counted from 0.

        An interior-point α is never exactly 0, so a row is left out when its αᵢ/max α is both tiny
        and below its own slack mᵢ − 1.
        """
        rows = np.flatnonzero((self.alpha > 0) & (self.problem.sample_weight > 0))
        share = self.alpha[rows] / self.alpha[rows].max(initial=0)
        small, slack = share < _DUST, np.zeros(len(rows))
        if small.any():
            scores = self._decide(self.problem.X[rows[small]])
            slack[small] = self.problem.y[rows[small]] * scores - 1
        return read_only(rows[share > slack])

    def decision_function(self, X: Any) -> Vector:
        """Return f(x) = w·φ(x) + b.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (m, d)
            The points; for a precomputed kernel, their kernel values with the n training rows.

        Returns
        -------
        ndarray of shape (m,)
            Positive on the side of the greater label.
        """
        rows, d, names = as_rows(X), self.problem.X.shape[1], self.problem._columns
        if rows.shape[1] != d:
            raise InputError(f"X has {rows.shape[1]} columns, but the problem has {d}")
        if names is not None and list(getattr(X, "columns", names)) != names:
            raise InputError(f"X must have the problem's columns, in the same order: {names}")
        return self._decide(rows)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return a label for each point.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (m, d)
            As for `decision_function`.

        Returns
        -------
        ndarray of shape (m,)
            The greater label where f(x) > 0, and otherwise the lesser.
        """
        return self.problem.classes[(self.decision_function(X) > 0).astype(int)]

    def _decide(self, X: Rows) -> Vector:
        if self.w is not None:
            return np.asarray(X @ self.w) + self.b
        problem, used = self.problem, np.flatnonzero(self.alpha)
        gram = gram_of(problem.kernel, problem.X, np.flatnonzero(problem.sample_weight))
        assert not isinstance(gram, LinearGram)
        return gram.predict(X, used, (problem.y * self.alpha)[used]) + self.b

    def __repr__(self) -> str:
        return f"Solution({self.status}, {len(self.support)} support vectors, b={self.b:.9g})"


def solution_at(
    problem: Problem, point: Point, status: str, history: Sequence[Step], scores: Vector | None
) -> Solution:
    """Return a solver's point as a Solution."""
    solution = Solution(problem, alpha=point.alpha, b=point.b[0], w=point.w)
    vars(solution).update(status=status, history=tuple(history), _scores=scores)
    if is_dask(problem.X):
        _ = solution.support  # cached while X is there, as the solution may outlive the cluster
    return solution


def point_of(solution: Solution) -> Point:
    """Return a solution's numbers as a point of its problem's standard form."""
    return Point(solution.alpha, np.array([solution.b]), solution.w)
