"""Derive the dual of a program that is written in CVXPY, or in SymPy's matrix symbols.

`from_cvxpy.py` and `from_sympy.py` read a program as formulas of symbolic size. `engine.py` applies
Fenchel duality and knows no atom; it looks each up in `atoms.py`. `simplifying.py` eliminates
multipliers, `report.py` lays the steps out, and `numeric.py` states the dual on data.
"""

from svmopt.symbolic.dual import Dual, dualize

__all__ = ["Dual", "dualize"]
