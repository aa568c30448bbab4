"""The certificate for the L1 penalty, which replaces ½‖w‖² in a classifier's form by ‖w‖₁.

Its dual loses −½‖v‖² and gains the constraint ‖v‖∞ ≤ 1. The gap's first term becomes ‖w‖₁ − w·v.
"""

import numpy as np

from svmopt.arrays import PAIRWISE, ROUNDING, ratio
from svmopt.checks.certificate import Certificate, conclude, unreadable
from svmopt.checks.duality import dual_bound, primal_bound, repair
from svmopt.checks.evaluation import evaluate
from svmopt.checks.kkt import measure
from svmopt.form import Form, Point
from svmopt.gram import LinearGram


@np.errstate(all="ignore")
def certify_l1(form: Form, point: Point, tol: float) -> Certificate:
    """Certify a point of the L1-penalised problem. It has no `w_error`: w need not be unique."""
    assert isinstance(form.gram, LinearGram)
    assert point.w is not None
    if refusal := unreadable(point, tol):
        return refusal
    feasible = repair(form, point.alpha)
    rows, coef = form.expansion(feasible)
    v, slip = form.gram.combine_and_error(rows, coef)  # it also covers an equality's last digit
    shrink = max(1.0, np.max(abs(v) + 2 * slip) * (1 + ROUNDING))
    feasible, v = feasible / shrink, v / shrink
    dual = dual_bound(form, feasible, 0.0)

    at, length = evaluate(form, point, feasible), np.sum(abs(point.w)) * (1 + PAIRWISE)
    value, t = primal_bound(form, length, at.margins - at.errors, at.b)  # the same slope in t
    primal = float(value + (t - t * t / 2) * length)
    scale = max(primal, abs(dual))
    stationarity = max(0.0, np.sum(abs(point.w) - point.w * v)), "Σ αᵢyᵢxᵢ is not the sign of w"
    kkt, failures = measure(form, point.alpha, feasible, at, t, stationarity, scale, tol)
    rounding = ratio(np.sum(feasible * at.errors), scale) + 2 * slip.max()
    return conclude(form, point, at, (primal, dual), kkt, failures, rounding, tol)
