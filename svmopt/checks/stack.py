"""Judge a stack of problems at once, and keep a certificate that passes as a line of numbers."""

from typing import Any

import numpy as np

from svmopt.base.arrays import Index, Mask
from svmopt.checks.certificate import Certificate
from svmopt.checks.judge import examine, w_error
from svmopt.checks.kkt import CONDITIONS, KKT, WORST
from svmopt.standard.form import Form, Point
from svmopt.standard.reference import Reference

LINE = np.dtype(  # pickles hold it
    [
        ("bounds", "<f8", 4),  # P, D, and the ends of b
        ("sizes", "<f4", 6),  # the relative gap, the error in w and the residuals, rounded up
        ("worst", "<i4", (2, WORST)),  # the rows of the last two residuals
    ]
)


@np.errstate(all="ignore")
def judge_stack(
    form: Form, reference: Reference, point: Point, tol: float, table: Index
) -> tuple[Mask, Any]:
    """Return which problems pass, and a line for each, with row i of problem k as table[k, i]."""
    _, at, found, sizes, worst = findings = examine(form, reference, point, strict=True)
    lines, ends = np.empty(len(table), LINE), np.full((2, len(table)), np.nan)
    if len(form.delta) == 1:
        ends = form.intercepts(at.scores)[0]
    small = np.array([found.relative_gap, w_error(at, found), *sizes]).T
    lines["bounds"], lines["worst"] = np.transpose([found.primal, found.dual, *ends]), -1
    lines["sizes"] = np.nextafter(small.astype(np.float32), np.float32(np.inf)) * (small != 0)
    for k, rows in enumerate(worst[2:]):
        lines["worst"][:, k, : len(rows)] = np.where(
            rows < 0, -1, table[np.arange(len(table)), rows]
        ).T
    return findings.passes(tol), lines


def certificate_of(line: Any, tol: float) -> Certificate:
    """Return the certificate of a problem that passed."""
    primal, dual, low, high = line["bounds"].tolist()
    gap, error, *sizes = line["sizes"].tolist()
    worst = [(), (), *(tuple(i for i in rows if i >= 0) for rows in line["worst"].tolist())]
    kkt = KKT(*sizes, dict(zip(CONDITIONS, worst, strict=True)))  # type: ignore[call-arg]
    interval = None if np.isnan(low) else (low, high)
    return Certificate(primal, dual, interval, error, kkt, tol, (), _relative_gap=gap)
