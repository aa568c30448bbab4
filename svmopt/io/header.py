"""Decide whether a table's first row names its columns. In doubt it is data, and is checked."""

import numpy as np

from svmopt.base.errors import InputError
from svmopt.io.cells import Row
from svmopt.io.choice import Choice
from svmopt.io.columns import items, layout, matches
from svmopt.io.dataset import MISSING, TRUTH, is_missing, is_numeric, number
from svmopt.io.identifiers import counts_up
from svmopt.io.label import is_label_name

_FEWEST_NUMBERED = 4  # columns, and rows below them: a smaller table may well begin 1, 2, 3


def has_header(rows: list[Row], choice: Choice) -> bool:
    """Say whether the first row is a header."""
    first = rows[0].cells
    for k in (k for k, cell in enumerate(first) if is_label_name(cell)):
        if all(cells[k].casefold() != first[k].casefold() for _, cells in rows[1:]):
            return True
    target, kept = layout(choice, first, len(first))
    if target is None:
        target = int(max(np.flatnonzero(kept), default=0))
    if _numbers_columns(first):
        return _is_numbered_header(rows, target, choice)
    below, later = rows[:2][-1].cells, {cells[target].casefold() for _, cells in rows[1:]}
    others = [k for k, cell in enumerate(first) if k != target and (cell or k)]
    words = [k for k in others if first[k] and not is_numeric(first[k])]
    names = [k for k in words if is_numeric(below[k]) and not is_missing(first[k])]
    label = first[target].casefold()
    if label in later or (is_numeric(label) and label not in TRUTH):  # a column may be named true
        return len(names) == len(others) > 1  # as a,b,0, where pandas had no name for the label
    if any(matches(word, [first[target]]) for word in items(choice.classes, first)):
        return False
    typed = items([choice.label or "", *choice.ignore, *choice.features], first)
    if any(matches(word, first) and not is_numeric(word) for word in typed):
        return True
    # Numbers name columns when they count up, as positions, years and wavelengths do.
    whole = [int(first[k]) for k in others if first[k].isdecimal() and len(first[k]) < 9]
    counting = len(whole) == len(others) > 1 and all(np.diff(whole) > 0)
    named = counting and len(later) > 1 and first[target].isidentifier()
    alone = len(first) == 1 and not first[0][0].isdigit() and not is_missing(first[0])
    worded = bool(names) or kept[words].any() or alone
    return label not in MISSING and bool(worded or named)


def rises_by_one(cells: list[str]) -> bool:
    """Say whether the cells are consecutive whole numbers, as positions or years are."""
    whole = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 9]
    return len(whole) == len(cells) and all(np.diff(whole) == 1)


def _numbers_columns(first: list[str]) -> bool:
    """Say whether a row counts its columns, perhaps after the empty cell over an index."""
    return first != ["1"] and counts_up(first if first[0] else first[1:])


def _is_numbered_header(rows: list[Row], target: int, choice: Choice) -> bool:
    """Say whether a row of 0, 1, 2, … or 1, 2, 3, … is a header."""
    (line, first), body = rows[0], [cells for _, cells in rows[1:]]
    if not first[0]:
        return True
    long = len(first) > 2

    def unlike(k: int) -> bool:
        return not any(cells[k].lstrip("-").isdecimal() for cells in body)

    if choice.role == "classes":
        later = {cells[target] for cells in body}
        new = number(first[target]) not in map(number, later)
        if new and len(later) > 1 and (long or not any(map(is_numeric, later))):
            return True
    elif first[0] == "0":  # as pandas writes it
        if long != unlike(0):
            raise InputError(
                f"row {line} counts from 0, so it may be a header or data; "
                "start the file with a row of column names in words"
            )
        return long
    large = min(len(first), len(body)) >= _FEWEST_NUMBERED
    return large and 2 * sum(map(unlike, range(len(first)))) > len(first)
