"""Pictures of a solution path over C."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import LogLocator, NullFormatter

from svmopt.base.arrays import Matrix, Vector
from svmopt.base.errors import InputError
from svmopt.base.inputs import choice, refuse_program
from svmopt.plot.frame import axes, finish, name_axes
from svmopt.plot.scenes import loss_of
from svmopt.plot.style import BLUE, ORANGE, class_labels, curve_style, literal, once
from svmopt.problem import Problem, data_of, is_linear
from svmopt.solving.parametric.path import Path
from svmopt.solving.parametric.sweep import Batch, sweep

_GRID = 300  # values of C besides the breakpoints, as what is straight in C bends on a log axis
_COLUMNS = 256  # of the kernel matrix, held at a time
_MANY_LINES = 100  # more are drawn finer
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
) -> Axes:
    """Draw a path against C on a log axis, through every breakpoint.

    Parameters
    ----------
    path : Path
        From `solve_path`.
    ax : Axes, optional
        Where to draw.
    show : {"multipliers", "objective", "error"}
        Each row's α/C; the optimal value; or the training error, which is the weighted share of
        wrong labels, or a regression's weighted mean absolute residual.
    label : str, optional
        For the legend of the objective or the error. Each label gets a style of its own.
    class_names : sequence of two str, optional
        For the legend of the multipliers: −1, then +1.
    legend : bool
        Whether to add a legend.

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
    grid = np.geomspace(path.C[0], path.C[1], _GRID).clip(path.C[0], path.C[1])
    C, canvas, problem = np.union1d(grid, path.breakpoints), axes(ax), path.problem
    canvas.set_xscale("log")
    if show == "multipliers":
        shown = _draw_multipliers(canvas, path, C, class_names)
        name_axes(canvas, "C", "α / C")
        finish(canvas, legend, shown)
        return _mark_C(canvas)
    values = np.concatenate([_measure(problem, batch, show) for batch in sweep(path, C)])
    name = "objective" if show == "objective" else "training error"
    counted = show == "error" and problem.classes is not None
    style = curve_style(canvas, name if label is None else literal(label))
    canvas.plot(C, values, drawstyle="steps-mid" if counted else "default", **style)
    if (
        show == "objective"
        and canvas.get_autoscaley_on()
        and 0 < _SHORT * min(values) < max(values)
    ):
        canvas.set_yscale("log")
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


def _measure(problem: Problem, batch: Batch, show: str) -> Vector:
    """Return each solution's objective or error, from one pass over the kernel matrix."""
    (C, alpha, b, w), data, model = batch, data_of(problem), problem.model
    if is_linear(problem):
        scores, squares = (problem.X @ w.T).T, (w * w).sum(axis=1)
    else:
        coef, gram, scores = data.signs * alpha, data.gram(), np.zeros_like(alpha)
        used = np.flatnonzero(coef.any(axis=0))
        for start in range(0, len(used), _COLUMNS):
            columns = used[start : start + _COLUMNS]
            scores += coef[:, columns] @ gram.values(problem.X, columns)
        squares = (coef * scores).sum(axis=1)
    f, weights = scores + b[:, None], problem.sample_weight
    if show == "objective":
        return squares / 2 + C * (loss_of(model)(model._margins(problem.y, f)) @ weights)
    errors = abs(problem.y - f) if problem.classes is None else (f > 0) != (problem.y > 0)
    return errors @ weights / weights.sum()


def _draw_multipliers(ax: Axes, path: Path, C: Vector, class_names: Sequence[str] | None) -> Matrix:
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
    width = 0.7 * min(1, _MANY_LINES / len(lines)) ** 0.5
    idle = not table[:, 2].any()  # with no support vector at all, the lines at 0 are the picture
    for k, label in enumerate(labels):
        own = [x for x, c in zip(lines, classes, strict=True) if c == k and (x[:, 1].any() or idle)]
        color, dashes = [BLUE, ORANGE][k], ["-", "--"][k]
        drawn = LineCollection(own, colors=color, linestyles=dashes, linewidths=width)
        ax.add_collection(drawn, autolim=False)
        ax.plot([], [], dashes, color=color, linewidth=1, label=once(ax, label))
    return np.array([table[:, 1:].min(axis=0), table[:, 1:].max(axis=0)])
