"""Solve an estimator's standard forms, and warn of any that is not certified."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.parallel import Parallel, delayed

from svmopt.base.arrays import Index, Vector
from svmopt.base.errors import NotConvergedWarning
from svmopt.base.inputs import as_positive
from svmopt.checks.certificate import Certificate, as_tolerance, judge
from svmopt.checks.convexity import kernel_defect
from svmopt.estimators.arguments import most_steps
from svmopt.solvers.run import DEFAULT_CACHE_SIZE, Answer, Run
from svmopt.solving.pipeline import solve_form
from svmopt.solving.progress import shown
from svmopt.standard.form import Form, Point

T = TypeVar("T")

# A fit aims this far inside its tolerance, as a gap fixes only half as many digits of w; but not
# past the gap that `solve` aims for, unless asked.
_INSIDE, _DEEPEST = 1e-3, 1e-9


class NotCertifiedWarning(NotConvergedWarning, ConvergenceWarning):
    """A fit is not certified. Filters for either base class catch it."""


class Fit(NamedTuple):
    """One solved problem: f(x) = Σ coef[j]·k(x, X[rows[j]]) + b, or if linear w·x + b."""

    rows: Index
    coef: Vector
    b: float
    w: Vector | None
    certificate: Certificate
    stages: int


def fit_form(
    estimator: Any, form: Form, *, adjust: Callable[[Answer], Point] | None = None
) -> tuple[Fit, Point]:
    """Solve a form under the estimator's settings, and certify the point, after any `adjust`."""
    tol = as_tolerance(estimator.tol)
    aim = max(_INSIDE * tol, min(tol, _DEEPEST))
    cache_size = as_positive("cache_size", getattr(estimator, "cache_size", DEFAULT_CACHE_SIZE))
    defect = kernel_defect(form.gram, np.flatnonzero(form.present[: form.gram.n]))
    with shown(type(estimator).__name__, aim, enabled=bool(estimator.verbose)) as report:
        run = Run(
            aim, cache_size=cache_size, report=report, most_steps=most_steps(estimator.max_iter)
        )
        answer = solve_form(form, run, "auto", convex=not defect)
    point = adjust(answer) if adjust and answer.shortfall <= tol else answer.point
    if answer.ok and answer.certificate and not defect and not adjust:
        certificate = replace(answer.certificate, tol=tol)
    else:
        certificate = judge(form, point, tol, defect, strict=True)[0]
    b = float(point.b.mean()) if len(point.b) else 0.0
    stages = max(len(run.history) - 1, 1)  # the history begins with the start
    return Fit(*form.expansion(point.alpha), b, point.w, certificate, stages), point


def each(fit: Callable[[T], Fit], tasks: Sequence[T], n_jobs: int | None) -> list[Fit]:
    """Fit several problems, in `n_jobs` processes."""
    return Parallel(n_jobs=n_jobs if len(tasks) > 1 else 1)(delayed(fit)(task) for task in tasks)


def certificates_of(fits: Sequence[Fit], names: Iterable[str] = ("the fit",)) -> list[Certificate]:
    """Return the certificates, with one warning if any fails."""
    failed = [(name, fit) for name, fit in zip(names, fits, strict=True) if not fit.certificate.ok]
    for name, fit in failed[:1]:
        others = f" ({len(failed) - 1} more fail; see certificates_)" * (len(failed) > 1)
        message = f"{name} is not certified{others}: " + "; ".join(fit.certificate.failures)
        warnings.warn(message, NotCertifiedWarning, stacklevel=3)
    return [fit.certificate for fit in fits]
