"""An answer to a variant. It predicts without the variant's function, and without CVXPY."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmopt.base.arrays import Index, Matrix, Rows, Vector, read_only
from svmopt.base.errors import InputError
from svmopt.base.lazy import cached_property
from svmopt.problem import Problem, is_linear
from svmopt.solution import Solution
from svmopt.variants.spaces import spaces_of

_NEGLIGIBLE = 1e-6  # of the largest coefficient: what an interior point leaves in place of 0


class Witness(NamedTuple):
    """What SMO found, from which the checker can bound the optimum with no second solve."""

    alpha: dict[int, Matrix]  # by space
    x: Vector  # of the kernel QP
    z: Vector


class Numbers(NamedTuple):
    """An answer. A variable in a kernel's space is given by its coefficients on the rows."""

    values: dict[str, Any]
    objective: float
    w_axis: int | None  # that runs along X's features, if there is such a variable w
    alpha: Matrix | None = None  # for a linear w, if known; its first axis runs along the rows
    multipliers: Mapping[str, Any] = {}
    witness: Witness | None = None


class VariantSolution(Solution):
    """The `Solution` of a problem whose model is a `Variant`."""

    _witness: Witness | None = None
    _other_score: str | None = None  # how the program's score differs from f(x)

    def __init__(
        self,
        problem: Problem,
        *,
        alpha: Any = None,
        b: Any = None,
        w: Any = None,
        values: Mapping[str, Any] | None = None,
        **others: Any,
    ) -> None:
        from svmopt.variants.supplied import completed  # CVXPY is loaded on first use

        for name in (name for name, x in others.items() if x is not None):
            raise InputError(
                f'a variant\'s other variables go by name, as values={{"{name}": ...}}'
            )
        self._keep(problem, completed(problem, alpha, b, w, values))

    @classmethod
    def of(cls, problem: Problem, numbers: Numbers, **record: Any) -> "VariantSolution":
        """Return a solver's numbers as a solution, with the `record` of its status and history."""
        solution = cls.__new__(cls)
        solution._keep(problem, numbers)
        vars(solution).update(record)
        return solution

    def _keep(self, problem: Problem, numbers: Numbers) -> None:
        from svmopt.variants.intercept import other_score

        values = {name: _fixed(x) for name, x in numbers.values.items()}
        alpha, w = numbers.alpha, None
        if numbers.w_axis is not None:
            w = np.moveaxis(values["w"], numbers.w_axis, 0)
            alpha, w = (alpha, w) if is_linear(problem) else (w, None)
            vars(self)["_other_score"] = other_score(problem, numbers.w_axis)
        vars(self).update(
            problem=problem,
            alpha=None if alpha is None else _fixed(alpha),
            w=w,
            b=values.get("b", 0.0),
            values=values,
            multipliers={label: _fixed(z) for label, z in numbers.multipliers.items()},
            objective=float(numbers.objective),
            _witness=numbers.witness,
        )

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the witness, whose layout is CVXPY's; `certify` can find another."""
        return {name: x for name, x in vars(self).items() if name not in ("_witness", "_space")}

    @cached_property
    def support(self) -> Index:
        """The rows of X with a coefficient in w that is not 0, or negligible."""
        if self.alpha is None:
            return read_only(np.zeros(0, np.intp))
        n = self.problem.X.shape[0]
        sizes = abs(self.alpha[:n]).reshape(n, -1).max(axis=1)
        is_sparse = not sizes.all()
        return read_only(np.flatnonzero(sizes > (0 if is_sparse else _NEGLIGIBLE * sizes.max())))

    @cached_property
    def margins(self) -> Vector:
        """Each row's yᵢf(xᵢ) for two labels, its residual for real targets, and otherwise f(xᵢ)."""
        f, y = self._decide(self.problem.X), self.problem.y
        if y is None or f.ndim > 1 or self._targets == "classes":
            return read_only(f)
        return read_only(y - f if self._targets == "real" else y * f)

    @property
    def xi(self) -> Vector:
        """The value of the variable named ``"xi"``."""
        if "xi" not in self.values:
            raise InputError('the variant has no variable named "xi"; see .values and .margins')
        return self.values["xi"]

    @property
    def _targets(self) -> str:
        return self.problem.model.targets  # type: ignore[attr-defined]

    @cached_property
    def _space(self) -> Any:
        return spaces_of(self.problem)[0]

    def _decide(self, X: Rows) -> Vector:
        if self.w is None and self.alpha is None:
            raise InputError(
                'the variant has no variable named "w" with an entry for each column of X, so it '
                'cannot predict; state one as cp.Variable(X.shape[1], name="w")'
            )
        if self._other_score:
            warnings.warn(
                f"predictions use f(x) = φ(x)·w + b, but the variant's program {self._other_score}",
                stacklevel=3,
            )
        w = self.alpha if self.w is None else self.w
        columns = w.reshape(len(w), -1)
        if self.w is None:
            used = [np.flatnonzero(column) for column in columns.T]
            pairs = zip(used, columns.T, strict=True)
            scores = np.transpose([self._space.gram.predict(X, i, c[i]) for i, c in pairs])
        else:
            scores = np.asarray(X @ columns)
        b = np.squeeze(self.b)
        scores = scores.reshape(len(scores), *[size for size in w.shape[1:] if size > 1])
        try:
            return np.expand_dims(scores, tuple(range(1, b.ndim - scores.ndim + 2))) + b
        except ValueError:
            raise InputError(
                f"a row's φ(x)·w has the shape {w.shape[1:]}, to which b of the shape "
                f"{np.shape(self.b)} cannot be added; give one of them another name"
            ) from None

    def _predicted(self, f: Vector) -> NDArray[Any]:
        classes, columns = self.problem.classes, f.reshape(len(f), -1)
        if classes is None:
            return f
        if columns.shape[1] == len(classes) - 1:
            return classes[(columns > 0).sum(axis=1)]
        if columns.shape[1] == len(classes) and self._targets == "classes":
            return classes[columns.argmax(axis=1)]
        needed = f"{len(classes)} or {len(classes) - 1}" if self._targets == "classes" else "one"
        raise InputError(
            f'f(x) has {columns.shape[1]} columns, but targets="{self._targets}" with '
            f"{len(classes)} classes predicts from {needed}, one for each of w's columns or of "
            'the intercepts in "b"; use decision_function'
        )

    def __repr__(self) -> str:
        support = f"{len(self.support)} support vectors, " * (self.alpha is not None)
        route = f", by {' → '.join(self.route)}" * bool(self.route)
        return f"Solution({self.status}, {support}objective={self.objective:.9g}{route})"


def _fixed(value: Any) -> Any:
    """Return a float, or a private array that cannot be written to."""
    return read_only(np.array(value, float)) if np.ndim(value) else float(value)
