"""Fair.

The score's covariance sᵀw with a protected attribute is kept small (Zafar and others, 2017).
"""

import cvxpy as cp

from variants._data import parameters

X, y, s, C = parameters("X y s C")
d = X.shape[1]
w, b = cp.Variable(d, name="w"), cp.Variable(name="b")
m = cp.multiply(y, X @ w + b)

objective = cp.sum_squares(w) / 2 + C * cp.sum(cp.pos(1 - m))
constraints = [(cp.abs(s @ w) <= 0.05).set_label("lambda")]
program = cp.Problem(cp.Minimize(objective), constraints)
