"""One step of SMO."""

import numpy as np
import sympy as sp
from _instances import OVERLAPPING, overlapping
from _notation import X, n, squared, y
from _steps import checked, main, proved, proved_nonnegative

from svmopt import Solution, solve

beta, e = sp.MatrixSymbol("beta", n, 1), sp.MatrixSymbol("e", n, 1)
t, room = sp.symbols("t r", nonnegative=True)
g, eta = sp.symbols("g eta", positive=True)
gain = t * g - eta * t**2 / 2


def D(beta: sp.MatrixExpr) -> sp.MatrixExpr:
    """Return the dual's objective in terms of βᵢ = αᵢyᵢ."""
    return y.T * beta - squared(X.T * beta) / 2


def the_dual_never_falls(solution: Solution) -> bool:
    """Follow the textbook SMO's record."""
    duals = np.array([step.dual for step in solve(solution.problem, "textbook-smo").history])
    return bool((np.diff(duals) >= -1e-12 * duals[1:]).all())


STEPS = [
    proved(
        "A step on two multipliers changes the dual by a parabola, tg − ½ηt². Write βᵢ = αᵢyᵢ, "
        "raise βᵢ by t and lower βⱼ by t, and call that move te. The slope is g = (yᵢ − w·xᵢ) − "
        "(yⱼ − w·xⱼ), and the curvature is η = ‖xᵢ − xⱼ‖²:",
        D(beta + t * e) - D(beta),
        t * e.T * (y - X * X.T * beta) - t**2 * squared(X.T * e) / 2,
    ),
    proved(
        "For a pair with g > 0 and η > 0, the best step is t = g/η. Completing the square shows "
        "it:",
        gain,
        g**2 / (2 * eta) - eta * (t - g / eta) ** 2 / 2,
    ),
    proved_nonnegative(
        "If the box ends before that, the best step is to its edge, since the gain is still "
        "rising there. At t = g/η − r its slope is:",
        sp.expand(sp.diff(gain, t).subs(t, g / eta - room)),
        eta * room,
    ),
    proved_nonnegative(
        "If η = 0, as for equal rows, the best step is also to the edge. The gain's slope is then "
        "always:",
        sp.diff(gain, t).subs(eta, 0),
        g,
    ),
    proved_nonnegative(
        "So the dual never falls. In each case g = ηt + r with r ≥ 0, and the gain is:",
        gain.subs(g, eta * t + room),
        eta * t**2 / 2 + room * t,
    ),
    checked(
        "The dual never falls along the steps of the textbook SMO.",
        OVERLAPPING,
        lambda: map(the_dual_never_falls, overlapping()),
    ),
]

if __name__ == "__main__":
    main(__doc__, STEPS)
