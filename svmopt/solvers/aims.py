"""What a solver aims at, in place of the form's own p. The checker knows the true p alone."""

from typing import TypeAlias

import numpy as np

from svmopt.base.arrays import Vector
from svmopt.solvers.run import Answer, Run
from svmopt.standard.form import Form
from svmopt.standard.losses import HardMargin, HardTube, SoftMargin

Aim: TypeAlias = Vector | None  # None is the true p

_OUTLYING = 1e3  # times the reach of an answer: up to here a target costs the solvers few digits
_LARGE_C = 0.1  # with α below this share of C, a short margin costs far more than a long one
_ROUNDED = 1e-6  # a margin that is off by more is not a matter of rounding
_TUBE_CLEARANCE = 8  # times the error, as a row that is left outside a hard tube costs the bound


def without_outliers(form: Form, far: float) -> Aim:
    """Return a p whose outlying targets are as near as they can be without changing the optimum.

    No answer moves a score beyond the form's reach; a loss `far` past that is on its last piece.
    """
    if far == np.inf:
        return None
    edge = far + form.reach + np.max(form.ridge * form.u)
    return np.clip(form.p, -edge, edge) if abs(form.p).max() > _OUTLYING * edge else None


def safer(form: Form, run: Run, answer: Answer) -> Aim:
    """Return a p that keeps the rows clear of their margins, if rounding has left them short."""
    clearance = answer.at and _CLEARANCES[type(form.loss)](form, answer)
    return None if clearance is None else run.goal(form) - clearance


def _beyond_the_margin(form: Form, answer: Answer) -> float | None:
    """Return what puts the free rows just beyond their margins, if a large C calls for it."""
    alpha, at = answer.point.alpha, answer.at
    free = (alpha > 0) & (alpha < _LARGE_C * form.u) & (form.ridge == 0)
    if at is None or not free.any():
        return None
    clearance = 2 * (abs(at.margins + form.p) + at.errors + form.p_error)[free].max()
    return clearance if clearance < _ROUNDED * abs(at.margins[free]).max() else None


def _inside_the_tube(form: Form, answer: Answer) -> float | None:
    """Return what narrows a hard tube by more than the answer's error."""
    alpha, at = answer.point.alpha, answer.at
    if at is None or not alpha.any():
        return None
    slack, allowance = at.margins + form.p, (at.errors + form.p_error)[alpha > 0].max()
    # Weighted, as the interior point leaves a tiny α on rows that are far inside.
    error = max(-slack[form.present].min(), alpha @ np.where(alpha, abs(slack), 0) / alpha.sum())
    clearance = _TUBE_CLEARANCE * (error + allowance)
    epsilon = form.p.reshape(2, -1).mean(axis=0)[form.rows].min()
    return clearance if clearance < epsilon else None


_CLEARANCES = {
    SoftMargin: _beyond_the_margin,
    HardTube: _inside_the_tube,
    HardMargin: lambda *_: None,  # scaling (w, b) mends any shortfall
}
