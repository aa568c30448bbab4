"""Gaussian-kernel classification: svmopt beside scikit-learn and scikit-learn-intelex."""

import importlib
import importlib.util
import statistics
from typing import Any

import numpy as np

from bench.problems import Task, kernel_task
from bench.running import Result, Settings, isolated, row, speedup, table, timed
from svmopt import RBF, Problem, Solution, certify, solve
from svmopt.base.arrays import dense

PEERS = {"scikit-learn": "sklearn.svm", "intelex": "sklearnex.svm"}
_WARM_UP = 3000  # rows


def _problem(task: Task) -> Problem:
    return Problem(task.X, task.y, C=task.C, kernel=RBF(task.gamma))


def _sample(task: Task) -> Task:
    stride = len(task.y) // _WARM_UP + 1
    return task._replace(X=task.X[::stride], y=task.y[::stride])


def ours(settings: Settings, name: str, tol: float, repeats: int) -> tuple[Result, Result]:
    """Time `solve`, and one pass over the rows × support vectors block."""
    task = kernel_task(name, settings.data)
    solve(_problem(_sample(task)))
    result, solution = timed(
        lambda: solve(_problem(task), tol=tol, cache_size=settings.cache_size), repeats
    )
    floor, _ = timed(lambda: solution.decision_function(task.X), repeats)
    return result._replace(gap=certify(solution).relative_gap), floor


def _peer_model(settings: Settings, peer: str, task: Task) -> tuple[Any, Any]:
    """Return a peer's model, warmed up, and X in the layout that it fits faster."""
    kind = importlib.import_module(PEERS[peer]).SVC
    model, few = kind(C=task.C, gamma=task.gamma, cache_size=settings.cache_size), _sample(task)
    seconds = timed(lambda: model.fit(dense(few.X), few.y), 3)[0].seconds
    # intelex takes minutes on sparse input.
    if peer != "intelex" and timed(lambda: model.fit(few.X, few.y), 3)[0].seconds < seconds:
        return model, task.X
    return model, dense(task.X)


def theirs(settings: Settings, name: str, peer: str, repeats: int) -> Result:
    """Time a peer's `fit` at its default tolerance."""
    task = kernel_task(name, settings.data)
    model, X = _peer_model(settings, peer, task)
    result, _ = timed(lambda: model.fit(X, task.y), repeats)
    alpha = np.zeros(len(task.y))
    alpha[model.support_] = abs(dense(model.dual_coef_)[0])
    solution = Solution(_problem(task), alpha=alpha, b=model.intercept_[0])
    return result._replace(gap=certify(solution).relative_gap)


def training(settings: Settings) -> None:
    """Print the main table."""
    names = ["letter", "phishing", "magic04", "generated", "w8a", "a9a"]
    names = names if settings.data else ["generated", "generated-20000", "generated-sparse"]
    peers = ["scikit-learn", *["intelex"] * bool(importlib.util.find_spec("sklearnex"))]
    table("Training", "problem", "svmopt", "svmopt, tol 1e-4", *peers, "one pass")
    ratios: dict[float, list[float]] = {1e-9: [], 1e-4: []}
    for name in names:
        runs = {tol: isolated(ours, settings, name, tol, settings.repeats) for tol in ratios}
        rivals = [isolated(theirs, settings, name, peer, settings.repeats) for peer in peers]
        floor = runs[1e-9] and f"{runs[1e-9][1].seconds:.2g} s"
        row(name, *(run and run[0] for run in runs.values()), *rivals, floor)
        for tol, run in runs.items():
            if any(rivals):  # if svmopt runs out of time, that counts against it
                seconds = run[0].seconds if run else settings.time_limit
                ratios[tol].append(min(rival.seconds for rival in rivals if rival) / seconds)
    for tol, found in ratios.items():
        if found:
            mean = statistics.geometric_mean(found)
            print(
                f"\nAt tol {tol:g}: {mean:.2f}× the fastest peer, as a geometric mean of "
                f"{len(found)}."
            )


def large(settings: Settings) -> None:
    """Print time and memory at 200,000 rows."""
    table("Large", "rows", "svmopt")
    run = isolated(ours, settings, "generated-200000", 1e-9, 1)
    row("200,000", run and run[0])


def _predictions(settings: Settings, name: str) -> tuple[Result, Result]:
    task = kernel_task(name, settings.data)
    solution, (model, X) = solve(_problem(task)), _peer_model(settings, "scikit-learn", task)
    model.fit(X, task.y)
    return timed(lambda: solution.predict(task.X), settings.repeats)[0], timed(
        lambda: model.predict(X), 1
    )[0]


def prediction(settings: Settings) -> None:
    """Print the time to predict every training row."""
    name = "magic04" if settings.data else "generated"
    table("Prediction", "problem", "svmopt", "scikit-learn", "speed-up")
    mine, peer = isolated(_predictions, settings, name) or (None, None)
    row(name, *(run and f"{run.seconds:.3g} s" for run in (mine, peer)), speedup(peer, mine))


def _sweep(settings: Settings, name: str, warm: bool) -> Result:
    task = kernel_task(name, settings.data)
    solve(_problem(_sample(task)))

    def work() -> None:
        solution = None
        for C in np.geomspace(0.1, 100, 20):
            solution = solve(_problem(task._replace(C=C)), start=solution if warm else None)

    return timed(work, 1)[0]


def sweep(settings: Settings) -> None:
    """Print the time for 20 values of C from 0.1 to 100."""
    table("A sweep over C", "problem", "cold", "with start=", "speed-up")
    for name in ["generated-5000", *["phishing", "letter", "magic04"] * bool(settings.data)]:
        cold, warm = (isolated(_sweep, settings, name, warm) for warm in (False, True))
        row(name, *(run and f"{run.seconds:.3g} s" for run in (cold, warm)), speedup(cold, warm))
