"""What a model must say, with the answers that most models give."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from svmopt.base.arrays import Rows, Vector
from svmopt.base.errors import InputError
from svmopt.gram import Gram, gram_of
from svmopt.gram.monomials import MonomialGram, monomial_scores
from svmopt.kernels import Kernel
from svmopt.standard.form import Form, Point
from svmopt.standard.reference import Reference

if TYPE_CHECKING:
    import cvxpy


class Data(NamedTuple):
    """A problem, apart from its model."""

    X: Rows
    y: Vector  # signs, or targets
    cost: Vector  # Cᵢ: C times the weight
    kernel: Kernel
    signs: Vector | float  # what turns `alpha` into each row's coefficient in w
    expanded: bool = False  # whether a polynomial kernel is written out, so that there is a w
    known: Gram | None = None  # from an earlier form of the same model, at another C

    def gram(self, *, centred: bool = True) -> Gram:
        """Return the rows' Gram matrix."""
        if self.known:
            return self.known
        if self.expanded:
            return MonomialGram(self.kernel, self.X, np.flatnonzero(self.cost), centred=centred)
        return gram_of(self.kernel, self.X, np.flatnonzero(self.cost), centred=centred)


class Numbers(NamedTuple):
    """An answer in the model's own terms. What is missing, or does not apply, is None."""

    alpha: Vector
    w: Vector | None
    b: Any = None
    rho: Any = None
    epsilon: Any = None
    radius: Any = None


class Formulation(NamedTuple):
    """A CVXPY program. Once it is solved, `read` returns each row's coefficient in w, and w."""

    program: "cvxpy.Problem"
    read: Callable[[], tuple[Vector, Vector]]


class Model(Protocol):
    """A model checks its targets, maps to the standard form and back, and states its primal."""

    _has_C: ClassVar[bool] = True
    _finds: ClassVar[str | None] = None  # the number that it has besides w and b
    _encloses: ClassVar[bool] = False  # whether f = 0 bounds a region, whose edge belongs to it

    @property
    def _may_be_hard(self) -> bool:
        """Whether C may be infinite."""
        return False

    def _given(self) -> dict[str, float]:
        """Return the numbers of a solution that are the model's own parameters."""
        return {}

    def _check_weights(self) -> None:
        """Refuse weights, if the model cannot use them."""
        return

    def _targets(self, y: Any, weights: Vector) -> tuple[Vector, NDArray[Any] | None]:
        """Return y as numbers, and the classes if there are any."""
        raise NotImplementedError

    def _form(self, data: Data) -> Form:
        """Return the standard form."""
        raise NotImplementedError

    def _reference(self, form: Form, data: Data) -> Reference:
        """Return what the form's gap is measured against."""
        return Reference()

    def _primal(self, X: Rows, y: Vector, cost: Vector) -> Formulation:
        """State the primal, for explicit features."""
        raise NotImplementedError

    def _slacks(self, margins: Vector, numbers: Numbers) -> Vector:
        """Return each row's loss."""
        raise NotImplementedError

    def _margins(self, y: Vector, f: Vector) -> Vector:
        """Return what the loss is a function of."""
        return y * f

    def _decision(self, data: Data, numbers: Numbers, X: Rows) -> Vector:
        """Return f(x) for each row of X."""
        return scores_of(data, numbers, X) + numbers.b

    def _point(self, form: Form, data: Data, numbers: Numbers) -> Point:
        """Return the numbers as a point of the form, with the best value for any that is None."""
        alpha, w = multipliers_of(form, data, numbers)
        if numbers.b is None:
            return form.completed(alpha, w)
        if numbers.b and not len(form.delta):
            raise InputError(f"this model has no intercept, so b must be 0, not {numbers.b:g}")
        return Point(alpha, np.full(len(form.delta), numbers.b), w)

    def _numbers(self, form: Form, data: Data, point: Point) -> Numbers:
        """Undo `_point`."""
        b = float(point.b.mean()) if len(point.b) else 0.0
        return Numbers(data.signs * form.net(point.alpha) + 0.0, point.w, b)


def multipliers_of(form: Form, data: Data, numbers: Numbers) -> tuple[Vector, Vector | None]:
    """Return the form's α, and w as given or else v(α)."""
    alpha = form.split(data.signs * numbers.alpha)
    return alpha, form.weights(alpha) if numbers.w is None else numbers.w


def tilted_point(form: Form, data: Data, numbers: Numbers, half: Any, tilt: Vector) -> Point:
    """Return a point whose two intercepts are b + half·tilt, with the best b or half for None."""
    (alpha, w), b, level = multipliers_of(form, data, numbers), numbers.b, np.ones(2)
    if b is None and half is None:
        return form.completed(alpha, w)
    if b is None:
        b = form.best_along(form.scores(alpha, w), half * tilt, level) - form.offset(w)
    if half is None:
        half = form.best_along(form.scores(alpha, w), (b + form.offset(w)) * level, tilt)
    return Point(alpha, b * level, w, half * tilt)


def scores_of(data: Data, numbers: Numbers, X: Rows) -> Vector:
    """Return w·φ(x) for each row of X."""
    if numbers.w is not None and data.expanded:
        return monomial_scores(data.kernel, X, numbers.w)
    if numbers.w is not None:
        return np.asarray(X @ numbers.w)
    used = np.flatnonzero(numbers.alpha)
    return data.gram().predict(X, used, (data.signs * numbers.alpha)[used])


def hinge_form(gram: Gram, y: Vector, p: Vector, u: Vector, delta: list[float]) -> Form:
    """Return a form with a hinge for each row. With two groups, y = +1 is the second."""
    group = ((y > 0) & (len(delta) == 2)).astype(np.intp)
    return Form(gram, y, p, u, np.zeros(len(y)), group, np.array(delta))
