"""Anyone's CVXPY program: its reduction to cones, and the check of an answer to it.

`reduction.py` has CVXPY reduce a copy of the program, and `fidelity.py` tests the result.
`checker.py` turns points into bounds, and `verdict.py` measures the user's answer against them.
Those two decide a pass. `search.py` and `repair.py` find the points, and are not trusted. They
repair the user's answer first, and solve afresh if that falls short or CVXPY hides multipliers.
"""

__all__: list[str] = []
