"""Small seeded data for the variants."""

import numpy as np

# Rows and columns of X, classes, columns of Z, rows of U. They differ, so a shape names its sizes.
SIZES = {"n": 23, "d": 4, "k": 3, "p": 5, "r": 17}
C = 0.7


def seeded(sizes):
    """Return X, a y for each kind of targets, and the further arguments by name."""
    n, d, k, p, r = (sizes[size] for size in "ndkpr")
    normal = np.random.default_rng(0).standard_normal
    X = normal((n, d))
    t = X.sum(axis=1) + normal(n)
    classes = np.argmax(X @ normal((d, k)) + normal((n, k)), axis=1)
    further = {
        "Z": normal((n, p)),  # other features of the same rows
        "U": normal((r, d)) + 1,  # the rows of another class
        "s": (X[:, 0] > 0) - np.mean(X[:, 0] > 0),  # a protected attribute, centred
    }
    return X, {"signs": np.where(t > 0, 1.0, -1.0), "classes": classes, "real": t}, further
