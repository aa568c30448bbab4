"""Read a label column as numbers."""

import numpy as np

from svmopt.base.arrays import Vector
from svmopt.base.errors import InputError
from svmopt.io.dataset import Dataset, complaint, number


def targets_of(data: Dataset) -> Vector:
    """Return a regression's targets."""
    values = [number(cell) for cell in data.labels]
    for line, cell, value in zip(data.lines, data.labels, values, strict=True):
        if why := complaint(cell, value):
            hint = ". If the targets are in another column, name it with --label"
            hint *= value is None and line == data.lines[0]
            raise InputError(f"row {line}, {data.label_column}: {why}{hint}")
    return np.array(values)
