"""L1.

The 1-norm sets some weights to zero (Bradley and Mangasarian, 1998).
"""

import cvxpy as cp

from variants._data import parameters

X, y, C = parameters("X y C")
d = X.shape[1]
w, b = cp.Variable(d, name="w"), cp.Variable(name="b")
m = cp.multiply(y, X @ w + b)

objective = cp.norm1(w) + C * cp.sum(cp.pos(1 - m))
program = cp.Problem(cp.Minimize(objective))
