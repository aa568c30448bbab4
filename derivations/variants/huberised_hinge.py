"""Huberised hinge."""

import cvxpy as cp


def primal(X, y, C):
    """Square a shortfall of up to ½, and let the loss grow linearly after it."""
    d = X.shape[1]
    w, b = cp.Variable(d, name="w"), cp.Variable(name="b")
    m = cp.multiply(y, X @ w + b)

    objective = cp.sum_squares(w) / 2 + C * cp.sum(cp.huber(cp.pos(1 - m), 0.5))
    return cp.Problem(cp.Minimize(objective))
