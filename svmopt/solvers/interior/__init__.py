"""An interior-point method for linear problems with many rows."""

__all__: list[str] = []
