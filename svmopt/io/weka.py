"""Weka's ARFF files, which liac-arff cuts into a table's cells."""

import re
import sys
from collections.abc import Iterator

import arff

from svmopt.base.errors import InputError
from svmopt.io.cells import Row
from svmopt.io.choice import Choice
from svmopt.io.dataset import Dataset
from svmopt.io.files import MAX_FILE_BYTES, quoted
from svmopt.io.table import from_cells

MAX_CELLS = MAX_FILE_BYTES // 2  # as many as a table can have; sparse rows are filled in

_OPENING = re.compile(r"(?:\s++|%.*+)*+@relation\s", re.IGNORECASE)
_QUOTED = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""
_CODE = re.compile(rf"""(?:{_QUOTED}|[^%])*+""")  # a line without its comment
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_NOMINAL = re.compile(rf"""\s*+({_QUOTED})|([^,'"\\]++)""")
_SIMPLE = re.compile(r"(numeric|real|integer|string|date)\b", re.IGNORECASE)


def looks_like_arff(text: str) -> bool:
    """Say whether the first line that is no comment declares a relation."""
    return bool(_OPENING.match(text))


def parse_arff(text: str, choice: Choice) -> Dataset:
    """Return the data in an ARFF file, whose attributes are read as a table's columns."""
    names: list[str] = []
    line, code = 0, ""

    def lines() -> Iterator[str]:
        """Give the lines without end comments or tabs in a declaration, which the reader lacks."""
        nonlocal line, code
        for line, whole in enumerate(text.split("\n"), 1):  # noqa: B007
            code = _CODE.findall(whole)[0].strip() if "%" in whole else whole.strip()
            if declared := _ATTRIBUTE.fullmatch(code):
                name, kind = declared.groups()
                names.append(re.sub(r"\\(.)", r"\1", name[1:-1]) if name[0] in "'\"" else name)
                yield f"@attribute a{len(names)} {_plain_type(kind)}"
            elif code.startswith(("@", "{")):
                yield "@relation data" if code.lower().startswith("@relation") else code
            elif "," not in code:  # Weka takes tabs for commas, and overlooks a comma at the end
                yield code.replace("\t", ",") if len(names) > 1 else code
            else:
                yield code.removesuffix(",") if code.count(",") >= len(names) else code

    try:
        records = arff.load(lines(), return_type=arff.DENSE_GEN)["data"]
        if len(names) * (text.count("\n") - line) > MAX_CELLS:
            raise InputError(
                f"with its sparse rows filled in, the file is past the limit of {MAX_CELLS:,} "
                "cells; save it in LIBSVM's format, which stays sparse"
            )
        rows = [
            Row(line, [sys.intern("?" if x is None else x) for x in cells]) for cells in records
        ]
    except (arff.ArffException, ValueError) as error:
        if isinstance(error, InputError):
            raise
        why = f"a row needs {len(names)} values separated by commas, and no weight"
        if isinstance(error, arff.BadNominalValue):
            why = "a value is not among those that its attribute declares"
        elif code.startswith("@") or not code:
            why = "it needs numeric, nominal, string or date attributes, and then @data"
        raise InputError(f"row {line} of the ARFF file, {quoted(code)}: {why}") from None
    return from_cells(names, rows, choice, ["ARFF format"])


def _plain_type(kind: str) -> str:
    """Return a type that leaves cells as text: the reader has no dates and truncates integers."""
    if _SIMPLE.match(kind):
        return "string"
    if not (kind.startswith("{") and kind.endswith("}")):
        raise arff.BadAttributeType
    # On a list that is not quoted throughout, the reader's search can take exponential time.
    values = _NOMINAL.findall(kind[1:-1].strip())
    return "{" + ",".join(whole or f"'{bare.strip()}'" for whole, bare in values) + "}"
