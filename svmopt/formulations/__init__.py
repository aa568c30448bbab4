"""The dual in CVXPY, and how it and each model's primal are conditioned and run."""

__all__: list[str] = []
