"""Least squares, after Suykens and Vandewalle (1999)."""

import cvxpy as cp


def primal(X, y, C):
    """Make the margins equations, and square their errors."""
    n, d = X.shape
    w, b, xi = cp.Variable(d, name="w"), cp.Variable(name="b"), cp.Variable(n, name="xi")
    m = cp.multiply(y, X @ w + b)

    objective = cp.sum_squares(w) / 2 + C * cp.sum_squares(xi) / 2
    constraints = [(m == 1 - xi).set_label("alpha")]
    return cp.Problem(cp.Minimize(objective), constraints)
