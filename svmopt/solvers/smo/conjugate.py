"""The polish of a large free set: preconditioned conjugate gradients.

Each round solves for the multipliers that are free or drawn inwards, as if they had no bounds. The
preconditioner then tells which of them end at a bound, and how the others make up for that.
"""

import math
from collections.abc import Callable

import numpy as np

from svmopt.base.arrays import Index, Mask, Vector
from svmopt.base.threads import blas_for
from svmopt.solvers.run import Run
from svmopt.solvers.smo.cache import RowCache
from svmopt.solvers.smo.nystroem import Preconditioner

_ROUNDS = 12  # of fixing multipliers
_STEPS, _MOST_STEPS = 13, 60  # for a digit: as many as cost what sweeps do; and where sweeps crawl
_MOST_FIXED, _MOST_RELEASED = 512, 256  # in one round
_LOOK = 0.1  # the fall of the gradient in a round, while multipliers come and go
_PAST = 0.5  # of the target: where a round aims, so that it seldom just misses


def conjugate_descent(
    cache: RowCache, inverse: Preconditioner, target: float, run: Run, *, patient: bool
) -> bool:
    """Cut the active multipliers' worst violation to `target`; return False if that fails.

    Unless `patient`, it gives up once it is slower than sweeps would be, as on a narrow kernel.
    """
    state, active = cache.state, cache.active
    lower, upper = state.lower[active], state.upper[active]
    for _ in range(_ROUNDS):
        violation = np.maximum(*state.violations(active))
        if violation.max() <= target or run.expired():
            return True
        beta = state.beta[active]
        moving = (lower < beta) & (beta < upper)
        drawn = np.flatnonzero(~moving & (violation > 0))
        moving[drawn[np.argsort(-violation[drawn])[:_MOST_RELEASED]]] = True
        inverse.restrict(moving)
        gradient = inverse.levelled(state.gradient(active))
        fall = max(_PAST * target / violation.max(), _LOOK if len(drawn) else 0)
        steps = math.ceil((_MOST_STEPS if patient else _STEPS) * max(1, -math.log10(fall)))
        step, is_solved = _conjugate_gradients(cache, moving, inverse, gradient, fall, steps, run)
        end = _within(inverse, moving, beta, step, lower, upper)
        if state.signed.groups:
            end = _rebalanced(state.signed.group[active], beta, end, lower, upper)
        if not _advance(cache, end, gradient, target) or not (is_solved or patient):
            break
    return False


def _advance(cache: RowCache, end: Vector, gradient: Vector, accuracy: float) -> bool:
    """Move to `end`, or part of the way if all of it would lower D; return whether D rose."""
    state, active = cache.state, cache.active
    beta = state.beta[active]
    step, moved = end - beta, np.flatnonzero(end != beta)
    if not (slope := np.sum(step * gradient)) > 0:
        return False
    effect = cache.effect(moved, step[moved], accuracy)
    bend = np.sum(step * (effect + state.signed.ridge[active] * step))
    share = 1.0 if 2 * slope > bend else slope / bend
    state.beta[active] = end if share == 1 else beta + share * step
    state.residual[active] -= share * effect
    return True


def _conjugate_gradients(
    cache: RowCache,
    moving: Mask,
    inverse: Preconditioner,
    gradient: Vector,
    fall: float,
    steps: int,
    run: Run,
) -> tuple[Vector, bool]:
    """Return a step that ignores the bounds, and whether it cuts the gradient by `fall`."""
    ridge, among = cache.state.signed.ridge[cache.active], np.flatnonzero(moving)
    step, left, d = np.zeros(len(gradient)), gradient.copy(), inverse(gradient)
    size = np.sum(left * d)
    goal = fall**2 * size
    for _ in range(steps):
        if not size > goal or run.expired():
            break
        Hd = cache.product(among, d) + ridge * d
        if not (bend := np.sum(d * Hd)) > 0:
            break
        step += size / bend * d
        left -= size / bend * Hd
        z, last = inverse(left), size
        size = np.sum(left * z)
        d = z + size / last * d
    return step, bool(size <= goal)


def _within(
    inverse: Preconditioner,
    moving: Mask,
    beta: Vector,
    step: Vector,
    lower: Vector,
    upper: Vector,
) -> Vector:
    """Return a point near β + step that is within the bounds."""
    end = beta + step
    if ((lower <= end) & (end <= upper)).all():
        return end
    watched = np.flatnonzero(moving & (np.isfinite(lower) | np.isfinite(upper)))
    with blas_for(0):
        values, share, pushes = _walk(
            inverse.columns(watched), beta[watched], end[watched], lower[watched], upper[watched]
        )
    end = beta + share * step + inverse(_placed(pushes, watched, len(beta)))
    end[watched] = values
    return end


def _walk(
    column: Callable[[int], Vector], start: Vector, end: Vector, lower: Vector, upper: Vector
) -> tuple[Vector, float, Vector]:
    """Walk from start to end. Where a bound is met, hold that multiplier there by a push.

    Each push moves the end by a column of the inverse. Return the point reached, and the share of
    the first step and the pushes that lead to it.
    """
    n, held = len(start), np.zeros(0, np.intp)
    # Line k is how all answer when the k-th is moved and the earlier ones are held; and the pushes.
    answers, causes = np.zeros((_MOST_FIXED, n)), np.zeros((_MOST_FIXED, _MOST_FIXED))
    share, pushes, end_pushes = 0.0, np.zeros(_MOST_FIXED), np.zeros(_MOST_FIXED)
    for k in range(_MOST_FIXED):
        bound = end.clip(lower, upper)
        if not len(outside := np.flatnonzero(bound != end)):
            return end, 1.0, _placed(end_pushes[:k], held, n)
        lengths = (bound - start)[outside] / (end - start)[outside]
        i, t = outside[lengths.argmin()], lengths.min()
        start = (start + t * (end - start)).clip(lower, upper)
        start[i], held = bound[i], np.append(held, i)
        share, pushes = share + t * (1 - share), pushes + t * (end_pushes - pushes)
        answer = column(i) - answers[:k, i] @ answers[:k]
        if not answer[i] > 0:
            break
        cause = (np.arange(_MOST_FIXED) == k) - answers[:k, i] @ causes[:k]
        answers[k], causes[k] = answer / math.sqrt(answer[i]), cause / math.sqrt(answer[i])
        force = (bound[i] - end[i]) / answer[i]
        end, end_pushes = end + force * answer, end_pushes + force * cause
        end[held] = start[held]
    return start, share, _placed(pushes[: len(held)], held, n)


def _placed(values: Vector, places: Index, size: int) -> Vector:
    """Return a vector with the values at their places, and 0 elsewhere."""
    return np.bincount(places, values, size).astype(np.float64)


def _rebalanced(group: Index, beta: Vector, end: Vector, lower: Vector, upper: Vector) -> Vector:
    """Share out what rounding has added to each group's sum."""
    inside = (lower < end) & (end < upper)
    excess = np.bincount(group, end - beta) / np.maximum(np.bincount(group, inside), 1)
    return (end - inside * excess[group]).clip(lower, upper)
