"""A normal form for sums over indices, valid for all sizes.

A *form* is a sum of monomials with scalar coefficients. A *monomial* is a product of contractions,
and a *contraction* is a connected product of entries, summed over some of their indices, such as
Σᵢ αᵢyᵢXᵢⱼ. Every rule here keeps a form's value, so two forms that are the same are equal.

Arrays and indices are numbered. Within a contraction the summed indices are −1, −2, ….
"""

import itertools
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import sympy as sp

Expr: TypeAlias = Any
Entry: TypeAlias = tuple[int, tuple[int, ...]]  # an array, and its indices

_MOST_RENAMINGS = 720  # all those of six alike indices; past it a proof may be missed
_MOST_STEPS = 20_000  # a few seconds; the rules for inverses need not terminate
DELTA = 0  # the array δᵢⱼ


class Contraction(NamedTuple):
    """Entries, and the range of each index that they are summed over."""

    entries: tuple[Entry, ...]
    ranges: tuple[int, ...]


Monomial: TypeAlias = tuple[Contraction, ...]
Form: TypeAlias = dict[Monomial, Expr]


class Unproved(Exception):
    """An expression is beyond these rules."""


def add(*forms: Form) -> Form:
    """Return the sum."""
    total: Form = {}
    for monomial, coefficient in itertools.chain(*(form.items() for form in forms)):
        total[monomial] = total.get(monomial, 0) + coefficient
    return {monomial: coefficient for monomial, coefficient in total.items() if coefficient != 0}


def scaled(factor: Expr, form: Form) -> Form:
    """Return a scalar multiple."""
    return {monomial: factor * coefficient for monomial, coefficient in form.items()}


def free_indices(form: Form) -> list[int]:
    """Return the indices that are not summed over, in order of appearance."""
    entries = (entry for monomial in form for part in monomial for entry in part.entries)
    return list(dict.fromkeys(i for _, indices in entries for i in indices if i >= 0))


def _renamed(entries: Iterable[Entry], names: Mapping[int, int]) -> list[Entry]:
    return [(array, tuple(names.get(i, i) for i in indices)) for array, indices in entries]


class Algebra:
    """The arrays and indices of one identity, and what is known about them."""

    def __init__(self) -> None:
        self.numbers: dict[Hashable, int] = {"delta": DELTA}
        self.ranges: dict[int, int] = {}  # of each running index; the other indices are constants
        self.counts: dict[int, Expr] = {}  # how many values each range has
        self.signs: set[int] = set()
        self.symmetric = {DELTA}
        self.real = {DELTA}
        self.inverses: dict[int, tuple[Form, int, int]] = {}  # M, with its row and column index
        self.symbols: dict[Contraction, Expr] = {}
        self.sign_symbols: set[Expr] = set()
        self.steps = 0

    def number(self, key: Hashable) -> int:
        """Return the number of an array, a range or a constant index."""
        return self.numbers.setdefault(key, len(self.numbers))

    def index(self, low: Expr, high: Expr) -> int:
        """Return a new index that runs from low to high."""
        span, count = self.number(("range", low, high)), high - low + 1
        if not (count.is_Symbol or count.is_nonnegative):  # SymPy negates a sum that runs backwards
            raise Unproved
        self.counts[span] = count
        return self._fresh(span)

    def _fresh(self, span: int) -> int:
        index = self.number(object())
        self.ranges[index] = span
        return index

    def entry(self, array: int, *indices: int) -> Form:
        """Return one entry of an array."""
        return self._settled([(array, indices)], [])

    def product(self, left: Form, right: Form) -> Form:
        """Return the product."""
        pairs = itertools.product(left, right)
        return add(*(scaled(left[a] * right[b], self.summed({a + b: 1})) for a, b in pairs))

    def summed(self, form: Form, *indices: int, names: Mapping[int, int] | None = None) -> Form:
        """Return the sum over some indices, after giving others new `names`."""
        terms = []
        for monomial, coefficient in form.items():
            entries, bound = self._opened(monomial)
            settled = self._settled(_renamed(entries, names or {}), [*bound, *indices])
            terms.append(scaled(coefficient, settled))
        return add(*terms)

    def scalar(self, form: Form) -> Expr:
        """Return a form as a SymPy scalar, with a symbol for each contraction."""
        return sp.Add(*(c * sp.Mul(*map(self._symbol, monomial)) for monomial, c in form.items()))

    def _symbol(self, part: Contraction) -> Expr:
        if part not in self.symbols:
            arrays = {array for array, _ in part.entries}
            self.symbols[part] = sp.Dummy(real=arrays <= self.real or None)
            if arrays <= self.signs and not part.ranges:
                self.sign_symbols.add(self.symbols[part])
        return self.symbols[part]

    def _opened(self, monomial: Monomial) -> tuple[list[Entry], list[int]]:
        """Return a monomial's entries, with new indices for the summed ones, and those indices."""
        entries: list[Entry] = []
        bound: list[int] = []
        for part in monomial:
            names = {-k: self._fresh(span) for k, span in enumerate(part.ranges, 1)}
            entries += _renamed(part.entries, names)
            bound += names.values()
        return entries, bound

    def _settled(self, entries: list[Entry], bound: list[int]) -> Form:
        """Return the normal form of a product of entries, summed over the bound indices."""
        self.steps += 1
        if self.steps > _MOST_STEPS:
            raise Unproved
        entries = self._sorted(entries)
        for k, (array, indices) in enumerate(entries):
            rest = entries[:k] + entries[k + 1 :]
            if array in self.signs and entries[k] in rest:  # yᵢ² = 1
                rest.remove(entries[k])
                return self._settled(rest, bound)
            if array == DELTA and indices[0] == indices[1]:
                return self._settled(rest, bound)
            for i, j in itertools.permutations(indices) if array == DELTA else ():
                if i in bound and self.ranges[i] == self.ranges.get(j):  # Σᵢ δᵢⱼ f(i) = f(j)
                    return self._settled(_renamed(rest, {i: j}), [b for b in bound if b != i])
            if array in self.inverses:
                for cancelled in self._cancellations(entries[k], rest, bound):
                    return cancelled
        return self._split(entries, bound)

    def _sorted(self, entries: Iterable[Entry]) -> list[Entry]:
        return sorted((a, tuple(sorted(at)) if a in self.symmetric else at) for a, at in entries)

    def _split(self, entries: list[Entry], bound: list[int]) -> Form:
        """Group the entries into contractions. One with no running index joins the coefficient."""
        groups, coefficient = [[entry] for entry in entries], sp.S.One
        for i in bound:
            joined = [group for group in groups if any(i in at for _, at in group)]
            if joined:
                groups = [g for g in groups if g not in joined] + [list(itertools.chain(*joined))]
            else:
                coefficient *= self.counts[self.ranges[i]]
        parts = []
        for part in (self._contraction(group, bound) for group in groups):
            if any(i in self.ranges for _, at in part.entries for i in at):
                parts.append(part)
            else:
                coefficient *= self._symbol(part)
        return {tuple(sorted(parts)): coefficient}

    def _contraction(self, entries: list[Entry], bound: list[int]) -> Contraction:
        """Name the summed indices in the way that sorts first."""

        def role(i: int) -> list[tuple[int, int]]:
            places = ((a, k) for a, at in entries for k, j in enumerate(at) if j == i)
            return sorted((a, 0 if a in self.symmetric else k) for a, k in places)

        def named(order: Sequence[int]) -> Contraction:
            renamed = _renamed(entries, {i: -k for k, i in enumerate(order, 1)})
            return Contraction(tuple(self._sorted(renamed)), tuple(self.ranges[i] for i in order))

        alike = (same for _, same in itertools.groupby(sorted(filter(role, bound), key=role), role))
        shuffles = [
            list(itertools.islice(itertools.permutations(s), _MOST_RENAMINGS)) for s in alike
        ]
        orders = itertools.islice(itertools.product(*shuffles), _MOST_RENAMINGS)
        return min(named(list(itertools.chain(*order))) for order in orders)

    def _cancellations(self, inverse: Entry, rest: list[Entry], bound: list[int]) -> Iterator[Form]:
        """With M = cL + R and L its longest term, replace L M⁻¹ by (I − R M⁻¹)/c; M⁻¹L likewise."""
        M, row, column = self.inverses[inverse[0]]
        lead = max(M, key=lambda monomial: (sum(len(part.entries) for part in monomial), monomial))
        if not M[lead].is_nonzero:
            return
        pattern, inner = self._opened(lead)
        others = {monomial: c for monomial, c in M.items() if monomial != lead}
        for near, far, (j, k) in [(column, row, inverse[1]), (row, column, inverse[1][::-1])]:
            for names, left in self._matches(pattern, rest, {near: j}, {far, *inner}):
                gone = {names[i]: self.ranges[i] for i in (near, *inner)}
                used = {k, names.get(far), *(i for _, at in left for i in at)}
                whole = all(i in bound and self.ranges[i] == span for i, span in gone.items())
                if far not in names or len(gone) <= len(inner) or used & set(gone) or not whole:
                    continue
                kept = [i for i in bound if i not in gone]
                terms = [self._settled([*left, (DELTA, (names[far], k))], kept)]
                for monomial, c in others.items():
                    entries, more = self._opened(monomial)
                    entries = _renamed(entries, {near: j, far: names[far]})
                    term = self._settled([*left, inverse, *entries], [*kept, j, *more])
                    terms.append(scaled(-c, term))
                yield scaled(1 / M[lead], add(*terms))

    def _matches(
        self, pattern: list[Entry], entries: list[Entry], names: dict[int, int], open_: set[int]
    ) -> Iterator[tuple[dict[int, int], list[Entry]]]:
        """Yield names for the open indices that put the pattern among the entries, and the rest."""
        if not pattern:
            yield names, entries
            return
        array, wanted = pattern[0]
        for k, at in ((k, at) for k, (other, at) in enumerate(entries) if other == array):
            for indices in [at, at[::-1]] if array in self.symmetric else [at]:
                more = {i: j for i, j in zip(wanted, indices, strict=True) if i in open_} | names
                if _renamed(pattern[:1], more) == [(array, indices)]:
                    rest = entries[:k] + entries[k + 1 :]
                    yield from self._matches(pattern[1:], rest, more, open_)
