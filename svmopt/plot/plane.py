"""Pictures of problems with two features."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from svmopt.base.arrays import Matrix, dense
from svmopt.base.errors import InputError
from svmopt.kernels import Precomputed
from svmopt.plot.style import RED, axes, classifier, legend, literal, problem_of, scatter_classes
from svmopt.problem import Problem, costs, is_linear
from svmopt.solution import Solution

_GRID = 300  # points along each axis, for smooth contours
_PAD = 0.12  # of the data's extent, on each side
_EQUAL_UP_TO = 8  # past this ratio of the two extents, equal axes would leave a sliver
_NO_SLACK = 1e-6  # less is a solver's noise
_AT_BOUND = 1 - 1e-6  # an interior-point α stops just short of C


def planar(problem: Problem) -> Matrix:
    """Return the problem's points, if they lie in a plane."""
    if problem.X.shape[1] != 2 or isinstance(problem.kernel, Precomputed):
        raise InputError("this picture needs two features; plot.kkt draws any solution")
    return dense(problem.X)


def points(
    problem: Problem,
    ax: Axes | None = None,
    *,
    class_names: Sequence[str] | None = None,
    feature_names: Sequence[str] | None = None,
) -> Axes:
    """Draw the two classes.

    Parameters
    ----------
    problem : Problem
        With two features. Rows of weight 0 are left out.
    ax : Axes, optional
        Where to draw.
    class_names, feature_names : sequence of two str, optional
        For the legend (−1, then +1) and the axes.

    Returns
    -------
    Axes
    """
    problem = classifier(problem) if isinstance(problem, Problem) else problem_of(problem)
    present = problem.sample_weight > 0
    X, canvas = planar(problem)[present], axes(ax)
    scatter_classes(canvas, X, problem.y[present], problem, class_names)
    extent = np.ptp(X, axis=0)
    extent[extent == 0] = extent.max() or 1
    equal = extent.max() <= _EQUAL_UP_TO * extent.min()
    pad = _PAD * (extent.max() if equal else extent)
    xlim, ylim = np.transpose([X.min(axis=0) - pad, X.max(axis=0) + pad])
    names = problem._columns if feature_names is None else feature_names
    xlabel, ylabel = ("$x_1$", "$x_2$") if names is None else map(literal, names)
    canvas.set(
        xlim=xlim, ylim=ylim, xlabel=xlabel, ylabel=ylabel, aspect="equal" if equal else "auto"
    )
    legend(canvas)
    return canvas


def boundary(
    solution: Solution,
    ax: Axes | None = None,
    *,
    class_names: Sequence[str] | None = None,
    feature_names: Sequence[str] | None = None,
) -> Axes:
    """Draw the classes, the boundary f = 0, the margin f = ±1 and the support vectors by kind.

    Parameters
    ----------
    solution : Solution
        Of a problem with two features.
    ax : Axes, optional
        Where to draw.
    class_names, feature_names : sequence of two str, optional
        For the legend (−1, then +1) and the axes.

    Returns
    -------
    Axes
    """
    problem, support = problem_of(solution), solution.support
    ax = points(problem, ax, class_names=class_names, feature_names=feature_names)
    _contours(ax, solution)
    X, bound = planar(problem)[support], (solution.alpha >= _AT_BOUND * costs(problem))[support]
    ring: dict[str, Any] = {"facecolors": "none", "edgecolors": "black", "zorder": 4}
    if not bound.all():
        ax.scatter(
            X[~bound, 0],
            X[~bound, 1],
            s=130,
            linewidths=1.3,
            label="support vector, 0 < α < C",
            **ring,
        )
    if bound.any():
        ax.scatter(
            X[bound, 0],
            X[bound, 1],
            s=80,
            linewidths=0.7,
            marker="s",
            label="support vector, α = C",
            **ring,
        )
    legend(ax)
    return ax


def slack(solution: Solution, ax: Axes | None = None) -> Axes:
    """Draw `boundary`, and a segment of length ξᵢ/‖w‖ from each row with slack to its margin.

    Parameters
    ----------
    solution : Solution
        Of a linear problem with two features.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
    """
    problem, w = problem_of(solution), solution.w
    if w is None or not is_linear(problem) or not w.any():
        raise InputError("slack is a distance only for the linear kernel, with w other than 0")
    ax, X = boundary(solution, ax), planar(problem)
    xi = (1 - problem.y * solution.decision_function(X)) * (problem.sample_weight > 0)
    ends = X + np.outer(xi * problem.y, w / (w @ w))
    segments = np.stack([X, ends], axis=1)[xi > _NO_SLACK]
    ax.add_collection(
        LineCollection(list(segments), colors=RED, label="slack, ξ/‖w‖"), autolim=False
    )
    legend(ax)
    return ax


def _contours(ax: Axes, solution: Solution) -> None:
    x1, x2 = np.meshgrid(np.linspace(*ax.get_xlim(), _GRID), np.linspace(*ax.get_ylim(), _GRID))
    f = solution.decision_function(np.column_stack([x1.ravel(), x2.ravel()])).reshape(x1.shape)
    ax.contourf(x1, x2, f, levels=[-1, 1], colors="0.92")
    for levels, style, label in [([0], "-", "boundary, f = 0"), ([-1, 1], "--", "margin, f = ±1")]:
        if crossed := [level for level in levels if f.min() < level < f.max()]:
            width = 1.5 if style == "-" else 0.9
            ax.contour(
                x1, x2, f, levels=crossed, colors="black", linestyles=style, linewidths=width
            )
            ax.plot([], [], style, color="black", linewidth=width, label=label)
