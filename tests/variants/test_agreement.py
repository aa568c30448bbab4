"""Each variant agrees with its own function on an eigenfactor of K, solved by Clarabel."""

from contextlib import nullcontext

import cvxpy as cp
import numpy as np
import pytest

from svmopt import Problem, certify, solve
from svmopt.kernels import RBF, Linear
from svmopt.models import Variant
from tests.variants import listed, papers

ROWS, C = 48, 1.3
VARIANTS = [
    pytest.param(source, primal, id=primal.__name__)
    for source in (listed, papers)
    for primal in source.QUADRATIC + source.CONIC
]


def reference(primal, X, y, more, gaussian):
    """Return the solved program, and the map of new rows to its features."""
    factor = listed.factor if gaussian else lambda X: (X, lambda Z: Z)
    shared, own = papers.SHARED_SPACE.get(primal), papers.OWN_SPACE.get(primal)
    features, lift = factor(np.vstack([X, more[shared]]) if shared else X)
    if shared:
        more = more | {shared: features[len(X) :]}
    if own:
        more = more | {own: listed.factor(more[own])[0]}
    program = primal(features[: len(X)], y, C, **more)
    accuracy = 1e-10 if program.is_qp() else 1e-9
    program.solve(cp.CLARABEL, tol_gap_abs=accuracy, tol_gap_rel=accuracy, tol_feas=accuracy)
    return program, lift


@pytest.mark.parametrize("gaussian", [False, True], ids=["linear", "gaussian"])
@pytest.mark.parametrize(("source", "primal"), VARIANTS)
def test_a_variant_agrees_with_its_function_on_a_factor(source, primal, gaussian):
    X, y, more = source.data(primal, ROWS)
    kernels = {name: "X" for key, name in papers.SHARED_SPACE.items() if key is primal}
    kernels |= {name: RBF(listed.GAMMA) for key, name in papers.OWN_SPACE.items() if key is primal}
    model = Variant(primal, targets=source.TARGETS.get(primal, "signs"), kernels=kernels, **more)
    kernel = RBF(listed.GAMMA) if gaussian else Linear()
    solution = solve(Problem(X, y, C=C, kernel=kernel, model=model), tol=1e-8)
    program, lift = reference(primal, X, y, more, gaussian)

    assert certify(solution)
    assert solution.objective == pytest.approx(program.value, rel=1e-6)
    if primal in source.QUADRATIC:
        assert solution.route[0] == "SMO"
        assert not any("definition" in step for step in solution.route)
    # The objective is strongly convex in w, though not in b, which may have many best values.
    new = np.random.default_rng(1).normal(size=(20, X.shape[1]))
    w = program.var_dict["w"].value
    expected = np.squeeze(lift(new) @ (w.T if primal is papers.weston_watkins else w))
    has_thresholds = primal is papers.chu_keerthi  # which it names theta
    with pytest.warns(UserWarning, match="intercept theta") if has_thresholds else nullcontext():
        scores = solution.decision_function(new) - np.squeeze(solution.b)
    assert abs(scores.T - expected.T).max() <= 1e-4 * abs(expected).max()
