"""Pinball, after Huang, Shi and Suykens (2014)."""

import cvxpy as cp


def primal(X, y, C):
    """Rows beyond the margin pay too, at half the rate."""
    d = X.shape[1]
    w, b = cp.Variable(d, name="w"), cp.Variable(name="b")
    m = cp.multiply(y, X @ w + b)

    objective = cp.sum_squares(w) / 2 + C * cp.sum(cp.maximum(1 - m, (m - 1) / 2))
    return cp.Problem(cp.Minimize(objective))
