"""Pictures of problems, solutions, paths and fitted estimators.

Each function takes ``ax=None`` and ``legend=True``, and returns the Axes. It keeps the limits and
labels that they have been given, and leaves Matplotlib's settings alone. Without ``ax`` it draws on
a new pyplot figure.
"""

from svmopt.plot.diagnostics import convergence, kkt, loss
from svmopt.plot.paths import path
from svmopt.plot.plane import boundary, points, slack
from svmopt.plot.regression import tube
from svmopt.plot.space import lift

__all__ = ["boundary", "convergence", "kkt", "lift", "loss", "path", "points", "slack", "tube"]
