"""Fenchel duality, which knows no atom.

    minimise Σ fₖ(Aₖx + cₖ)   ↔   maximise Σ [uₖᵀcₖ − fₖ*(uₖ)]  subject to  Σ Aₖᵀuₖ = 0.

The Lagrangian is linear in each outermost atom. Its slope there is the atom's weight, with which
the table turns the atom into a linear term. That uncovers the atoms within, until just variables
are left.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sympy as sp

from svmopt.symbolic.algebra import Call, Expr
from svmopt.symbolic.atoms import ATOMS
from svmopt.symbolic.conjugates import Conjugate
from svmopt.symbolic.formulas import (
    SCALAR,
    Formula,
    Shape,
    arguments,
    entrywise,
    inner,
    of,
    ones,
    symbols_in,
    word_of,
    zeros,
)
from svmopt.symbolic.symmetry import is_symmetric, symmetric_part, without_transposes


class Constraint(NamedTuple):
    """g ≥ 0, g = 0 or g ⪰ 0. The Lagrangian loses ⟨multiplier, g⟩."""

    g: Formula
    is_equality: bool
    name: str | None = None  # of its multiplier
    is_semidefinite: bool = False  # as in CVXPY, this is said of the symmetric part of g


class Primal(NamedTuple):
    """Minimise the objective; the program that was given optimises `sign` times it."""

    objective: Formula
    variables: list[Expr]
    constraints: list[Constraint]
    sign: int = 1
    nonnegative: frozenset[Expr] = frozenset()  # data that is declared so
    symmetric: frozenset[Expr] = frozenset()  # variables and data that equal their transposes


class Linearisation(NamedTuple):
    """An atom, and the linear term that replaces it."""

    atom: Call
    weight: Formula
    conjugate: Conjugate
    multipliers: list[Expr]


Step = Linearisation  # for old pickles alone, which have this name for it


@dataclass
class Derivation:
    """A dual, and the way to it. Simplifying changes the fields from `objective` on."""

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
    semidefinite: Sequence[Formula] = ()  # each is symmetric wherever the dual is feasible
    symmetric: frozenset[Expr] = frozenset()  # the primal's, and multipliers

    @property
    def remaining(self) -> list[Expr]:
        """The multipliers that are the dual's variables."""
        return [m for m in self.multipliers if m not in self.eliminated]

    @property
    def signed(self) -> set[Expr]:
        """The symbols that are known not to be negative."""
        bare = {g.factor for g in self.nonnegative if g.factor and g.is_nonnegative([g.factor])}
        return bare.intersection(self.multipliers) | self.primal.nonnegative

    def is_in_cone(self, multiplier: Expr) -> bool:
        """Say whether more than `nonnegative` and `zero` restricts a multiplier."""
        return multiplier in self.symmetric or any(g.has([multiplier]) for g in self.semidefinite)

    def plain(self, formula: Formula) -> Formula:
        """Return a formula without the transposes that symmetry makes needless."""
        return without_transposes(formula, self.symmetric, self.multipliers)

    def solved(self, formula: Formula, symbol: Expr) -> Formula:
        """Return the symbol's value where the formula is 0, and note what that divides by."""
        self.divisors |= formula.terms[symbol,].free_symbols
        return formula.solved_for(symbol)

    def eliminate(self, multiplier: Expr, value: Formula) -> None:
        """Put a value in place of a multiplier, and drop the constraints that then say nothing."""
        self.change(lambda formula: formula.given(multiplier, value))
        self.eliminated[multiplier] = value
        if multiplier in self.symmetric:
            self.zero[multiplier] = self.plain(value - value.T)
        self.tidy()

    def change(self, rewrite: Callable[[Formula], Formula]) -> None:
        """Rewrite each formula of the dual."""

        def new(formula: Formula) -> Formula:
            return self.plain(rewrite(formula))

        self.semidefinite = list(map(new, self.semidefinite))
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
        cones = self.semidefinite
        self.semidefinite = [g for k, g in enumerate(cones) if g and g not in cones[:k]]


@dataclass(frozen=True)
class _Maker:
    """Makes multipliers, by default of this shape and symmetry. It is a `conjugates.New`."""

    dual: Derivation
    names: Iterator[str]
    shape: Shape = SCALAR
    symmetric: bool = False

    def __call__(self, shape: Shape | None = None, *, symmetric: bool = False) -> Formula:
        m = sp.MatrixSymbol(next(self.names), *(shape or self.shape))
        self.dual.multipliers.append(m)
        if (symmetric if shape else self.symmetric) and m.shape != SCALAR:
            self.dual.symmetric |= {m}
        return of(m)

    def varies(self, x: Formula) -> bool:
        return x.has(self.dual.primal.variables)

    def is_symmetric(self, x: Formula) -> bool:
        return is_symmetric(x, self.dual.symmetric)

    def of_atom(self, atom: Call, weight: Formula) -> "_Maker":
        """Return the maker for an atom. If transposing changes nothing, u may be symmetric."""
        x, *others = arguments(atom)
        is_even = not others and atom.shape in (SCALAR, x.shape) and x.has(self.dual.symmetric)
        symmetric = is_even and self.is_symmetric(x) and self.is_symmetric(weight)
        return _Maker(self.dual, self.names, x.shape, symmetric)


def derive(primal: Primal, names: Iterator[str]) -> Derivation:
    """Return the dual before any multiplier is eliminated. Multipliers take the names in turn."""
    dual, slopes = Derivation(primal), {x: zeros(of(x).shape) for x in primal.variables}
    dual.symmetric, new = primal.symmetric, _Maker(dual, names)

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
            elif isinstance(factor, Call) and (adjoint := ATOMS[factor.name].adjoint):
                (inside,) = arguments(factor)
                add(adjoint(slope, inside.shape), inside)
            else:
                slopes[factor] = slopes.get(factor, zeros(slope.shape)) + slope

    add(ones(SCALAR), primal.objective)
    for c in primal.constraints:
        add(-(multiplier := new(c.g.shape, symmetric=c.is_semidefinite)), c.g)
        if c.is_semidefinite:
            dual.semidefinite = [*dual.semidefinite, multiplier]
        elif not c.is_equality:
            dual.nonnegative.append(multiplier)
    while atoms := [factor for factor in slopes if isinstance(factor, Call)]:
        atom = next(f for f in atoms if not any(other != f and other.has(f) for other in atoms))
        weight, inside, made = slopes.pop(atom), arguments(atom), len(dual.multipliers)
        rule: Any = ATOMS[atom.name].conjugate
        found = rule(new.of_atom(atom, weight), weight, *inside, *atom.options)
        for u, x in zip(found.u, inside, strict=False):
            add(u, x)
        dual.objective += found.value
        dual.nonnegative += [g for g in found.nonnegative if g.has(dual.multipliers)]
        dual.zero |= {(len(dual.steps), k): h for k, h in enumerate(found.zero)}
        dual.semidefinite = [*dual.semidefinite, *found.semidefinite]
        bounds = [*found.nonnegative, *found.semidefinite] if ATOMS[atom.name].joint else []
        for c in (c for formula in (found.value, *bounds) for c in formula.terms.values()):
            dual.divisors |= sp.denom(c).free_symbols
        dual.steps.append(Linearisation(atom, weight, found, dual.multipliers[made:]))
    for x in primal.symmetric.intersection(slopes):
        slopes[x] = symmetric_part(slopes[x])
    dual.stationarity = {x: dual.plain(g) for x, g in slopes.items()}
    dual.zero |= slopes
    dual.change(lambda formula: formula)
    dual.tidy()
    return dual
