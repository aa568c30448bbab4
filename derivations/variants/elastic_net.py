"""Elastic net, after Wang, Zhu and Zou (2006)."""

import cvxpy as cp


def primal(X, y, C):
    """Both the 1-norm and the squared 2-norm penalise w."""
    d = X.shape[1]
    w, b = cp.Variable(d, name="w"), cp.Variable(name="b")
    m = cp.multiply(y, X @ w + b)

    objective = cp.norm1(w) + cp.sum_squares(w) / 2 + C * cp.sum(cp.pos(1 - m))
    return cp.Problem(cp.Minimize(objective))
