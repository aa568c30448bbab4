"""The widest band is the shortest w."""

import numpy as np
import sympy as sp
from _instances import SEPARABLE, close, separable
from _notation import b, d, squared, w
from _steps import checked, main, proved, proved_nonnegative

from svmopt import Solution

x, z = sp.MatrixSymbol("x", d, 1), sp.MatrixSymbol("z", d, 1)
t = sp.Symbol("t", real=True)
c, h, N = sp.symbols("c h N", positive=True)
foot = x - t * w


def no_direction_is_wider(solution: Solution) -> bool:
    """Compare the band along w, and along 3,600 other directions, with 2/‖w‖."""
    X, y, length = solution.problem.X, solution.problem.y, np.linalg.norm(solution.w)
    angles = np.linspace(0, 2 * np.pi, 3600)
    heights = X @ np.column_stack([solution.w / length, [np.cos(angles), np.sin(angles)]])
    widths = heights[y > 0].min(axis=0) - heights[y < 0].max(axis=0)
    return close(widths[0], 2 / length) and close(widths.max(), widths[0])


STEPS = [
    proved(
        "Write f = w·x + b and N = ‖w‖. The point x − tw lies on the plane when t = f/N².",
        w.T * foot + b,
        w.T * x + b - t * squared(w),
    ),
    proved(
        "It is the plane's nearest point to x: for z on the plane wᵀ(x − z − tw) is 0.",
        squared(x - z),
        t**2 * squared(w) + squared(foot - z) + 2 * t * w.T * (foot - z),
    ),
    proved(
        "So the distance from x to the plane is |t|N = |f|/N.",
        squared(sp.MatAdd(x, -foot)),
        t**2 * squared(w),
    ),
    proved(
        "Scaling (w, b) by c > 0 scales the functional margin yf.",
        c * w.T * x + c * b,
        c * (w.T * x + b),
    ),
    proved(
        "It scales N too, and so leaves the geometric margin yf/N as it is.",
        squared(c * w),
        c**2 * squared(w),
    ),
    proved_nonnegative(
        "So a separating (w, b) can be scaled until its least yf is 1. The least distance is then "
        "1/√(2h) with h = ½‖w‖², which falls as h grows: maximising it is minimising ½‖w‖² subject "
        "to yᵢ(w·xᵢ + b) ≥ 1. The rate of that fall is",
        -sp.diff(1 / sp.sqrt(2 * h), h).subs(h, N**2 / 2),
        1 / N**3,
    ),
    proved(
        "From f = −1 to f = 1 is a step of t = 2/N² along w, so the band is this wide.",
        sp.Mul(2 / N**2, N, evaluate=False),
        2 / N,
    ),
    checked(
        "No other direction has a wider band.",
        f"{SEPARABLE}, with 3,600 directions",
        lambda: map(no_direction_is_wider, separable()),
    ),
]

if __name__ == "__main__":
    main(__doc__, STEPS)
