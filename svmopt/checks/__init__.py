"""Judge numbers from any source against the problem's data. Nothing here imports a solver."""

__all__: list[str] = []
