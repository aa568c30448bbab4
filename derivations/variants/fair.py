"""Fair, after Zafar and others (2017)."""

import cvxpy as cp


def primal(X, y, C, s, c=0.05):
    """Keep the score's covariance with a centred protected attribute s within c."""
    d = X.shape[1]
    w, b = cp.Variable(d, name="w"), cp.Variable(name="b")
    m = cp.multiply(y, X @ w + b)
    covariance = cp.mean(cp.multiply(s, X @ w))

    objective = cp.sum_squares(w) / 2 + C * cp.sum(cp.pos(1 - m))
    return cp.Problem(cp.Minimize(objective), [(cp.abs(covariance) <= c).set_label("lambda")])
