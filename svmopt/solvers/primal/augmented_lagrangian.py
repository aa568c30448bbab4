"""Losses with kinks, such as the hinge, as a sequence of smooth ones.

This is the augmented Lagrangian method: D less ½ Σ sᵢ(αᵢ − α̂ᵢ)², with α̂ the last multipliers, is a
standard form whose r is greater by s. On a linear program it ends after finitely many rounds.
"""

from dataclasses import replace
from itertools import islice

import numpy as np

from svmopt.base.threads import blas_for
from svmopt.solvers.final import is_final
from svmopt.solvers.primal.newton import descent, first_point, step_work
from svmopt.solvers.run import Answer, Run, better, checked
from svmopt.solvers.stall import Stall
from svmopt.standard.form import Form

_WIDEST, _NARROWEST = 1.0, 1e-4  # margins over which a kink is rounded; less magnifies rounding
_NARROWING = 3  # times, in each round
_ROUNDS, _STEPS = 60, 50  # the second is Newton's, in a round
_PATIENCE = 8  # rounds without headway that make a stall
_INSIDE = 0.01  # of the last gap: how closely a round is solved


def augmented_lagrangian(form: Form, run: Run) -> Answer:
    """Solve a linear form with a soft margin and up to one group, or return the best point."""
    kinked = form.present & (form.ridge == 0)
    softness = np.divide(1, form.u, out=np.zeros_like(form.u), where=kinked)
    x, alpha, width = None, np.zeros_like(form.u), _WIDEST
    best, stall, gap = None, Stall(), 1.0
    inner = replace(run, aim=None)  # each round's p holds the aim
    for _ in range(_ROUNDS):
        s = width * softness
        smooth = replace(form, p=run.goal(form) - s * alpha, ridge=form.ridge + s)
        with blas_for(step_work(form)):
            x = first_point(smooth, inner) if x is None else x
            for now in islice(descent(smooth, x, inner), _STEPS):
                if now.error <= _INSIDE * gap or run.expired():
                    break
        x, alpha, width = now.x, now.alpha, max(width / _NARROWING, _NARROWEST)
        answer = checked(form, now.point(form), run)
        assert answer.certificate is not None
        best, gap = better(answer, best), min(gap, answer.shortfall)
        run.record(answer.certificate.primal, answer.certificate.dual)
        if is_final(best) or run.expired() or stall.after(_PATIENCE, answer.shortfall):
            break
    assert best is not None
    return best
