"""Certificates and audits against exact arithmetic, with one extreme in each problem.

For a long hunt, set HUNT_EXAMPLES to the number of problems for each model.
"""

import math
import os
import warnings
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
import pytest
from flint import fmpq
from hypothesis import Phase, event, given, settings
from hypothesis import strategies as st
from sklearn.base import clone, is_classifier, is_regressor

from svmopt import InputError, NotConvergedWarning, NotSeparableError, audit
from svmopt.estimators import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM
from tests.effort import effort
from tests.exact import ONE, ZERO, exact, gram, optimum, positive

MODELS = {
    "SVC": SVC(),
    "hard SVC": SVC(C=math.inf),
    "NuSVC": NuSVC(nu=0.375),
    "SVR": SVR(epsilon=0.25),
    "NuSVR": NuSVR(nu=0.625),
    "OneClassSVM": OneClassSVM(nu=0.375),
    "squared": LinearSVC(),
    "no intercept": LinearSVC(loss="hinge", fit_intercept=False),
    "l1": LinearSVC("l1", "hinge"),
    "LinearSVR": LinearSVR(),
    "squared LinearSVR": LinearSVR(epsilon=0.25, loss="squared_epsilon_insensitive"),
}
EXAMPLES = int(os.environ.get("HUNT_EXAMPLES", effort(12, long=25)))
TOL, STRETCH = fmpq(1, 10**6), 1 + fmpq(1, 2**46)


class Case(NamedTuple):
    model: object
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray


def extreme_case(model, rng):
    model, n, d = clone(model).set_params(max_iter=60), rng.integers(3, 6), rng.integers(1, 3)
    X, weights = np.round(rng.normal(size=(n, d)), rng.choice([0, 3])), np.ones(n)
    y = np.resize([-1.0, 1.0], n) if is_classifier(model) else np.round(rng.normal(size=n), 2)
    options = {"kernel": rng.choice(["linear", "rbf", "poly"]).item(), "gamma": 0.5}
    options |= {"degree": 2, "coef0": 1, "C": rng.choice([0.125, 1, 64])}
    power = rng.uniform(-20, 20) if rng.random() < 0.6 else rng.uniform(-323, 308)
    size, small, sign = 10**power, 10 ** min(power, 149.0), rng.choice([-1, 1])
    i, j = rng.integers(n), rng.integers(d)
    match rng.integers(8 + 3 * is_regressor(model)):
        case 0:
            X[i, j] = sign * small
        case 1:
            X[i] *= small
        case 2:
            X[:, j] *= small
        case 3:
            X[:, j] += sign * small
        case 4:
            weights[i] = size
        case 5:
            options["C"] = size
        case 6:
            options["gamma"] = size
        case 7:  # all of X, which a kernel's gamma makes up for
            X, options["gamma"] = X * 10 ** min(power / 2, 149.0), 10 ** min(-power, 308.0)
        case 8:
            y *= size / 4
        case _:
            y[i] = sign * size
    own = {name for name, value in model.get_params().items() if value != math.inf}
    return Case(model.set_params(**{k: x for k, x in options.items() if k in own}), X, y, weights)


def kernel_matrix(model, X):
    return gram(X, X, getattr(model, "kernel", "linear"), getattr(model, "gamma", 0))


def root(x):
    """Return √x to 100 digits."""
    return fmpq(math.isqrt(int(x.p * x.q) * 10**200), x.q * 10**100)


def features(model, X):
    """Return what the model's w multiplies: X, or the monomials of (1 + gamma·x·z)²."""
    if getattr(model, "kernel", "linear") == "linear":
        return exact(X)
    columns = [exact(np.ones(len(X))), *(root(exact(model.gamma)) * exact(X).T)]
    pairs = combinations_with_replacement(columns, 2)
    return np.array([a * b * (ONE if a is b else root(2 * ONE)) for a, b in pairs]).T


def costs(case):
    C = getattr(case.model, "C", 1)
    return None if math.isinf(C) else exact(C * case.weights)


def true_optimum(case):
    model, X, y, _ = case
    K, u, ones = kernel_matrix(model, X), costs(case), np.ones(len(y))
    squared = getattr(model, "loss", "").startswith("squared")
    if isinstance(model, OneClassSVM):
        return optimum(K, ones, exact(0 * ones), u, [(ones, exact(model.nu) * u.sum())])
    if is_regressor(model):
        epsilon, t = exact(getattr(model, "epsilon", 0)), exact(y)
        K, y, u, p = np.tile(K, (2, 2)), np.append(ones, -ones), np.tile(u, 2), np.append(-t, t)
        p, total = p + epsilon, u.sum() / 2
    else:
        p, total = exact(-ones * (not hasattr(model, "nu"))), None if u is None else u.sum()
    equalities = [(y, ZERO)] * getattr(model, "fit_intercept", True)
    equalities += [(abs(y), exact(model.nu) * total)] if hasattr(model, "nu") else []
    v = exact(X) if getattr(model, "penalty", "") == "l1" else None
    return optimum(K, y, p, u, equalities, squared, v)


def true_objective(case, t):
    """Return P at the model's own numbers times t, and the part of P that it has a say in."""
    model, X, y, _ = case
    K, u, y = kernel_matrix(model, X), costs(case), exact(y)
    if (w := model._w if hasattr(model, "kernel") else model.coef_) is not None:
        w = t * exact(np.ravel(w))
        scores, penalty = features(model, X) @ w, w @ w / 2
        penalty = abs(w).sum() if getattr(model, "penalty", "") == "l1" else penalty
    else:
        coef = t * exact(np.bincount(model.support_, model.dual_coef_[0], len(y)))
        scores, penalty = K @ coef, coef @ K @ coef / 2
    b = t * exact(np.ravel(model.intercept_)[0])
    f, power = scores + b, 1 + getattr(model, "loss", "").startswith("squared")
    nu = exact(getattr(model, "nu", 0))
    if isinstance(model, OneClassSVM):
        value = penalty + nu * u.sum() * b + u @ positive(-f)
        spread = abs(K.diagonal()[:, None] - K).max()
        return value, min(abs(value), (nu * u.sum()) ** 2 * spread) if spread else abs(value)
    if isinstance(model, NuSVC):  # f was divided by ρ; take the best ρ
        gain = max(nu * u.sum() - u @ positive(1 - y * f), ZERO)
        value = -(gain**2) / (4 * penalty) if penalty else ZERO
        return value, -value
    if u is None:
        value = penalty / min(y * f) ** 2 if min(y * f) > 0 else None
        return value, value
    if is_classifier(model):
        value = penalty + u @ positive(1 - y * f) ** power
        return value, value
    tubes = [ZERO, *abs(y - f)] if nu else [exact(model.epsilon)]
    epsilon = min(tubes, key=lambda tube: nu * u.sum() * tube + u @ positive(abs(y - f) - tube))
    losses, rest = positive(abs(y - f) - epsilon) ** power, penalty + nu * u.sum() * epsilon
    # Without its largest entry, the range of the targets has no outlier.
    ordinary = min(np.ptp(np.delete(y, i)) for i in range(len(y))) + epsilon + 1
    far = losses if power == 2 else 20 * ordinary
    return rest + u @ losses, rest + u @ np.minimum(losses, far)


def assert_true(certificate, case, best, stretches):
    assert certificate.dual <= certificate.primal
    assert certificate.dual == -math.inf or best is None or exact(certificate.dual) <= best
    assert certificate.primal == math.inf or exact(certificate.primal) >= best
    if certificate.ok:
        values = (true_objective(case, t) for t in stretches)
        assert any(value - best <= 2 * TOL * scale for value, scale in values)


def spoil(model, rng):
    name = rng.choice(["intercept_", "coef_" if not hasattr(model, "kernel") else "dual_coef_"])
    name = "_w" if name == "dual_coef_" and model._w is not None else name
    values, size = getattr(model, name), rng.choice([-1, 1]) * 10 ** rng.uniform(-16, 0)
    mask = rng.random(np.shape(values)) < rng.choice([0.5, 1])
    if np.ndim(values):
        setattr(model, name, values + mask * size * (values if rng.random() < 0.7 else 1))


def examine(name, seed):
    """Judge a fit, its audit, and audits of it spoiled; return how many of the four passed."""
    rng = np.random.default_rng(seed)
    model, X, y, weights = case = extreme_case(MODELS[name], rng)
    try:
        with warnings.catch_warnings(action="ignore", category=NotConvergedWarning):
            model.fit(X, y, weights)
    except (InputError, NotSeparableError):
        return None
    best, passes = true_optimum(case), model.certificates_[0].ok
    assert_true(model.certificates_[0], case, best, [ONE])
    for _ in range(3):
        (certificate,) = audit(model, X, y, weights).certificates
        assert_true(certificate, case, best, [1 + (STRETCH - 1) * k / 64 for k in range(65)])
        passes += certificate.ok
        spoil(model, rng)
    return passes


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=EXAMPLES, phases=[Phase.generate])
@given(seed=st.integers(0, 2**32))
def test_bounds_are_true_and_a_pass_is_optimal(name, seed):
    event("passes", str(examine(name, seed)))
