"""What svmopt raises and warns, and how its messages number the rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_LINES: ContextVar[Any] = ContextVar("lines", default=None)


def row_number(i: Any) -> int:
    """Return the number by which a message names row i of the data: i, or its line in a file."""
    lines = _LINES.get()
    return int(i if lines is None else lines[i])


@contextmanager
def rows_numbered(lines: Any) -> Iterator[None]:
    """Make `row_number` give ``lines[i]`` for row i, or i itself if `lines` is None."""
    token = _LINES.set(lines)
    try:
        yield
    finally:
        _LINES.reset(token)


@contextmanager
def among(rows: Any) -> Iterator[None]:
    """Name row i as row ``rows[i]`` was named, for a problem on some of the data."""
    lines = _LINES.get()
    with rows_numbered(rows if lines is None else [lines[i] for i in rows]):
        yield


class SvmoptError(Exception):
    """The root of every error that svmopt raises."""


class InputError(SvmoptError, ValueError):
    """The data, a file or an argument cannot be used; the message names the cause."""


class MethodError(InputError):
    """One method cannot take a problem, though another may."""


class NotConvexError(SvmoptError):
    """The kernel is not positive semidefinite on the data, so the problem is not convex."""


class NotOptimalError(SvmoptError):
    """A solution could not be shown to be optimal."""


class NotSeparableError(SvmoptError):
    """A hard margin was asked for, and the hulls of the two classes meet; or no hard tube exists.

    Attributes
    ----------
    witness : ndarray of shape (n,)
        A weight per row: at least 0, and summing to 1 in each class. For a tube, the positive
        and the negative weights are the two classes.
    distance : float
        How far apart the classes' weighted means are in feature space: 0, to rounding.
    """

    def __init__(self, message: str, witness: Any, distance: float) -> None:
        super().__init__(message)
        self.witness = witness
        self.distance = distance

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.witness, self.distance)


class NotConvergedWarning(UserWarning):
    """A solver returned its best point without reaching the gap that was asked for."""
