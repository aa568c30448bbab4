"""The dual of a standard form, on a factor Φ of its kernel matrix."""

import math
from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from svmopt.base.arrays import EPSILON, Matrix, Rows
from svmopt.base.interrupting import interruptibly
from svmopt.gram import LinearGram
from svmopt.models.model import Formulation
from svmopt.standard.form import Form

_RANK = 8 * EPSILON  # a pivot of a matrix with a unit diagonal that is no larger is rounding


def kernel_dual(form: Form, price: Any = 1) -> Formulation:
    """Maximise −pᵀα − ½ Σ rᵢαᵢ² − ½ Σᵢⱼ αᵢαⱼyᵢyⱼKᵢⱼ, within the box and the equalities.

    The double sum is written ‖v‖² with v = Σ αᵢyᵢΦᵢ, because rounding leaves a real Gram matrix
    slightly indefinite and CVXPY would refuse it. For the L1 penalty it is |v| ≤ `price` instead.
    """
    Phi, n = form.gram.X, form.gram.n
    alpha, v = cp.Variable(len(form.y), name="alpha"), cp.Variable(Phi.shape[1], name="v")
    beta, bounded = cp.multiply(form.y, alpha), np.flatnonzero(np.isfinite(form.u))
    coef = sum(beta[k : k + n] for k in range(0, len(form.y), n))
    balance = [(form.y * (form.group == g)) @ alpha == delta for g, delta in enumerate(form.delta)]
    box = [alpha >= 0] + ([alpha[bounded] <= form.u[bounded]] if len(bounded) else [])
    weights = Phi.T @ coef - v == 0  # its multiplier is w
    ridge = sparse.diags_array(form.ridge).tocsc()
    value = -form.p @ alpha - (
        cp.quad_form(alpha, ridge, assume_PSD=True) / 2 if form.curved else 0
    )
    conjugate, domain = form.penalty.stated_conjugate(v, price)
    value, box = value - conjugate, box + domain
    program = cp.Problem(cp.Maximize(form.unit * value + form.constant), [*balance, *box, weights])
    return Formulation(
        program,
        lambda: (form.net(alpha.value), v.value if form.penalty.w_is_v else weights.dual_value),
    )


def feature_rows(form: Form, seconds: float = math.inf) -> Rows:
    """Return Φ with ΦΦᵀ = K on the present rows, or raise TimeoutError soon after `seconds`."""
    if form.gram.linear:
        return form.gram.linear.features(form.rows)
    K = form.gram.block(form.rows, form.rows)
    return interruptibly(lambda _: _factor(K), len(K) ** 3 / 3, seconds)


def _factor(K: Matrix) -> Matrix:
    """Factor a semidefinite matrix by pivoted Cholesky, stopping where only rounding is left."""
    lengths = np.sqrt(np.where(K.diagonal() > 0, K.diagonal(), 1))
    L, pivots, rank, _ = lapack.dpstrf(K / lengths / lengths[:, None], lower=True, tol=_RANK)
    return np.tril(L)[np.argsort(pivots), : max(rank, 1)] * lengths[:, None]


def on_features(form: Form, Phi: Rows) -> Form:
    """Return the form without its absent rows, and with Φ for the features of the others."""
    own = {name: getattr(form, name)[form.present] for name in ("y", "p", "u", "ridge", "group")}
    return replace(form, gram=LinearGram(Phi, np.zeros(Phi.shape[1])), p_error=0, **own)
