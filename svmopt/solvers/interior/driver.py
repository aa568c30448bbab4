"""A primal–dual interior-point method for linear problems, with Mehrotra's steps.

As in Ferris and Munson (SIAM J. Optimization 13, 2002), eliminating the rows' variables leaves a
system in (w, b) alone, which is a sum over blocks of rows.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from svmopt.base.arrays import EPSILON, Matrix, Vector, ratio
from svmopt.base.threads import blas_for
from svmopt.checks.feasibility import repair
from svmopt.checks.witness import refuse_overlap
from svmopt.gram import LinearGram
from svmopt.gram.blocks import Blocks
from svmopt.gram.centre import sample, typical_radius
from svmopt.solvers.final import is_settled
from svmopt.solvers.interior import barrier
from svmopt.solvers.run import Answer, Run, better, checked
from svmopt.solvers.stall import Stall
from svmopt.standard.form import Form, Point

_MOST_ITERATIONS = 1000  # a backstop; noisy labels take tens, and clean ones up to hundreds
# Iterations without headway that make a stall. While the error is far from 0 it wanders.
_PATIENCE, _EARLY_PATIENCE, _FAR = 15, 300, 0.01
_INSIDE = 0.05  # of the tolerance, so that putting α on its bounds keeps within it
_CLEAN = 1e-9  # an error at which nearly every row plainly is or is not a support vector
_TO_BOUNDARY = 0.9, 0.995  # the share of the way that is taken, of a short step and of a full one
# From too small a start the steps stay short; too large a one costs a few iterations.
_START, _UNBOUNDED_START = 1e12, 1e7  # times 1/r²: the most that a multiplier starts at
_SLACK = 2  # times the mean |pᵢ|: the slack that a row starts with
_DEEPER = 100  # times smaller: the error at which a point that failed is tried again
_NEVER = 10  # times √(P/r), where √2 would do
_RIDGES = (0, 1e-14, 1e-11)  # of the diagonal
_FLOOR = 1e-15  # times r²: a row's least curvature
# Curvature limits a multiplier's step. At this share of margin/C, one step can cross the box.
_LOW_FLOOR = 1e-2
_UNEVEN = 1e8  # times the typical r²: a mean r² that takes half of the digits from the system
_OVERLAP = 1e-13  # the distance of the class means, over r, at which they are offered as a witness


class _Iterate(NamedTuple):
    """What a pass over the blocks shows of the current point."""

    dual: float
    gap: float
    error: float  # the relative gap, or the equalities' residual if that is greater
    v_squared: float
    linear: float  # pᵀα
    total: float  # Σ αᵢ
    products: float  # Σ x·z, which the method drives to 0
    right: Vector  # of Newton's system for the predictor
    solve: Callable[[Vector], Vector] | None


def interior_point(form: Form, run: Run) -> Answer:
    """Solve a standard form with linear features, or return the best point found."""
    gram = form.gram.linear
    assert gram
    r2, margin = _squared_radius(form, gram), float(np.mean(abs(run.goal(form)[form.present])))
    first, second = _floors(form, r2, margin)
    answer = _follow_path(form, run, r2, margin, first)
    if is_settled(answer) or run.expired() or second is None:
        return answer
    return better(_follow_path(form, run, r2, margin, second), answer)


def _floors(form: Form, r2: float, margin: float) -> tuple[float, float | None]:
    """Return a row's least curvature, and another to try if that fails.

    The system's rounding grows with the longest columns, to which a typical r² is deaf.
    """
    usual, low = _FLOOR * r2, _LOW_FLOOR * margin / form.u.max()
    mean = float(np.mean(form.gram.diagonal[form.rows]))
    if mean > _UNEVEN * r2 and low > usual:
        return min(low, _FLOOR * mean), usual
    return usual, low if 0 < low < usual else None


def _follow_path(form: Form, run: Run, r2: float, margin: float, floor: float) -> Answer:
    """Drive μ to 0, with no row's curvature below `floor`."""
    gram = form.gram.linear
    assert gram
    blocks, count = _start(form, run.goal(form), gram, r2, margin)
    frame = barrier.Frame(gram.far_centre(r2), len(form.delta), floor)
    z, t = np.zeros(gram.d + frame.groups), 0.0
    answer, stall, aim = None, Stall(), _INSIDE * min(run.tol, _CLEAN)

    for _ in range(_MOST_ITERATIONS):
        now, w = _iterate(form, blocks.advance(barrier.assemble, frame, t, z), z), z[: gram.d]
        run.record(now.dual + now.gap, now.dual)
        # About the size of a free multiplier, and of a margin.
        units = now.total / min(count, gram.d + 1), margin or math.sqrt(r2 * (w @ w))
        if now.error <= aim:
            answer = better(checked(form, _point(form, blocks, w, units), run), answer)
            if answer.ok:
                return answer
            aim = now.error / _DEEPER
        patience = _EARLY_PATIENCE if stall.least_error > _FAR else _PATIENCE
        stalled = stall.after(patience, now.error) or aim < EPSILON or now.solve is None
        unbounded = now.linear < 0 and now.v_squared <= r2 * (_OVERLAP * now.total) ** 2
        if run.expired() or stalled or (form.hard and unbounded):
            break
        dz, t = _mehrotra(blocks, frame, now, count, t)
        z = z + t * dz

    if form.hard:
        refuse_overlap(form, _alpha(form, blocks, None))
    if run.expired():
        return Answer(_point(form, blocks, w, units), None)
    answer = better(checked(form, _point(form, blocks, w, units), run), answer)
    if not answer.ok:  # a certificate matters more than exact zeros
        answer = better(checked(form, _point(form, blocks, w, None), run), answer)
    return answer


def _iterate(form: Form, sums: list[Any], z: Vector) -> _Iterate:
    M, (v, affine, *by_group), (products, linear, infeasibility, total) = sums
    d = len(M)
    drift = v - np.append(z[:d], form.delta)  # in w = Σ αᵢyᵢφᵢ and in the equalities
    dual = -v[:d] @ v[:d] / 2 - linear
    gap = products + infeasibility + drift[:d] @ drift[:d] / 2 + abs(drift[d:]) @ abs(z[d:])
    error = max(ratio(gap, abs(dual)), ratio(abs(drift[d:]).sum(), total))
    solve = _solver(M, by_group)
    return _Iterate(dual, gap, error, v[:d] @ v[:d], linear, total, products, drift + affine, solve)


def _mehrotra(
    blocks: Blocks, frame: barrier.Frame, now: _Iterate, count: int, last: float
) -> tuple[Vector, float]:
    """Predict, choose μ by how well that went, and correct; return the step and its length."""
    assert now.solve
    sums = blocks.advance(barrier.predict, frame, now.solve(now.right))
    steepness, second, (centring, bending) = sums
    reach = 1 / max(1, *steepness)
    left = 1 - reach + reach**2 * second / now.products  # of the products, after the predictor
    mu = now.products / count * max(left, 1 - last if last else 0) ** 3  # a short step: centre
    dz = now.solve(now.right + mu * centring - bending)
    (steepness,) = blocks.advance(barrier.correct, frame, dz, mu)
    longest = 1 / max(0.5, *steepness)
    return dz, min(1, longest * np.interp(longest, [0, 1], _TO_BOUNDARY))


def _squared_radius(form: Form, gram: LinearGram) -> float:
    """Return the r² that scales the start. A hard margin's witness needs the true one."""
    rows = form.rows
    mean = float(np.mean(gram.diagonal[rows])) or 1.0
    if form.hard:
        return mean
    return min(mean, typical_radius(sample(gram.X, rows), gram.centre) ** 2 or mean)


def _start(form: Form, p: Vector, gram: LinearGram, r2: float, margin: float) -> tuple[Blocks, int]:
    """Return the blocks with their first states, and the number of products x·z."""
    u, finite = form.u, np.isfinite(form.u) & form.present
    bounded, slack = bool(finite.any()), _SLACK * (margin or r2 * np.mean(form.u))
    if bounded and np.isinf(u).any():  # at the optimum ½rα² ≤ P, so this bound is never met
        u = np.where(np.isinf(u), _NEVER * np.sqrt(form.loss.value(-form.p) / form.ridge), u)
    columns = [x.reshape(-1, gram.n) for x in (form.y, p, u, form.group, form.ridge)]
    alike = [x.min() == x.max() for x in columns]  # one number then stands for them all

    def own(rows: slice) -> list[Any]:
        return [x[0, 0] if same else x[:, rows] for x, same in zip(columns, alike, strict=True)]

    blocks = gram.blocks(own)
    most = (_START if bounded else _UNBOUNDED_START) * slack / r2
    (count,) = blocks.advance(barrier.start, most, slack, bounded)
    return blocks, count


def _alpha(form: Form, blocks: Blocks, units: tuple[float, float] | None) -> Vector:
    """Collect α from the blocks, with a clean support if `units` are given."""
    alpha, (parts,) = np.zeros_like(form.u), blocks.advance(barrier.multipliers, units)
    lines, present = alpha.reshape(-1, form.gram.n), form.present.reshape(-1, form.gram.n)
    for rows, values in zip(blocks.slices, parts, strict=True):
        lines[:, rows][present[:, rows]] = values
    return alpha


def _point(form: Form, blocks: Blocks, w: Vector, units: tuple[float, float] | None) -> Point:
    alpha = repair(form, _alpha(form, blocks, units))
    return form.completed(alpha, w * alpha.any())


def _solver(M: Matrix, by_group: list[Vector]) -> Callable[[Vector], Vector] | None:
    """Factor the system, with the least ridge that rounding lets through; None if there is none."""
    d = len(M)
    system = np.pad(M + np.eye(d), (0, len(by_group)))
    for g, line in enumerate(by_group):
        system[d + g] = system[:, d + g] = line
    for ridge in _RIDGES:
        try:
            with blas_for(d**3 / 6):
                factor = cho_factor(system + np.diag(ridge * system.diagonal()))
        except (LinAlgError, ValueError):  # the second is an overflow
            continue
        return lambda right: cho_solve(factor, right, check_finite=False)
    return None
