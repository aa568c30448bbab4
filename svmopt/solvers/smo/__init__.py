"""SMO: sweeps of pair steps over working sets, and an exact finish."""

__all__: list[str] = []
