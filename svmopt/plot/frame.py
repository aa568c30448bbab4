"""What surrounds a picture: limits, labels and a legend, which yield to the user's own."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.axes import Axes
from matplotlib.legend import Legend

from svmopt.base.arrays import Matrix

_NARROW = 4  # inches, below which Axes get small markers and a small legend
_SMALL_TYPE = 7  # points: about the least that journals accept
_PAD = 0.06  # of the data's extent, on each side
_EQUAL_UP_TO = 4  # past this ratio of the two extents, equal scales would leave a sliver
_MOST_BAND = 0.5  # of the height, for the legend
_SPARE = [[-0.2, 0.2], [-0.2, 1]]  # of the view: a later panel's rows and legend may widen it
_EDGE = 3 / 72  # inches between a label and the figure's edge


class _Choice(NamedTuple):
    """Limits that were chosen here, and so may be widened by a later call."""

    limits: Matrix  # NaN where they are the user's
    corners: Matrix  # of what they must show
    band: float


_CHOSEN: WeakKeyDictionary[Axes, _Choice] = WeakKeyDictionary()


def axes(ax: Axes | None, **kind: Any) -> Any:
    """Return the given Axes, or those of a new figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(layout="constrained").add_subplot(**kind)


def _inches(ax: Any) -> Any:
    return ax.get_position(original=True).size * ax.figure.bbox.size / ax.figure.dpi


def is_narrow(ax: Axes) -> bool:
    """Say whether the Axes are about a column wide, or less."""
    return bool(_inches(ax)[0] < _NARROW)


def name_axes(ax: Any, *labels: str) -> None:
    """Label x, y and perhaps z, where they have no label."""
    for name, label in zip("xyz", labels, strict=False):
        if not getattr(ax, f"get_{name}label")():
            ax.set(**{f"{name}label": label})


def finish(
    ax: Axes,
    legend: bool,
    points: Matrix | None = None,
    *,
    equal: bool = False,
    banded: bool = False,
) -> None:
    """Add the legend, and see that the labels are within the figure.

    Given `points`, choose the limits that the user has not, so that they show the points below a
    band for the legend; with `equal`, on one scale if that is fair to both features. The legend
    goes where it hides least, unless there is such a band or the picture is `banded` already.
    """
    figure: Any = ax.get_figure(root=True)
    if (engine := figure.get_layout_engine()) and (legend or equal):
        engine.execute(figure)  # both must suit the size that the Axes will have
    _keep_inside(ax)
    free = _free(ax)
    banded = banded or (points is not None and free[1])
    band = _add_legend(ax, banded, wide=banded or points is not None) if legend else 0.0
    if points is not None:
        _set_limits(ax, points, free, band * banded, equal)
        _keep_inside(ax)


def view(ax: Axes) -> Matrix:
    """Return the ranges of x and y to fill; on shared axes, more than is seen as yet."""
    limits = _limits(ax)
    return limits + np.diff(limits) * _SPARE * (len(_siblings(ax)) > 1)


def _siblings(ax: Axes) -> set[Axes]:
    return {*ax.get_shared_x_axes().get_siblings(ax), *ax.get_shared_y_axes().get_siblings(ax)}


def _limits(ax: Axes) -> Matrix:
    return np.array([ax.get_xlim(), ax.get_ylim()])


def _free(ax: Axes) -> list[bool]:
    """Say for x and y whether the user has left the limits open."""
    shared = ax.get_shared_x_axes(), ax.get_shared_y_axes()
    return [
        automatic
        or any(
            other in _CHOSEN and (_CHOSEN[other].limits[k] == _limits(ax)[k]).all()
            for other in shared[k].get_siblings(ax)
        )
        for k, automatic in enumerate([ax.get_autoscalex_on(), ax.get_autoscaley_on()])
    ]


def _set_limits(ax: Any, points: Matrix, free: list[bool], band: float, equal: bool) -> None:
    siblings = _siblings(ax)
    earlier = [_CHOSEN[other] for other in siblings if other in _CHOSEN]
    band = max([band, *(choice.band for choice in earlier)])
    own = [] if ax in _CHOSEN else [ax.dataLim.get_points()]
    shown = ax.transScale.transform(np.vstack([points, *(x.corners for x in earlier), *own]))
    shown = shown[np.isfinite(shown).all(axis=1)]
    low, high = shown.min(axis=0), shown.max(axis=0)
    extent = np.where(high > low, high - low, (high - low).max() or 1)
    size, room = extent * (1 + 2 * _PAD), np.array([1, 1 - min(band, _MOST_BAND)])
    plain = all(free) and len(siblings) == 1 and ax.get_xscale() == ax.get_yscale() == "linear"
    if equal and plain and extent.max() <= _EQUAL_UP_TO * extent.min() and ax not in _CHOSEN:
        ax.set_aspect(1 if ax.get_aspect() == "auto" else ax.get_aspect())
    if plain and ax.get_aspect() == 1:  # widen the limits, or else the Axes would shrink
        size = _inches(ax) * room * (size / (_inches(ax) * room)).max()
    start, unscaled = (low + high - size) / 2, ax.transScale.inverted().transform
    chosen = unscaled([start, start + size / room]).T
    for k, axis in enumerate([ax.xaxis, ax.yaxis]):
        if free[k]:
            chosen[k] = chosen[k, :: -1 if axis.get_inverted() else 1].copy()
            ax.set(**{"xy"[k] + "lim": chosen[k]})
    chosen[np.logical_not(free)] = np.nan
    _CHOSEN[ax] = _Choice(chosen, unscaled([low, high]), band)


def _add_legend(ax: Any, banded: bool, *, wide: bool) -> float:
    """Draw each entry once, old ones too, and return the share of the height that they take."""
    entries = {}
    if old := ax.get_legend():
        entries = dict(zip((x.get_text() for x in old.texts), old.legend_handles, strict=True))
    handles, labels = ax.get_legend_handles_labels()
    entries |= dict(zip(labels, handles, strict=True))
    if not entries:
        return 0.0
    width, height = _inches(ax) * ax.figure.dpi

    def drawn(columns: int) -> Legend:
        return ax.legend(
            entries.values(),
            entries.keys(),
            loc="upper center" if banded else "best",
            ncols=columns,
            fontsize=_SMALL_TYPE if is_narrow(ax) else None,
            framealpha=0.85,
            edgecolor="0.85",
            borderpad=0.3,
            borderaxespad=0.3,
            labelspacing=0.3,
            columnspacing=0.8,
            handlelength=1.6 if wide else 2.4,
            handletextpad=0.4,
        )

    count = len(entries)
    for columns in sorted({-(-count // rows) for rows in range(1, count + 1)}, reverse=True):
        if wide or columns == 1:
            legend = drawn(columns)
            legend.set_in_layout(False)  # it is within the Axes, and must never squeeze them
            if (box := legend.get_window_extent()).width <= 0.98 * width:
                break
    return float((box.height + _EDGE * ax.figure.dpi) / height)


def _keep_inside(ax: Any) -> None:
    """Widen the margins of a figure that has no layout engine, where they would cut a label."""
    figure = ax.get_figure(root=True)
    if figure.get_layout_engine() or ax.figure is not figure or not ax.get_subplotspec():
        return
    box = ax.get_tightbbox(bbox_extra_artists=[]).padded(_EDGE * figure.dpi)
    (x0, y0), (x1, y1) = box.transformed(figure.transFigure.inverted()).get_points()
    now = figure.subplotpars
    left, right = now.left - min(x0, 0), now.right - max(x1 - 1, 0)
    if len(figure.axes) == 1 and x0 < 0 and x1 < 1:  # take back on the right what the left costs
        right += min(-x0, 1 - x1)
    bottom, top = now.bottom - min(y0, 0), now.top - max(y1 - 1, 0)
    if (min(x0, y0) < 0 or max(x1, y1) > 1) and left < right and bottom < top:
        figure.subplots_adjust(left, bottom, right, top)
