"""An interior point for a variant's dual on few features. It tells SMO who sits at a bound.

    minimise  ½‖Ψᵀβ‖² + ½ Σ rᵢβᵢ² − targetsᵀβ,   with bounds on β, and equations

by Mehrotra's predictor and corrector. Each step solves a system with a row for each feature and
each long equation. The short groups, of which there may be one for each row, are solved in closed
form.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from svmopt.base.arrays import EPSILON, Index, Matrix, Rows, Vector, dense, lower_median
from svmopt.base.threads import blas_for
from svmopt.gram.weighted import weighted_gram
from svmopt.solvers.run import Run
from svmopt.solvers.smo.general import General, Iterate

_LONG = 256  # members, past which a group is an equation like any other
_FULL = 0.25  # the share of entries that are not 0, from which a dense product is faster
_MOST_STEPS, _GAP = 100, 1e-10  # at that gap, a β is far nearer its bound than a free one is
_TO_EDGE = 0.995  # of the longest step that stays inside
_FREE_CURVATURE = 1e-9  # in the units of the start: it keeps a β with no bound from being singular
_RIDGE = 100 * EPSILON  # of the system's diagonal, as equations may repeat each other


def interior_start(dual: General, Psi: Rows, run: Run) -> Iterate | None:
    """Return a point near the optimum, with each β on its bound if that is where it belongs."""
    with blas_for(Psi.shape[1] ** 3 / 3):
        return _interior_start(dual, Psi, run)


def _interior_start(dual: General, Psi: Rows, run: Run) -> Iterate | None:
    signed, m = dual.signed, len(dual.least)
    is_fixed = np.append((dual.least == dual.most)[:-1], True)  # the last takes up no sum here
    sizes = np.bincount(signed.group)[:-1]
    members = sparse.csr_array((np.ones(m), (signed.group, np.arange(m))))[:-1]
    E, short = sparse.vstack([dual.E, members[sizes > _LONG]], "csr"), members[sizes <= _LONG]
    e = np.append(dual.e, np.zeros(E.shape[0] - len(dual.e)))
    system = _System(Psi, E, short)

    # Each finite bound has a slack s = side·(β − bound) and a multiplier z, both positive.
    ends = np.array([dual.least, dual.most])
    which, owner = np.nonzero(np.isfinite(ends) & ~is_fixed)
    side, bound = 1.0 - 2 * which, ends[which, owner]
    unit, widths = dual.unit, (signed.upper - signed.lower)[~is_fixed]
    reach = lower_median(widths[np.isfinite(widths) & (widths > 0)]) or unit / dual.curvature
    beta = np.zeros(m)
    beta[owner] = bound + side * np.minimum(ends[1] - ends[0], reach)[owner] / 2
    s, pull = side * (beta[owner] - bound), (signed.targets - Psi @ (beta @ Psi))[owner]
    z = np.maximum(-side * pull, 0) + abs(pull).sum() / max(len(s), 1) + unit
    prices, intercepts = np.zeros(len(e)), np.zeros(short.shape[0])
    best, least_error = None, np.inf

    for _ in range(_MOST_STEPS):
        v = beta @ Psi
        gradient = signed.targets - Psi @ v - signed.ridge * beta + prices @ E - intercepts @ short
        unmet = (gradient + np.bincount(owner, side * z, m)) * ~is_fixed
        excess = E @ beta + e, short @ beta
        size = abs(dual.constant + signed.targets @ beta - (v @ v + signed.ridge @ beta**2) / 2)
        error = s @ z + abs(unmet) @ abs(beta) + unit * sum(abs(x).sum() for x in excess)
        error += unit * reach * (abs(unmet).max() > _GAP**0.5 * unit)
        if error < least_error:
            least_error, best = error, (beta, prices, s, z)
        if not error > _GAP * size or run.expired():
            break
        barrier = np.bincount(owner, z / s, m) + _FREE_CURVATURE * unit / reach
        try:
            solve = system.factored(~is_fixed / (signed.ridge + barrier))
        except (LinAlgError, ValueError):  # the last digits are gone
            break
        aim = np.zeros(len(s))
        for is_last in (False, True):
            step = solve(gradient + np.bincount(owner, side * aim / s, m), *excess)
            ds = side * step[0][owner]
            dz = (aim - z * ds) / s - z
            t = 1 / max(1, (-ds / s).max(initial=0), (-dz / z).max(initial=0))
            if not is_last and len(s):
                left = (s + t * ds) @ (z + t * dz) / (s @ z)
                aim = left**3 * (s @ z) / len(s) - ds * dz
        t *= _TO_EDGE if len(s) else 1
        beta, prices, intercepts = (
            x + t * dx for x, dx in zip((beta, prices, intercepts), step, strict=True)
        )
        s, z = s + t * ds, z + t * dz

    if best is None:
        return None
    beta, prices, s, z = best
    holds = s / (abs(beta).max() or reach) < z / unit
    beta[owner[holds]] = bound[holds]
    return Iterate(beta.clip(*ends), np.zeros(signed.groups), prices[: len(dual.e)])


class _System:
    """Solves (D⁻¹ + ΨΨᵀ)δ − Eᵀp + Gᵀb = g, with Eδ and Gδ given. G marks the short groups."""

    def __init__(self, Psi: Rows, E: Rows, G: Rows) -> None:
        W = sparse.hstack([Psi, E.T], format="csr")
        self.W = W.toarray() if W.nnz > _FULL * np.prod(W.shape) else W
        self.features, self.G = Psi.shape[1], G

    def factored(self, D: Vector) -> Callable[[Vector, Vector, Vector], tuple[Vector, ...]]:
        """Return the map from g and the two residuals to the steps of β, p and b."""
        G, W, pivots = self.G, self.W, self._pivots(D)
        # Within a group just differences count. Less its heaviest member, nothing cancels.
        W = W - G.T @ W[pivots] if len(pivots) else W
        totals = G @ D
        inverse = np.divide(1, totals, out=np.zeros(len(totals)), where=totals > 0)
        sums = sparse.csr_array(G * D) @ W
        S: Matrix = weighted_gram(W, D) - weighted_gram(_compact(sums), inverse)
        own = np.arange(len(S)) < self.features
        S[np.diag_indices_from(S)] += own + _RIDGE * S.diagonal() + (S.diagonal() <= 0) * ~own
        R = cho_factor(S, overwrite_a=True)

        def solve(g: Vector, excess: Vector, surplus: Vector) -> tuple[Vector, ...]:
            base = g[pivots]
            g = g - base @ G
            shares = inverse * (G @ (D * g) + surplus)
            right = (D * g) @ W - shares @ sums - surplus @ self.W[pivots]
            right[self.features :] += excess
            u = cho_solve(R, right, check_finite=False)
            b = shares - inverse * (sums @ u)
            return D * (g - W @ u - b @ G), -u[self.features :], b + base - self.W[pivots] @ u

        return solve

    def _pivots(self, D: Vector) -> Index:
        G = self.G
        if not G.nnz:
            return np.zeros(0, np.intp)
        group = np.repeat(np.arange(G.shape[0]), np.diff(G.indptr))
        weights = D[G.indices]
        heaviest = np.flatnonzero(weights == np.maximum.reduceat(weights, G.indptr[:-1])[group])
        return G.indices[heaviest[np.unique(group[heaviest], return_index=True)[1]]]


def _compact(M: Rows) -> Rows:
    return dense(M) if M.size > _FULL * np.prod(M.shape) else M
