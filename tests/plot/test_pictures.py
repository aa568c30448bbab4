import math

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from sklearn import svm
from sklearn.datasets import make_blobs

from svmopt import RBF, InputError, Precomputed, Problem, estimators, plot, solve, solve_path
from svmopt.estimators import SVC, SVR, LinearSVC, NuSVR
from svmopt.models import (
    Classification,
    NuClassification,
    NuRegression,
    OneClass,
    Regression,
    Sphere,
)
from svmopt.solving.parametric.sweep import sweep
from tests.plot.canvas import column, contour, entries, marked

X, y = make_blobs(40, centers=[[0, 0], [2, 2]], random_state=0)
x, t = X[:, :1], np.sin(X[:, 0]) + X[:, 1] / 5
SQUARE = [[1, 0], [0, 1], [-1, 0], [0, -1], [0, 0]]


def labelled(ax, label):
    return next(line for line in ax.lines if line.get_label() == label)


@pytest.mark.parametrize(
    ("model", "level"),
    [
        (Classification(), 1),
        (Classification("squared_hinge"), 1),
        (Classification(lambda m: cp.pos(2 - m)), 2),
        (NuClassification(0.5), None),
    ],
)
def test_the_margin_is_drawn_where_the_loss_begins(model, level):
    solution = solve(Problem(X, y, model=model))
    ax, level = plot.boundary(solution, column()), level or solution.rho
    for value in (-level, 0, level):
        assert contour(ax, value) @ solution.w + solution.b == pytest.approx(value, abs=1e-9)


def test_support_vectors_are_ringed_by_kind():
    ax, peer = plot.boundary(solve(Problem(X, y)), column()), svm.SVC(kernel="linear", tol=1e-9)
    bound = abs(peer.fit(X, y).dual_coef_[0]) == 1
    assert marked(ax, "support, α = C") == sorted(peer.support_vectors_[bound].tolist())
    assert marked(ax, "support, α < C") == sorted(peer.support_vectors_[~bound].tolist())


def test_the_sphere_about_a_square_is_its_circle():
    ax = plot.boundary(solve(Problem(SQUARE, model=Sphere(0.1))), column())
    assert np.hypot(*contour(ax, 0).T) == pytest.approx(1, abs=1e-3)


def test_slack_segments_end_on_the_margin():
    solution = solve(Problem(X, y))
    segments = np.array(plot.slack(solution, column()).collections[-1].get_segments())
    assert abs(solution.decision_function(segments[:, 1])) == pytest.approx(1)
    assert len(segments) == (solution.alpha == 1).sum()


@pytest.mark.parametrize("library", [estimators, svm])
@pytest.mark.parametrize("name", ["SVC", "NuSVC", "LinearSVC", "OneClassSVM"])
def test_an_estimator_fitted_on_a_frame_shows_its_boundary_and_support(library, name):
    model = getattr(library, name)().fit(pd.DataFrame(X, columns=["a", "b"]), y)
    ax = plot.boundary(model, column())
    f = model.decision_function(pd.DataFrame(contour(ax, 0), columns=["a", "b"]))
    assert f == pytest.approx(0, abs=1e-2)
    assert ax.get_xlabel() == "a"
    if name != "LinearSVC":
        assert marked(ax, "support vector") == sorted(model.support_vectors_.tolist())


@pytest.mark.parametrize("given", [False, True])
def test_twelve_classes_have_their_own_rows_and_marks(given):
    rows, labels = make_blobs(60, centers=12, cluster_std=0.3, random_state=0)
    model = SVC(gamma=1).fit(rows, labels)
    ax = plot.boundary(model, column(), **({"X": rows, "y": labels} if given else {}))
    shown = np.isin(np.arange(60), model.support_) | given
    for k in range(12):
        assert marked(ax, f"class {k}") == sorted(rows[shown & (labels == k)].tolist())
    marks = {
        (c.get_paths()[0].vertices.tobytes(), c.get_facecolor()[0, :3] @ [0.3, 0.59, 0.11] > 0.6)
        for c in ax.collections[:12]
    }
    assert len(marks) == 12


@pytest.mark.parametrize("nu", [False, True])
@pytest.mark.parametrize("fitted", [False, True])
def test_the_tube_lies_epsilon_from_the_curve(nu, fitted):
    solution = solve(Problem(x, t, kernel=RBF(1), model=NuRegression() if nu else Regression()))
    if fitted:
        ax = plot.tube((NuSVR if nu else SVR)(gamma=1).fit(x, t), column(), X=x, y=t)
    else:
        ax = plot.tube(solution, column())
    edge = ax.collections[-1].get_paths()[0].vertices
    distance = abs(edge[:, 1] - solution.predict(edge[:, :1]))
    assert distance == pytest.approx(solution.epsilon, abs=1e-4)
    assert marked(ax, "data") == sorted(np.column_stack([x, t]).tolist())


def test_several_features_give_targets_against_predictions():
    solution = solve(Problem(X, t, model=Regression()))
    right = sorted(np.column_stack([X @ solution.w + solution.b, t]).tolist())
    assert marked(plot.tube(solution, column()), "data") == pytest.approx(np.array(right))


def test_the_multipliers_of_two_points_follow_their_formula_between_breakpoints():
    ax = plot.path(solve_path(Problem([[-1], [1]], [-1, 1]), (0.01, 100)), column())
    assert ax.get_xscale() == "log"
    for lines in ax.collections:
        ((C, share),) = (line.T for line in lines.get_segments())
        assert abs(C - 0.5).min() < 1e-12
        anywhere = np.geomspace(0.01, 100, 1000)
        drawn = np.interp(np.log(anywhere), np.log(C), share)
        assert drawn == pytest.approx(np.minimum(1, 0.5 / anywhere), abs=1e-3)


@pytest.mark.parametrize(
    "problem",
    [
        Problem(X + 5, y, sample_weight=np.arange(40) % 3),
        Problem(X, y, kernel=RBF(1)),
        Problem((X @ X.T + 1) ** 2, y, kernel=Precomputed()),
        Problem(x, t + 3, kernel=RBF(1), model=Regression()),
        Problem(X, t, model=Regression(intercept=False)),
    ],
)
def test_a_paths_curves_are_those_of_its_solutions(problem):
    path = solve_path(problem, (0.1, 10))
    C, objective = plot.path(path, column(), show="objective").lines[0].get_data()
    steps, error = plot.path(path, column(), show="error").lines[0].get_data()
    assert set(path.breakpoints) <= set(C)
    _, alpha, b, _ = map(np.concatenate, zip(*sweep(path, C), strict=True))
    for k in [*range(0, len(C), 30), -1]:
        solution = path.at(C[k])
        assert [*alpha[k], b[k]] == pytest.approx([*solution.alpha, solution.b], abs=1e-9)
        wrong = abs(solution.margins) if problem.classes is None else solution.margins < 0
        assert objective[k] == pytest.approx(solution.objective)
        drawn = error[np.searchsorted(steps, C[k], "right") - 1]
        assert drawn == pytest.approx(np.average(wrong, weights=problem.sample_weight))


def test_losses_overlay_in_styles_of_their_own():
    ax = column()
    for given, formula in [
        (Problem(X, y), lambda m: np.maximum(1 - m, 0)),
        ("squared_hinge", lambda m: np.maximum(1 - m, 0) ** 2),
        (Regression(0.5), lambda r: np.maximum(abs(r) - 0.5, 0)),
        (lambda m: cp.pos(-m), lambda m: np.maximum(-m, 0)),
    ]:
        at, values = plot.loss(given, ax).lines[-1].get_data()
        assert values == pytest.approx(formula(at))
    assert entries(ax) == ["hinge", "squared hinge", "ε-insensitive, ε = 0.5", "pos(-x)"]
    assert len({line.get_linestyle() for line in ax.lines}) == 4


@pytest.mark.parametrize(
    "model",
    [Classification(), Classification("squared_hinge"), NuClassification(), OneClass(), Sphere(),
     Regression(), NuRegression()],
)  # fmt: skip
def test_an_optimums_rows_lie_on_the_kkt_curve(model):
    targets = t if "Regression" in repr(model) else None if model._encloses else y
    ax = plot.kkt(solve(Problem(X, targets, kernel=RBF(1), model=model)), column())
    at, share = np.vstack([c.get_offsets() for c in ax.collections]).T
    curve = labelled(ax, "KKT conditions").get_data()
    sides = np.array([np.interp(at + step, *curve) for step in (-0.01, 0.01)])
    assert (sides.min(axis=0) - 1e-6 <= share).all()
    assert (share <= sides.max(axis=0) + 1e-6).all()


def test_the_gap_is_positive_on_its_log_scale():
    solution = solve(Problem(X, y), "textbook-smo")
    ax = plot.convergence(solution, column(), gap=True)
    gaps = ax.lines[0].get_ydata()
    assert gaps == pytest.approx([step.primal - step.dual for step in solution.history])
    assert ax.get_yscale() == "log"
    assert gaps.min() > 0


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plot.boundary(SVC()), "not fitted"),
        (lambda: plot.boundary(Problem(X, y)), "solve first"),
        (lambda: plot.boundary(LinearSVC().fit(x, y)), "two features, not 1"),
        (lambda: plot.boundary(SVC(kernel="precomputed").fit(X @ X.T, y)), "precomputed"),
        (lambda: plot.boundary(SVC().fit(X, y), X=x), "1 columns"),
        (lambda: plot.boundary(SVC().fit(X, y), X=X, y=y + 1), "y holds 2"),
        (lambda: plot.boundary(SVC().fit(X, y), y=y), "give X="),
        (lambda: plot.boundary(SVR().fit(X, t)), "plot.tube"),
        (lambda: plot.tube(SVC().fit(X, y)), "plot.boundary"),
        (lambda: plot.slack(solve(Problem(X, y, C=math.inf, kernel=RBF(9)))), "linear"),
        (lambda: plot.lift(solve(Problem(X, y))), "three features"),
        (lambda: plot.loss(NuClassification()), "give a Solution"),
        (lambda: plot.path(Problem(X, y)), "solve_path"),
    ],
)
def test_a_plot_that_does_not_apply_says_why(draw, message):
    with pytest.raises(InputError, match=message):
        draw()
