"""SVM variants as their authors would write them, with data for each and a reference solve."""

import cvxpy as cp
import numpy as np
from scipy import sparse
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import kneighbors_graph

GAMMA = 0.1


def plane(X):
    return cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")


def least(objective, *constraints):
    return cp.Problem(cp.Minimize(objective), list(constraints))


def hinge(y, f):
    return cp.sum(cp.pos(1 - cp.multiply(y, f)))


def soft_margin(X, y, C):
    w, b = plane(X)
    xi = cp.Variable(len(y), name="xi")
    margin = (cp.multiply(y, X @ w + b) >= 1 - xi).set_label("alpha")
    return least(0.5 * cp.norm(w) ** 2 + C * cp.sum(xi), margin, xi >= 0)


def fair(X, y, C, s, c=0.01):
    w, b = plane(X)
    f = X @ w + b
    return least(cp.sum_squares(w) / 2 + C * hinge(y, f), cp.abs((s - s.mean()) @ f) / len(s) <= c)


def universum(X, y, C, Cu=0.5, epsilon=0.1):
    """Rows with y = 0 belong to neither class."""
    w, b = plane(X)
    neither = cp.pos(cp.abs(X[y == 0] @ w + b) - epsilon)
    return least(
        cp.sum_squares(w) / 2 + C * hinge(y[y != 0], X[y != 0] @ w + b) + Cu * cp.sum(neither)
    )


def ranking(X, y, C, pairs):
    """The first row of each pair should score higher."""
    w = cp.Variable(X.shape[1], name="w")
    return least(
        cp.sum_squares(w) / 2 + C * cp.sum(cp.pos(1 - (X[pairs[:, 0]] - X[pairs[:, 1]]) @ w))
    )


def ordinal(X, y, C):
    k = int(y.max())
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(k, name="b")
    loss = sum(
        cp.sum(cp.pos(1 + X[y == j] @ w + b[j])) + cp.sum(cp.pos(1 - X[y == j + 1] @ w - b[j]))
        for j in range(k)
    )
    return least(cp.sum_squares(w) / 2 + C * loss, b[1:] <= b[:-1])


def crammer_singer(X, y, C):
    Y = np.eye(int(y.max()) + 1)[y.astype(int)]
    w = cp.Variable((X.shape[1], Y.shape[1]), name="w")
    F = X @ w
    return least(
        cp.sum_squares(w) / 2
        + C * cp.sum(cp.max(F + 1 - Y, axis=1) - cp.sum(cp.multiply(Y, F), axis=1))
    )


def twin(X, y, C):
    w, b = plane(X)
    near = cp.sum_squares(X[y == 1] @ w + b)
    return least(cp.sum_squares(w) / 2 + near / 2 + C * cp.sum(cp.pos(1 + X[y == -1] @ w + b)))


def laplacian(X, y, C, D, smoothness=0.1):
    """Rows with y = 0 have no label. D is the incidence matrix of a graph on the rows."""
    w, b = plane(X)
    f = X @ w + b
    return least(
        cp.sum_squares(w) / 2 + smoothness * cp.sum_squares(D @ f) + C * hinge(y[y != 0], f[y != 0])
    )


def privileged(X, y, C, Z):
    """Z is known in training alone."""
    w, b = plane(X)
    u, c = cp.Variable(Z.shape[1], name="u"), cp.Variable(name="c")
    slack = Z @ u + c
    objective = cp.sum_squares(w) / 2 + cp.sum_squares(u) / 2 + C * cp.sum(slack)
    return least(objective, cp.multiply(y, X @ w + b) >= 1 - slack, slack >= 0)


def logistic(X, y, C):
    w, b = plane(X)
    return least(cp.sum_squares(w) / 2 + C * cp.sum(cp.logistic(-cp.multiply(y, X @ w + b))))


def distance_weighted(X, y, C):
    w, b = plane(X)
    xi = cp.Variable(len(y), nonneg=True)
    return least(
        cp.sum(cp.inv_pos(cp.multiply(y, X @ w + b) + xi)) + C * cp.sum(xi), cp.norm(w) <= 1
    )


QUADRATIC = [
    soft_margin,
    fair,
    universum,
    ranking,
    ordinal,
    crammer_singer,
    twin,
    laplacian,
    privileged,
]
CONIC = [logistic, distance_weighted]
# The others take "signs".
TARGETS = {
    ranking: "real",
    ordinal: "classes",
    crammer_singer: "classes",
    universum: "partial",
    laplacian: "partial",
}


def data(variant, n, seed=0):
    """Return X, y and the further arguments for a variant."""
    rng = np.random.default_rng(seed)
    if variant in (ranking, ordinal):
        X, t = make_friedman1(n, noise=1, random_state=seed)
        X, t = (X - X.mean(0)) / X.std(0), (t - t.mean()) / t.std()
        if variant is ordinal:
            return X, np.digitize(t, [-0.8, -0.2, 0.3, 0.9]), {}
        pairs = rng.integers(n, size=(2 * n, 2))
        pairs = pairs[t[pairs[:, 0]] != t[pairs[:, 1]]]
        return (
            X,
            t,
            {"pairs": np.where((t[pairs[:, 0]] > t[pairs[:, 1]])[:, None], pairs, pairs[:, ::-1])},
        )
    k = 4 if variant is crammer_singer else 2
    X, y = make_classification(n, 10, n_informative=6, n_classes=k, flip_y=0.03, random_state=seed)
    X, y = (X - X.mean(0)) / X.std(0), y if k > 2 else 2.0 * y - 1
    if variant is fair:
        return X, y, {"s": (X[:, 0] + 0.7 * y + rng.normal(size=n) > 0).astype(float)}
    if variant is universum:
        one, other = (
            rng.choice(np.flatnonzero(y[n // 5 :] == sign), n // 5) + n // 5 for sign in (1, -1)
        )
        X[: n // 5], y[: n // 5] = (X[one] + X[other]) / 2, 0
    if variant is laplacian:
        y[n // 5 :] = 0
        i, j = kneighbors_graph(X, 3).nonzero()
        edges = np.tile(np.arange(len(i)), 2)
        return (
            X,
            y,
            {
                "D": sparse.csr_array(
                    (np.repeat([1.0, -1.0], len(i)), (edges, np.r_[i, j])), shape=(len(i), n)
                )
            },
        )
    if variant is privileged:
        return X, y, {"Z": np.c_[y * X[:, 1], rng.normal(size=(n, 2))]}
    return X, y, {}


def factor(X):
    """Return Φ with ΦΦᵀ = K for the Gaussian kernel, and the map of new rows to its coordinates."""
    values, vectors = np.linalg.eigh(rbf_kernel(X, gamma=GAMMA))
    keep = values > 1e-13 * values[-1]
    values, vectors = values[keep], vectors[:, keep]
    return vectors * np.sqrt(
        values
    ), lambda Z: rbf_kernel(Z, X, gamma=GAMMA) @ (vectors / np.sqrt(values))


def reference(variant, X, y, C, more, gaussian=True):
    """Return the optimum by CVXPY, and φ(z)·w as a function of new rows."""
    features, lift = factor(X) if gaussian else (X, lambda Z: Z)
    program = variant(features, y, C, **more)
    program.solve(solver="CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)
    return program.value, lambda Z: lift(Z) @ program.var_dict["w"].value
