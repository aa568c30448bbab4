"""Twin, after Jayadeva, Khemchandani and Chandra (2007)."""

import cvxpy as cp

TARGETS = "real"


def primal(X, y, C, U):
    """Find one of two planes, here with a ridge: near the rows X, and far from the rows U."""
    d = X.shape[1]
    w, b = cp.Variable(d, name="w"), cp.Variable(name="b")

    objective = (
        cp.sum_squares(X @ w + b) / 2 + cp.sum_squares(w) / 2 + C * cp.sum(cp.pos(1 + U @ w + b))
    )
    return cp.Problem(cp.Minimize(objective))
