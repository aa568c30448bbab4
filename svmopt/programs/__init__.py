"""Anyone's CVXPY program: its reduction to cones, and the check of an answer to it."""

__all__: list[str] = []
