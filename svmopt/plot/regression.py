"""A regression and its tube."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmopt.base.arrays import Matrix, Vector, dense
from svmopt.base.errors import InputError
from svmopt.plot.frame import axes, finish, grid_over, name_axes, view
from svmopt.plot.scenes import Scene, scene_of
from svmopt.plot.style import (
    Look,
    class_style,
    column_styles,
    feature_labels,
    literal,
    once,
    ring_support,
    scatter_group,
    scatter_rows,
    written,
)

_GRID = 500  # points on the curve
_TINT = 0.15  # the opacity of a tube in its curve's colour
_OVER_MARKERS = 5


def tube(
    solution: Any,
    ax: Axes | None = None,
    *,
    X: Any = None,
    y: Any = None,
    feature_names: Sequence[str] | None = None,
    legend: bool = True,
    label: str | None = None,
    color: Any = None,
    markers: bool = True,
    mathtext: bool = False,
) -> Axes:
    """Draw the targets, the fitted function, the tube where the loss is least, and the support.

    Parameters
    ----------
    solution : Solution or fitted regressor
        With more than one feature, the targets are drawn against their predictions. A variant has
        a curve for each column of f, and no tube or support vectors that are known.
    ax : Axes, optional
        Where to draw.
    X, y : arrays, optional
        For an estimator, rows and their targets. It keeps no targets, so without its training rows
        the support vectors are ticks on the curve, and a `NuSVR` has no tube. The name of a
        pandas Series labels the targets' axis.
    feature_names : sequence of one str, optional
        For the axis.
    legend : bool
        Whether to add a legend.
    label : str, optional
        The fit's name in the legend. Each label gets a colour and dashes of its own, so that
        several fits can share the Axes.
    color : Matplotlib colour, optional
        Of the fit's curves.
    markers : bool
        Whether to draw the rows and ring the support vectors.
    mathtext : bool
        Whether ``$…$`` is mathematics in the text that this call gives. Names that come from the
        data never are.

    Returns
    -------
    Axes
    """
    scene = scene_of(solution, X, y)
    if scene.classes is not None or (scene.known_loss and not scene.regression):
        raise InputError("tube needs a regression; plot.boundary draws the other models")
    single, known = scene.X.shape[1] == 1, np.isfinite(scene.y)
    if not (single or scene.regression):
        raise InputError("with no targets, tube needs one feature; plot.boundary takes two")
    look, names = Look(written(label, mathtext), color, markers), written(feature_names, mathtext)
    abscissa = feature_labels(scene, names)[0] if single else "prediction  $f(x)$"
    x = np.array([[-1.0], [1.0]])  # for a linear estimator alone, which keeps no rows
    if len(known):
        x = dense(scene.X) if single else scene.f(scene.X).reshape(len(known), -1)

    def f(x: Vector) -> Matrix:
        """Return a row of values for each curve."""
        return (scene.f(x[:, None]) if single else x).reshape(len(x), -1).T

    canvas, sample = axes(ax), np.linspace(x.min(), x.max(), _GRID)
    curves = f(sample)
    shown = [np.column_stack([sample, y + edge]) for y in curves for edge in (0, *scene.edges)]
    shown += [np.column_stack([column, scene.y])[known] for column in x.T if len(known)]
    if markers and len(known):
        _draw_rows(canvas, scene, x, f)
    styles = column_styles(canvas, look, len(curves), "${}(x)$")
    lines = canvas.lines[-len(styles) :]
    edges = sorted(scene.edges) if len(set(scene.edges)) == 2 else []
    band: dict[str, Any] = {"fc": "0.9", "ec": "black", "ls": "--", "lw": 0.6, "zorder": 0}
    if not look.is_plain:
        band |= {"fc": (styles[0]["color"], _TINT), "ec": "none"}
    if edges and label is None:
        canvas.fill_between([], [], [], label=once(canvas, "tube"), **band)
    target = literal(y.name) if isinstance(getattr(y, "name", None), str) else "target"
    name_axes(canvas, abscissa, target if scene.regression else "$f(x)$")
    finish(canvas, legend, np.vstack(shown))
    grid = grid_over(view(canvas)[0], _GRID, beyond=look.reaches_beyond(X))
    for line, fitted in zip(lines, f(grid), strict=True):
        line.set(data=(grid, fitted), zorder=_OVER_MARKERS)
        if edges:
            canvas.fill_between(grid, fitted + edges[0], fitted + edges[1], **band)
    return canvas


def _draw_rows(ax: Axes, scene: Scene, x: Matrix, f: Callable[[Vector], Matrix]) -> None:
    """Draw the targets against each column of x. Rows with no target become ticks."""
    known, count = np.isfinite(scene.y), x.shape[1]
    points = [np.column_stack([column, scene.y]) for column in x.T]
    if count > 1:
        for j in range(count):
            scatter_group(ax, points[j], f"by $f_{{{j + 1}}}$", class_style(j), len(x))
    elif known.any():
        scatter_rows(ax, points[0], scene)
    if known.all():
        ring_support(ax, points[0], scene)
    else:
        label, ticks = "support vector" if scene.regression else "data", x[~known, 0]
        ax.scatter(ticks, f(ticks)[0], marker="|", color="black", label=once(ax, label))
