"""CSV and TSV as people save them: find the header, the label column and the decimal mark."""

import re
from typing import Literal

import numpy as np

from svmopt.base.errors import InputError
from svmopt.io.cells import SEPARATORS, Row, is_numeric, split_cells
from svmopt.io.dataset import MISSING, Dataset, complaint, number
from svmopt.io.files import quoted

Role = Literal["classes", "targets", "nothing"]  # what the model wants of the label column

_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_HINTS = {
    "classes": "If it holds the labels, say so with --label",
    "targets": "If it holds class labels, name it with --label and leave out --model",
    "nothing": "If it holds labels, set it aside with --label",
}


def parse_table(text: str, label: str | None, role: Role = "classes") -> Dataset:
    """Return the rows of a table whose labels are in the column `label`, or else the last.

    Targets share the features' decimal mark. If nothing is wanted and no column is named, every
    column is a feature.
    """
    rows, separator, notes = split_cells(text)
    first, width = rows[0].cells, len(rows[0].cells)
    target, by_name = _label_column(first, label)
    labelled = role != "nothing" or label is not None
    if role != "classes" and _numbers_columns(first):
        has_header = _is_numbered_header(rows)
    else:
        has_header = _is_header(rows, target, by_name)
    rows = rows[has_header:]
    if not rows:
        raise InputError("the file has a header and no rows of data")
    names = [
        f"column {quoted(name) if has_header and name else k + 1}" for k, name in enumerate(first)
    ]
    notes.insert(0, f"separated by {SEPARATORS[separator]}, {'a' if has_header else 'no'} header")

    columns = [k for k in range(width) if k != target or not labelled]
    if has_header and not first[0] and target != 0:  # the index that pandas and R write
        if [cells[0] for _, cells in rows] not in (_count(0, len(rows)), _count(1, len(rows))):
            raise InputError("column 1 has no name: name it, or remove it if it is a row index")
        notes.append("the unnamed column 1 numbers the rows, and is not a feature")
        columns.remove(0)
    if not columns:
        raise InputError("the table has a label column and no features")

    comma = _has_decimal_commas(rows, columns + [target] * (role == "targets"), names, separator)
    notes += ["decimal commas"] * comma
    X = np.empty((len(rows), len(columns)))
    for i, (line, cells) in enumerate(rows):
        values = [number(cells[k].replace(",", ".") if comma else cells[k]) for k in columns]
        for k, value in zip(columns, values, strict=True):
            if why := complaint(cells[k], value):
                hint = f". {_HINTS[role]}" * (value is None and i == 0)
                raise InputError(f"row {line}, {names[k]}: {why}{hint if cells[k] else ''}")
        X[i] = values
    features = [first[k] for k in columns] if has_header else None
    labels, lines = [cells[target] for _, cells in rows], [line for line, _ in rows]
    if not labelled:
        return Dataset(X, [], lines, "", features, notes)
    if comma and role == "targets":
        labels = [cell.replace(",", ".") if is_numeric(cell) else cell for cell in labels]
    return Dataset(X, labels, lines, names[target], features, notes)


def _count(start: int, length: int) -> list[str]:
    return [str(k) for k in range(start, start + length)]


def _label_column(first: list[str], label: str | None) -> tuple[int, bool]:
    """Return the label's column, and whether it was found as a name in the first row."""
    if label is None:
        return len(first) - 1, False
    label = label.strip()
    if label.isdecimal() and len(label) < 9 and 1 <= int(label) <= len(first):
        return int(label) - 1, False
    matches = [k for k, name in enumerate(first) if name == label]
    matches = matches or [k for k, name in enumerate(first) if name.casefold() == label.casefold()]
    if len(matches) > 1:
        raise InputError(f"{len(matches)} columns are named {quoted(label)}; give --label a number")
    if not matches or is_numeric(label):
        raise InputError(
            f"no column is named {quoted(label)}; give --label a number from 1 to {len(first)} "
            f"or a name from the header. The first row is {', '.join(map(quoted, first[:12]))}"
        )
    return matches[0], True


def _numbers_columns(first: list[str]) -> bool:
    """Say whether a row is the header that pandas writes for unnamed columns."""
    return first in (_count(0, len(first)), ["", *_count(0, len(first) - 1)])


def _is_numbered_header(rows: list[Row]) -> bool:
    """Say whether 0, 1, 2, … is a header, in a table with no classes to tell it by."""
    line, first = rows[0]
    long = len(first) > 2
    unlike = not any(cells[0].lstrip("-").isdecimal() for _, cells in rows[1:])
    if first[0] and long != unlike:
        raise InputError(
            f"row {line} counts from 0, so it may be a header or data; "
            "start the file with a row of column names in words"
        )
    return not first[0] or long


def _is_header(rows: list[Row], target: int, by_name: bool) -> bool:
    """Say whether the first row names the columns. In doubt it is data, so that it is checked."""
    first = rows[0].cells
    features = first[:target] + first[target + 1 :]
    later = {cells[target] for _, cells in rows[1:]}
    if first[target].casefold() in {label.casefold() for label in later}:
        return False
    if is_numeric(first[target]):  # a header only as pandas writes it for unnamed columns
        return len(first) > 2 and _numbers_columns(first) and len(later) > 1
    worded = any(cell and not is_numeric(cell) for cell in features)
    # Numbers name columns when they count up, as positions, years and wavelengths do.
    whole = [int(cell) for cell in features if cell.isdecimal() and len(cell) < 9]
    counting = len(whole) == len(features) > 1 and all(np.diff(whole) > 0)
    named = counting and len(later) > 1 and first[target].isidentifier()
    return by_name or (first[target].casefold() not in MISSING and (worded or named))


def _has_decimal_commas(
    rows: list[Row], columns: list[int], names: list[str], separator: str
) -> bool:
    """Say whether commas in numbers are decimal marks; refuse if they might group thousands."""

    def numbers_with(mark: str) -> list[tuple[int, int, str]]:
        found = ((line, k, cells[k]) for line, cells in rows for k in columns if mark in cells[k])
        return [place for place in found if is_numeric(place[2])]

    commas = numbers_with(",")
    if not commas:
        return False
    doubt = None
    if points := numbers_with("."):
        doubt = f"row {points[0][0]} has {quoted(points[0][2])} with a point"
    elif separator != ";" and all(_THOUSANDS.fullmatch(cell) for _, _, cell in commas):
        doubt = "it could as well separate thousands"
    if doubt:
        line, k, cell = commas[0]
        raise InputError(
            f"row {line}, {names[k]}: {quoted(cell)} may have a decimal comma, but {doubt}; "
            "write numbers with a decimal point and no thousands separator"
        )
    return True
