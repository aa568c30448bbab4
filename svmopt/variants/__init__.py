"""Solve and certify a `Variant`: by its kernel QP where it has one, or else by its definition."""

__all__: list[str] = []
