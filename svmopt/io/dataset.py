"""A data file's contents, and the rules for one cell."""

import math
import re
from dataclasses import dataclass
from typing import Any

from svmopt.base.arrays import Index, Rows
from svmopt.base.inputs import MAX_MAGNITUDE
from svmopt.io.files import quoted

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "?", "inf", "+inf", "-inf", "infinity"}
# These may be classes, but are no values.
_NO_NUMBER = MISSING | {"none", "<na>", "-", ".", "#div/0!", "#value!", "#num!", "#ref!", "#name?"}
TRUTH = {"false": 0.0, "true": 1.0}  # as pandas, R and Excel write a column of indicators
_GROUPED = re.compile(r"[+-]?\d{1,3}([,.'\s]\d{3})+([,.]\d+)?")


@dataclass(frozen=True)
class Dataset:
    """Features and labels, with what is needed to say where they came from."""

    X: Rows
    labels: list[str]
    lines: list[int]  # each row's line in the file, from 1
    places: Index  # each row's place among the file's rows of data, from 0
    label_column: str  # empty, like the labels, if every column is a feature
    feature_names: list[str] | None
    feature_numbers: Index | None  # as LIBSVM has them; None for a table's features
    notes: list[str]  # how the file was understood
    remarks: list[str]  # sentences on columns that were set aside, or perhaps should be
    other_columns: list[str]  # those set aside, by name, number or range
    other_labels: list[str]  # of each row set aside
    with_identifiers: str = ""  # the value of --features that brings back the identifiers
    label_name: str = ""  # as a header has it

    @property
    def set_aside(self) -> dict[str, Any]:
        """What of the file is no part of the data, as saved files record it; empty if nothing."""
        classes, rows = sorted(set(self.other_labels)), len(self.other_labels)
        record = {"columns": self.other_columns, "classes": classes, "rows": rows}
        return record if any(record.values()) else {}


def number(text: str) -> float | None:
    """Return the number that a cell spells, or None."""
    try:
        return None if "_" in text else float(text.replace("−", "-"))
    except ValueError:
        return None


def is_numeric(cell: str) -> bool:
    """Say whether a cell is a number, with either decimal mark, or a truth value."""
    return number(cell.replace(",", ".")) is not None or cell.casefold() in TRUTH


def is_missing(cell: str) -> bool:
    """Say whether a cell stands for a feature's value that is not known."""
    return cell.casefold() in _NO_NUMBER


def complaint(text: str, value: float | None) -> str | None:
    """Say what keeps a cell from being a feature's value, if anything does."""
    if not text:
        return "the cell is empty; fill it or drop the row"
    if value is None and is_missing(text):
        return f"{quoted(text)} marks a missing value; fill it or drop the row"
    if value is None and _GROUPED.fullmatch(text):
        return f"{quoted(text)} has a thousands separator; save the numbers without one"
    if value is None:
        return f"{quoted(text)} is text, not a number; correct it, or encode the column as numbers"
    if not math.isfinite(value):
        return f"{quoted(text)} is NaN or infinite; replace it or drop the row"
    if abs(value) > MAX_MAGNITUDE:
        return f"{quoted(text)} is past the limit of {MAX_MAGNITUDE:g}; rescale the column"
    return None
