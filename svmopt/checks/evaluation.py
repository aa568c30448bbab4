"""Everything a check needs from the data, each quantity with an allowance for its rounding."""

from typing import NamedTuple

import numpy as np

from svmopt.base.arrays import (
    EPSILON,
    PAIRWISE,
    SMALLEST,
    UNDERFLOW,
    Rounded,
    Vector,
    addition_error,
)
from svmopt.gram import LinearGram
from svmopt.standard.form import Form, Point, without_zeros
from svmopt.standard.penalties import Terms

COARSE = 1 / 16  # of the allowance for ‖w‖²: a bound on ‖s‖² past this is worth a kernel pass


class Evaluation(NamedTuple):
    """A primal point (w, b) and a feasible α, seen through the data."""

    scores: Vector  # w·φᵢ
    b: Vector  # for the same φ, which may be centred
    margins: Vector  # mᵢ = yᵢ(w·φᵢ + b)
    errors: Vector  # eᵢ, the allowance for mᵢ
    feasible: Vector
    penalty: Rounded  # ½‖w‖², or ‖w‖₁
    conjugate: Rounded  # ½‖v‖², or 0
    stationarity: float  # the two, less w·v: ½‖w − v‖², or ‖w‖₁ − w·v
    shrinkage: float = 0.0  # the share of α given up to rounding, to be sure that ‖v‖∞ ≤ 1


def evaluate(form: Form, point: Point, feasible: Vector) -> Evaluation:
    """Evaluate the point's own w and b, and v at the multipliers `feasible`."""
    if form.gram.linear and point.w is not None:
        scores, errors = _explicit_scores(form.gram.linear, point.w)
        v = form.gram.linear.combine_and_error(*form.expansion(feasible))
        terms = form.penalty.terms(point.w, *v, feasible)
    else:
        scores, errors, terms = _implicit(form, point.alpha, feasible)
    offset = form.offset(point.w)
    b, scores, errors = form.centred(point), scores[form.row], errors[form.row]
    if errors.any() or scores.any():
        has_w = point.w is not None and point.w.any()
        errors += EPSILON * (abs(scores) + abs(form.origin) * has_w)
        errors += abs(form.margins(0 * scores, EPSILON * (abs(b) + np.abs(point.tilt))))
    else:  # with w = 0 a margin is ±b, which may well be exact
        lost = addition_error(point.b, offset) + addition_error(point.b + offset, point.tilt)
        errors += abs(form.margins(scores, lost))
    return Evaluation(scores, b, form.margins(scores, b), errors, *terms)


def lengths(form: Form) -> Vector:
    """Return at least ‖φᵢ‖ for each row of the data, also where its square underflows."""
    return np.sqrt(abs(form.gram.diagonal) + SMALLEST)


def _explicit_scores(gram: LinearGram, w: Vector) -> tuple[Vector, Vector]:
    errors = gram.score_errors(w) + EPSILON * np.sum(abs(gram.centre * w))
    return gram.scores(w), errors + 2 * UNDERFLOW * np.count_nonzero(w)


def _implicit(form: Form, alpha: Vector, feasible: Vector) -> tuple[Vector, Vector, Terms]:
    """Use w = v(α) and v = w + s, where s comes from the repair of α and is usually tiny."""
    rows, coef = form.expansion(alpha)
    scores, errors = form.gram.product_and_error(np.arange(form.gram.n), rows, coef)
    errors += UNDERFLOW * len(rows)
    ww = _inner(coef, scores[rows], errors[rows])
    penalty = Rounded(ww.value / 2, ww.error / 2)

    rows, s = without_zeros(form.net(feasible) - form.net(alpha))
    if not len(rows):
        return scores, errors, Terms(feasible, penalty, conjugate=penalty, stationarity=0.0)
    ws = _inner(s, scores[rows], errors[rows])
    ss = Rounded(0.0, np.square((abs(s) * lengths(form)[rows]).sum()))
    if ss.error > COARSE * ww.error:
        ss = _inner(s, *form.gram.product_and_error(rows, rows, s))
    vv = Rounded(ww.value + 2 * ws.value + ss.value, ww.error + 2 * ws.error + ss.error)
    conjugate = Rounded(vv.value / 2, vv.error / 2)
    return scores, errors, Terms(feasible, penalty, conjugate, np.maximum(ss.value, 0) / 2)


def _inner(coef: Vector, scores: Vector, errors: Vector) -> Rounded:
    """Return Σ coefᵢ·scoreᵢ."""
    terms = coef * scores
    return Rounded(terms.sum(), (abs(coef) * errors + PAIRWISE * abs(terms) + 2 * UNDERFLOW).sum())
