"""Huberised hinge.

The loss is quadratic up to a shortfall of ½, and linear after it.
"""

import cvxpy as cp

from variants._data import parameters

X, y, C = parameters("X y C")
d = X.shape[1]
w, b = cp.Variable(d, name="w"), cp.Variable(name="b")
m = cp.multiply(y, X @ w + b)

objective = cp.sum_squares(w) / 2 + C * cp.sum(cp.huber(cp.pos(1 - m), 0.5))
program = cp.Problem(cp.Minimize(objective))
