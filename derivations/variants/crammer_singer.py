"""Crammer–Singer, after Crammer and Singer (2001)."""

import cvxpy as cp
import numpy as np

TARGETS = "classes"


def primal(X, y, C):
    """Each class has a column of w, and a row pays for its worst rival."""
    Y = np.eye(y.max() + 1)[y]
    d, k = X.shape[1], Y.shape[1]
    w = cp.Variable((d, k), name="w")
    own = cp.sum(cp.multiply(Y, X @ w), axis=1, keepdims=True)
    E = 1 + X @ w - own - Y

    objective = cp.sum_squares(w) / 2 + C * cp.sum(cp.max(E, axis=1))
    return cp.Problem(cp.Minimize(objective))
