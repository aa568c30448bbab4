"""Find the columns that ``--label``, ``--ignore`` and ``--features`` name, and spell such flags."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from svmopt.base.arrays import Index, Mask
from svmopt.base.errors import InputError
from svmopt.io.choice import Choice
from svmopt.io.files import listed, quoted

_SPAN = re.compile(r"(\d{1,9})(?:\s*-\s*(\d{1,9}))?")
_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_.]*")  # needs no quotes in any shell
_NAMED = 12  # columns that a suggested flag gives by name; more are given as ranges


def layout(choice: Choice, names: list[str], width: int) -> tuple[int | None, Mask]:
    """Return a table's label column, if it has one, and which columns may be features."""
    numbers = range(1, width + 1)
    kept = chosen(choice, names, numbers)
    if not choice.has_label:
        return None, kept
    ignored = _marked("--ignore", choice.ignore, names, numbers)
    if choice.label is None:
        target = int(max(np.flatnonzero(~ignored), default=width - 1))
    else:
        target, *others = _places("--label", choice.label.strip(), names, numbers)
        if others:
            raise InputError("--label takes one column, not a range")
    if choice.features and kept[target]:
        raise InputError(
            f"{title(names, target)} is the label, so it cannot be a feature; "
            "take it out of --features, or name another column with --label"
        )
    if ignored[target] and choice.role != "nothing":
        raise InputError(f"{title(names, target)} is the label; take it out of --ignore")
    kept[target] = False
    return target, kept


def chosen(choice: Choice, names: list[str], numbers: range) -> Mask:
    """Say of each column whether ``--features`` and ``--ignore`` leave it in."""
    kept = ~_marked("--ignore", choice.ignore, names, numbers)
    if choice.features:
        kept &= _marked(choice.features_flag, choice.features, names, numbers)
    return kept


def items(values: Sequence[str], known: Sequence[str]) -> list[str]:
    """Split a flag's values at commas, except one that is known as it stands."""
    whole = {name.casefold() for name in known}
    parts = ([x] if x.strip().casefold() in whole else x.split(",") for x in values)
    return [item.strip() for part in parts for item in part if item.strip()]


def matches(word: str, names: Sequence[str]) -> list[int]:
    """Return the places of a name as typed or, if it has none, in any letter case."""
    word, names = composed(word), list(map(composed, names))
    exact = [k for k, name in enumerate(names) if name == word]
    return exact or [k for k, name in enumerate(names) if name.casefold() == word.casefold()]


def composed(text: str) -> str:
    """Return one spelling of accented letters, which macOS may write as two characters."""
    return unicodedata.normalize("NFC", text)


def _marked(flag: str, values: Sequence[str], names: list[str], numbers: range) -> Mask:
    marks = np.zeros(len(numbers), bool)
    for word in items(values, names):
        places = _places(flag, word, names, numbers)
        marks[places.start : places.stop] = True
    return marks


def _places(flag: str, word: str, names: list[str], numbers: range) -> range:
    """Return the columns of a number, a name or a range, which are tried in that order."""
    span = _SPAN.fullmatch(word)
    found = matches(word, names) or matches(word.removeprefix("# "), names)  # a commented header
    if span and not (span[2] and found):
        low, high = int(span[1]), int(span[2] or span[1])
        if numbers.start <= low <= high < numbers.stop:
            return range(low - numbers.start, high + 1 - numbers.start)
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are named {quoted(word)}; give {flag} a number")
    if not found:
        others = f" or a name from the header. The first row is {listed(names)}"
        raise InputError(
            f"no column is named {quoted(word)}; give {flag} a number from {numbers[0]} to "
            f"{numbers[-1]}{others if names else ', since the file has no header'}"
        )
    return range(found[0], found[0] + 1)


def title(names: list[str], k: int) -> str:
    """Return what messages call a table's column k, counted from 0."""
    return f"column {quoted(names[k]) if names and names[k] else k + 1}"


def spans(numbers: Sequence[int] | Index) -> list[str]:
    """Write rising numbers as ranges, such as 1-3 and 7."""
    runs = np.split(np.asarray(numbers), np.flatnonzero(np.diff(numbers) != 1) + 1)
    return [f"{run[0]}" + f"-{run[-1]}" * (len(run) > 1) for run in runs if len(run)]


def spelt(names: list[str], numbers: list[int]) -> str:
    """Return the value of a flag that names these columns, ready to paste."""
    if not names or len(numbers) > _NAMED:
        return ",".join(spans(numbers))
    words = ((k, names[k - 1]) for k in numbers)
    return ",".join(x if _PLAIN.fullmatch(x) and names.count(x) == 1 else str(k) for k, x in words)


def refuse_faults(faults: dict[int, str], names: list[str], kept: int, hint: str = "") -> None:
    """Raise the first of the complaints, given by column number, and say how to get past all."""
    if not faults:
        return
    way = f". To leave the column out, add --ignore {spelt(names, sorted(faults))}"
    if len(faults) > 1:
        way = way.replace("the column out", f"out the {len(faults)} columns with such cells", 1)
    raise InputError(next(iter(faults.values())) + hint + way * (len(faults) < kept))
