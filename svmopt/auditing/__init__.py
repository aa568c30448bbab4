"""Judge a model that another library fitted, against the problem that this library posed."""

__all__: list[str] = []
