"""A data file's contents, and how its labels become two classes."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from svmopt.base.arrays import Rows, Vector
from svmopt.base.errors import InputError
from svmopt.base.inputs import MAX_MAGNITUDE
from svmopt.io.files import quoted

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "?", "inf", "+inf", "-inf", "infinity"}


@dataclass(frozen=True)
class Dataset:
    """Features and labels, with what is needed to say where they came from."""

    X: Rows
    labels: list[str]
    lines: list[int]  # each row's line in the file, from 1
    label_column: str  # empty, like the labels, if every column is a feature
    feature_names: list[str] | None
    notes: list[str]  # how the file was understood, and what was set aside
    from_zero: bool = False  # whether a LIBSVM file numbers its features from 0


def number(text: str) -> float | None:
    """Return the number that a cell spells, or None."""
    try:
        return None if "_" in text else float(text.replace("−", "-"))
    except ValueError:
        return None


def complaint(text: str, value: float | None) -> str | None:
    """Say what keeps a cell from being a feature's value, if anything does."""
    if not text:
        return "the cell is empty; fill it or drop the row"
    if value is None:
        return f"{quoted(text)} is text, not a number; correct it, or encode the column as numbers"
    if not math.isfinite(value):
        return f"{quoted(text)} is NaN or infinite; replace it or drop the row"
    if abs(value) > MAX_MAGNITUDE:
        return f"{quoted(text)} is past the limit of {MAX_MAGNITUDE:g}; rescale the column"
    return None


def two_classes(data: Dataset) -> tuple[Vector, list[str]]:
    """Return y as ±1, and the labels of −1 and +1. Numbers compare as numbers, so 1.0 is +1."""
    for line, label in zip(data.lines, data.labels, strict=True):
        if label.casefold() in MISSING:
            what = f"is {quoted(label)}, which marks a missing value" if label else "is empty"
            raise InputError(f"row {line}, {data.label_column}: the label {what}; drop the row")
    values = {label: number(label.replace(",", ".")) for label in set(data.labels)}
    keys: list = data.labels if None in values.values() else [values[x] for x in data.labels]
    counts = Counter(keys)
    if len(counts) != 2:
        raise InputError(_not_two(data, keys, counts))
    classes = sorted(counts, key=lambda key: (key.casefold(), key) if isinstance(key, str) else key)
    y = np.array([1.0 if key == classes[1] else -1.0 for key in keys])
    return y, [data.labels[keys.index(key)] for key in classes]


def _not_two(data: Dataset, keys: list, counts: Counter) -> str:
    firsts = [keys.index(key) for key in list(counts)[:5]]
    shown = [f"{quoted(data.labels[i])} (first in row {data.lines[i]})" for i in firsts]
    found = "one class" if len(counts) == 1 else f"{len(counts)} classes"
    advice = "if the labels are in another column, name it with --label"
    if counts[keys[0]] == 1 and len(counts) == 3:
        advice = "if the first row is a header, name its label column with --label"
    elif len(counts) > 2 and not isinstance(keys[0], str):
        advice += "; to predict these numbers, use svmopt check --model regression"
    if len({str(key).casefold() for key in counts}) == 2:
        advice = "they differ in letter case, so spell each one way"
    return (
        f"{data.label_column} holds {found}: {', '.join(shown)}{', …' * (len(counts) > 5)}. "
        f"Exactly two are needed; {advice}"
    )
