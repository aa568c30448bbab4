"""Regression, after Vapnik (1995)."""

import cvxpy as cp

TARGETS = "real"


def primal(X, y, C, epsilon=0.1):
    """Charge nothing for an error of at most ε."""
    d = X.shape[1]
    w, b = cp.Variable(d, name="w"), cp.Variable(name="b")
    f = X @ w + b

    objective = cp.sum_squares(w) / 2 + C * cp.sum(cp.pos(cp.abs(y - f) - epsilon))
    return cp.Problem(cp.Minimize(objective))
