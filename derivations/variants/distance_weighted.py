"""Distance-weighted, after Marron, Todd and Ahn (2007)."""

import cvxpy as cp


def primal(X, y, C):
    """Each row pays the reciprocal of its distance to the boundary."""
    n, d = X.shape
    w, b, xi = cp.Variable(d, name="w"), cp.Variable(name="b"), cp.Variable(n, name="xi")
    m = cp.multiply(y, X @ w + b)

    objective = cp.sum(cp.inv_pos(m + xi)) + C * cp.sum(xi)
    constraints = [(cp.norm(w) <= 1).set_label("lambda"), (xi >= 0).set_label("mu")]
    return cp.Problem(cp.Minimize(objective), constraints)
