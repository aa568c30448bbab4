"""The certificate: bounds, KKT residuals and a verdict."""

import math
from dataclasses import dataclass, replace

import numpy as np

from svmopt.arrays import ROUNDING, ratio
from svmopt.checks.convexity import kernel_defect
from svmopt.checks.duality import (
    dual_bound,
    equality_allowance,
    primal_bound,
    relative_gap,
    repair,
)
from svmopt.checks.evaluation import Evaluation, evaluate
from svmopt.checks.kkt import CONDITIONS, KKT, measure, residuals
from svmopt.errors import InputError, NotOptimalError
from svmopt.form import Form, Point
from svmopt.inputs import as_positive, as_rows
from svmopt.problem import standard_form
from svmopt.solution import Solution, point_of

_VANISHES = 100  # a ‖v‖² within this many allowances of 0 has no digit to trust
_NAME_ROUNDING = 0.1  # the share of tol past which a failure mentions the rounding allowance


@dataclass(frozen=True, repr=False)
class Certificate:
    """The evidence for or against a solution. Print it for an explanation.

    Attributes
    ----------
    primal, dual : float
        Bounds on the optimum: dual ≤ optimum ≤ primal. They are infinite where none is known.
    b_interval : tuple of two floats, or None
        The intercepts that are best for the solution's w.
    w_error : float or None
        A bound on the distance from the solution's w to the optimal one.
    kkt : KKT
        ``.stationarity``, ``.primal_feasibility``, ``.dual_feasibility``, ``.complementarity``
        and ``.worst_rows``.
    tol : float
        The tolerance that the gap and the residuals were held to.
    failures : tuple of str
        What fails, where and by how much; empty if the solution is certified.
    """

    primal: float
    dual: float
    b_interval: tuple[float, float] | None
    w_error: float | None
    kkt: KKT
    tol: float
    failures: tuple[str, ...]
    _rounding: float = 0.0  # the part of the relative gap that is allowance
    _degenerate: bool = False

    @property
    def gap(self) -> float:
        """The most by which the solution's objective can exceed the optimum."""
        return self.primal - self.dual

    @property
    def relative_gap(self) -> float:
        """The gap over max(|primal|, |dual|)."""
        return relative_gap(self.primal, self.dual)

    @property
    def ok(self) -> bool:
        """Whether the relative gap and all four KKT residuals are within tol."""
        return not self.failures

    def require(self) -> None:
        """Insist that the solution is certified.

        Raises
        ------
        NotOptimalError
            Saying which condition fails, and on which rows.
        """
        if not self.ok:
            raise NotOptimalError(str(self))

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        facts = {
            "optimum": f"between {self.dual:.12g} and {self.primal:.12g}",
            "relative gap": f"{self.relative_gap:.1e}",
        }
        facts |= {name.replace("_", " "): f"{x:.1e}" for name, x in residuals(self.kkt).items()}
        if self.b_interval is not None:
            facts["best b for this w"] = "{:.9g} to {:.9g}".format(*self.b_interval)
        if self.w_error is not None:
            facts["error in w"] = f"at most {self.w_error:.1e}"
        verdict = "Certified optimal" if self.ok else "NOT certified"
        lines = [f"{verdict} at tolerance {self.tol:g}", *(f"  - {why}" for why in self.failures)]
        return "\n".join(lines + [f"  {name:<20}{fact}" for name, fact in facts.items()])


def certify(solution: Solution, tol: float = 1e-6) -> Certificate:
    """Check a solution against its problem's data, trusting nothing that a solver says.

    Parameters
    ----------
    solution : Solution
        From `solve`, or built from anyone's numbers.
    tol : float
        The largest relative gap and KKT residual to accept.

    Returns
    -------
    Certificate
        With ``.ok`` true only if the solution is optimal to within `tol`.
    """
    if not isinstance(solution, Solution):
        raise InputError(f"certify needs a Solution, not {type(solution).__name__}; solve first")
    as_rows(solution.problem.X)  # a view, which the caller may have changed since
    return certify_point(standard_form(solution.problem), point_of(solution), as_tolerance(tol))


def as_tolerance(tol: float) -> float:
    """Return a tolerance that can fail: any point with α = 0 has a relative gap of 1."""
    if as_positive("tol", tol) >= 1:
        raise InputError(f"tol is a relative gap and must be below 1, not {tol!r}")
    return float(tol)


def certify_point(form: Form, point: Point, tol: float) -> Certificate:
    """Test the kernel, then the point."""
    rows = np.unique(form.row[form.present | (point.alpha != 0)])
    return judge(form, point, tol, kernel_defect(form.gram, rows))[0]


@np.errstate(all="ignore")  # an overflow ends as an infinite bound
def judge(
    form: Form, point: Point, tol: float, defect: str | None = None
) -> tuple[Certificate, Evaluation | None]:
    """Certify a point, given what `kernel_defect` found; return also what was computed for it."""
    if refusal := unreadable(point, tol):
        return refusal, None
    feasible = repair(form, point.alpha)
    at = evaluate(form, point, feasible)
    w_squared, v_squared = sum(at.w_squared), sum(at.v_squared)
    primal, t = primal_bound(form, w_squared, at.margins - at.errors, at.b)
    dual = dual_bound(form, feasible, v_squared) - equality_allowance(form, feasible, v_squared)

    scale = max(abs(primal if math.isfinite(primal) else w_squared / 2), abs(dual))
    apart = f"w is {math.sqrt(at.distance_squared):.3g} away from Σ αᵢyᵢφᵢ, with α made feasible"
    stationarity = at.distance_squared / 2, apart
    kkt, failures = measure(
        form, point.alpha, feasible, at, 1.0 if form.hard else t, stationarity, scale, tol
    )
    bare_primal = primal_bound(form, at.w_squared.value, at.margins, at.b)[0]
    allowance = dual_bound(form, feasible, at.v_squared.value) - dual
    allowance += np.fmax(primal - bare_primal, np.sum(feasible * at.errors))
    if np.ndim(form.slip) and primal <= ROUNDING * form.u.sum() * abs(point.b).max(initial=0):
        allowance = scale  # the targets fill the tube, and the last digit of b decides the loss
    certificate = conclude(
        form, point, at, (primal, dual), kkt, failures, ratio(allowance, scale), tol, defect
    )
    w_error = np.sqrt(2 * certificate.gap) + abs(t - 1) * np.sqrt(abs(w_squared))
    certificate = replace(certificate, w_error=float(np.fmin(w_error, np.inf)))

    # With p = 0 the optimum is −½‖v‖². Near-optimal multipliers with v = 0 leave no gap to close.
    vanishes = at.v_squared.value <= _VANISHES * at.v_squared.error
    if vanishes and not form.p.any() and form.row.size == form.gram.n and not certificate.ok:
        reason = (
            "the model is degenerate: Σ αᵢyᵢφᵢ is 0 to rounding, so it decides nothing; raise nu"
        )
        certificate = replace(
            certificate, failures=(reason, *certificate.failures), _degenerate=True
        )
    return certificate, at


def conclude(
    form: Form,
    point: Point,
    at: Evaluation,
    bounds: tuple[float, float],
    kkt: KKT,
    failures: list[str],
    rounding: float,
    tol: float,
    defect: str | None = None,
) -> Certificate:
    """Add the verdict on the bounds to that on the KKT conditions."""
    (primal, dual), rounding = bounds, min(1.0, rounding)
    if not defect and not primal >= dual:
        defect = "overflow or rounding in float64 has spoiled the bounds"
    if defect:
        primal, dual = math.inf, -math.inf
    gap = relative_gap(primal, dual)
    if defect:
        failures.insert(0, defect)
    elif form.hard and math.isinf(primal):
        failures.append(
            "this point does not separate the classes, so there is no upper bound; if no solver "
            "finds one that does, the margin is thinner than rounding in float64 can resolve"
        )
    elif not gap <= tol:
        failures.append(f"the relative duality gap is {gap:.2g}")
    if failures and rounding > _NAME_ROUNDING * tol:
        failures.append(
            f"rounding in float64 accounts for a relative gap of {rounding:.2g} at this point; "
            "centre and scale the data, lower C, or raise tol"
        )
    interval = None
    if len(form.delta) == 1:
        low, high = form.intercepts(at.scores)[0] - form.offset(point.w)
        interval = float(low), float(high)
    return Certificate(primal, dual, interval, None, kkt, tol, tuple(failures), rounding)


def unreadable(point: Point, tol: float) -> Certificate | None:
    """Return a failed certificate if any of the point's numbers is not finite."""
    places = {"alpha": " on row {}", "w": " for feature {}", "b": ""}
    for name, values in point._asdict().items():
        if values is not None and not np.isfinite(values).all():
            failure = f"{name} is NaN or infinite" + places[name].format(
                np.argmin(np.isfinite(values))
            )
            kkt = KKT(math.inf, math.inf, math.inf, math.inf, dict.fromkeys(CONDITIONS, ()))
            return Certificate(math.inf, -math.inf, None, math.inf, kkt, tol, (failure,))
    return None


def shortfall(certificate: Certificate) -> float:
    """Return the least tolerance at which the certificate would pass."""
    return float(np.max([certificate.relative_gap, *residuals(certificate.kkt).values()]))
