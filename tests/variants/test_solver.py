"""The parts of a variant's solver, each against dense algebra or Clarabel."""

import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

from svmopt import RBF, Linear, Problem, certify, solve
from svmopt.gram import gram_of
from svmopt.gram.mixed import MixedGram, Mixture, long_terms
from svmopt.models import Variant
from svmopt.programs import search
from svmopt.solvers.interior.general import interior_start
from svmopt.solvers.run import Run
from svmopt.solvers.smo import polish, stages
from svmopt.solvers.smo.decomposition import Decomposition
from svmopt.solvers.smo.signed import Signed
from svmopt.solvers.smo.state import State
from svmopt.variants.dual import KernelDual
from svmopt.variants.elimination import disjoint
from svmopt.variants.explicit import explicit_features
from svmopt.variants.fast import Fast
from svmopt.variants.spaces import spaces_of
from tests.variants import listed

TIGHT = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], 1e-11)


def posed(primal, rows, kernel):
    X, y, data = listed.data(primal, rows)
    model = Variant(primal, targets=listed.TARGETS.get(primal, "signs"), **data)
    return Problem(X, y, kernel=kernel, model=model)


def dual_of(problem):
    return KernelDual(Fast(problem, spaces_of(problem)).qp)


def test_a_mixed_gram_matrix_is_that_of_its_combinations():
    rng = np.random.default_rng(0)
    X, root = rng.normal(size=(20, 3)), rng.normal(size=(2, 2))
    B, K = root @ root.T, RBF(0.5)(X, X)
    M, F, uses = (
        sparse.random_array(s, density=0.05, rng=rng).tocsr() for s in [(70, 40), (70, 90), (70, 2)]
    )
    long = sparse.csr_array(rng.normal(size=(2, 40)))
    mixture = Mixture(gram_of(RBF(0.5), X, np.arange(20)), B, M)
    gram = MixedGram([mixture], F, *long_terms(mixture, uses, long))
    whole = (M + uses @ long).toarray()
    H = whole @ np.kron(B, K) @ whole.T + (F @ F.T).toarray()
    rows, columns, coef = rng.permutation(70)[:50], rng.permutation(70)[:30], rng.normal(size=30)
    np.testing.assert_allclose(gram.block(rows, columns), H[np.ix_(rows, columns)], atol=1e-12)
    np.testing.assert_allclose(
        gram.product(rows, columns, coef), H[rows][:, columns] @ coef, atol=1e-12
    )


def test_disjoint_columns_are_those_of_the_greedy_choice():
    A, taken, expected = (
        sparse.random_array((60, 40), density=0.05, rng=0).toarray() != 0,
        False,
        [],
    )
    for column in A.T:
        expected.append(column.any() and not (column & taken).any())
        taken = taken | (column & expected[-1])
    assert disjoint(sparse.csr_array(A)).tolist() == expected


@pytest.mark.parametrize("primal", [listed.soft_margin, listed.twin])
def test_a_variant_of_the_standard_form_gets_one_multiplier_a_row_and_one_group(primal):
    general = dual_of(posed(primal, 30, RBF(0.1))).general
    assert (general.gram.n - 1, general.signed.groups - 1, len(general.e)) == (30, 1, 0)


def test_a_squared_hinge_becomes_a_ridge():
    def squared(X, y, C):
        w, b = listed.plane(X)
        loss = cp.sum_squares(cp.pos(1 - cp.multiply(y, X @ w + b)))
        return listed.least(cp.sum_squares(w) / 2 + C * loss)

    X, y, _ = listed.data(listed.soft_margin, 30)
    general = dual_of(Problem(X, y, C=4, kernel=RBF(0.1), model=Variant(squared))).general
    np.testing.assert_allclose(general.signed.ridge[:-1], np.full(30, 1 / 8))


def random_state(rows, groups, ridge, features=3):
    """Return a state at β = 0, and its curvature."""
    rng = np.random.default_rng(1)
    X, targets, every = rng.normal(size=(rows, features)), rng.normal(size=rows), np.arange(rows)
    upper, group = np.where(ridge > 0, np.inf, 0.7), every % groups
    signed = Signed(
        gram_of(RBF(0.5), X, every), every, targets, -upper, upper, ridge, group, groups
    )
    return State(signed, np.zeros(rows)), RBF(0.5)(X, X) + np.diag(ridge)


def best_with_the_same_bounds_met(state, K):
    beta, signed = cp.Variable(len(K)), state.signed
    held = np.setdiff1d(np.arange(len(K)), state.free)
    sums = [cp.sum(beta[signed.group == g]) == 0 for g in range(signed.groups)]
    gain = signed.targets @ beta - cp.quad_form(beta, cp.psd_wrap(K)) / 2
    return cp.Problem(cp.Maximize(gain), [beta[held] == state.beta[held], *sums]).solve(
        "CLARABEL", **TIGHT
    )


def test_a_polish_with_many_groups_ends_at_the_best_point_of_its_face():
    state, K = random_state(60, 15, np.zeros(60))
    polish.polish(state, Run(1e-9))
    assert len(state.free) < 50
    assert abs(np.bincount(state.signed.group, state.beta)).max() < 1e-12
    assert state.dual == pytest.approx(best_with_the_same_bounds_met(state, K), rel=1e-9)


@pytest.mark.parametrize("groups", [1, 3, 60])
@pytest.mark.parametrize("squares", [0, 380])
def test_conjugate_gradients_reach_the_optimum_from_far_off(groups, squares):
    state, K = random_state(420, groups, np.where(np.arange(420) < squares, 0.5, 0), features=8)
    decomposition = Decomposition(state, Run(1e-9))
    assert all(decomposition.polish(1e-4, patient=True) for _ in range(3))
    signed, beta = state.signed, cp.Variable(420)
    assert ((signed.lower <= state.beta) & (state.beta <= signed.upper)).all()
    assert abs(np.bincount(signed.group, state.beta)).max() < 1e-12
    sums = [cp.sum(beta[signed.group == g]) == 0 for g in range(groups)]
    gain = signed.targets @ beta - cp.quad_form(beta, cp.psd_wrap(K)) / 2
    best = cp.Problem(cp.Maximize(gain), [cp.abs(beta[squares:]) <= 0.7, *sums])
    assert state.dual == pytest.approx(best.solve("CLARABEL", **TIGHT), rel=1e-9)
    np.testing.assert_allclose(state.beta, beta.value, atol=1e-4)


@pytest.mark.parametrize("primal", listed.QUADRATIC)
def test_a_large_free_set_of_any_variant_gets_conjugate_gradients(primal, monkeypatch):
    calls, conjugate = [], Decomposition.polish
    monkeypatch.setattr(
        Decomposition, "polish", lambda *a, **k: calls.append(a) or conjugate(*a, **k)
    )
    monkeypatch.setattr(stages, "_LARGE", 10)
    monkeypatch.setattr(stages, "_SMALL", 0)
    monkeypatch.setattr(stages, "_CHURN", np.inf)
    assert certify(solve(posed(primal, 150, RBF(0.1)), "smo")).ok
    assert calls


@pytest.mark.parametrize("primal", listed.QUADRATIC)
def test_the_interior_point_alone_reaches_the_optimum(primal):
    problem = posed(primal, 60, Linear())
    dual = dual_of(problem)
    general, Psi = dual.general, explicit_features(dual)
    beta = interior_start(general, Psi, Run(1e-9)).beta
    squares = np.sum((beta @ Psi) ** 2) + general.signed.ridge @ beta**2
    optimum, _ = listed.reference(primal, problem.X, problem.y, 1, problem.model.data, False)
    assert general.constant + general.signed.targets @ beta - squares / 2 == pytest.approx(
        optimum, rel=1e-6
    )


@pytest.mark.parametrize("primal", [listed.crammer_singer, listed.universum, listed.fair])
def test_many_rows_are_certified_by_smo_alone_with_no_square_matrix(primal):
    problem = posed(primal, 4000, RBF(0.1))
    tracemalloc.start()
    solution = solve(problem, tol=1e-6, cache_size=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (solution.status, solution.route) == ("converged", ("SMO",))
    assert peak < 8 * 4000**2 / 2


def test_a_tall_conic_variant_is_certified_from_one_solve(monkeypatch):
    monkeypatch.setattr(search, "solved", lambda *_, **__: pytest.fail("a second solve"))
    problem = posed(listed.distance_weighted, 2000, Linear())
    solution = solve(problem, tol=1e-6)
    assert solution.status == "converged"
    program = listed.distance_weighted(problem.X, problem.y, 1)
    assert solution.objective == pytest.approx(program.solve("CLARABEL"), rel=1e-6)
