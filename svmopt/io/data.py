"""Read a data file of any kind."""

import re
from pathlib import Path

from svmopt.base.errors import InputError
from svmopt.io.cells import refuse_single_column
from svmopt.io.choice import Choice
from svmopt.io.dataset import Dataset
from svmopt.io.files import read_text
from svmopt.io.libsvm import looks_like_libsvm, parse_libsvm
from svmopt.io.precomputed import as_kernel_matrix, refuse_kernel_matrix
from svmopt.io.table import parse_table
from svmopt.io.weka import looks_like_arff, parse_arff

_EVERYTHING = Choice()
_JSON = re.compile(r'\s*(\[\s*[\[{]|\{\s*")')


def read_data(path: Path, choice: Choice = _EVERYTHING) -> Dataset:
    """Read a table, an ARFF file or a LIBSVM file, told apart by content rather than by name."""
    text = read_text(path)
    if looks_like_arff(text):
        data = parse_arff(text, choice)
    elif looks_like_libsvm(text):
        data = parse_libsvm(text, choice)
    elif _JSON.match(text):
        raise InputError(f"{path} is JSON; write the data as CSV, with pandas' to_csv")
    else:
        if choice.has_label:
            refuse_single_column(text)
        data = parse_table(text, choice)
    if choice.precomputed:
        return as_kernel_matrix(data)
    if not choice.features:
        refuse_kernel_matrix(data)
    return data
