"""The further arguments with which `check_dual` calls both functions."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from svmopt.base.errors import InputError
from svmopt.claims.search import PROBLEMS, Case

_RESERVED = ("X", "y", "C", "primal", "dual")  # a counterexample shows these beside the arguments


class Arguments:
    """Lists of values, and functions that make one. A case's `draw` says which it has.

    A draw is a seed, and then a place in each list. So a case that shrinks keeps its values, and
    its functions make theirs anew for the rows that are left.
    """

    def __init__(self, data: Any) -> None:
        if not isinstance(data, Mapping | None):
            raise InputError(f'data must be a dict such as {{"tau": [0.1, 0.5]}}, not {data!r}')
        self._makers: dict[str, Callable[..., Any]] = {}
        self._lists: dict[str, list[Any]] = {}
        for name, given in (data or {}).items():
            if not isinstance(name, str) or name in _RESERVED:
                raise InputError(f"data takes further arguments by name, and {name!r} is none")
            if callable(given):
                self._makers[name] = given
            elif isinstance(given, Iterable) and not isinstance(given, str | Mapping):
                self._lists[name] = list(given) if getattr(given, "ndim", 1) else []
            if name not in self._makers and not self._lists.get(name):
                raise InputError(
                    f"data[{name!r}] must be a list of values to try, or a function (X, y, rng) "
                    f"that makes one, not {given!r}"
                )
        self._sizes = [len(values) for values in self._lists.values()]

    def _places(self, rng: np.random.Generator) -> list[tuple[int, ...]]:
        """Return every combination of the lists' places or, of too many, some that use them all."""
        if math.prod(self._sizes) <= PROBLEMS:
            every = list(itertools.product(*map(range, self._sizes)))
            return [every[k] for k in rng.permutation(len(every))]
        count = max(PROBLEMS, *self._sizes)
        rounds = ([rng.permutation(size) for _ in range(count // size + 1)] for size in self._sizes)
        columns = (np.concatenate(each)[:count].tolist() for each in rounds)
        return list(zip(*columns, strict=True))

    def in_turn(self, cases: Iterable[Case]) -> Iterator[Case]:
        """Give each case one draw. The cases start again if they are fewer than a list's values."""
        rng, cases = np.random.default_rng(0), list(cases)
        places = itertools.chain.from_iterable(self._places(rng) for _ in itertools.count())
        for k in range(max([len(cases), *self._sizes])):
            yield cases[k % len(cases)]._replace(draw=(k, *next(places)))

    def crossed(self, cases: Iterable[Case]) -> Iterator[Case]:
        """Give each case every combination of values."""
        pairs = itertools.product(cases, self._places(np.random.default_rng(0)))
        return (case._replace(draw=(k, *places)) for k, (case, places) in enumerate(pairs))

    def of(self, case: Case) -> dict[str, Any]:
        """Return a case's arguments."""
        seed, *places = case.draw
        found = {name: x[k] for (name, x), k in zip(self._lists.items(), places, strict=True)}
        for k, (name, make) in enumerate(self._makers.items()):
            found[name] = make(case.X.copy(), case.y.copy(), np.random.default_rng([seed, k]))
        return found

    @staticmethod
    def earlier(case: Case) -> Iterator[Case]:
        """Yield the case with a list's first value, so that just the values at fault stand out."""
        for k in range(1, len(case.draw)):
            if case.draw[k]:
                yield case._replace(draw=(*case.draw[:k], 0, *case.draw[k + 1 :]))
