"""What Newton's method does differently under each penalty: its step and its gap.

A point x holds w, and then any b, for the centred rows.
"""

import numpy as np
from scipy.linalg.lapack import dposv

from svmopt.base.arrays import SMALLEST, Vector
from svmopt.gram import LinearGram
from svmopt.solvers.primal.lasso import lasso_step
from svmopt.solvers.primal.moments import hessian
from svmopt.solvers.run import Run

# Under ‖w‖₁ the Hessian can be singular, so a share of its greatest possible diagonal is added.
_DAMPING, _LEAST_DAMPING = 1e-4, 1e-13
_EASING = 5  # times less damping after a full step


class RidgeSteps:
    """Under ½‖w‖², a step solves one linear system."""

    def __init__(self, gram: LinearGram, most_curvature: Vector, run: Run) -> None:
        self.gram, self.one_row = gram, most_curvature.max()
        self.penalised = np.append(np.ones(gram.d), 0)  # w, and not b

    @staticmethod
    def work(gram: LinearGram) -> float:
        """Return about how many multiplications a step leaves to BLAS."""
        return 0 if gram.is_sparse else gram.n * gram.d**2 / 2

    def step(self, x: Vector, slope: Vector, curvature: Vector) -> Vector:
        """Return Newton's step. Where no loss is curved, b has the curvature of one row."""
        H, size = hessian(self.gram, curvature), len(x)
        H[-1, -1] = H[-1, -1] or self.one_row
        H.flat[:: len(H) + 1] += self.penalised
        _, step, singular = dposv(H[:size, :size], -slope - self.penalised[:size] * x)
        return 0 * x if singular else step

    def taken(self, t: float) -> None:
        """Note what share of the step was taken."""

    @staticmethod
    def gap(w: Vector, v: Vector, primal: float, linear: float, squares: float) -> float:
        """Return P − D, where each α is its loss's slope: ½‖w − v‖²."""
        return float((w - v) @ (w - v)) / 2


class LassoSteps:
    """Under ‖w‖₁, a step solves a damped lasso."""

    def __init__(self, gram: LinearGram, most_curvature: Vector, run: Run) -> None:
        by_row = most_curvature.reshape(-1, gram.n).sum(axis=0)
        self.diagonal = np.maximum(np.append(gram.column_squares(by_row), by_row.sum()), SMALLEST)
        self.gram, self.run, self.damping = gram, run, _DAMPING

    @staticmethod
    def work(gram: LinearGram) -> float:
        """Return about how many multiplications a step leaves to BLAS."""
        return 0

    def step(self, x: Vector, slope: Vector, curvature: Vector) -> Vector:
        """Return the proximal Newton step."""
        ridge = self.damping * self.diagonal[: len(x)]
        return lasso_step(self.gram, x, slope, curvature, ridge, self.run)

    def taken(self, t: float) -> None:
        """Damp less after a full step, and more after a short one."""
        self.damping = max(self.damping / (_EASING if t == 1 else t), _LEAST_DAMPING)

    @staticmethod
    def gap(w: Vector, v: Vector, primal: float, linear: float, squares: float) -> float:
        """Return P − D, with α shrunk until ‖v‖∞ ≤ 1. D is −`linear` − `squares` before that."""
        share = 1 / max(1, abs(v).max())
        return abs(float(primal + share * linear + share**2 * squares))
