"""Newton's method on the primal, for linear problems with either penalty.

Under the L1 penalty a step is a lasso on the features in use and those that most violate ‖v‖∞ ≤ 1.
Compiled coordinate descent finds its signs, and a linear system its values; C is raised in stages.
The augmented Lagrangian turns an L1 problem with kinks, such as the hinge, into a few smooth ones.
CVXPY takes what these leave uncertified, and "soft-primal" is their cross-check.
"""

__all__: list[str] = []
