"""Make data of a table's cells: choose its columns and rows, and find the decimal mark."""

import re

import numpy as np

from svmopt.base.arrays import Matrix
from svmopt.base.errors import InputError
from svmopt.io.cells import SEPARATORS, Row, split_cells
from svmopt.io.choice import Choice
from svmopt.io.classes import rows_of
from svmopt.io.columns import items, layout, refuse_faults, spans, spelt, title
from svmopt.io.dataset import TRUTH, Dataset, complaint, is_missing, is_numeric, number
from svmopt.io.files import quoted
from svmopt.io.header import has_header, rises_by_one
from svmopt.io.identifiers import advice, identifies, is_named_so, suspects
from svmopt.io.label import with_label

_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_THOUSANDS_POINT = re.compile(r"[+−-]?[1-9]\d{0,2}\.\d{3}")
_UNDER_THOUSAND = re.compile(r"[+−-]?\d{1,3}")
_SHOWN = 12  # columns that a remark names
_HINTS = {
    "classes": ". If the labels are not in the last column, name theirs with --label",
    "targets": ". If it holds class labels, name it with --label and leave out --model",
    "nothing": ". If it holds labels, set it aside with --label",
}


def parse_table(text: str, choice: Choice) -> Dataset:
    """Return the data in delimited text."""
    rows, separator, notes = split_cells(text, indexed="1" in items(choice.ignore, ()))
    headed, (line, first) = has_header(rows, choice), rows[0]
    form = f"separated by {SEPARATORS[separator]}, {'a' if headed else 'no'} header"
    if len(first) == 1:
        form = f"one column, {'named ' + quoted(first[0]) if headed else 'no header'}"
    notes.insert(0, form)
    if not headed and len(first) > 2 and rises_by_one(first):
        notes.append(f"line {line} taken as data, though it counts the columns")
    return from_cells(first if headed else [], rows[headed:], choice, notes, separator)


def from_cells(
    names: list[str], rows: list[Row], choice: Choice, notes: list[str], separator: str = ","
) -> Dataset:
    """Return the data in rows of cells, under a header's names if there are any."""
    if not rows:
        raise InputError("the file has a header and no rows of data")
    choice, on_label = with_label(choice, names, rows)
    target, kept = layout(choice, names, len(rows[0].cells))
    allowed = np.flatnonzero(kept).tolist()
    identifiers, doubts = ([], {}) if choice.features else _identifiers(names, rows, allowed)
    # Another program would take a named identifier for a feature, but hardly an unnamed index.
    taken = [k for k in allowed if k or not identifiers or names[0]]
    remarks = on_label + _aside(
        names, identifiers, f"for naming the rows; to undo that, add --features {_flag(allowed)}"
    )
    remarks += _aside(names, [k for k in np.flatnonzero(~kept).tolist() if k != target], "as asked")
    kept[identifiers] = False
    if not (columns := np.flatnonzero(kept).tolist()):
        raise InputError(" ".join(["the table has no features left.", *remarks]))

    labels = [] if target is None else [cells[target] for _, cells in rows]
    label_column = "" if target is None else title(names, target)
    places = rows_of(choice.classes, labels, label_column) if labels else np.arange(len(rows))
    others = np.delete(np.array(labels, object), places).tolist() if choice.classes else []
    all_rows = rows
    rows, labels = [rows[i] for i in places], labels and [labels[i] for i in places]

    for line in (line for line, cells in rows if cells == names):
        way = ", or keep the rows of two classes with --classes A,B" * (choice.role == "classes")
        raise InputError(f"row {line} repeats the header; delete it{way}")

    targets = [target] if target is not None and choice.role == "targets" else []
    comma = _has_decimal_commas(rows, columns + targets, names, separator)
    if comma and targets:
        labels = [cell.replace(",", ".") if is_numeric(cell) else cell for cell in labels]
    X = _numbers(names, rows, columns, comma, _HINTS[choice.role] * (choice.label is None))
    remarks += _on_thousands_points(all_rows, columns + targets, names, separator)
    if not choice.features:
        doubts |= {columns[j]: why for j, why in suspects(X, places).items()}
    remarks += [advice(title(names, k), why, spelt(names, [k + 1])) for k, why in doubts.items()]
    if targets and choice.label is None and _identifiers(names, rows, targets)[0]:
        remarks.append("Note: the target looks like an identifier; --label names another column.")
    unused = [
        k for k, used in enumerate(kept) if not used and (k != target or choice.role == "nothing")
    ]
    return Dataset(
        X=X,
        labels=labels,
        lines=[line for line, _ in rows],
        places=places,
        label_column=label_column,
        feature_names=[names[k] for k in columns] if names else None,
        label_name=names[target] if names and target is not None else "",
        feature_numbers=None,
        notes=notes + ["decimal commas"] * comma,
        remarks=remarks,
        other_columns=[names[k] if names and names[k] else str(k + 1) for k in unused],
        other_labels=others,
        with_identifiers=_flag(taken) if set(taken) & set(identifiers) else "",
    )


def _identifiers(
    names: list[str], rows: list[Row], columns: list[int]
) -> tuple[list[int], dict[int, str]]:
    """Return the columns that identify the rows, and why others that are named so do not."""
    found, doubts = [], {}
    for k in columns if names else []:
        cells, unnamed = [cells[k] for _, cells in rows], not k and not names[k]
        if unnamed or is_named_so(names[k], cells):  # pandas and R give their index no name
            if identifies(cells):
                found.append(k)
            elif unnamed:
                raise InputError(
                    "column 1 has no name. If it is a row index, add --ignore 1; "
                    f"if it is a feature, add --features {_flag(columns)}"
                )
            else:
                doubts[k] = "is named like an identifier but has repeats or fractions"
    return found, doubts


def _flag(columns: list[int]) -> str:
    return ",".join(spans([k + 1 for k in columns]))


def _aside(names: list[str], columns: list[int], why: str) -> list[str]:
    named = ", ".join(title(names, k).removeprefix("column ") for k in columns)
    shown = named if len(columns) <= _SHOWN else _flag(columns)
    return [f"Set aside column{'s' * (len(columns) > 1)} {shown}, {why}."] if columns else []


def _numbers(
    names: list[str], rows: list[Row], columns: list[int], comma: bool, hint: str
) -> Matrix:
    """Return the features. The hint is for a column that begins with text."""
    X, faults = np.empty((len(rows), len(columns))), dict[int, str]()
    for i, (line, cells) in enumerate(rows):
        texts = (cells[k].replace(",", ".") if comma else cells[k] for k in columns)
        values = [TRUTH.get(x.casefold()) if (v := number(x)) is None else v for x in texts]
        for k, value in zip(columns, values, strict=True):
            if k + 1 not in faults and (why := complaint(cells[k], value)):
                faults[k + 1] = f"row {line}, {title(names, k)}: {why}"
        X[i] = values
    tops = [rows[0].cells[k - 1] for k in faults]
    textual = any(not is_numeric(cell) and not is_missing(cell) for cell in tops)
    if len(tops) == len(columns) > 1 and np.isnan(X[0]).all() and np.isfinite(X[1:]).all():
        hint = ". If the row holds units, delete it; if it is the header, name every column" + hint
        textual = True
    refuse_faults(faults, names, len(columns), hint * textual)
    return X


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
            f"row {line}, {title(names, k)}: {quoted(cell)} may have a decimal comma, but {doubt}; "
            "write numbers with a decimal point and no thousands separator"
        )
    return True


def _on_thousands_points(
    rows: list[Row], columns: list[int], names: list[str], separator: str
) -> list[str]:
    """Return a note if points may group thousands, and no number in the file shows otherwise."""
    if separator == ",":
        return []
    dotted = (cell for _, cells in rows for cell in cells if "." in cell and is_numeric(cell))
    if not all(map(_THOUSANDS_POINT.fullmatch, dotted)):
        return []
    doubtful = [k for k in columns if _may_be_grouped([cells[k] for _, cells in rows], separator)]
    if not doubtful:
        return []
    k, *others = doubtful
    line, cell = next((line, cells[k]) for line, cells in rows if "." in cells[k])
    likewise = f" (likewise column{'s' * (len(others) > 1)} {_flag(sorted(others))})"
    return [
        f"Note: row {line}, {title(names, k)}: {quoted(cell)} is read as {number(cell):g}, but its "
        f"point could as well separate thousands{likewise * bool(others)}; if it does, save the "
        "numbers with no thousands separator."
    ]


def _may_be_grouped(cells: list[str], separator: str) -> bool:
    """Say whether a column looks like whole numbers with thousands points, as 12.500 and 950."""
    grouped = sum(bool(_THOUSANDS_POINT.fullmatch(cell)) for cell in cells)
    small = sum(bool(_UNDER_THOUSAND.fullmatch(cell)) for cell in cells)
    # Semicolons come from locales that group by points. Elsewhere, three digits after every
    # cell's point are just a fixed format.
    return grouped > 0 and grouped + small == len(cells) and (small > 0 or separator == ";")
