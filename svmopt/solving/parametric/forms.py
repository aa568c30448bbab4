"""One problem at many values of C."""

import copy

import numpy as np

from svmopt.base.arrays import Vector
from svmopt.base.lazy import cached_property
from svmopt.gram import tiled_gram
from svmopt.gram.stacked import StackedGram
from svmopt.gram.tiled import TiledGram
from svmopt.problem import Problem, data_of, reference_of
from svmopt.standard.form import Form
from svmopt.standard.reference import Reference
from svmopt.standard.stack import Stack, at_costs


class Forms:
    """Standard forms that share one Gram matrix."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._unit = problem.model._form(data_of(problem)._replace(cost=problem.sample_weight))

    def __call__(self, C: float) -> Form:
        """Return the form at C."""
        problem = self.problem_at(C)
        return problem.model._form(data_of(problem)._replace(known=self._unit.gram))

    def reference(self, form: Form) -> Reference:
        """Return what the gap of one of the forms is measured against."""
        return reference_of(self.problem, form)

    def problem_at(self, C: float) -> Problem:
        """Return the problem with another C."""
        problem = copy.copy(self.problem)
        vars(problem)["C"] = C
        return problem

    @cached_property
    def least(self) -> float:
        """A lower bound on P at every C."""
        return self.reference(self._unit).least

    @cached_property
    def _tiled(self) -> TiledGram | None:
        form, problem = self._unit, self.problem
        plain = problem.classes is not None and len(form.delta) and form.present.all()
        return tiled_gram(problem.kernel, problem.X) if plain and not form.gram.linear else None

    def stacked(self, C: Vector) -> Stack | None:
        """Return the forms at several C as a stack, if the model and the kernel allow one."""
        if self._tiled is None:
            return None
        table = np.tile(np.arange(self._unit.gram.n), (len(C), 1))
        return at_costs(self._unit, StackedGram(self._tiled, table), C)
