"""Seeded random variants, built from CVXPY's atoms, with data and explicit features for each."""

import itertools
from functools import partial
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from svmopt import RBF, Linear, Polynomial, Precomputed, Problem
from svmopt.models import Variant

# Each is a loss of the shortfalls r, as 1 − yf or y − f.
QUADRATIC_LOSSES = [
    lambda r: cp.sum(cp.pos(r)),
    lambda r: cp.sum(cp.pos(r)),
    lambda r: cp.sum_squares(cp.pos(r)),
    lambda r: cp.sum(cp.square(r)),
    lambda r: cp.sum(cp.huber(cp.pos(r), 0.5)),
    lambda r: cp.sum(cp.huber(r)),
    lambda r: cp.sum(cp.maximum(r, -0.3 * r)),
    lambda r: cp.sum(cp.maximum(0, r, 3 * r - 2)),
    lambda r: cp.sum(cp.pos(cp.abs(r) - 0.2)),
    lambda r: cp.sum_largest(cp.pos(r), 3),
    lambda r: cp.pos(cp.max(r)),
    cp.norm1,
    cp.norm_inf,
]
CONIC_LOSSES = [lambda r: cp.sum(cp.logistic(r - 1)), lambda r: cp.norm(cp.pos(r)), cp.norm]
CONIC_SHARE = 0.15


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def cost(rng, r, constraints, losses):
    """Return a loss of the shortfalls, which may go through a slack or be forbidden."""
    how = rng.random()
    if how < 0.65:
        return pick(rng, losses)(r)
    if how < 0.72:
        constraints.append(r <= 0)
        return cp.Constant(0)
    attribute = pick(rng, [{}, {"nonneg": True}, {"bounds": [0, 4]}])
    xi = cp.Variable(r.shape, **attribute)
    constraints += [r[i] <= xi[i] for i in range(r.size)] if how > 0.97 else [r <= xi]
    constraints += [xi >= 0] * (not attribute)
    return pick(rng, losses)(xi) if rng.random() < 0.3 else cp.sum(xi)


def norm(rng, w):
    if rng.random() < 0.2:
        return cp.norm(w, "fro" if w.ndim == 2 else 2) ** 2
    return cp.sum_squares(w)


def one_output(rng, X, y, C, constraints, losses, **_):
    w = cp.Variable(X.shape[1], name="w")
    f, penalty, how = (X - X.mean(0) if rng.random() < 0.1 else X) @ w, norm(rng, w), rng.random()
    if how < 0.85:
        b = cp.Variable(name="b")
        f, penalty = f + b, penalty + b**2 if how < 0.1 else penalty
    if losses is CONIC_LOSSES and rng.random() < 0.6:
        losses = QUADRATIC_LOSSES
        if rng.random() < 0.5:
            penalty = cp.norm(w)
        else:
            constraints.append(cp.norm(w) <= 0.7)
            penalty = 0
    return f, penalty / 2 + C * cost(rng, 1 - cp.multiply(y, f), constraints, losses)


def regression(rng, X, y, C, constraints, losses, t, **_):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    f = X @ w + b
    r = cp.hstack([t - f, f - t]) - 0.1 if rng.random() < 0.5 else t - f
    return f, norm(rng, w) / 2 + C * cost(rng, r, constraints, losses)


def nu(rng, X, y, C, constraints, losses, **_):
    """Its optimum is below 0, or is 0."""
    w, b, rho = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b"), cp.Variable(name="rho")
    f = X @ w + b
    loss = cp.sum(cp.pos(rho - cp.multiply(y, f))) / len(y) - 0.5 * rho
    return f, norm(rng, w) / 2 + C * loss


def several_outputs(rng, X, y, C, constraints, losses, groups, **_):
    Y = np.eye(3)[groups]
    w, b = cp.Variable((X.shape[1], 3), name="w"), cp.Variable((1, 3), name="b")
    F = X @ w + np.ones((len(y), 1)) @ b if rng.random() < 0.6 else X @ w
    constraints += [cp.sum(w, axis=1) == 0] * (rng.random() < 0.3)
    if rng.random() < 0.5:
        loss = cp.sum(cp.max(F + 1 - Y, axis=1) - cp.sum(cp.multiply(Y, F), axis=1))
    else:
        loss = cost(rng, cp.vec(1 - cp.multiply(2 * Y - 1, F), order="F"), constraints, losses)
    return F[:, 0], norm(rng, w) / 2 + C * loss


def tasks(rng, X, y, C, constraints, losses, groups, **_):
    """Each group of rows has weights of its own, beside the shared ones or near them."""
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    own = [cp.Variable(X.shape[1], name=f"v{k}") for k in range(3)]
    weights, gaps = (
        ([w + v for v in own], own) if rng.random() < 0.5 else (own, [v - w for v in own])
    )
    f = cp.hstack([X[groups == k] @ v + b for k, v in enumerate(weights)])
    y = np.concatenate([y[groups == k] for k in range(3)])
    penalty = norm(rng, w) + 10 ** rng.uniform(-2, 2) * sum(map(cp.sum_squares, gaps))
    return f, penalty / 2 + C * cost(rng, 1 - cp.multiply(y, f), constraints, losses)


def two_spaces(rng, X, y, C, constraints, losses, Z, **_):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    u, c = cp.Variable(Z.shape[1], name="u"), cp.Variable(name="c")
    f, g, penalty = X @ w + b, Z @ u + c, (norm(rng, w) + norm(rng, u)) / 2
    if rng.random() < 0.5:
        return f, penalty + C * cost(rng, 1 - cp.multiply(y, f + g), constraints, losses)
    constraints += [cp.multiply(y, f) >= 1 - g, g >= 0]
    return f, penalty + C * cp.sum(g)


def coupling(rng, f, constraints):
    """Return a further term in the scores, or add a constraint. A constant f meets each."""
    n, how = f.size, rng.integers(12)
    s, (i, j) = rng.normal(size=n), rng.choice(n, (2, 3), replace=False)
    s -= s.mean()
    if how == 0:
        R = rng.normal(size=(pick(rng, [2, n]), n)).round(1)
        return 0.05 * cp.quad_form(f, cp.psd_wrap(R.T @ R + pick(rng, [0.5, 1]) * np.eye(n)))
    if how == 1:
        return 0.3 * pick(rng, [cp.norm1, cp.norm_inf, cp.sum_squares])(f[i] - f[j])
    if how == 2:
        return 0.1 * cp.sum_squares(f - cp.mean(f))
    if how == 3:
        return pick(rng, [1e4, -7.0])
    repeated = f[i] <= f[j]
    constraints += [
        [cp.abs(s @ f) / n <= 0.01],
        [s @ f == 0],
        [f[i] == f[j]],
        [s @ f <= 0, s @ f >= 0],  # no interior
        [repeated, f[i[0]] >= f[j[0]], repeated],
        [cp.norm_inf(f) <= 1.5],
        [cp.sum_largest(f, 3) <= 2, cp.norm1(f) <= n],
        [cp.mean(f) == 0.2],
    ][how - 4]
    return 0


SHAPES = [one_output] * 4 + [regression, nu, several_outputs, several_outputs, tasks, two_spaces]


def primal(shape, seed, X, y, C, **data):
    """Return the same program on any features."""
    rng, constraints = np.random.default_rng([seed, 1]), []
    losses = CONIC_LOSSES if rng.random() < CONIC_SHARE else QUADRATIC_LOSSES
    f, objective = shape(rng, X, y, C, constraints, losses, **data)
    objective += sum(coupling(rng, f, constraints) for _ in range(pick(rng, [0, 1, 1, 2])))
    sense = cp.Maximize(-objective) if rng.random() < 0.15 else cp.Minimize(objective)
    return cp.Problem(sense, constraints)


def points(rng, n, y):
    d = rng.integers(1, 7)
    X = rng.normal(size=(n, d)) + pick(rng, [0.3, 1, 3]) * np.outer(y, rng.normal(size=d))
    if rng.random() < 0.2:
        X *= 10 ** rng.uniform(-2, 3, d)
    if rng.random() < 0.1:
        X += 10 ** rng.uniform(0, 3)
    if rng.random() < 0.1:
        X = X.round()
    if rng.random() < 0.3:
        X[-3:] = X[:3] * pick(rng, [1, 1, 1 + 1e-8])
    return X


def gaussian(X, gamma):
    return np.exp(-gamma * ((X[:, None] - X) ** 2).sum(axis=2))


def eigenfactor(X, matrix):
    """Return features for matrix(X), which are equal on equal rows."""
    distinct, places = np.unique(X, axis=0, return_inverse=True)
    values, vectors = np.linalg.eigh(matrix(distinct))
    kept = values > 1e-15 * values[-1]
    return (vectors[:, kept] * np.sqrt(values[kept]))[places.ravel()]  # NumPy 2.0.0 adds an axis


def kernel_on(rng, X, *, may_be_precomputed):
    """Return a kernel, what it takes for X, and features. None of those comes from svmopt."""
    how, gamma = rng.integers(10), 10 ** rng.uniform(-1.5, 0.7) / (X.var(axis=0).sum() or 1)
    if how < 3:
        return Linear(), X, X
    if how == 3:
        lifted = np.c_[np.sqrt(gamma) * X, np.ones(len(X))].T
        monomials = np.transpose([a * b for a, b in itertools.product(lifted, repeat=2)])
        return Polynomial(degree=2, gamma=gamma, coef0=1), X, monomials
    Phi = eigenfactor(X, partial(gaussian, gamma=gamma))
    if how == 4:
        return RBF(gamma) + 0.25 * Linear(), X, np.c_[Phi, X / 2]
    if how == 5 and may_be_precomputed:
        return Precomputed(), gaussian(X, gamma), Phi
    return RBF(gamma), X, Phi


class Drawn(NamedTuple):
    """A problem, and features for the arguments X and perhaps Z."""

    problem: Problem
    features: dict[str, Any]
    name: str

    def program(self):
        """Return the variant on those features."""
        problem, model = self.problem, self.problem.model
        return model.primal(y=problem.y, C=problem.C, **(model.data | self.features))


def drawn(seed):
    rng = np.random.default_rng(seed)
    n, shape = rng.integers(10, 41), pick(rng, SHAPES)
    y = rng.permutation(np.arange(n) % pick(rng, [2, 2, 3]) == 0) * 2.0 - 1
    kernel, X, Phi = kernel_on(rng, points(rng, n, y), may_be_precomputed=True)
    data = {"t": y + rng.normal(size=n), "groups": rng.permutation(np.arange(n) % 3)}
    features, kernels = {"X": Phi}, {}
    if shape is two_spaces:
        kernels["Z"], data["Z"], features["Z"] = kernel_on(
            rng, points(rng, n, y), may_be_precomputed=False
        )
    C = 10 ** (rng.uniform(-4, 6) if rng.random() < 0.5 else rng.uniform(-1, 2))
    model = Variant(partial(primal, shape, seed), kernels=kernels, **data)
    name = f"{shape.__name__}, {type(kernel).__name__}, C={C:.1e}"
    return Drawn(Problem(X, y, C=C, kernel=kernel, model=model), features, name)
