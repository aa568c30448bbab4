"""The three classical programs in CVXPY, and how they are conditioned and run."""

__all__: list[str] = []
