"""The L1-penalised classifier, which has no standard form and is solved in CVXPY."""

from functools import partial

import cvxpy as cp
import numpy as np
from scipy import sparse

from svmopt.base.arrays import Rows, Vector
from svmopt.base.errors import InputError
from svmopt.formulations.calling import program_work, solved
from svmopt.formulations.formulation import Formulation
from svmopt.gram import LinearGram
from svmopt.solvers.run import Answer, Run, better, checked
from svmopt.solving.methods import MAX_CVXPY_ENTRIES
from svmopt.standard.form import Form


def l1_primal(
    X: Rows, y: Vector, C: Vector, price: Vector, *, squared: bool, intercept: bool
) -> Formulation:
    """Minimise Σ priceⱼ|wⱼ| + Σ Cᵢξᵢ, or ξᵢ², subject to yᵢ(w·xᵢ + b) ≥ 1 − ξᵢ and ξ ≥ 0."""
    w, b, xi = (
        cp.Variable(X.shape[1]),
        cp.Variable() if intercept else cp.Constant(0),
        cp.Variable(len(y)),
    )
    margin = cp.multiply(y, X @ w + b) >= 1 - xi
    if np.isinf(C).any():
        loss, signs = 0, [xi == 0]
    else:
        loss, signs = (C @ cp.square(xi), []) if squared else (C @ xi, [xi >= 0])
    program = cp.Problem(cp.Minimize(price @ cp.abs(w) + loss), [margin, *signs])
    return Formulation(program, lambda: (margin.dual_value, b.value, w.value))


def solve_l1(form: Form, run: Run) -> Answer:
    """Solve in units where each column reaches 1, and return a w with exact zeros."""
    gram, rows = form.gram, np.flatnonzero(form.present)
    assert isinstance(gram, LinearGram)
    if (entries := gram.X.size) > MAX_CVXPY_ENTRIES:
        raise InputError(
            f'penalty="l1" takes up to {MAX_CVXPY_ENTRIES:,} entries of X, not {entries:,}'
        )

    def judged(alpha: Vector, w: Vector) -> Answer:
        return checked(form, form.completed(alpha, w, form.scores(alpha, w)), run.tol)

    reach = gram.reach(rows)
    used, unit = (
        np.flatnonzero(reach) if reach.any() else np.arange(1),
        np.where(reach > 0, reach, 1),
    )
    X = gram.features(rows)[:, used] @ sparse.diags_array(1 / unit[used])
    best = judged(np.zeros_like(form.u), np.zeros(gram.d))
    cost = 1 / unit[used].max() if form.hard else form.u.max()
    for size in dict.fromkeys([min(cost, 1.0), cost]):  # the objective's unit
        build = partial(
            l1_primal,
            X,
            form.y[rows],
            form.u[rows] / size,
            1 / unit[used] / size,
            squared=form.squared,
            intercept=bool(len(form.delta)),
        )
        if best.ok or (numbers := solved(build, "CLARABEL", run, program_work(X))) is None:
            continue
        multipliers, _, scaled = numbers
        alpha, w = np.zeros_like(form.u), np.zeros(gram.d)
        alpha[rows], w[used] = np.clip(multipliers * size, 0, form.upper[rows]), scaled / unit[used]
        # An interior point leaves a tiny wⱼ where |vⱼ| < 1 says that wⱼ is 0.
        slack = 1 - abs(gram.combine(*form.expansion(alpha)))
        for candidate in (0 * w, np.where(abs(w) * unit > slack, w, 0), w):
            best = best if best.ok else better(judged(alpha, candidate), best)
    return best
