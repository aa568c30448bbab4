"""The dual in CVXPY, and how it and each model's primal are conditioned and run.

X/r with C·r² is the same problem. So if Clarabel's answer is not certified, other units r and a
capped C are tried, and each answer is judged against the true problem. The dual is stated on a
factor Φ of K.
"""

__all__: list[str] = []
