"""Weston–Watkins.

Each class has a column of W, and a row pays for every rival (Weston and Watkins, 1999).
"""

import cvxpy as cp

from variants._data import parameters

X, Y, C = parameters("X Y C")
d, k = X.shape[1], Y.shape[1]
W = cp.Variable((d, k), name="W")
own = cp.sum(cp.multiply(Y, X @ W), axis=1, keepdims=True)
E = 1 - Y + X @ W - own

objective = cp.sum_squares(W) / 2 + C * cp.sum(cp.pos(E))
program = cp.Problem(cp.Minimize(objective))
