"""The table of kernels, and their sums, products and powers."""

import math
import pickle

import mpmath
import numpy as np
import pytest
from scipy import sparse

from svmopt import (
    RBF,
    InputError,
    Linear,
    Polynomial,
    Precomputed,
    Problem,
    Sigmoid,
    Solution,
    certify,
    solve,
)
from svmopt.estimators import SVC
from svmopt.gram import gram_of, self_similarity, tiled_gram
from svmopt.kernels import KERNELS, Combination, kernel_named, name_of, parameters_of

RNG = np.random.default_rng(0)
X, NEW, COEF = RNG.normal(size=(12, 5)), RNG.normal(size=(7, 5)), RNG.normal(size=12)
ROWS = np.arange(12)


class Subclass(RBF):
    pass


def dot(A, B):
    return A @ B.T


def test_names_and_kernels_correspond():
    assert all(name_of(kernel_named(name, gamma=2, degree=4)) == name for name in KERNELS)
    assert kernel_named("poly", gamma=2, degree=4, coef0=1) == Polynomial(4, 2, 1)
    assert parameters_of("sigmoid") == ("gamma", "coef0")
    assert {name_of(k) for k in (Subclass(1), 2 * RBF(1), dot)} == {None}
    with pytest.raises(InputError, match="one of linear"):
        kernel_named("gauss")


def test_a_combination_is_a_value_that_prints_as_its_formula():
    k = (RBF(1) + np.float32(0.5) * Linear() + 1) * dot
    assert repr(k) == "(RBF(gamma=1) + 0.5 * Linear() + 1.0) * dot"
    same = (sum([np.int64(1), RBF(1), Linear() / 2])) * dot
    assert len({k, same, pickle.loads(pickle.dumps(k))}) == 1
    assert k != 2 * k
    assert sum([RBF(1)]) == 1 * RBF(1) == RBF(1)


def test_a_power_is_the_repeated_product():
    k = RBF(1) + Linear()
    assert k**3 == k ** np.int64(3) == k * k * k == pickle.loads(pickle.dumps(k**3))
    assert k**1 == k
    assert repr(2 * k**3 * dot) == "2.0 * (RBF(gamma=1) + Linear()) ** 3 * dot"
    assert (k**3)(X, NEW) == pytest.approx(k(X, NEW) ** 3)


@pytest.mark.parametrize("exponent", [0, -1, 0.5, 1001, math.nan, math.inf, "2", RBF(1)])
def test_an_exponent_must_be_whole_and_positive(exponent):
    with pytest.raises(InputError, match="exponent must be a whole number from 1 to 1000"):
        RBF(1) ** exponent


def test_the_square_of_a_gaussian_trains_as_the_gaussian_of_twice_the_gamma():
    square, same = (solve(Problem(X, COEF > 0, kernel=k)) for k in (RBF(0.1) ** 2, RBF(0.2)))
    assert certify(Solution(square.problem, alpha=same.alpha, b=same.b)).ok
    assert square.decision_function(NEW) == pytest.approx(same.decision_function(NEW))
    square, same = (SVC(kernel=k).fit(X, ROWS % 3) for k in (RBF(0.1) ** 2, RBF(0.2)))
    assert square.decision_function(NEW) == pytest.approx(same.decision_function(NEW), abs=1e-6)


def test_only_kernels_that_are_valid_by_a_theorem_go_into_stacks():
    assert tiled_gram(RBF(1) + 2 * Linear() ** 2, X)
    assert not any(tiled_gram(RBF(1) + k, X) for k in (Sigmoid(1), Polynomial(2, 1, -1), dot))


def test_a_product_is_not_taken_as_definite_if_a_row_has_no_features():
    zeroed = X * (ROWS > 0)[:, None]
    assert gram_of(RBF(1) * Linear(), X, ROWS).independent
    assert not gram_of(RBF(1) * Linear(), zeroed, ROWS).independent
    assert gram_of(RBF(1) * (Linear() + 1), zeroed, ROWS).independent


@pytest.mark.parametrize(
    "spoil",
    [
        lambda k: -1 * k,
        lambda k: k * math.nan,
        lambda k: k + math.inf,
        lambda k: k / 0,
        lambda k: k / k,
        lambda k: 1 / k,
        lambda k: k - k,
        lambda k: np.float64(1) - k,
        lambda k: -k,
        lambda k: k + Precomputed(),
        lambda k: 2 * Precomputed(),
        lambda k: k + Linear,
        lambda k: np.ones(2) * k,
        lambda k: (1e200 * k * 1e200)(X, X),
        lambda k: gram_of(k + Linear() * Linear(), X * 1e100, ROWS),
        lambda k: solve(Problem(X, COEF > 0, kernel=Linear() ** 3)).decision_function(X * 1e149),
        lambda k: gram_of(dot * (1e10 * Linear()), X, ROWS).predict(X * 1e149, ROWS, COEF),
        lambda k: 2**k,
        lambda k: Precomputed() ** 1,
        lambda k: (k**1000) ** 1000,
        lambda k: self_similarity(Precomputed(), X),
    ],
)
def test_what_is_no_kernel_is_refused(spoil):
    with pytest.raises(InputError):
        spoil(RBF(1))


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    ("kernel", "valid", "independent"),
    [
        (Linear(), True, False),
        (RBF(1), True, True),
        (Polynomial(2, 1, -1), False, False),
        (RBF(1) + Linear() / 2, True, True),
        (RBF(1) * (Polynomial(2) + 1), True, True),
        (0 * RBF(1) + Linear(), True, False),
        (RBF(1) + Polynomial(2, 1, -1), False, False),
        (RBF(1) * Sigmoid(0.1), False, False),
        ((RBF(1) + RBF(0.1) * (Linear() + 2) ** 2) ** 2 / 100, True, True),
        ((dot + RBF(1)) ** 2, False, False),
        (2 * Subclass(1), False, False),
        (dot + RBF(1), False, False),
    ],
)
def test_every_gram_has_the_kernels_values(kernel, valid, independent, layout):
    gram, K = gram_of(kernel, layout(X), ROWS, centred=False), kernel(X, X)
    assert (gram.valid, gram.independent, gram.in_memory) == (valid, independent, True)
    assert gram.linear is (gram if kernel == Linear() else None)
    assert gram.block(ROWS[:5], ROWS) == pytest.approx(K[:5])
    assert gram.product(ROWS, ROWS, COEF) == pytest.approx(K @ COEF)
    assert gram.product(ROWS, ROWS[:0], COEF[:0]) == pytest.approx(np.zeros(12))
    assert gram.product_and_error(ROWS, ROWS, COEF)[0] == pytest.approx(K @ COEF)
    rough = np.empty((12, 12), np.float32)
    gram.fill_roughly(ROWS, ROWS, rough)
    assert abs(rough - K).max() <= 4 * gram.roughness
    assert gram.rough_product(ROWS, ROWS, COEF) == pytest.approx(K @ COEF, rel=1e-4, abs=1e-5)
    assert gram.values(layout(NEW), ROWS) == pytest.approx(kernel(X, NEW))
    assert gram.predict(layout(NEW), ROWS, COEF) == pytest.approx(kernel(NEW, X) @ COEF)
    assert self_similarity(kernel, layout(NEW)) == pytest.approx(kernel(NEW, NEW).diagonal())


precise = np.vectorize(mpmath.mpf, otypes=[object])


def true_values(k, Z):
    if isinstance(k, float):
        return mpmath.mpf(k)
    if isinstance(k, Combination):
        return (sum if k.operation == "+" else math.prod)(true_values(p, Z) for p in k.parts)
    if isinstance(k, RBF):
        return np.vectorize(mpmath.exp)(((Z[:, None] - Z) ** 2).sum(axis=2) * -k.gamma)
    K = Z @ Z.T
    if isinstance(k, Sigmoid):
        return np.vectorize(mpmath.tanh)(K * k.gamma + k.coef0)
    return K if k == Linear() else (K * k.gamma + k.coef0) ** k.degree


@pytest.mark.parametrize(
    "kernel",
    [
        Linear(),
        RBF(1),
        Polynomial(3, 0.3, 0.1),
        RBF(0.3) + 0.1 * Linear() + 1 / 3,
        RBF(2) * Polynomial(3, 0.3, 1) / 7,
        1e200 * Linear() * (Linear() + RBF(30)),
        (RBF(0.3) + RBF(40)) ** 7 * 1e250,
        RBF(1e250) + Polynomial(2, 1e-250, 1),
        Sigmoid(0.3, -0.5),
        Sigmoid(1, -5e12),  # this and the next cancel on X + 1e6
        (Polynomial(1, 1, -5e12) + Sigmoid(-1e300)) ** 3,
    ],
    ids=repr,
)
@pytest.mark.parametrize(
    "data", [X, X + 1e6, X * 1e-160, X * np.logspace(-9, 9, 5), X * np.logspace(-9, 9, 12)[:, None]]
)
@pytest.mark.parametrize("width", [5, 10_000])
def test_the_allowances_cover_rounding_and_underflow(kernel, data, width):
    stored = sparse.hstack([sparse.csr_array(data), sparse.csr_array((12, width - 5))], "csr")
    gram = gram_of(kernel, stored, ROWS, centred=False)
    with mpmath.workdps(50):
        K = true_values(kernel, precise(data))
        assert (abs(K.diagonal() - precise(gram.diagonal)) <= precise(gram.diagonal_error)).all()
        for coef, true in [(COEF, K @ precise(COEF)), *zip(np.eye(12), K, strict=True)]:
            sums, errors = precise(gram.product_and_error(ROWS, ROWS, coef))
            assert (abs(true - sums) <= errors).all()


def test_the_allowance_of_a_combination_is_small_and_sparse_data_stays_sparse():
    wide = sparse.random_array((12, 10**6), density=1e-5, rng=0, format="csr")
    gram = gram_of(RBF(0.1) + Linear(), wide, ROWS)
    assert gram.product_work(1, 1) < 200
    assert gram.product_and_error(ROWS, ROWS, COEF)[1].max() < 1e-12
