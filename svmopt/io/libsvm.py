"""LIBSVM's data format: a label, then feature:value pairs, on each line."""

import re
from array import array
from collections.abc import Iterable

import numpy as np
from scipy import sparse

from svmopt.base.arrays import Index, Rows
from svmopt.base.errors import InputError
from svmopt.base.inputs import MAX_FEATURES
from svmopt.io.choice import Choice
from svmopt.io.classes import rows_of
from svmopt.io.columns import chosen, items, refuse_faults, spans
from svmopt.io.dataset import Dataset, complaint, number
from svmopt.io.files import quoted
from svmopt.io.identifiers import advice, suspects

_PAIRS = re.compile(r"\s*[^\s,;]+\s+(qid|\d+):[^\s,;:]*(\s|$)")
_SPACED = re.compile(r":[ \t]++(?=[^\s:#]++(?!:))")  # before a value, where LIBSVM allows spaces
_LABEL = "the first column"
_SAMPLE = 200  # lines that settle the format


def looks_like_libsvm(text: str) -> bool:
    """Say whether most lines near the top, other than lone labels, hold pairs like 3:0.25."""
    lines = (line.partition("#")[0].strip() for line in text.split("\n", _SAMPLE)[:_SAMPLE])
    telling = [line for line in lines if line and number(line) is None]
    return 2 * sum(map(_holds_pairs, telling)) > len(telling)


def _holds_pairs(line: str) -> bool:
    """Say whether pairs fill a line, unlike the table's row 2020-01-31 12:30 1.5 yes."""
    return bool(_PAIRS.match(line)) and (
        bool(re.search(r":\s", line)) or 2 * line.count(":") >= len(line.split())
    )


def parse_libsvm(text: str, choice: Choice) -> Dataset:
    """Return the data in a LIBSVM file, whose columns go by their feature numbers."""
    if choice.label not in (None, "1"):
        raise InputError("--label is for tables; a LIBSVM file has its label first on each line")
    words = (line.partition("#")[0].split() for line in _SPACED.sub(":", text).split("\n"))
    rows = [(line, row) for line, row in enumerate(words, 1) if row]
    sized = _is_size_line(*rows[0], len(rows) - 1)
    rows = rows[sized:]
    for line, (label, *_) in rows:
        if ":" in label:
            raise InputError(f"row {line} starts with {quoted(label)}; it must start with a label")
    labels = [row[0] for _, row in rows]
    places = rows_of(choice.classes, labels, _LABEL)
    queries = [len(row) > 1 and row[1].startswith("qid:") for _, row in rows]

    def parsed(some: Index) -> tuple[Rows, dict[int, str]]:
        return parse_pairs((rows[i][0], rows[i][1][1 + queries[i] :]) for i in some)

    others = np.delete(np.arange(len(rows)), places)
    (X, faults), (rest, _) = parsed(places), parsed(others)
    X.resize(len(places), max(X.shape[1], rest.shape[1]))  # the features are the whole file's
    start = 0 if 0 in X.indices or 0 in rest.indices else 1
    ignore = [word for word in items(choice.ignore, ()) if word.lower() != "qid"]
    kept = chosen(choice._replace(ignore=ignore), [], range(start, X.shape[1]))
    numbers, unused = np.flatnonzero(kept) + start, spans(np.flatnonzero(~kept) + start)
    if not len(numbers):
        raise InputError("--ignore and --features leave no features")
    refuse_faults({k: why for k, why in faults.items() if kept[k - start]}, [], len(numbers))
    X = X[:, numbers] if unused else X[:, start:]

    remarks = ["Set aside qid, which groups the rows."] * any(queries)
    remarks += [f"Set aside features {', '.join(unused)}, as asked."] * bool(unused)
    for j, why in ({} if choice.features or choice.precomputed else suspects(X, places)).items():
        remarks.append(advice(f"feature {numbers[j]}", why, str(numbers[j])))
    return Dataset(
        X=X,
        labels=[labels[i] for i in places],
        lines=[rows[i][0] for i in places],
        places=places,
        label_column=_LABEL,
        feature_names=None,
        feature_numbers=numbers,
        notes=[
            "LIBSVM format" + ", features numbered from 0" * (not start and not choice.precomputed),
            *["a line of sizes at the top"] * sized,
        ],
        remarks=remarks,
        other_columns=["label"] * (choice.role == "nothing") + ["qid"] * any(queries) + unused,
        other_labels=[labels[i] for i in others],
    )


def _is_size_line(line: int, words: list[str], rows: int) -> bool:
    """Say whether a line counts the rows and features, and perhaps the classes, as in 4 5 2."""
    if len(words) not in (2, 3) or not all(word.isdecimal() for word in words):
        return False
    if number(words[0]) != rows:
        raise InputError(
            f"row {line} seems to give the file's size, but {rows} rows follow, not "
            f"{quoted(words[0])}; is the file cut off? If not, delete that row"
        )
    return True


def parse_pairs(rows: Iterable[tuple[int, list[str]]]) -> tuple[Rows, dict[int, str]]:
    """Return a sparse matrix whose column k holds feature k, and each feature's first bad value."""
    faults: dict[int, str] = {}
    values, columns, starts = array("d"), array("i"), [0]
    for line, pairs in rows:
        for pair in pairs:
            name, colon, cell = pair.partition(":")
            if not (colon and name.isdecimal()):
                raise InputError(f"row {line}: {quoted(pair)} is not a pair such as 3:0.25")
            if len(name) > 20 or int(name) > MAX_FEATURES:
                raise InputError(
                    f"row {line}: feature number {quoted(name)} is past the limit of "
                    f"{MAX_FEATURES:,} features; renumber the features in use"
                )
            value = number(cell)
            if why := complaint(cell, value):
                faults.setdefault(int(name), f"row {line}, feature {name}: {why}")
            values.append(value or 0)
            columns.append(int(name))
        if len(set(columns[starts[-1] :])) < len(pairs):
            raise InputError(f"row {line} gives the same feature number twice")
        starts.append(len(columns))
    shape = (len(starts) - 1, max(columns, default=1) + 1)
    return sparse.csr_array((np.array(values), np.array(columns), starts), shape=shape), faults
