"""What there is to draw, read in one form from a problem, a solution or a fitted estimator."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from svmopt.base.arrays import Mask, Matrix, Vector, dense
from svmopt.base.errors import InputError
from svmopt.base.inputs import as_rows, as_targets, one_per, refuse_program
from svmopt.kernels import Precomputed
from svmopt.models import Classification, NuRegression, Regression, Sphere, Variant
from svmopt.models.loss import Loss, Piece, tube
from svmopt.models.model import Model
from svmopt.problem import Problem, costs, is_variant
from svmopt.solution import Solution

_AT_BOUND = 1 - 1e-6  # an interior-point α stops just short of C


@dataclass(frozen=True)
class Scene:
    """Rows, and the function that was fitted to them."""

    X: Any
    y: Vector  # each row's place in `classes` or −1; or else its target or NaN
    classes: Any
    columns: Any
    regression: bool
    f: Callable[[Any], Vector] = np.asarray  # a variant's may have several columns
    edges: tuple[float, ...] = ()  # the values of f on the margin, or of a residual on the tube
    support: dict[str, Mask] = field(default_factory=dict)  # the rows of each kind, by its name
    regions: bool = False  # whether f is the place of the class that wins
    known_loss: bool = True  # a variant's is not, so its edges are just level sets of f


def problem_of(solution: Solution) -> Problem:
    """Return a solution's problem, refusing what is no solution."""
    refuse_program(solution, "a Solution")
    if not isinstance(solution, Solution):
        raise InputError(
            f"this picture needs a Solution, not {type(solution).__name__}; solve first"
        )
    return solution.problem


def refuse_variant(subject: Any, picture: str) -> None:
    """Refuse a variant, or its problem, solution or estimator, where the loss must be known."""
    model = getattr(getattr(subject, "problem", subject), "model", subject)
    if isinstance(model, Variant) or _variants_in(subject):
        raise InputError(
            f"plot.{picture} needs a built-in model's loss, and a variant is a whole program; "
            "plot.boundary and plot.tube draw its solution. If just the loss is your own, state it "
            f"as Classification(loss=...), which plot.{picture} takes"
        )


def _variants_in(estimator: Any) -> list[Any]:
    """Return the variants' estimators that one is, or wraps as a Pipeline or a search does."""
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        return []
    parts = [estimator, *estimator.get_params(deep=True).values()]
    return [x for x in parts if hasattr(x, "primal") and hasattr(x, "targets")]


def is_regression(model: Model) -> bool:
    """Say whether the model's loss is one of the residual."""
    return isinstance(model, Regression | NuRegression)


def loss_of(model: Model, solution: Solution | None = None) -> Loss:
    """Return a model's loss, as a function of `Solution.margins`."""
    if isinstance(model, Classification | Regression):
        return model._loss
    if not model._encloses and solution is None:
        raise InputError(f"the loss of {model!r} depends on its {model._finds}; give a Solution")
    level = 0.0 if model._encloses else getattr(solution, str(model._finds))
    if is_regression(model):
        return tube(level, squared=False)
    tree = ("maximum", ("add", level, ("negate", "x")), 0.0)
    return Loss((Piece(1, level, 1.0, 0.0),), 0.0, True, tree)


def prices(problem: Problem) -> Vector:
    """Return what a unit of each row's loss costs."""
    model, cost = problem.model, costs(problem)
    return cost / cost.sum() / model.nu if isinstance(model, Sphere) else cost


def scene_of(subject: Any, X: Any = None, y: Any = None) -> Scene:
    """Read a solution, or a fitted estimator with any more rows."""
    refuse_program(subject, "a Solution or a fitted estimator")
    if isinstance(subject, Solution):
        if X is not None or y is not None:
            raise InputError("X= and y= are for an estimator; a Solution has its own rows")
        return (_of_variant if is_variant(subject.problem) else _of_solution)(subject)
    if not hasattr(subject, "predict") or isinstance(subject, type):
        raise InputError(
            f"this picture needs a Solution or a fitted estimator, not {type(subject).__name__}; "
            "solve first"
        )
    return _of_estimator(subject, X, y)


def rows_of(problem: Problem) -> Scene:
    """Read a problem's rows of positive weight."""
    rows, regression = np.flatnonzero(problem.sample_weight), is_regression(problem.model)
    X = problem.X if len(rows) == problem.X.shape[0] else problem.X[rows]
    if problem.y is None:
        return Scene(X, np.full(len(rows), np.nan), None, problem._columns, False, known_loss=False)
    y, targets = problem.y[rows], getattr(problem.model, "targets", None)
    known_loss = not is_variant(problem)
    if not (regression := regression or targets == "real") and targets != "classes":
        y = np.where((y == 0) & (targets == "partial"), -1, y.clip(0, 1))
    return Scene(X, y, problem.classes, problem._columns, regression, known_loss=known_loss)


def _of_variant(solution: Solution) -> Scene:
    """Mark no support vectors, as a variant's α is any one of those that give its w."""
    problem, scene = solution.problem, rows_of(solution.problem)

    def f(points: Any) -> Vector:
        values = solution.decision_function(points)
        return values.reshape(len(values), -1) if values.ndim > 1 else values

    def winner(points: Any) -> Any:
        return np.searchsorted(scene.classes, solution.predict(points))

    if regions := getattr(problem.model, "targets", None) == "classes":
        scene = replace(scene, f=winner, regions=regions)
    else:
        has_levels = scene.classes is not None and f(problem.X[:1]).ndim == 1
        scene = replace(scene, f=f, edges=(-1, 1) * has_levels)
    scene.f(problem.X[:1])  # one that cannot predict says so before anything is drawn
    return scene


def _of_solution(solution: Solution) -> Scene:
    problem, model = solution.problem, solution.problem.model
    scene, pieces = rows_of(problem), loss_of(model, solution).pieces
    rises = {side: [piece for piece in pieces if piece.side == side] for side in (1, -1)}
    knots = [side[0].knot for side in rises.values() if side]  # where the loss leaves its least
    if not scene.regression:
        knots = [sign * knot for knot in knots[:1] for sign in (-1, 1) if knot > 0]
    present = problem.sample_weight > 0
    alpha = solution.alpha[present] * (-1 if scene.regression else 1)
    slopes = np.where(alpha > 0, *(sum(x.u for x in side) or np.inf for side in rises.values()))
    most = slopes * prices(problem)[present]
    support = np.isin(np.flatnonzero(present), solution.support)
    bound = support & (abs(alpha) >= _AT_BOUND * most)
    if not bound.any():
        kinds = {"support vector": support}
    elif isinstance(model, Classification) and model.loss == "hinge":
        kinds = {"support, α < C": support & ~bound, "support, α = C": bound}
    else:
        kinds = {"free support": support & ~bound, "bound support": bound}
    return replace(scene, f=solution.decision_function, edges=tuple(knots), support=kinds)


def refuse_precomputed(subject: Any) -> None:
    """Refuse a problem, solution or estimator whose rows are kernel values."""
    kernel = getattr(getattr(subject, "problem", subject), "kernel", None)
    if isinstance(kernel, Precomputed) or kernel == "precomputed":
        raise InputError("a precomputed kernel has no features to draw; plot.kkt needs none")


def _of_estimator(estimator: Any, X: Any, y: Any) -> Scene:
    from sklearn.base import is_regressor
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(estimator)
    except NotFittedError:
        raise InputError(f"this {type(estimator).__name__} is not fitted; call fit first") from None
    refuse_precomputed(estimator)
    variants, best = _variants_in(estimator), getattr(estimator, "best_estimator_", estimator)
    partial = any(x.targets == "partial" for x in variants)
    if variants and hasattr(best, "solution_"):
        scene = replace(
            _of_variant(best.solution_), columns=getattr(best, "feature_names_in_", None)
        )
        rows, known = _given_rows(scene, X, y, partial)
        return scene if X is None else replace(scene, X=rows, y=known)
    if variants and X is None:
        raise InputError(f"this {type(estimator).__name__} keeps no rows; give X= and y=")
    classes, regression = getattr(estimator, "classes_", None), is_regressor(estimator)
    scene = Scene(
        dense(getattr(estimator, "support_vectors_", np.empty((0, estimator.n_features_in_)))),
        np.empty(0),
        classes,
        getattr(estimator, "feature_names_in_", None),
        regression,
        regions=classes is not None and len(classes) > 2,
        known_loss=not variants,
    )

    def f(points: Matrix) -> Vector:
        named = points if scene.columns is None else pd.DataFrame(points, columns=scene.columns)
        if scene.regions:
            return np.searchsorted(scene.classes, estimator.predict(named))
        return (estimator.predict if regression else estimator.decision_function)(named)

    vectors, (rows, known) = scene.X, _given_rows(scene, X, y, partial)
    places = np.asarray(getattr(estimator, "support_", []), int)
    if len(rows) > places.max(initial=-1) and np.array_equal(rows[places], vectors):
        support = np.isin(np.arange(len(rows)), places)
    else:  # not the training rows, so the support vectors join them
        own = np.full(len(vectors), np.nan)  # a regressor does not keep their targets
        if classes is not None and len(vectors):
            own = np.repeat(np.arange(len(classes)), estimator.n_support_)
        support = np.arange(len(rows) + len(vectors)) >= len(rows)
        rows, known = np.vstack([rows, vectors]), np.append(known, own)
    edges: tuple[float, ...] = (-1, 1) if classes is not None and len(classes) == 2 else ()
    edges = () if variants else edges  # a wrapper's f may be a difference of columns, or rescaled
    if regression:
        epsilon = getattr(estimator, "epsilon", None)
        if epsilon is None and np.isfinite(known[support]).any():  # ν: the nearest lies on the tube
            epsilon = abs(known[support] - f(rows[support])).min()
        edges = () if epsilon is None else (-epsilon, epsilon)
    return replace(scene, X=rows, y=known, f=f, edges=edges, support={"support vector": support})


def _given_rows(scene: Scene, X: Any, y: Any, partial: bool) -> tuple[Matrix, Vector]:
    """Return X and y as the scene holds them. If y is `partial`, 0 stands for no label."""
    if X is None:
        if y is not None:
            raise InputError("y= needs the rows too; give X=")
        return dense(scene.X[:0]), np.empty(0)
    rows, names = dense(as_rows(X)), scene.columns
    if rows.shape[1] != scene.X.shape[1]:
        raise InputError(f"X has {rows.shape[1]} columns, but the estimator has {scene.X.shape[1]}")
    if names is not None and list(getattr(X, "columns", names)) != list(names):
        raise InputError(f"X must have the estimator's columns, in the same order: {list(names)}")
    if scene.regression:
        if y is None:
            raise InputError("X= needs the targets too; give y=")
        return rows, as_targets(y, len(rows))
    if y is None or scene.classes is None:
        return rows, np.full(len(rows), -1.0)
    place = {label: k for k, label in enumerate(scene.classes.tolist())} | dict([(0, -1)] * partial)
    labels = one_per("y", np.asarray(y), len(rows), "row").tolist()
    for label in (label for label in labels if label not in place):
        raise InputError(f"y holds {label!r}, but the estimator's classes are {list(place)}")
    return rows, np.array([place[label] for label in labels])
