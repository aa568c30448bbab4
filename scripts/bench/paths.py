"""The path over C beside scikit-learn's grid, and leave-one-out beside its refits."""

import numpy as np
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

from bench.problems import generated, libsvm
from bench.running import Result, Settings, isolated, row, speedup, table, timed
from svmopt import RBF, Problem, leave_one_out, solve_path

_RANGE, _GRID = (0.01, 100), 100


def _problem(settings: Settings, name: str, shape: tuple[int, int], gamma: float) -> Problem:
    if settings.data:
        X, y = libsvm(settings.data / name)
        X = X.toarray()
    else:
        X, y = generated(*shape, informative=2)
    return Problem(minmax_scale(X, (-1, 1)), y, C=2, kernel=RBF(gamma))


def _path(settings: Settings, problem: Problem, ours: bool) -> tuple[Result, str]:
    def work() -> str:
        if ours:
            path = solve_path(problem, _RANGE)
            return f"{len(path.breakpoints):,} breakpoints, {path.status}"
        for C in np.geomspace(*_RANGE, _GRID):
            SVC(C=C, gamma=vars(problem.kernel)["gamma"]).fit(problem.X, problem.y)
        return f"{_GRID} values"

    work()
    return timed(work, settings.repeats)


def _left_out(settings: Settings, problem: Problem, ours: bool) -> tuple[Result, str]:
    def work() -> str:
        if ours:
            return f"{len(leave_one_out(problem).errors)} errors"
        model = SVC(C=problem.C, gamma=vars(problem.kernel)["gamma"])
        predicted = cross_val_predict(model, problem.X, problem.y, cv=LeaveOneOut())
        return f"{np.sum(predicted != problem.y)} errors"

    if ours:
        work()
    return timed(work, settings.repeats)


def paths(settings: Settings) -> None:
    """Print the time of each tool, and of the fits that it replaces."""
    table("Every C, and every row left out", "work", "svmopt", "scikit-learn", "speed-up")
    heart, guide = ("heart_scale", (270, 13), 1 / 13), ("svmguide1", (3089, 4), 2)
    for title, job, data in [
        ("the path", _path, heart),
        ("the path", _path, guide),
        ("leave-one-out", _left_out, guide),
    ]:
        both = [isolated(job, settings, _problem(settings, *data), ours) for ours in (True, False)]
        cells = [each and f"{each[0].seconds:.3g} s, {each[1]}" for each in both]
        ours, peer = (each and each[0] for each in both)
        row(f"{title}, {data[0] if settings.data else 'generated'}", *cells, speedup(peer, ours))
