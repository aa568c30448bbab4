"""L1, after Bradley and Mangasarian (1998)."""

import cvxpy as cp


def primal(X, y, C):
    """Set some weights to zero, by the 1-norm."""
    d = X.shape[1]
    w, b = cp.Variable(d, name="w"), cp.Variable(name="b")
    m = cp.multiply(y, X @ w + b)

    objective = cp.norm1(w) + C * cp.sum(cp.pos(1 - m))
    return cp.Problem(cp.Minimize(objective))
