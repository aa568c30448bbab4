"""Fenchel duality, which knows no atom.

    minimise Σ fₖ(Aₖx + cₖ)   ↔   maximise Σ [uₖᵀcₖ − fₖ*(uₖ)]  subject to  Σ Aₖᵀuₖ = 0.

The Lagrangian is linear in each outermost atom. Its slope there is the atom's weight, with which
the table turns the atom into a linear term. That uncovers the atoms within, until just variables
are left.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sympy as sp

from svmopt.symbolic.algebra import Call, Expr
from svmopt.symbolic.atoms import ATOMS
from svmopt.symbolic.conjugates import Conjugate
from svmopt.symbolic.formulas import (
    SCALAR,
    Formula,
    arguments,
    entrywise,
    inner,
    of,
    ones,
    symbols_in,
    word_of,
    zeros,
)


class Constraint(NamedTuple):
    """g ≥ 0, or g = 0. The Lagrangian loses ⟨multiplier, g⟩."""

    g: Formula
    is_equality: bool
    name: str | None = None  # of its multiplier


class Primal(NamedTuple):
    """Minimise the objective; the program that was given optimises `sign` times it."""

    objective: Formula
    variables: list[Expr]
    constraints: list[Constraint]
    sign: int = 1
    nonnegative: frozenset[Expr] = frozenset()  # data that is declared so


class Linearisation(NamedTuple):
    """An atom, and the linear term that replaces it."""

    atom: Call
    weight: Formula
    conjugate: Conjugate
    multipliers: list[Expr]


Step = Linearisation  # for old pickles alone, which have this name for it


@dataclass
class Derivation:
    """A dual, and the way to it. Simplifying changes the last six fields."""

    primal: Primal
    multipliers: list[Expr] = field(default_factory=list)  # the constraints' come at the start
    steps: list[Linearisation] = field(default_factory=list)
    stationarity: dict[Expr, Formula] = field(default_factory=dict)
    objective: Formula = field(default_factory=lambda: zeros(SCALAR))
    nonnegative: list[Formula] = field(default_factory=list)
    zero: dict[Any, Formula] = field(default_factory=dict)  # under a variable, if it is its slope
    solution: dict[Expr, Formula] = field(default_factory=dict)
    eliminated: dict[Expr, Formula] = field(default_factory=dict)
    divisors: set[Expr] = field(default_factory=set)  # scalars that are taken not to be 0

    @property
    def remaining(self) -> list[Expr]:
        """The multipliers that are the dual's variables."""
        return [m for m in self.multipliers if m not in self.eliminated]

    @property
    def signed(self) -> set[Expr]:
        """The symbols that are known not to be negative."""
        bare = {g.factor for g in self.nonnegative if g.factor and g.is_nonnegative([g.factor])}
        return bare.intersection(self.multipliers) | self.primal.nonnegative

    def solved(self, formula: Formula, symbol: Expr) -> Formula:
        """Return the symbol's value where the formula is 0, and note what that divides by."""
        self.divisors |= formula.terms[symbol,].free_symbols
        return formula.solved_for(symbol)

    def eliminate(self, multiplier: Expr, value: Formula) -> None:
        """Put a value in place of a multiplier, and drop the constraints that then say nothing."""
        self.change(lambda formula: formula.given(multiplier, value))
        self.eliminated[multiplier] = value
        self.tidy()

    def change(self, new: Callable[[Formula], Formula]) -> None:
        """Rewrite each formula of the dual."""
        self.objective, self.nonnegative = new(self.objective), list(map(new, self.nonnegative))
        for formulas in (self.zero, self.solution, self.eliminated):
            formulas.update({key: new(formula) for key, formula in formulas.items()})

    def tidy(self) -> None:
        """Drop repeated constraints, and those that the multipliers' signs imply."""
        signed, kept = self.signed, []
        for g in self.nonnegative:
            is_sign = g.factor in self.multipliers
            g = of(g.factor) if is_sign and g.is_nonnegative(signed) else g
            if g not in kept and (is_sign or not g.is_nonnegative(signed)):
                kept.append(g)  # one on data alone says when the primal is bounded
        self.nonnegative, self.zero = kept, {key: h for key, h in self.zero.items() if h}


def derive(primal: Primal, names: Iterator[str]) -> Derivation:
    """Return the dual before any multiplier is eliminated. Multipliers take the names in turn."""
    dual, slopes = Derivation(primal), {x: zeros(of(x).shape) for x in primal.variables}

    def new(shape: Any) -> Formula:
        dual.multipliers.append(sp.MatrixSymbol(next(names), *shape))
        return of(dual.multipliers[-1])

    def add(u: Formula, x: Formula) -> None:
        """Add ⟨u, x⟩ to the Lagrangian."""
        varying = x.part(primal.variables)
        dual.objective += inner(u, x - varying)
        for word, c in varying.terms.items():
            (k,) = (k for k, factor in enumerate(word) if symbols_in(factor) & {*primal.variables})
            left, factor, right = word_of(word[:k], x.shape[0]), word[k], word[k + 1 :]
            slope = left.T @ u @ word_of(right, x.shape[1]).T * c
            if isinstance(factor, sp.Transpose):
                factor, slope = factor.arg, slope.T
            if isinstance(factor, Call) and factor.name == "multiply":
                constant, other = arguments(factor)
                add(entrywise(constant, slope), other)
            else:
                slopes[factor] = slopes.get(factor, zeros(slope.shape)) + slope

    add(ones(SCALAR), primal.objective)
    for g, is_equality, _ in primal.constraints:
        add(-(multiplier := new(g.shape)), g)
        dual.nonnegative += [] if is_equality else [multiplier]
    while atoms := [factor for factor in slopes if isinstance(factor, Call)]:
        atom = next(f for f in atoms if not any(other != f and other.has(f) for other in atoms))
        weight, inside, made = slopes.pop(atom), arguments(atom), len(dual.multipliers)
        rule: Any = ATOMS[atom.name].conjugate
        found = rule(lambda: new(inside[0].shape), weight, *inside, *atom.options)  # noqa: B023
        for u, x in zip(found.u, inside, strict=False):
            add(u, x)
        dual.objective += found.value
        dual.nonnegative += [g for g in found.nonnegative if g.has(dual.multipliers)]
        dual.zero |= {(len(dual.steps), k): h for k, h in enumerate(found.zero)}
        dual.divisors |= {x for c in found.value.terms.values() for x in sp.denom(c).free_symbols}
        dual.steps.append(Linearisation(atom, weight, found, dual.multipliers[made:]))
    dual.stationarity = slopes
    dual.zero |= slopes
    dual.tidy()
    return dual
