"""Many related problems at once: every C, and every row left out."""

__all__: list[str] = []
