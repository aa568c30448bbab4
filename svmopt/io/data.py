"""Read a data file of either kind."""

from pathlib import Path

from svmopt.base.errors import InputError
from svmopt.io.cells import refuse_single_column
from svmopt.io.dataset import Dataset
from svmopt.io.files import read_text
from svmopt.io.libsvm import looks_like_libsvm, parse_libsvm
from svmopt.io.table import Role, parse_table


def read_data(path: Path, label: str | None = None, role: Role = "classes") -> Dataset:
    """Read a table or a LIBSVM file, told apart by content rather than by name."""
    text = read_text(path)
    if not looks_like_libsvm(text):
        if role != "nothing" or label is not None:
            refuse_single_column(text)
        return parse_table(text, label, role)
    if label not in (None, "1"):
        raise InputError("--label is for tables; a LIBSVM file has its label first on each line")
    return parse_libsvm(text)
