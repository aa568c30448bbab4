"""Read a text file within a size limit, and write one all or nothing."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from svmopt.base.errors import InputError

MAX_FILE_BYTES = 2**28  # cells are read as Python objects, which take some 15 times the file's size


def read_text(path: Path) -> str:
    """Return a UTF-8 file's text, without any byte-order mark."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(
                f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MB; load it in Python"
            )
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it with the UTF-8 encoding") from None
    if "\0" in text:
        raise InputError(f"{path} holds NUL bytes; save it as text with the UTF-8 encoding")
    return text


def read_json(path: Path) -> Any:
    """Return a JSON file's value."""
    text = read_text(path)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch path that takes the place of `path` once it is written whole."""
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {path}: it is not a regular file")
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".svmopt-") as folder:
            scratch = Path(folder, path.name)
            yield scratch
            os.replace(scratch, target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def quoted(text: str) -> str:
    """Quote a user's text for a message: short, and with control characters made visible."""
    short = text if len(text) <= 40 else text[:39] + "…"
    return '"' + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in short) + '"'
