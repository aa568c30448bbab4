"""Find points for the checker: repair the user's answer, and solve afresh if that falls short.

None of this is trusted. It can leave a right answer undecided, but cannot pass a wrong one.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from svmopt.base.arrays import Mask, Vector
from svmopt.programs.checker import WITHIN_ROUNDING, Checked, checked_dual, checked_primal
from svmopt.programs.cones import Cone, of_kind
from svmopt.programs.conic import Conic, Result, equilibration, scales_for, solved
from svmopt.programs.extended import affine, extended
from svmopt.programs.least_squares import least_change
from svmopt.programs.refusals import MAX_ENTRIES
from svmopt.programs.repair import dual_equations, primal_equations, repairs, sizes
from svmopt.programs.verdict import Judge, Verdict, mattering

_ACCURACY, _FINER, _COARSER = (
    1e-10,
    1e-12,
    1e-8,
)  # asked of Clarabel, which may fail at the first two
_DAMPING = 1e-22  # of the least squares for missing multipliers, which need not be unique
_CLOSE = 0.1  # of tol: bounds this near each other need no better ones
_HOPELESS = 2  # times f's own rounding: closer bounds would not narrow the gap much
_STIFF = 1e-3  # how much less readily the user's own numbers move than the others
_BINDING = 1e-6  # of its row's terms: a slack this small leaves its multiplier free
_BOX = 0.5  # of the distance that is allowed, so that a point on the box's edge still passes
_SPARSE_ROW = 50  # entries in an average row of P, past which its columns are costly to move


class Search:
    """Gathers checked points, until those of one grade settle the verdict."""

    def __init__(self, judge: Judge, grade: float) -> None:
        self.judge, self.reduction, self.answer = judge, judge.reduction, judge.answer
        self.data, self.tol, self.grade = judge.data, judge.tol, grade
        self.primals: list[Checked] = []
        self.duals: list[Checked] = []
        self.has_solved, self.too_large = False, self.data.P.nnz > MAX_ENTRIES
        self._x, self._now = self.reduction.columns(self.answer.entries), self.verdict(grade)
        self._primal, self._dual = primal_equations(self.data), dual_equations(self.data)

    def verdict(self, grade: float) -> Verdict:
        """Return the verdict from the points so far that have this grade or a better one."""
        points = ([p for p in side if p.epsilon <= grade] for side in (self.primals, self.duals))
        return self.judge.verdict(*points)

    def run(self, known: Result | None = None) -> None:
        """Add points, cheapest first, until the answer passes or nothing more is to be learnt."""
        if self.reduction.is_explicit:
            x = self.reduction.completed(self._x)
            self._near_point(x, self.data.b - self.data.A @ x)
            self._near_multipliers(x, self._completed_multipliers(x))
        if self.too_large:
            return
        for solve in self._solves(known):
            if self._now.passes(self.tol) or (self.has_solved and not self._bounds_are_loose()):
                break
            self.has_solved, found = True, solve()
            if not found.status.endswith("Infeasible"):
                self._mix(found)
                self._better_bounds(found)
        if self._now.infeasibility > self.tol:
            self._near_point(*self._best_point_nearby())
        if self._now.mispricing > self.tol and self.duals:
            self._near_multipliers(*self._best_multipliers_nearby())

    def _solves(self, known: Result | None) -> Iterator[Callable[[], Result]]:
        """Solve the program as it stands, about the best point, and in other units."""
        yield lambda: known or solved(self.data, _ACCURACY)
        yield lambda: solved_about(self.data, self._centre(), _ACCURACY)
        yield lambda: solved(self.data, _FINER, scales=equilibration(self.data))
        yield lambda: solved(self.data, _COARSER)

    def _centre(self) -> Vector:
        return self._now.primal.x if self._now.primal.x.any() else self._x

    def _mix(self, ours: Result) -> None:
        """Repair the user's numbers, with a solve's in the places that they leave open."""
        reduction, answer = self.reduction, self.answer
        if not reduction.is_explicit and self._now.infeasibility > self.tol:
            x = np.where(reduction.added, ours.x, self._x)
            self._near_point(
                x, np.where(reduction.holds_added, ours.s, self.data.b - self.data.A @ x)
            )
        if answer.priced.any() and not self._is_priced():
            self._near_multipliers(ours.x, np.where(answer.priced, answer.z, ours.z))

    def _near_point(self, x: Vector, s: Vector) -> None:
        def is_near() -> bool:
            return self._now.infeasibility <= self.tol

        slack, _ = affine(self.data.A, extended(-x), extended(self.data.b))
        slack = slack.moved_to(np.where(self._primal.cones.zero, 0, slack.high))
        self._add(self.primals, [checked_primal(self.data, extended(x), slack)], is_near)
        if not is_near():
            self._add_primal(x, s, is_near)

    def _near_multipliers(self, x: Vector, z: Vector) -> None:
        self._add(self.duals, [checked_dual(self.data, extended(x), extended(z))], self._is_priced)
        if not self._is_priced():
            self._add_dual(x, z, self._is_priced)

    def _is_priced(self) -> bool:
        return self._now.dual.epsilon <= self.grade and self._now.mispricing <= self.tol

    def _better_bounds(self, found: Result) -> None:
        """Repair each side of a solve, until its bound is about as good as the solve promises."""
        curvature, margin = found.x @ (self.data.P @ found.x) / 2, self._close() / 4
        upper, lower = curvature + self.data.c @ found.x, -curvature - self.data.b @ found.z

        def is_settled() -> bool:
            return self._now.passes(self.tol) or not self._bounds_are_loose()

        def has_upper() -> bool:
            return is_settled() or self._now.primal.objective <= upper + margin

        def has_lower() -> bool:
            return is_settled() or self._now.dual.objective >= lower - margin

        if not has_lower():
            self._add_dual(found.x, found.z, has_lower)
        if not has_upper():
            self._add_primal(found.x, found.s, has_upper)

    def _bounds_are_loose(self) -> bool:
        return not self._now.upper - self._now.lower <= self._close()

    def _close(self) -> float:
        """Return a distance between the bounds that is small beside tol, or beside f's rounding."""
        return max(_CLOSE * self.tol * self._now.scale, _HOPELESS * self.answer.f_rounding)

    def _add_primal(self, x: Vector, s: Vector, enough: Callable[[], bool]) -> None:
        ease = np.append(np.where(self.reduction.added, 1, _STIFF), np.ones(len(s)))
        points = repairs(self._primal, np.append(x, s), ease)
        self._add(self.primals, (checked_primal(self.data, *each) for each in points), enough)

    def _add_dual(self, x: Vector, z: Vector, enough: Callable[[], bool]) -> None:
        moves_x = (0, 1) if self.data.P.nnz > _SPARSE_ROW * len(x) else (1,)
        eases = (
            np.append(np.full(len(x), k), np.where(self.answer.priced, _STIFF, 1)) for k in moves_x
        )
        points = (each for ease in eases for each in repairs(self._dual, np.append(x, z), ease))
        self._add(self.duals, (checked_dual(self.data, *each) for each in points), enough)

    def _add(
        self, side: list[Checked], points: Iterable[Checked], enough: Callable[[], bool]
    ) -> None:
        """Keep the points that have a grade, until they are enough."""
        for point in points:
            if point.epsilon < np.inf:
                side.append(point)
            if point.is_untested:  # no other point of this size would fare better
                self.grade = WITHIN_ROUNDING
            if point.epsilon <= self.grade:
                self._now = self.verdict(self.grade)
            if enough():
                return

    def _completed_multipliers(self, x: Vector) -> Vector:
        """Fill in the missing multipliers by least squares, mostly on the rows that bind."""
        data, z, missing = self.data, self.answer.z, ~self.answer.priced
        if not missing.any():
            return z
        terms = abs(data.b) + abs(data.A) @ np.minimum(mattering(data, x, 0), abs(x).max())
        slack = np.nan_to_num(abs(data.b - data.A @ x) / terms)
        slack = np.where(of_kind(data.cones, "nonneg"), slack, 0)
        slope = data.P @ x + data.c + data.A.T @ z
        At = data.A.T.tocsr()
        units = sizes(At, abs(data.P) @ abs(x) + abs(data.c), z)
        reach = missing * units * _BINDING / np.maximum(slack, _BINDING)
        z = z + reach * least_change(At @ sparse.diags_array(reach), _DAMPING)(-slope)
        return self._dual.cones.inward(np.nan_to_num(z))

    def _best_point_nearby(self) -> tuple[Vector, Vector]:
        """Solve with each of the user's entries held near its value."""
        data, reduction, entries = self.data, self.reduction, self.answer.entries
        centre = np.where(reduction.added, self._centre(), self._x)
        reach = _BOX * self.tol * self.judge.entry_sizes(centre)
        A = sparse.vstack([data.A, reduction.S, -reduction.S], format="csr")
        b = np.concatenate([data.b, entries + reach, reach - entries])
        boxed = Conic(data.P, data.c, A, b, data.cones + [Cone("nonneg")] * 2 * len(reach))
        found = solved_about(boxed, centre, _ACCURACY, reduction.columns(reach))
        return found.x, found.s[: len(data.b)]

    def _best_multipliers_nearby(self) -> tuple[Vector, Vector]:
        """Solve with each priced row free to move by some v, at the cost −zᵀv + reach·‖v‖₁.

        That is the dual of holding each multiplier within `reach` of the user's z.
        """
        data, (m, n) = self.data, self.data.A.shape
        priced: Mask = self.answer.priced
        z, k = self.answer.z[priced], 2 * priced.sum()
        reach = _BOX * self.tol * abs(z).max()
        moves = sparse.eye_array(m, format="csc")[:, priced]
        A = sparse.block_array(
            [[data.A, sparse.hstack([moves, -moves])], [None, -sparse.eye_array(k)]], format="csr"
        )
        P = sparse.block_diag([data.P, sparse.csr_array((k, k))], format="csr")
        c, b = np.concatenate([data.c, reach - z, reach + z]), np.append(data.b, np.zeros(k))
        found = solved(Conic(P, c, A, b, data.cones + [Cone("nonneg")] * k), _ACCURACY)
        return found.x[:n], found.z[:m]


def solved_about(data: Conic, centre: Vector, accuracy: float, units: Any = 0) -> Result:
    """Solve for the step from a point, so that an offset costs no digits.

    Each entry of the step is in its `units`, or where those are 0 in its own size.
    """
    b = affine(data.A, extended(-centre), extended(data.b))[0].high
    c = affine(data.P, extended(centre), extended(data.c))[0].high
    shifted, units = data._replace(b=b, c=c), np.where(units, units, sizes(data.A, data.b, centre))
    found = solved(shifted, accuracy, scales=scales_for(shifted, np.where(units, units, 1)))
    return found._replace(x=centre + found.x)
