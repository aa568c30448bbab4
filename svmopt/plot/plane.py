"""Pictures of problems with two features."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from scipy.ndimage import gaussian_filter

from svmopt.base.arrays import Matrix, dense
from svmopt.base.errors import InputError
from svmopt.base.inputs import refuse_program
from svmopt.plot.frame import axes, finish, grid_over, name_axes, view
from svmopt.plot.scenes import (
    Scene,
    problem_of,
    refuse_precomputed,
    refuse_variant,
    rows_of,
    scene_of,
)
from svmopt.plot.style import (
    RED,
    Look,
    class_style,
    column_styles,
    feature_labels,
    once,
    ring_support,
    scatter_rows,
    written,
)
from svmopt.problem import Problem, is_linear
from svmopt.solution import Solution

_GRID = 300  # points along each axis, for smooth contours
_BLUR = 1.5  # steps of the grid: enough to smooth the stairs on a border between regions
_NO_SLACK = 1e-6  # less is a solver's noise
_TINTS = 0.17, 0.36  # the opacity of a dark fill and of a light one, which then look alike
_IN_MARGIN = 0.35  # of that tint


class _Level(NamedTuple):
    """Values of one column of f, and how to draw where it takes them."""

    column: int
    values: Sequence[float]
    color: Any
    dashes: Any
    width: float


def points(
    problem: Problem,
    ax: Axes | None = None,
    *,
    class_names: Sequence[str] | None = None,
    feature_names: Sequence[str] | None = None,
    legend: bool = True,
    mathtext: bool = False,
) -> Axes:
    """Draw the rows, each class in its own marker.

    Parameters
    ----------
    problem : Problem
        With two features, or a regression with one. Rows of weight 0 are left out.
    ax : Axes, optional
        Where to draw.
    class_names, feature_names : sequence of str, optional
        For the legend (−1, then +1) and the axes.
    legend : bool
        Whether to add a legend.
    mathtext : bool
        Whether ``$…$`` is mathematics in the text that this call gives. Names that come from the
        data never are.

    Returns
    -------
    Axes
    """
    refuse_program(problem, "svmopt's Problem(X, y)")
    problem = problem if isinstance(problem, Problem) else problem_of(problem)
    refuse_precomputed(problem)
    scene = rows_of(problem)
    if curve := scene.regression and scene.X.shape[1] == 1:
        X = np.column_stack([dense(scene.X), scene.y])
    else:
        X = _planar(scene)
    labels, canvas = feature_labels(scene, written(feature_names, mathtext)), axes(ax)
    scatter_rows(canvas, X, scene, written(class_names, mathtext))
    name_axes(canvas, *labels, *["target"] * curve)
    finish(canvas, legend, X, equal=not curve)
    return canvas


def boundary(
    solution: Any,
    ax: Axes | None = None,
    *,
    X: Any = None,
    y: Any = None,
    class_names: Sequence[str] | None = None,
    feature_names: Sequence[str] | None = None,
    legend: bool = True,
    label: str | None = None,
    color: Any = None,
    markers: bool = True,
    mathtext: bool = False,
) -> Axes:
    """Draw the rows, the boundary f = 0, the margin and the support vectors.

    Each class's region is tinted, unless the fit has a `label` or a `color`.

    Parameters
    ----------
    solution : Solution or fitted estimator
        A classifier, one-class model or sphere, on two features. With more than two classes, the
        regions that it predicts are drawn. A variant has no margin and no support vectors that are
        known, so the level sets f = 0 and f = ±1 are drawn, or for ``"classes"`` the regions.
    ax : Axes, optional
        Where to draw.
    X, y : arrays, optional
        For an estimator, rows and their labels to show beside its support vectors, or in place of
        a variant's training rows.
    class_names, feature_names : sequence of str, optional
        For the legend, in the order of the labels, and the axes.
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
    scene, look = _classifier(solution, X, y), Look(written(label, mathtext), color, markers)
    rows, labels = _planar(scene), feature_labels(scene, written(feature_names, mathtext))
    canvas = axes(ax)
    levels = _draw_rows(canvas, rows, scene, written(class_names, mathtext), look)
    name_axes(canvas, *labels)
    finish(canvas, legend, _to_show(solution, rows), equal=True)
    _contours(canvas, scene, levels, tinted=look.is_plain, beyond=look.reaches_beyond(X))
    return canvas


def slack(solution: Solution, ax: Axes | None = None, *, legend: bool = True) -> Axes:
    """Draw `boundary`, and a segment of length ξᵢ/‖w‖ from each row with slack to its margin.

    Parameters
    ----------
    solution : Solution
        Of a linear classifier with two features.
    ax : Axes, optional
        Where to draw.
    legend : bool
        Whether to add a legend.

    Returns
    -------
    Axes
    """
    refuse_variant(solution, "slack")
    problem, w, scene = problem_of(solution), solution.w, _classifier(solution)
    if w is None or not is_linear(problem) or not w.any() or not scene.edges:
        raise InputError("slack is a distance only for a linear classifier with a margin and w ≠ 0")
    X, y, canvas = _planar(scene), 2 * scene.y - 1, axes(ax)
    xi = scene.edges[1] - y * scene.f(X)
    segments = np.stack([X, X + np.outer(xi * y, w / (w @ w))], axis=1)
    segments = segments[xi > _NO_SLACK * scene.edges[1]]
    levels = _draw_rows(canvas, X, scene, None, Look())
    name_axes(canvas, *feature_labels(scene, None))
    canvas.plot([], [], color=RED, label=once(canvas, "slack, ξ/‖w‖"))
    finish(canvas, legend, X, equal=True)
    _contours(canvas, scene, levels, tinted=True)
    canvas.add_collection(LineCollection(list(segments), colors=RED), autolim=False)
    return canvas


def _classifier(subject: Any, X: Any = None, y: Any = None) -> Scene:
    refuse_precomputed(subject)
    scene = scene_of(subject, X, y)
    if scene.regression:
        raise InputError("a regression has no boundary; plot.tube draws it")
    return scene


def _planar(scene: Scene) -> Matrix:
    if (d := scene.X.shape[1]) != 2:
        advice = "; plot.kkt draws any solution" * scene.known_loss
        raise InputError(f"this picture needs two features, not {d}{advice}")
    return dense(scene.X)


def _to_show(subject: Any, rows: Matrix) -> Matrix:
    """Return what the limits must hold: the rows, and the whole of a circle."""
    if isinstance(subject, Solution) and subject.radius and is_linear(subject.problem):
        return np.vstack([rows, subject.w + subject.radius * np.array([[-1], [1]])])
    return rows if len(rows) else _about_boundary(subject)


def _about_boundary(estimator: Any) -> Matrix:
    """Return corners about the margins of a linear estimator, which keeps no rows."""
    if not hasattr(estimator, "coef_"):
        raise InputError(f"this {type(estimator).__name__} keeps no rows; give X= and y=")
    w = dense(estimator.coef_)
    centre = np.linalg.lstsq(w, -estimator.intercept_ * np.ones(len(w)), rcond=None)[0]
    return centre + np.array([[-3], [3]]) / (np.linalg.norm(w, axis=1).max() or 1)


def _draw_rows(ax: Axes, X: Matrix, scene: Scene, class_names: Any, look: Look) -> list[_Level]:
    """Draw the rows and the legend's entries. Return the contours, which must wait for limits."""
    if look.markers:
        scatter_rows(ax, X, scene, class_names)
    count = 1 if scene.known_loss else scene.f(scene.X[:1]).size
    formula = "boundary" if scene.known_loss or scene.regions else "${} = 0$"
    styles = column_styles(ax, look, count, formula)
    levels = [_Level(j, [0], x["color"], x["linestyle"], 1.2) for j, x in enumerate(styles)]
    if scene.edges and look.label is None:
        label = once(ax, "margin" if scene.known_loss else r"$f = \pm 1$")
        ax.plot([], [], "--", color=levels[0].color, linewidth=0.7, label=label)
        levels.append(levels[0]._replace(values=scene.edges, dashes="--", width=0.7))
    if look.markers:
        ring_support(ax, X, scene)
    return levels


def _contours(
    ax: Axes, scene: Scene, levels: list[_Level], *, tinted: bool, beyond: bool = False
) -> None:
    x1, x2 = np.meshgrid(*(grid_over(span, _GRID, beyond=beyond) for span in view(ax)))
    columns = scene.f(np.column_stack([x1.ravel(), x2.ravel()])).T.reshape(-1, *x1.shape)
    f = columns[0]

    def lines(heights: Matrix, level: _Level) -> None:
        style: Any = {
            "colors": [level.color],
            "linestyles": [level.dashes],
            "linewidths": level.width,
        }
        if crossed := [x for x in level.values if heights.min() < x < heights.max()]:
            ax.contour(x1, x2, heights, levels=crossed, **style)

    def fill(heights: Matrix, between: Sequence[float], colors: list[Any]) -> None:
        if tinted:
            ax.contourf(x1, x2, heights, levels=between, colors=colors, zorder=0)

    if scene.regions:
        for k in np.unique(f).tolist():
            fill(1.0 * (f == k), [0.5, 2], [_tint(k)])
        for heights in _borders(f):
            lines(heights, levels[0]._replace(width=0.8) if tinted else levels[0])
        return
    if scene.classes is not None and len(columns) == 1 and scene.edges:
        shades = [_tint(0), _tint(0, _IN_MARGIN), _tint(1, _IN_MARGIN), _tint(1)]
        fill(f, [-np.inf, scene.edges[0], 0, scene.edges[1], np.inf], shades)
    elif scene.classes is not None and len(columns) == 1:
        fill(f, [-np.inf, 0, np.inf], [_tint(0), _tint(1)])
    elif scene.known_loss:
        fill(f, [0, np.inf], ["0.92"])
    for level in levels:
        lines(columns[level.column], level)


def _borders(winner: Matrix) -> Iterator[Matrix]:
    """Yield for each class heights that are 0 where it meets a later one.

    So each border is drawn once: twice, the dashes of one curve would fill the other's gaps.
    """
    last, *earlier = np.unique(winner)[::-1]
    rival = gaussian_filter(1.0 * (winner == last), _BLUR)
    for k in earlier:
        own = gaussian_filter(1.0 * (winner == k), _BLUR)
        yield np.ma.masked_where(winner < k, own - rival)
        rival = np.maximum(rival, own)


def _tint(k: int, share: float = 1) -> Any:
    return to_rgba(class_style(k)["color"], share * _TINTS[k % 2])
