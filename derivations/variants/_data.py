"""The variants' parameters, with small seeded values."""

import cvxpy as cp
import numpy as np

# Rows and columns of X, classes, columns of Z, rows of U. They differ, so a shape names its sizes.
SIZES = {"n": 23, "d": 4, "k": 3, "p": 5, "r": 17}


def parameters(names):
    """Return new parameters for names such as "X y C", at the present `SIZES`."""
    n, d, k, p, r = (SIZES[size] for size in "ndkpr")
    normal = np.random.default_rng(0).standard_normal
    X = normal((n, d))
    t = X.sum(axis=1) + normal(n)
    arrays = {
        "X": X,
        "t": t,  # real targets
        "y": np.where(t > 0, 1.0, -1.0),
        "Y": np.eye(k)[np.argmax(X @ normal((d, k)) + normal((n, k)), axis=1)],  # one-hot classes
        "Z": normal((n, p)),  # other features of the same rows
        "U": normal((r, d)) + 1,  # the rows of another class
        "s": X.T @ (X[:, 0] > 0) / n,  # how each feature varies with a protected attribute
    }
    scalars = {"C": 0.7, "epsilon": 0.1}
    values = arrays | scalars
    return [
        cp.Parameter(np.shape(values[name]), name, values[name], nonneg=name in scalars)
        for name in names.split()
    ]
