"""A kernel QP's dual as SMO takes it, and the way back to the primal's numbers.

After `eliminated`, each column of A plays one part. A score gives its multipliers a vector in the
feature space. A square gives them an explicit feature, or a ridge if there is just one. An equation
is a group if it shares no multiplier with another that is, and otherwise stays an equation.

SMO's multipliers are β = scale·(ζ − origin). The scale makes a group's coefficients equal.
The origin meets the groups' equations, and has few rows in w.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from svmopt.base.arrays import EPSILON, Index, Mask, Matrix, Rows, Vector, squared_norms
from svmopt.gram.mixed import MixedGram, Mixture, long_terms
from svmopt.programs.conic import largest_at, rescaled, row_of_each
from svmopt.programs.extended import affine, extended
from svmopt.solvers.smo.general import General, Iterate, best_intercepts
from svmopt.solvers.smo.signed import Signed
from svmopt.variants.elimination import disjoint, eliminated
from svmopt.variants.quadratic import KernelQP
from svmopt.variants.standin import LONGEST, Unfollowed

_NOISE = 1e-11  # of a column's largest entry: what a sum that should cancel may leave in it
_EVEN = 1e3  # how far the lengths of a group's vectors may differ, once its coefficients are equal
_DAMPING = 1e-13  # of a diagonal, as equations may repeat each other
_CANCELLINGS = 8  # rounds, in each of which one multiplier of a row may move
_FEW_EQUATIONS = 64
MAX_LONG_ENTRIES = 20_000_000  # multipliers times long combinations; each takes 32 bytes, twice


class Found(NamedTuple):
    """A point of the QP, but for the scores, and multipliers for its rows."""

    x: Vector
    z: Vector


class KernelDual:
    """The dual of a kernel QP."""

    def __init__(self, qp: KernelQP) -> None:
        self.qp, self.reduced = qp, eliminated(qp.conic, qp.scored)
        dual, self._squares = self.reduced, qp.conic.P.diagonal()
        if not (dual.lower <= dual.upper).all():
            raise Unfollowed("its dual seems to be infeasible")
        A = _without_noise(dual.A, dual.equations)
        counts = np.bincount(A.indices, minlength=len(dual.c))
        self._ridged = np.flatnonzero((self._squares > 0) & (counts == 1))
        self._featured = np.flatnonzero((self._squares > 0) & (counts != 1))
        equations = np.flatnonzero(dual.equations & (counts > 0))
        on_scores = sparse.hstack([A @ each.L for each in qp.penalties.values()], format="csr")
        lengths = np.sqrt(squared_norms(on_scores))
        chosen, units = _groups_among(sparse.csr_array(A[:, equations].T), lengths)
        self._grouped, self._others = equations[chosen], equations[~chosen]
        self._units = units[chosen]

        members = sparse.coo_array(A[:, self._grouped])
        self._group = np.full(len(dual.b), len(self._grouped))
        self._group[members.row] = members.col
        self._scale = np.where(on_scores.sum(axis=1) < 0, -1, 1) * np.where(lengths, lengths, 1)
        self._scale[members.row] = members.data * self._units[members.col]
        self._origin = self._first_point(on_scores, lengths)
        self.general = self._general(A)

    def _first_point(self, on_scores: Rows, lengths: Vector) -> Vector:
        """Cancel what the objective itself puts in w, and then meet the groups' equations."""
        dual = self.reduced
        fixed = np.concatenate([dual.c @ each.L for each in self.qp.penalties.values()])
        zeta = np.zeros(len(lengths)).clip(dual.lower, dual.upper)
        for _ in range(_CANCELLINGS):
            slope = on_scores @ (fixed + zeta @ on_scores) / np.where(lengths, lengths, 1) ** 2
            best = (zeta - slope).clip(dual.lower, dual.upper)
            gain = lengths**2 * (slope**2 - (best - zeta + slope) ** 2)
            order = np.argsort(-gain, kind="stable")[: np.sum(gain > _NOISE**2 * (fixed @ fixed))]
            if not len(order):
                break
            chosen = order[disjoint(on_scores[order].T, rounds=1)]
            zeta[chosen] = best[chosen]
        return self._meeting_groups(zeta, lengths)

    def _meeting_groups(self, zeta: Vector, reluctance: Vector) -> Vector:
        """Return ζ with each group's equation met, by moving its members in order of reluctance."""
        dual, scale, group = self.reduced, self._scale, self._group
        sums = np.bincount(group, scale * zeta, len(self._grouped) + 1)
        missing = np.append(-dual.c[self._grouped] * self._units - sums[:-1], 0)[group]
        bound = np.where(missing * scale > 0, dual.upper, dual.lower)
        room = np.minimum(abs(scale * (bound - zeta)), abs(missing))
        order, before = np.lexsort([reluctance, group]), np.empty(len(zeta))
        shares = np.divide(room, abs(missing), out=np.zeros(len(room)), where=room > 0)[order]
        total = np.cumsum(shares) - shares
        before[order] = total - total[np.searchsorted(group[order], group[order])]
        step = np.minimum(room, np.where(before < 1 - _NOISE, 1 - before, 0) * abs(missing))
        at_bound = (step > 0) & (step >= (1 - _NOISE) * abs(scale * (bound - zeta)))
        return np.where(at_bound, bound, zeta + np.sign(missing) * step / scale)

    def _general(self, A: Rows) -> General:
        dual, scale, origin, squares = self.reduced, self._scale, self._origin, self._squares
        slope = dual.c + origin @ dual.A  # of the Lagrangian in x, where β = 0
        A = rescaled(A, 1 / scale, np.ones(len(slope)))
        A = sparse.vstack([A, sparse.csr_array((1, len(slope)))], format="csr")  # for the last β
        x = np.divide(-slope, squares, out=np.zeros(len(slope)), where=squares > 0)
        for k, alpha in self.coefficients(origin).items():
            x += self.qp.in_x(k, self.qp.traced.spaces[k].vectors(alpha).scores)
        targets = A @ x - np.append(dual.b / scale, 0)
        constant = dual.constant - dual.b @ origin + slope @ x / 2

        self.features = A[:, self._featured] @ sparse.diags_array(squares[self._featured] ** -0.5)
        self.on_atoms = {k: sparse.csr_array(A @ p.L) for k, p in self.qp.penalties.items()}
        gram = self._gram()
        ridge = A[:, self._ridged] ** 2 @ (1 / squares[self._ridged])
        ends = np.sort([scale * (bound - origin) for bound in (dual.lower, dual.upper)], axis=0)
        least, most = np.append(ends[0], -np.inf), np.append(ends[1], np.inf)
        group, every = np.append(self._group, len(self._grouped)), np.arange(len(targets))
        lower = np.maximum(least, -_others_sum(most, group))
        upper = np.minimum(most, _others_sum(-least, group))
        groups, work = len(self._grouped) + 1, gram.mixing_work
        signed = Signed(gram, every, targets, lower, upper, ridge, group, groups, work)
        E = sparse.csr_array(A[:, self._others].T)
        return General(signed, gram, E, slope[self._others], least, most, float(constant))

    def _gram(self) -> MixedGram:
        mixtures, terms = [], []
        for k, M in self.on_atoms.items():
            space, penalty = self.qp.traced.spaces[k], self.qp.penalties[k]
            short, uses, long = _split(M, self.atoms_of(k))
            mixtures.append(Mixture(space.gram, penalty.B, short))
            terms.append(long_terms(mixtures[-1], uses, long))
        left, right = map(np.hstack, zip(*terms, strict=True))
        return MixedGram(mixtures, self.features, left, right)

    def atoms_of(self, space: int) -> Rows:
        """Return each of a space's vectors, in each output, as a combination of rows there."""
        outputs = sparse.eye_array(len(self.qp.penalties[space].B))
        return sparse.kron(outputs, self.qp.traced.on_rows[space], "csr")

    # ── The way back ──

    def unscaled(self, beta: Vector) -> Vector:
        """Return ζ, exactly at its bound wherever β is."""
        general, dual, beta = self.general, self.reduced, beta[:-1]
        low, high = np.where(self._scale > 0, [dual.lower, dual.upper], [dual.upper, dual.lower])
        inside = (self._origin + beta / self._scale).clip(dual.lower, dual.upper)
        return np.select(
            [beta == general.least[:-1], beta == general.most[:-1]], [low, high], inside
        )

    def feasible(self, beta: Vector) -> Vector:
        """Return a β near this one that meets the groups' equations, moving free members first."""
        signed, zeta = self.general.signed, self.unscaled(beta)
        room = np.minimum(beta - signed.lower, signed.upper - beta)[:-1]
        beta = self._scale * (self._meeting_groups(zeta, -room) - self._origin)
        beta = beta.clip(signed.lower[:-1], signed.upper[:-1])
        return np.append(beta, -beta[self._group == len(self._grouped)].sum())

    def coefficients(self, zeta: Vector) -> dict[int, Matrix]:
        """Return, for each space, the α for which V = Φᵀα minimises the Lagrangian."""
        slope = self.reduced.c + zeta @ self.reduced.A
        return {k: -self.qp.on_rows(k, slope) @ p.B + 0.0 for k, p in self.qp.penalties.items()}

    def found(self, at: Iterate, scores: dict[int, Matrix]) -> Found:
        """Return the best x that goes with an iterate and its scores, and the QP's multipliers."""
        dual, qp, squares, zeta = self.reduced, self.qp, self._squares, self.unscaled(at.beta)
        slope = dual.c + zeta @ dual.A
        x = np.divide(-slope, squares, out=np.zeros(len(slope)), where=squares > 0)
        for k, S in scores.items():
            x += qp.in_x(k, S)
        x[self._others] = at.prices
        gradient = np.append((dual.A @ x - dual.b) / self._scale, 0)
        x[self._grouped] = -self._units * best_intercepts(self.general, at.beta, gradient)[:-1]

        # A square with one row is a loss, whose best value follows from the rest of that row.
        ridge = self.general.signed.ridge[:-1] * self._scale**2
        step = np.divide(dual.A @ x - dual.b, ridge, out=np.zeros(len(zeta)), where=ridge > 0)
        best = (zeta + step).clip(dual.lower, dual.upper)
        x[self._ridged] = -(dual.c + best @ dual.A)[self._ridged] / squares[self._ridged]
        return Found(dual.completed(x), dual.T @ self._balanced(zeta) + dual.offset)

    def _balanced(self, zeta: Vector) -> Vector:
        """Meet the equations to rounding, moving each multiplier by a share of its room."""
        dual, equations = self.reduced, np.append(self._grouped, self._others)
        E, c = sparse.csr_array(dual.A[:, equations].T), extended(dual.c[equations])
        size = abs(zeta).max(initial=0)
        zeta = self._snapped(zeta, EPSILON * size)
        room = np.minimum(zeta - dual.lower, dual.upper - zeta).clip(max=size)
        S = sparse.csc_array(E @ sparse.diags_array(room) @ E.T)
        S += sparse.diags_array(np.where(S.diagonal() > 0, _DAMPING * S.diagonal(), 1))
        if not len(equations) or not np.isfinite(S.data).all():
            return zeta
        # With the groups first, a few other equations cause no fill.
        order = "NATURAL" if len(self._others) <= _FEW_EQUATIONS else "COLAMD"
        solve = splu(S, order, diag_pivot_thresh=0).solve
        for _ in range(2):
            step = room * (solve(-affine(E, extended(zeta), c)[0].high) @ E)
            zeta = self._snapped(zeta + step, _NOISE * abs(step))
        return zeta

    def _snapped(self, zeta: Vector, near: Vector | float) -> Vector:
        """Put on its bound what is beyond or near it, as a speck would break its equation."""
        lower, upper = self.reduced.lower, self.reduced.upper
        return np.select([zeta - lower <= near, upper - zeta <= near], [lower, upper], zeta)


def _without_noise(A: Rows, equations: Mask) -> Rows:
    """Drop what is left of b in Σ(sᵢ − mean s)(φᵢ·w + b). The checker still sees it."""
    largest = largest_at(abs(A.data), A.indices, A.shape[1])
    A = A.copy()
    A.data *= abs(A.data) > (_NOISE * largest * equations)[A.indices]
    A.eliminate_zeros()
    return A


def _groups_among(E: Rows, lengths: Vector) -> tuple[Mask, Vector]:
    """Choose as many equations as can be groups, the longest first if that makes no fewer.

    Return also the multiple of each equation that gives its longest vector the length 1.
    """
    featured = lengths[E.indices] > 0
    line, stretched = row_of_each(E)[featured], (lengths[E.indices] / abs(E.data))[featured]
    units = largest_at(stretched, line, E.shape[0])
    even = np.flatnonzero(units * largest_at(1 / stretched, line, E.shape[0]) <= _EVEN)
    shuffled = np.random.default_rng(0).permutation(even)  # or a chain would go one link a round
    by_length = shuffled[np.argsort(np.diff(E.indptr)[shuffled], kind="stable")]
    choices = [order[disjoint(E[order].T)] for order in (by_length[::-1], by_length)]
    return np.isin(np.arange(E.shape[0]), max(choices, key=len)), units


def _others_sum(bounds: Vector, group: Index) -> Vector:
    """Return, for each multiplier, the sum of the others' bounds in its group. None is negative."""
    infinite, finite = np.isinf(bounds), np.where(np.isinf(bounds), 0, bounds)
    has_infinite = np.bincount(group, infinite)[group] > infinite
    return np.where(has_infinite, np.inf, (np.bincount(group, finite)[group] - finite).clip(0))


def _split(M: Rows, atoms_of: Rows) -> tuple[Rows, Rows, Rows]:
    """Write M @ atoms_of as short + uses @ long, with few entries in each line of `short`."""
    is_long = np.diff(M.indptr) > LONGEST
    is_row = np.diff(atoms_of.indptr) <= 1
    rest = rescaled(M, ~is_long, np.ones(M.shape[1]))
    rest.eliminate_zeros()
    shared = np.intersect1d(rest.indices, np.flatnonzero(~is_row))
    combinations = M[is_long] @ atoms_of
    distinct, copies = _up_to_a_factor(combinations)
    if (count := distinct.shape[0] + len(shared)) * M.shape[0] > MAX_LONG_ENTRIES:
        raise Unfollowed(f"{count:,} of its terms each combine over {LONGEST} rows")
    own = sparse.eye_array(len(is_long), format="csc")[:, is_long] @ copies
    uses, long = sparse.hstack([own, rest[:, shared]]), sparse.vstack([distinct, atoms_of[shared]])
    short = rest[:, is_row] @ atoms_of[is_row]
    return sparse.csr_array(short), sparse.csr_array(uses), sparse.csr_array(long)


def _up_to_a_factor(M: Rows) -> tuple[Rows, Rows]:
    """Write M as copies @ distinct, since the two sides of an absolute value share their vector."""
    shadows = M @ np.random.default_rng(0).normal(size=(M.shape[1], 2))
    size = np.where(shadows[:, 0], shadows[:, 0], 1)
    _, first, which = np.unique(shadows[:, 1] / size, return_index=True, return_inverse=True)
    entries = size / size[first][which], (np.arange(len(which)), which)
    return M[first], sparse.csr_array(entries, shape=(len(which), len(first)))
