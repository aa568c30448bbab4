"""A variant's pictures show its rows and its f, and presume nothing about its loss."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from svmopt import RBF, InputError, Linear, Problem, leave_one_out, plot, solve, solve_path
from svmopt.estimators import VariantClassifier, VariantRegressor
from svmopt.models import Variant
from tests.plot.canvas import column, contour, entries, marked
from tests.variants import listed

X, CLASSES = make_blobs(24, centers=[[0, 0], [3, 1], [6, 3]], random_state=1)
SIGNS = np.where(CLASSES > 0, 1, -1)
PARTIAL = SIGNS * (np.arange(24) % 3 > 0)
LEVELS = ["$f = 0$", r"$f = \pm 1$"]


def two_quantiles(X, y, C):
    w, b = cp.Variable((X.shape[1], 2), name="w"), cp.Variable(2, name="b")
    low, high = (y - X @ w[:, j] - b[j] for j in range(2))
    loss = cp.sum(cp.maximum(low, -4 * low) + cp.maximum(4 * high, -high))
    return listed.least(cp.sum_squares(w) / 2 + C * loss)


def one_class(X, y, C):
    w, b = listed.plane(X)
    return listed.least(cp.sum_squares(w) / 2 + b + C * cp.sum(cp.pos(-X @ w - b)) / 5)


def solved(primal, X, y, kernel=RBF(0.2), **options):  # noqa: B008
    return solve(Problem(X, y, kernel=kernel, model=Variant(primal, **options)))


def test_level_sets_are_drawn_and_rows_with_no_label_are_told_apart():
    solution = solved(listed.universum, sparse.csr_array(X), PARTIAL, targets="partial")
    ax = plot.boundary(solution, column())
    assert entries(ax) == ["class −1", "class +1", "unlabelled", *LEVELS]
    for label, sign in [("class −1", -1), ("unlabelled", 0), ("class +1", 1)]:
        assert marked(ax, label) == sorted(X[np.equal(PARTIAL, sign)].tolist())
        assert solution.decision_function(contour(ax, sign)) == pytest.approx(sign, abs=1e-3)


def test_a_linear_w_outside_the_span_of_the_rows_is_drawn():
    def near_ones(X, y, C):
        w, b = listed.plane(X)
        return listed.least(cp.sum_squares(w - 1) + C * listed.hinge(y, X @ w + b))

    solution = solved(near_ones, X * [1, 0], SIGNS, Linear())
    assert solution.alpha is None
    line = contour(plot.boundary(solution, column()), 0)
    assert line @ solution.w == pytest.approx(-solution.b)


@pytest.mark.parametrize("primal", [listed.crammer_singer, listed.ordinal])
def test_each_row_lies_in_the_region_of_its_predicted_class(primal):
    solution = solved(primal, X, np.array(["a", "b", "c"])[CLASSES], targets="classes")
    ax = plot.boundary(solution, column())
    assert entries(ax) == ["class a", "class b", "class c", "boundary"]
    regions = [x.get_paths()[0] for x in ax.collections if getattr(x, "filled", False)]
    for label, region in zip("abc", regions, strict=True):
        outlines_around = sum(Path(outline).contains_points(X) for outline in region.to_polygons())
        assert (outlines_around % 2 == (solution.predict(X) == label)).all()


def test_each_column_of_f_has_its_curve_and_there_is_no_tube():
    model = VariantRegressor(two_quantiles).fit(X[:, :1], X[:, 1])
    ax = plot.tube(model, column())
    assert entries(ax) == ["data", "$f_{1}(x)$", "$f_{2}(x)$"]
    for j, line in enumerate(ax.lines):
        assert line.get_ydata() == pytest.approx(model.predict(line.get_xdata()[:, None])[:, j])


def test_with_several_features_each_column_is_drawn_against_the_targets():
    solution = solved(two_quantiles, X, CLASSES, targets="real")
    expected = np.column_stack([solution.predict(X)[:, 1], CLASSES])
    assert marked(plot.tube(solution, column()), "by $f_{2}$") == sorted(expected.tolist())


def test_a_variant_with_no_targets_has_a_level_set_or_a_curve():
    solution = solved(one_class, X, None, targets="real")
    ax = plot.boundary(solution, column())
    assert solution.predict(contour(ax, 0)) == pytest.approx(0, abs=1e-3)
    assert entries(ax) == ["data", "$f = 0$"]
    with pytest.raises(InputError, match="one feature"):
        plot.tube(solution, column())
    on_a_line = solved(one_class, X[:, :1], None, targets="real")
    ticks = np.array(marked(plot.tube(on_a_line, column()), "data"))
    assert ticks[:, 1] == pytest.approx(on_a_line.predict(np.sort(X[:, :1], axis=0)))


def test_a_search_or_a_pipeline_does_not_turn_level_sets_into_margins():
    model, frame = VariantClassifier(listed.universum, targets="partial"), pd.DataFrame(X)
    search = GridSearchCV(model, {"C": [1]}, cv=2).fit(frame.add_prefix("x"), PARTIAL)
    ax = plot.boundary(search, column())
    assert (entries(ax)[2:], ax.get_xlabel()) == (["unlabelled", *LEVELS], "x0")
    pipeline = make_pipeline(StandardScaler(), model).fit(X, PARTIAL)
    ax = plot.boundary(pipeline, column(), X=X, y=PARTIAL)
    assert entries(ax)[2:] == ["unlabelled", "$f = 0$"]
    with pytest.raises(InputError, match="give X= and y="):
        plot.boundary(pipeline, column())


def test_a_variant_with_no_w_says_so_and_draws_nothing():
    def nameless(X, y, C):
        u = cp.Variable(X.shape[1])
        return listed.least(cp.sum_squares(u) + listed.hinge(y, X @ u))

    ax = column()
    with pytest.raises(InputError, match='no variable named "w"'):
        plot.boundary(solved(nameless, X, SIGNS), ax)
    assert not ax.collections


def test_what_needs_a_built_in_model_refuses_a_variant():
    solution = solved(listed.soft_margin, X, SIGNS, Linear())
    for picture in (plot.slack, plot.kkt, plot.loss):
        with pytest.raises(InputError, match="a variant is a whole program"):
            picture(solution, column())
    for function in (leave_one_out, lambda problem: solve_path(problem, (1, 2))):
        with pytest.raises(InputError, match="Variant"):
            function(solution.problem)


def test_lift_takes_one_plane():
    lifted, space = np.column_stack([X, X[:, 0] ** 2]), column(projection="3d")
    ax = plot.lift(solved(listed.soft_margin, lifted, SIGNS, Linear()), space)
    assert "plane, f = 0" in entries(ax)
    with pytest.raises(InputError, match="one plane"):
        plot.lift(solved(listed.ordinal, lifted, CLASSES, Linear(), targets="classes"), space)


def test_the_refusal_of_a_variant_names_the_way_to_draw_a_loss_of_ones_own():
    with pytest.raises(InputError, match=r"Classification\(loss=\.\.\.\), which plot.kkt takes"):
        plot.kkt(solved(two_quantiles, X, CLASSES, targets="real"))
