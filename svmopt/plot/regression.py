"""A regression and its tube."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmopt.base.arrays import dense
from svmopt.base.errors import InputError
from svmopt.plot.frame import axes, finish, name_axes, view
from svmopt.plot.scenes import scene_of
from svmopt.plot.style import feature_labels, once, ring_support, scatter_rows

_GRID = 500  # points on the curve


def tube(
    solution: Any,
    ax: Axes | None = None,
    *,
    X: Any = None,
    y: Any = None,
    feature_names: Sequence[str] | None = None,
    legend: bool = True,
) -> Axes:
    """Draw the targets, the fitted function, the tube where the loss is least, and the support.

    Parameters
    ----------
    solution : Solution or fitted regressor
        With more than one feature, the targets are drawn against their predictions.
    ax : Axes, optional
        Where to draw.
    X, y : arrays, optional
        For an estimator, rows and their targets. It keeps no targets, so without its training rows
        the support vectors are ticks on the curve, and a `NuSVR` has no tube.
    feature_names : sequence of one str, optional
        For the axis.
    legend : bool
        Whether to add a legend.

    Returns
    -------
    Axes
    """
    scene = scene_of(solution, X, y)
    if not scene.regression:
        raise InputError("tube needs a regression; plot.boundary draws the other models")
    single, known = scene.X.shape[1] == 1, np.isfinite(scene.y)
    label = feature_labels(scene, feature_names)[0] if single else "prediction  $f(x)$"
    x = np.array([-1.0, 1.0])  # for a linear estimator alone, which keeps no rows
    if len(known):
        x = dense(scene.X)[:, 0] if single else scene.f(scene.X)

    def f(x: Any) -> Any:
        return scene.f(x[:, None]) if single else x

    canvas, sample = axes(ax), np.linspace(x.min(), x.max(), _GRID)
    shown = [np.column_stack([sample, f(sample) + edge]) for edge in (0, *scene.edges)]
    if known.any():
        rows = np.column_stack([x, scene.y])
        scatter_rows(canvas, rows, scene)
        shown.append(rows[known])
    if known.all() and len(known):
        ring_support(canvas, rows, scene)
    elif len(known):
        ticks = x[~known], f(x[~known])
        canvas.scatter(*ticks, marker="|", color="black", label=once(canvas, "support vector"))
    (curve,) = canvas.plot([], [], color="black", linewidth=1.2, label=once(canvas, "$f(x)$"))
    edges = sorted(scene.edges) if len(set(scene.edges)) == 2 else []
    band: dict[str, Any] = {"fc": "0.9", "ec": "black", "ls": "--", "lw": 0.6, "zorder": 0}
    if edges:
        canvas.fill_between([], [], [], label=once(canvas, "tube"), **band)
    name_axes(canvas, label, "target")
    finish(canvas, legend, np.vstack(shown))
    start, end = view(canvas)[0]
    grid = np.linspace(start, end, _GRID)
    curve.set_data(grid, fitted := f(grid))
    if edges:
        canvas.fill_between(grid, fitted + edges[0], fitted + edges[1], **band)
    return canvas
