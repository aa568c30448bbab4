"""What each release wrote. Its folder's write.py says how."""

import json
import pickle
from dataclasses import dataclass
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parents[1] / "samples"

# The samples name the scikit-learn that wrote them, and any other one warns of that.
any_scikit_learn = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning"
)


@dataclass(frozen=True)
class Release:
    number: int

    @property
    def folder(self):
        return SAMPLES / f"release-{self.number}"

    def read(self, name):
        return json.loads((self.folder / f"{name}.json").read_text(encoding="utf-8"))

    def file(self, name):
        return self.folder / f"{name.replace(' ', '-')}.pickle"

    def load(self, name):
        return pickle.loads(self.file(name).read_bytes())

    def stored(self, name):
        """Load a sample, and pass it through today's pickles too."""
        return pickle.loads(pickle.dumps(self.load(name)))


FIRST, SECOND = RELEASES = Release(1), Release(2)
