"""Read a data file that has no classes: a regression's, or one with no labels at all."""

from pathlib import Path

import numpy as np

from svmopt.base.arrays import Vector
from svmopt.base.errors import InputError
from svmopt.io.data import read_data
from svmopt.io.dataset import Dataset, complaint, number


def read_targets(path: Path, label: str | None) -> tuple[Dataset, Vector]:
    """Return the data, and its label column as numbers."""
    data = read_data(path, label, "targets")
    values = [number(cell) for cell in data.labels]
    for line, cell, value in zip(data.lines, data.labels, values, strict=True):
        if why := complaint(cell, value):
            hint = ". If the targets are in another column, name it with --label"
            hint *= value is None and line == data.lines[0]
            raise InputError(f"row {line}, {data.label_column}: {why}{hint}")
    return data, np.array(values)


def read_unlabelled(path: Path, label: str | None) -> Dataset:
    """Return the data without a LIBSVM file's labels, or a table's column `label`."""
    return read_data(path, label, "nothing")
