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
        "The point x − tw is on the plane for just one t. Write f = w·x + b and N = ‖w‖; then "
        "that is t = f/N², since it makes this value 0:",
        w.T * foot + b,
        w.T * x + b - t * squared(w),
    ),
    proved(
        "That point is the plane's nearest to x. For any z on the plane, the term with 2t "
        "is 0, so z is further away:",
        squared(x - z),
        t**2 * squared(w) + squared(foot - z) + 2 * t * w.T * (foot - z),
    ),
    proved(
        "So the distance from x to the plane is |t|N = |f|/N. Its square is:",
        squared(sp.MatAdd(x, -foot)),
        t**2 * squared(w),
    ),
    proved(
        "Scaling (w, b) by c > 0 scales the functional margin yf, since it scales f:",
        c * w.T * x + c * b,
        c * (w.T * x + b),
    ),
    proved(
        "It leaves the geometric margin yf/N as it is, since N is scaled too:",
        squared(c * w),
        c**2 * squared(w),
    ),
    proved_nonnegative(
        "The widest band is therefore the shortest w. Scale a separating (w, b) until its least "
        "yf is 1, so that the least distance is 1/N. That distance falls as ½‖w‖² grows, at this "
        "rate:",
        -sp.diff(1 / sp.sqrt(2 * h), h).subs(h, N**2 / 2),
        1 / N**3,
    ),
    proved(
        "The band between f = −1 and f = 1 has the width 2/N, as crossing it is a step of t = "
        "2/N² along w. That step's length is:",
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
