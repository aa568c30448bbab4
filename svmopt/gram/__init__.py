"""The Gram matrix K of a data set, which is used in blocks and never held whole.

A built-in kernel is a list of steps on a stack (`formula.py`), which `tiles.py` runs on vector
instructions, so that no kernel needs compiling anew. The checker and prediction use the same tiles,
always in float64. Linear features are centred on their medians, which changes b alone and keeps
sparse data sparse.
"""

import numpy as np

from svmopt.base.arrays import Index, Rows, Vector
from svmopt.base.chunks import is_dask
from svmopt.base.errors import InputError
from svmopt.gram import called, combined, tiled
from svmopt.gram.centre import median, sample
from svmopt.gram.formula import has_formula, is_valid, steps_of
from svmopt.gram.interface import Gram
from svmopt.gram.linear import LinearGram
from svmopt.kernels import Combination, Kernel, Linear, Precomputed

__all__: list[str] = []


def gram_of(kernel: Kernel, X: Rows, present: Index, *, centred: bool = True) -> Gram:
    """Return the Gram matrix of X; only the rows in `present` decide how it is computed.

    With `centred`, linear features are moved to the origin. That changes only b, provided the
    intercept is free and ΣΔ = 0. A subclass of a kernel may have another formula, so it is called.
    """
    if type(kernel) is not Linear:
        return _by_values(kernel, X, present)
    centre = median(sample(X, present)) if centred else np.zeros(X.shape[1])
    if is_dask(X):
        from svmopt.gram.dask import DaskGram

        return DaskGram(X, centre)
    return LinearGram(X, centre)


def _by_values(kernel: Kernel, X: Rows, present: Index) -> tiled.TiledGram | called.CalledGram:
    if has_formula(kernel):
        return tiled.TiledGram(kernel, X, present)
    if type(kernel) is Combination:
        parts = [p if isinstance(p, float) else _by_values(p, X, present) for p in kernel.parts]
        return combined.CombinedGram(kernel, X, parts)
    return called.CalledGram(kernel, X)


def tiled_gram(kernel: Kernel, X: Rows) -> tiled.TiledGram | None:
    """Return the Gram matrix in compiled tiles, if the kernel has them and is valid."""
    if not has_formula(kernel) or not is_valid(steps_of(kernel)):
        return None
    return tiled.TiledGram(kernel, X, np.arange(X.shape[0]))


def self_similarity(kernel: Kernel, X: Rows) -> Vector:
    """Return k(x, x) for each row x of X, with no centring."""
    if isinstance(kernel, Precomputed):
        raise InputError("a precomputed kernel lacks k(x, x) for new rows; pass the kernel itself")
    return gram_of(kernel, X, np.arange(X.shape[0]), centred=False).diagonal


def subset(kernel: Kernel, X: Rows, rows: Index) -> Rows:
    """Return the X of a problem on some of the rows."""
    if len(rows) == X.shape[0]:
        return X
    return X[np.ix_(rows, rows)] if isinstance(kernel, Precomputed) else X[rows]
