"""Solve and certify a `Variant`: by its kernel QP where it has one, or else by its definition.

A variant has no standard form, so its dual is found from CVXPY's own reduction:

1. `standin.py`, `tracing.py`: the function is called on a stand-in for X, and each product of X
   with a variable becomes a variable, a score.
2. `quadratic.py`: CVXPY reduces that program. w must be left in nothing but a sum of squares.
3. `elimination.py`: a dual equation with two multipliers loses one, which turns slacks into boxes.
4. `dual.py`, `gram/mixed.py`: each multiplier's vector is a combination of rows, and a long one
   costs one kernel product in all. Equations that share no multiplier become groups.
5. `solvers/smo/general.py`: the usual sweeps and polish run, with an augmented Lagrangian for the
   other equations. A constraint that is not a cost is met by a polish, or by aiming inside it. On
   few features, or where SMO crawls, `solvers/interior/general.py` gives SMO its start.
6. `evaluation.py`, `checker.py`: the user's expressions give the upper bound, and checked
   multipliers the lower.

What the stand-in cannot follow, what is no QP, and what SMO leaves uncertified go to
`definition.py`, once `invariance.py` has found the program the same on two factors of K. That is
certified on features that can do at least what the kernel's can, so its lower bound holds for the
kernel too.
"""

__all__: list[str] = []
