"""Judge a stack of problems at once, and keep a certificate that passes as a line of numbers."""

from typing import Any

import numpy as np

from svmopt.base.arrays import Index, Mask, Matrix
from svmopt.checks.certificate import Certificate
from svmopt.checks.kkt import CONDITIONS, KKT, WORST
from svmopt.checks.stacked import examine_stack
from svmopt.standard.stack import Stack

LINE = np.dtype(  # pickles hold it
    [
        ("bounds", "<f8", 4),  # P, D, and the ends of b
        ("sizes", "<f4", 6),  # the relative gap, the error in w and the residuals, rounded up
        ("worst", "<i4", (2, WORST)),  # the rows of the last two residuals
    ]
)


@np.errstate(all="ignore")
def judge_stack(
    stack: Stack, least: float, alpha: Matrix, b: Matrix, tol: float, table: Index
) -> tuple[Mask, Any]:
    """Return which problems pass, and a line for each, with row i of problem k as table[k, i]."""
    found = examine_stack(stack, least, alpha, b)
    low = high = np.full(len(table), np.nan)
    if len(stack.members) == 1:
        low, high = stack.intercepts(found.at.scores, 0)
    w_error = np.fmin(np.sqrt(2 * found.gap), np.inf)
    sizes = np.column_stack([found.relative_gap, w_error, found.residuals])
    lines = np.empty(len(table), LINE)
    lines["bounds"] = np.column_stack([found.primal, found.dual, low, high])
    lines["sizes"] = np.nextafter(sizes.astype(np.float32), np.float32(np.inf)) * (sizes != 0)
    lines["worst"][:, 0] = _largest(found.infeasibility, table)
    lines["worst"][:, 1] = _largest(found.complementarity, table)
    return found.passes(tol), lines


def _largest(values: Matrix, table: Index) -> Index:
    """Return each problem's rows with the largest positive values, and then −1."""
    worst = np.full((len(table), WORST), -1)
    used = np.flatnonzero((values > 0).any(axis=0))
    order = used[np.argsort(-values[:, used], axis=1, kind="stable")[:, :WORST]]
    each = np.arange(len(table))[:, None]
    worst[:, : order.shape[1]] = np.where(values[each, order] > 0, table[each, order], -1)
    return worst


def certificate_of(line: Any, tol: float) -> Certificate:
    """Return the certificate of a problem that passed."""
    primal, dual, low, high = line["bounds"].tolist()
    gap, error, *sizes = line["sizes"].tolist()
    worst = [(), (), *(tuple(i for i in rows if i >= 0) for rows in line["worst"].tolist())]
    kkt = KKT(*sizes, dict(zip(CONDITIONS, worst, strict=True)))  # type: ignore[call-arg]
    interval = None if np.isnan(low) else (low, high)
    return Certificate(primal, dual, interval, error, kkt, tol, (), _relative_gap=gap)
