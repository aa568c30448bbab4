"""Robust."""

import cvxpy as cp


def primal(X, y, C):
    """Keep the soft margin wherever each row moves within a ball of radius 0.2."""
    n, d = X.shape
    w, b, xi = cp.Variable(d, name="w"), cp.Variable(name="b"), cp.Variable(n, name="xi")
    m = cp.multiply(y, X @ w + b)

    objective = cp.sum_squares(w) / 2 + C * cp.sum(xi)
    constraints = [(m >= 1 - xi + 0.2 * cp.norm(w)).set_label("alpha"), (xi >= 0).set_label("mu")]
    return cp.Problem(cp.Minimize(objective), constraints)
