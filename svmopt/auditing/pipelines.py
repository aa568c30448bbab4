"""Take a pipeline or a search apart, and give its last step the data as it saw them."""

from copy import deepcopy
from typing import Any

from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.validation import check_is_fitted

from svmopt.base.arrays import Vector, dense
from svmopt.base.errors import InputError
from svmopt.base.inputs import as_rows, castable


def require_fitted(model: Any) -> None:
    """Refuse a model that is not fitted."""
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise InputError(f"this {type(model).__name__} is not fitted; fit it first") from None


def unwrapped(model: Any) -> tuple[list[Any], Any]:
    """Return the transformers in order, and the final estimator."""
    if hasattr(model, "best_estimator_"):
        return unwrapped(model.best_estimator_)
    if not isinstance(model, Pipeline):
        return [], model
    steps, final = unwrapped(model[-1])
    if any(isinstance(part, TargetEncoder) for part in model.get_params().values()):
        raise InputError(
            "the pipeline holds a TargetEncoder, whose fit_transform differs from its transform, "
            "so the rows that the model was fitted on cannot be recomputed; keep the output of "
            "fit_transform, and fit and audit the last step on that"
        )
    return [
        step for _, step in model.steps[:-1] if step not in (None, "passthrough")
    ] + steps, final


def transformed(steps: list[Any], X: Any) -> Any:
    """Return X after the steps. They get a copy, as some work in place."""
    X = deepcopy(X) if steps else X
    for step in steps:
        try:
            X = step.transform(X)
        except Exception as error:  # a step is anyone's code
            castable("X", X)  # names a missing date, if that is the cause
            raise InputError(
                f"the pipeline's {type(step).__name__} cannot transform X: {error}"
            ) from error
    return X


def rounding_noise(steps: list[Any], X: Any, y: Any, width: int) -> Vector | None:
    """Return how far `fit_transform` is from `transform` in each column, by fitting copies."""
    fitted, applied = deepcopy(X), deepcopy(X)
    try:
        for step in map(clone, steps):
            fitted, applied = step.fit_transform(fitted, y), step.transform(applied)
        noise = dense(abs(as_rows(fitted) - as_rows(applied)).max(axis=0)).ravel()
    except Exception:  # steps that cannot be fitted again earn no allowance
        return None
    return noise if len(noise) == width else None
