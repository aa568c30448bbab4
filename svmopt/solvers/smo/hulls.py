"""The hard margin as the nearest points of the two classes' convex hulls.

That is the standard form with p = 0 and each class summing to 1. Unlike the hard-margin dual it is
always bounded. Distance 0 is a witness that no margin exists; otherwise α is 2/distance² times it.
"""

from dataclasses import replace

import numpy as np

from svmopt.base.arrays import EPSILON, Vector
from svmopt.solvers.smo.on_form import FormState
from svmopt.standard.form import Form


def hull_form(form: Form) -> Form:
    """Return the nearest-points problem of a hard-margin form."""
    u = np.where(form.present, 2.0, 0)  # a bound that no weight meets
    group, delta = (form.y > 0).astype(np.intp), np.array([-1.0, 1.0])
    return replace(form, p=np.zeros_like(form.p), u=u, group=group, delta=delta)


def hull_weights(hulls: Form, alpha: Vector) -> Vector:
    """Scale α to sum to 1 in each class; where it is all 0, start from the shortest row."""
    weights = np.zeros_like(alpha)
    for members in hulls.members:
        total = alpha[members].sum()
        if total > 0:
            weights[members] = alpha[members] / total
        else:
            weights[members[np.argmin(hulls.gram.diagonal[members])]] = 1
    return weights


def margin_scale(state: FormState) -> float:
    """Return 2/distance², with a distance no less than rounding can resolve."""
    size = state.alpha @ abs(state.form.gram.diagonal)
    if state.w is None:
        squared = max(state.beta @ state.scores, EPSILON * size)
    else:
        squared = max(state.w @ state.w, EPSILON**2 * size)
    return float(2 / squared) if squared > 0 else 0.0
