"""What surrounds a picture: limits, labels and a legend, which yield to the user's own."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.transforms import offset_copy

from svmopt.base.arrays import Matrix, Vector

_NARROW = 4  # inches, below which Axes get small markers and a small legend
_SMALL_TYPE = 7  # points: about the least that journals accept
_PAD = 0.06  # of the data's extent, on each side
_EQUAL_UP_TO = 4  # past this ratio of the two extents, equal scales would leave a sliver
_SLIMMEST = 0.55  # of the longer side: the least that the shorter is widened to, on equal scales
_SPARE = 0.2  # of the view, on each side: a later panel's rows may widen it
_OUTER_STEPS = 50  # past each end of the view; so few at most double the cost of a plane's grid
_GROWTH = 1.1  # of each such step over the last, so that they reach a few times the view's width
_FULLEST = 0.95  # of the Axes' width, for the legend
_EDGE = 3 / 72  # inches between a label and the figure's edge


class _Choice(NamedTuple):
    """Limits that were chosen here, and so may be widened by a later call."""

    limits: Matrix  # NaN where they are the user's
    corners: Matrix  # of what they must show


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


def finish(ax: Axes, legend: bool, points: Matrix | None = None, *, equal: bool = False) -> None:
    """Add the legend, and see that it and the labels are within the figure.

    Given `points`, choose the limits that the user has not, so that the points fill them; with
    `equal`, on one scale if that is fair to both features. The legend then goes below the Axes,
    where it hides nothing. Beside curves alone it goes where it hides least.
    """
    if points is not None:
        _set_limits(ax, points, _free(ax), equal)
    figure: Any = ax.get_figure(root=True)
    if legend and (engine := figure.get_layout_engine()):
        engine.execute(figure)  # the legend must suit the size that the Axes will have
    _keep_inside(ax)
    if legend:
        _add_legend(ax, below=ax in _CHOSEN and (bool(engine) or _has_margins(ax)))
        _keep_inside(ax)
        _keep_inside(ax)  # shorter Axes may have other ticks, with wider labels
        if engine and ax.get_aspect() != "auto":
            engine.execute(figure)  # with a fixed aspect, one pass leaves too little room


def view(ax: Axes) -> Matrix:
    """Return the ranges of x and y to fill; on shared axes, more than is seen as yet."""
    limits = _limits(ax)
    return limits + np.diff(limits) * [-_SPARE, _SPARE] * (len(_siblings(ax)) > 1)


def grid_over(span: Vector, count: int, *, beyond: bool) -> Vector:
    """Return `count` even points over a span and, if asked, ever sparser ones `beyond` its ends."""
    start, end = span
    even = np.linspace(start, end, count)
    if not beyond:
        return even
    offsets = np.cumsum(_GROWTH ** np.arange(_OUTER_STEPS)) * (even[1] - even[0])
    return np.concatenate([start - offsets[::-1], even, end + offsets])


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


def _set_limits(ax: Any, points: Matrix, free: list[bool], equal: bool) -> None:
    siblings = _siblings(ax)
    earlier = [_CHOSEN[other].corners for other in siblings if other in _CHOSEN]
    own = [] if ax in _CHOSEN else [ax.dataLim.get_points()]
    shown = ax.transScale.transform(np.vstack([points, *earlier, *own]))
    shown = shown[np.isfinite(shown).all(axis=1)]
    low, high = shown.min(axis=0), shown.max(axis=0)
    extent = np.where(high > low, high - low, (high - low).max() or 1)
    size = extent * (1 + 2 * _PAD)
    plain = all(free) and len(siblings) == 1 and ax.get_xscale() == ax.get_yscale() == "linear"
    if equal and plain and extent.max() <= _EQUAL_UP_TO * extent.min() and ax not in _CHOSEN:
        ax.set_aspect(1 if ax.get_aspect() == "auto" else ax.get_aspect())
    if plain and ax.get_aspect() == 1:
        size = np.maximum(size, _SLIMMEST * size.max())
    start, unscaled = (low + high - size) / 2, ax.transScale.inverted().transform
    chosen = unscaled([start, start + size]).T
    for k, axis in enumerate([ax.xaxis, ax.yaxis]):
        if free[k]:
            chosen[k] = chosen[k, :: -1 if axis.get_inverted() else 1].copy()
            ax.set(**{"xy"[k] + "lim": chosen[k]})
    chosen[np.logical_not(free)] = np.nan
    _CHOSEN[ax] = _Choice(chosen, unscaled([low, high]))


def _add_legend(ax: Any, *, below: bool) -> None:
    """Draw each entry once, old ones too."""
    entries = {}
    if old := ax.get_legend():
        entries = dict(zip((x.get_text() for x in old.texts), old.legend_handles, strict=True))
    handles, labels = ax.get_legend_handles_labels()
    entries |= dict(zip(labels, handles, strict=True))
    if not entries:
        return
    wide = below or ax.name == "3d"
    place = _under_label(ax) if below else {"loc": "upper center" if wide else "best"}

    def drawn(columns: int) -> Legend:
        return ax.legend(
            entries.values(),
            entries.keys(),
            ncols=columns,
            fontsize=_SMALL_TYPE if is_narrow(ax) else None,
            framealpha=0.85,
            edgecolor="0.85",
            borderpad=0.3,
            borderaxespad=0.3,
            labelspacing=0.3,
            columnspacing=0.8,
            handlelength=2 if wide else 2.4,
            handletextpad=0.4,
            **place,
        )

    count, width = len(entries), _inches(ax)[0] * ax.figure.dpi
    choices = {-(-count // rows) for rows in range(1, count + 1)} if wide else {1}
    for columns in sorted(choices, reverse=True):
        legend = drawn(columns)
        legend.set_in_layout(below)  # one within the Axes must never squeeze them
        if legend.get_window_extent().width <= _FULLEST * width:
            break


def _under_label(ax: Any) -> dict[str, Any]:
    """Return the arguments that hang a legend from the label of x."""
    ax.apply_aspect()
    label = ax.xaxis.get_tightbbox() or ax.bbox
    drop = max(ax.bbox.y0 - label.y0, 0) / ax.figure.dpi
    anchor = offset_copy(ax.transAxes, ax.get_figure(root=True), y=-drop)
    return {
        "loc": "upper center",
        "bbox_to_anchor": (0.5, 0),
        "bbox_transform": anchor,
        "frameon": False,
    }


def _has_margins(ax: Any) -> bool:
    """Say whether the Axes are placed by the figure's margins, with no layout engine."""
    figure = ax.get_figure(root=True)
    return not figure.get_layout_engine() and ax.figure is figure and bool(ax.get_subplotspec())


def _keep_inside(ax: Any) -> None:
    """Widen such margins where they would cut a label or the legend."""
    if not _has_margins(ax):
        return
    figure, legend = ax.figure, ax.get_legend()
    hanging = [legend] if legend and legend.get_in_layout() and ax in _CHOSEN else []
    box = ax.get_tightbbox(bbox_extra_artists=hanging).padded(_EDGE * figure.dpi)
    (x0, y0), (x1, y1) = box.transformed(figure.transFigure.inverted()).get_points()
    now, below = figure.subplotpars, ax.get_position().y0 - y0
    left, right = now.left - min(x0, 0), now.right - max(x1 - 1, 0)
    if len(figure.axes) == 1 and x0 < 0 and x1 < 1:  # take back on the right what the left costs
        right += min(-x0, 1 - x1)
    bottom, top = max(now.bottom, below) if y0 < 0 else now.bottom, now.top - max(y1 - 1, 0)
    if (min(x0, y0) < 0 or max(x1, y1) > 1) and left < right and bottom < top:
        figure.subplots_adjust(left, bottom, right, top)
    rows = ax.get_subplotspec().get_gridspec().nrows
    height = (now.top - max(now.bottom, below) - (rows - 1) * below) / rows
    if hanging and not ax.get_subplotspec().is_last_row() and height > 0:
        figure.subplots_adjust(hspace=max(now.hspace, below / height))
