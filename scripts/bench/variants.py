"""Variants given as functions: beside scikit-learn's plain SVM, their definition, and ReHLine."""

import runpy
import statistics
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cvxpy as cp
import numpy as np
from sklearn.svm import SVC

from bench.problems import generated_sparse, libsvm
from bench.running import Result, Settings, isolated, row, speedup, table, timed
from svmopt import RBF, Linear, Problem, Solution, certify, formulate, solve
from svmopt.base.arrays import dense
from svmopt.models import Variant

_LISTED = Path(__file__).parents[2] / "tests" / "variants" / "listed.py"
_TOL = 1e-6
_WARM_UP = 1400  # rows: enough for the code that large problems use
_SEX = 71  # a9a's column that marks women
_COVARIANCE = 0.05  # that the fair SVM allows; the plain one has 0.2


def _listed() -> Any:
    return SimpleNamespace(**runpy.run_path(str(_LISTED)))


def _problem(listed: Any, name: str, rows: int, gaussian: bool) -> Problem:
    primal = getattr(listed, name)
    X, y, data = listed.data(primal, rows)
    model = Variant(primal, targets=listed.TARGETS.get(primal, "signs"), **data)
    return Problem(X, y, C=1, kernel=RBF(listed.GAMMA) if gaussian else Linear(), model=model)


def _solved(settings: Settings, problem: Problem) -> Result:
    """Time `solve`, which calls the function and ends with a certificate. Then certify afresh."""
    result, solution = timed(
        lambda: solve(problem, tol=_TOL, cache_size=settings.cache_size), settings.repeats
    )
    certificate = certify(solution, _TOL)
    certificate.require()
    return result._replace(gap=certificate.relative_gap)


def _ours(settings: Settings, name: str, rows: int, gaussian: bool) -> Result:
    listed = _listed()
    solve(_problem(listed, name, _WARM_UP, gaussian), tol=_TOL)
    return _solved(settings, _problem(listed, name, rows, gaussian))


def _clarabel(settings: Settings, problem: Problem) -> tuple[Result, Any]:
    """Time the function's call, with any factoring, and Clarabel at its defaults."""

    def work() -> Any:
        program = formulate(problem, "primal")
        program.solve(solver=cp.CLARABEL, max_threads=settings.threads, canon_backend="SCIPY")
        return program

    return timed(work, settings.repeats)


def _definition(settings: Settings, name: str, rows: int, gaussian: bool) -> Result:
    return _clarabel(settings, _problem(_listed(), name, rows, gaussian))[0]


def _svc(settings: Settings, rows: int) -> Result:
    listed = _listed()
    X, y, _ = listed.data(listed.soft_margin, rows)
    model = SVC(C=1, gamma=listed.GAMMA, cache_size=settings.cache_size)
    return timed(lambda: model.fit(X, y), settings.repeats)[0]


def variants(settings: Settings, rows: int = 20_000) -> None:
    """Print the times with the Gaussian kernel, beside scikit-learn's for the soft margin."""
    table(f"Variants on {rows:,} rows", "variant", "svmopt", "times as long as SVC")
    peer, times = isolated(_svc, settings, rows), []
    row("scikit-learn's SVC, soft margin", peer, "")
    for primal in _listed().QUADRATIC:
        ours = isolated(_ours, settings, primal.__name__, rows, True)
        times.append(ours.seconds if ours else settings.time_limit)
        row(primal.__name__, ours, f"{times[-1] / peer.seconds:.2f}")
    mean = statistics.geometric_mean(times)
    row("geometric mean", f"{mean:.3g} s", f"{mean / peer.seconds:.2f}")


def definitions(settings: Settings) -> None:
    """Print the times beside those of the same function in CVXPY."""
    for rows, gaussian in [(1000, True), (20_000, False)]:
        title = f"Beside the definition: {rows:,} rows, {'Gaussian' if gaussian else 'linear'}"
        table(title, "variant", "svmopt", "Clarabel", "speed-up")
        for primal in _listed().QUADRATIC + _listed().CONIC * (not gaussian):
            arguments = primal.__name__, rows, gaussian
            ours, peer = (isolated(job, settings, *arguments) for job in (_ours, _definition))
            row(primal.__name__, ours, peer, speedup(peer, ours))


def _fair(X: Any, y: Any, C: float, s: Any) -> cp.Problem:
    """State the fair SVM with no intercept, as ReHLine has none that is free."""
    w = cp.Variable(X.shape[1], name="w")
    loss = cp.sum(cp.pos(1 - cp.multiply(y, X @ w)))
    covariance = ((s - s.mean()) @ X / len(s)) @ w
    return cp.Problem(
        cp.Minimize(cp.sum_squares(w) / 2 + C * loss), [cp.abs(covariance) <= _COVARIANCE]
    )


def _rehline(settings: Settings, problem: Problem, s: Any, tol: float) -> tuple[Result, Any]:
    from rehline import ReHLine

    def work() -> Any:
        model, covariance = ReHLine(tol=tol, max_iter=10**6), (s - s.mean()) @ X / len(s)
        model._U, model._V = -problem.y[None], np.ones((1, len(s)))  # as its manual has it
        model._A, model._b = np.array([covariance, -covariance]), np.full(2, _COVARIANCE)
        return model.fit(X).coef_

    X = dense(problem.X)
    return timed(work, settings.repeats)


def _fair_by(settings: Settings, solver: str, tol: float) -> Result:
    X, y = libsvm(settings.data / "a9a") if settings.data else generated_sparse(32_000, 123, 14)
    s = dense(X[:, [_SEX]]).ravel()
    problem = Problem(X, y, model=Variant(_fair, s=s))
    if solver == "svmopt":
        solve(Problem(X[:_WARM_UP], y[:_WARM_UP], model=Variant(_fair, s=s[:_WARM_UP])), tol=_TOL)
        return _solved(settings, problem)
    if solver == "Clarabel":
        result, program = _clarabel(settings, problem)
        w = program.var_dict["w"].value
    else:
        result, w = _rehline(settings, problem, s, tol)
    certificate = certify(Solution(problem, w=w))
    return result._replace(gap=max(certificate.relative_gap, certificate.kkt.primal_feasibility))


def fair(settings: Settings) -> None:
    """Print the times of a linear fair SVM, with each answer's true gap or infeasibility."""
    table(f"The fair SVM on {'a9a' if settings.data else 'generated rows'}", "solver", "result")
    runs = [("svmopt", _TOL), ("Clarabel", 1e-8)]
    runs += [("ReHLine", 1e-4), ("ReHLine", _TOL)] * bool(find_spec("rehline"))
    for solver, tol in runs:
        row(f"{solver}, tol = {tol:g}", isolated(_fair_by, settings, solver, tol))
