"""Large problems with repeated rows, which SMO merges."""

import numpy as np
import pytest
from scipy import sparse

from svmopt import RBF, Linear, Problem, certify, solve
from svmopt.models import Classification, NuClassification, NuRegression, OneClass, Regression
from svmopt.problem import standard_form
from svmopt.solvers.smo.copies import copies_in

MODELS = [Classification(), NuClassification(0.5), Regression(), NuRegression(0.3), OneClass(0.2)]


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", [RBF(0.5), Linear()], ids=repr)
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_repeating_a_row_is_weighting_it(model, kernel, layout):
    rng = np.random.default_rng(0)
    X, times = 1 + rng.normal(size=(300, 3)), rng.integers(1, 10, 300)
    y = np.sign(X[:, 0] - 1 + 0.3 * rng.normal(size=300))
    rows, labelled = rng.permutation(np.repeat(np.arange(300), times)), type(model) is not OneClass
    options = {"kernel": kernel, "model": model}
    repeated = solve(Problem(layout(X[rows]), y[rows] if labelled else None, **options), "smo")
    weighted = solve(Problem(X, y if labelled else None, sample_weight=times, **options))
    assert len(rows) > 1280
    assert certify(repeated, tol=1e-9).ok
    assert repeated.objective == pytest.approx(weighted.objective, rel=2e-9)


def test_rows_that_differ_in_label_or_cost_are_no_copies():
    X, y, weights = [[1], [2], [1], [1], [1], [1]], [0, 0, 1, 0, 0, 0], [1, 1, 1, 1, 2, 1]
    form = standard_form(Problem(X, y, sample_weight=weights))
    copies = copies_in(form, form.p)
    assert copies.first.tolist() == [0, 1, 2, 0, 4, 0]
    shared = copies.shared(np.array([1.5, 1, 0.5, 0, 2, 0]), form.u)
    assert shared.tolist() == [1, 1, 0.5, 0.5, 2, 0]
