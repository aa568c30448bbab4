"""A model that is given by the user's own function."""

import copy
import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from svmopt.base.arrays import Vector, is_same, read_only
from svmopt.base.errors import InputError, row_number
from svmopt.base.functions import name_of, restored, stored
from svmopt.base.inputs import as_labels, as_signs, as_targets, choice, refuse_program
from svmopt.kernels import Kernel
from svmopt.models.model import Data, Model, Numbers

TARGETS = ("signs", "partial", "classes", "real")


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Variant(Model):
    """Minimise the CVXPY program that ``primal(X, y, C, **data)`` returns.

    With a kernel, the function's X is a factor Φ of the kernel matrix K = ΦΦᵀ. So its variables
    may meet X in products such as ``X @ w``, and otherwise just the Euclidean norm. The model
    predicts by f(x) = φ(x)·w + b, from the variables named ``"w"`` and ``"b"``.

    Parameters
    ----------
    primal : callable
        Ordinary code for dense NumPy arrays. Weights go to its parameter ``sample_weight``.
    targets : {"signs", "partial", "classes", "real"}
        What the function gets as y:

        - ``"signs"``: the two labels, as −1 and +1.
        - ``"partial"``: −1, 0 and 1 as given, where 0 marks a row with no label.
        - ``"classes"``: the sorted labels, as 0 to k − 1. An ordered categorical keeps its order.
        - ``"real"``: the numbers as given, or None.
    kernels : mapping of str to kernel or str, optional
        Further arguments that are points. ``{"Z": RBF(1)}`` gives Z a feature space of its own,
        and ``{"U": "X"}`` puts U in that of X.
    **data
        The function's further arguments.

    Attributes
    ----------
    primal, targets, kernels, data
        As given.
    """

    _primal: Callable[..., Any]  # `Stored` after unpickling, until it is needed
    targets: str
    kernels: Mapping[str, Kernel | str]
    data: Mapping[str, Any]

    def __init__(
        self,
        primal: Callable[..., Any],
        *,
        targets: str = "signs",
        kernels: Mapping[str, Kernel | str] | None = None,
        **data: Any,
    ) -> None:
        refuse_program(primal, "a function primal(X, y, C) that returns a CVXPY program")
        if not callable(primal):
            raise InputError(f"primal must be a function primal(X, y, C), not {primal!r}")
        if not isinstance(kernels, Mapping | None):
            raise InputError(f'kernels must be a dict such as {{"Z": RBF(1)}}, not {kernels!r}')
        # A Series would index by its labels, and CVXPY does not take one.
        data = {k: v.to_numpy() if isinstance(v, pd.Series) else v for k, v in data.items()}
        vars(self).update(_primal=primal, targets=choice("targets", targets, *TARGETS))
        vars(self).update(kernels=dict(kernels or {}), data=data)
        self._check_arguments()
        self._check_kernels()

    @property
    def primal(self) -> Callable[..., Any]:
        """The function. If it could not be loaded from a pickle, calling it says why."""
        with suppress(InputError):
            vars(self)["_primal"] = restored(self._primal)
        return self._primal

    def _check_arguments(self) -> None:
        for name in {"sample_weight", "C"} & self.data.keys():
            raise InputError(f"{name} belongs to the problem; pass Problem(X, y, {name}=...)")
        try:
            signature = inspect.signature(restored(self.primal))
            signature.bind("X", "y", "C", **self.data, **self._weights(np.ones(1)))
        except (TypeError, ValueError) as error:
            advice = "; X's kernel is Problem(X, y, kernel=...)" * ("kernel" in self.data)
            call = ", ".join(["X, y, C", *(f"{name}=..." for name in self.data)])
            raise InputError(f"{self._name}({call}) cannot be called: {error}{advice}") from None

    def _check_kernels(self) -> None:
        owners = ["X", *(name for name, k in self.kernels.items() if not isinstance(k, str))]
        for name, kernel in self.kernels.items():
            if name not in self.data:
                advice = "; X's kernel is Problem(X, y, kernel=...)" * (name == "X")
                raise InputError(f"kernels names {name!r}, which is not among the data{advice}")
            if isinstance(kernel, str) and kernel not in owners:
                raise InputError(
                    f"kernels[{name!r}] must be a kernel such as RBF(1), or the name of an "
                    f"argument that has one ({', '.join(owners)}), not {kernel!r}"
                )

    @property
    def _name(self) -> str:
        return name_of(self._primal)

    @property
    def _may_be_hard(self) -> bool:
        return True

    def _weights(self, weights: Vector) -> dict[str, Vector]:
        """Return the argument that takes the weights, if the function has one."""
        takes = "sample_weight" in inspect.signature(restored(self.primal)).parameters
        return {"sample_weight": weights} if takes else {}

    def _check_weights(self) -> None:
        if not self._weights(np.ones(1)):
            raise InputError(
                f"{self._name} has no parameter sample_weight, so it would ignore the weights; "
                "add one, and use it in the loss"
            )

    def _targets(self, y: Any, weights: Vector) -> tuple[Any, NDArray[Any] | None]:
        if self.targets == "signs":
            return as_signs(y, weights, hint='. Pass Variant(..., targets="classes" or "real")')
        if self.targets == "real":
            return None if y is None else as_targets(y, len(weights)), None
        labels, classes = as_labels(y, np.ones(len(weights)))
        if self.targets == "classes":
            if len(classes) < 2:
                raise InputError(f"the labels hold one class {classes.tolist()}; two are needed")
            codes = np.searchsorted(classes, labels)
            if getattr(getattr(y, "dtype", None), "ordered", False):
                order = np.argsort(y.dtype.categories.get_indexer(classes))
                codes, classes = np.argsort(order)[codes], classes[order]
            return read_only(codes), read_only(classes)
        for i in (i for i, label in enumerate(labels.tolist()) if label not in (-1, 0, 1)):
            raise InputError(
                f'row {row_number(i)} of y is {labels.tolist()[i]!r}; targets="partial" takes −1 '
                "and 1, and 0 for a row with no label"
            )
        return read_only(labels.astype(float)), read_only(np.array([-1, 1]))

    def _form(self, data: Data) -> NoReturn:
        raise InputError(
            "this is for the built-in models, not for a Variant, which works with solve, certify, "
            "compare, formulate, prove, plot.boundary and plot.tube"
        )

    def _slacks(self, margins: Vector, numbers: Numbers) -> NoReturn:
        raise InputError('a variant\'s slacks are its variable named "xi"; see Solution.values')

    _primal = _slacks = _form  # type: ignore[assignment]

    def __getstate__(self) -> dict[str, Any]:
        data = {k: stored(v) if inspect.isfunction(v) else v for k, v in self.data.items()}
        return vars(self) | {"_primal": stored(self._primal), "data": data}

    def __copy__(self) -> "Variant":
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> "Variant":
        """Copy the data, and keep the very function, which a pickle may be unable to hold."""
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self), data=copy.deepcopy(self.data, memo))
        return twin

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Variant):
            return NotImplemented
        ours, theirs = ((x.primal, x.targets, x.kernels) for x in (self, other))
        return ours == theirs and is_same(self.data, other.data)

    def __hash__(self) -> int:
        return hash((self._name, self.targets, frozenset(self.data)))

    def __repr__(self) -> str:
        parts = [self._name, *[f"targets={self.targets!r}"] * (self.targets != "signs")]
        parts += [f"kernels={self.kernels!r}"] * bool(self.kernels)
        parts += [f"{k}={repr(v) if np.isscalar(v) else '...'}" for k, v in self.data.items()]
        return f"Variant({', '.join(parts)})"
