"""A primal–dual interior-point method for linear problems, with Mehrotra's steps.

As in Ferris and Munson (SIAM J. Optimization 13, 2002), eliminating the rows' variables leaves a
system in (w, b) alone, which is a sum over blocks of rows.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from svmopt.base.arrays import EPSILON, Matrix, Vector, ratio
from svmopt.base.threads import blas_for
from svmopt.checks.duality import repair
from svmopt.checks.witness import refuse_overlap
from svmopt.gram import LinearGram
from svmopt.gram.blocks import Blocks
from svmopt.gram.centre import sample, typical_radius
from svmopt.solution import Step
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
_FLOOR = 1e-15  # times r²: a row's least curvature
_OVERLAP = 1e-13  # the distance of the class means, over r, at which they are offered as a witness


def interior_point(form: Form, run: Run) -> Answer:
    """Solve a standard form with linear features, or return the best point found."""
    gram = form.gram
    assert isinstance(gram, LinearGram)
    d, r2 = gram.d, _squared_radius(form, gram)
    margin = float(np.mean(abs(form.goal[form.present])))
    blocks, count = _start(form, gram, r2, margin)
    frame = barrier.Frame(gram.far_centre(r2), len(form.delta), _FLOOR * r2)
    z, t = np.zeros(d + frame.groups), 0.0
    answer, stall, aim = None, Stall(), _INSIDE * min(run.tol, _CLEAN)

    for _ in range(_MOST_ITERATIONS):
        sums = blocks.advance(barrier.assemble, frame, t, z)
        M, (v, affine, *by_group), (products, linear, infeasibility, total) = sums
        drift = v - np.append(z[:d], form.delta)  # in w = Σ αᵢyᵢφᵢ and in the equalities
        dual = -v[:d] @ v[:d] / 2 - linear
        gap = products + infeasibility + drift[:d] @ drift[:d] / 2 + abs(drift[d:]) @ abs(z[d:])
        run.record(Step(float(dual + gap), float(dual)))
        error = max(ratio(gap, abs(dual)), ratio(abs(drift[d:]).sum(), total))
        # About the size of a free multiplier, and of a margin.
        units = total / min(count, d + 1), margin or math.sqrt(r2 * (z[:d] @ z[:d]))
        if error <= aim:
            point = _point(form, blocks, z[:d], units)
            answer, aim = better(checked(form, point, run.tol), answer), error / 100
            if answer.ok:
                return answer
        patience = _EARLY_PATIENCE if stall.least_error > _FAR else _PATIENCE
        stalled = stall.after(patience, error) or aim < EPSILON
        overlapping = form.hard and v[:d] @ v[:d] <= r2 * (_OVERLAP * total) ** 2
        solve = _solver(M, by_group)
        if run.expired() or stalled or overlapping or solve is None:
            break

        sums = blocks.advance(barrier.predict, frame, solve(drift + affine))
        steepness, second, (centring, bending) = sums
        reach = 1 / max(1, *steepness)
        left = 1 - reach + reach**2 * second / products  # of the products, after the predictor
        mu = products / count * max(left, 1 - t if t else 0) ** 3  # a short step asks for centring
        dz = solve(drift + affine + mu * centring - bending)
        (steepness,) = blocks.advance(barrier.correct, frame, dz, mu)
        longest = 1 / max(0.5, *steepness)
        t = min(1, longest * np.interp(longest, [0, 1], _TO_BOUNDARY))
        z = z + t * dz

    if form.hard:
        refuse_overlap(form, _alpha(form, blocks, None))
    if run.expired():
        return Answer(_point(form, blocks, z[:d], units), None)
    answer = better(checked(form, _point(form, blocks, z[:d], units), run.tol), answer)
    if not answer.ok:  # a certificate matters more than exact zeros
        answer = better(checked(form, _point(form, blocks, z[:d], None), run.tol), answer)
    return answer


def _squared_radius(form: Form, gram: LinearGram) -> float:
    """Return the r² that scales the start. A hard margin's witness needs the true one."""
    rows = np.flatnonzero(form.present[: gram.n])
    mean = float(np.mean(gram.diagonal[rows])) or 1.0
    if form.hard:
        return mean
    return min(mean, typical_radius(sample(gram.X, rows), gram.centre) ** 2 or mean)


def _start(form: Form, gram: LinearGram, r2: float, margin: float) -> tuple[Blocks, int]:
    """Return the blocks with their first states, and the number of products x·z."""
    slack = _SLACK * (margin or r2 * np.mean(form.u))
    columns = [x.reshape(-1, gram.n) for x in (form.y, form.goal, form.u, form.group, form.ridge)]
    alike = [x.min() == x.max() for x in columns]  # one number then stands for them all

    def own(rows: slice) -> list[Any]:
        return [x[0, 0] if same else x[:, rows] for x, same in zip(columns, alike, strict=True)]

    blocks, bounded = gram.blocks(own), not form.hard and not form.squared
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
    w = w * alpha.any()
    return form.completed(alpha, w, form.scores(alpha, w))


def _solver(M: Matrix, by_group: list[Vector]) -> Callable[[Vector], Vector] | None:
    """Factor the system, with the least ridge that rounding lets through; None if there is none."""
    d = len(M)
    system = np.pad(M + np.eye(d), (0, len(by_group)))
    for g, line in enumerate(by_group):
        system[d + g] = system[:, d + g] = line
    for ridge in (0, 1e-14, 1e-11):
        try:
            with blas_for(d**3 / 6):
                factor = cho_factor(system + np.diag(ridge * system.diagonal()))
        except (LinAlgError, ValueError):  # the second is an overflow
            continue
        return lambda right: cho_solve(factor, right, check_finite=False)
    return None
