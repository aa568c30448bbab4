"""Pictures of problems and solutions.

Each function takes ``ax=None``, returns the Axes, and leaves Matplotlib's settings alone. Without
``ax`` it draws on a new pyplot figure.
"""

from svmopt.plot.diagnostics import convergence, kkt
from svmopt.plot.plane import boundary, points, slack
from svmopt.plot.space import lift

__all__ = ["boundary", "convergence", "kkt", "lift", "points", "slack"]
