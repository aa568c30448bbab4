"""A primal–dual interior-point method for linear problems.

It solves samples of the rows, each drawn near the last one's margin, until one gives the optimum
of them all. Where the rows are few, or the samples do not close in, it solves all rows at once.
"""

from collections.abc import Iterable
from itertools import chain

import numpy as np

from svmopt.base.arrays import Vector
from svmopt.checks.feasibility import repair
from svmopt.checks.witness import refuse_overlap
from svmopt.gram import LinearGram, centre
from svmopt.solvers.final import is_settled
from svmopt.solvers.interior.path import Candidate, Scales, candidates
from svmopt.solvers.interior.sampling import Sample, Sampler, sample_size, whole
from svmopt.solvers.run import Answer, Run, better, checked
from svmopt.standard.form import Form, Point

_FLOOR = 1e-15  # times r²: a row's least curvature
# Curvature limits a multiplier's step. At this share of margin/C, one step can cross the box.
_LOW_FLOOR = 1e-2
_UNEVEN = 1e8  # times the typical r²: a mean r² that takes half of the digits from the system
_MOST_SAMPLES = 8  # three or four are usual
_SAMPLE_ITERATIONS = 80  # a sample that needs more is given up
_ROUGH = 1e-6  # the greatest error at which a sample's solution is worth drawing another from
_MOST_MISPLACED = 2.0  # times a sample's rows: more lie on or near the margin than one can hold
_CLOSING = 0.5  # of the last sample's misplaced rows: more, and the samples are not closing in
_FEW_MISPLACED = 0.01  # of a sample's rows: so low a count rises and falls by chance


def interior_point(form: Form, run: Run) -> Answer:
    """Solve a standard form with linear features, or return the best point found."""
    gram = form.gram.linear
    assert gram
    r2, margin = _squared_radius(form, gram), float(np.mean(abs(run.goal(form)[form.present])))
    floors = _floors(form, r2, margin)
    answer = _by_samples(form, run, Scales(r2, margin, floors[0]))
    for floor in floors:
        if answer and (is_settled(answer) or run.expired()):
            break
        everything = whole(form, gram)
        path = candidates(everything, Scales(r2, margin, floor), run)
        answer = better(_best_of(path, everything, form, run), answer)
    assert answer
    return answer


def _by_samples(form: Form, run: Run, scales: Scales) -> Answer | None:
    """Solve samples until one misplaces no row; None if that does not come about."""
    if not (size := sample_size(form)):
        return None
    sampler, most = Sampler(form, run.goal(form), size), _MOST_MISPLACED * size
    sample = sampler.first()
    for _ in range(_MOST_SAMPLES):
        if sample is None or not sample.is_feasible():
            return None
        quiet = Run(run.tol, run.deadline, most_steps=_SAMPLE_ITERATIONS)
        path = candidates(sample, scales, quiet)
        found = next(path)
        if run.expired():
            return Answer(_point(found, sample, form, clean=True), None)
        if not found.error <= _ROUGH:
            return None
        residuals = sampler.residuals(found.z)
        _record(form, run, found, residuals)
        misplaced = sample.misplaced(form, found.alpha(clean=True), residuals)
        if not misplaced:
            return _best_of(chain([found], path), sample, form, run)
        if sample.guess is not None:
            if misplaced > most:
                return None
            most = max(_CLOSING * misplaced, _FEW_MISPLACED * size)
        sample = sampler.near_margin(residuals, found.units[1])
    return None


def _record(form: Form, run: Run, found: Candidate, residuals: Vector) -> None:
    """Record P on all rows, and as its gap the distance from the sample's own optimum."""
    w, b = np.split(found.z, [len(found.w)])
    primal = float(w @ w / 2 + form.loss.value(-residuals) + b @ form.delta)
    run.record(primal, primal - abs(primal - found.dual))


def _best_of(path: Iterable[Candidate], sample: Sample, form: Form, run: Run) -> Answer:
    """Have the checker judge each candidate on all rows, until one passes."""
    answer = None
    for found in path:
        if found.is_last and form.hard:
            refuse_overlap(form, sample.multipliers(form, found.alpha(clean=False)))
        point = _point(found, sample, form, clean=True)
        if found.is_last and run.expired():
            return Answer(point, None)
        answer = better(checked(form, point, run), answer)
        if answer.ok:
            return answer
    # A certificate matters more than exact zeros.
    return better(checked(form, _point(found, sample, form, clean=False), run), answer)


def _point(found: Candidate, sample: Sample, form: Form, *, clean: bool) -> Point:
    alpha = repair(form, sample.multipliers(form, found.alpha(clean=clean)))
    return form.completed(alpha, found.w * alpha.any())


def _floors(form: Form, r2: float, margin: float) -> list[float]:
    """Return a row's least curvature, and perhaps another to try if that fails.

    The system's rounding grows with the longest columns, to which a typical r² is deaf.
    """
    usual, low = _FLOOR * r2, _LOW_FLOOR * margin / form.u.max()
    mean = float(np.mean(form.gram.diagonal[form.rows]))
    if mean > _UNEVEN * r2 and low > usual:
        return [min(low, _FLOOR * mean), usual]
    return [usual, low] if 0 < low < usual else [usual]


def _squared_radius(form: Form, gram: LinearGram) -> float:
    """Return the r² that scales the start. A hard margin's witness needs the true one."""
    rows = form.rows
    mean = float(np.mean(gram.diagonal[rows])) or 1.0
    if form.hard:
        return mean
    return min(mean, centre.typical_radius(centre.sample(gram.X, rows), gram.centre) ** 2 or mean)
