"""svmopt's own solvers. They work on the standard form and never import CVXPY."""

__all__: list[str] = []
