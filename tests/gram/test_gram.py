"""The fast kernel blocks, against scikit-learn and against 50-digit arithmetic."""

import os
import subprocess
import sys
from decimal import Decimal, localcontext

import mpmath
import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels

from svmopt import RBF, Polynomial, Sigmoid
from svmopt.base.arrays import EPSILON, SINGLE_EPSILON
from svmopt.gram import gram_of

KERNELS = {"rbf": RBF(0.3), "poly": Polynomial(3, 0.3, 0.5), "sigmoid": Sigmoid(0.3, 0.5)}


def points(n, d, density, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, d)) * (rng.random((n, d)) < density)


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("density", [0.05, 1])
@pytest.mark.parametrize("layout", [np.asfortranarray, sparse.csr_array])
def test_blocks_products_and_predictions_match_scikit_learn(name, density, layout):
    X, new, kernel = points(900, 21, density), points(70, 21, 0.5, seed=1), KERNELS[name]
    K = pairwise_kernels(np.vstack([X, new]), X, name, **vars(kernel))
    rows, columns, coef = np.arange(900), np.arange(899, 0, -1), points(1, 899, 1)[0]
    gram = gram_of(kernel, layout(X), rows)
    np.testing.assert_allclose(kernel(layout(X), X), K[:900], atol=1e-11)
    np.testing.assert_allclose(gram.diagonal, K.diagonal(), atol=1e-11)
    np.testing.assert_allclose(gram.block(rows, columns), K[:900, columns], atol=1e-11)
    np.testing.assert_allclose(
        gram.product(rows, columns, coef), K[:900, columns] @ coef, atol=1e-9
    )
    np.testing.assert_allclose(
        gram.predict(layout(new), columns, coef), K[900:, columns] @ coef, atol=1e-9
    )


def test_the_vector_exponential_is_right_to_the_last_place():
    x = np.append(0, np.round(np.geomspace(1e-6, 26.5, 5000) * 2**20) / 2**20)  # x² is exact
    gram = gram_of(RBF(1), np.append(x, 1e3)[:, None], np.arange(len(x)))
    values = gram.block(np.array([0]), np.arange(len(x) + 1))[0]
    np.testing.assert_allclose(values[:-1], np.exp(-x * x), rtol=2 * EPSILON)
    assert values[-1] == 0


def test_the_vector_tanh_keeps_its_digits_from_tiny_arguments_to_huge_ones():
    sizes = np.append(np.geomspace(1e-300, 1e140, 200), np.geomspace(1e-3, 20, 2000))
    x = np.concatenate([[1, 0], sizes, -sizes])
    rows = np.arange(len(x))
    values = gram_of(Sigmoid(1), x[:, None], rows).block(rows[:1], rows)[0]
    with mpmath.workdps(30):
        pairs = zip(values, map(mpmath.tanh, x), strict=True)
        assert all(abs(value - true) <= 3.5 * EPSILON * abs(true) for value, true in pairs)
    x = x[(abs(x) > 1e-30) & (abs(x) < 1e6)]
    rows, rough = np.arange(len(x)), np.empty((1, len(x)), np.float32)
    gram_of(Sigmoid(1), x[:, None], rows).fill_roughly(rows[:1], rows, rough)
    np.testing.assert_allclose(rough[0], np.tanh(x), rtol=4 * SINGLE_EPSILON)


def test_a_saturated_sigmoid_has_a_small_allowance():
    X, rows = 1e4 + points(40, 30, 1), np.arange(40)
    assert gram_of(Sigmoid(1), X, rows).block_and_error(rows, rows)[1].max() < 10 * EPSILON


@pytest.mark.parametrize("kernel", [RBF(0.02), RBF(3), Polynomial(4, 0.3, 1)])
@pytest.mark.parametrize(("density", "shift"), [(0.2, 0), (1, 0), (1, 1e4)])
def test_the_allowance_covers_the_true_rounding_error(kernel, density, shift):
    X, rows, coef = points(40, 30, density) + shift, np.arange(40), points(1, 40, 1)[0]
    sums, errors = gram_of(kernel, X, rows).product_and_error(rows, rows, coef)
    precise = np.vectorize(Decimal, otypes=[object])
    with localcontext(prec=50):
        Z, gamma = precise(X), Decimal(kernel.gamma)
        if isinstance(kernel, RBF):
            K = np.exp(-gamma * ((Z[:, None] - Z) ** 2).sum(axis=2))
        else:
            K = (gamma * (Z @ Z.T) + 1) ** 4
        assert (abs(K @ precise(coef) - precise(sums)) <= precise(errors)).all()


def test_the_allowance_covers_an_inner_product_that_cancels_to_nothing():
    X, rows = np.array([[1, 2.0**-60, -1], [1, 1, 1]]), np.arange(2)
    gram = gram_of(Polynomial(2), X, rows)
    value, error = gram.product_and_error(rows[:1], rows[1:], np.ones(1))
    assert abs(value - 2.0**-120) <= error < 1e-25


def test_the_allowance_covers_a_sparse_distance_that_cancels():
    X, rows = sparse.csr_array(1e10 * points(40, 5000, 0.01)), np.arange(40)
    values, errors = gram_of(RBF(1), X, rows).product_and_error(rows, rows, np.ones(40))
    assert (abs(values - 1) <= errors).all()


def test_one_long_row_does_not_make_wide_sparse_data_dense():
    X = sparse.random_array((300, 10_000), density=0.002, rng=0, format="csr")
    X.data[0] = 40
    assert gram_of(RBF(0.1), X, np.arange(300)).product_work(1, 1) < 100


OTHER_PROCESSOR = """
import sys, numpy as np
from svmopt import RBF
from svmopt.gram import gram_of, lanes
lanes._WIDTHS.update({32: 32, 64: 16} if lanes._AVX512 else {32: 128, 64: 64})
given, rows = np.load(sys.argv[1]), np.arange(150)
grams = [gram_of(RBF(0.3), X, rows) for X in given["X"]]
np.savez(
    sys.argv[2],
    block=[gram.block(rows, rows) for gram in grams],
    product=[gram.product(rows, rows, given["coef"]) for gram in grams],
    rough=[gram.rough_product(rows, rows, given["coef"]) for gram in grams],
)
"""


def test_the_lane_widths_of_other_processors_give_the_same_values(tmp_path):
    Xs, coef = [points(150, 21, density) for density in (0.05, 1)], points(1, 150, 1)[0]
    given, found = tmp_path / "given.npz", tmp_path / "found.npz"
    np.savez(given, X=Xs, coef=coef)
    subprocess.run(
        [sys.executable, "-c", OTHER_PROCESSOR, given, found],
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        check=True,
    )
    K = np.array([pairwise_kernels(X, metric="rbf", gamma=0.3) for X in Xs])
    with np.load(found) as values:
        np.testing.assert_allclose(values["block"], K, atol=1e-13)
        np.testing.assert_allclose(values["product"], K @ coef, atol=1e-12)
        np.testing.assert_allclose(values["rough"], K @ coef, atol=1e-4)
