"""Least squares.

The margins are equations, and their errors are squared (Suykens and Vandewalle, 1999).
"""

import cvxpy as cp

from variants._data import parameters

X, y, C = parameters("X y C")
n, d = X.shape
w, b, xi = cp.Variable(d, name="w"), cp.Variable(name="b"), cp.Variable(n, name="xi")
m = cp.multiply(y, X @ w + b)

objective = cp.sum_squares(w) / 2 + C * cp.sum_squares(xi) / 2
constraints = [(m == 1 - xi).set_label("alpha")]
program = cp.Problem(cp.Minimize(objective), constraints)
