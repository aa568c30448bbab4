"""Show scikit-learn the arguments of a variant's function, as parameters and as metadata."""

import copy
import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial, update_wrapper
from typing import Any, Self

from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils.metadata_routing import UNCHANGED

from svmopt.base.errors import InputError
from svmopt.base.functions import name_of, restored, stored

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_NAMED = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


def further_parameters(primal: Any) -> tuple[dict[str, Any], bool]:
    """Return the default of each parameter after X, y and C, and whether any other name is taken.

    What is no function takes any name, since scikit-learn leaves all refusals to `fit`.
    """
    try:
        parameters = list(inspect.signature(restored(primal)).parameters.values())
    except (TypeError, ValueError):
        return {}, True
    further = [p for k, p in enumerate(parameters) if k >= 3 or p.kind not in _POSITIONAL]
    is_open = any(p.kind is p.VAR_KEYWORD for p in further)
    return {p.name: p.default for p in further if p.kind in _NAMED}, is_open


def _loaded(value: Any) -> Any:
    """Undo `stored`, unless the function is gone, which `fit` will say."""
    with suppress(InputError):
        return restored(value)
    return value


class weighted_if_primal_is:
    """A `fit` that shows ``sample_weight`` in its signature just if the function takes it.

    Meta-estimators read the signature: bagging, for one, then draws rows instead of weighting them.
    """

    def __init__(self, fit: Callable[..., Any]) -> None:
        self._fit = fit

    def __get__(self, instance: Any, owner: type | None = None) -> Callable[..., Any]:
        if instance is None or "sample_weight" in instance._names:
            return self._fit.__get__(instance, owner)
        fit: Any = update_wrapper(partial(self._fit, instance), self._fit)
        _, *parameters = inspect.signature(self._fit).parameters.values()
        fit.__signature__ = inspect.Signature([p for p in parameters if p.name != "sample_weight"])
        return fit


class FunctionParameters(BaseEstimator):
    """An estimator whose parameters include those of its function `primal`.

    Just the values that were set are kept, so another function brings its own defaults.
    """

    _primal: Any  # `Stored` after unpickling, until it is needed
    _names: tuple[str, ...] = ()  # of its further parameters, known without loading it
    _given: dict[str, Any] = {}  # noqa: RUF012, as it is replaced and never changed

    def __init_subclass__(cls, **options: Any) -> None:
        own = cls.set_fit_request
        super().__init_subclass__(**options)
        cls.set_fit_request = own  # type: ignore[method-assign]  # scikit-learn 1.7 replaces it

    @property
    def primal(self) -> Any:
        """The function. Setting another drops the parameters that it does not take."""
        return _loaded(self._primal)

    @primal.setter
    def primal(self, primal: Any) -> None:
        defaults, is_open = further_parameters(primal)
        self._given = {k: x for k, x in self._given.items() if is_open or k in defaults}
        self._primal, self._names = primal, tuple(defaults)

    def _is_reserved(self, name: str) -> bool:
        own = (*self._get_param_names(), "X", "y", "sample_weight")
        return name in own or "__" in name or hasattr(type(self), name)

    def _parameters(self) -> dict[str, Any]:
        defaults = further_parameters(self._primal)[0].items()
        found = {name: x for name, x in defaults if x is not inspect.Parameter.empty} | self._given
        return {name: _loaded(x) for name, x in found.items() if not self._is_reserved(name)}

    def __getattr__(self, name: str) -> Any:
        if (name in self._names or name in self._given) and name in (found := self._parameters()):
            return found[name]
        return object.__getattribute__(self, name)  # which raises the usual error

    def __setattr__(self, name: str, value: Any) -> None:
        if (name in self._names or name in self._given) and not self._is_reserved(name):
            name, value = "_given", self._given | {name: value}
        super().__setattr__(name, value)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the estimator's parameters, and those of the function that have a value."""
        found = super().get_params(deep)
        for name, value in self._parameters().items():
            found[name] = value
            if deep and hasattr(value, "get_params") and not isinstance(value, type):
                found |= {f"{name}__{key}": x for key, x in value.get_params().items()}
        return found

    def set_params(self, **params: Any) -> Self:
        """Set `primal` first, then the others, which may be the new function's; return self."""
        if "primal" in params:
            self.primal = params.pop("primal")
        defaults, is_open = further_parameters(self._primal)
        for name in [name for name in params if not self._is_reserved(name)]:
            if not (is_open or name in defaults or name in self._given):
                valid = sorted({*self._get_param_names(), *defaults} - {"sample_weight"})
                raise InputError(
                    f"Invalid parameter {name!r} for {type(self).__name__} with the function "
                    f"{name_of(self._primal)}. Valid parameters are: {valid}."
                )
            self._given = self._given | {name: params.pop(name)}
        return super().set_params(**params)

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        """Name a function without its address, which differs from one process to the next."""
        return re.sub(r"<function (\S+) at 0x\w+>", r"\1", super().__repr__(N_CHAR_MAX))

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()  # to which the function's defaults were given too
        twin._given = {name: twin._given.get(name, x) for name, x in self._given.items()}
        return twin

    def _arguments(self, data: dict[str, Any]) -> dict[str, Any]:
        """Return the function's further arguments, with the `data` that was passed to `fit`."""
        kind, function = type(self).__name__, name_of(self._primal)
        if "sample_weight" in self._given:
            raise InputError("sample_weight has an entry for each row, so pass it to fit")
        for name in (*self._names, *self._given, *data):
            if name in self._names and name != "sample_weight" and self._is_reserved(name):
                raise InputError(
                    f"{function}'s parameter {name} clashes with a name that {kind} or "
                    "scikit-learn uses; rename it"
                )
            if name != "sample_weight" and self._is_reserved(name):
                raise InputError(f"{name} cannot be passed on to {function}; {kind} uses that name")
            if name in data and self._given.get(name) is not None:
                raise InputError(f"{name} was given both to {kind} and to fit; leave out one")
        arguments = {name: restored(x) for name, x in self._given.items()} | data
        for name, default in further_parameters(self._primal)[0].items():
            if default is inspect.Parameter.empty and name not in (*arguments, "sample_weight"):
                searches = ". A search keeps groups for its splitter, unless metadata is routed"
                raise InputError(
                    f"{function} needs {name}; pass it to fit if it has an entry for each row, "
                    f"and otherwise to {kind}{searches * (name == 'groups')}"
                )
        return arguments

    def get_metadata_routing(self) -> Any:
        """Return the requests for metadata. By default, `fit` asks for the function's arguments."""
        requests = super().get_metadata_routing()
        for name in self._names:
            if name not in requests.fit.requests and not self._is_reserved(name):
                requests.fit.add_request(param=name, alias=True)
        return requests

    def set_fit_request(self, **aliases: bool | str | None) -> Self:
        """Route ``sample_weight`` or the function's arguments as in scikit-learn; return self."""
        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "This method is only available when metadata routing is enabled. You can enable "
                "it using sklearn.set_config(enable_metadata_routing=True)."
            )
        accepted, requests = {"sample_weight", *self._names}, super().get_metadata_routing()
        if (unknown := aliases.keys() - accepted) and not further_parameters(self._primal)[1]:
            raise TypeError(f"Unexpected args: {unknown} in fit. Accepted are: {accepted}")
        for name, alias in aliases.items():
            if alias is not UNCHANGED:
                requests.fit.add_request(param=name, alias=alias)
        self._metadata_request = requests
        return self

    def __getstate__(self) -> dict[str, Any]:
        primal = stored(self._primal) if callable(self._primal) else self._primal
        given = {k: stored(x) if inspect.isfunction(x) else x for k, x in self._given.items()}
        return super().__getstate__() | {"_primal": primal, "_given": given}

    # A copy keeps the function itself, which a pickle may be unable to.
    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        twin.__dict__.update(copy.deepcopy(vars(self), memo))
        return twin
