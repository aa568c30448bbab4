"""Everything a check needs from the data, each quantity with an allowance for its rounding."""

from typing import NamedTuple

import numpy as np

from svmopt.base.arrays import EPSILON, PAIRWISE, SMALLEST, UNDERFLOW, Vector, addition_error
from svmopt.gram import KernelGram, LinearGram
from svmopt.standard.form import Form, Point


class Rounded(NamedTuple):
    """A computed number, and how far the true one may be from it."""

    value: float
    error: float


class Evaluation(NamedTuple):
    """A primal point (w, b) and a feasible α, seen through the data."""

    scores: Vector  # w·φᵢ
    b: Vector  # for the same φ, which may be centred
    margins: Vector  # mᵢ = yᵢ(w·φᵢ + b)
    errors: Vector  # eᵢ, the allowance for mᵢ
    w_squared: Rounded
    v_squared: Rounded
    distance_squared: float  # ‖w − v‖²
    v: tuple[Vector, Vector] | None  # for the linear kernel, with each entry's allowance


def evaluate(form: Form, point: Point, feasible: Vector) -> Evaluation:
    """Evaluate the point's own w and b, and v at the multipliers `feasible`."""
    if isinstance(form.gram, LinearGram):
        assert point.w is not None
        scores, errors, *norms = _explicit(form, form.gram, point.w, feasible)
    else:
        scores, errors, *norms = _implicit(form, form.gram, point.alpha, feasible)
    offset = form.offset(point.w)
    b = point.b + offset
    scores, intercept = scores[form.row], form.spread(b)
    errors = errors[form.row]
    if errors.any() or scores.any():
        errors += EPSILON * (abs(scores) + abs(intercept) + abs(form.origin) * np.any(point.w))
    else:  # with w = 0 a margin is ±b, which may well be exact
        errors += form.spread(addition_error(point.b, offset))
    return Evaluation(scores, b, form.y * (scores + intercept), errors, *norms)  # type: ignore[arg-type]


_Parts = tuple[Vector, Vector, Rounded, Rounded, float, tuple[Vector, Vector] | None]


def _explicit(form: Form, gram: LinearGram, w: Vector, feasible: Vector) -> _Parts:
    rows, coef = form.expansion(feasible)
    v, error = gram.combine_and_error(rows, coef)
    errors = gram.score_errors(w) + EPSILON * np.sum(abs(gram.centre * w))
    errors += UNDERFLOW * 2 * np.count_nonzero(w)
    error += UNDERFLOW * len(rows)
    w_squared, v_squared = np.sum(w * w), np.sum(v * v)
    v_error = np.sum(error * (2 * abs(v) + error)) + 2 * UNDERFLOW * gram.d * bool(len(rows))
    return (
        gram.scores(w),
        errors,
        Rounded(w_squared, PAIRWISE * w_squared + UNDERFLOW * np.count_nonzero(w)),
        Rounded(v_squared, PAIRWISE * v_squared + v_error),
        np.sum((w - v) ** 2),
        (v, error),
    )


def _implicit(form: Form, gram: KernelGram, alpha: Vector, feasible: Vector) -> _Parts:
    """Use w = v(α) and v = w + s, where s comes from the repair of α and is usually tiny."""
    rows, coef = form.expansion(alpha)
    scores, errors = gram.product_and_error(np.arange(gram.n), rows, coef)
    errors += UNDERFLOW * len(rows)
    w_squared = _inner(coef, scores[rows], errors[rows])

    rows, coef = form.expansion(feasible - alpha)
    w_dot_s = _inner(coef, scores[rows], errors[rows])
    s_squared = Rounded(0.0, np.sum(abs(coef) * lengths(form)[rows]) ** 2)
    if s_squared.error > w_squared.error / 16:  # the triangle inequality is too coarse
        s_squared = _inner(coef, *gram.product_and_error(rows, rows, coef))
    v_squared = Rounded(*(np.array(w_squared) + 2 * np.array(w_dot_s) + np.array(s_squared)))
    return scores, errors, w_squared, v_squared, max(s_squared.value, 0.0), None


def lengths(form: Form) -> Vector:
    """Return at least ‖φᵢ‖ for each row of the data, also where its square underflows."""
    return np.sqrt(abs(form.gram.diagonal) + SMALLEST)


def _inner(coef: Vector, scores: Vector, errors: Vector) -> Rounded:
    terms = coef * scores
    error = np.sum(abs(coef) * errors + PAIRWISE * abs(terms) + UNDERFLOW)
    return Rounded(np.sum(terms), error)
