"""The standard form of a hard tube."""

from dataclasses import fields
from typing import Any

import numpy as np

from svmopt.base.errors import InputError
from svmopt.standard.form import Form


class Tube(Form):
    """A hard margin on both sides of each row. Its p is not −1, so no stretch of f meets them."""

    def __post_init__(self) -> None:
        if not (self.hard and np.isfinite(self.p).all()):
            raise InputError("a hard tube needs C = inf, and targets that float64 can subtract")
        own: Any = {field.name: getattr(self, field.name) for field in fields(self)}
        own["p"] = -np.ones_like(self.p)
        Form(**own)  # the rest must be as for a hard margin
