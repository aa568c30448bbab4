"""Privileged information, after Vapnik and Vashist (2009)."""

import cvxpy as cp


def primal(X, y, C, Z):
    """Make the slacks a linear function of features Z that are known just in training."""
    d, p = X.shape[1], Z.shape[1]
    w, b = cp.Variable(d, name="w"), cp.Variable(name="b")
    u, c = cp.Variable(p, name="u"), cp.Variable(name="c")
    m = cp.multiply(y, X @ w + b)
    s = Z @ u + c

    objective = cp.sum_squares(w) / 2 + cp.sum_squares(u) / 2 + C * cp.sum(s)
    constraints = [(m >= 1 - s).set_label("alpha"), (s >= 0).set_label("mu")]
    return cp.Problem(cp.Minimize(objective), constraints)
