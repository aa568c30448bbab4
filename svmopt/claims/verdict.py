"""The outcome of a search."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from svmopt.base.arrays import Matrix, Vector
from svmopt.base.notebooks import html_table

_MOST_SHOWN = 200  # entries of an array that are printed


@dataclass(frozen=True, eq=False, repr=False)
class Counterexample:
    """A small problem on which a statement fails.

    Attributes
    ----------
    X, y, C
        The problem. Each is None where the statement has none, as a kernel has no y or C.
    values : mapping of str
        What was found on it, such as the two sides.
    """

    X: Matrix | None
    y: Vector | None
    C: float | None
    values: Mapping[str, Any]

    def __repr__(self) -> str:
        return "\n".join(f"  {name} = {fact}" for name, fact in self._facts())

    def _facts(self) -> list[tuple[str, str]]:
        facts = {"X": self.X, "y": self.y, "C": self.C, **self.values}
        return [(name, shown(x)) for name, x in facts.items() if x is not None]


def shown(value: Any) -> str:
    """Return a value as a counterexample prints it."""
    value = value.toarray() if sparse.issparse(value) else value
    if isinstance(value, list | tuple):  # whose entries may have different shapes
        return "[" + ", ".join(map(shown, value)) + "]"
    if np.size(value) > _MOST_SHOWN:
        return f"an array of the shape {np.shape(value)}"
    if np.ndim(value):
        return "[" + ", ".join(map(shown, value)) + "]"
    return (
        f"{round(value, 9) + 0.0 if abs(value) > 1e-3 else value + 0.0:.6g}"
        if isinstance(value, float)
        else str(value)
    )


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    """What a search found. A pass is evidence, and a proof only if it is `proved`.

    Attributes
    ----------
    tried : int
        The problems tried, up to the first counterexample, without those that were skipped.
    inconclusive : int
        Those among them that settled nothing, as when a solver was inaccurate.
    counterexample : Counterexample or None
        With ``.X``, ``.y``, ``.C`` and ``.values``.
    proved : bool
        Whether the statement was shown for all sizes and values, which `check_identity` can do.
    """

    tried: int
    inconclusive: int
    counterexample: Counterexample | None
    _doubt: str = ""  # why the last inconclusive problem was so
    _kind: str = "problems"  # what was tried
    _note: str = ""
    proved: bool = False

    @property
    def ok(self) -> bool:
        """Whether there is no counterexample, and most problems were conclusive."""
        return self.counterexample is None and 2 * self.inconclusive < self.tried

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        if self.counterexample is not None:
            note = f"\n{self._note.strip()}" if self._note else ""
            return f"Refuted by this counterexample:\n{self.counterexample}{note}"
        if self.proved:
            return "Proved for all sizes and values at which the sides are defined."
        if not self.tried:
            return f"Inconclusive: no problem was tried.{self._note}"
        if not self.ok:
            share = f"{self.inconclusive} of {self.tried} {self._kind}"
            return f"Inconclusive on {share}: {self._doubt}.{self._note}"
        rest = f"; {self.inconclusive} more were inconclusive ({self._doubt})"
        found = f"no counterexample in {self.tried - self.inconclusive} {self._kind}"
        return f"Passed: {found}{rest * bool(self.inconclusive)}.{self._note}"

    def _repr_html_(self) -> str:
        if self.counterexample is not None:
            notes = [("note", self._note.strip())] if self._note else []
            return html_table(
                "Refuted by this counterexample", self.counterexample._facts() + notes
            )
        counts = [
            (f"{self._kind} tried", str(self.tried)),
            ("inconclusive", str(self.inconclusive)),
        ]
        return html_table(repr(self), counts)
