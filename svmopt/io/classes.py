"""Keep the rows that ``--classes`` names, and turn two classes into ±1."""

from collections import Counter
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
        value = _value(word)
        found = [x for x in distinct if value is not None and _value(x) == value]
        if not (found := found or [distinct[k] for k in matches(word, distinct)]):
            raise InputError(
                f"{column} has no class {quoted(word)}; give --classes two of {listed(distinct)}, "
                "or name another column with --label"
            )
        groups.add(frozenset(found))
    if len(groups) != 2:
        raise InputError("--classes takes two different classes, as in --classes A,B")
    wanted = frozenset().union(*groups)
    return np.flatnonzero([label in wanted for label in labels])


def two_classes(data: Dataset, *, named: bool = False) -> tuple[Vector, list[str]]:
    """Return y as ±1, and the labels of −1 and +1. Numbers compare as numbers, so 1.0 is +1.

    Classes that the user has `named` are never missing values: NA may be North America.
    """
    for line, label in zip(data.lines, data.labels, strict=True):
        if label.casefold() in MISSING and not named:
            what = f"is {quoted(label)}, which marks a missing value" if label else "is empty"
            raise InputError(
                f"row {line}, {data.label_column}: the label {what}; drop the row, keep the rows "
                "of two classes with --classes A,B, or name another column with --label"
            )
    values: dict[str, Any] = {label: _value(label) for label in dict.fromkeys(data.labels)}
    if None in values.values():
        spellings: dict[str, str] = {}
        values = {label: spellings.setdefault(composed(label), label) for label in values}
    keys = [values[label] for label in data.labels]
    counts = Counter(keys)
    if len(counts) != 2:
        raise InputError(_not_two(data, keys, counts))
    classes = sorted(counts, key=lambda key: (key.casefold(), key) if isinstance(key, str) else key)
    y = np.array([1.0 if key == classes[1] else -1.0 for key in keys])
    return y, [data.labels[keys.index(key)] for key in classes]


def _value(label: str) -> float | None:
    return None if label.casefold() in MISSING else number(label.replace(",", "."))


def _not_two(data: Dataset, keys: list, counts: Counter) -> str:
    firsts = [keys.index(key) for key in list(counts)[:5]]
    shown = [f"{quoted(data.labels[i])} (first in row {data.lines[i]})" for i in firsts]
    found = "one class" if len(counts) == 1 else f"{len(counts)} classes"
    advice = "if the labels are in another column, name it with --label"
    if counts[keys[0]] == 1 and len(counts) == 3:
        advice = "if the first row is a header, name its label column with --label"
    elif len(counts) > 2 and not isinstance(keys[0], str):
        advice += "; to predict these numbers, use --model regression"
    if len(counts) == 1:
        advice += "; to learn from one class, use --model one-class"
    elif len({str(key).casefold() for key in counts}) == 2:
        advice = "they differ in letter case, so spell each one way"
    else:
        advice = f"pick them with --classes A,B; {advice}"
    return (
        f"{data.label_column} holds {found}: {', '.join(shown)}{', …' * (len(counts) > 5)}. "
        f"Exactly two are needed; {advice}"
    )
