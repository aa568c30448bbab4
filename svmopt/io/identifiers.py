"""Recognise columns that name or count the rows, and so measure nothing."""

import re

import numpy as np
from scipy import sparse

from svmopt.base.arrays import Index, Rows
from svmopt.io.dataset import number

# "Unnamed: 0" is what pandas calls its own index when it reads it back.
_NAME = re.compile(r"(?i:(.*[\W_])?id|index|row[\W_]?(names?|id)|unnamed: 0(\.\d+)?)|.*[a-z]I[dD]")
_FEWEST_COUNTED = 4  # rows; fewer rise in steps of 1 by chance
_FEWEST_DISTINCT = 20  # rows; fewer whole numbers all differ by chance


def is_named_so(name: str, cells: list[str]) -> bool:
    """Say whether a name is an identifier's. Only its cells tell "userid" from "acid"."""
    vague = not name or name.lower().endswith("id")
    return bool(_NAME.fullmatch(name)) or (
        vague and len(cells) >= _FEWEST_COUNTED and counts_up(cells)
    )


def identifies(cells: list[str]) -> bool:
    """Say whether the cells all differ and none is a fraction, as a refractive index is."""
    values = (number(cell.replace(",", ".")) for cell in cells)
    return len(set(cells)) == len(cells) and not any(x is not None and x % 1 > 0 for x in values)


def counts_up(cells: list[str]) -> bool:
    """Say whether the cells are 0, 1, 2, … or 1, 2, 3, …."""
    return any(all(x == str(k) for k, x in enumerate(cells, start)) for start in (0, 1))


def suspects(X: Rows, places: Index) -> dict[int, str]:
    """Return the features that look like identifiers by their values, each with the reason."""
    n, found = len(places), {}
    full = np.arange(X.shape[1])
    if sparse.issparse(X):
        full = np.flatnonzero(np.bincount(X.indices) >= max(n - 1, 1))
        X = X[:, full].toarray()
    if n >= _FEWEST_DISTINCT and 0 in full:
        first = X[:, 0]
        if not (first % 1).any() and len(np.unique(first)) == n:
            found[0] = "has a different whole number in each row"
    if n >= _FEWEST_COUNTED:
        for j in np.flatnonzero((X[-1] - X[0] == places[-1] - places[0]) & (X[0] % 1 == 0)):
            if np.array_equal(X[:, j] - X[0, j], places - places[0]):
                found[int(full[j])] = "counts the rows"
    return found


def advice(column: str, why: str, flag: str) -> str:
    """Return the remark on a feature that may be an identifier."""
    return f"Note: {column} {why}, and is used as a feature; --ignore {flag} sets it aside."
