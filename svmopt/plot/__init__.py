"""Pictures of solutions.

Each function takes ``ax=None``, returns the Axes, and leaves Matplotlib's settings alone. Without
``ax`` it draws on a new pyplot figure.
"""

from svmopt.plot.diagnostics import kkt
from svmopt.plot.plane import boundary

__all__ = ["boundary", "kkt"]
