"""Two kernels, after Bach, Lanckriet and Jordan (2004)."""

import cvxpy as cp


def primal(X, y, C, Z):
    """Multiple kernel learning, with the linear kernels of X and of Z."""
    (n, d), p = X.shape, Z.shape[1]
    w, b, xi = cp.Variable(d, name="w"), cp.Variable(name="b"), cp.Variable(n, name="xi")
    u = cp.Variable(p, name="u")
    m = cp.multiply(y, X @ w + b + Z @ u)

    objective = cp.square(cp.norm(w) + cp.norm(u)) / 2 + C * cp.sum(xi)
    constraints = [(m >= 1 - xi).set_label("alpha"), (xi >= 0).set_label("mu")]
    return cp.Problem(cp.Minimize(objective), constraints)
