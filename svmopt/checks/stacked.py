"""The checker's strict pass for a whole `Stack` at once.

A matrix has a line for each problem, and a vector an entry for each. Every function here is its
namesake in the checker of one problem, for hinges and a kernel; the tests hold the two equal.

A test holds this equal to the single checker, bit for bit, so an allowance must change in both.
"""

from typing import NamedTuple

import numpy as np

from svmopt.base.arrays import (
    EPSILON,
    PAIRWISE,
    ROUNDING,
    SMALLEST,
    UNDERFLOW,
    Mask,
    Matrix,
    Vector,
    exact_sums,
    ratio,
    sums,
)
from svmopt.checks.duality import MOST_LOSS, one_term, rounded_down
from svmopt.checks.evaluation import COARSE
from svmopt.checks.feasibility import balanced
from svmopt.standard.losses import complementarity_terms
from svmopt.standard.stack import Stack


class Evaluations(NamedTuple):
    """Each problem's `Evaluation`, with the penalty and the conjugate rounded up."""

    scores: Matrix
    margins: Matrix
    errors: Matrix
    feasible: Matrix
    penalty: Vector
    conjugate: Vector
    stationarity: Vector


class StackFindings(NamedTuple):
    """What the checker measures of each problem's point."""

    at: Evaluations
    primal: Vector
    dual: Vector
    gap: Vector
    scale: Vector
    relative_gap: Vector
    residuals: Matrix  # a column for each KKT condition
    infeasibility: Matrix  # each multiplier's part in the dual feasibility's residual
    complementarity: Matrix  # and its term in the gap

    def passes(self, tol: float) -> Mask:
        """Say for which problems the relative gap and the residuals are within tol."""
        ordered = (self.primal >= self.dual) & (self.gap >= 0)
        return ordered & (self.relative_gap <= tol) & (self.residuals <= tol).all(axis=1)


def examine_stack(stack: Stack, least: float, alpha: Matrix, b: Matrix) -> StackFindings:
    """Bound each optimum, and measure the KKT residuals. `least` is the models' `Reference`'s."""
    at = _evaluate(stack, alpha, b, _repair(stack, alpha))
    conjugate = at.conjugate + _equality_allowance(stack, at.feasible, at.conjugate)
    primal = _primal(stack, at.penalty, rounded_down(at.margins, at.errors + stack.p_error), b)
    dual = _dual(stack, at.feasible, conjugate)
    size = np.maximum(abs(np.where(np.isfinite(primal), primal, at.penalty)), abs(dual))
    scale = _scale(stack, size, at.feasible, at.penalty + conjugate)
    dual = np.where(primal == least, primal, np.where(dual == np.inf, -np.inf, dual))
    gap = np.where(np.isfinite(primal) & np.isfinite(dual), primal - dual, np.inf)
    relative_gap = np.where(np.isfinite(gap), ratio(gap, scale), np.inf)

    z = np.where(stack.u > 0, -stack.p - at.margins, 0)
    complementarity = complementarity_terms(np.where(z <= 0, 0, stack.u), at.feasible, z, 0.0)
    outside, moved = abs(alpha - alpha.clip(0, stack.u)), abs(alpha - at.feasible)
    infeasibility = np.where(outside.any(axis=1, keepdims=True), outside, moved)
    residuals = np.column_stack(
        [
            ratio(at.stationarity, scale),
            np.zeros(len(alpha)),  # there is no hard margin
            ratio(sums(moved), sums(abs(alpha))),
            ratio(sums(complementarity), scale),
        ]
    )
    return StackFindings(
        at, primal, dual, gap, scale, relative_gap, residuals, infeasibility, complementarity
    )


def _repair(stack: Stack, alpha: Matrix) -> Matrix:
    alpha = alpha.clip(0, stack.u)
    for i, delta in zip(stack.members, stack.delta.T, strict=True):
        excess = exact_sums(stack.y[i] * alpha[:, i]) - delta
        for k in np.flatnonzero(~(abs(excess) <= EPSILON * sums(alpha[:, i]))):
            alpha[k, i] = balanced(alpha[k, i], stack.y[i], stack.u[k, i], excess[k], delta[k])
    return alpha


def _lengths(stack: Stack) -> Matrix:
    return np.sqrt(abs(stack.gram.diagonal) + SMALLEST)


def _evaluate(stack: Stack, alpha: Matrix, b: Matrix, feasible: Matrix) -> Evaluations:
    """Use w = v(α) and v = w + s, where s comes from the repair of α and is usually tiny."""
    gram, coef = stack.gram, stack.net(alpha)
    rows = np.flatnonzero(coef.any(axis=0))
    scores, errors = gram.product_and_error(np.arange(gram.n), rows, coef[:, rows])
    errors += UNDERFLOW * len(rows)
    ww, ww_error = _inner(coef[:, rows], scores[:, rows], errors[:, rows])

    s = stack.net(feasible) - coef
    rows = np.flatnonzero(s.any(axis=0))
    s = s[:, rows]
    ws, ws_error = _inner(s, scores[:, rows], errors[:, rows])
    ss, ss_error = np.zeros(len(s)), sums(abs(s) * _lengths(stack)[:, rows]) ** 2
    if (ss_error > COARSE * ww_error).any():
        ss, ss_error = _inner(s, *gram.product_and_error(rows, rows, s))

    scores, errors, b = stack.by_multiplier(scores), stack.by_multiplier(errors), b[:, stack.group]
    if errors.any() or scores.any():  # with w = 0 a margin is exactly ±b
        errors = errors + EPSILON * abs(scores) + EPSILON * abs(b)
    return Evaluations(
        scores,
        stack.y * (scores + b),
        errors,
        feasible,
        penalty=ww / 2 + ww_error / 2,
        conjugate=(ww + 2 * ws + ss) / 2 + (ww_error + 2 * ws_error + ss_error) / 2,
        stationarity=np.maximum(ss, 0) / 2,
    )


def _inner(coef: Matrix, scores: Matrix, errors: Matrix) -> tuple[Vector, Vector]:
    terms = coef * scores
    return sums(terms), sums(abs(coef) * errors + PAIRWISE * abs(terms) + 2 * UNDERFLOW)


def _equality_allowance(stack: Stack, alpha: Matrix, conjugate: Vector) -> Vector:
    allowance = np.zeros(len(alpha))
    if not alpha.any() and not stack.delta.any():
        return allowance
    length = stack.by_multiplier(_lengths(stack))
    reach = np.sqrt(2 * abs(conjugate))[:, None] * length
    if len(stack.y) > stack.gram.n:
        allowance += EPSILON * sums(alpha * reach)
    for i, delta in zip(stack.members, stack.delta.T, strict=True):
        a, y, cost = alpha[:, i], stack.y[i], np.zeros(len(alpha))
        excess, doubt = exact_sums(np.column_stack([-delta, y * a])), ROUNDING * abs(delta)
        for step in [excess - doubt, excess + doubt] if doubt.any() else [excess]:
            move = abs(step)[:, None]
            slopes = abs(stack.p[i]) + reach[:, i] + move * length[:, i] * length[:, i]
            roomy = np.where(y * step[:, None] > 0, a, stack.u[:, i] - a) >= move
            least = np.where(roomy, slopes, slopes.max(axis=1, keepdims=True)).min(axis=1)
            cost = np.maximum(cost, np.where(step == 0, 0, abs(step) * least))
        allowance += cost
    return allowance


def _primal(stack: Stack, penalty: Vector, margins: Matrix, b: Matrix) -> Vector:
    z = -stack.p - margins
    slopes = np.where(z <= 0, 0, stack.u)
    positive, linear = penalty + sums(slopes * np.where(slopes == 0, 0, z)), b * stack.delta
    count = ((stack.u > 0) & (z > 0)).sum(axis=1) + (b * (stack.delta != 0) != 0).sum(axis=1)
    size = abs(positive) + sums(abs(linear))
    return positive + sums(linear) + (PAIRWISE * size + 2 * UNDERFLOW * (count + (penalty > 0)))


def _dual(stack: Stack, alpha: Matrix, conjugate: Vector) -> Vector:
    linear = stack.p * alpha
    size, count = abs(conjugate) + sums(abs(linear)), (alpha != 0).sum(axis=1)
    allowance = PAIRWISE * size + sums(stack.p_error * alpha) + 4 * UNDERFLOW * count
    return -conjugate - sums(linear) - allowance


def _scale(stack: Stack, size: Vector, alpha: Matrix, squares: Vector) -> Vector:
    scale = size.copy()
    for k in np.flatnonzero((size > MOST_LOSS * squares) & alpha.any(axis=1)):
        term = one_term(alpha[k], stack.by_multiplier(stack.gram.diagonal[k]))
        scale[k] = min(size[k], MOST_LOSS * (squares[k] + term))
    return scale
