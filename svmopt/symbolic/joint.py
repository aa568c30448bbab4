"""Eliminate the multiplier of the second argument of an atom such as xᵀP⁻¹x."""

from svmopt.symbolic.atoms import ATOMS
from svmopt.symbolic.engine import Derivation
from svmopt.symbolic.formulas import arguments


def use_second_arguments(dual: Derivation) -> None:
    """Where that argument is one variable, solve the variable's equation for the multiplier."""
    for step in dual.steps:
        if ATOMS[step.atom.name].joint and len(step.multipliers) == 2:
            x, m = arguments(step.atom)[1].part(dual.primal.variables).factor, step.multipliers[1]
            if x in dual.zero and dual.zero[x].coefficient(m):
                dual.eliminate(m, dual.solved(dual.zero.pop(x), m))
