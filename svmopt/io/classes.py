"""Keep the rows that ``--classes`` names, and number the classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from svmopt.base.arrays import Index, Vector
from svmopt.base.errors import InputError
from svmopt.io.columns import composed, items, matches
from svmopt.io.dataset import MISSING, Dataset, number
from svmopt.io.files import listed, quoted


def rows_of(classes: Sequence[str], labels: list[str], column: str) -> Index:
    """Return the rows whose label is among the classes, or all if none is named."""
    if not classes:
        return np.arange(len(labels))
    distinct, groups = list(dict.fromkeys(labels)), set()
    for word in items(classes, distinct):
        if not (found := labels_named(word, distinct)):
            raise InputError(
                f"{column} has no class {quoted(word)}; give --classes two of {listed(distinct)}, "
                "or name another column with --label"
            )
        groups.add(frozenset(found))
    if len(groups) != 2:
        raise InputError("--classes takes two different classes, as in --classes A,B")
    wanted = frozenset().union(*groups)
    return np.flatnonzero([label in wanted for label in labels])


def labels_named(word: str, labels: list[str]) -> list[str]:
    """Return the labels that are the same number as the word, or else the same text."""
    value = value_of(word)
    equal = [x for x in labels if value is not None and value_of(x) == value]
    return equal or [labels[k] for k in matches(word, labels)]


def two_classes(
    data: Dataset, *, named: bool = False, for_more: str | None = None
) -> tuple[Vector, list[str]]:
    """Return y as ±1, and the labels of −1 and +1. `for_more` is advice on other labels."""
    places, classes = all_classes(data, named=named)
    if len(classes) > 2:
        raise InputError(_not_two(data, places, classes, for_more))
    return 2.0 * places - 1, classes


def all_classes(data: Dataset, *, named: bool = False) -> tuple[Index, list[str]]:
    """Return each row's place among the sorted labels, and those. As numbers, 1.0 and +1 are one.

    Classes that the user has `named` are never missing values: NA may be North America.
    """
    for line, label in zip(data.lines, data.labels, strict=True):
        if label.casefold() in MISSING and not named:
            what = f"is {quoted(label)}, which marks a missing value" if label else "is empty"
            raise InputError(
                f"row {line}, {data.label_column}: the label {what}; drop the row, keep the rows "
                "of two classes with --classes A,B, or name another column with --label"
            )
    values: dict[str, Any] = {label: value_of(label) for label in dict.fromkeys(data.labels)}
    if None in values.values():
        spellings: dict[str, str] = {}
        values = {label: spellings.setdefault(composed(label), label) for label in values}
    keys = [values[label] for label in data.labels]
    order = sorted(set(keys), key=lambda x: (x.casefold(), x) if isinstance(x, str) else x)
    place = {key: k for k, key in enumerate(order)}
    spelling = dict(zip(reversed(keys), reversed(data.labels), strict=True))  # the first of each
    places, classes = np.array([place[key] for key in keys]), [spelling[key] for key in order]
    if len(classes) < 2:
        raise InputError(_not_two(data, places, classes, None))
    return places, classes


def value_of(label: str) -> float | None:
    """Return the number that a label spells, with either decimal mark, or None."""
    return None if label.casefold() in MISSING else number(label.replace(",", "."))


def _not_two(data: Dataset, places: Index, classes: list[str], for_more: str | None) -> str:
    firsts = np.sort(np.unique(places, return_index=True)[1])[:5]
    shown = [f"{quoted(data.labels[i])} (first in row {data.lines[i]})" for i in firsts]
    found = "one class" if len(classes) == 1 else f"{len(classes)} classes"
    advice = "if the labels are in another column, name it with --label"
    if np.count_nonzero(places == places[0]) == 1 and len(classes) == 3:
        advice = "if the first row is a header, name its label column with --label"
    elif len(classes) > 2 and not for_more and None not in map(value_of, classes):
        advice += "; to predict these numbers, use --model regression"
    advice += for_more or ""
    if len(classes) == 1:
        advice += "; to learn from one class, use --model one-class"
    elif len({composed(label).casefold() for label in classes}) == 2:
        advice = "they differ in letter case, so spell each one way"
    else:
        advice = f"pick them with --classes A,B; {advice}"
    return (
        f"{data.label_column} holds {found}: {', '.join(shown)}{', …' * (len(classes) > 5)}. "
        f"Exactly two are needed; {advice}"
    )
