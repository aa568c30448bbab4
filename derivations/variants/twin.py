"""Twin.

One of two planes: near the rows X of its own class, and away from the rows U of the other
(Jayadeva, Khemchandani and Chandra, 2007), here with a ridge.
"""

import cvxpy as cp

from variants._data import parameters

X, U, C = parameters("X U C")
d = X.shape[1]
w, b = cp.Variable(d, name="w"), cp.Variable(name="b")

objective = (
    cp.sum_squares(X @ w + b) / 2 + cp.sum_squares(w) / 2 + C * cp.sum(cp.pos(1 + U @ w + b))
)
program = cp.Problem(cp.Minimize(objective))
