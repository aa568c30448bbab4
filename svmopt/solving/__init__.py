"""From a problem to a certified solution, by one method or by all."""

__all__: list[str] = []
