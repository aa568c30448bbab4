"""Try varied small problems in a fixed order, and shrink the first failure."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from svmopt.base.arrays import Matrix, Vector
from svmopt.claims.verdict import Counterexample, Verdict

PROBLEMS = 240
COSTS = (1.0, 0.25, 10.0, 0.01, 2.0, 1000.0, 0.5)
_SHRINKS = 300  # smaller problems tried, at most


class Case(NamedTuple):
    """A problem in small whole numbers."""

    X: Matrix
    y: Vector
    C: float


class Inconclusive(Exception):
    """A problem neither supports a statement nor refutes it."""


Test = Callable[[Case], Mapping[str, Any] | None]  # what was found, if the statement fails


def cases(costs: Sequence[float] = COSTS, features: Sequence[int] = (1, 2, 2, 3)) -> Iterator[Case]:
    """Yield the same growing problems each time: apart or mixed, unbalanced, repeated, shifted."""
    rng = np.random.default_rng(0)
    for k in range(PROBLEMS):
        n, d = rng.integers(2, 5 + k // 20), rng.choice(features)
        y = np.where(rng.random(n) < rng.choice([0.5, 0.5, 0.15, 0.85]), 1.0, -1.0)
        y[rng.choice(n, 2, replace=False)] = -1, 1
        reach = rng.choice([1, 3, 3, 6])
        X = rng.integers(-reach, reach + 1, (n, d)).astype(float)
        if rng.random() < 0.25:
            X[rng.integers(n)] = X[rng.integers(n)]
        if rng.random() < 0.4:  # separable along one axis
            X[y > 0, rng.integers(d)] += 2 * reach + 1
        if rng.random() < 0.3:
            X += rng.integers(-10, 11, d)
        yield Case(X, y, costs[k % len(costs)])


def search(
    test: Test, problems: Iterable[Case], *, labelled: bool = True, fixed: bool = False
) -> Verdict:
    """Run a test until it fails. Shrinking keeps the number of features if they are `fixed`."""
    problems = list(problems)
    costs = list(dict.fromkeys(case.C for case in problems))
    inconclusive, doubt = 0, ""
    for tried, case in enumerate(problems, 1):
        try:
            values = test(case)
        except Inconclusive as reason:
            inconclusive, doubt = inconclusive + 1, str(reason)
            continue
        if values is not None:
            case, values = _shrunk(
                test, case, values, lambda c: _simpler(c, costs, labelled, fixed)
            )
            y, C = (case.y, case.C) if labelled else (None, None)
            return Verdict(tried, inconclusive, Counterexample(case.X, y, C, values), doubt)
    return Verdict(len(problems), inconclusive, None, doubt)


def _shrunk(
    test: Test, case: Case, values: Mapping[str, Any], simpler: Callable[[Case], Iterator[Case]]
) -> tuple[Case, Mapping[str, Any]]:
    candidates = simpler(case)
    for _ in range(_SHRINKS):
        if (candidate := next(candidates, None)) is None:
            break
        try:
            found = test(candidate)
        except Inconclusive:
            continue
        if found is not None:
            case, values, candidates = candidate, found, simpler(candidate)
    return case, values


def _simpler(case: Case, costs: list[float], labelled: bool, fixed: bool) -> Iterator[Case]:
    """Yield problems with fewer rows, fewer features, a plainer C, or smaller numbers."""
    X, y, C = case
    n, d = X.shape
    for i in range(n):
        rest = np.delete(y, i)
        if len(set(rest)) == 2 if labelled else n > 1:
            yield Case(np.delete(X, i, axis=0), rest, C)
    for j in range(d if d > 1 and not fixed else 0):
        yield Case(np.delete(X, j, axis=1), y, C)
    for plainer in costs[: costs.index(C) if labelled else 0]:
        yield Case(X, y, plainer)
    moves = [X - X[i] for i in range(n)] + [np.trunc(X / 2) + 0.0]
    for (i, j), factor in itertools.product(np.ndindex(n, d), (0, 0.5, 0.99)):
        moves.append(X.copy())
        moves[-1][i, j] = int(X[i, j] * factor)
    for moved in moves:
        # Points that are equal make a counterexample look like a freak, so none are made so.
        distinct = len(np.unique(moved, axis=0)) >= len(np.unique(X, axis=0))
        if distinct and abs(moved).sum() < abs(X).sum():
            yield Case(moved, y, C)
