"""The colours, markers and legend that all pictures share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmopt.base.arrays import Matrix, Vector
from svmopt.base.errors import InputError
from svmopt.problem import Problem
from svmopt.solution import Solution

# From Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, PURPLE, SKY, RED = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
)
CLASS_STYLES = {-1: {"color": BLUE, "marker": "o"}, 1: {"color": ORANGE, "marker": "^"}}
_LONGEST_NAME = 40


def axes(ax: Axes | None, **kind: Any) -> Any:
    """Return the given Axes, or those of a new figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=(7.5, 5), layout="constrained").add_subplot(**kind)


def problem_of(solution: Solution) -> Problem:
    """Return a solution's problem, refusing what is no solution."""
    if not isinstance(solution, Solution):
        raise InputError(
            f"this picture needs a Solution, not {type(solution).__name__}; solve first"
        )
    return classifier(solution.problem)


def classifier(problem: Problem) -> Problem:
    """Refuse a problem whose margins and bounds are not the hinge's."""
    if getattr(problem.model, "loss", None) != "hinge":
        raise InputError("this picture needs Classification with the hinge loss")
    return problem


def literal(name: object) -> str:
    """Return a user's text as Matplotlib must be given it so as not to read it as mathematics."""
    text = "".join(c if c.isprintable() else " " for c in str(name))
    return (text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…").replace(
        "$", r"\$"
    )


def scatter_classes(
    ax: Any, points: Matrix, y: Vector, problem: Problem, class_names: Sequence[str] | None
) -> None:
    """Draw points of two or three coordinates, each class in its own shape and colour."""
    names = np.asarray(problem.classes).tolist() if class_names is None else class_names
    if len(names) != 2:
        raise InputError("class_names must hold two names: those of −1 and of +1")
    are_signs = [str(name).lstrip("+").removesuffix(".0") for name in names] == ["-1", "1"]
    size = 26 if len(y) < 1000 else 8
    for (sign, style), name in zip(CLASS_STYLES.items(), names, strict=True):
        signed = "+1" if sign > 0 else "−1"
        label = f"class {signed}" if are_signs else f"class {literal(name)} ({signed})"
        ax.scatter(*points[y == sign].T, s=size, linewidths=0, label=label, zorder=3, **style)


def legend(ax: Any) -> None:
    """Put the legend beside the Axes, where it covers no data."""
    ax.legend(loc="upper left", bbox_to_anchor=(1.02, 1), borderaxespad=0, frameon=False)
