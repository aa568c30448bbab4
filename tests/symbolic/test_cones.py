"""Semidefinite programs, atoms of two arguments, and matrices that are reshaped."""

import cvxpy as cp
import numpy as np
import pytest

from svmopt import InputError
from svmopt.symbolic import dualize
from tests.symbolic.test_from_cvxpy import assert_no_gap, optimum, stated

RNG = np.random.default_rng(0)
A, B, X = RNG.normal(size=(3, 3)), RNG.normal(size=(3, 2)), RNG.normal(size=(8, 6))
S, Y, P = A @ A.T + np.eye(3), np.resize([1.0, -1.0], 8), np.array([0.2, 0.3, 0.6])

# Each takes a square matrix M and a vector x, and gives an objective and constraints.
SQUARE = {
    "cone": lambda M, x: (cp.sum_squares(M - A), [M >> S / 9]),
    "eigenvalue": lambda M, x: (cp.trace(S @ M), [M >> 0, cp.trace(M) == 1]),
    "cut": lambda M, x: (cp.trace(S @ M), [M >> 0, cp.diag(M) == 1]),
    "sparse inverse": lambda M, x: (cp.trace(S @ M) - 2 * cp.log_det(M) + cp.sum(cp.abs(M)), []),
    "volume": lambda M, x: (cp.sum_squares(M + A), [cp.log_det(M) >= 1]),
    "fraction": lambda M, x: (3 * cp.matrix_frac(x - P, M) + cp.sum_squares(M - A) + cp.sum(x), []),
    "bounded fraction": lambda M, x: (cp.sum_squares(M - A), [cp.matrix_frac(B, M) <= 1]),
    "metric": lambda M, x: (
        cp.trace(M)
        + cp.sum(
            cp.pos(1 - cp.multiply(Y, cp.sum(cp.multiply((X[:, :3] - X[:, 3:]) @ M, X[:, :3]), 1)))
        ),
        [M >> 0],
    ),
    "blocks": lambda M, x: (
        cp.norm(M, "fro") + x[0],
        [cp.bmat([[M, B], [B.T, x[0] * np.eye(2)]]) >> 0],
    ),
}
# Each takes two vectors.
JOINT = {
    "over a variable": lambda x, z: 2 * cp.quad_over_lin(x - 3, z[0] + 1),
    "over a concave one": lambda x, z: cp.quad_over_lin(cp.pos(3 - x), cp.min(z) + 1),
    "kl_div": lambda x, z: 2 * cp.sum(cp.kl_div(x + 3, z)),
    "kl_div to data": lambda x, z: P @ cp.kl_div(x + 3, 1 - cp.Constant(P)),
    "kl_div from data": lambda x, z: cp.sum(cp.kl_div(P, z + 3)),
    "rel_entr": lambda x, z: 2 * cp.sum(cp.rel_entr(x + 3, z[0])),
    "rel_entr to data": lambda x, z: 2 * cp.sum(cp.rel_entr(x + 3, P)),
    "matrix_frac of data": lambda x, z: 2 * cp.matrix_frac(x - 3, cp.Constant(S)),
    "matrix_frac of columns": lambda x, z: cp.matrix_frac(cp.vstack([x, z]).T - B, cp.Constant(S)),
}


@pytest.mark.parametrize("kind", [None, "symmetric", "PSD"])
@pytest.mark.parametrize("name", SQUARE)
def test_a_semidefinite_program_has_no_gap(name, kind):
    M = cp.Variable((3, 3), "M", **({kind: True} if kind else {}))
    objective, constraints = SQUARE[name](M, cp.Variable(3, "x"))
    assert assert_no_gap(cp.Problem(cp.Minimize(objective), constraints)).semidefinite


@pytest.mark.parametrize("in_constraint", [False, True])
@pytest.mark.parametrize("name", JOINT)
def test_an_atom_of_two_arguments_has_no_gap(name, in_constraint):
    x, z = cp.Variable(3, "x"), cp.Variable(3, "z")
    term, rest = JOINT[name](x, z), cp.sum_squares(x) + cp.sum_squares(z)
    objective, constraints = (rest, [term <= 1]) if in_constraint else (rest + term, [])
    assert_no_gap(cp.Problem(cp.Minimize(objective), constraints))


@pytest.mark.parametrize("order", "FC")
@pytest.mark.parametrize(
    ("given", "shape"),
    [((2, 6), 12), ((12,), (2, 6)), ((2, 6), (3, 4)), ((2, 6), (1, 12)), ((2, 6), (6, 2))],
)
def test_a_reshaped_matrix_has_no_gap(given, shape, order):
    W, rng = cp.Variable(given, "W"), np.random.default_rng(1)
    V = cp.reshape(cp.abs(W - rng.normal(size=given)), shape, order)
    objective = cp.sum_squares(W) + cp.sum(cp.multiply(rng.uniform(size=shape), V))
    assert_no_gap(cp.Problem(cp.Minimize(objective)))


def test_data_that_was_taken_to_be_symmetric_must_stay_so():
    K, M = cp.Parameter((3, 3), "K", symmetric=True), cp.Variable((3, 3), "M", PSD=True)
    dual = dualize(cp.Problem(cp.Minimize(cp.trace(K @ M)), [cp.trace(M) == 1]))
    assert optimum(dual.to_cvxpy(K=S)) == pytest.approx(np.linalg.eigvalsh(S)[0], rel=1e-6)
    with pytest.raises(InputError, match="takes K to be symmetric"):
        dual.to_cvxpy(K=A)


def test_the_sparse_inverse_covariance_has_its_published_dual():
    K, M = cp.Parameter((3, 3), "S", PSD=True), cp.Variable((3, 3), "M", PSD=True)
    objective = cp.trace(K @ M) - cp.log_det(M) + cp.sum(cp.abs(M))
    assert stated(dualize(cp.Problem(cp.Minimize(objective)))) == (
        "log det(S + Λ) + n; −1 ≤ Λ ≤ 1; S + Λ ⪰ 0"
    )


def test_the_matrix_machine_bounds_a_spectral_norm_for_any_rows():
    def machine(rows, labels, shape):
        X, y = cp.Parameter(rows.shape, "X", rows), cp.Parameter(len(labels), "y", labels)
        W = cp.Variable(shape, "W")
        loss = cp.sum(cp.pos(1 - cp.multiply(y, X @ cp.vec(W, order="F"))))
        return cp.Problem(cp.Minimize(cp.normNuc(W) + loss))

    dual = dualize(machine(X, Y, (2, 3)))
    assert stated(dual) == "𝟏ᵀα; ‖mat(Xᵀ diag(y) α)‖_op ≤ 1; 0 ≤ α ≤ 1"
    fewer = optimum(machine(X[:5], Y[:5], (2, 3)))
    assert optimum(dual.to_cvxpy(X=X[:5], y=Y[:5])) == pytest.approx(fewer, rel=1e-6)
    with pytest.raises(InputError, match="reshape"):
        dual.to_cvxpy(X=X[:, :4])


def test_multiple_kernels_on_the_simplex_give_the_greatest_of_their_forms():
    U, V, y = (
        cp.Parameter((8, 2), "U", X[:, :2]),
        cp.Parameter((8, 4), "V", X[:, 2:]),
        cp.Parameter(8, "y", Y),
    )
    u, v, d = cp.Variable(2, "u"), cp.Variable(4, "v"), cp.Variable(2, "d", nonneg=True)
    penalty = (cp.quad_over_lin(u, d[0]) + cp.quad_over_lin(v, d[1])) / 2
    loss = cp.sum(cp.pos(1 - cp.multiply(y, U @ u + V @ v)))
    dual = assert_no_gap(cp.Problem(cp.Minimize(penalty + loss), [cp.sum(d) == 1]))
    assert stated(dual) == "𝟏ᵀα − ½ max(‖Uᵀ diag(y) α‖², ‖Vᵀ diag(y) α‖²); 0 ≤ α ≤ 1"


def test_the_multiplier_of_a_matrix_that_is_inverted_is_eliminated():
    M = cp.Variable((3, 3), "M", PSD=True)
    objective = cp.matrix_frac(cp.Parameter(3, "p", P), M) + cp.trace(M)
    dual = assert_no_gap(cp.Problem(cp.Minimize(objective)))
    assert stated(dual) == "pᵀα; I − (1/4) ααᵀ ⪰ 0"
    assert optimum(dual.to_cvxpy()) == pytest.approx(2 * np.linalg.norm(P), rel=1e-6)
