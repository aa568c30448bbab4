"""Newton's step under the L1 penalty: a lasso, on the features that are or should be in use.

Coordinate descent finds the signs, as in Yuan, Ho and Lin (JMLR 13, 2012). Where it is slow, a
linear system gives the least point that has those signs.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve, cholesky
from scipy.sparse.linalg import LinearOperator, cg

from svmopt.base.arrays import SMALLEST, Index, Vector
from svmopt.base.compiling import cached_njit
from svmopt.gram import LinearGram
from svmopt.gram.weighted import weighted_gram
from svmopt.solvers.primal.moments import hessian
from svmopt.solvers.run import Run

_FIRST_FEATURES = 100  # may enter at once; later, as many as are in use
_FALL = 0.03  # of the worst violation: Newton's model is not worth solving more closely
_SWEEPS, _ROUNDS = 20, 4  # sweeps before a linear system is tried, and how often that is done
_SWEPT = 10**8  # entries that one compiled call may visit, so that Ctrl-C is soon heard
_FACTORED = 1000  # features, up to which a Hessian is formed and factored
_GRADIENTS = 200  # conjugate ones, which stand in for a factor beyond that
_DROPS = 20  # systems solved in a row, each with fewer features than the last
_HALVINGS = 8  # of a step that changes signs, before it is cut at the first change


class Lasso(NamedTuple):
    """Minimise slope·δ + ½‖Bδ‖² + ½ Σ dampingⱼδⱼ² + Σ priceⱼ|xⱼ| over x = start + δ."""

    B: Any  # a CSC array
    slope: Vector
    damping: Vector
    price: Vector
    start: Vector


def lasso_step(
    gram: LinearGram,
    x: Vector,
    slope: Vector,
    curvature: Vector,
    damping: Vector,
    run: Run,
) -> Vector:
    """Return the step from x, which is w and then any b, given the loss's slope and curvature."""
    features = _working_set(x[: gram.d], slope[: gram.d])
    chosen = np.append(features, np.arange(gram.d, len(x)))
    narrow = LinearGram(gram.X[:, features], gram.centre[features])
    B, damping = _root(narrow, curvature, damping[chosen])
    lasso = Lasso(B, slope[chosen], damping, 1.0 * (chosen < gram.d), x[chosen])
    step = np.zeros(len(x))
    step[chosen] = _solve(lasso, run) - lasso.start
    return step


def _working_set(w: Vector, slope: Vector) -> Index:
    """Return the features in use and those whose slope most exceeds 1, or else the steepest."""
    steep = abs(slope) >= min(1, abs(slope).max())
    used, wanted = np.flatnonzero(w), np.flatnonzero((w == 0) & steep)
    best = wanted[np.argsort(-abs(slope[wanted]))[: max(_FIRST_FEATURES, len(used))]]
    return np.union1d(used, best)


def _root(gram: LinearGram, curvature: Vector, damping: Vector) -> tuple[Any, Vector]:
    """Return a B with few entries, and a damping, for which BᵀB + diag is the damped Hessian."""
    rows, k = np.flatnonzero(curvature), len(damping)
    entries = len(rows) * (gram.features().nnz / gram.n if gram.is_sparse else gram.d)
    if k <= _FACTORED and k * k < entries:
        H = hessian(gram, curvature)[:k, :k] + np.diag(damping)
        return sparse.csc_array(cholesky(H, check_finite=False)), 0 * damping
    ones = sparse.csc_array(np.ones((len(rows), k - gram.d)))
    B = sparse.hstack([sparse.csc_array(gram.features(rows)), ones], format="csc")
    B.data *= np.sqrt(curvature[rows])[B.indices]
    return B, damping


def _solve(lasso: Lasso, run: Run) -> Vector:
    B, x = lasso.B, lasso.start.copy()
    diagonal = np.maximum(B.power(2).sum(axis=0) + lasso.damping, SMALLEST)
    columns = B.data, B.indices, B.indptr, diagonal, *lasso[1:]
    pull = np.where(x, abs(lasso.slope + lasso.price * np.sign(x)), abs(lasso.slope) - lasso.price)
    enough, sweeps = _FALL * pull.max(initial=0), min(_SWEEPS, _SWEPT // (B.nnz + 1) + 1)
    for _ in range(_ROUNDS):
        if _sweep(columns, x, B @ (x - lasso.start), sweeps, enough) or run.expired():
            break
        _keep_signs(lasso, x, diagonal, run)
    return x


def _keep_signs(lasso: Lasso, x: Vector, diagonal: Vector, run: Run) -> None:
    """Move x to the least point with its signs, dropping each entry that reaches 0 on the way."""
    used = np.flatnonzero((x != 0) | (lasso.price == 0))
    B, damping, price = lasso.B[:, used], lasso.damping[used], lasso.price[used]
    moved, z = x - lasso.start, x[used]
    slope = (lasso.slope + lasso.damping * moved)[used] + (lasso.B @ moved) @ B + price * np.sign(z)
    if factored := len(used) <= _FACTORED:
        H: Any = weighted_gram(B, np.ones(B.shape[0])) + np.diag(damping)
    else:
        H = LinearOperator((len(used),) * 2, lambda d: B.T @ (B @ d) + damping * d, dtype=float)
    for _ in range(_DROPS if factored else 1):
        if factored:
            free, d = (z != 0) | (price == 0), np.zeros(len(z))
            factor = cho_factor(H[np.ix_(free, free)], check_finite=False)
            d[free] = cho_solve(factor, -slope[free], check_finite=False)
        else:
            scaling = sparse.diags_array(1 / diagonal[used])
            d = cg(H, -slope, rtol=_FALL**2, maxiter=_GRADIENTS, M=scaling)[0]
        room = np.where(price * z * d < 0, -z / d, np.inf)  # the share of d at which zⱼ is 0
        first = min(room.min(initial=1), 1)
        for t in [*(t for t in 0.5 ** np.arange(_HALVINGS) if t > first), first]:
            step = np.where(room <= t, -z, t * d)
            change = H @ step
            if step @ (slope + change / 2) < 0:
                break
        z, slope = z + step, slope + change
        if first == 1 or run.expired():
            break
    x[used] = z


@cached_njit(nogil=True, _nrt=False, error_model="numpy", fastmath={"reassoc", "contract"})
def _sweep(columns: Any, x: Vector, image: Vector, sweeps: int, enough: float) -> bool:
    """Minimise in each xⱼ in turn, keeping `image` at Bδ; say if the violations fell `enough`."""
    values, rows, starts, diagonal, slope, damping, price, start = columns
    for _ in range(sweeps):
        worst = 0.0
        for j in range(len(x)):
            first, last = np.uint64(starts[j]), np.uint64(starts[j + 1])
            g = slope[j] + damping[j] * (x[j] - start[j])
            for k in range(first, last):
                g += values[k] * image[np.uint64(rows[k])]
            low, high = x[j] - (g + price[j]) / diagonal[j], x[j] - (g - price[j]) / diagonal[j]
            new = min(max(low, 0.0), high)  # soft thresholding
            step, x[j] = new - x[j], new
            if step:
                worst = max(worst, abs(step) * diagonal[j])
                for k in range(first, last):
                    image[np.uint64(rows[k])] += step * values[k]
        if worst <= enough:
            return True
    return False
