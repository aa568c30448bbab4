"""Newton's method on the primal, for linear problems with either penalty."""

__all__: list[str] = []
