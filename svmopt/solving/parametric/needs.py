"""Which problems can be followed as their bounds move."""

from svmopt.base.errors import InputError, NotConvexError
from svmopt.checks.convexity import kernel_defect
from svmopt.checks.failures import sentence
from svmopt.problem import Problem
from svmopt.standard.form import Form

MAX_ROWS = 20_000  # the time grows with their cube, to hours here
AIM = 1e-11  # the gap of a fresh solve, as every step from it inherits its error


def followable(name: str, problem: Problem, models: tuple[type, ...], form: Form) -> Form:
    """Return the problem's form, unless the function of that name cannot take it."""
    if not isinstance(problem.model, models):
        kinds = " or ".join(model.__name__ for model in models)
        raise InputError(f"{name} needs a {kinds} model, not {problem.model!r}")
    if not form.penalty.w_is_v:
        raise InputError(f'{name} needs penalty="l2", under which w is unique')
    if not form.gram.in_memory:
        raise InputError(f"{name} needs X in memory, not a Dask array")
    if len(form.rows) > MAX_ROWS:
        raise InputError(
            f"{name} takes up to {MAX_ROWS:,} rows, not {len(form.rows):,}; "
            "take a sample, or use a grid and folds"
        )
    if defect := kernel_defect(form.gram, form.rows):
        raise NotConvexError(f"{sentence(defect)}; {name} needs a valid kernel")
    return form
