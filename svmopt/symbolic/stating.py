"""State in CVXPY the functions that are more than one of its atoms. Every array has two axes."""

import math
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse
from scipy.linalg import lapack, solve_triangular

from svmopt.base.arrays import dense
from svmopt.base.errors import NotConvexError
from svmopt.checks.convexity import kernel_defect
from svmopt.checks.failures import sentence
from svmopt.gram import gram_of
from svmopt.kernels import Precomputed

_SINGULAR = 1e-12  # an eigenvalue below this share of the greatest is 0 to rounding
_LOW_RANK = 0.5  # the share of its rows up to which a root is smaller than the matrix's triangle


class Context(NamedTuple):
    """What a function is told besides its arguments."""

    shape: tuple[int, int]  # of its value
    constraints: list[Any]  # of the program; one that needs a cone adds it here

    @property
    def axis(self) -> dict[str, int]:
        """CVXPY's argument for a reduction to this shape."""
        return {} if self.shape == (1, 1) else {"axis": int(self.shape[1] == 1)}


def _flat(x: Any) -> Any:
    return cp.vec(x, order="F")


def pick(context: Context, start: float, stop: float, step: float) -> Any:
    """Return some rows of the identity."""
    rows = np.arange(start, stop, step, dtype=int)
    return cp.Constant(sparse.eye_array(context.shape[1], format="csr")[rows])


def reshape(context: Context, x: Any) -> Any:
    """Return the entries in another shape, column by column."""
    return cp.reshape(x, context.shape, "F")


def inner(_: Context, u: Any, x: Any) -> Any:
    """Return ⟨u, x⟩. A constant u is worked out, so that CVXPY sees its sign."""
    return cp.sum(cp.multiply(u.value if u.is_constant() else u, x))


def _each(context: Context, x: Any, reduction: Any) -> Any:
    """Apply a reduction that CVXPY has no `axis` for."""
    lines = [x] if not context.axis else x if context.axis["axis"] else x.T
    return cp.hstack([reduction(_flat(lines[k])) for k in range(math.prod(context.shape))])


def sum_largest(context: Context, x: Any, k: float) -> Any:
    """Return the sum of the k largest entries."""
    return _each(context, x, lambda line: cp.sum_largest(line, k))


def norm(context: Context, x: Any, p: float) -> Any:
    """Return the p-norm of the entries; for p = −1 or −∞, of the singular values."""
    if p < 0:
        return cp.normNuc(x) if p == -1 else cp.sigma_max(x)
    if p in (1, 2, math.inf):
        return cp.norm(x if context.axis else _flat(x), p, **context.axis)
    return _each(context, x, lambda line: cp.pnorm(line, p))


def sum_squares(context: Context, x: Any) -> Any:
    """Return the sum of the squares of all entries, or of each row or column."""
    return cp.sum(cp.square(x), **context.axis) if context.axis else cp.sum_squares(x)


def _above(context: Context, convex: Any) -> Any:
    """Bound a function by a variable, as it has no value where rounding leaves its domain."""
    if convex.is_constant():
        return convex
    context.constraints.append(convex <= (t := cp.Variable()))
    return t


def quad_over_lin(context: Context, x: Any, W: Any) -> Any:
    """Return ‖x‖²/W."""
    return _above(context, cp.quad_over_lin(x, cp.sum(W)))


def rel_entr(context: Context, u: Any, W: Any) -> Any:
    """Return Σ u·log(u/W)."""
    return _above(context, cp.sum(cp.rel_entr(u, W)))


def quad_form(context: Context, x: Any, K: Any, W: Any = None) -> Any:
    """Return tr(xᵀKx), or that over W, for a K that is tested and may be singular."""
    M = K.value if sparse.issparse(K.value) else np.asarray(K.value)
    M, rows = sparse.csr_array(M) if sparse.issparse(M) else M, np.arange(M.shape[0])
    if _is_diagonal(M) and (M.diagonal() >= 0).all():
        root = sparse.diags_array(np.sqrt(M.diagonal()))
    elif defect := kernel_defect(gram_of(Precomputed(), M, rows), rows):
        raise NotConvexError(f"a quadratic's matrix is taken as a kernel's, but {sentence(defect)}")
    elif (thin := _thin_root(M)) is not None:
        root = thin
    elif W is None and x.shape[1] == 1:
        return cp.quad_form(_flat(x), cp.psd_wrap((M + M.T) / 2))
    else:
        values, vectors = np.linalg.eigh(dense(M))
        root = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T
    return cp.sum_squares(root @ x) if W is None else quad_over_lin(context, root @ x, W)


def _thin_root(M: Any) -> Any:
    """Return R with RᵀR = M, by Cholesky with pivots, if M is dense and of low rank.

    Rounding leaves such an M indefinite in most directions, on which Clarabel can fail.
    """
    if sparse.issparse(M):
        return None
    factor, pivots, rank, _ = lapack.dpstrf((M + M.T) / 2)
    return np.triu(factor[:rank])[:, np.argsort(pivots)] if rank <= _LOW_RANK * len(M) else None


def inverse_form(_: Context, x: Any, H: Any) -> Any:
    """Return xᵀH⁻¹x."""
    diagonal = _is_diagonal(H.value)
    values = H.value.diagonal() if diagonal else np.linalg.eigvalsh(dense(H.value))
    if not values.min() > _SINGULAR * abs(values).max():
        raise NotConvexError("the dual assumes that a matrix is positive definite; it is not")
    if diagonal:
        return cp.sum_squares(sparse.diags_array(values**-0.5) @ x)
    L = np.linalg.cholesky(dense(H.value))
    return cp.sum_squares(solve_triangular(L, np.eye(len(L)), lower=True) @ x)


def _is_diagonal(M: Any) -> bool:
    return bool((M != 0).sum() == np.count_nonzero(M.diagonal()))


def perspective(context: Context, u: Any, W: Any, q: float) -> Any:
    """Return u^q·W^(1 − q) for each entry."""
    if W.is_constant() and (dense(W.value) > 0).all():
        return cp.multiply(dense(W.value) ** (1 - q), cp.power(u, q))
    t = cp.Variable(context.shape)
    if not u.is_affine():  # it is |u| or (u)₊, in which the value rises
        context.constraints.append(u <= (u := cp.Variable(context.shape)))
    cone = (t, W, u, 1 / q) if q > 1 else (u, W, t, q) if q > 0 else (t, u, W, 1 / (1 - q))
    context.constraints.append(cp.PowCone3D(*map(_flat, cone[:3]), cone[3]))
    return t


def exp_perspective(context: Context, u: Any, W: Any) -> Any:
    """Return W·exp(u/W) for each entry."""
    t = cp.Variable(context.shape)
    context.constraints.append(cp.ExpCone(_flat(u), _flat(W), _flat(t)))
    return t


def log_det(_: Context, Z: Any) -> Any:
    """Return log det of the symmetric part, without which CVXPY solves but gives no value."""
    return cp.log_det((Z + Z.T) / 2)


def log_det_perspective(context: Context, Z: Any, V: Any) -> Any:
    """Return V·log det(Z/V). The greatest product of such a triangle's diagonal is det Z."""
    n = Z.shape[0]
    U = cp.vec_to_upper_tri(cp.Variable(n * (n + 1) // 2))
    pivots = _flat(cp.diag(U))
    context.constraints.append(cp.bmat([[cp.diag(pivots), U], [U.T, Z]]) >> 0)
    return -rel_entr(context, cp.sum(V) * np.ones(n), pivots)


def outer_over_lin(context: Context, u: Any, W: Any = 1) -> Any:
    """Return a matrix T ⪰ uuᵀ/W, by Schur's complement."""
    T = cp.Variable(context.shape, symmetric=True)
    context.constraints.append(cp.bmat([[T, u], [u.T, cp.sum(W) * np.eye(u.shape[1])]]) >> 0)
    return T
