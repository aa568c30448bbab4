"""Pictures of a solution path over C."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import LogLocator, NullFormatter

from svmopt.base.arrays import Matrix, Vector
from svmopt.base.errors import InputError
from svmopt.base.inputs import choice, refuse_program
from svmopt.plot.frame import axes, finish, name_axes
from svmopt.plot.scenes import loss_of
from svmopt.plot.style import BLUE, ORANGE, class_labels, curve_style, literal, once, written
from svmopt.problem import Problem, data_of
from svmopt.solving.parametric.flips import Judged, flips_of, judged_rows
from svmopt.solving.parametric.path import Path
from svmopt.solving.parametric.sweep import Batch, scores_of, sweep

_GRID = 300  # values of C besides the breakpoints, as what is straight in C bends on a log axis
_MOST_LINES = 30  # rows; more lines could not be followed, so each row becomes a stripe of colour
_MOST_STRIPES = 600  # about as many as a figure has pixels
_SHORT = 100  # a smaller ratio of greatest to least may hold just one power of ten
_STILL = 1e-12  # a smaller change in α/C is rounding


def path(
    path: Path,
    ax: Axes | None = None,
    *,
    show: str = "multipliers",
    label: str | None = None,
    class_names: Sequence[str] | None = None,
    legend: bool = True,
    X: Any = None,
    y: Any = None,
    color: Any = None,
    mathtext: bool = False,
) -> Axes:
    """Draw a path against C on a log axis, through every breakpoint.

    Parameters
    ----------
    path : Path
        From `solve_path`.
    ax : Axes, optional
        Where to draw.
    show : {"multipliers", "objective", "error"}
        Each row's α/C, as a line or, past 30 rows, as a stripe of colour; the optimal value; or
        the error, which is the weighted share of wrong labels, or a regression's weighted mean
        absolute residual.
    label : str, optional
        For the legend of the objective or the error. Each label gets a style of its own.
    class_names : sequence of two str, optional
        For the legend of the multipliers: −1, then +1.
    legend : bool
        Whether to add a legend.
    X, y : arrays, optional
        Held-out rows and their labels or targets, on which to measure the error.
    color : Matplotlib colour, optional
        Of the objective or the error.
    mathtext : bool
        Whether ``$…$`` is mathematics in the text that this call gives. Names that come from the
        data never are.

    Returns
    -------
    Axes
    """
    refuse_program(path, "a Path from solve_path")
    if not isinstance(path, Path):
        raise InputError(f"this picture needs a Path from solve_path, not {type(path).__name__}")
    choice("show", show, "multipliers", "objective", "error")
    if not path.C:
        raise InputError(f"the path is empty, as its status is {path.status!r}; nothing to draw")
    if path.C[0] == path.C[1]:
        raise InputError(f"the path holds just C = {path.C[0]:g}; plot.kkt draws path.at(C)")
    if show != "error" and not (X is None and y is None):
        raise InputError('X= and y= belong to show="error"')
    problem, rows = path.problem, judged_rows(path.problem, X, y)
    grid = np.geomspace(path.C[0], path.C[1], _GRID).clip(path.C[0], path.C[1])
    C, canvas = np.union1d(grid, path.breakpoints), axes(ax)
    canvas.set_xscale("log")
    if show == "multipliers":
        if np.count_nonzero(problem.sample_weight) > _MOST_LINES:
            _draw_stripes(canvas, path, grid, written(class_names, mathtext), key=legend)
            name_axes(canvas, "C", "rows")
            finish(canvas, legend)
        else:
            shown = _draw_lines(canvas, path, C, written(class_names, mathtext))
            name_axes(canvas, "C", "α / C")
            finish(canvas, legend, shown)
        return _mark_C(canvas)
    name = (
        "objective" if show == "objective" else f"{'training' if X is None else 'held-out'} error"
    )
    style = curve_style(canvas, name if label is None else literal(written(label, mathtext)), color)
    if show == "error" and problem.classes is not None:
        flips, errors = flips_of(path, rows)
        C, values = (
            np.r_[path.C[0], flips, path.C[1]],
            np.r_[errors, errors[-1]] / rows.weights.sum(),
        )
        style["drawstyle"] = "steps-post"
    else:
        values = np.concatenate([_measure(problem, rows, batch, show) for batch in sweep(path, C)])
    canvas.plot(C, values, **style)
    if (
        show == "objective"
        and canvas.get_autoscaley_on()
        and 0 < _SHORT * min(values) < max(values)
    ):
        canvas.set_yscale("log")
    if {canvas.get_ylabel(), name} == {"training error", "held-out error"}:
        canvas.set_ylabel("error")
    name_axes(canvas, "C", name)
    finish(canvas, legend)
    return _mark_C(canvas)


def _mark_C(ax: Axes) -> Axes:
    """Mark a short range of C with plain numbers, as Matplotlib's own would run into each other."""
    if max(ax.get_xlim()) < _SHORT * min(ax.get_xlim()):
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter(NullFormatter())
    return ax


def _measure(problem: Problem, rows: Judged, batch: Batch, show: str) -> Vector:
    """Return each solution's objective, or a regression's error."""
    scores, model = scores_of(problem, batch, rows.X), problem.model
    f = scores + batch.b[:, None]
    if show == "error":
        return abs(rows.y - f) @ rows.weights / rows.weights.sum()
    terms = batch.w**2 if batch.w.size else data_of(problem).signs * batch.alpha * scores
    losses = loss_of(model)(model._margins(rows.y, f))
    return terms.sum(axis=1) / 2 + batch.C * (losses @ rows.weights)


def _draw_stripes(
    ax: Any, path: Path, edges: Vector, class_names: Sequence[str] | None, *, key: bool
) -> None:
    """Draw each row's α/C as a colour, by class and then in the order of its mean."""
    problem, present = path.problem, np.flatnonzero(path.problem.sample_weight)
    middles = (np.sqrt(edges[:-1]) * np.sqrt(edges[1:])).clip(edges[0], edges[-1])
    shares = np.vstack([x.alpha[:, present] / x.C[:, None] for x in sweep(path, middles)]).T
    upper = (problem.y[present] > 0) & (problem.classes is not None)
    means = shares.mean(axis=1) * np.where(upper, -1, 1)  # the hardest rows meet in the middle
    order = np.lexsort([means, upper])[:: (len(present) - 1) // _MOST_STRIPES + 1]
    reach, signed = abs(shares).max() or 1, shares.min() < -_STILL
    mesh = ax.pcolormesh(
        edges,
        np.linspace(0, len(present), len(order) + 1),
        shares[order],
        cmap="RdBu" if signed else "Blues",
        vmin=-reach * signed,
        vmax=reach,
        rasterized=True,
    )
    if problem.classes is not None:
        lower = np.count_nonzero(~upper)
        ax.axhline(lower, color=ORANGE, linewidth=1)
        labels = class_labels(problem.classes, class_names)
        ax.set_yticks([lower / 2, (lower + len(present)) / 2], labels, rotation=90, va="center")
        ax.tick_params(axis="y", length=0)
    if key:
        ax.figure.colorbar(mesh, ax=ax, label="α / C", pad=0.03)


def _draw_lines(ax: Axes, path: Path, C: Vector, class_names: Sequence[str] | None) -> Matrix:
    """Draw a line for each row that is ever a support vector, and return the corners of all."""
    problem, found = path.problem, []
    for batch in sweep(path, C):
        shares = batch.alpha / batch.C[:, None]
        moves = abs(np.diff(shares, axis=0, prepend=np.inf, append=np.inf)) > _STILL
        step, row = np.nonzero(moves[:-1] | moves[1:])  # a level stretch needs just its ends
        found.append(np.column_stack([row, batch.C[step], shares[step, row]]))
    table = np.vstack(found)
    table = table[np.argsort(table[:, 0], kind="stable")]
    lines = np.split(table[:, 1:], np.flatnonzero(np.diff(table[:, 0])) + 1)
    labels = (
        ["one for each row"]
        if problem.classes is None
        else class_labels(problem.classes, class_names)
    )
    classes = (problem.y > 0) & (problem.classes is not None)
    idle = not table[:, 2].any()  # with no support vector at all, the lines at 0 are the picture
    for k, label in enumerate(labels):
        own = [x for x, c in zip(lines, classes, strict=True) if c == k and (x[:, 1].any() or idle)]
        color, dashes = [BLUE, ORANGE][k], ["-", "--"][k]
        drawn = LineCollection(own, colors=color, linestyles=dashes, linewidths=0.8)
        ax.add_collection(drawn, autolim=False)
        ax.plot([], [], dashes, color=color, linewidth=1, label=once(ax, label))
    return np.array([table[:, 1:].min(axis=0), table[:, 1:].max(axis=0)])
