from functools import cache

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from svmopt import Problem, plot, solve, solve_path
from svmopt.models import Regression, Sphere
from tests.plot.canvas import column, contour, entries, marked
from tests.problems import blobs


@cache
def subject(name):
    X, y = blobs(30, 3 if name == "lift" else 2)
    if name == "tube":
        return solve(Problem(X[:, :1], X[:, 1], model=Regression()))
    return solve_path(Problem(X, y), (0.1, 10)) if name == "path" else solve(Problem(X, y))


def axes_for(name, layout=None):
    return column(layout, projection="3d" if name == "lift" else None)


@pytest.mark.parametrize("layout", [None, "constrained"])
@pytest.mark.parametrize("name", plot.__all__)
def test_at_one_columns_width_the_axes_are_large_and_nothing_is_cut(name, layout):
    settings = dict(matplotlib.rcParams)
    ax = getattr(plot, name)(subject(name), axes_for(name, layout))
    ax.figure.draw_without_rendering()
    assert ax.get_position(original=True).size.prod() > 0.4
    for artist in (ax.get_legend(), ax.xaxis.label, ax.yaxis.label):
        box = artist.get_window_extent()
        assert box.width > 0
        assert ax.figure.bbox.count_contains(box.corners()) == 4
    assert dict(matplotlib.rcParams) == settings


@pytest.mark.parametrize("name", plot.__all__)
def test_the_users_frame_is_kept_and_each_legend_entry_comes_once(name):
    draw, ax = getattr(plot, name), axes_for(name)
    ax.set(xlim=(0.5, 7), ylim=(9, -8), xlabel="mine")
    ax.plot([1], [1], label="my line")
    assert draw(subject(name), ax, legend=False).get_legend() is None
    ax.legend(handles=[Patch(label="my patch")])
    first = entries(draw(subject(name), ax))
    assert entries(draw(subject(name), ax)) == first
    assert first[:2] == ["my patch", "my line"]
    assert sorted(ax.get_legend_handles_labels()[1]) == sorted(first[1:])
    assert (ax.get_xlim(), ax.get_ylim(), ax.get_xlabel()) == ((0.5, 7), (9, -8), "mine")


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_the_legend_hides_no_row(layout):
    ax = plot.slack(subject("slack"), column(layout))
    ax.figure.draw_without_rendering()
    rows = ax.transData.transform(subject("slack").problem.X)
    assert ax.get_legend().get_window_extent().count_contains(rows) == 0
    assert ax.bbox.count_contains(rows) == len(rows)


def test_contours_reach_the_users_limits_and_the_aspect_stays():
    ax = column(xlim=(-50, 50), ylim=(-50, 50), aspect=2)
    plot.boundary(subject("boundary"), ax)
    assert abs(contour(ax, 0)).max() == pytest.approx(50)
    assert ax.get_aspect() == 2


@pytest.mark.parametrize("shared", [False, True])
def test_a_later_call_widens_the_limits_that_an_earlier_one_chose(shared):
    first, second = Figure().subplots(2, sharex=True, sharey=True) if shared else [column()] * 2
    X, y = blobs(10, 2)
    plot.points(Problem(X, y), first)
    plot.points(Problem(X + 100, y), second)
    assert first.viewLim.count_contains(np.vstack([X, X + 100])) == 2 * len(X)


def test_without_axes_a_new_figure_shows_the_rows_of_positive_weight():
    ax = plot.points(Problem([[0, 0], [1, 1], [2, 2]], [-1, 1, 1], sample_weight=[1, 1, 0]))
    assert marked(ax, "class −1", "class +1") == [[0, 0], [1, 1]]
    pyplot.close(ax.figure)


@pytest.mark.parametrize("C", [(0.01, 0.07), (1, 2), (3, 4), (0.2, 9)])
def test_a_short_range_of_C_has_several_marks_and_they_do_not_touch(C):
    ax = plot.path(solve_path(subject("points").problem, C), column())
    ax.figure.draw_without_rendering()
    texts = [x for x in ax.get_xticklabels(which="both") if x.get_text()]
    low, high = ax.get_xlim()
    boxes = [x.get_window_extent() for x in texts if low <= x.get_position()[0] <= high]
    assert len(boxes) >= 2
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_limits_from_zero_are_kept_for_an_objective_of_many_decades():
    path = solve_path(subject("points").problem, (1e-4, 100))
    assert plot.path(path, column(), show="objective").get_yscale() == "log"
    assert plot.path(path, column(ylim=(0, 50)), show="objective").get_ylim() == (0, 50)


def test_the_gaps_of_two_solves_differ_in_name_and_dashes():
    ax = column()
    for label in "ab":
        plot.convergence(subject("convergence"), ax, gap=True, label=label)
    assert entries(ax) == ["a", "b"]
    assert len({line.get_linestyle() for line in ax.lines}) == 2


def test_a_circle_is_seen_whole():
    ax = plot.boundary(solve(Problem([[-1, 0], [1, 0]], model=Sphere(0.5))), column())
    assert ax.viewLim.count_contains([[0, -1], [0, 1], [-1, 0], [1, 0]]) == 4


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_a_legend_is_clear_of_the_panel_below(layout):
    top, bottom = Figure(figsize=(3.3, 6), layout=layout).subplots(2)
    for ax in (top, bottom):
        plot.tube(subject("tube"), ax)
    top.figure.draw_without_rendering()
    assert top.get_legend().get_window_extent().y0 >= bottom.bbox.y1
