"""A linear problem in three dimensions, such as points of the plane after a feature map."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from svmopt.base.arrays import dense
from svmopt.base.errors import InputError
from svmopt.plot.frame import axes, finish, name_axes
from svmopt.plot.scenes import problem_of, rows_of
from svmopt.plot.style import feature_labels, once, scatter_rows, written
from svmopt.problem import is_linear
from svmopt.solution import Solution

_UNTURNED = (30, -60)  # Matplotlib's own view; any other is the user's


def lift(
    solution: Solution,
    ax: Axes | None = None,
    *,
    class_names: Sequence[str] | None = None,
    feature_names: Sequence[str] | None = None,
    legend: bool = True,
    mathtext: bool = False,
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
    legend : bool
        Whether to add a legend.
    mathtext : bool
        Whether ``$…$`` is mathematics in the text that this call gives. Names that come from the
        data never are.

    Returns
    -------
    Axes
    """
    problem, w = problem_of(solution), solution.w
    if w is None or not is_linear(problem) or len(w) != 3 or problem.classes is None:
        raise InputError("lift needs a linear classifier with three features; add the third to X")
    if w.size > 3 or np.size(solution.b) > 1 or getattr(problem.model, "targets", "") == "classes":
        raise InputError("lift draws one plane, so a variant needs one f(x) and labels of ±1")
    if ax is not None and ax.name != "3d":
        raise InputError('lift needs Axes made with projection="3d"')
    scene, canvas = rows_of(problem), axes(ax, projection="3d")
    X, w, b = dense(scene.X), w.ravel(), np.squeeze(solution.b)
    scatter_rows(canvas, X, scene, written(class_names, mathtext))
    if w.any():  # solve w·x + b = 0 for the coordinate along which f changes most
        k = np.argmax(abs(w) * np.ptp(X, axis=0) + abs(w) * (np.ptp(X) == 0))
        sides = [[0] if j == k else [X[:, j].min(), X[:, j].max()] for j in range(3)]
        corners = np.array(np.meshgrid(*sides)).reshape(3, 2, 2)
        corners[k] = -(np.tensordot(w, corners, 1) + b) / w[k]
        label = once(canvas, "plane, f = 0")
        canvas.plot_surface(*corners, color="0.5", alpha=0.3, shade=False, label=label)
    name_axes(canvas, *feature_labels(scene, written(feature_names, mathtext)))
    canvas.set_box_aspect(None, zoom=0.85)
    canvas.locator_params(nbins=4)
    if (canvas.elev, canvas.azim) == _UNTURNED:
        canvas.view_init(elev=12, azim=-55)
    finish(canvas, legend)
    return canvas
