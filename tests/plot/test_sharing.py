import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgba
from matplotlib.contour import ContourSet
from sklearn.datasets import make_moons
from sklearn.svm import SVC, SVR

from svmopt import RBF, InputError, Problem, plot, solve, solve_path
from svmopt.models import Regression
from svmopt.plot.style import class_style, curve_style
from tests.plot.canvas import column, contour, entries

X, y = make_moons(60, noise=0.2, random_state=0)


def fitted(draw, gamma=1):
    if draw is plot.tube:
        return solve(Problem(X[:, :1], X[:, 1], kernel=RBF(gamma), model=Regression()))
    return solve(Problem(X, y, C=10, kernel=RBF(gamma)))


@pytest.mark.parametrize("draw", [plot.boundary, plot.tube])
def test_fits_on_one_axes_differ_in_name_colour_and_dashes_and_have_no_markers(draw):
    ax = column()
    for gamma, color in [(0.5, None), (1, None), (2, "red")]:
        draw(fitted(draw, gamma), ax, label=f"γ = {gamma}", color=color, markers=False)
    assert entries(ax) == ["γ = 0.5", "γ = 1", "γ = 2"]
    assert len({(x.get_color()) for x in ax.lines}) == len({x.get_ls() for x in ax.lines}) == 3
    assert ax.lines[-1].get_color() == "red"
    assert not any(x.get_label().startswith(("class", "data", "support")) for x in ax.collections)
    for contours, line in zip(ax.findobj(ContourSet), ax.lines, strict=False):
        assert tuple(contours.get_edgecolor()[0]) == to_rgba(line.get_color())


def test_math_text_is_for_the_callers_own_labels_and_on_request():
    solution = solve(Problem(pd.DataFrame(X, columns=["$a$", "b"]), np.where(y, "$1$", "$2$")))
    ax = plot.boundary(solution, column(), label=r"$\nu$", mathtext=True)
    assert entries(ax)[:3] == [r"class \$1\$", r"class \$2\$", r"$\nu$"]
    assert ax.get_xlabel() == r"\$a\$"
    assert r"\$\nu\$" in entries(plot.boundary(solution, column(), label=r"$\nu$"))
    ax = plot.points(solution.problem, column(), feature_names=["$u$", "v"], mathtext=True)
    assert ax.get_xlabel() == "$u$"


@pytest.mark.parametrize("options", [{"label": r"$\nosuch$", "mathtext": True}, {"color": "bleu"}])
def test_a_mistyped_label_or_colour_is_named(options):
    with pytest.raises(InputError, match=r"nosuch|bleu"):
        plot.boundary(fitted(plot.boundary), column(), **options)


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_each_region_has_its_class_tint_the_data_fill_it_and_the_legend_is_off_it(layout):
    solution = fitted(plot.boundary)
    ax = plot.boundary(solution, column(layout))
    ax.figure.draw_without_rendering()
    assert not ax.get_legend().get_window_extent().overlaps(ax.bbox)
    assert not ax.get_legend().get_window_extent().overlaps(ax.xaxis.label.get_window_extent())
    assert (np.ptp(X, axis=0) > 0.8 * ax.viewLim.size).all()
    (filled,) = (x for x in ax.findobj(ContourSet) if x.filled)
    for path, color, k in zip(
        filled.get_paths(), filled.get_facecolor(), [0, 0, 1, 1], strict=True
    ):
        assert tuple(color[:3]) == to_rgba(class_style(k)["color"])[:3]
        assert ((2 * k - 1) * solution.decision_function(path.vertices) > -0.01).all()


def test_many_multipliers_are_stripes_by_class():
    path = solve_path(Problem(X, y, kernel=RBF(1)), (0.01, 100))
    mesh = plot.path(path, column()).collections[0]
    edges = mesh.get_coordinates()[0, :, 0]
    for j in (0, 150, 298):
        C = (edges[j] * edges[j + 1]) ** 0.5
        for k, stripes in enumerate(np.split(mesh.get_array()[:, j].data, 2)):
            assert np.sort(stripes) == pytest.approx(np.sort(path.at(C).alpha[y == k] / C))


@pytest.mark.parametrize("model", [Regression(), None])
def test_the_held_out_error_is_that_of_the_solutions(model):
    problem = Problem(X[:40], y[:40], kernel=RBF(1), **({"model": model} if model else {}))
    path = solve_path(problem, (0.01, 100))
    ax = plot.path(path, column(), show="error", X=X[40:], y=y[40:])
    C, error = ax.lines[0].get_data()
    at = C[3] if model else (C[3] + C[4]) / 2
    assert error[3] == pytest.approx(abs(path.at(at).predict(X[40:]) - y[40:]).mean())
    assert ax.get_ylabel() == "held-out error"


def test_a_boundary_reaches_the_limits_that_a_later_fit_sets():
    ax, rows = column(), np.array([[-1.0, 1], [1, -1]])  # the boundary is the diagonal
    plot.boundary(solve(Problem(rows, [0, 1])), ax, markers=False)
    first = contour(ax, 0)
    plot.boundary(solve(Problem(3 * rows, [0, 1])), ax, markers=False)
    assert first[:, 0] == pytest.approx(first[:, 1], abs=1e-6)
    assert first.min() < ax.get_xlim()[0] < -3 < 3 < ax.get_xlim()[1] < first.max()


def test_a_regression_reaches_the_limits_that_a_later_fit_sets():
    ax = column()
    for end in (1, 3):
        plot.tube(solve(Problem([[-end], [end]], [0, 1], model=Regression())), ax, markers=False)
    first = ax.lines[0].get_xdata()
    assert first.min() < ax.get_xlim()[0] < -3 < 3 < ax.get_xlim()[1] < first.max()


def test_each_border_between_three_classes_is_drawn_once_and_without_stairs():
    normal = np.array([np.cos(0.4), np.sin(0.4)])
    model = SVC(kernel="linear", C=100).fit(np.outer([-2, 0, 2], normal), [0, 1, 2])
    ax = column(xlim=(-3, 3), ylim=(-3, 3))
    plot.boundary(model, ax, label="stripes")
    curves = [x for found in ax.findobj(ContourSet) for x in found.allsegs[0]]
    assert sorted(np.median(x @ normal) for x in curves) == pytest.approx([-1, 1], abs=0.01)
    for curve in curves:
        seen = curve[abs(curve[:, 1]) < 3]
        length = np.linalg.norm(np.diff(seen, axis=0), axis=1).sum()
        assert length == pytest.approx(np.linalg.norm(seen[-1] - seen[0]), rel=0.01)


def test_seven_curves_differ_in_their_dashes():
    ax = column()
    for label in "abcdefg":
        ax.plot([], [], **curve_style(ax, label))
    assert len({curve_style(ax, label)["linestyle"] for label in "abcdefg"}) == 7


def test_a_label_that_begins_with_an_underscore_is_in_the_legend():
    ax = plot.boundary(fitted(plot.boundary), column(), label="_base", markers=False)
    assert entries(ax) == [r"$\_$base"]


def test_a_series_of_targets_names_their_axis():
    x, t = X[:, :1], pd.Series(X[:, 1], name="price")
    assert plot.tube(SVR().fit(x, t), column(), X=x, y=t).get_ylabel() == "price"
