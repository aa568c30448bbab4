"""Condition a formulation, run it, and keep the attempt that the checker likes best."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from svmopt.base.arrays import EPSILON, Index, Matrix, Rows, Vector, squared_norms
from svmopt.base.interrupting import interruptibly
from svmopt.formulations.calling import installed, program_work, solved
from svmopt.formulations.formulation import Formulation
from svmopt.formulations.hard_primal import hard_primal
from svmopt.formulations.kernel_dual import kernel_dual
from svmopt.formulations.soft_primal import soft_primal
from svmopt.gram import LinearGram
from svmopt.solution import Step
from svmopt.solvers.run import Answer, Run, better, checked
from svmopt.standard.form import Form, Point

FORMULATIONS: dict[str, Callable[[Rows, Vector, Vector], Formulation]] = {
    "hard-primal": lambda X, y, _: hard_primal(X, y),
    "soft-primal": soft_primal,
    "dual": kernel_dual,
}

_CAPS = (1e2, 1e5, 1e8)  # on C·r², past which Clarabel may call a bounded problem unbounded
_NARROW = (1e-3, 1e-6, 1e-9)  # margins, over the radius, that are tried as the unit of length


def feature_rows(form: Form, rows: Index) -> Rows:
    """Return Φ with ΦΦᵀ = K on the given rows."""
    if isinstance(form.gram, LinearGram):
        return form.gram.features(rows)
    K = form.gram.block(rows, rows)
    return interruptibly(lambda _: _factor(K), len(K) ** 3 / 3)


def _factor(K: Matrix) -> Matrix:
    """Factor a semidefinite matrix by pivoted Cholesky, stopping where only rounding is left."""
    lengths = np.sqrt(np.where(K.diagonal() > 0, K.diagonal(), 1))
    L, pivots, rank, _ = lapack.dpstrf(K / lengths / lengths[:, None], lower=True, tol=8 * EPSILON)
    return np.tril(L)[np.argsort(pivots), : max(rank, 1)] * lengths[:, None]


def run_formulation(form: Form, run: Run, method: str, solver: str | None) -> Answer:
    """Solve with CVXPY, in other units if need be: X/r with C·r² is the same problem."""
    solver = installed(solver or "CLARABEL")
    rows = np.flatnonzero(form.present)
    Phi, y, C = feature_rows(form, rows), form.y[rows], form.u[rows]
    columns = np.unique(np.append(Phi.indices, 0)) if sparse.issparse(Phi) else slice(None)
    Phi, centre = Phi[:, columns], np.zeros(1)
    if not isinstance(form.gram, LinearGram):  # a linear Gram is centred already
        centre = Phi.mean(axis=0)
        Phi = Phi - centre

    def attempt(r: float, cap: float) -> Point | None:
        with np.errstate(all="ignore"):  # units that overflow leave no answer
            build = partial(FORMULATIONS[method], Phi / r, y, np.minimum(C * r * r, cap))
        if (numbers := solved(build, solver, run, program_work(Phi))) is None:
            return None
        multipliers, b, v = numbers
        alpha, v = np.zeros_like(form.u), v / r
        alpha[rows] = np.clip(multipliers / r / r, 0, C)
        if not isinstance(form.gram, LinearGram):
            return form.completed(alpha, None, form.scores(alpha, None))
        w = np.zeros(form.gram.d)
        w[columns] = v
        return Point(alpha, np.array([b - form.offset(w)]), w)

    w = np.zeros(form.gram.d) if isinstance(form.gram, LinearGram) else None
    best = checked(form, form.completed(np.zeros_like(form.u), w, np.zeros_like(form.u)), run.tol)
    for r, cap in _conditionings(math.sqrt(np.mean(squared_norms(Phi))) or 1.0, C.max()):
        point = attempt(r, cap)
        if point is not None:
            best = better(checked(form, point, run.tol), best)
            assert best.certificate is not None
            run.record(Step(best.certificate.primal, best.certificate.dual))
        if best.ok or run.expired():
            break
    return best


def _conditionings(radius: float, C: float) -> list[tuple[float, float]]:
    """Return the units of length r to try, each with a cap on C·r², the likeliest first."""
    unit_cost = 1 / math.sqrt(C)  # the r that makes C·r² = 1
    units = [max(radius, unit_cost), unit_cost]
    narrow = [radius * share for share in _NARROW if radius * share > unit_cost]
    capped = [(radius, cap) for cap in _CAPS if cap < C * radius**2 < math.inf]
    uncapped = [(r, math.inf) for r in dict.fromkeys(units + narrow) if r > 0]
    return uncapped + capped + [(r, _CAPS[1]) for r in narrow if math.isfinite(C)]
