"""Selections of rows, which are 0–1 matrices in a formula and subscripts on the page."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.symbol import Str

from svmopt.symbolic.algebra import Call, Expr

_MOST_LEVELS = 50  # of an array that sorts rows into groups, such as classes or tasks
_MOST_COLUMNS = 4  # of an array that lists rows, in pairs, triplets or pairs of pairs
_MOST_LISTED = 6  # indices that a definition spells out
_RELATIONS = {"=": np.equal, "≤": np.less_equal, "≥": np.greater_equal, "≠": np.not_equal}


class Selector(sp.MatrixSymbol):
    """The rows of the identity that a named list of indices picks. An index may repeat."""

    def __new__(cls, name: Any, rows: Expr, columns: Expr, definition: Any) -> Any:  # noqa: D102
        parts = (Str(x) if isinstance(x, str) else x for x in definition)
        return sp.Basic.__new__(cls, Str(str(name)), rows, columns, sp.Tuple(*parts))


def is_selector(factor: Expr) -> bool:
    """Say whether a factor, as it stands and not transposed, picks rows of what follows it."""
    return isinstance(factor, Selector) or (isinstance(factor, Call) and factor.name == "pick")


def is_set(factor: Expr) -> bool:
    """Say whether a selector is known to take no row twice, in which case it "holds" them."""
    return isinstance(factor, Selector) and str(definition_of(factor)[1]).startswith(" holds ")


def set_of(factor: Expr) -> Expr:
    """Return what a selector picks: a set's Symbol, one index, or a Tuple (start, stop, step)."""
    if isinstance(factor, Selector):
        return sp.Symbol(factor.name)
    return factor.options[0] if factor.rows == 1 else sp.Tuple(*factor.options)


def definition_of(factor: Selector) -> list[Expr | str]:
    """Return the formulas, signs and words that say what a named set holds."""
    return [set_of(factor), *(x.name if isinstance(x, Str) else x for x in factor.args[3])]


def defined(indices: Any, count: int, arrays: Mapping[str, Any]) -> list[Expr | str]:
    """Describe indices into `count` rows: by the data that they came from, if some did."""
    for words, picked in named_sets(count, arrays):
        if np.array_equal(picked, indices):
            return words
    shown = ", ".join(map(str, indices[:_MOST_LISTED]))
    more = f", ... ({len(indices)} in all)" * (len(indices) > _MOST_LISTED)
    verb = "holds" if (np.diff(indices) > 0).all() else "lists"
    return [f" {verb} the indices {shown}{more}"]


def named_sets(count: int, arrays: Mapping[str, Any]) -> Iterator[tuple[list[Expr | str], Any]]:
    """Yield the indices into `count` rows that the arrays list or mark, each after its words."""
    narrow = (
        (name, x)
        for name, x in arrays.items()
        if isinstance(x, np.ndarray) and 0 < x.size <= _MOST_COLUMNS * len(x)
    )
    whole = {name: x for name, x in narrow if np.isfinite(x).all() and not (x % 1).any()}
    for name, x in whole.items():
        for j, column in enumerate(x.reshape(len(x), -1).T):
            if column.min() >= 0 and column.max() < count:
                source = " lists the indices in " if x.ndim == 1 else f" lists column {j} of "
                yield [source, sp.Symbol(name)], column.astype(int)
    groups = {name: x for name, x in whole.items() if x.shape == (count,)}
    for sign, holds in _RELATIONS.items():
        for name, x in groups.items():
            levels = np.unique(x)
            for level in levels if len(levels) <= _MOST_LEVELS else ():
                words = [" holds the rows with ", sp.Symbol(name), sign, sp.Integer(int(level))]
                yield words, np.flatnonzero(holds(x, level))
