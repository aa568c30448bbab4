"""The standard form of a loss: a row is listed once for each of the loss's pieces.

Going outwards from a loss's minimum, each jump of its slope is a hinge, and each stretch where the
slope rises is a curved piece. A row is listed once for each piece. A solution's α is a row's
multipliers added with their signs; filling the pieces in order gets them back.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from svmopt.base.arrays import EPSILON, Vector, addition_error, exact_sum
from svmopt.base.errors import InputError
from svmopt.gram import Gram
from svmopt.models.loss import Loss, loss_of
from svmopt.standard.form import Form
from svmopt.standard.losses import HardTube


def as_loss(loss: Any, named: Mapping[str, Any]) -> str | Loss:
    """Return a known name as it is, and a function as its pieces, which can be pickled."""
    if isinstance(loss, Loss) or (isinstance(loss, str) and loss in named):
        return loss
    if not isinstance(loss, Callable):  # type: ignore[arg-type]
        raise InputError(
            f"loss must be {' or '.join(map(repr, named))}, or a function in CVXPY's atoms, "
            f"not {loss!r}"
        )
    return loss_of(loss)


@np.errstate(all="ignore")  # the form refuses what overflows
def loss_form(
    gram: Gram, loss: Loss, y: Vector, t: Vector, cost: Vector, intercept: bool, **options: Any
) -> Form:
    """Return the form of ½‖w‖² + Σ Cᵢ·loss(tᵢ + yᵢf(xᵢ)). The `options` are further fields."""
    side, knot, u, r = np.array(loss.pieces, float).T[:, :, None]
    present, p_error = cost > 0, options.pop("p_error", 0.0)
    if t.any() or not loss.exact or np.ndim(p_error):
        p_error = (
            p_error + addition_error(t, -knot) + EPSILON * abs(knot) * (not loss.exact)
        ).ravel()
    form = Form(
        gram,
        y=(side * y).ravel(),
        p=(side * (t - knot)).ravel(),
        u=np.where(present, u * cost, 0).ravel(),
        ridge=np.where(present, r / cost, 0).ravel(),
        group=np.zeros(len(side) * gram.n, np.intp),
        delta=np.zeros(int(intercept)),
        constant=loss.constant and loss.constant * exact_sum(cost),
        p_error=p_error,
        **options,
    )
    if isinstance(form.loss, HardTube) and np.isfinite(cost).all():
        raise InputError("C times the slope of the loss overflows; lower either of them")
    return form
