"""Derive the dual of a program that is written in CVXPY, or in SymPy's matrix symbols."""

from svmopt.symbolic.dual import Dual, dualize

__all__ = ["Dual", "dualize"]
