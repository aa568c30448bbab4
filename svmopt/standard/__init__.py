"""The standard form, which every model maps to."""

__all__: list[str] = []
