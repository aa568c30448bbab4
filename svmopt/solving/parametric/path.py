"""The solution at every C. For a piecewise linear loss it is piecewise linear in C."""

import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from svmopt.base.arrays import Index, Mask, Vector, read_only
from svmopt.base.errors import InputError, NotConvergedWarning, NotOptimalError
from svmopt.base.inputs import as_positive, as_seconds, as_tolerance
from svmopt.base.notebooks import html_table
from svmopt.models import Classification, Regression
from svmopt.problem import Problem, as_cost, as_problem
from svmopt.solution import Solution, solution_at
from svmopt.solvers.run import Run
from svmopt.solving.parametric.forms import Forms
from svmopt.solving.parametric.knots import Knot, Tracer
from svmopt.solving.parametric.needs import AIM, followable
from svmopt.solving.progress import showing
from svmopt.standard.form import Form, Point

_ROUNDED = 1e-11  # a multiplier this near a bound is on it, and values of C this near are one
_RESERVE = 0.5  # of tol is for the knots; the rest, for the rounding of an interpolation
_CHANGES = 8  # for each multiplier, after which all are stored again, so that `at` stays quick


class _Stop(NamedTuple):
    """A knot, as the shares α/u that differ from the last one's."""

    since: int  # the last stop that holds all its shares
    changed: Index
    shares: Vector
    b: Vector
    w: Vector | None


@dataclass(frozen=True, eq=False, repr=False)
class Path:
    """The certified solutions of a problem over a range of C, from `solve_path`.

    Attributes
    ----------
    problem : Problem
        As given. Its own C plays no part.
    breakpoints : ndarray
        The values of C within the range, increasing, at which a row joins or leaves the margin.
    C : tuple of float
        The least and the greatest C that the path reached; empty if it reached none.
    status : str
        ``"converged"`` if that is the whole range; else ``"time_limit"`` or ``"stalled"``.
    """

    problem: Problem
    breakpoints: Vector
    C: tuple[float, ...]
    status: str
    _C: Vector  # of each stop; a value repeats where b jumps
    _stops: tuple[_Stop, ...]

    @np.errstate(all="ignore")
    def at(self, C: float) -> Solution:
        """Return the solution at any C within the range, by interpolation.

        Parameters
        ----------
        C : float
            The cost of a unit of loss.

        Returns
        -------
        Solution
            Of the problem with that C. Where a whole interval of b is best, b is its middle.

        Raises
        ------
        InputError
            If the path does not reach C.
        """
        C = as_positive("C", C)
        if not self.C or not self.C[0] <= C <= self.C[1]:
            reach = "covers C from {!r} to {!r}".format(*self.C) if self.C else "is empty"
            raise InputError(f"the path {reach}, so it has no solution at C = {C!r}")
        forms = Forms(self.problem)
        form, point = next(along(self, forms, np.array([C])))
        return solution_at(forms.problem_at(C), form, point, status="converged")

    def error(self, X: Any = None, y: Any = None) -> tuple[Vector, Index]:
        """Count a classifier's wrong predictions at every C, as `at` would give them.

        A flip at an end of the range is left out, so the count there is that of the stretch
        beside it. Where f(x) is 0 over a whole stretch, rounding decides that row's side.

        Parameters
        ----------
        X, y : arrays, optional
            Rows and their labels, such as held-out ones; by default the training rows of positive
            weight. For a precomputed kernel, X has a column for each training row.

        Returns
        -------
        flips : ndarray
            The values of C within the range, increasing, at which some row's prediction changes.
        errors : ndarray of int
            The number of wrong predictions before the first flip, and after each. So at a C that
            is no flip it is ``errors[np.searchsorted(flips, C)]``.

        Raises
        ------
        InputError
            For a regression or an empty path, or if X or y does not fit the problem.
        """
        from svmopt.solving.parametric.flips import flips_of, judged_rows

        if self.problem.classes is None:
            raise InputError(
                "Path.error counts wrong labels, and a regression has none; use path.at(C).predict"
            )
        if not self.C:
            raise InputError(f"the path is empty, as its status is {self.status!r}")
        rows = judged_rows(self.problem, X, y)
        flips, errors = flips_of(self, rows._replace(weights=np.sign(rows.weights)))
        return flips, errors.astype(np.intp)

    def _repr_html_(self) -> str:
        reach = "from {:g} to {:g}".format(*self.C) if self.C else "none was reached"
        facts = {"problem": repr(self.problem), "status": self.status, "C": reach}
        facts["problem"] = facts["problem"].replace(f"C={self.problem.C:g}, ", "", 1)
        return html_table("Path", [*facts.items(), ("breakpoints", str(len(self.breakpoints)))])

    def __repr__(self) -> str:
        reach = ", C from {:g} to {:g}".format(*self.C) if self.C else ""
        return f"Path({self.status}, {len(self.breakpoints)} breakpoints{reach})"


def along(path: Path, forms: Forms, values: Vector) -> Iterator[tuple[Form, Point]]:
    """Yield the form and its optimum at increasing values of C, in one pass over the stops."""
    before = np.searchsorted(path._C, values, "right") - 1
    stretches = pairwise(chain(_points(path, forms, before[0]), [None]))
    for C, k, passed in zip(values, before, np.diff(before, prepend=before[0] - 1), strict=True):
        for _ in range(passed):
            stretch: Any = next(stretches)
        form, (here, following) = forms(C), stretch
        low = path._C[k]
        share, b, w = here if low == C else _between(here, following, low, path._C[k + 1], C)
        alpha = share.clip(0, 1) * form.u
        yield form, Point(alpha, b, w) if _fixes_b(share) else form.completed(alpha, w)


def corners(path: Path, forms: Forms) -> Iterator[tuple[float, Form, Point]]:
    """Yield values of C in order, with an optimum at each, between which `at` is linear in C.

    Each stretch gives both its ends, so a value repeats, and b may jump there.
    """
    if path.C[0] == path.C[1]:
        yield path.C[0], *next(along(path, forms, path._C[:1]))
    stops = pairwise(_points(path, forms, 0))
    for (low, high), (one, other) in zip(pairwise(path._C.tolist()), stops, strict=True):
        if low == high:
            continue
        middle = (one[0] + other[0]) / 2
        if _fixes_b(middle) or not len(one[1]):
            for C, (share, b, w) in [(low, one), (high, other)]:
                yield C, (form := forms(C)), Point(share.clip(0, 1) * form.u, b, w)
            continue
        ends = [(forms(C), share, w) for C, (share, _, w) in [(low, one), (high, other)]]
        for C in [low, *(low + (high - low) * _kinks_of_b(ends, _places(middle) == 2)), high]:
            form, (share, _, w) = forms(C), _between(one, other, low, high, C)
            yield C, form, form.completed(share.clip(0, 1) * form.u, w)


def _kinks_of_b(ends: list[tuple[Form, Vector, Any]], at_bound: Mask) -> Vector:
    """Return the shares of a stretch with no free multiplier at which the middle b bends.

    Each row bounds b from one side, by the b that puts it on its margin. That is linear in C.
    """
    start, end = (-form.y * form.p - form.scores(share * form.u, w) for form, share, w in ends)
    form = ends[0][0]
    below = (form.y > 0) != at_bound
    sides = [(1, form.present & below), (-1, form.present & ~below)]
    kinks = [t for sign, i in sides for t in _envelope(sign * start[i], sign * (end - start)[i])]
    return np.unique(kinks)


def _envelope(heights: Vector, slopes: Vector) -> Iterator[float]:
    """Yield each t between 0 and 1 at which the greatest of heights + t·slopes changes."""
    top = heights.argmax() if len(heights) else None
    while top is not None and len(steeper := np.flatnonzero(slopes > slopes[top])):
        crossings = (heights[top] - heights[steeper]) / (slopes[steeper] - slopes[top])
        if (t := crossings.min()) >= 1:
            return
        top = steeper[crossings.argmin()]
        yield max(t, 0.0)


def _between(one: Any, other: Any, low: float, high: float, C: float) -> tuple[Vector, Vector, Any]:
    """Interpolate the shares, b and w of two stops. It is α = share·u that is linear."""
    (share, b, w), parts = one, np.array([high - C, C - low]) / (high - low)
    share = _mix(share, other[0], parts * [low, high] / C)
    return share, _mix(b, other[1], parts), w if w is None else _mix(w, other[2], parts)


def _fixes_b(share: Vector) -> bool:
    """Say whether some multiplier is free, so that its row is on the margin."""
    return bool((_places(share) == 1).any())


def _points(path: Path, forms: Forms, first: int) -> Iterator[tuple[Vector, Vector, Any]]:
    """Yield the shares, b and w of each stop from the `first` on."""
    share = np.zeros(len(forms(path._C[first]).u))
    for k in range(path._stops[first].since, len(path._stops)):
        stop = path._stops[k]
        if stop.since == k:
            share[:] = 0
        share[stop.changed] = stop.shares
        if k >= first:
            form = forms(path._C[k])
            yield share.copy(), stop.b, form.weights(share * form.u) if stop.w is None else stop.w


class _Record:
    """Stops and breakpoints, gathered from knots."""

    def __init__(self, form: Form) -> None:
        self.C: list[float] = []
        self.stops: list[_Stop] = []
        self.breakpoints: list[float] = []
        self._share: Any = 0
        self._places: Index | None = None
        self._since = self._changes = 0
        self._twins = _twins(form)

    def add(self, knot: Knot) -> None:
        share, last = knot.share, self._share
        if self.C and self.C[-1] * (1 + _ROUNDED) < knot.C:
            places = _places((share + last) / 2)
            is_used = places.reshape(self._twins.shape).any(axis=0)
            places = np.maximum(places, (self._twins & is_used).ravel())
            if self._places is not None and (places != self._places).any():
                self.breakpoints.append(self.C[-1])
            self._places = places
        if self._changes > _CHANGES * len(share):
            last, self._since, self._changes = 0, len(self.C), 0
        changed = np.flatnonzero(share != last)
        self.stops.append(_Stop(self._since, changed, share[changed], knot.b, knot.w))
        self.C.append(knot.C)
        self._share, self._changes = share, self._changes + len(changed)


def _twins(form: Form) -> Mask:
    """Say which multipliers share their margin with one of the other sign, as when ε = 0.

    The result has a column for each row. Its α may pass through 0 without a bend.
    """
    y, kinks = (x.reshape(-1, form.gram.n) for x in (form.y, form.y * form.p))
    return ((y[:, None] != y) & (kinks[:, None] == kinks)).any(axis=0)


def _mix(one: Vector, other: Vector, parts: Vector) -> Vector:
    """Interpolate from the nearer end, so that no digits cancel and what is constant stays so."""
    return one + parts[1] * (other - one) if parts[1] < 0.5 else other + parts[0] * (one - other)


def _places(share: Vector) -> Index:
    """Return 0 for a multiplier at 0, 1 for a free one, and 2 for one at its bound."""
    return 1 * (share > _ROUNDED * share.max()) + (share > 1 - _ROUNDED)


@np.errstate(all="ignore")  # whatever overflows is for the checker to refuse
def solve_path(
    problem: Problem,
    C: tuple[float, float],
    *,
    tol: float = 1e-6,
    time_limit: float | None = None,
    progress: bool = False,
) -> Path:
    """Solve a problem for every C in a range, and certify the whole path.

    Parameters
    ----------
    problem : Problem
        A `Classification` or `Regression` with a piecewise linear loss and the L2 penalty, on up
        to 20,000 rows.
    C : tuple of two floats
        The least and the greatest C.
    tol : float
        The tolerance at which `certify` is to pass everywhere on the path.
    time_limit : float, optional
        Seconds after which the path so far is returned.
    progress : bool
        Show the C reached on standard error.

    Returns
    -------
    Path
        If it ends early, with a `NotConvergedWarning` that says why.

    Raises
    ------
    InputError
        If the model has no such path, or the problem is too large.
    NotConvexError
        If the kernel is not positive semidefinite.
    """
    run = Run(AIM, time.monotonic() + as_seconds(time_limit))
    low, high = _as_range(C, as_problem(problem))
    forms, why = Forms(problem), None
    tracer = Tracer(forms, _RESERVE * as_tolerance(tol), run)
    form = followable("solve_path", problem, (Classification, Regression), forms(low))
    if form.curved:
        raise InputError(
            "solve_path needs a piecewise linear loss, as a curved one has no straight path; "
            "solve at each C, with start="
        )
    record = _Record(form)
    with showing("path", enabled=progress) as show:
        try:
            for knot in tracer.knots(low, high):
                record.add(knot)
                show(f"C = {knot.C:.4g} of {high:g}, {len(record.breakpoints)} breakpoints")
        except NotOptimalError as error:
            why = "its time_limit was over" if run.expired() else str(error)
    status = "converged" if why is None else "time_limit" if run.expired() else "stalled"
    reach = tuple(map(float, record.C[:1] + record.C[-1:]))
    if why:
        where = f"ends at C = {reach[1]:.6g}" if reach else "is empty"
        warnings.warn(f"the path {where}: {why}", NotConvergedWarning, stacklevel=3)
    breakpoints = read_only(np.array(record.breakpoints))
    return Path(problem, breakpoints, reach, status, np.array(record.C), tuple(record.stops))


def _as_range(C: Any, problem: Problem) -> tuple[float, float]:
    if np.shape(C) != (2,):
        raise InputError(f"C must be a pair (low, high), such as (0.01, 100), not {C!r}")
    low, high = (as_cost(as_positive("C", x), problem.sample_weight, problem.model) for x in C)
    if low > high:
        raise InputError(f"C must be (low, high) in that order, not ({low:g}, {high:g})")
    return low, high
