"""Regression.

An error of at most ε costs nothing (Vapnik, 1995).
"""

import cvxpy as cp

from variants._data import parameters

X, t, C, epsilon = parameters("X t C epsilon")
d = X.shape[1]
w, b = cp.Variable(d, name="w"), cp.Variable(name="b")
f = X @ w + b

objective = cp.sum_squares(w) / 2 + C * cp.sum(cp.pos(cp.abs(t - f) - epsilon))
program = cp.Problem(cp.Minimize(objective))
