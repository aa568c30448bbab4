"""Cut delimited text into a rectangle of cells, setting aside what lies around the table."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from svmopt.base.errors import InputError
from svmopt.io.dataset import is_missing, is_numeric
from svmopt.io.files import quoted
from svmopt.io.identifiers import counts_up, identifies

# Commas come late, since under the earlier separators they may be decimal marks.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_SAMPLE = 200  # rows that settle the separator
_WORD = re.compile(r"[^\W\d]|#")
_EXCEL_HINT = re.compile(r'\A"?sep=."?(?=\n)')


class Row(NamedTuple):
    """The cells of a line, and its number from 1."""

    line: int
    cells: list[str]


def split_cells(text: str) -> tuple[list[Row], str, list[str]]:
    """Return rows of equal width, their separator, and a note of anything set aside."""
    text = _EXCEL_HINT.sub("", text)
    separator = max(SEPARATORS, key=lambda separator: _fit(text, separator))
    rows = list(_rows(text, separator))
    if not rows:
        raise InputError("the file is empty")
    usual, notes = _usual_width(rows), []
    width = max(_filled_width(cells) for _, cells in rows if len(cells) == usual)
    titles = rows[: _count_titles(rows, usual, width)]
    for line, cells in titles:
        notes.append(f"line {line} taken as a title: {quoted(' '.join(cells).strip())}")
    rows = rows[len(titles) :]
    if _lacks_index_name(rows, width):
        rows[0].cells.insert(0, "")
    for line, cells in rows:
        if len(cells) < width or any(cells[width:]):
            hint = ". If it is a header, give each column a name" * (line == rows[0].line)
            raise InputError(
                f"row {line} has {len(cells)} cells, but most rows have {usual} "
                f"(separated by {SEPARATORS[separator]}): {quoted(separator.join(cells))}{hint}"
            )
    used = [k for k in range(width) if any(cells[k] for _, cells in rows)]
    return [Row(line, cells[used[0] : used[-1] + 1]) for line, cells in rows], separator, notes


def refuse_single_column(text: str) -> None:
    """Raise if the text has rows but no separator splits them, so that a label has no features."""
    text = _EXCEL_HINT.sub("", text)
    if not any(_fit(text, separator)[1] for separator in SEPARATORS) and any(_rows(text, "\t")):
        raise InputError(
            "found a single column; a table needs features and a label, "
            f"separated by one of: {', '.join(SEPARATORS.values())}"
        )


def _rows(text: str, separator: str, *, strict: bool = True) -> Iterator[Row]:
    lines = (line.strip(" \n") + "\n" for line in io.StringIO(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            if any(cells):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(f"row {line}: {error}; is a quotation mark left open?") from None


def _usual_width(rows: list[Row]) -> int:
    """Return the commonest width among rows that hold a number; titles and notes hold none."""
    numeric = [row for row in rows[:_SAMPLE] if any(map(is_numeric, row.cells))]
    widths = Counter(len(row.cells) for row in numeric or rows[:_SAMPLE])
    return max(widths, key=lambda width: (widths[width], width))


def _filled_width(cells: list[str]) -> int:
    """Return a row's width without the empty cells at its end."""
    return next(k for k in range(len(cells), 0, -1) if cells[k - 1])


def _lacks_index_name(rows: list[Row], width: int) -> bool:
    """Say whether the header is one short since row names have none, as from R's write.table."""
    first, below = rows[0].cells, [cells[0] for _, cells in rows[1:]]
    if len(first) != width - 1 or any(map(is_numeric, first)):
        return False
    return counts_up(below) or (identifies(below) and not any(map(is_numeric, below)))


def _fit(text: str, separator: str) -> tuple[bool, bool]:
    """Say whether the separator splits most rows, and whether numbers then stand alone."""
    rows = list(itertools.islice(_rows(text, separator, strict=False), _SAMPLE))
    splits = bool(rows) and _usual_width(rows) > 1
    numeric = sum(len(cells) > 1 and any(map(is_numeric, cells)) for _, cells in rows)
    return splits and 2 * numeric >= len(rows), splits


def _count_titles(rows: list[Row], usual: int, width: int) -> int:
    """Count the lines of prose above the table, as opposed to a header or a damaged row."""
    openings = Counter(cells[0] for _, cells in rows[:_SAMPLE])
    for count, ((_, cells), (_, below)) in enumerate(itertools.pairwise(rows)):
        opening, filled = cells[0], sum(map(bool, cells))
        # In a single column no other cell tells a damaged number, such as 1.5x, from a title.
        word = _WORD.search(opening) if width > 1 else _WORD.match(opening)
        wordy = word and not is_numeric(opening) and not is_missing(opening)
        # A header that is one short leaves row names unnamed; as a title, it would make them data.
        spans = len(cells) in (usual, usual - 1) or _filled_width(cells) == width
        fits = spans and filled >= min(width, 2) and any(map(is_numeric, below))
        fits |= width == 1 and is_missing(below[0])
        if not wordy or openings[opening] > 1 or fits:
            return count
    return len(rows) - 1
