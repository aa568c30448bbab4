from functools import cache

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from svmopt import Problem, plot, solve, solve_path
from svmopt.models import Regression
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
    assert ax.get_position().size.prod() > (0.4 if name == "lift" else 0.5)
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
