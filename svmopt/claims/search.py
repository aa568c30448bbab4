"""Try varied small problems in a fixed order, and shrink the first failure."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from svmopt.base.arrays import Matrix
from svmopt.claims.verdict import Counterexample, Verdict

PROBLEMS = 240
COSTS = (1.0, 0.25, 10.0, 0.01, 2.0, 1000.0, 0.5)
TARGETS = {
    "signs": "problems with labels ±1",
    "real": "problems with real targets",
    "classes": "problems with 2 to 4 classes",
}
_SHRINKS = 300  # smaller problems tried, at most


class Case(NamedTuple):
    """A problem. What the statement does not involve is None."""

    X: Matrix
    y: Any
    C: Any
    draw: tuple[int, ...] = ()  # which further arguments it has


class Inconclusive(Exception):
    """A problem neither supports a statement nor refutes it."""


class Skipped(Exception):
    """A statement says nothing about a problem."""


Simpler = Callable[[Case], Iterable[Case]]
Test = Callable[[Case], Mapping[str, Any] | None]  # what was found, if the statement fails


def cases(
    costs: Sequence[float | None] = COSTS,
    targets: str | None = "signs",
    features: Sequence[int] = (1, 2, 2, 3),
) -> Iterator[Case]:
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
        if targets == "real":
            y = rng.integers(-6, 7, n) / rng.choice([1, 1, 4]) + rng.choice([0, 0, 10])
        elif targets == "classes":  # each of 0, 1, … occurs; separable rows stay so from class 0
            y = np.unique(np.where(y > 0, rng.integers(1, 4, n), 0), return_inverse=True)[1]
        yield Case(X, y if targets else None, costs[k % len(costs)])


def search(test: Test, problems: Iterable[Case], simpler: Simpler, kind: str) -> Verdict:
    """Run a test on problems of some kind until it fails, and then on simpler ones."""
    tried, inconclusive, doubt, skipped = 0, 0, "", []
    for case in problems:
        try:
            values = test(case)
        except Skipped as reason:
            skipped.append(str(reason))
            continue
        except Inconclusive as reason:
            values, inconclusive, doubt = None, inconclusive + 1, str(reason)
        tried += 1
        if values is not None:
            return Verdict(tried, inconclusive, _shrunk(test, case, values, simpler), doubt, kind)
    note = f" Skipped: {len(skipped)} ({skipped[-1]})." if skipped else ""
    return Verdict(tried, inconclusive, None, doubt, kind, note)


def _shrunk(test: Test, case: Case, values: Mapping[str, Any], simpler: Simpler) -> Counterexample:
    candidates = iter(simpler(case))
    for _ in range(_SHRINKS):
        if (candidate := next(candidates, None)) is None:
            break
        try:
            found = test(candidate)
        except (Inconclusive, Skipped):
            continue
        if found is not None:
            case, values, candidates = candidate, found, iter(simpler(candidate))
    return Counterexample(case.X, case.y, case.C, values)


def simpler_cases(
    case: Case, costs: Sequence[float | None], targets: str | None, *, fixed: bool = False
) -> Iterator[Case]:
    """Yield problems with fewer rows, a plainer C, smaller numbers, or fewer un-`fixed` columns."""
    X, y, C, _ = case
    n, d = X.shape
    for i in range(n if n > 1 else 0):
        rest = np.delete(y, i) if targets else y
        if targets == "classes":
            rest = np.unique(rest, return_inverse=True)[1]
        if targets in (None, "real") or len(set(rest)) > 1:
            yield Case(np.delete(X, i, axis=0), rest, C)
    for j in range(d if d > 1 and not fixed else 0):
        yield Case(np.delete(X, j, axis=1), y, C)
    for plainer in costs[: costs.index(C)]:
        yield Case(X, y, plainer)
    for i in np.flatnonzero(y).tolist() if targets == "real" else ():
        yield Case(X, np.where(np.arange(n) == i, int(y[i] / 2), y), C)
    moves = [X - X[i] for i in range(n)] + [np.trunc(X / 2) + 0.0]
    for (i, j), factor in itertools.product(np.ndindex(n, d), (0, 0.5, 0.99)):
        moves.append(X.copy())
        moves[-1][i, j] = int(X[i, j] * factor)
    for moved in moves:
        # Points that are equal make a counterexample look like a freak, so none are made so.
        distinct = len(np.unique(moved, axis=0)) >= len(np.unique(X, axis=0))
        if distinct and abs(moved).sum() < abs(X).sum():
            yield Case(moved, y, C)
