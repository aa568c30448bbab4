"""What can fail, as data, and the sentence for each."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from svmopt.base.arrays import PAIRWISE, Vector
from svmopt.base.errors import row_number
from svmopt.standard.form import Form
from svmopt.standard.losses import SoftMargin

_NOT_CONVEX = "so the problem is not convex and a zero gap proves nothing"
_SLOPE = "the slope of its loss"
_ADVICE = "at this point; centre and scale the data, lower any C, or raise tol"
_SENTENCES = {
    "alpha": "alpha is NaN or infinite on row {rows}",
    "w": "w is NaN or infinite for feature {size:.0f}",
    "b": "b is NaN or infinite",
    "untested": "this kernel must be tested for being positive semidefinite, which is done up to "
    "{limit:,} rows, not {size:,.0f}; the problem may not be convex",
    "asymmetric": "the kernel is not symmetric at rows {rows}, so it is not positive semidefinite "
    "and the problem is not convex",
    "indefinite": "the kernel is indefinite: its matrix is not positive semidefinite on this "
    "data{eigenvalue}, " + _NOT_CONVEX,
    "slightly indefinite": "the kernel is indefinite: its matrix is not positive semidefinite on "
    "this data (least eigenvalue {size:.2g}, perhaps from rounding in how it was computed), "
    + _NOT_CONVEX
    + "; adding {ridge:.1g} to the matrix's diagonal would mend it",
    "cancellation": "the polynomial kernel's values on these columns are so large that rounding in "
    "float64 swamps the sum Σ αᵢyᵢk(xᵢ, x); standardise the columns, or use the linear kernel on "
    "the kernel's monomials ({size:,.0f} here), which keeps w",
    "swamped": "the polynomial kernel's values on these columns are so large that rounding in "
    "float64 swamps the solver; standardise the columns, or lower gamma or the degree",
    "overflow": "overflow or rounding in float64 has spoiled the bounds",
    "degenerate": "the model is degenerate: Σ αᵢyᵢφᵢ is 0 to rounding, so it decides nothing; "
    "raise nu, or scale the data if the kernel is much wider than it",
    "separation": "this point does not separate the classes, so there is no upper bound; if no "
    "solver finds one that does, the margin is thinner than rounding in float64 can resolve",
    "tube": "some row is outside the hard tube, or within rounding of its edge, so there is no "
    "upper bound; if no solver does better, raise epsilon or use a finite C",
    "gap": "the relative duality gap is {size:.2g}",
    "rounding": "rounding in float64 accounts for a relative gap of {size:.2g} " + _ADVICE,
    "underflow": "underflow and rounding in float64 account for a relative gap of {size:.2g} "
    + _ADVICE,
}
MAX_TESTED_ROWS = 10_000  # the test of a kernel factors its whole matrix: 800 MB and a few seconds
_RIDGE = 2  # times the least eigenvalue, so that it is still enough when rounded to one digit
_EXPLAINED = 3  # rows
_MINOR = 1e-6  # of the worst row's term: a row with less is off by rounding alone
_ALL_DIGITS = 17  # tell any two floats apart


class Failure(NamedTuple):
    """A condition that fails, by how much, and where."""

    condition: str
    size: float = math.nan
    rows: tuple[int, ...] = ()


def sentence(failure: Failure) -> str:
    """Put a failure other than a KKT condition into words."""
    condition, size, rows = failure
    return _SENTENCES[condition].format(
        size=size,
        rows=" and ".join(str(row_number(i)) for i in rows),
        ridge=-_RIDGE * size,
        limit=MAX_TESTED_ROWS,
        eigenvalue="" if math.isnan(size) else f" (least eigenvalue {size:.2g})",
    )


def kkt_sentence(
    failure: Failure, form: Form, alpha: Vector, margins: Vector, stationarity: float
) -> str:
    """Put a KKT condition's failure into words. Its `rows` are multipliers of the form."""
    if failure.condition != "stationarity":
        details = "; ".join(_details(failure, form, alpha, margins))
    else:
        details = form.penalty.not_stationary(stationarity)
    opening = f"{failure.condition.replace('_', ' ')} fails by {failure.size:.2g}"
    return f"{opening}: {details}" if details else opening


def _details(failure: Failure, form: Form, alpha: Vector, margins: Vector) -> Iterator[str]:
    rows = failure.rows[:_EXPLAINED]
    if failure.condition == "complementarity":
        terms = form.loss.complementarity(alpha.clip(0, form.u), margins, 1.0)
        rows = tuple(i for i in rows if not terms[i] < _MINOR * terms[rows[0]])
    for i in rows:
        row, a, z = f"row {row_number(form.row[i])}", alpha[i], -form.p[i] - margins[i]
        off, bound = f"{form.unit * abs(z):.3g}", f"C = {form.u[i]:.6g}"
        if failure.condition == "primal_feasibility":
            assert not isinstance(form.loss, SoftMargin)
            yield f"{row} is {off} {form.loss.violated}"
        elif failure.condition == "complementarity" and not 0 <= a <= form.u[i]:
            continue  # it was measured at the nearer bound, and dual feasibility names this α
        elif failure.condition == "complementarity" and z < 0:
            yield f"{row} is {off} beyond the margin, yet α = {a:.6g} is not 0"
        elif failure.condition == "complementarity" and z < form.ridge[i] * form.u[i]:
            has, due = _told_apart(a, z / form.ridge[i])
            if has != due:
                yield f"{row} is {off} short of the margin, yet α = {has} is not {due}, {_SLOPE}"
        elif failure.condition == "complementarity":
            has, due = _told_apart(a, form.u[i])
            if has != due:
                yield f"{row} is {off} short of the margin, yet α = {has} is below C = {due}"
        elif a < 0:
            yield f"{row} has a negative α = {a:.6g}"
        elif a > form.u[i]:
            yield f"{row} has α = {a:.6g}, {a - form.u[i]:.3g} above its bound {bound}"
    if failure.condition == "dual_feasibility":
        for g, delta in enumerate(form.delta):
            total = np.sum((form.y * alpha)[form.group == g])
            if abs(total - delta) > PAIRWISE * np.sum(abs(alpha)):
                side = f" over the side y = {2 * g - 1:+}" * (len(form.delta) == 2)
                has, due = _told_apart(total, delta, 9)
                yield f"Σ αᵢyᵢ{side} is {has} and must be {due}"


def _told_apart(a: float, b: float, least: int = 6) -> tuple[str, str]:
    """Write two numbers with as many digits as show that they differ, if they do."""
    pairs = [(f"{a:.{digits}g}", f"{b:.{digits}g}") for digits in range(least, _ALL_DIGITS + 1)]
    return next((pair for pair in pairs if pair[0] != pair[1]), pairs[0])
