"""The one way from a problem to a solution: form, method, point, certificate."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from svmopt.base.errors import InputError, NotConvergedWarning, NotConvexError, NotSeparableError
from svmopt.base.inputs import as_positive, as_seconds, as_tolerance
from svmopt.checks.certificate import Certificate
from svmopt.checks.convexity import kernel_defect
from svmopt.checks.failures import Failure, sentence
from svmopt.checks.judge import voided
from svmopt.checks.witness import refuse_equal_rows, refuse_overlap
from svmopt.problem import (
    Problem,
    as_problem,
    costs,
    data_of,
    is_linear,
    is_variant,
    reference_of,
    standard_form,
)
from svmopt.solution import Solution, Step, solution_at
from svmopt.solvers.run import DEFAULT_CACHE_SIZE, Answer, Run, enclosing
from svmopt.solving.methods import IN_CVXPY, Method, method_for, method_named
from svmopt.solving.progress import shown
from svmopt.solving.warm import warm_start
from svmopt.standard.form import Form
from svmopt.standard.penalties import L2

if TYPE_CHECKING:
    import cvxpy

_ANY_MARGIN = 0.5  # a gap that any point which separates the classes soon meets

_WARNS = ContextVar("warns", default=True)


@contextmanager
def without_warning() -> Iterator[None]:
    """Keep `solve` from warning, in this thread alone, for a caller that reports the status."""
    token = _WARNS.set(False)
    try:
        yield
    finally:
        _WARNS.reset(token)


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
        A `Variant` has ``"auto"``, ``"smo"``, and ``"primal"``, which is its definition in CVXPY.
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
        If the margin is hard and the classes overlap, or no hard tube holds the targets.
    NotConvexError
        From ``"dual"`` and for a variant, if the kernel is not positive semidefinite.
    """
    if solver is not None and method not in IN_CVXPY:
        advice = '; try formulate(problem, "primal").solve(solver=...)' * (method == "primal")
        raise InputError(f"solver= belongs to the CVXPY methods: {', '.join(IN_CVXPY)}{advice}")
    seconds = as_seconds(time_limit)
    tol, cache_size = as_tolerance(tol), as_positive("cache_size", cache_size)
    with shown(str(method), tol, enabled=progress) as report:
        run = Run(tol, time.monotonic() + seconds, cache_size, report, solver=solver)
        solution, certificate = attempt(problem, method, run, start, expand_above=tol)
    if solution.status != "converged" and _WARNS.get():
        warnings.warn(_complaint(solution.status, certificate), NotConvergedWarning, stacklevel=2)
    return solution


def _complaint(status: str, certificate: Certificate | None) -> str:
    if status == "time_limit" or certificate is None:
        return "the solver ran out of time; certify the solution to see how good it is"
    if status == "not_convex":
        return f"the solver cannot show that its answer is optimal: {certificate.failures[0]}"
    reasons = "; ".join(certificate.failures)
    return f"the solver stopped short of tol={certificate.tol:g}: {reasons}"


@np.errstate(all="ignore")  # whatever overflows is for the checker to refuse
def attempt(
    problem: Problem,
    name: str,
    run: Run,
    start: Solution | None = None,
    *,
    expand_above: float = np.inf,
) -> tuple[Solution, Certificate | None]:
    """Return a method's solution and, unless time ran out, its certificate at the run's tol.

    If multipliers alone miss the tolerance `expand_above`, "auto" may answer a polynomial kernel
    with a w on its monomials, by which the caller must then predict.
    """
    if is_variant(as_problem(problem)):
        from svmopt.variants.pipeline import attempt_variant

        if start is not None:
            raise InputError("start= is for the built-in models; a variant is solved afresh")
        method_for(problem, name)
        return attempt_variant(problem, name, run)
    method, form = method_for(problem, name), standard_form(problem)
    early = form.hard or method.convex  # the others spend their time on solving, and test later
    defect = _defect(form, method) if early else None
    run.convex, run.expand_above = not defect, expand_above
    run.reference = reference_of(problem, form)
    if form.hard:
        refuse_equal_rows(form)
        if name == "textbook-smo":  # without a margin its α would grow until the last step
            _seek_witness(problem, form, run)

    answer = method.run(
        problem, form, run, None if start is None else warm_start(problem, form, start)
    )
    if answer.point.w is not None and not form.gram.linear:  # a w on a polynomial's monomials
        form = standard_form(problem, expanded=True)
        run.reference = reference_of(problem, form)
    if form.hard and answer.shortfall >= 1:
        _seek_witness(problem, form, run)
    if problem.model._encloses:
        answer = enclosing(form, answer, run)
    finished = answer.certificate is not None and (answer.ok or not run.expired())
    if not early and finished:
        defect = _defect(form, method)

    status = "not_convex" if defect else "converged" if answer.ok else "stalled"
    solution = _solution(problem, form, answer, run, status if finished else "time_limit")
    return solution, voided(answer.certificate, defect) if finished else None  # type: ignore[arg-type]


def _solution(problem: Problem, form: Form, answer: Answer, run: Run, status: str) -> Solution:
    history = tuple(
        Step(form.unit * primal + form.constant, form.unit * dual + form.constant, pair)
        for primal, dual, pair in run.history
    )
    own = is_linear(problem) or not form.gram.linear  # the monomials' are about another centre
    scores = answer.at.scores[: form.gram.n] if answer.at and own else None
    record = {"status": status, "history": history, "route": tuple(run.route), "_scores": scores}
    return solution_at(problem, form, answer.point, **record)


def formulate(problem: Problem, method: str) -> "cvxpy.Problem":
    """Return a method's CVXPY program, unsolved and in the problem's own units.

    Parameters
    ----------
    problem : Problem
        What to state. Rows of weight 0 are left out.
    method : str
        ``"hard-primal"``, ``"soft-primal"`` or ``"dual"``. For a `Variant`, ``"primal"``: its
        function's own program, on X or on a factor of the kernel matrix.

    Returns
    -------
    cvxpy.Problem
        Its ``var_dict`` holds ``"w"`` and the model's other variables, such as ``"b"`` and
        ``"xi"``; or ``"v"``, and ``"alpha"`` with an entry for each row and piece of the loss.
    """
    from svmopt.formulations.kernel_dual import feature_rows, kernel_dual, on_features

    if is_variant(as_problem(problem)):
        from svmopt.variants.definition import formulated

        method_named(method, ("primal",))
        return formulated(problem)
    method_named(method, IN_CVXPY)
    chosen, form = method_for(problem, method, unsolved=True), standard_form(problem)
    _defect(form, chosen)
    if method == "dual":
        return kernel_dual(on_features(form, feature_rows(form))).program
    X, y, cost = (values[form.rows] for values in (problem.X, problem.y, costs(problem)))
    return problem.model._primal(X, y, cost).program


def _defect(form: Form, method: Method) -> Failure | None:
    """Return why the kernel is not valid, if the method can do without."""
    defect = kernel_defect(form.gram, form.rows)
    if defect and method.convex:
        raise NotConvexError(
            f'{sentence(defect)}; "smo" finds a KKT point, which cannot be certified'
        )
    return defect


def _seek_witness(problem: Problem, form: Form, run: Run) -> None:
    """Look for a point in both hulls, which no scaling of the columns can hide or create."""
    from svmopt.solvers.smo.driver import smo

    if not run.convex or run.expired() or not form.gram.in_memory:
        return
    refuse_equal_rows(form, most=np.inf)
    level = replace(form, penalty=L2, gram=form.gram.levelled(form.rows) or form.gram)
    try:
        smo(level, Run(_ANY_MARGIN, run.deadline, reference=run.reference))
    except NotSeparableError as error:
        refuse_overlap(form, form.split(data_of(problem).signs * error.witness))
