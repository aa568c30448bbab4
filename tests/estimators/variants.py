"""Variants that scikit-learn can also solve, or that take data of a particular kind."""

import cvxpy as cp

from tests.variants.listed import hinge, least, plane


def weighted(X, y, C, sample_weight, margin=1.0):
    w, b = plane(X)
    losses = cp.pos(margin - cp.multiply(y, X @ w + b))
    return least(cp.sum_squares(w) / 2 + C * (sample_weight @ losses))


def tube(X, y, C, sample_weight, epsilon=0.1):
    w, b = plane(X)
    losses = cp.pos(cp.abs(y - X @ w - b) - epsilon)
    return least(cp.sum_squares(w) / 2 + C * (sample_weight @ losses))


def costly(X, y, C, cost, scale=1.0):
    """The plain SVM with a cost for each row, under a name that scikit-learn does not know."""
    return weighted(X, y, C * scale, cost)


def with_universum(X, y, C, U, Cu=0.5, epsilon=0.1):
    w, b = plane(X)
    neither = cp.sum(cp.pos(cp.abs(U @ w + b) - epsilon))
    return least(cp.sum_squares(w) / 2 + C * hinge(y, X @ w + b) + Cu * neither)
