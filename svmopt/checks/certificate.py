"""The certificate: bounds, KKT residuals and a verdict."""

import math
from dataclasses import dataclass, replace

import numpy as np

from svmopt.base.arrays import PAIRWISE, ROUNDING, SMALLEST, UNDERFLOW, Vector, ratio
from svmopt.base.errors import InputError, NotOptimalError, row_number
from svmopt.base.inputs import as_positive, as_rows
from svmopt.checks.convexity import kernel_defect
from svmopt.checks.duality import (
    STRETCH,
    Bounds,
    bounds,
    equality_allowance,
    relative_gap,
    repair,
)
from svmopt.checks.evaluation import Evaluation, Rounded, evaluate
from svmopt.checks.kkt import CONDITIONS, KKT, measure, residuals
from svmopt.problem import standard_form
from svmopt.solution import Solution, point_of
from svmopt.standard.form import Form, Point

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
    _relative_gap: float | None = None

    @property
    def gap(self) -> float:
        """The most by which the solution's objective can exceed the optimum."""
        return self.primal - self.dual

    @property
    def relative_gap(self) -> float:
        """The gap over max(|primal|, |dual|), less any large part that no answer can change."""
        if self._relative_gap is None:
            return relative_gap(self.primal, self.dual)
        return self._relative_gap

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
    form: Form, point: Point, tol: float, defect: str | None = None, *, strict: bool = False
) -> tuple[Certificate, Evaluation | None]:
    """Certify a point, given what `kernel_defect` found; return also what was computed for it.

    A `strict` check forgives no margin that rounding may have left short.
    """
    if refusal := unreadable(point, tol):
        return refusal, None
    feasible = repair(form, point.alpha)
    at = evaluate(form, point, feasible)
    if form.l1:
        feasible, penalty, conjugate, stationarity = _l1_terms(point, feasible, at)
    else:
        penalty, conjugate = (Rounded(x / 2, e / 2) for x, e in (at.w_squared, at.v_squared))
        distance = math.sqrt(at.distance_squared)
        apart = f"w is {distance:.3g} away from Σ αᵢyᵢφᵢ, with α made feasible"
        stationarity = at.distance_squared / 2, apart
    repairs = equality_allowance(form, feasible, sum(conjugate))
    found = bounds(
        form,
        feasible,
        (sum(penalty), sum(conjugate) + repairs),
        at.margins,
        at.b,
        errors=at.errors,
        stretch=0 if strict else STRETCH,
    )
    t = 1.0 if form.hard else found.t
    kkt, failures = measure(form, point.alpha, feasible, at, t, stationarity, found.scale, tol)

    bare = bounds(form, feasible, (penalty.value, conjugate.value), at.margins, at.b)
    allowance = np.fmax(found.gap - bare.gap, conjugate.error + np.sum(feasible * at.errors))
    allowance += 2 * PAIRWISE * found.size + UNDERFLOW * len(feasible) * bool(found.gap)
    if form.origin and found.primal <= ROUNDING * form.u.sum() * abs(point.b).max(initial=0):
        allowance = found.scale  # the targets fill the tube, and b's last digit decides the loss
    rounding = ratio(allowance, found.scale) + (2 * at.v[1].max() if form.l1 and at.v else 0)
    certificate = _conclude(form, point, at, found, kkt, failures, min(1.0, rounding), tol, defect)

    # With p = 0 the optimum is −½‖v‖². Near-optimal multipliers with v = 0 leave no gap to close.
    vanishes = at.v_squared.value <= _VANISHES * at.v_squared.error
    if vanishes and not form.p.any() and form.row.size == form.gram.n and not certificate.ok:
        certificate = degenerate(certificate)
    return certificate, at


def degenerate(certificate: Certificate) -> Certificate:
    """Return the certificate, failed because the best w is 0."""
    reason = "the model is degenerate: Σ αᵢyᵢφᵢ is 0 to rounding, so it decides nothing; raise nu"
    return replace(certificate, failures=(reason, *certificate.failures), _degenerate=True)


def _l1_terms(
    point: Point, feasible: Vector, at: Evaluation
) -> tuple[Vector, Rounded, Rounded, tuple[float, str]]:
    """Return α shrunk until ‖v‖∞ ≤ 1, the penalty ‖w‖₁, its conjugate 0, and ‖w‖₁ − w·v."""
    assert point.w is not None
    assert at.v is not None
    v, error = at.v  # twice the error also covers an equality's last digit
    shrink = max(1.0, np.max(abs(v) + 2 * error) * (1 + ROUNDING))
    length, slack = np.sum(abs(point.w)), np.sum(abs(point.w) - point.w * v / shrink)
    stationarity = max(0.0, slack), "Σ αᵢyᵢxᵢ is not the sign of w"
    return feasible / shrink, Rounded(length, PAIRWISE * length), Rounded(0, 0), stationarity


def _conclude(
    form: Form,
    point: Point,
    at: Evaluation,
    found: Bounds,
    kkt: KKT,
    failures: list[str],
    rounding: float,
    tol: float,
    defect: str | None,
) -> Certificate:
    """Add the verdict on the bounds to that on the KKT conditions."""
    if not defect and not (found.primal >= found.dual and found.gap >= 0):
        defect = "overflow or rounding in float64 has spoiled the bounds"
    if defect:
        found = found._replace(primal=math.inf, dual=-math.inf, gap=math.inf)
        failures.insert(0, defect)
    elif form.hard and math.isinf(found.primal):
        failures.append(
            "this point does not separate the classes, so there is no upper bound; if no solver "
            "finds one that does, the margin is thinner than rounding in float64 can resolve"
        )
    elif not found.relative_gap <= tol:
        failures.append(f"the relative duality gap is {found.relative_gap:.2g}")
    if failures and rounding > _NAME_ROUNDING * tol:
        cause = "underflow and rounding" if found.size < SMALLEST else "rounding"
        failures.append(
            f"{cause} in float64 accounts for a relative gap of {rounding:.2g} at this point; "
            "centre and scale the data, lower C, or raise tol"
        )
    interval = None
    if len(form.delta) == 1:
        low, high = form.intercepts(at.scores)[0] - form.offset(point.w)
        interval = float(low), float(high)
    distance = np.sqrt(2 * found.gap) + abs(found.t - 1) * np.sqrt(abs(sum(at.w_squared)))
    w_error = None if form.l1 else float(np.fmin(distance, np.inf))  # an L1 w need not be unique
    return Certificate(
        found.primal,
        found.dual,
        interval,
        w_error,
        kkt,
        tol,
        tuple(failures),
        rounding,
        _relative_gap=found.relative_gap,
    )


def unreadable(point: Point, tol: float) -> Certificate | None:
    """Return a failed certificate if any of the point's numbers is not finite."""
    places = {"alpha": " on row {}", "w": " for feature {}", "b": ""}
    for name, values in point._asdict().items():
        if values is not None and not np.isfinite(values).all():
            i = int(np.argmin(np.isfinite(values)))
            place = places[name].format(row_number(i) if name == "alpha" else i)
            failure = f"{name} is NaN or infinite{place}"
            kkt = KKT(math.inf, math.inf, math.inf, math.inf, dict.fromkeys(CONDITIONS, ()))
            return Certificate(math.inf, -math.inf, None, math.inf, kkt, tol, (failure,))
    return None


def shortfall(certificate: Certificate) -> float:
    """Return the least tolerance at which the certificate would pass."""
    return float(np.max([certificate.relative_gap, *residuals(certificate.kkt).values()]))
