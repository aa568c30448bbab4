"""Which parts of a data file are wanted. This loads no NumPy, so that the help stays quick."""

from collections.abc import Sequence
from typing import Literal, NamedTuple


class Choice(NamedTuple):
    """The flags that choose columns and rows, as typed, and what the problem needs of the file."""

    label: str | None = None
    ignore: Sequence[str] = ()
    features: Sequence[str] = ()
    classes: Sequence[str] = ()
    role: Literal["classes", "targets", "nothing"] = "classes"  # of the label column
    precomputed: bool = False
    labelled: bool = False  # whether a table has a label column even if its role is nothing
    many_classes: bool = False  # whether there may be more than two
    features_flag: str = "--features"  # what messages call the flag that gave `features`

    @property
    def has_label(self) -> bool:
        """Whether a table has a label column. If not, every column may be a feature."""
        return self.role != "nothing" or self.labelled or self.label is not None
