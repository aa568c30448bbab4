"""LIBSVM's data format: a label, then feature:value pairs, on each line."""

import re
from array import array
from collections.abc import Iterable

import numpy as np
from scipy import sparse

from svmopt.base.arrays import Rows
from svmopt.base.errors import InputError
from svmopt.base.inputs import MAX_FEATURES
from svmopt.io.dataset import Dataset, complaint, number
from svmopt.io.files import quoted

_PAIRS = re.compile(r"\s*[^\s,;]+\s+(qid|\d+):[^\s,;:]*(\s|$)")
_SAMPLE = 200  # lines that settle the format


def looks_like_libsvm(text: str) -> bool:
    """Say whether most lines near the top, other than lone labels, hold a pair like 3:0.25."""
    lines = (line.partition("#")[0].strip() for line in text.split("\n", _SAMPLE)[:_SAMPLE])
    telling = [line for line in lines if line and number(line) is None]
    return 2 * sum(bool(_PAIRS.match(line)) for line in telling) > len(telling)


def parse_libsvm(text: str) -> Dataset:
    """Return the rows of a LIBSVM data file."""
    words = (line.partition("#")[0].split() for line in text.split("\n"))
    rows = [(line, row) for line, row in enumerate(words, 1) if row]
    for line, (label, *_) in rows:
        if ":" in label:
            raise InputError(f"row {line} starts with {quoted(label)}; it must start with a label")
    X = parse_pairs((line, row[1:]) for line, row in rows)
    from_zero = bool((X.indices == 0).any())
    notes = ["LIBSVM format" + ", features numbered from 0" * from_zero]
    labels, lines = [row[0] for _, row in rows], [line for line, _ in rows]
    return Dataset(
        X if from_zero else X[:, 1:], labels, lines, "the first column", None, notes, from_zero
    )


def parse_pairs(rows: Iterable[tuple[int, list[str]]]) -> Rows:
    """Return a sparse matrix whose column k holds feature k, from numbered lines of pairs."""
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
            if (why := complaint(cell, value)) or value is None:
                raise InputError(f"row {line}, feature {name}: {why}")
            values.append(value)
            columns.append(int(name))
        if len(set(columns[starts[-1] :])) < len(pairs):
            raise InputError(f"row {line} gives the same feature number twice")
        starts.append(len(columns))
    shape = (len(starts) - 1, max(columns, default=1) + 1)
    return sparse.csr_array((np.array(values), np.array(columns), starts), shape=shape)
