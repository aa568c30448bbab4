"""Follow the central path of a linear problem, with Mehrotra's steps.

As in Ferris and Munson (SIAM J. Optimization 13, 2002), eliminating the rows' variables leaves a
system in (w, b) alone, which is a sum over blocks of rows.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from svmopt.base.arrays import EPSILON, Matrix, Vector, ratio
from svmopt.base.threads import blas_for
from svmopt.gram import LinearGram
from svmopt.gram.blocks import Blocks
from svmopt.solvers.interior import barrier
from svmopt.solvers.interior.sampling import Sample
from svmopt.solvers.run import Run
from svmopt.solvers.stall import Stall
from svmopt.standard.form import Form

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
_OVERLAP = 1e-13  # the distance of the class means, over r, at which they are offered as a witness


class Scales(NamedTuple):
    """The sizes that set the start and the steps."""

    r2: float  # a typical ‖φᵢ‖²
    margin: float  # the mean |pᵢ|
    floor: float  # a row's least curvature


class Candidate(NamedTuple):
    """A point of the path that is worth checking. Read α before asking for the next one."""

    form: Form
    blocks: Blocks
    z: Vector  # w, and an intercept for each group
    dual: float
    units: tuple[float, float]  # about the size of a free multiplier, and of a margin
    error: float
    is_last: bool

    @property
    def w(self) -> Vector:
        """The weights."""
        return self.z[: len(self.z) - len(self.form.delta)]

    def alpha(self, *, clean: bool) -> Vector:
        """Collect α from the blocks; if `clean`, on its bounds wherever it is near them."""
        form, blocks = self.form, self.blocks
        (parts,) = blocks.advance(barrier.multipliers, self.units if clean else None)
        alpha = np.zeros_like(form.u)
        lines, present = alpha.reshape(-1, form.gram.n), form.present.reshape(-1, form.gram.n)
        for rows, values in zip(blocks.slices, parts, strict=True):
            lines[:, rows][present[:, rows]] = values
        return alpha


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


def candidates(sample: Sample, scales: Scales, run: Run) -> Iterator[Candidate]:
    """Drive μ to 0. Yield a point once the error is small, ever better ones, and the last."""
    form, (r2, margin, floor) = sample.form, scales
    gram = form.gram.linear
    assert gram
    blocks, count = _start(form, run.goal(form), gram, r2, margin)
    frame = barrier.Frame(gram.far_centre(r2), len(form.delta), floor)
    z, t = np.zeros(gram.d + frame.groups), 0.0
    stall, aim = Stall(), _INSIDE * min(run.tol, _CLEAN)

    for left in reversed(range(_MOST_ITERATIONS)):
        now, w = _iterate(sample, blocks.advance(barrier.assemble, frame, t, z), z), z[: gram.d]
        run.record(now.dual + now.gap, now.dual)
        units = now.total / min(count, gram.d + 1), margin or math.sqrt(r2 * (w @ w))
        here = Candidate(form, blocks, z, now.dual, units, now.error, is_last=False)
        if now.error <= aim:
            yield here
            aim = now.error / _DEEPER
        patience = _EARLY_PATIENCE if stall.least_error > _FAR else _PATIENCE
        stalled = stall.after(patience, now.error) or aim < EPSILON or now.solve is None
        unbounded = now.linear < 0 and now.v_squared <= r2 * (_OVERLAP * now.total) ** 2
        if not left or run.expired() or stalled or (form.hard and unbounded):
            yield here._replace(is_last=True)
            return
        dz, t = _mehrotra(blocks, frame, now, count, t)
        z = z + t * dz


def _iterate(sample: Sample, sums: list[Any], z: Vector) -> _Iterate:
    M, (v, affine, *by_group), (products, linear, infeasibility, total) = sums
    d, held = len(M), sample.held
    v, linear, total = v + held.sums, linear + held.linear, total + held.total
    drift = v - np.append(z[:d], sample.form.delta)  # in w = Σ αᵢyᵢφᵢ and in the equalities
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
