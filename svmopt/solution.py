"""An answer to a problem, from any source."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmopt.base.arrays import Index, Rows, Vector, decided, lower_median, read_only
from svmopt.base.errors import InputError
from svmopt.base.inputs import as_vector
from svmopt.base.lazy import cached_property
from svmopt.base.notebooks import html_table
from svmopt.gram.monomials import monomial_count
from svmopt.models.model import Data, Numbers
from svmopt.problem import (
    Problem,
    as_problem,
    data_of,
    is_expandable,
    is_linear,
    is_variant,
    new_rows,
)
from svmopt.standard.form import Form, Point

_NEGLIGIBLE = 1e-3  # a multiplier above this share of the largest never stands for 0
_LISTED = 8  # entries of an array that a notebook shows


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
    alpha : array of shape (n,), optional
        One multiplier per row, as its model defines it. A classifier's is not multiplied by y.

        With a linear `w` it may be left out. svmopt then solves the problem to a gap of 1e-9, and
        `certify` takes its lower bound from that.

        For a `Variant` it gives w = Σ αᵢφᵢ, so it has a sign. The rows of X come first, and then
        those of any argument in X's space. It has a column for each column of w.
    b : float, optional
        The intercept; by default the middle of the best interval.
    w : array of shape (d,), optional
        The weights, for the linear kernel; by default those that `alpha` gives. A polynomial
        kernel with few monomials may have a weight for each, and then predicts by them.
    rho, epsilon, radius : float, optional
        The one that the model finds, if any; by default the best.
    values : mapping of str to array, optional
        A `Variant`'s variables, by name. Any that are left out get their best values. `alpha`, `b`
        and `w` take the place of the entries that they stand for.

    Attributes
    ----------
    problem, alpha, b, w, rho, epsilon, radius
        As above. A number that the model or the kernel lacks is None; so is a variant's `alpha`
        if a linear w is no combination of the rows.
    status : str
        ``"converged"``, ``"stalled"``, ``"time_limit"`` or ``"not_convex"`` from `solve`, and
        ``"supplied"`` for numbers from elsewhere.
    history : tuple
        The solver's steps, each with ``.primal``, ``.dual`` and ``.pair``. These are the solver's
        running estimates, with no allowance for rounding.
    route : tuple of str
        The solvers that `solve` ran, in order.
    """

    problem: Problem
    alpha: Vector
    b: float
    w: Vector | None
    status: str = "supplied"
    history: tuple[Step, ...] = ()
    route: tuple[str, ...] = ()
    rho: float | None = None
    epsilon: float | None = None
    radius: float | None = None
    _scores: Vector | None = None  # w·φᵢ, which spares a warm start one pass; never used to certify

    @np.errstate(all="ignore")  # numbers that are not finite are for `certify` to refuse
    def __init__(
        self,
        problem: Problem,
        *,
        alpha: Any = None,
        b: float | None = None,
        w: Any = None,
        rho: float | None = None,
        epsilon: float | None = None,
        radius: float | None = None,
        values: Mapping[str, Any] | None = None,
    ) -> None:
        if is_variant(as_problem(problem)):
            from svmopt.variants.solution import VariantSolution

            # A `__new__` that chose the class would hide this signature from `help`.
            object.__setattr__(self, "__class__", VariantSolution)
            others = {"rho": rho, "epsilon": epsilon, "radius": radius}
            type(self).__init__(self, problem, alpha=alpha, b=b, w=w, values=values, **others)
            return
        if values is not None:
            raise InputError(
                "values belongs to a Variant; give this model's numbers by their names"
            )
        if alpha is None and w is None:
            raise InputError(
                "a solution needs alpha, with a multiplier for each row, or a linear w"
            )
        if alpha is None and not is_linear(problem):
            raise InputError('"w" and "b" alone describe a linear model; a kernel needs "alpha"')
        (n, d), model = problem.X.shape, problem.model
        given: dict[str, Any] = {"alpha": None, "w": None}
        if alpha is not None:
            given["alpha"] = as_vector("alpha", alpha, n)
        if w is not None:
            if is_expandable(problem):
                d = monomial_count(problem.kernel, d)  # type: ignore[arg-type]
            elif not is_linear(problem):
                raise InputError("w belongs to the linear kernel; give alpha and b alone")
            given["w"] = as_vector("w", w, d, "feature")
        for name, x in {"b": b, "rho": rho, "epsilon": epsilon, "radius": radius}.items():
            if x is not None and name not in ("b", model._finds) and x != model._given().get(name):
                raise InputError(f"{model!r} does not solve for {name}; leave it out")
            given[name] = None if x is None else as_vector(name, np.ravel(x), 1, "problem")[0]
        for name in ("epsilon", "radius", *["b"] * (model._finds == "radius")):
            if given[name] is not None and given[name] < 0:
                raise InputError(f"{name} must not be negative, not {given[name]:g}")
        if alpha is None:
            from svmopt.solving.supplied import own_multipliers

            given["alpha"], _ = own_multipliers(problem)
        data = _data(problem, w)
        form = model._form(data)
        best = model._numbers(form, data, model._point(form, data, Numbers(**given)))
        _keep(self, problem, best._replace(**{k: x for k, x in given.items() if x is not None}))

    @cached_property
    def values(self) -> Mapping[str, Any]:
        """A variant's variables, by name. One in a kernel's space is given as `alpha` is."""
        return {}

    @cached_property
    def multipliers(self) -> Mapping[str, Any]:
        """The solver's multipliers for a variant's labelled constraints, by label."""
        return {}

    @cached_property
    def support(self) -> Index:
        """The rows with α ≠ 0, counted from 0.

        An interior-point α is never exactly 0. So a row is left out when its share of the largest
        multiplier is both tiny and below its distance beyond the margin.
        """
        rows = np.flatnonzero((self.alpha != 0) & (self.problem.sample_weight > 0))
        share = abs(self.alpha[rows]) / abs(self.alpha[rows]).max(initial=0)
        if not (small := share < _NEGLIGIBLE).any():
            return read_only(rows)
        form = form_of(self)
        point = point_of(self, form)
        scores = form.scores(point.alpha, point.w, rows[small])
        slack = (form.margins(scores, form.centred(point)) + form.p).reshape(-1, form.gram.n)
        unit = lower_median(abs(form.p[form.present])) or abs(scores).max() or 1
        return read_only(rows[~small | (share > slack.min(axis=0)[rows] / unit)])

    @cached_property
    def margins(self) -> Vector:
        """Each row's yᵢf(xᵢ). For a regression its residual, and with no labels f(xᵢ)."""
        return read_only(self.problem.model._margins(self.problem.y, self._decide(self.problem.X)))

    @property
    def xi(self) -> Vector:
        """Each row's loss, before its weight and C."""
        return self.problem.model._slacks(self.margins, numbers_of(self))

    @cached_property
    def objective(self) -> float:
        """The model's objective at these numbers; for a hard margin, the penalty alone."""
        form = form_of(self)
        with np.errstate(all="ignore"):
            return form.objective(point_of(self, form))

    def decision_function(self, X: Any) -> Vector:
        """Return f(x) = w·φ(x) + b, or for a sphere R² − ‖φ(x) − c‖².

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (m, d)
            The points; for a precomputed kernel, their kernel values with the n training rows.

        Returns
        -------
        ndarray of shape (m,)
            Positive on the side of the greater label, or of the inliers. A variant's has a column
            for each of w or b.
        """
        rows = new_rows(self.problem, X)
        with np.errstate(all="ignore"):
            return decided(self._decide(rows))

    def predict(self, X: Any) -> NDArray[Any]:
        """Return a label, or a target, for each point.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (m, d)
            As for `decision_function`.

        Returns
        -------
        ndarray of shape (m,)
            The greater label where f(x) > 0, and otherwise the lesser. For a regression f(x), and
            with no labels +1 for an inlier and −1 for an outlier.
        """
        return self._predicted(self.decision_function(X))

    def _predicted(self, f: Vector) -> NDArray[Any]:
        if (classes := self.problem.classes) is not None:
            return classes[(f > 0).astype(int)]
        return np.where(f >= 0, 1, -1) if self.problem.model._encloses else f

    def _decide(self, X: Rows) -> Vector:
        return self.problem.model._decision(_data(self.problem, self.w), numbers_of(self), X)

    def __repr__(self) -> str:
        names = ["b", *filter(None, [self.problem.model._finds])]
        numbers = ", ".join(f"{name}={getattr(self, name):.9g}" for name in names)
        route = f", by {' → '.join(self.route)}" * bool(self.route)
        return f"Solution({self.status}, {len(self.support)} support vectors, {numbers}{route})"

    def _repr_html_(self) -> str:
        facts = {"problem": repr(self.problem), "status": self.status}
        if self.route:
            facts["solved by"] = " → ".join(self.route)
        facts["objective"] = f"{self.objective:.9g}"
        if self.alpha is not None:
            facts["support vectors"] = f"{len(self.support)} of {self.problem.X.shape[0]} rows"
        for name in ("w", "b", "rho", "epsilon", "radius"):
            if (value := getattr(self, name)) is not None:
                first = [f"{x:.6g}" for x in np.ravel(value)[:_LISTED]]
                facts[name] = ", ".join(first + ["…"] * (np.size(value) > _LISTED))
        return html_table("Solution", facts.items(), ["certify(solution) says if it is optimal."])


def _keep(solution: Solution, problem: Problem, numbers: Numbers) -> None:
    for name, x in (numbers._asdict() | problem.model._given()).items():
        vars(solution)[name] = (
            x if x is None else read_only(x) if isinstance(x, np.ndarray) else float(x)
        )
    vars(solution)["problem"] = problem


def solution_at(problem: Problem, form: Form, point: Point, **record: Any) -> Solution:
    """Return a solver's point as a Solution, with the `record` of its status and history."""
    solution = Solution.__new__(Solution)
    _keep(solution, problem, problem.model._numbers(form, _data(problem, point.w), point))
    vars(solution).update(record)
    if not form.gram.in_memory:
        _ = solution.support  # cached while X is there, as the solution may outlive the cluster
    return solution


def numbers_of(solution: Solution) -> Numbers:
    """Return a solution's numbers."""
    return Numbers(*(getattr(solution, name) for name in Numbers._fields))


def _data(problem: Problem, w: Vector | None) -> Data:
    return data_of(problem, expanded=w is not None and not is_linear(problem))


def form_of(solution: Solution) -> Form:
    """Return the standard form of a solution's problem, on the features that its w is for."""
    return solution.problem.model._form(_data(solution.problem, solution.w))


def point_of(solution: Solution, form: Form) -> Point:
    """Return a solution's numbers as a point of its problem's standard form."""
    problem = solution.problem
    return problem.model._point(form, _data(problem, solution.w), numbers_of(solution))
