"""Judge a point of a standard form: bounds, KKT residuals and a verdict."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from svmopt.base.arrays import (
    PAIRWISE,
    ROUNDING,
    SMALLEST,
    UNDERFLOW,
    Vector,
    exact_sum,
    ratio,
)
from svmopt.base.inputs import as_rows
from svmopt.checks.certificate import Certificate
from svmopt.checks.convexity import kernel_defect
from svmopt.checks.duality import STRETCH, Bounds, bounds
from svmopt.checks.evaluation import Evaluation, evaluate
from svmopt.checks.failures import Failure, kkt_sentence, sentence
from svmopt.checks.feasibility import equality_allowance, repair
from svmopt.checks.kkt import CONDITIONS, KKT, by_row, measure
from svmopt.problem import reference_of
from svmopt.solution import Solution, form_of, point_of
from svmopt.standard.form import Form, Point
from svmopt.standard.losses import SoftMargin
from svmopt.standard.reference import Reference

_VANISHES = 100  # a ‖v‖² within this many allowances of 0 has no digit to trust
_NAME_ROUNDING = 0.1  # the share of tol past which a failure mentions the rounding allowance


@np.errstate(all="ignore")
def certify_solution(solution: Solution, tol: float, *, strict: bool = False) -> Certificate:
    """Test the kernel, then the solution's numbers."""
    as_rows(solution.problem.X)  # a view, which the caller may have changed since
    form = form_of(solution)
    point = point_of(solution, form)
    used = np.flatnonzero(form.present[: form.gram.n] | (solution.alpha != 0))
    certificate, _ = judge(form, reference_of(solution.problem, form), point, tol, strict=strict)
    return voided(certificate, kernel_defect(form.gram, used))


class Findings(NamedTuple):
    """What the checker measures of a point."""

    alpha: Vector
    at: Evaluation
    found: Bounds
    residuals: list[Failure]  # one for each KKT condition, whether or not it fails

    @property
    def is_ordered(self) -> bool:
        """Whether P is at least D, as it is unless something overflowed."""
        return bool(self.found.primal >= self.found.dual and self.found.gap >= 0)

    def passes(self, tol: float) -> bool:
        """Say whether the relative gap and the residuals are within tol."""
        sizes = [self.found.relative_gap, *(each.size for each in self.residuals)]
        return self.is_ordered and all(size <= tol for size in sizes)


def examine(form: Form, reference: Reference, point: Point, *, strict: bool) -> Findings:
    """Bound the optimum from a point, and measure its KKT residuals."""
    alpha = form.with_common_part(point.alpha)
    at = evaluate(form, point, repair(form, alpha))
    conjugate = at.conjugate.upper + equality_allowance(form, at.feasible, at.conjugate.upper)
    ray, stretch = form.ray(at.penalty.upper, at.margins, at.b), 0 if strict else STRETCH
    found = bounds(form, reference, ray, at.feasible, conjugate, errors=at.errors, stretch=stretch)
    return Findings(alpha, at, found, measure(form, alpha, at, found))


@np.errstate(all="ignore")  # an overflow ends as an infinite bound
def judge(
    form: Form, reference: Reference, point: Point, tol: float, *, strict: bool = False
) -> tuple[Certificate, Evaluation | None]:
    """Certify a point, taking the kernel as valid; return also what was computed for it.

    A `strict` check does not stretch (w, b) to mend a margin that rounding may have left short.
    """
    if failure := _not_finite(point._replace(b=point.b + point.tilt)):
        return void(tol, sentence(failure), failure), None
    findings = examine(form, reference, point, strict=strict)
    certificate = _certificate(form, reference, point, findings, tol)
    if not findings.is_ordered:
        certificate = voided(certificate, Failure("overflow"))
    elif not certificate.ok and _is_degenerate(form, reference, findings.at):
        certificate = failed(certificate, "degenerate")
    return certificate, findings.at


def _certificate(
    form: Form, reference: Reference, point: Point, findings: Findings, tol: float
) -> Certificate:
    """Hold the findings to a tolerance, and put what fails into words."""
    alpha, at, found, residuals = findings
    broken = [each for each in residuals if not each.size <= tol]
    others = _other_failures(form, reference, point, at, found, tol, failing=bool(broken))
    words = [kkt_sentence(each, form, alpha, at.margins, at.stationarity) for each in broken]
    return Certificate(
        *_in_model_units(form, found),
        b_interval=_b_interval(form, point, at),
        w_error=float(w_error(at, found)) if form.penalty.w_is_v else None,
        kkt=by_row(form, residuals),
        tol=tol,
        failures=(*words, *map(sentence, others)),
        _causes=(*broken, *others),
        _relative_gap=float(found.relative_gap),
    )


def _is_degenerate(form: Form, reference: Reference, at: Evaluation) -> bool:
    """Say whether v = 0 while p = 0. The optimum is then −½‖v‖², which leaves no gap to close."""
    vanishes = at.conjugate.value <= _VANISHES * at.conjugate.error
    return bool(vanishes and not form.p.any() and reference.least != 0)


def failed(certificate: Certificate, cause: Failure | str) -> Certificate:
    """Return the certificate with one more failure, which comes before the others."""
    cause = Failure(cause) if isinstance(cause, str) else cause
    failures = (sentence(cause), *certificate.failures)
    return replace(certificate, failures=failures, _causes=(cause, *certificate._causes))


def voided(certificate: Certificate, cause: Failure | None) -> Certificate:
    """Return the certificate without its bounds, if there is a cause for which none holds."""
    if cause is None:
        return certificate
    w_error = None if certificate.w_error is None else math.inf
    unbounded = replace(certificate, primal=math.inf, dual=-math.inf, w_error=w_error)
    return failed(replace(unbounded, _relative_gap=math.inf), cause)


def void(tol: float, why: str, *causes: Failure) -> Certificate:
    """Return the certificate of a problem that has no point to judge."""
    kkt = KKT(math.inf, math.inf, math.inf, math.inf, dict.fromkeys(CONDITIONS, ()))
    return Certificate(math.inf, -math.inf, None, math.inf, kkt, tol, (why,), causes, math.inf)


def _not_finite(point: Point) -> Failure | None:
    for name, values in [("alpha", point.alpha), ("w", point.w), ("b", point.b)]:
        if values is not None and not np.isfinite(values).all():
            i = int(np.argmin(np.isfinite(values)))
            return Failure(name, i, (i,) if name == "alpha" else ())
    return None


def _other_failures(
    form: Form,
    reference: Reference,
    point: Point,
    at: Evaluation,
    found: Bounds,
    tol: float,
    *,
    failing: bool,
) -> list[Failure]:
    """Return what is wrong with the bounds, and whether rounding is to blame for any failure."""
    failures = []
    if not isinstance(form.loss, SoftMargin) and math.isinf(found.primal):
        failures.append(Failure(form.loss.no_bound))
    elif not found.relative_gap <= tol:
        failures.append(Failure("gap", float(found.relative_gap)))
    if (failing or failures) and (share := _rounding(form, reference, point.b, at, found)) > (
        _NAME_ROUNDING * tol
    ):
        failures.append(Failure("underflow" if found.size < SMALLEST else "rounding", share))
    return failures


def _rounding(form: Form, reference: Reference, b: Vector, at: Evaluation, found: Bounds) -> float:
    """Return the part of the relative gap that is allowance."""
    if form.origin and found.primal <= ROUNDING * form.u.sum() * abs(b).max(initial=0) < math.inf:
        return 1.0  # the targets fill the tube, and the last digit of b decides the loss
    ray = form.ray(at.penalty.value, at.margins, at.b)
    bare = bounds(form, reference, ray, at.feasible, at.conjugate.value)
    allowance = np.fmax(found.gap - bare.gap, at.conjugate.error + np.sum(at.feasible * at.errors))
    allowance += 2 * PAIRWISE * found.size + UNDERFLOW * len(form.y) * bool(found.gap)
    return min(1.0, ratio(allowance, found.scale) + at.shrinkage)


def _in_model_units(form: Form, found: Bounds) -> tuple[float, float]:
    ends = form.unit * np.array([found.primal, found.dual])
    if form.constant:
        ends += form.constant + np.array([2, -2]) * ROUNDING * (abs(form.constant) + abs(ends))
    return float(ends[0]), float(ends[1])


def _b_interval(form: Form, point: Point, at: Evaluation) -> tuple[float, float] | None:
    if len(form.delta) != 1 or form.unit != 1:  # the form's b is then not the model's
        return None
    low, high = form.intercepts(at.scores)[0] - form.offset(point.w)
    # If the equality puts all multipliers of one sign at their bound, P is flat to that side.
    up, down = (exact_sum(form.u[form.y == sign]) <= sign * form.delta[0] for sign in (1, -1))
    return -math.inf if up else float(low), math.inf if down else float(high)


def w_error(at: Evaluation, found: Bounds) -> float:
    """Bound the distance to the optimal w, as the gap is at least half its square."""
    distance = np.sqrt(2 * found.gap) + abs(found.t - 1) * np.sqrt(2 * abs(at.penalty.upper))
    return np.fmin(distance, np.inf)
