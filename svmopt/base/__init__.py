"""What every layer needs: errors, arrays, input checks and threads."""

__all__: list[str] = []
