"""Logistic."""

import cvxpy as cp


def primal(X, y, C):
    """Logistic regression with a ridge: log(1 + e⁻ᵐ) takes the place of the hinge."""
    d = X.shape[1]
    w, b = cp.Variable(d, name="w"), cp.Variable(name="b")
    m = cp.multiply(y, X @ w + b)

    objective = cp.sum_squares(w) / 2 + C * cp.sum(cp.logistic(-m))
    return cp.Problem(cp.Minimize(objective))
