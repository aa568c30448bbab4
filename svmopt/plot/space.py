"""A linear problem in three dimensions, such as points of the plane after a feature map."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from svmopt.base.arrays import dense
from svmopt.base.errors import InputError
from svmopt.plot.style import axes, legend, literal, problem_of, scatter_classes
from svmopt.problem import is_linear
from svmopt.solution import Solution


def lift(
    solution: Solution,
    ax: Axes | None = None,
    *,
    class_names: Sequence[str] | None = None,
    feature_names: Sequence[str] | None = None,
) -> Axes:
    """Draw points lifted to three dimensions, and the plane that separates them.

    Parameters
    ----------
    solution : Solution
        Of a linear problem with three features.
    ax : Axes, optional
        Made with ``projection="3d"``.
    class_names, feature_names : sequence of str, optional
        For the legend (−1, then +1) and the three axes.

    Returns
    -------
    Axes
    """
    problem, w = problem_of(solution), solution.w
    if w is None or not is_linear(problem) or len(w) != 3:
        raise InputError("lift needs a linear problem with three features; add the third to X")
    if ax is not None and ax.name != "3d":
        raise InputError('lift needs Axes made with projection="3d"')
    present, canvas = problem.sample_weight > 0, axes(ax, projection="3d")
    X = dense(problem.X)[present]
    scatter_classes(canvas, X, problem.y[present], problem, class_names)
    if w.any():  # solve w·x + b = 0 for the coordinate along which f changes most
        k = np.argmax(abs(w) * np.ptp(X, axis=0) + abs(w) * (np.ptp(X) == 0))
        sides = [[0] if j == k else [X[:, j].min(), X[:, j].max()] for j in range(3)]
        corners = np.array(np.meshgrid(*sides)).reshape(3, 2, 2)
        corners[k] = -(np.tensordot(w, corners, 1) + solution.b) / w[k]
        canvas.plot_surface(*corners, color="0.5", alpha=0.3, shade=False, label="plane, f = 0")
    names = problem._columns if feature_names is None else feature_names
    labels = ["$x_1$", "$x_2$", "$x_3$"] if names is None else map(literal, names)
    canvas.set(**dict(zip(["xlabel", "ylabel", "zlabel"], labels, strict=True)))
    canvas.set_box_aspect(None, zoom=0.9)
    canvas.locator_params(nbins=5)
    canvas.view_init(elev=12, azim=-55)
    legend(canvas)
    return canvas
