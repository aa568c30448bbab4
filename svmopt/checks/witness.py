"""Verify that hard constraints on the margins cannot be met, by the witness of their kind."""

from types import ModuleType

from svmopt.base.arrays import Vector
from svmopt.checks import hulls, tube
from svmopt.standard.form import Form
from svmopt.standard.losses import HardMargin, HardTube

_MOST_HASHED = 50_000  # linear rows; past that, hashing them would cost more than solving
_WITNESSES: dict[type, ModuleType] = {HardMargin: hulls, HardTube: tube}


def refuse_equal_rows(form: Form, most: float = _MOST_HASHED) -> None:
    """Raise NotSeparableError if equal rows contradict each other, which defeats every kernel."""
    if (form.gram.n > most and form.gram.linear) or not form.gram.in_memory:
        return  # the solver nearly always finds another witness, without a copy of the rows
    _WITNESSES[type(form.loss)].refuse_equal_rows(form)


def refuse_overlap(form: Form, alpha: Vector) -> None:
    """Raise NotSeparableError if D rises along α while v(α) is 0 to rounding."""
    _WITNESSES[type(form.loss)].refuse_overlap(form, alpha)
