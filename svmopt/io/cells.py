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
_COMMENT = re.compile(r"#++(?: .*)?|\s*+")  # or an empty line; #N/A and #ff0000 are cells
_Comment = tuple[int, str]  # a line's number and text


class Row(NamedTuple):
    """The cells of a line, and its number from 1."""

    line: int
    cells: list[str]


def split_cells(text: str, *, indexed: bool = False) -> tuple[list[Row], str, list[str]]:
    """Return rows of equal width, their separator, and a note of anything set aside.

    If `indexed`, the user has set the first column aside, so a header need not name it.
    """
    text, comments, footer = _without_comments(_EXCEL_HINT.sub("", text))
    rows, separator, notes = _cut(text)
    if not rows:
        raise InputError("the file is empty")
    if comments:
        header = _commented_header(comments[-1], rows[0], separator)
        rows, comments = header + rows, comments[: len(comments) - len(header)]
    for block in filter(None, (comments, footer)):
        lines = "-".join(dict.fromkeys(str(block[k][0]) for k in (0, -1)))
        notes.append(f"line{'s' * (len(block) > 1)} {lines} taken as a comment")
    usual = _usual_width(rows)
    width = max(_filled_width(cells) for _, cells in rows if len(cells) == usual)
    titles = rows[: _count_titles(rows, usual, width)]
    for line, cells in titles:
        notes.append(f"line {line} taken as a title: {quoted(' '.join(cells).strip())}")
    rows = rows[len(titles) :]
    if _lacks_index_name(rows, width, indexed):
        rows[0].cells.insert(0, "")
    for line, cells in rows:
        if len(cells) < width or any(cells[width:]):
            hint = ". If it is a header, give each column a name" * (line == rows[0].line)
            if hint and len(cells) == width - 1 and not any(map(is_numeric, cells)):
                hint += "; if the first column is row names, add --ignore 1"
            raise InputError(
                f"row {line} has {len(cells)} cells, but most rows have {usual} "
                f"(separated by {SEPARATORS[separator]}): {quoted(separator.join(cells))}{hint}"
            )
    used = [k for k in range(width) if any(cells[k] for _, cells in rows)]
    return [Row(line, cells[used[0] : used[-1] + 1]) for line, cells in rows], separator, notes


def refuse_single_column(text: str) -> None:
    """Raise if the text has rows but no separator splits them, so that a label has no features."""
    text, *_ = _without_comments(_EXCEL_HINT.sub("", text))
    if not any(_fit(text, separator)[1] for separator in SEPARATORS) and any(_rows(text, "\t")):
        raise InputError(
            "found a single column; a table needs features and a label, "
            f"separated by one of: {', '.join(SEPARATORS.values())}"
        )


def _without_comments(text: str) -> tuple[str, list[_Comment], list[_Comment]]:
    """Blank the comments that a file begins and ends with, and return those too."""
    lines, blocks = text.split("\n"), []
    for places in (range(len(lines)), reversed(range(len(lines)))):
        block = list(itertools.takewhile(lambda k: _COMMENT.fullmatch(lines[k]), places))
        blocks.append(sorted((k + 1, lines[k]) for k in block if lines[k].strip()))
        for k in block:
            lines[k] = ""
    return "\n".join(lines), blocks[0], blocks[1]


def _commented_header(comment: _Comment, below: Row, separator: str) -> list[Row]:
    """Return the header in a comment, as numpy.savetxt writes it, if there is one."""
    line, text = comment
    text = text.replace("\t", " ") if separator == " " else text
    for names in (text.lstrip("#"), text):  # a column may be named #
        for _, cells in _rows(names, separator, strict=False):
            fits = _filled_width(cells) == _filled_width(below.cells) > 1
            worded = not any(map(is_numeric, cells)) and any(map(is_numeric, below.cells))
            if fits and worded and cells[0]:
                return [Row(line, cells)]
    return []


def _cut(text: str) -> tuple[list[Row], str, list[str]]:
    """Return the rows, their separator, and a note if a row is not simply a line."""
    separator = max(SEPARATORS, key=lambda separator: _fit(text, separator))
    rows = list(_rows(text, separator))
    if joined := next((line for line, cells in rows if "\n" in "".join(cells)), None):
        plain = list(_rows(text, separator, quotes=False))
        if _is_even(plain):  # a stray mark would swallow the rows up to the next one
            return plain, separator, [f"quotation marks taken as text, as row {joined}'s is open"]
        return rows, separator, [f"row {joined} has a line break inside quotation marks"]
    if separator == "\t" and not _is_even(rows):  # tabs may be repeated, to align the columns
        spaced = list(_rows(text.replace("\t", " "), " ", strict=False))
        if _is_even(spaced) and all(is_numeric(x) for _, cells in spaced[1:] for x in cells[:-1]):
            return spaced, " ", []
    return rows, separator, []


def _is_even(rows: list[Row]) -> bool:
    """Say whether the rows are all as wide, with or without the empty cells at their ends."""
    return any(len({width(cells) for _, cells in rows}) == 1 for width in (len, _filled_width))


def _rows(text: str, separator: str, *, strict: bool = True, quotes: bool = True) -> Iterator[Row]:
    lines = (line.strip(" \n") + "\n" for line in io.StringIO(text))
    mark = '"' if quotes else None
    reader = csv.reader(lines, delimiter=separator, quotechar=mark, skipinitialspace=True)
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


def _lacks_index_name(rows: list[Row], width: int, indexed: bool) -> bool:
    """Say whether the header is one short since row names have none, as from R's write.table."""
    first, below = rows[0].cells, [cells[0] for _, cells in rows[1:]]
    if len(first) != width - 1 or any(map(is_numeric, first)):
        return False
    return indexed or counts_up(below) or (identifies(below) and not any(map(is_numeric, below)))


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
