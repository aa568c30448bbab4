"""SMO on one page: the whole kernel matrix, plain NumPy, and one pair at a time."""

import numpy as np

from svmopt.base.arrays import EPSILON, Matrix, Vector
from svmopt.solution import Step
from svmopt.solvers.run import Answer, Run, checked
from svmopt.standard.form import Form

MAX_STEPS = 200_000


def pair_by_pair(K: Matrix, y: Vector, C: Vector, run: Run) -> Vector:
    """Maximise Σ αᵢ − ½ Σᵢⱼ αᵢαⱼyᵢyⱼKᵢⱼ subject to Σ αᵢyᵢ = 0 and 0 ≤ α ≤ C; return α."""
    alpha = np.zeros(len(y))
    f = np.zeros(len(y))  # fᵢ = Σⱼ αⱼyⱼKᵢⱼ, the decision value without b
    for _ in range(MAX_STEPS):
        # Row i is on its margin if b = yᵢ − fᵢ. By KKT, that is at most b where αᵢyᵢ has room to
        # rise, and at least b where it has room to fall.
        wanted = y - f
        rise, fall = np.where(y > 0, C - alpha, alpha), np.where(y > 0, alpha, C - alpha)
        i = np.argmax(np.where(rise > 0, wanted, -np.inf))
        slope = np.where((fall > 0) & (wanted < wanted[i]), wanted[i] - wanted, 0)
        if slope.max() <= EPSILON * (1 + abs(f[i])):
            break

        # Raising αᵢyᵢ and lowering αⱼyⱼ by t gains t·slope − ½t²·curvature. Take the best j and t.
        curvature = np.maximum(K[i, i] + K.diagonal() - 2 * K[i], np.finfo(float).tiny)
        j = np.argmax(slope * (slope / curvature))
        t = min(slope[j] / curvature[j], rise[i], fall[j])
        alpha[i] = np.clip(alpha[i] + y[i] * t, 0, C[i])
        alpha[j] = np.clip(alpha[j] - y[j] * t, 0, C[j])
        f += t * (K[i] - K[j])

        half_w_squared = (alpha * y) @ f / 2
        margins = y * (f + (y[i] - f[i] + y[j] - f[j]) / 2)  # b from the pair
        if np.isfinite(C).all():
            primal = half_w_squared + C @ np.maximum(1 - margins, 0)
        else:
            primal = half_w_squared / margins.min() ** 2 if margins.min() > 0 else np.inf
        dual = alpha.sum() - half_w_squared
        run.record(primal, dual, (int(i), int(j)))
        on_margin = np.isfinite(C).all() or margins.min() >= 1 - run.tol / 2
        if (primal - dual <= run.tol / 2 * dual and on_margin) or run.expired():
            break
    return alpha


def textbook_smo(form: Form, run: Run) -> Answer:
    """Run `pair_by_pair` on a classifier's standard form."""
    rows, alpha = form.rows, np.zeros_like(form.u)
    alpha[rows] = pair_by_pair(form.gram.block(rows, rows), form.y[rows], form.u[rows], run)
    for k, (primal, dual, pair) in enumerate(run.history):  # back to the caller's row numbers
        run.history[k] = Step(primal, dual, pair and (int(rows[pair[0]]), int(rows[pair[1]])))
    features = form.gram.linear
    w = features.combine(*form.expansion(alpha)) if features else None
    return checked(form, form.completed(alpha, w), run)
