"""Soft margin, after Cortes and Vapnik (1995)."""

import cvxpy as cp


def primal(X, y, C):
    """Each row may fall short of the margin by ξ, at the price C."""
    n, d = X.shape
    w, b, xi = cp.Variable(d, name="w"), cp.Variable(name="b"), cp.Variable(n, name="xi")
    m = cp.multiply(y, X @ w + b)

    objective = cp.sum_squares(w) / 2 + C * cp.sum(xi)
    constraints = [(m >= 1 - xi).set_label("alpha"), (xi >= 0).set_label("mu")]
    return cp.Problem(cp.Minimize(objective), constraints)
