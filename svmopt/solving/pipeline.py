"""Run one method on a problem."""

import time
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from svmopt.base.chunks import is_dask
from svmopt.base.errors import InputError, NotConvergedWarning, NotConvexError, NotSeparableError
from svmopt.base.inputs import as_positive, as_seconds
from svmopt.checks.certificate import as_tolerance
from svmopt.checks.convexity import kernel_defect
from svmopt.checks.witness import refuse_equal_rows, refuse_overlap
from svmopt.gram import LinearGram
from svmopt.problem import Problem, is_linear, standard_form
from svmopt.solution import Solution, solution_at
from svmopt.solvers.run import DEFAULT_CACHE_SIZE, Answer, Run, Start
from svmopt.solvers.textbook import textbook_smo
from svmopt.solving.methods import CVXPY_METHODS, check_method, require_method
from svmopt.solving.progress import shown
from svmopt.solving.warm import warm_start
from svmopt.standard.form import Form

if TYPE_CHECKING:
    import cvxpy


def solve(
    problem: Problem,
    method: str = "auto",
    *,
    tol: float = 1e-9,
    start: Solution | None = None,
    time_limit: float | None = None,
    progress: bool = False,
    solver: str | None = None,
    cache_size: float = DEFAULT_CACHE_SIZE,
) -> Solution:
    """Solve a problem until its measured duality gap is within `tol`.

    Parameters
    ----------
    problem : Problem
        What to solve.
    method : str
        ``"auto"``, ``"smo"``, ``"interior-point"``, ``"textbook-smo"``,
        or in CVXPY ``"hard-primal"``, ``"soft-primal"`` and ``"dual"``.
    tol : float
        The relative duality gap to reach.
    start : Solution, optional
        An earlier solution on the same rows, also for another C, for SMO to start from.
    time_limit : float, optional
        Seconds after which the point reached so far is returned.
    progress : bool
        Show the closing gap on standard error.
    solver : str, optional
        CVXPY's solver, for its three methods; by default Clarabel.
    cache_size : float
        The most that SMO keeps of kernel rows, in MB.

    Returns
    -------
    Solution
        With the status ``"converged"``, or else the best point found and a `NotConvergedWarning`.

    Raises
    ------
    InputError
        If the method does not apply; the message names one that does.
    NotSeparableError
        If the margin is hard and the classes overlap.
    NotConvexError
        From ``"dual"``, if the kernel is not positive semidefinite.
    """
    seconds = as_seconds(time_limit)
    tol, cache_size = as_tolerance(tol), as_positive("cache_size", cache_size)
    with shown(str(method), tol, enabled=progress) as report:
        run = Run(tol, time.monotonic() + seconds, cache_size, report)
        solution, complaint = attempt(problem, method, run, start=start, solver=solver)
    if complaint:
        warnings.warn(complaint, NotConvergedWarning, stacklevel=2)
    return solution


def attempt(
    problem: Problem,
    method: str,
    run: Run,
    start: Solution | None = None,
    solver: str | None = None,
) -> tuple[Solution, str | None]:
    """Return a method's solution and, if it stopped short, why."""
    if solver is not None and method not in CVXPY_METHODS:
        raise InputError(f"solver= belongs to the CVXPY methods: {', '.join(CVXPY_METHODS)}")
    form = _prepared(problem, method)
    # Only these need to know beforehand that the kernel is valid; others spend their time first.
    early = form.hard or method == "dual"
    defect = _defect(form, method) if early else None
    if form.hard:
        refuse_equal_rows(problem.X, form)

    warm = None if start is None else warm_start(problem, start)
    answer = solve_form(form, run, method, convex=not defect, start=warm, solver=solver)
    if not early and not run.expired():
        defect = _defect(form, method)
    status, complaint = _outcome(answer, run, defect)
    scores = answer.at and answer.at.scores
    solution = solution_at(problem, answer.point, status, run.history, scores)
    return solution, complaint and f"the solver {complaint}"


@np.errstate(all="ignore")  # whatever overflows is for the checker to refuse
def solve_form(
    form: Form,
    run: Run,
    method: str,
    *,
    convex: bool = True,
    start: Start | None = None,
    solver: str | None = None,
) -> Answer:
    """Run a method on a standard form."""
    if method in CVXPY_METHODS:
        from svmopt.formulations.running import run_formulation

        answer = run_formulation(form, run, method, solver)
    elif form.l1:
        from svmopt.formulations.l1_primal import solve_l1

        answer = solve_l1(form, run)
    elif method == "textbook-smo":
        if form.hard and convex:  # without a margin its α would grow until the last step
            _seek_witness(form, run)
        answer = textbook_smo(form, run)
    else:
        from svmopt.solvers.automatic import solve_own

        answer = solve_own(form, run, method, start, convex=convex)
    if form.hard and answer.shortfall >= 1 and convex and not run.expired():
        _seek_witness(form, run)
    return answer


def _outcome(answer: Answer, run: Run, defect: str | None) -> tuple[str, str | None]:
    """Return a run's status, and what to warn of."""
    if answer.certificate is None or (run.expired() and not answer.ok):
        return "time_limit", "ran out of time; certify the solution to see how good it is"
    if defect:
        return "not_convex", f"cannot show that its answer is optimal: {defect}"
    if answer.ok:
        return "converged", None
    return "stalled", f"stopped short of tol={run.tol:g}: " + "; ".join(answer.certificate.failures)


def formulate(problem: Problem, method: str) -> "cvxpy.Problem":
    """Return a method's CVXPY program, unsolved and in the problem's own units.

    Parameters
    ----------
    problem : Problem
        What to state. Rows of weight 0 are left out.
    method : str
        ``"hard-primal"``, ``"soft-primal"`` or ``"dual"``.

    Returns
    -------
    cvxpy.Problem
        Its ``var_dict`` holds ``"w"``, ``"b"`` and ``"xi"``, or ``"alpha"`` and ``"v"``.
    """
    from svmopt.formulations.running import FORMULATIONS, feature_rows

    check_method(method, CVXPY_METHODS)
    form = _prepared(problem, method)
    _defect(form, method)
    rows = np.flatnonzero(form.present)
    Phi = problem.X[rows] if is_linear(problem) else feature_rows(form, rows)
    return FORMULATIONS[method](Phi, form.y[rows], form.u[rows]).program


def _prepared(problem: Problem, method: str) -> Form:
    """Return the standard form, if the method can take it."""
    if not isinstance(problem, Problem):
        raise InputError(f"expected a Problem(X, y), not {type(problem).__name__}")
    require_method(problem, method)
    return standard_form(problem)


def _defect(form: Form, method: str) -> str | None:
    """Return why the kernel is not valid, if the method can do without."""
    defect = kernel_defect(form.gram, np.flatnonzero(form.present))
    if defect and method == "dual":
        raise NotConvexError(f'{defect}; "smo" finds a KKT point, which cannot be certified')
    return defect


def _seek_witness(form: Form, run: Run) -> None:
    """Look for a point in both hulls, which no scaling of the columns can hide or create."""
    from svmopt.solvers.smo.driver import smo

    scaled = form = replace(form, l1=False)
    if isinstance(form.gram, LinearGram):
        if is_dask(form.gram.X):
            return
        refuse_equal_rows(form.gram.X, form, most=np.inf)
        reach = form.gram.reach(np.flatnonzero(form.present))
        X = form.gram.features() @ sparse.diags_array(1 / np.where(reach > 0, reach, 1))
        scaled = replace(form, gram=LinearGram(X, np.zeros(form.gram.d)))
    try:
        smo(scaled, Run(0.5, run.deadline))  # any separating point ends the search
    except NotSeparableError as error:
        refuse_overlap(form, error.witness)
