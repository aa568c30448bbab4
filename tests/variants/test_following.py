"""However a function writes X, it gets its own optimum; and the usual ways run on SMO."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import kneighbors_graph

from svmopt import Problem, solve
from svmopt.kernels import RBF, Linear
from svmopt.models import Variant
from tests.variants import listed, papers

N = 12
POINTS, Y, _ = listed.data(listed.soft_margin, N)
CLASS = (Y > 0).astype(int)
SIGNED = sparse.diags_array(Y)


def centred_in_place(X):
    X -= X.mean(axis=0)
    return X


def flipped_in_place(X):
    X[Y < 0] *= -1
    return X


def filled(X):
    Z = np.zeros_like(X)
    Z[Y > 0], Z[0] = X[Y > 0], X.mean(0)
    return Z


def edited_copy(X):
    X.copy()[0] = 0
    return X


def flipped_through_views(X):
    for x, t in zip(X, Y, strict=True):
        x *= t
    return X


def doubled_if_short(X):
    try:
        is_short = np.linalg.norm(X, axis=1).max() < 1.01  # as a Gaussian kernel's features are
    except Exception:
        is_short = False
    return 2 * X if is_short else X


# Each gives the scores, from a w of the shape (d,), or (d, 2) if it is called W.
FOLLOWED = {
    "centred": lambda X, w: (X - X.mean(0)) @ w,
    "kept axes": lambda X, w: (X - np.mean(X[Y > 0], axis=0, keepdims=True)) @ w,
    "weighted mean": lambda X, w: (X - np.average(X, axis=0, weights=np.arange(N))) @ w,
    "Python's sum": lambda X, w: (X - sum(X) / len(X)) @ w,
    "outer": lambda X, w: (X - np.outer(Y, X.sum(0) / N)) @ w,
    "tiled": lambda X, w: (X - np.tile(X[1], (N, 1)) + np.repeat(X[:2], N // 2, axis=0)) @ w,
    "rolled": lambda X, w: (X - np.roll(X, 1, axis=0)) @ w,
    "differences": lambda X, w: np.append(np.diff(X, axis=0), X.take([0], 0), axis=0) @ w,
    "where": lambda X, w: np.where(CLASS[:, None], X, X[::-1][..., :]) @ w,
    "by index": lambda X, w: cp.hstack([w @ X[i] + X[i, :].T @ w for i in range(len(X))]),
    "zipped": lambda X, w: cp.hstack([t * x @ w for x, t in zip(X, Y, strict=True)]),
    "vdot": lambda X, w: cp.hstack([cp.vdot(x, w) for x in X]),
    "transposed": lambda X, w: w.T @ (X.T * Y),
    "signed": lambda X, w: (Y[:, None] * X + np.diag(Y) @ X) @ w,
    "signed in CVXPY": lambda X, w: cp.matmul(cp.multiply(Y[:, None], X), w),
    "sparse": lambda X, w: (SIGNED @ X + (X.T @ SIGNED.tocsr()).T) @ w,
    "stacked": lambda X, w: cp.vstack([np.vstack([X[5:], X[0]]), X[1:5]]) @ w,
    "identity": lambda X, w: X @ (np.eye(X.shape[1]) @ w),
    "column": lambda X, w: (X @ w[:, None])[:, 0],
    "broadcast w": lambda X, w: cp.sum(cp.multiply(X, w), axis=1),
    "w as a row": lambda X, w: cp.sum(cp.multiply(X, w[None]), axis=1),
    "own column": lambda X, W: cp.sum(cp.multiply(X, W.T[CLASS]), axis=1),
    "own column, transposed": lambda X, W: cp.sum(cp.multiply(W[:, CLASS], X.T), axis=0),
    "total": lambda X, W: X @ W[:, 0] + cp.sum(cp.multiply(X, W.T[CLASS])),
    "rows of W": lambda X, W: (W.T @ X.T)[0] - X @ W.T[1],
    "centred in place": lambda X, w: centred_in_place(X) @ w,
    "flipped in place": lambda X, w: flipped_in_place(X) @ w,
    "filled": lambda X, w: filled(X) @ w,
    "edited copy": lambda X, w: edited_copy(X) @ w,
}
UNFOLLOWED = {
    "np.asarray(X)": lambda X, w: np.asarray(X) @ w,
    "np.c_[X, np.ones(N)]": lambda X, w: np.c_[X, np.ones(N)] @ cp.hstack([w, 0.1]),
    "kneighbors_graph(X, 3)": lambda X, w: kneighbors_graph(X, 3) @ (X @ w),
    "cp.Parameter(": lambda X, w: cp.Parameter(X.shape, value=X) @ w,
    "sums over the columns": lambda X, w: X @ X.T @ X @ w,
    "a power of the entries": lambda X, w: X @ w + (X**2).sum(axis=1),
    "edits a view": lambda X, w: flipped_through_views(X) @ w,
    "np.linalg.norm": lambda X, w: doubled_if_short(X) @ w,
}


def solved(scores):
    """Return the route, once the objective has been checked against CVXPY's on a factor."""

    def primal(X, y, C):
        has_columns = scores.__code__.co_varnames[1] == "W"
        w = cp.Variable((X.shape[1], 2) if has_columns else X.shape[1])
        return listed.least(cp.norm(w, "fro") ** 2 / 2 + C * listed.hinge(y, scores(X, w)))

    solution = solve(Problem(POINTS, Y, kernel=RBF(listed.GAMMA), model=Variant(primal)), tol=1e-7)
    program = primal(listed.factor(POINTS)[0], Y, 1)
    expected = program.solve(cp.CLARABEL, canon_backend=cp.SCIPY_CANON_BACKEND)
    assert solution.objective == pytest.approx(expected, rel=1e-6)
    return solution.route


@pytest.mark.parametrize("way", FOLLOWED)
def test_a_combination_of_rows_runs_on_smo(way):
    assert solved(FOLLOWED[way]) == ("SMO",)


@pytest.mark.parametrize("reason", UNFOLLOWED)
def test_anything_else_takes_the_definition_and_says_why(reason):
    (step,) = solved(UNFOLLOWED[reason])
    assert step.startswith("the definition")
    assert reason in step


def test_points_that_are_not_declared_are_named_in_the_route():
    X, y, more = papers.data(papers.contradictions, N)

    def primal(X, y, C, U):
        w, b = listed.plane(X)
        return listed.least(cp.sum_squares(w) + listed.hinge(y, X @ w + b) + cp.norm1(U @ w))

    (step,) = solve(Problem(X, y, model=Variant(primal, **more)), tol=1e-7).route
    assert 'kernels={"U": "X"}' in step


@pytest.mark.parametrize("kernel", [Linear(), RBF(1)], ids=["linear", "gaussian"])
def test_a_wide_sparse_x_is_never_filled(kernel, monkeypatch):
    X = sparse.random_array((30, 20_000), density=1e-3, format="csr", rng=0)
    y = np.resize([1.0, -1.0], 30)
    expected = solve(Problem(X, y, kernel=kernel)).objective
    filling = sparse.csr_array.toarray

    def toarray(self, *arguments, **options):
        assert self.shape != X.shape
        return filling(self, *arguments, **options)

    monkeypatch.setattr(sparse.csr_array, "toarray", toarray)
    solution = solve(Problem(X, y, kernel=kernel, model=Variant(listed.soft_margin)))
    assert solution.route == ("SMO",)
    assert solution.objective == pytest.approx(expected, rel=1e-8)
