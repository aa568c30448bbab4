"""Rewrite a report's lines with indices."""

import itertools
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import sympy as sp

from svmopt.symbolic import selectors
from svmopt.symbolic.algebra import Call, Expr
from svmopt.symbolic.engine import Derivation
from svmopt.symbolic.feature_maps import mapped_line
from svmopt.symbolic.formulas import of
from svmopt.symbolic.layout import Line, Spelled, formulas_in
from svmopt.symbolic.printing import written
from svmopt.symbolic.spelling import (
    subscript,
)
from svmopt.symbolic.sums import WHOLE, Entry, Index, Position, Sum, holds, lone, parts
from svmopt.symbolic.sums_entries import Entries, index_of, is_run
from svmopt.symbolic.sums_printing import Notation, Writer

_ENTRYWISE_SIGNS = ("=", "≤", "≥", ">", "0")


class Statement(NamedTuple):
    """Sums with signs between them, which holds for all values of the `free` indices."""

    sides: list[Sum | str]
    free: list[Index]


def statement(run: Line, entries: Entries) -> Statement | None:
    """Return formulas and signs with indices, unless they speak of matrices as wholes."""
    formulas = [sp.S(x) for x in run if not isinstance(x, str)]
    shapes = {x.shape for x in formulas if x.is_Matrix} - {(1, 1)}
    signs = (x for x in run if isinstance(x, str) and not x.startswith("f("))
    if len(shapes) > 1 or any(x not in _ENTRYWISE_SIGNS for x in signs):
        return None
    places = [index_of(size) for size in next(iter(shapes), (1, 1))]
    sides = [x if isinstance(x, str) else entries.entry(sp.S(x), *places) for x in run]
    free = [index for index in places if index and holds(tuple(sides), index)]
    for index in free if "=" in run else ():
        vectors = [x if isinstance(x, str) else entries.vector(x, index) for x in sides]
        if None not in vectors:
            others = [i for i in free if i is not index]
            return Statement([x for x in vectors if x is not None], others)
    return Statement(sides, free)


def feature_sizes(dual: Derivation, matrices: Collection[Expr]) -> set[Expr]:
    """Return the widths of the data, but for those that count something else, such as classes."""
    unknowns = {*dual.multipliers, *dual.primal.variables}
    data = [x for x in matrices if x not in unknowns and not selectors.is_selector(x)]
    widths = {x.cols for x in data if 1 not in x.shape} - {x.rows for x in data if x.cols != 1}
    weights = [x for x in dual.primal.variables if x.rows in widths and x.rows != x.cols]
    return widths - {m.cols for m in [*dual.remaining, *weights] if m.rows != 1}


def _row_count(dual: Derivation, matrices: Collection[Expr], features: set[Expr]) -> Expr:
    """Return the size that gets the letters i and j: a multiplier's, and if it can be, X's."""
    data = sorted(
        (x for x in matrices if x.cols in features), key=lambda x: (x.name != "X", x.name)
    )
    multipliers = sorted(dual.remaining, key=lambda m: (not dual.objective.has([m]), m.cols != 1))
    sizes = [m.rows for m in multipliers if m.rows != 1 and m.rows not in features]
    return next(iter([x.rows for x in data if x.rows in sizes] + sizes), None)


def in_sums(
    titled: Mapping[str, list[Line]], dual: Derivation, maps: Mapping[str, Expr]
) -> dict[str, list[Line]]:
    """Return the sections with indices, and a last one that says what the indices run over.

    `maps` has the φ of each matrix of points that has one, by its name.
    """
    formulas = formulas_in(titled)
    matrices = {x for each in formulas for x in each.atoms(sp.MatrixSymbol)}
    picks = {x for each in formulas for x in each.atoms(Call, sp.MatrixSymbol)}
    picks = set(filter(selectors.is_selector, picks))
    kernels = dict(_kernels(titled))
    names = {x.name for each in formulas for x in each.atoms(sp.Symbol, sp.MatrixSymbol)}
    features = feature_sizes(dual, matrices - kernels.keys()) - {
        k for K in kernels for k in K.shape
    }
    rows = _row_count(dual, matrices - {*dual.multipliers}, features)
    ranges = _ranges(picks, matrices - {*dual.multipliers, *dual.primal.variables})
    notation = Notation(names, {*dual.multipliers}, kernels, ranges, rows, maps)
    entries, made = Entries(features), list[Statement]()
    blocks = set(kernels) - {*{notation.function(K): K for K in reversed(kernels)}.values()}

    def rewritten(line: Line) -> Line:
        new: Line = []
        for is_words, group in itertools.groupby(line, _is_words):
            run = list(group)
            is_named = len(run) == 1 < len(line)  # as w is in "w follows from complementarity"
            found = None if is_words or is_named else statement(run, entries)
            made.extend([found] if found else [])
            new += _spelled(found, notation, run[0] in kernels) if found else mapped_line(run, maps)
        return new

    sections = {
        title: [rewritten(x) for x in lines if not (x[0] == " where " and x[1] in blocks)]
        if title not in ("sets", "unnamed data")
        else lines
        for title, lines in titled.items()
    }
    legend = list(_legend(notation, made, picks))
    before_kkt = {title: x for title, x in sections.items() if not title.startswith("KKT")}
    return before_kkt | {"indices": legend} | sections


def _is_words(part: object) -> bool:
    return isinstance(part, Spelled) or (isinstance(part, str) and part.startswith(" "))


def _kernels(titled: Mapping[str, list[Line]]) -> Iterator[tuple[Expr, tuple[Expr, Expr]]]:
    """Yield each K that a line defines as ABᵀ, with A and B."""
    for line in itertools.chain(*titled.values()):
        match line:
            case [" where ", sp.MatrixSymbol() as K, "=", sp.MatMul() as gram]:
                match list(of(gram).terms.items()):
                    case [((A, B), 1)]:
                        yield K, (A, of(B).T.expr)


def _ranges(picks: Collection[Expr], data: Collection[Expr]) -> dict[Expr, Expr]:
    """Return, by size, the one set of that size, unless something else numbers those places."""
    sets = list(filter(selectors.is_set, picks))
    numbered = {S.cols for S in picks} | {k for x in data if x not in picks for k in x.shape}
    sizes = [S.rows for S in sets]
    return {S.rows: S for S in sets if sizes.count(S.rows) == 1 and S.rows not in numbered}


def _spelled(found: Statement, notation: Notation, is_definition: bool) -> Line:
    text, code = (Writer(notation, latex).within(found.free) for latex in (False, True))
    line: Line = [
        x if isinstance(x, str) else Spelled(tuple(zip(text.terms(x), code.terms(x), strict=True)))
        for x in found.sides
    ]
    if not found.free or is_definition:
        return line
    if line[0] == "f(x)":  # one for each class
        letters = "".join(text.scope.values())
        line[0] = Spelled(((f"f{subscript(letters)}(x)", f"f_{{{letters}}}(x)"),))
    ranges = ", ".join(text.ranges(found.free)), ", ".join(code.ranges(found.free))
    return [*line, Spelled(((" for all " + ranges[0], r"\quad\text{for all } " + ranges[1]),))]


def _legend(notation: Notation, made: list[Statement], picks: Collection[Expr]) -> Iterator[Line]:
    """Yield the range of each letter, and the meaning of each vector such as xᵢ."""
    used = list(parts(tuple(side for found in made for side in found.sides)))
    sizes = {x.size for x in used if isinstance(x, Index)}
    first = 0 if picks else 1  # a selection's indices are Python's
    runs = {S.rows: S.options[1] - S.options[0] for S in sorted(picks, key=str) if is_run(S)}
    for size, letters in sorted(notation.letters.items(), key=lambda item: item[1]):
        if size in sizes and size not in notation.sets:
            start = f"{', '.join(letters)} = {first}, "
            last = [
                written(sp.S(runs.get(size, size)) - 1 + first, latex=latex)
                for latex in (False, True)
            ]
            yield [Spelled(((f"{start}…, {last[0]}", rf"{start}\dots, {last[1]}"),))]
    for matrix, axis in list(notation.vectors):
        index = Index(matrix.shape[axis])
        vector = lone(Entry(matrix, (WHOLE, index) if axis else (index, WHOLE)))
        text, code = (
            Writer(notation, latex, in_features=False).within([index]) for latex in (False, True)
        )
        letter = Spelled(((text.scope[index], code.scope[index]),))
        words = " is column " if axis else " is row "
        yield [Spelled(((text(vector), code(vector)),)), words, letter, " of ", matrix]
    if any(isinstance(x, Position) for x in used):
        yield [" an entry outside its vector is 0"]
