"""Pinball.

Rows beyond the margin pay too, at half the rate (Huang, Shi and Suykens, 2014).
"""

import cvxpy as cp

from variants._data import parameters

X, y, C = parameters("X y C")
d = X.shape[1]
w, b = cp.Variable(d, name="w"), cp.Variable(name="b")
m = cp.multiply(y, X @ w + b)

objective = cp.sum_squares(w) / 2 + C * cp.sum(cp.maximum(1 - m, (m - 1) / 2))
program = cp.Problem(cp.Minimize(objective))
