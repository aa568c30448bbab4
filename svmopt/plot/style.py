"""The colours, markers and names that all pictures share. They differ in grey print too."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import is_color_like
from matplotlib.figure import Figure

from svmopt.base.arrays import Matrix
from svmopt.base.errors import InputError
from svmopt.plot.frame import is_narrow
from svmopt.plot.scenes import Scene

# From Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, PURPLE, SKY, RED = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
)
_FILLS = [BLUE, "#FFC861", "#00694D", "#F3CFE3", "#A34700", "#BFE3F7"]  # dark and light in turn
_SHAPES = "o^sDvP*X<"  # an odd number, so that each comes once dark and once light
# Seven dashes and six colours, so that a pair comes back only after 42 curves.
_DASHES = ["-", "--", "-.", ":", (0, (6, 1, 1, 1, 1, 1)), (0, (9, 3)), (0, (2, 3))]
_LINES = [RED, BLUE, GREEN, "black", PURPLE, ORANGE]
_LONGEST_NAME = 40
_MANY_RINGS = 40  # from which they are drawn finer, so as not to blot out the classes
_CROWD = 500  # rows, from which markers are drawn smaller


class _Math(str):
    """Text whose dollar signs enclose mathematics, as the caller has said."""


def written(text: Any, mathtext: bool) -> Any:
    """Return the caller's own label, or list of them, marked if it may hold math text."""
    if text is None or not mathtext:
        return text
    if not isinstance(text, str):
        return [written(str(each), mathtext) for each in text]
    try:
        Figure().text(0, 0, text).get_window_extent()
    except ValueError as error:
        raise InputError(f"Matplotlib cannot read the math text {text!r}: {error}") from None
    return _Math(text)


def literal(name: object) -> str:
    """Return a user's text as Matplotlib must be given it so as not to read it as mathematics."""
    if isinstance(name, _Math):
        return str(name)
    text = "".join(c if c.isprintable() else " " for c in str(name))
    return (text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…").replace(
        "$", r"\$"
    )


def once(ax: Axes, label: str) -> str:
    """Return a label, hidden from the legend if the Axes have it already."""
    return "_" * (label in ax.get_legend_handles_labels()[1]) + label


def curve_style(ax: Axes, label: str, color: Any = None) -> dict[str, Any]:
    """Return the style of the curve with this label, or else one that differs from the others."""
    if color is not None and not is_color_like(color):
        raise InputError(
            f'color must be one of Matplotlib\'s, such as "C0" or "red", not {color!r}'
        )
    if label.startswith("_"):  # Matplotlib would leave it out of the legend
        label = r"$\_$" + label[1:]
    labels = [line.get_label() for line in ax.lines]
    k = labels.index(label) if label in labels else len(labels)
    own, dashes = _LINES[k % len(_LINES)], _DASHES[k % len(_DASHES)]
    return {"color": own if color is None else color, "linestyle": dashes, "label": once(ax, label)}


class Look(NamedTuple):
    """How the caller wants one fit told apart from others on the same Axes."""

    label: str | None = None
    color: Any = None
    markers: bool = True

    @property
    def is_plain(self) -> bool:
        """Whether the fit has the Axes to itself."""
        return self.label is None and self.color is None

    def reaches_beyond(self, X: Any) -> bool:
        """Say whether to draw past the view, as a later fit is likely and may widen it.

        A pipeline, which comes with X, may refuse points far from its rows, as a logarithm does.
        """
        return X is None and not (self.is_plain and self.markers)


def column_styles(ax: Axes, look: Look, count: int, formula: str) -> list[dict[str, Any]]:
    """Put a curve for each column of f in the legend, and return their styles.

    The `formula` names a curve, and has a place for f or fⱼ.
    """
    styles = []
    for j in range(count):
        name = formula.format("f" if count == 1 else f"f_{{{j + 1}}}")
        if look.label is not None:
            name = literal(look.label) + f", {name}" * (count > 1)
        style = curve_style(ax, name, look.color)
        if look.label is None and count == 1:
            style |= {"linestyle": "-", "color": "black" if look.is_plain else look.color}
        ax.plot([], [], linewidth=1.2, **style)
        styles.append(style)
    return styles


def class_style(k: int) -> dict[str, Any]:
    """Return the marker of class k. When the shapes run out, it is the number k."""
    if k >= 2 * len(_SHAPES):
        return {"marker": f"${k}$", "color": "black"}
    fill = _FILLS[k % len(_FILLS)]
    return {"marker": _SHAPES[k % len(_SHAPES)], "color": fill, "edgecolors": "0.15"}


def class_labels(classes: Any, class_names: Sequence[str] | None) -> list[str]:
    """Return the legend's entry for each class."""
    names = np.asarray(classes).tolist() if class_names is None else class_names
    if len(names) != len(classes):
        raise InputError(f"class_names must hold {len(classes)} names, in the order of the labels")
    if [str(name).lstrip("+").removesuffix(".0") for name in names] == ["-1", "1"]:
        return ["class −1", "class +1"]
    return [f"class {literal(name)}" for name in names]


def feature_labels(scene: Scene, feature_names: Sequence[str] | None) -> list[str]:
    """Return an axis label for each feature."""
    names, d = scene.columns if feature_names is None else feature_names, scene.X.shape[1]
    if names is None:
        return ["$x$"] if d == 1 else [f"$x_{{{j + 1}}}$" for j in range(d)]
    if len(names) != d:
        raise InputError(f"feature_names must hold a name for each feature: {d}, not {len(names)}")
    return list(map(literal, names))


def _area(ax: Axes, rows: int) -> float:
    return (12 if is_narrow(ax) else 26) * (1 if rows < _CROWD else 0.35)


def scatter_rows(
    ax: Any, points: Matrix, scene: Scene, class_names: Sequence[str] | None = None
) -> None:
    """Draw a scene's rows at points of two or three coordinates, each class in its own marker."""
    if scene.classes is None:
        groups = [(np.full(len(points), True), "data", class_style(0))]
    else:
        labels = class_labels(scene.classes, class_names)
        groups = [(scene.y == k, label, class_style(k)) for k, label in enumerate(labels)]
        groups.append((scene.y < 0, "unlabelled", {"marker": ".", "color": "0.5"}))
    for rows, label, style in groups:
        if rows.any():
            scatter_group(ax, points[rows], label, style, len(points))


def scatter_group(ax: Any, points: Matrix, label: str, style: dict[str, Any], among: int) -> None:
    """Draw points in one marker, of a size that suits the number of rows that they are `among`."""
    shared = {"s": _area(ax, among), "linewidths": 0.35, "zorder": 3}
    ax.scatter(*points.T, label=once(ax, label), **shared, **style)


def ring_support(ax: Axes, points: Matrix, scene: Scene) -> None:
    """Ring the support vectors, each kind in its own shape."""
    ring: dict[str, Any] = {"facecolors": "none", "edgecolors": "black", "zorder": 4}
    shapes = [("o", 4.5, 0.8), ("s", 3, 0.4)]
    for (label, rows), (marker, area, width) in zip(scene.support.items(), shapes, strict=False):
        if rows.any():
            scale = 1 if rows.sum() < _MANY_RINGS else 0.6
            ring.update(s=scale * area * _area(ax, len(points)), linewidths=scale * width)
            ax.scatter(*points[rows].T, marker=marker, label=once(ax, label), **ring)
