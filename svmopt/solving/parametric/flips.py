"""Where along a path each prediction changes. Between two corners, f(x) is linear in C."""

from typing import Any, NamedTuple

import numpy as np

from svmopt.base.arrays import Rows, Vector
from svmopt.base.errors import InputError
from svmopt.base.inputs import as_targets, one_per
from svmopt.problem import Problem, new_rows
from svmopt.solving.parametric.path import Path
from svmopt.solving.parametric.sweep import scores_of, sweep_corners

_TOGETHER = 1e-11  # of C: flips this near are one, which rounding has split


class Judged(NamedTuple):
    """Rows on which a path's error is measured."""

    X: Rows
    y: Vector  # signs, or targets
    weights: Vector


def judged_rows(problem: Problem, X: Any, y: Any) -> Judged:
    """Return the rows given, or else the problem's own."""
    if X is None and y is None:
        return Judged(problem.X, problem.y, problem.sample_weight)
    if X is None or y is None:
        raise InputError("give both X and y, or neither for the training rows")
    rows = new_rows(problem, X)
    ones = np.ones(rows.shape[0])
    if problem.classes is None:
        return Judged(rows, as_targets(y, len(ones)), ones)
    sign = dict(zip(problem.classes.tolist(), (-1.0, 1.0), strict=True))
    labels = one_per("y", np.asarray(y), len(ones), "row").tolist()
    for label in (label for label in labels if label not in sign):
        raise InputError(f"y holds {label!r}, but the problem's classes are {list(sign)}")
    return Judged(rows, np.array([sign[label] for label in labels]), ones)


@np.errstate(all="ignore")
def flips_of(path: Path, rows: Judged) -> tuple[Vector, Vector]:
    """Return the values of C at which a prediction flips, and the wrong rows' weight between."""
    C, changes, first = _crossings(path, rows)
    order = np.argsort(C, kind="stable")
    C, errors = C[order], first + np.append(0, np.cumsum(changes[order]))
    start = np.searchsorted(C, path.C[0] * (1 + _TOGETHER), "right")
    end = max(start, np.searchsorted(C, path.C[1] * (1 - _TOGETHER)))
    C, errors = C[start:end], errors[start : end + 1]
    is_last = np.append(C[1:], np.inf)[: len(C)] > C * (1 + _TOGETHER)
    return C[is_last], errors[np.append(True, is_last)]


def _crossings(path: Path, rows: Judged) -> tuple[Vector, Vector, float]:
    """Return each C at which an f crosses 0, the change in the error, and the error at first."""
    crossings, changes = [], []
    C, f, first = np.empty(0), np.empty((0, len(rows.y))), None
    for batch in sweep_corners(path):
        C = np.append(C[-1:], batch.C)
        f = np.vstack([f[-1:], scores_of(path.problem, batch, rows.X) + batch.b[:, None]])
        wrong = ((f > 0) != (rows.y > 0)) & (rows.weights > 0)
        first = float(wrong[0] @ rows.weights) if first is None else first
        k, i = np.nonzero(wrong[1:] != wrong[:-1])
        crossings.append(C[k] + (C[k + 1] - C[k]) * (f[k, i] / (f[k, i] - f[k + 1, i])))
        changes.append(np.where(wrong[k, i], -1, 1) * rows.weights[i])
    return np.concatenate(crossings), np.concatenate(changes), first or 0.0
