"""The files that the command line reads and writes."""

__all__: list[str] = []
