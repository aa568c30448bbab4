"""Primals whose duals papers print, each as a program with named parameters."""

import cvxpy as cp
import numpy as np

N, D, R, K = 13, 4, 7, 3
SIZES = {"n": N, "d": D, "r": R, "k": K}


def given(names):
    """Return parameters with seeded values."""
    normal = np.random.default_rng(0).standard_normal
    X = normal((N, D))
    arrays = {
        "X": X,
        "y": np.where(X[:, 0] + normal(N) > 0, 1.0, -1.0),
        "U": normal((R, D)),
        "Z": normal((N, 5)),
        "s": normal(N) / N,
        "Y": np.eye(K)[np.arange(N) % K],
    }
    scalars = {"C": 0.7, "lambda": 2.0, "mu": 0.5, "theta": 0.2, "c": 0.05, "epsilon": 0.1}
    values = arrays | scalars
    return [
        cp.Parameter(np.shape(values[name]), name, values[name], nonneg=name in scalars)
        for name in names.split()
    ]


def plane():
    return cp.Variable(D, name="w"), cp.Variable(name="b")


def least(objective, *constraints):
    return cp.Problem(cp.Minimize(objective), list(constraints))


def hinge(y, f):
    return cp.sum(cp.pos(1 - cp.multiply(y, f)))


def vector_form():
    (X, y, C), (w, b), xi = given("X y C"), plane(), cp.Variable(N, name="xi")
    margin = cp.multiply(y, X @ w + b) >= 1 - xi
    return least(cp.sum_squares(w) / 2 + C * cp.sum(xi), margin, xi >= 0)


def row_by_row():
    (X, y, C), (w, b), xi = given("X y C"), plane(), cp.Variable(N, name="xi")
    margins = [y[i] * (X[i] @ w + b) >= 1 - xi[i] for i in range(N)]
    return least(cp.sum_squares(w) / 2 + C * cp.sum(xi), *margins, xi >= 0)


def two_entries():
    x = cp.Variable(2, name="x")
    return least(2 * x[0] + 5 * x[1], x[0] + x[1] == 3, x >= 0)


def sphere():
    (X, C), a, xi = given("X C"), cp.Variable(D, name="a"), cp.Variable(N, name="xi")
    radius = cp.Variable(name="R")
    inside = cp.sum(cp.square(X - a[None]), axis=1) <= radius + xi
    return least(radius + C * cp.sum(xi), inside, xi >= 0)


def margin_distribution():
    (X, y, price, mu, theta), (w, b) = given("X y lambda mu theta"), plane()
    xi, eps, m = cp.Variable(N, "xi"), cp.Variable(N, "epsilon"), cp.multiply(y, X @ w + b)
    n = cp.Parameter(name="n", pos=True, value=N)
    loss = price * (cp.sum_squares(xi) + mu * cp.sum_squares(eps)) / (n * (1 - theta) ** 2)
    low, high = (m >= 1 - theta - xi).set_label("zeta"), (m <= 1 + theta + eps).set_label("beta")
    return least(cp.sum_squares(w) / 2 + loss, low, high)


def universum():
    (X, y, U, C, c, epsilon), (w, b) = given("X y U C c epsilon"), plane()
    neither = cp.sum(cp.pos(cp.abs(U @ w + b) - epsilon))
    return least(cp.sum_squares(w) / 2 + C * hinge(y, X @ w + b) + c * neither)


def twin():
    (X, U, C), (w, b) = given("X U C"), plane()
    near, far = cp.sum_squares(X @ w + b), cp.sum(cp.pos(1 + U @ w + b))
    return least(cp.sum_squares(w) / 2 + near / 2 + C * far)


def fair():
    (X, y, s, C, c), (w, b) = given("X y s C c"), plane()
    return least(cp.sum_squares(w) / 2 + C * hinge(y, X @ w + b), cp.abs(s @ X @ w) <= c)


def robust():
    (X, y, C, c), (w, b), xi = given("X y C c"), plane(), cp.Variable(N, name="xi")
    margin = cp.multiply(y, X @ w + b) >= 1 - xi + c * cp.norm(w)
    return least(cp.sum_squares(w) / 2 + C * cp.sum(xi), margin, xi >= 0)


def multi_task():
    (X, y, Y, C, mu), (w, _), V = given("X y Y C mu"), plane(), cp.Variable((D, K), name="V")
    f = X @ w + cp.sum(cp.multiply(Y, X @ V), axis=1)
    return least(cp.sum_squares(w) / 2 + mu * cp.sum_squares(V) / 2 + C * hinge(y, f))


def ordinal():
    (X, C), (w, _), b = given("X C"), plane(), cp.Variable(K, name="b")
    rank = np.arange(N) % (K + 1)
    below, above = np.flatnonzero(rank < K), np.flatnonzero(rank > 0)
    loss = cp.sum(cp.pos(1 + X[below] @ w - b[rank[below]]))
    loss += cp.sum(cp.pos(1 - X[above] @ w + b[rank[above] - 1]))
    return least(cp.sum_squares(w) / 2 + C * loss, b[:-1] <= b[1:])


def ranking():
    (X, C), (w, _) = given("X C"), plane()
    first, second = np.random.default_rng(1).integers(N, size=(2, 20))
    return least(cp.sum_squares(w) / 2 + C * cp.sum(cp.pos(1 - (X[first] - X[second]) @ w)))


def distance_weighted():
    (X, y, C), (w, b), xi = given("X y C"), plane(), cp.Variable(N, name="xi", nonneg=True)
    reach = cp.inv_pos(cp.multiply(y, X @ w + b) + xi)
    return least(cp.sum(reach) + C * cp.sum(xi), cp.norm(w) <= 1)


def two_kernels():
    (X, Z, y, C), (w, b), u = given("X Z y C"), plane(), cp.Variable(5, name="u")
    return least(cp.square(cp.norm(w) + cp.norm(u)) / 2 + C * hinge(y, X @ w + Z @ u + b))


def crammer_singer():
    (X, Y, C), W, xi = given("X Y C"), cp.Variable((D, K), name="w"), cp.Variable(N, name="xi")
    own = cp.sum(cp.multiply(Y, X @ W), axis=1)
    return least(cp.sum_squares(W) / 2 + C * cp.sum(xi), cp.max(X @ W + 1 - Y, axis=1) - own <= xi)


def multiple_kernels():
    (X, Z, y, C), (w, b), u = given("X Z y C"), plane(), cp.Variable(5, name="u")
    t = cp.Variable(2, name="t", nonneg=True)
    penalty = cp.quad_over_lin(w, t[0]) + cp.quad_over_lin(u, t[1])
    return least(penalty / 2 + C * hinge(y, X @ w + Z @ u + b), cp.sum(t) == 1)


def metric_learning():
    (X, y, C), M = given("X y C"), cp.Variable((D, D), name="M", PSD=True)
    distances = cp.sum(cp.multiply(X @ M, X), axis=1)
    return least(cp.trace(M) - cp.log_det(M) + C * hinge(y, distances - 2))


def kernel_learning():
    (X, y), M, t = (
        given("X y"),
        cp.Variable((D, D), name="M", symmetric=True),
        cp.Variable(name="t"),
    )
    distances = cp.sum(cp.multiply(X @ M, X), axis=1)
    return least(cp.trace(M) + hinge(y, distances - t), M >> 0)


def matrix_machine():
    (X, y, C, mu), W = given("X y C mu"), cp.Variable((2, 2), name="W")
    return least(mu * cp.normNuc(W) + C * hinge(y, X @ cp.vec(W, order="F")))


def divergences():
    (X, s), p, q = given("X s"), cp.Variable(N, name="p"), cp.Variable(N, name="q")
    loss = cp.sum(cp.kl_div(p, q)) + cp.sum(cp.rel_entr(q, 1)) + s @ p + cp.sum_squares(X.T @ p)
    return least(loss, cp.sum(p) == 1)


def matrix_fraction():
    (X, y, C), (w, b), M = given("X y C"), plane(), cp.Variable((D, D), name="M", PSD=True)
    return least(cp.matrix_frac(w, M) / 2 + C * hinge(y, X @ w + b), cp.trace(M) <= 1)


ALL = [
    row_by_row,
    two_entries,
    sphere,
    margin_distribution,
    universum,
    twin,
    fair,
    robust,
    multi_task,
    ordinal,
    ranking,
    distance_weighted,
    two_kernels,
    crammer_singer,
    multiple_kernels,
    metric_learning,
    kernel_learning,
    matrix_machine,
    divergences,
    matrix_fraction,
]
