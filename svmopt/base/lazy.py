"""Attributes that are computed when first read."""

from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar, overload

T = TypeVar("T")


class cached_property(Generic[T]):
    """As in functools, without the lock that all instances share there in Python 3.11.

    That lock makes one thread's solve wait for another's, and stays shut in a forked process.
    Here two threads may both compute the value; both get the one that was stored first.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...

    @overload
    def __get__(self, instance: object, owner: type | None = None) -> T: ...

    def __get__(self, instance: object, owner: type | None = None) -> Self | T:
        if instance is None:
            return self
        return vars(instance).setdefault(self._name, self._compute(instance))


class Memo(dict[Any, Any]):
    """What can be computed again. It is empty in a pickle or a copy."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, ()
