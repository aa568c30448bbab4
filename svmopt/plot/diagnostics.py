"""Pictures of losses, and of how optimal a solution is, for any number of features."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmopt.base.arrays import Vector
from svmopt.base.errors import InputError
from svmopt.base.inputs import refuse_program
from svmopt.models import Classification, Regression
from svmopt.models.loss import Loss
from svmopt.models.model import Model
from svmopt.plot.frame import axes, finish, name_axes
from svmopt.plot.scenes import is_regression, loss_of, prices, problem_of, refuse_variant, rows_of
from svmopt.plot.style import BLUE, RED, curve_style, literal, once, scatter_rows, written
from svmopt.problem import is_variant
from svmopt.solution import Solution

_LINEAR_UP_TO = 10  # margins past this are drawn on a logarithmic scale
_MARKED_UP_TO = 60  # more markers than this would merge
_GRID = 400  # points on a curve, besides its knots
_LEAST_GAP = 1e-16  # float64 resolves no smaller relative gap


def kkt(
    solution: Solution,
    ax: Axes | None = None,
    *,
    class_names: Sequence[str] | None = None,
    legend: bool = True,
    mathtext: bool = False,
) -> Axes:
    """Draw α/C against the margin. At an optimum every row lies on the grey curve.

    Parameters
    ----------
    solution : Solution
        Of any built-in model. For a hard margin, α is shown against its largest entry; for a model
        with no C, against its bound.
    ax : Axes, optional
        Where to draw.
    class_names : sequence of two str, optional
        For the legend: −1, then +1.
    legend : bool
        Whether to add a legend.
    mathtext : bool
        Whether ``$…$`` is mathematics in the text that this call gives. Names that come from the
        data never are.

    Returns
    -------
    Axes
    """
    refuse_variant(solution, "kkt")
    problem, canvas = problem_of(solution), axes(ax)
    model, present, hard = problem.model, problem.sample_weight > 0, math.isinf(problem.C)
    margins, alpha = solution.margins[present], solution.alpha[present]
    share = alpha / ((alpha.max() or 1) if hard else prices(problem)[present])
    scatter_rows(
        canvas, np.column_stack([margins, share]), rows_of(problem), written(class_names, mathtext)
    )
    function = loss_of(model, solution)
    reach = [0, *margins, *(2 * piece.knot for piece in function.pieces)]
    x = _through_knots(function, min(reach), max(reach))
    slope = sum(
        side * np.clip(side * (knot - x) / r if r else u * (side * (knot - x) > 0), 0, u)
        for side, knot, u, r in function.pieces
    )
    sign = -1 if is_regression(model) else 1
    curve = ([1, 1, x[-1]], [1, 0, 0]) if hard else (x, sign * slope)
    canvas.plot(*curve, color="0.8", linewidth=4, label=once(canvas, "KKT conditions"), zorder=1)
    if isinstance(model, Classification) and abs(x).max() > _LINEAR_UP_TO:
        canvas.set_xscale("symlog", linthresh=2)
        canvas.xaxis.set_major_formatter("{x:g}")
    unit = "max α" if hard else "C" if model._has_C else "its bound"
    name_axes(canvas, _argument(model), f"α / {unit}")
    finish(canvas, legend)
    return canvas


def decision_values(solution: Solution, ax: Axes, class_names: Sequence[str] | None) -> None:
    """Draw each row's f(x), which a variant has whatever its loss and its features."""
    scene = rows_of(solution.problem)
    f = solution.decision_function(scene.X).reshape(scene.X.shape[0], -1)
    if f.shape[1] == 1:
        points, names = np.column_stack([f, np.arange(len(f), dtype=np.float64)]), ["$f(x)$", "row"]
        ax.axvline(0, color="black", linewidth=0.8)
    else:
        points, names = f[:, :2], ["$f_1(x)$", "$f_2(x)$"]
    scatter_rows(ax, points, scene, class_names)
    name_axes(ax, *names)
    finish(ax, True, points)


def loss(
    model: Any,
    ax: Axes | None = None,
    *,
    label: str | None = None,
    legend: bool = True,
    color: Any = None,
    mathtext: bool = False,
) -> Axes:
    """Draw a loss against the margin or the residual. Further calls add curves in other styles.

    Parameters
    ----------
    model : model, Problem, Solution, str or callable
        Or the ``loss=`` of a model; a callable is taken as a loss of the margin. A ν-model, which
        finds its own ρ or ε, needs its Solution.
    ax : Axes, optional
        Where to draw.
    label : str, optional
        For the legend; by default the loss's name or formula.
    legend : bool
        Whether to add a legend.
    color : Matplotlib colour, optional
        Of the curve.
    mathtext : bool
        Whether ``$…$`` is mathematics in the text that this call gives. Names that come from the
        data never are.

    Returns
    -------
    Axes
    """
    refuse_program(model, "a model or a loss")
    refuse_variant(model, "loss")
    solution = model if isinstance(model, Solution) else None
    model = getattr(getattr(model, "problem", model), "model", model)
    if Model not in type(model).__mro__:
        tubular = isinstance(model, str) and "epsilon" in model
        model = (Regression if tubular else Classification)(loss=model)
    function, canvas = loss_of(model, solution), axes(ax)
    reach = max(3, *(2 * abs(piece.knot) for piece in function.pieces))
    span = -reach if is_regression(model) else 1 - reach, reach
    x = _through_knots(function, *(span if canvas.get_autoscalex_on() else canvas.get_xlim()))
    name = _name(model, function) if label is None else written(label, mathtext)
    canvas.plot(x, function(x), **curve_style(canvas, literal(name), color))
    name_axes(canvas, _argument(model), "loss")
    finish(canvas, legend)
    return canvas


def convergence(
    solution: Solution,
    ax: Axes | None = None,
    *,
    gap: bool = False,
    label: str | None = None,
    legend: bool = True,
    color: Any = None,
    mathtext: bool = False,
) -> Axes:
    """Draw the primal and dual values closing on each other.

    Parameters
    ----------
    solution : Solution
        From `solve`; ``"textbook-smo"`` records every step, and ``"smo"`` every stage.
    ax : Axes, optional
        Where to draw.
    gap : bool
        Draw P − D instead, on a log scale. A gap lost in rounding is drawn at 1e-16 of the optimum.
    label : str, optional
        For the legend of the gap. Each label gets a style of its own.
    legend : bool
        Whether to add a legend.
    color : Matplotlib colour, optional
        Of the gap.
    mathtext : bool
        Whether ``$…$`` is mathematics in the text that this call gives. Names that come from the
        data never are.

    Returns
    -------
    Axes
    """
    refuse_program(solution, "a Solution")
    if not getattr(solution, "history", None):
        raise InputError("this picture needs a Solution with a history, as solve() gives")
    canvas, steps = axes(ax), np.arange(1, len(solution.history) + 1)
    primal, dual = np.transpose([step[:2] for step in solution.history])
    marker = "." if len(steps) <= _MARKED_UP_TO else ""
    if gap:
        least = _LEAST_GAP * (abs(dual[-1]) or 1)
        name = "duality gap" if label is None else literal(written(label, mathtext))
        style = curve_style(canvas, name, color)
        canvas.plot(steps, np.maximum(primal - dual, least), marker=marker, **style)
        canvas.set_yscale("log")
    else:
        are_bounds = not is_variant(solution.problem)  # a variant's iterates may be infeasible
        upper = once(canvas, "primal P" + ", an upper bound" * are_bounds)
        lower = once(canvas, "dual D" + ", a lower bound" * are_bounds)
        canvas.plot(steps, primal, "-", color=RED, marker=marker, label=upper)
        canvas.plot(steps, dual, "--", color=BLUE, marker=marker, label=lower)
    if canvas.get_xscale() == "linear":
        canvas.locator_params(axis="x", integer=True)
    name_axes(canvas, "step", "P − D" if gap else "objective")
    finish(canvas, legend)
    return canvas


def _through_knots(function: Loss, start: float, end: float) -> Vector:
    """Return a grid that has each knot between the ends, and the floats on either side of it."""
    knots = np.array([piece.knot for piece in function.pieces])
    x = np.concatenate([knots, np.nextafter(knots, -np.inf), np.nextafter(knots, np.inf)])
    return np.union1d(np.linspace(start, end, _GRID), x.clip(min(start, end), max(start, end)))


def _argument(model: Model) -> str:
    if is_regression(model):
        return "residual  $t - f(x)$"
    return "$f(x)$" if model._encloses else "margin  $y\\,f(x)$"


def _name(model: Model, function: Loss) -> str:
    name, knot = getattr(model, "loss", None), function.pieces[0].knot
    if isinstance(name, Loss):
        return repr(name)
    squared = "squared " * str(name).startswith("squared")
    if is_regression(model):
        return f"{squared}ε-insensitive, ε = {abs(knot):.3g}"
    return f"{squared}hinge" + f" at {knot:.3g}" * (name is None)
