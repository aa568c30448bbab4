"""SMO: sweeps of pair steps over working sets, and an exact polish."""

__all__: list[str] = []
