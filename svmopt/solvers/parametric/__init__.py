"""Follow an optimum as the bounds on its multipliers move."""

__all__: list[str] = []
