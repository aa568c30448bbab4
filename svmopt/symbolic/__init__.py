"""Derive the dual of a quadratic program written in SymPy's matrix symbols."""

from svmopt.symbolic.dual import Dual
from svmopt.symbolic.lagrange import dualize

__all__ = ["Dual", "dualize"]
