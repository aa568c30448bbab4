"""Pictures of how optimal a solution is, for any number of features."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from svmopt.base.errors import InputError
from svmopt.plot.style import BLUE, RED, axes, legend, problem_of, scatter_classes
from svmopt.problem import costs
from svmopt.solution import Solution

_LINEAR_UP_TO = 10  # margins past this are drawn on a logarithmic scale
_MARKED_UP_TO = 60  # more markers than this would merge


def kkt(
    solution: Solution, ax: Axes | None = None, *, class_names: Sequence[str] | None = None
) -> Axes:
    """Draw α/C against the margin. At an optimum every row lies on the grey step.

    Parameters
    ----------
    solution : Solution
        Of any problem. For a hard margin, α is shown against its largest entry.
    ax : Axes, optional
        Where to draw.
    class_names : sequence of two str, optional
        For the legend: −1, then +1.

    Returns
    -------
    Axes
    """
    problem, canvas = problem_of(solution), axes(ax)
    present, hard = problem.sample_weight > 0, math.isinf(problem.C)
    margins = (problem.y * solution.decision_function(problem.X))[present]
    alpha = solution.alpha[present]
    share = alpha / ((alpha.max() or 1) if hard else costs(problem)[present])
    scatter_classes(
        canvas, np.column_stack([margins, share]), problem.y[present], problem, class_names
    )
    left, right = min(margins.min(), 0), max(margins.max(), 2)
    step = [1 if hard else left, 1, 1, right], [1, 1, 0, 0]
    canvas.plot(*step, color="0.8", linewidth=7, label="KKT conditions", zorder=1)
    if max(-left, right) > _LINEAR_UP_TO:
        canvas.set_xscale("symlog", linthresh=2)
        canvas.xaxis.set_major_formatter("{x:g}")
    canvas.set(xlabel="margin  $y\\,f(x)$", ylabel="α / max α" if hard else "α / C")
    legend(canvas)
    return canvas


def convergence(solution: Solution, ax: Axes | None = None) -> Axes:
    """Draw the primal and dual values closing on each other.

    Parameters
    ----------
    solution : Solution
        From `solve`; ``"textbook-smo"`` records every step, and ``"smo"`` every stage.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
    """
    if not getattr(solution, "history", None):
        raise InputError("this picture needs a Solution with a history, as solve() gives")
    canvas, steps = axes(ax), np.arange(1, len(solution.history) + 1)
    primal, dual = np.transpose([step[:2] for step in solution.history])
    marker = "." if len(steps) <= _MARKED_UP_TO else ""
    canvas.plot(steps, primal, "-", color=RED, marker=marker, label="primal P, an upper bound")
    canvas.plot(steps, dual, "--", color=BLUE, marker=marker, label="dual D, a lower bound")
    canvas.xaxis.get_major_locator().set_params(integer=True)
    canvas.set(xlabel="step", ylabel="objective")
    legend(canvas)
    return canvas
