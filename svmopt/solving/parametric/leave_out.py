"""Leave-one-out without refits: bring a row's multiplier down to 0, and check where that ends."""

import time
import warnings
from dataclasses import dataclass, replace

import numpy as np

from svmopt.base.arrays import ROUNDING, Index, Mask, Matrix, Vector, read_only
from svmopt.base.errors import InputError, NotConvergedWarning
from svmopt.base.inputs import as_seconds
from svmopt.checks.evaluation import lengths
from svmopt.checks.judge import Findings, examine, w_error
from svmopt.models import Classification
from svmopt.problem import Problem, as_problem, standard_form
from svmopt.solution import form_of, point_of
from svmopt.solvers.parametric.homotopy import Homotopy, point_at
from svmopt.solvers.run import Run, Start
from svmopt.solving.methods import METHODS
from svmopt.solving.parametric.needs import AIM, followable
from svmopt.solving.pipeline import attempt
from svmopt.solving.progress import showing
from svmopt.standard.form import Form

_TOL = 1e-9  # that of `solve`: a step that misses it is replaced by a refit
_LEAST_TOL = 1e-6  # that of `certify`: a refit that misses it is reported


@dataclass(frozen=True, eq=False, repr=False)
class LeaveOneOut:
    """What a classifier says of each row when it is trained without that row.

    Attributes
    ----------
    decision : ndarray of shape (n,)
        f(xᵢ), trained without row i; NaN for a row that the time did not reach.
    errors : ndarray of int
        The rows that are then certain to be on the wrong side, counted from 0.
    undecided : ndarray of int
        The rows whose side the certified bounds, or an interval of best b, leave open.
    """

    decision: Vector
    errors: Index
    undecided: Index

    def __repr__(self) -> str:
        counts = f"{len(self.errors)} errors and {len(self.undecided)} undecided"
        return f"LeaveOneOut({counts} in {len(self.decision)} rows)"


@np.errstate(all="ignore")  # whatever overflows is for the checker to refuse
def leave_one_out(
    problem: Problem, *, time_limit: float | None = None, progress: bool = False
) -> LeaveOneOut:
    """Classify each row by the optimum of the problem without it.

    Parameters
    ----------
    problem : Problem
        A `Classification` with any loss and the L2 penalty, on up to 20,000 rows. A row of weight 0
        is absent: it has a decision value, but is neither an error nor undecided.
    time_limit : float, optional
        Seconds after which the remaining rows are left undecided, with a `NotConvergedWarning`.
    progress : bool
        Show the rows done on standard error.

    Returns
    -------
    LeaveOneOut
        With ``.decision``, ``.errors`` and ``.undecided``.

    Raises
    ------
    InputError
        If the model is another, the problem is too large, or a class has a single row.
    NotConvexError
        If the kernel is not positive semidefinite.
    NotSeparableError
        If the margin is hard and the classes overlap.
    """
    run = Run(AIM, time.monotonic() + as_seconds(time_limit))
    form = standard_form(as_problem(problem))
    followable("leave_one_out", problem, (Classification,), form)
    if min(np.sum(problem.y[form.rows] == sign) for sign in (-1, 1)) < 2:
        raise InputError("each class needs two rows, so that one is left to train on")
    with showing("leave-one-out", enabled=progress) as show:
        solution, _ = attempt(problem, "auto", run, expand_above=_TOL)
        form = form_of(solution)  # of a polynomial's monomials, if multipliers lose the digits
        whole = examine(form, run.reference, point_of(solution, form), strict=True)
        decisions, short = _decisions(form, whole), not whole.passes(_LEAST_TOL)
        rows, homotopy = np.flatnonzero(_matters(form, whole)), Homotopy.at(form, whole.at)
        decisions[:, rows] = np.nan
        for done, i in enumerate(rows.tolist()):
            reduced = replace(form, u=np.where(form.row == i, 0, form.u))
            found = _without(i, problem, reduced, homotopy, run)
            if run.expired():
                break
            decisions[:, i] = _decisions(reduced, found)[:, i]
            short |= not found.passes(_LEAST_TOL)
            show(f"{done + 1} of the {len(rows)} rows that hold the answer")
    if (late := np.isnan(decisions[0]).sum()) or short:
        why = f"the time_limit left {late} rows undecided" if late else "not every fit is certified"
        message = f"{why}; .errors holds the rows that are sure to be wrong"
        warnings.warn(message, NotConvergedWarning, stacklevel=3)
    margins = (problem.y * decisions[1:])[:, form.rows]
    wrong, right = (margins < 0).all(axis=0), (margins > 0).all(axis=0)
    return LeaveOneOut(
        *map(read_only, (decisions[0], form.rows[wrong], form.rows[~wrong & ~right]))
    )


def _without(i: int, problem: Problem, reduced: Form, homotopy: Homotopy, run: Run) -> Findings:
    """Return the checker's view of the optimum without row i."""
    if end := homotopy.without(np.flatnonzero(reduced.row == i), run):
        point = point_at(reduced, end.alpha, end.b)
        if (found := examine(reduced, run.reference, point, strict=True)).passes(_TOL):
            return found
    start = Start((end or homotopy).alpha)
    answer = METHODS["auto"].run(
        problem, reduced, replace(run, history=[], route=[], expand_above=np.inf), start
    )
    return examine(reduced, run.reference, answer.point, strict=True)


def _scores(form: Form, found: Findings) -> Matrix:
    """Return w·φᵢ for each multiplier, then the least and the most that it is at the optimal w."""
    length = np.sqrt(lengths(form) ** 2 + form.gram.diagonal_error)[form.row]
    doubt = w_error(found.at, found.found) * length + found.at.errors + form.p_error
    return found.at.scores + np.outer([0, -1, 1], doubt * (1 + ROUNDING))


def _intercepts(form: Form, scores: Matrix) -> Vector:
    """Return the middle best b, then the least and the most that a best b is at the optimal w.

    Higher scores can only lower the best b.
    """
    if not len(form.delta):
        return np.zeros(3)
    own, highest, lowest = (form.intercepts(each)[0] for each in scores)
    return np.array([own.mean(), lowest[0], highest[1]])


def _decisions(form: Form, found: Findings) -> Matrix:
    """Return f(xᵢ) for each row, then bounds on it at any optimum."""
    scores = _scores(form, found)
    return scores[:, : form.gram.n] + _intercepts(form, scores)[:, None]


def _matters(form: Form, found: Findings) -> Mask:
    """Say which rows may be on or within a margin. Without any other, the optima stay the same."""
    least = (form.y * _decisions(form, found)[1:, form.row]).min(axis=0)
    return (form.present & ~(least + form.p > 0)).reshape(-1, form.gram.n).any(axis=0)
