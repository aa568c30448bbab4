"""Logistic.

Logistic regression with a ridge: log(1 + e⁻ᵐ) takes the place of the hinge.
"""

import cvxpy as cp

from variants._data import parameters

X, y, C = parameters("X y C")
d = X.shape[1]
w, b = cp.Variable(d, name="w"), cp.Variable(name="b")
m = cp.multiply(y, X @ w + b)

objective = cp.sum_squares(w) / 2 + C * cp.sum(cp.logistic(-m))
program = cp.Problem(cp.Minimize(objective))
