"""More variants, in the notation of the papers that they come from, with data for each."""

import cvxpy as cp
import numpy as np
from scipy.sparse.csgraph import laplacian
from sklearn.datasets import make_blobs, make_friedman1
from sklearn.neighbors import kneighbors_graph

from tests.variants import listed


def multi_task(X, y, C, task, lambda1=1.0, lambda2=0.5):
    """Evgeniou and Pontil: task t predicts by w + vₜ."""
    T = task.max() + 1
    w0, v = cp.Variable(X.shape[1], name="w"), [cp.Variable(X.shape[1]) for _ in range(T)]
    xi = cp.Variable(len(X), nonneg=True)
    constraints = [
        cp.multiply(y[task == t], X[task == t] @ (w0 + v[t])) >= 1 - xi[task == t] for t in range(T)
    ]
    penalty = lambda1 / T * sum(cp.sum_squares(vt) for vt in v) + lambda2 * cp.sum_squares(w0)
    return cp.Problem(cp.Minimize(C * cp.sum(xi) + penalty), constraints)


def lee_lin_wahba(X, y, C):
    (n, d), k = X.shape, y.max() + 1
    W, b = cp.Variable((d, k), name="w"), cp.Variable(k, name="b")
    L = 1 - np.eye(k)[y]
    F = X @ W + np.ones((n, 1)) @ b[None, :]
    loss = cp.sum(cp.multiply(L, cp.pos(F + 1 / (k - 1))))
    objective = C * loss + cp.norm(W, "fro") ** 2 / 2
    return cp.Problem(cp.Minimize(objective), [cp.sum(W, axis=1) == 0, cp.sum(b) == 0])


def weston_watkins(X, y, C):
    (n, d), k = X.shape, len(np.unique(y))
    W, b = cp.Variable((k, d), name="w"), cp.Variable(k, name="b")
    xi = cp.Variable((n, k), nonneg=True)
    constraints = [
        X[y == c] @ W[c] + b[c] >= X[y == c] @ W[m] + b[m] + 2 - xi[y == c, m]
        for c in range(k)
        for m in range(k)
        if m != c
    ]
    objective = 0.5 * sum(cp.sum_squares(W[m]) for m in range(k)) + C * cp.sum(xi)
    return cp.Problem(cp.Minimize(objective), constraints)


def least_squares(X, y, C):
    """Suykens and Vandewalle."""
    w, b, e = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b"), cp.Variable(len(X))
    objective = 0.5 * cp.quad_form(w, np.eye(X.shape[1])) + 0.5 * C * cp.sum(e**2)
    return cp.Problem(cp.Minimize(objective), [cp.multiply(y, X @ w + b) == 1 - e])


def average_top_k(X, y, C, k=35):
    """Fan, Lyu, Ying and Hu."""
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    losses = cp.maximum(0, 1 - cp.multiply(y, X @ w + b))
    return cp.Problem(cp.Minimize(cp.sum_largest(losses, k) / k + cp.sum_squares(w) / (100 * C)))


def margin_distribution(X, y, C, lambda1=2.0, lambda2=1.0):
    """Zhang and Zhou: a large mean of the margins, and a small variance."""
    m, d = X.shape
    w, xi = cp.Variable(d, name="w"), cp.Variable(m)
    gamma = cp.multiply(y, X @ w)
    mean = (X.T @ y) @ w / m
    variance = cp.sum_squares(gamma - mean) / m
    objective = cp.sum(cp.square(w)) / 2 + lambda1 * variance - lambda2 * mean + C * cp.sum(xi)
    return cp.Problem(cp.Minimize(objective), [gamma >= 1 - xi, xi >= 0])


def nu_svm(X, y, C, nu=0.6):
    """Schölkopf, Smola, Williamson and Bartlett."""
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    rho, xi = cp.Variable(name="rho"), cp.Variable(len(X), name="xi")
    objective = cp.norm2(w) ** 2 / 2 - nu * rho + cp.mean(xi)
    constraints = [cp.multiply(y, X @ w + b) >= rho - xi, xi >= 0, rho >= 0]
    return cp.Problem(cp.Minimize(objective), constraints)


def noncrossing_quantiles(X, y, C, taus=(0.13, 0.51, 0.87)):
    """Takeuchi, Le, Sears and Smola."""
    W, b = cp.Variable((X.shape[1], len(taus)), name="w"), cp.Variable(len(taus), name="b")
    f = [X @ W[:, h] + b[h] for h in range(len(taus))]
    pinball = [cp.maximum(t * (y - g), (t - 1) * (y - g)) for t, g in zip(taus, f, strict=True)]
    objective = C * cp.sum(cp.hstack(pinball)) + cp.sum_squares(W) / 2
    return cp.Problem(cp.Minimize(objective), [f[h] <= f[h + 1] for h in range(len(f) - 1)])


def manifold(X, y, C, L, gamma_A=0.01, gamma_I=10.0):
    """Belkin, Niyogi and Sindhwani: L is a graph's Laplacian, and y = 0 marks an unlabelled row."""
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    f, known = X @ w, np.flatnonzero(y)
    loss = cp.sum(cp.pos(1 - cp.multiply(y[known], f[known] + b))) / len(known)
    smoothness = cp.quad_form(f, L) / len(y) ** 2
    return cp.Problem(cp.Minimize(loss + gamma_A * cp.sum_squares(w) + gamma_I * smoothness))


def chu_keerthi(X, y, C):
    """Ordinal regression with implicit constraints: each row meets every threshold."""
    r = y.max() + 1
    w, theta = cp.Variable(X.shape[1], name="w"), cp.Variable(r - 1, name="theta")
    loss = 0
    for j in range(r - 1):
        loss += cp.sum(cp.pos(X[y <= j] @ w - theta[j] + 1))
        loss += cp.sum(cp.pos(1 - (X[y > j] @ w - theta[j])))
    return cp.Problem(cp.Minimize(0.5 * cp.sum_squares(w) + C * loss))


def svm_plus(X, y, C, Z, gamma=0.5):
    """Vapnik and Vashist: the slack is a function of what is known in training alone."""
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    w_star, b_star = cp.Variable(Z.shape[1], name="w*"), cp.Variable(name="b*")
    xi = Z @ w_star + b_star
    objective = (cp.sum_squares(w) + gamma * cp.sum_squares(w_star)) / 2 + C * cp.sum(xi)
    return cp.Problem(cp.Minimize(objective), [cp.multiply(y, X @ w + b) >= 1 - xi, xi >= 0])


def contradictions(X, y, C, U, Cu=0.3, epsilon=0.05):
    """Weston, Collobert, Sinz, Bottou and Vapnik: the rows of U belong to neither class."""
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    points = np.vstack([X, U, U])
    signs = np.r_[y, np.ones(len(U)), -np.ones(len(U))]
    levels = np.r_[np.ones(len(X)), np.full(2 * len(U), -epsilon)]
    costs = np.r_[np.full(len(X), C), np.full(2 * len(U), Cu)]
    loss = costs @ cp.pos(levels - cp.multiply(signs, points @ w + b))
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + loss))


def data_description(X, y, C):
    """Tax and Duin: the smallest ball, with the centre w, that holds most rows."""
    a, R2 = cp.Variable(X.shape[1], name="w"), cp.Variable(name="R2")
    xi = cp.Variable(len(X), nonneg=True)
    constraints = [cp.sum_squares(x - a) <= R2 + slack for x, slack in zip(X, xi, strict=True)]
    return cp.Problem(cp.Minimize(R2 + 0.11 * C * cp.sum(xi)), constraints)


def multiple_kernels(X, y, C, Z):
    """Bach, Lanckriet and Jordan: the squared sum of the norms in two feature spaces."""
    w, v, b = cp.Variable(X.shape[1], name="w"), cp.Variable(Z.shape[1]), cp.Variable(name="b")
    loss = cp.sum(cp.pos(1 - cp.multiply(y, X @ w + Z @ v + b)))
    return cp.Problem(cp.Minimize(0.5 * (cp.norm(w) + cp.norm(v)) ** 2 + C * loss))


def row_by_row(X, y, C):
    """Cortes and Vapnik."""
    n, d = X.shape
    w, b, xi = cp.Variable(d, name="w"), cp.Variable(name="b"), cp.Variable(n, name="xi")
    constraints = []
    for i in range(n):
        constraints.append(y[i] * (w @ X[i] + b) >= 1 - xi[i])
        constraints.append(xi[i] >= 0)
    return cp.Problem(cp.Minimize(0.5 * cp.norm(w, 2) ** 2 + C * cp.sum(xi)), constraints)


def huber_regression(X, y, C):
    """Mangasarian and Musicant, with a column for w."""
    w, b = cp.Variable((X.shape[1], 1), name="w"), cp.Variable(1, name="b")
    residuals = y.reshape(-1, 1) - X @ w - b
    return cp.Problem(cp.Minimize(C * cp.sum(cp.huber(residuals, 0.5)) + cp.sum_squares(w)))


QUADRATIC = [
    multi_task,
    lee_lin_wahba,
    weston_watkins,
    least_squares,
    average_top_k,
    margin_distribution,
    nu_svm,
    noncrossing_quantiles,
    manifold,
    chu_keerthi,
    svm_plus,
    contradictions,
    row_by_row,
    huber_regression,
]
CONIC = [data_description, multiple_kernels]
# The others take "signs".
TARGETS = {
    lee_lin_wahba: "classes",
    weston_watkins: "classes",
    chu_keerthi: "classes",
    noncrossing_quantiles: "real",
    huber_regression: "real",
    data_description: "real",
    manifold: "partial",
}
OWN_SPACE = {svm_plus: "Z", multiple_kernels: "Z"}
SHARED_SPACE = {contradictions: "U"}


def data(variant, n, seed=0):
    """Return X, y and the further arguments for a variant."""
    rng = np.random.default_rng(seed)
    if variant in (lee_lin_wahba, weston_watkins):
        return *make_blobs(n, 10, cluster_std=1, center_box=(-1, 1), random_state=seed), {}
    if variant in (noncrossing_quantiles, huber_regression):
        X, t = make_friedman1(n, noise=1, random_state=seed)
        return (X - X.mean(0)) / X.std(0), (t - t.mean()) / t.std(), {}
    X, y, _ = listed.data(listed.ordinal if variant is chu_keerthi else listed.soft_margin, n, seed)
    if variant is manifold:
        W = kneighbors_graph(X, 3).toarray()
        return X, np.where(np.arange(n) < n // 3, y, 0), {"L": laplacian(np.maximum(W, W.T))}
    more = {
        multi_task: {"task": np.arange(n) % 3},
        svm_plus: {"Z": np.c_[y * X[:, 1], rng.normal(size=(n, 2))]},
        multiple_kernels: {"Z": X[:, :5] * X[:, 5:]},
        contradictions: {"U": (X[: n // 4] + X[-(n // 4) :]) / 2},
    }
    return X, None if variant is data_description else y, more.get(variant, {})
