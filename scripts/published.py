"""Reproduce published SVM results, and exit with status 1 if one differs.

The data files come from the LIBSVM data collection of Chih-Chung Chang and Chih-Jen Lin.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.preprocessing import MinMaxScaler

from svmopt import RBF, InputError, Problem, Solution, certify, solve, solve_path
from svmopt import Path as SolutionPath
from svmopt.base.arrays import Rows, Vector, dense
from svmopt.io.classes import two_classes
from svmopt.io.data import read_data

Result = tuple[str, str, str]  # what, the expected value, ours


def load(path: Path) -> tuple[Rows, Vector]:
    """Return a data file's features and signs."""
    data = read_data(path)
    return dense(data.X), two_classes(data)[0]


def fit(name: str, problem: Problem, optimum: str) -> tuple[Solution, list[Result]]:
    """Solve, and compare both bounds with the optimum to the digits that it is given in."""
    solution = solve(problem)
    certificate, digits = certify(solution, tol=1e-9), len(optimum.partition(".")[2])
    return solution, [
        (f"{name}: certified at 1e-9", "True", str(certificate.ok)),
        (f"{name}: lower bound", optimum, f"{certificate.dual:.{digits}f}"),
        (f"{name}: upper bound", optimum, f"{certificate.primal:.{digits}f}"),
    ]


def counts(solution: Solution) -> tuple[int, int]:
    """Return the numbers of free and of bound support vectors.

    Copies of a row can share their multipliers in any way, so they are filled one at a time.
    """
    problem = solution.problem
    _, point = np.unique(np.column_stack([problem.X, problem.y]), axis=0, return_inverse=True)
    full, rest = np.divmod(np.bincount(point.ravel(), solution.alpha / problem.C), 1)
    return int(np.count_nonzero(rest)), int(full.sum())


def least_errors(path: SolutionPath) -> int:
    """Return the fewest training errors at any breakpoint or end of a path."""
    return min(int((path.at(C).margins <= 0).sum()) for C in [*path.C, *path.breakpoints])


def results(folder: Path) -> Iterator[Result]:
    """Yield each published figure beside ours."""
    X, y = load(folder / "heart_scale")  # the LIBSVM FAQ
    solution, bounds = fit("heart_scale", Problem(X, y, kernel=RBF(1 / 13)), "100.87729")
    yield from bounds
    free, bound = counts(solution)
    yield "heart_scale: support vectors", "132", str(free + bound)
    yield "heart_scale: at the bound", "107", str(bound)

    X, y = load(folder / "svmguide1")  # Hsu, Chang and Lin's Practical Guide
    X_test, y_test = load(folder / "svmguide1.t")
    scaled = MinMaxScaler((-1, 1)).fit(X).transform
    for name, prepare, C, gamma, optimum, right in [
        ("svmguide1, unscaled", dense, 1, 1 / 4, "1061.5290", "2677"),
        ("svmguide1, scaled", scaled, 2, 2, "595.5957", "3875"),
    ]:
        solution, bounds = fit(name, Problem(prepare(X), y, C=C, kernel=RBF(gamma)), optimum)
        yield from bounds
        correct = (solution.predict(prepare(X_test)) == y_test).sum()
        yield f"{name}: test rows right", right, str(correct)

    X, y = load(folder / "a1a")  # Platt, 1998
    solution, bounds = fit("a1a", Problem(X, y, kernel=RBF(0.05)), "567.7868")
    yield from bounds
    free, bound = counts(solution)
    yield "a1a: free support vectors", "106", str(free)
    yield "a1a: bound support vectors", "585", str(bound)

    X, y = load(folder / "mixture.csv")  # Hastie, Rosset, Tibshirani and Zhu, 2004
    for gamma, errors in [(5, "1"), (1, "12"), (0.5, "21"), (0.1, "33")]:
        path = solve_path(Problem(X, y, kernel=RBF(gamma)), C=(0.1, 10_000))
        yield f"mixture, γ = {gamma}: path certified", "converged", path.status
        yield f"mixture, γ = {gamma}: least training errors", errors, str(least_errors(path))


def main() -> int:
    """Print the table, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__)
    needed = "the folder with heart_scale, svmguide1, svmguide1.t, a1a and mixture.csv"
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help=needed)
    try:
        table = list(results(parser.parse_args().data))
    except InputError as error:
        parser.error(str(error))
    print(f"{'':40}{'expected':>12}{'svmopt':>12}")
    for what, expected, ours in table:
        print(f"{what:40}{expected:>12}{ours:>12}  {'' if ours == expected else 'DIFFERS'}")
    return int(any(expected != ours for _, expected, ours in table))


if __name__ == "__main__":
    sys.exit(main())
