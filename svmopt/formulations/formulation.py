"""A CVXPY program, and how to read an SVM's numbers off it."""

from collections.abc import Callable
from typing import NamedTuple

import cvxpy as cp

from svmopt.base.arrays import Vector


class Formulation(NamedTuple):
    """A program. Once it is solved, `read` returns α, b and w."""

    program: cp.Problem
    read: Callable[[], tuple[Vector, float, Vector]]
