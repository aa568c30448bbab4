"""Pictures of problems with two features."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from svmopt.base.arrays import Matrix, dense
from svmopt.base.errors import InputError
from svmopt.base.inputs import refuse_program
from svmopt.plot.frame import axes, finish, name_axes, view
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
    class_style,
    column_styles,
    feature_labels,
    once,
    ring_support,
    scatter_rows,
)
from svmopt.problem import Problem, is_linear
from svmopt.solution import Solution

_GRID = 300  # points along each axis, for smooth contours
_NO_SLACK = 1e-6  # less is a solver's noise
_BOUNDARY: dict[str, Any] = {"linestyles": "-", "linewidths": 1.2, "colors": "black"}
_MARGIN: dict[str, Any] = {"linestyles": "--", "linewidths": 0.7, "colors": "black"}


def points(
    problem: Problem,
    ax: Axes | None = None,
    *,
    class_names: Sequence[str] | None = None,
    feature_names: Sequence[str] | None = None,
    legend: bool = True,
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
    labels, canvas = feature_labels(scene, feature_names), axes(ax)
    scatter_rows(canvas, X, scene, class_names)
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
) -> Axes:
    """Draw the rows, the boundary f = 0, the margin and the support vectors.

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

    Returns
    -------
    Axes
    """
    scene = _classifier(solution, X, y)
    rows, labels, canvas = _planar(scene), feature_labels(scene, feature_names), axes(ax)
    _draw_rows(canvas, rows, scene, class_names, labels)
    finish(canvas, legend, _to_show(solution, rows), equal=True)
    _contours(canvas, scene)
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
    _draw_rows(canvas, X, scene, None, feature_labels(scene, None))
    canvas.plot([], [], color=RED, label=once(canvas, "slack, ξ/‖w‖"))
    finish(canvas, legend, X, equal=True)
    _contours(canvas, scene)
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


def _draw_rows(ax: Axes, X: Matrix, scene: Scene, class_names: Any, labels: list[str]) -> None:
    """Draw all but the contours, which must wait for the limits, and so for the legend."""
    scatter_rows(ax, X, scene, class_names)
    for label, (_, _, style) in _level_sets(scene).items():
        ax.plot([], [], label=once(ax, label), **{key[:-1]: x for key, x in style.items()})
    ring_support(ax, X, scene)
    name_axes(ax, *labels)


def _level_sets(scene: Scene) -> dict[str, tuple[int, Sequence[float], dict[str, Any]]]:
    """Return a column of f, its levels and their style, by their entry in the legend."""
    if not scene.known_loss and len(styles := column_styles(scene.f(scene.X[:1]).size)) > 1:
        return {
            f"${name} = 0$": (j, [0], _BOUNDARY | {"colors": color, "linestyles": dashes})
            for j, (name, color, dashes) in enumerate(styles)
        }
    zero = "boundary" if scene.known_loss or scene.regions else "$f = 0$"
    edge = "margin" if scene.known_loss else r"$f = \pm 1$"
    sets = [(zero, (0.0,), _BOUNDARY), (edge, scene.edges, _MARGIN)]
    return {label: (0, levels, style) for label, levels, style in sets if levels}


def _contours(ax: Axes, scene: Scene) -> None:
    x1, x2 = np.meshgrid(*(np.linspace(start, end, _GRID) for start, end in view(ax)))
    columns = scene.f(np.column_stack([x1.ravel(), x2.ravel()])).T.reshape(-1, *x1.shape)
    f = columns[0]

    def lines(values: Matrix, levels: Sequence[float], style: dict[str, Any]) -> None:
        style = style | {"linestyles": [style["linestyles"]]}  # or a pattern is taken for a list
        if crossed := [level for level in levels if values.min() < level < values.max()]:
            ax.contour(x1, x2, values, levels=crossed, **style)

    if scene.regions:
        for k in np.unique(f).tolist():
            region, tint = 1.0 * (f == k), class_style(k)["color"]
            ax.contourf(x1, x2, region, levels=[0.5, 2], colors=[tint], alpha=0.15, zorder=0)
            lines(region, [0.5], _BOUNDARY | {"linewidths": 0.8})
        return
    if scene.known_loss and (shaded := (0, np.inf) if scene.classes is None else scene.edges):
        ax.contourf(x1, x2, f, levels=shaded, colors="0.92", zorder=0)
    for j, levels, style in _level_sets(scene).values():
        lines(columns[j], levels, style)
