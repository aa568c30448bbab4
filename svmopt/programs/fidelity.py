"""Test CVXPY's reduction against the user's own expressions, at a few points.

At any point of the domain, the best choice of the added columns must give the objective and every
constraint the values that the user's expressions have. Each atom is at its best when its added
columns are tight, so one choice serves them all.
"""

from collections.abc import Callable

import cvxpy as cp
import numpy as np
from scipy import sparse

from svmopt.base.arrays import PAIRWISE, Vector
from svmopt.base.errors import InputError
from svmopt.programs.cones import among
from svmopt.programs.conic import Conic, equilibration, largest_at, rescaled, row_of_each, solved
from svmopt.programs.expressions import Values, short
from svmopt.programs.layout import Reduction
from svmopt.programs.refusals import name_of

_ACCURACY = 1e-6  # of the solve that makes the added columns tight
_FINER = 1e-10  # for a second look: beside a large objective, that solve leaves small columns loose
_DIFFERENT = 1e-3  # of the terms: far above that accuracy, even at the steep edge of a domain
_DIFFERENT_IF_EXPLICIT = 1e-9  # where nothing is solved, and just the order of the sums differs
_PULL = 10.0  # towards the random point, against slopes of about 1
_REPEATED = 0.1  # a difference is real if a solve in other units finds it again this closely


@np.errstate(all="ignore")
def refuse_unfaithful(program: cp.Problem, reduction: Reduction) -> None:
    """Refuse a reduction that differs from the program at a random point, or at its negative."""
    data = reduction.conic
    slopes = np.concatenate([data.A.data, data.c, abs(data.P.diagonal()) ** 0.5])
    every = np.arange(len(data.c))
    units = 1 / largest_at(abs(slopes), np.concatenate([data.A.indices, every, every]), len(every))
    complete = _completion(reduction, units)
    target = units * np.random.default_rng(0).uniform(-2, 2, len(units))
    for point in (target, -target):
        found = _differences(program, reduction, x := complete(point, rescale=False), units)
        if np.isposinf(x).all() and np.isposinf(complete(point, rescale=True)).all():
            raise InputError(
                "CVXPY's reduction is unbounded at a test point where the program is not, so "
                "nothing can rest on it; state the program with other atoms"
            )
        if not found.any():
            continue
        finer = complete(point, rescale=False, accuracy=_FINER)
        if np.isfinite(finer).all() and not _differences(program, reduction, finer, units).any():
            continue
        again = _differences(program, reduction, complete(point, rescale=True), units)
        for k in np.flatnonzero(abs(found - again) < _REPEATED * abs(found))[:1]:
            parts = (name_of(program, c) for c, at in reduction.constraints if k in at.rows)
            part = next(parts, f"the objective ({short(program.objective)})")
            raise InputError(
                f"CVXPY's reduction of {part} differs from the expression itself, by "
                f"{abs(found[k]):.3g} at a test point, so nothing can rest on it; state that part "
                "with other atoms"
            )


def _differences(program: cp.Problem, reduction: Reduction, x: Vector, units: Vector) -> Vector:
    """Return how far each row, and last the objective, is off; 0 where that is not significant."""
    data, values = reduction.conic, Values(program, reduction.point(x))
    theirs = np.append(reduction.slacks(values), reduction.sign * values(program.objective.expr))
    ours = np.append(data.b - data.A @ x, x @ (data.P @ x) / 2 + data.c @ x + reduction.constant)
    size = np.maximum(abs(x), units)
    terms = np.append(abs(data.A) @ size, size @ (abs(data.P) @ size) + abs(data.c) @ size)
    allowed = (_DIFFERENT_IF_EXPLICIT if reduction.is_explicit else _DIFFERENT) * terms
    allowed += PAIRWISE * abs(np.append(data.b, reduction.constant))
    compared = np.append(reduction.stated, True) & (
        values.outside[0] <= _ACCURACY * units.min(initial=1)
    )
    if (compared & (abs(theirs - ours) > allowed)).any():  # the user's own sums may cancel
        allowed += np.append(
            reduction.slack_rounding(values), values.rounding(program.objective.expr)
        )
    return np.where(compared & (abs(theirs - ours) > allowed), theirs - ours, 0)


def _completion(reduction: Reduction, units: Vector) -> Callable[..., Vector]:
    """Return the map from a target to a point of the domain near it, with the best added columns.

    Unless equations give them, it minimises the objective less the slacks, each in its own units,
    with a pull towards the target. The point is ∞ if that is unbounded, and NaN if it fails.
    """
    if reduction.is_explicit:
        return lambda target, **_: reduction.completed(target)
    data, added, stated = reduction.conic, reduction.added, reduction.stated
    P, c, A = rescaled(data.P, added, added), added * data.c, data.A
    weight = 1 / (max(abs(c * units).max(), (P.diagonal() * units**2).max()) or 1)
    rows = largest_at(abs(A.data) * (added * units)[A.indices], row_of_each(A), len(stated))
    c, pull = weight * c + added * ((stated / rows) @ A), np.where(added, 0, _PULL / units**2)
    P = sparse.csr_array(weight * P + sparse.diags_array(pull))
    A, b, cones = A[~stated], data.b[~stated], among(data.cones, ~stated)
    # With no domain to keep to, the user's columns can be held, which spares a factor of theirs.
    is_polyhedral = {cone.kind for cone in set(cones)} <= {"zero", "nonneg"}
    held = ~added & (is_polyhedral and reduction.defining[~stated].all())
    moving = rescaled(A, np.ones(len(b)), ~held)
    moving.eliminate_zeros()

    def complete(target: Vector, rescale: bool, accuracy: float = _ACCURACY) -> Vector:
        tightening = Conic(P, c - pull * target, moving, b - A @ (held * target), cones)
        found = solved(tightening, accuracy, scales=equilibration(tightening) if rescale else None)
        failed = np.inf if found.status == "DualInfeasible" else np.nan
        x = np.where(held, target, found.x)
        return x if found.status == "Solved" else np.full(len(target), failed)

    return complete
