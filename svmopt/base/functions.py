"""A user's function inside a pickle that must load even where the function is gone."""

import pickle
from collections.abc import Callable
from typing import Any

import cloudpickle

from svmopt.base.errors import InputError


class Stored:
    """A function that is unpickled when it is first needed.

    One that can be imported is stored by its name, and any other by its code, as cloudpickle does.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.__name__ = name_of(function)
        try:
            self._pickled = cloudpickle.dumps(function)
        except (pickle.PicklingError, TypeError):  # it holds a lock, say, or an open file
            self._pickled = pickle.dumps(None)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """Call the function."""
        return restored(self)(*arguments, **keywords)

    def __repr__(self) -> str:
        return f"<stored function {self.__name__}>"


def name_of(function: Any) -> str:
    """Return what to call a function, or a partial one, in a message."""
    return getattr(getattr(function, "func", function), "__name__", type(function).__name__)


def stored(function: Any) -> Stored:
    """Return a function as it goes into a pickle."""
    return function if isinstance(function, Stored) else Stored(function)


def restored(function: Any) -> Any:
    """Undo `stored`; any other value is returned as it is."""
    if not isinstance(function, Stored):
        return function
    advice = "the model can still predict, but solving or certifying needs the function"
    try:
        found = pickle.loads(function._pickled)
    except Exception as error:  # importing runs the module, and code is tied to Python's version
        raise InputError(f"{function.__name__} cannot be loaded ({error}); {advice}") from None
    if found is None:
        raise InputError(f"{function.__name__} could not be pickled; {advice}")
    return found
