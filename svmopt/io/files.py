"""Read a text file within a size limit, and write one all or nothing."""

import bz2
import gzip
import io
import json
import lzma
import os
import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from pathlib import Path
from typing import Any, BinaryIO

from charset_normalizer import from_bytes

from svmopt.base.errors import InputError

MAX_FILE_BYTES = 2**28  # cells are read as Python objects, which take some 15 times the file's size
MAX_LINES = 20_000_000  # each takes some 300 bytes, however short it is
# The first that decodes is taken. Left to choose among all encodings, the detector takes a short
# UTF-8 table for Big5, since a file of numbers has too few letters to tell a language by.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_UNPACKERS: dict[bytes, Any] = {  # by how a file begins, like the next
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
}
_BINARY = {
    rb"PK\x03\x04.*(xl/|\[Content_Types|opendocument)|\xd0\xcf\x11\xe0": (
        "an Excel workbook or other office document; save the sheet as CSV"
    ),
    rb"MATLAB \d": "a MATLAB .mat file; write it as CSV, with writematrix([X y], 'data.csv')",
    rb"\x93NUMPY|PK\x03\x04.{27,99}\.npy": "a NumPy file; write it as CSV, with numpy.savetxt",
    rb"PK\x03\x04|.{257}ustar|7z\xbc\xaf|Rar!|\(\xb5/\xfd": "an archive; unpack the data from it",
    rb"PAR1|ARROW1|\x89HDF": "a Parquet, Arrow or HDF5 file; write it as CSV, with pandas' to_csv",
    rb"RD[AX]\d|X\n\0": "an R data file; write it as CSV, with write.csv",
    rb"\x80[\x02-\x05]": "a pickle, which could run code; write the data as CSV",
}
_HEAD = 4096  # bytes that say what kind of file it is


def read_text(path: Path) -> str:
    """Return a file's text, unpacked, with no byte-order mark and with Unix line ends."""
    content = _unpacked(path)
    for start, what in _BINARY.items():
        if b"\0" in content and re.match(start, content[:_HEAD], re.DOTALL):
            raise InputError(f"{path} is {what}")
    found = from_bytes(content, cp_isolation=_ENCODINGS, threshold=inf, preemptive_behaviour=False)
    text = str(min(found, key=lambda match: _ENCODINGS.index(match.encoding)))
    if "\0" in text:
        raise InputError(f"{path} holds NUL bytes, so it is not text; save it as CSV in UTF-8")
    text = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")  # DOS's end of file
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{path} is past the limit of {MAX_LINES:,} lines; load it in Python")
    return text


def _unpacked(path: Path) -> bytes:
    """Return a file's bytes, reading and unpacking no further than the limit."""
    try:
        with path.open("rb") as file:
            content = _within_limit(file, f"{path} is larger")
        for start, unpack in _UNPACKERS.items():
            if re.match(start, content):
                with unpack(io.BytesIO(content)) as file:
                    return _within_limit(file, f"{path} unpacks to more")
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        why = getattr(error, "strerror", None) or f"it is damaged or cut off ({error})"
        raise InputError(f"cannot read {path}: {why}") from None
    return content


def _within_limit(file: BinaryIO, subject: str) -> bytes:
    content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise InputError(
            f"{subject} than the limit of {MAX_FILE_BYTES >> 20} MB; load it in Python"
        )
    return content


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


def listed(texts: list[str]) -> str:
    """Quote the first few of a user's texts."""
    return ", ".join(map(quoted, texts[:12])) + ", …" * (len(texts) > 12)
