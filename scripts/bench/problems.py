"""The benchmark's problems: public data sets, and generated ones of the same shapes."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import load_svmlight_file, make_classification
from sklearn.preprocessing import scale

from svmopt.base.arrays import Rows, Vector


class Task(NamedTuple):
    """Data, with C and the Gaussian kernel's gamma."""

    X: Rows
    y: Vector
    C: float = 1.0
    gamma: float = 0.0


def libsvm(path: Path) -> tuple[Rows, Vector]:
    """Read a LIBSVM file, with the 32-bit indices that scikit-learn's SVC insists on."""
    X, y = load_svmlight_file(path)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X, y


def generated(n: int, d: int = 50, informative: int = 20) -> tuple[Rows, Vector]:
    """Return standardised overlapping classes."""
    X, y = make_classification(n, d, n_informative=informative, flip_y=0.05, random_state=0)
    return scale(X, copy=False), y


def overlapping(n: int, seed: int = 0) -> tuple[Rows, Any]:
    """Return 50 normal features, with labels by a plane and noise: 15% are wrong."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 50))
    return X, X.sum(axis=1) / 50**0.5 + 0.5 * rng.normal(size=n) > 0


def generated_sparse(n: int, d: int, entries: int) -> tuple[Rows, Vector]:
    """Return text-like rows of length 1, with word frequencies by Zipf's law and noisy labels."""
    rng = np.random.default_rng(0)
    frequency = 1 / (10 + np.arange(d))
    words = rng.choice(d, n * entries, p=frequency / frequency.sum()).astype(np.int32)
    starts = np.arange(n + 1, dtype=np.int32) * entries
    X = sparse.csr_matrix((np.full(n * entries, entries**-0.5), words, starts), shape=(n, d))
    X.sum_duplicates()
    return X, 1.0 * (scale(X @ rng.normal(size=d)) + 0.3 * rng.normal(size=n) > 0)


def kernel_task(name: str, folder: Path | None) -> Task:
    """Return a Gaussian-kernel problem by name."""
    folder = folder or Path()
    if name == "letter":
        X, y = libsvm(folder / "letter.scale")
        return Task(X, np.where(y <= 13, 1.0, 0.0), 10, 2)
    if name == "magic04":
        table = pd.read_csv(folder / "magic04.data", header=None)
        return Task(scale(table.iloc[:, :-1]), (table.iloc[:, -1] == "g").to_numpy(float), 10, 0.1)
    files = {"phishing": (10, 0.5), "w8a": (5, 0.05), "a9a": (1, 1 / 123)}
    if name in files:
        return Task(*libsvm(folder / name), *files[name])
    if name == "generated":
        return Task(*generated(20_000), 10, 0.02)
    if name == "generated-sparse":
        return Task(*generated_sparse(20_000, 300, 12), 1, 0.5)
    rows = int(name.removeprefix("generated-"))
    return Task(*generated(rows, 10, 5), 10 if rows <= 20_000 else 1, 0.1)
