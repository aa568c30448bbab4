"""Follow an optimum as the bounds on its multipliers move.

All bounds move for a path over C, and one row's for leave-one-out. The method updates the Cholesky
factor of a basis: independent rows on the margin. A row that depends on them stays on the margin by
itself, so repeated rows and singular kernels need no case of their own. None of this is trusted.
"""

__all__: list[str] = []
