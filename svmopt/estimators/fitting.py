"""Solve an estimator's problems, and warn of any that is not certified."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from joblib import effective_n_jobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.parallel import Parallel, delayed

from svmopt.base.arrays import Index, Vector
from svmopt.base.errors import NotConvergedWarning
from svmopt.base.inputs import as_positive, as_tolerance
from svmopt.certifying import certify
from svmopt.checks.certificate import Certificate, cause
from svmopt.checks.judge import certify_solution, failed
from svmopt.estimators.arguments import most_steps
from svmopt.problem import Problem, data_of, is_variant
from svmopt.solution import Solution
from svmopt.solvers.run import DEFAULT_CACHE_SIZE, Run
from svmopt.solving.pipeline import attempt
from svmopt.solving.progress import shown

T = TypeVar("T")
R = TypeVar("R")

# A fit aims this far inside its tolerance, as a gap fixes only half as many digits of w; but not
# past the gap that `solve` aims for, unless asked.
_INSIDE, _DEEPEST = 1e-3, 1e-9


class NotCertifiedWarning(NotConvergedWarning, ConvergenceWarning):
    """A fit is not certified. Filters for either base class catch it."""


class Fit(NamedTuple):
    """One solved problem: f(x) = Σ coef[j]·k(x, X[rows[j]]) + b, or if there is a w, w·φ(x) + b."""

    rows: Index
    coef: Vector
    b: float
    w: Vector | None
    rho: float | None
    certificate: Certificate
    stages: int

    def times(self, factor: float) -> "Fit":
        """Return the fit with f multiplied by a number."""
        w = None if self.w is None else factor * self.w
        return self._replace(coef=factor * self.coef, b=factor * self.b, w=w)

    def emptied(self) -> "Fit":
        """Return f = 0, with no support vectors."""
        return self._replace(rows=self.rows[:0], coef=self.coef[:0]).times(0)


def aim_for(tol: float) -> float:
    """Return the gap that a fit works towards."""
    return max(_INSIDE * tol, min(tol, _DEEPEST))


def run_for(estimator: Any) -> Run:
    """Return the estimator's settings."""
    cache_size = as_positive("cache_size", getattr(estimator, "cache_size", DEFAULT_CACHE_SIZE))
    tol, steps = as_tolerance(estimator.tol), most_steps(estimator.max_iter)
    return Run(tol, estimator._deadline, cache_size, most_steps=steps)


def fit_problem(estimator: Any, problem: Problem, key: Any = None) -> Fit:
    """Solve a problem under the estimator's settings, and certify it at the estimator's tol.

    For a warm start, the `key` tells apart problems with the same labels.
    """
    key = estimator.warm_start and (key, problem.X.shape, hash(problem.y.tobytes()))
    solution, certificate = solved(estimator, problem, estimator._starts.get(key))
    if key:
        estimator._memo.setdefault("solutions", {})[key] = solution
    rows, coef = np.flatnonzero(solution.alpha), data_of(problem).signs * solution.alpha
    w, stages = solution.w, stages_of(solution)
    return Fit(rows, coef[rows], solution.b, w, solution.rho, certificate, stages)


def solved(
    estimator: Any, problem: Problem, start: Solution | None = None
) -> tuple[Solution, Certificate]:
    """Return a solution under the estimator's limits, and its certificate at its tol."""
    run = run_for(estimator)
    # A variant that misses a closer aim would be solved again by its definition, and checked again.
    tol, aim = run.tol, run.tol if is_variant(problem) else aim_for(run.tol)
    with shown(type(estimator).__name__, aim, enabled=bool(estimator.verbose)) as report:
        run.tol, run.report = aim, report
        solution, certificate = certified(problem, run, tol, start)
    if not certificate.ok and run.expired():
        limit = "time_limit" if run.remaining() <= 0 else "max_iter"
        why = f"the solver stopped at {limit}={getattr(estimator, limit)}, so raise that"
        certificate = replace(certificate, failures=(why, *certificate.failures))
    return solution, certificate


def certified(
    problem: Problem, run: Run, tol: float, start: Solution | None = None
) -> tuple[Solution, Certificate]:
    """Return a run's solution, and its certificate at tol, which a variant's run must aim for."""
    solution, aimed = attempt(problem, "auto", run, start, expand_above=tol)
    return solution, _at_tol(solution, aimed, tol)


def stages_of(solution: Solution) -> int:
    """Return what `n_iter_` counts."""
    return max(len(solution.history) - 1, 1)  # the history begins with the start


def _at_tol(solution: Solution, aimed: Certificate | None, tol: float) -> Certificate:
    """Return the certificate at tol, given any at the closer aim, with the solver's own reason."""
    if aimed is not None and len(aimed.failures) == (solution.status == "not_convex"):
        return replace(aimed, tol=tol)  # nothing fails that depends on tol
    if is_variant(solution.problem):
        return certify(solution, tol) if aimed is None else aimed
    certificate = certify_solution(solution, tol, strict=True)
    why = None if aimed is None else cause(aimed, "cancellation") or cause(aimed, "swamped")
    return failed(certificate, why) if why and not certificate.ok else certificate


def each(fit: Callable[[T], R], tasks: Sequence[T], n_jobs: int | None) -> list[R]:
    """Fit several problems, in `n_jobs` processes."""
    if len(tasks) == 1 or effective_n_jobs(n_jobs) == 1:  # joblib takes as long as a small fit
        return [fit(task) for task in tasks]
    return Parallel(n_jobs=n_jobs)(delayed(fit)(task) for task in tasks)


def certificates_of(fits: Sequence[Fit], names: Iterable[str] = ("the fit",)) -> list[Certificate]:
    """Return the certificates, with one warning if any fails."""
    certificates = [fit.certificate for fit in fits]
    warn_of(certificates, names, stacklevel=4)
    return certificates


def warn_of(certificates: list[Certificate], names: Iterable[str], stacklevel: int = 3) -> None:
    """Give one warning if any certificate fails, by default for the line that called `fit`."""
    uncertified = [pair for pair in zip(names, certificates, strict=True) if not pair[1].ok]
    if uncertified:
        warnings.warn(complaint(*uncertified[0], len(uncertified)), stacklevel=stacklevel)


def complaint(name: str, certificate: Certificate, count: int) -> NotCertifiedWarning:
    """Return one warning for `count` problems that are not certified, from the first of them."""
    others = f" ({count - 1} more fail; see certificates_)" * (count > 1)
    reasons = "; ".join(certificate.failures)
    return NotCertifiedWarning(f"{name} is not certified{others}: {reasons}")
