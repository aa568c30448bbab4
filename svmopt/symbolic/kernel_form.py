"""Write a dual in the products of its points, if no rotation of their features would change it.

A *basis* is a factor whose columns lie in a feature space, such as Xᵀ. Bases that are added or
multiplied share a space. The space has a kernel form if its vectors meet just one another, the
Euclidean norm and 0. A multiplier in it is then a sum of the points: the dual is concave and
unchanged by the reflection in their span, so the projection on that span is no worse.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import sympy as sp

from svmopt.symbolic.algebra import Call, Expr, flip
from svmopt.symbolic.engine import Derivation
from svmopt.symbolic.formulas import (
    SCALAR,
    Formula,
    arguments,
    call,
    inner,
    of,
    quotient,
    split,
    word_of,
    zeros,
)
from svmopt.symbolic.naming import Names
from svmopt.symbolic.scores import score_terms
from svmopt.symbolic.selectors import is_selector

_COEFFICIENTS = ("gamma", "delta", "eta", "kappa")
_POINTS = ("t", "p")


class KernelForm(NamedTuple):
    """A dual with Gram matrices in place of its points."""

    objective: Formula
    nonnegative: list[Formula]
    zero: list[Formula]
    grams: dict[Expr, tuple[Formula, Formula]]  # K = ABᵀ, where the rows of A and B are points
    expansions: dict[Expr, Formula]  # variables and multipliers, as sums of points
    coefficients: list[Expr]  # the unknowns in the multipliers' sums
    decision: Formula | None = None  # f(x)


@dataclass
class _Space:
    """The bases of one feature space, and the Gram matrices that have been asked of it."""

    kernel: str
    bases: list[Expr]
    grams: dict[Expr, tuple[Formula, Formula]] = field(default_factory=dict)

    def holds(self, v: Formula) -> bool:
        return bool(v) and all(word and word[0] in self.bases for word in v.terms)

    def gram(self, F: Expr, G: Expr) -> Formula:
        """Return FᵀG as a symbol. A factor that is no basis is a new point."""
        if F in self.bases and self.bases.index(F) > self.bases.index(G):
            return self.gram(G, F).T
        block = f"{self.kernel}({_symbol(F)}, {_symbol(G)})"
        K = sp.MatrixSymbol(self.kernel if self.bases == [F] else block, F.cols, G.cols)
        self.grams[K] = of(F).T, of(G).T
        return of(K)

    def coefficients(self, v: Formula) -> dict[Expr, Formula]:
        """Return the a for each basis F, such that v = Σ Fa."""
        parts = {F: {w[1:]: c for w, c in v.terms.items() if w[0] == F} for F in self.bases}
        return {F: Formula(terms, (F.cols, v.shape[1])) for F, terms in parts.items() if terms}

    def product(self, F: Expr, v: Formula) -> Formula:
        """Return Fᵀv."""
        terms = (self.gram(F, G) @ a for G, a in self.coefficients(v).items())
        return sum(terms, zeros((F.cols, v.shape[1])))

    def square(self, v: Formula) -> Formula:
        """Return ‖v‖², block by block."""
        result, parts = zeros(SCALAR), self.coefficients(v).items()
        for (F, a), (G, b) in itertools.combinations_with_replacement(parts, 2):
            (j, p), (k, q) = split(a), split(b)
            if F == G:
                result += call("quad_form", p, self.gram(F, F), shape=SCALAR) * (j * k)
            else:
                result += inner(p, self.gram(F, G) @ q, whole=True) * (2 * j * k)
        return result

    def rewritten(self, formula: Formula) -> Formula:
        """Return a formula with Gram matrices for the products and norms in this space."""
        result = zeros(formula.shape)
        for word, c in formula.rebuilt(self._function).terms.items():
            product, rest = word_of((), formula.shape[0]) * c, word
            while rest:
                F, G = flip(rest[:1])[0], rest[1] if rest[1:] else None
                is_pair = F in self.bases and G in self.bases
                product @= self.gram(F, G) if is_pair else of(rest[0])
                rest = rest[1 + is_pair :]
            result += product
        return result

    def _function(self, factor: Expr) -> Formula | None:
        if not isinstance(factor, Call):
            return None
        inside = [self.rewritten(x) for x in arguments(factor)]
        for v, *others in _contracted(factor, inside):
            if all(map(self.holds, [v, *others])):
                return self._euclidean(factor, v, others[0] if others else None)
        if factor.name == "quotient" and self.holds(inside[0]):
            parts = self.coefficients(inside[0]).items()
            return sum((of(F) @ quotient(a, inside[1]) for F, a in parts), zeros(factor.shape))
        if inside == arguments(factor):
            return of(factor)
        return call(factor.name, *inside, options=factor.options, shape=factor.shape)

    def _euclidean(self, factor: Call, v: Formula, other: Formula | None) -> Formula:
        parts = self.coefficients(v).items()
        if other is not None:
            return sum((inner(a, self.product(F, other)) for F, a in parts), zeros(SCALAR))
        if factor.shape == SCALAR:
            square = self.square(v)
        else:
            square = call("diagonal", self.rewritten(v.T @ v), shape=(v.shape[1], sp.S.One))
            square = square if square.shape == factor.shape else square.T
        if factor.name == "quad_over_lin":
            return quotient(square, self.rewritten(arguments(factor)[1]))
        return call("power", square, options=(sp.S.Half,)) if factor.name == "norm" else square


def kernel_form(
    dual: Derivation, names: Sequence[str], *, with_decision: bool
) -> KernelForm | None:
    """Return the dual in the Gram matrices of each space that allows it, or None if none does.

    `names` are free names for the kernels.
    """
    form = KernelForm(dual.objective, dual.nonnegative, list(dual.zero.values()), {}, {}, [])
    matrices = {x for x in _symbols(_formulas(form)) if _is_points(x)}
    spaces: list[_Space] = []
    for X in sorted(matrices - {*dual.multipliers}, key=lambda x: (x.name != "X", x.name)):
        for F in (sp.Transpose(X), X):
            if any(each.has([X]) for each in _formulas(form)) and (
                found := _in_space(form, F, names[len(spaces)], dual)
            ):
                form, spaces = found[0], [*spaces, found[1]]
    if not spaces:
        return None
    for x, value in dual.solution.items():
        for m, expansion in form.expansions.items():
            value = value.given(m, expansion)
        for space in spaces:
            value = space.rewritten(value)
        if any(space.holds(value) or space.holds(value.T) for space in spaces):
            form.expansions[x] = value
    decision = _decision(dual, form.expansions, spaces) if with_decision else None
    grams = {K: pair for space in spaces for K, pair in space.grams.items()}
    return form._replace(grams=grams, decision=decision)


def _formulas(form: KernelForm) -> list[Formula]:
    return [form.objective, *form.nonnegative, *form.zero]


def _symbols(formulas: Sequence[Formula]) -> set[Expr]:
    return {x for each in formulas for x in each.expr.atoms(sp.MatrixSymbol)}


def _symbol(factor: Expr) -> Expr:
    return factor.arg if isinstance(factor, sp.Transpose) else factor


def _is_points(x: Expr) -> bool:
    return isinstance(x, sp.MatrixSymbol) and not is_selector(x) and 1 not in x.shape


def _contracted(factor: Call, inside: list[Formula]) -> list[list[Formula]]:
    """Return the arguments of a Euclidean norm or product, with each axis it sums over as rows."""
    is_euclidean = (factor.name, factor.options) == ("norm", (2,))
    if not is_euclidean and factor.name not in ("sum_squares", "quad_over_lin", "inner"):
        return []
    vectors = inside[: 2 if factor.name == "inner" else 1]
    return [[v.T if axis else v for v in vectors] for axis in (0, 1) if factor.shape[axis] == 1]


def _meetings(form: KernelForm) -> Iterator[set[Expr]]:
    """Yield sets of factors, of which each is a basis of a space if one is."""
    calls = {f for each in _formulas(form) for f in each.expr.atoms(Call)}
    sums = [[v] for h in form.zero for v in (h, h.T)]
    for vectors in sums + [each for f in calls for each in _contracted(f, arguments(f))]:
        yield {word[0] for v in vectors for word in v.terms if word}
    for formula in _formulas(form) + [x for f in calls for x in arguments(f)]:
        for word in formula.terms:
            yield from ({*flip((F,)), G} for F, G in itertools.pairwise(word))


def _in_space(
    form: KernelForm, first: Expr, kernel: str, dual: Derivation
) -> tuple[KernelForm, _Space] | None:
    """Rewrite the dual in the space of one basis, if that leaves none of the space's points."""
    bases, meetings = {first}, list(_meetings(form))
    while more := {F for each in meetings if each & bases for F in each} - bases:
        bases |= more
    free = sorted((F for F in bases if _symbol(F) in dual.multipliers), key=str)
    points = [first, *sorted(bases - {first, *free}, key=str)]
    if not all(_is_points(_symbol(F)) for F in points):
        return None
    symbols = set(map(_symbol, bases))
    if len(symbols) < len(bases) or symbols & {*dual.symmetric}:  # both axes of a square matrix
        return None
    if first == _symbol(first) and (len(bases) > 1 or any(h.has([first]) for h in form.zero)):
        return None  # points are rows, unless just a norm says otherwise
    space, formulas = _Space(kernel, points), _formulas(form)
    expansions = form.expansions | _expansions(free, points, formulas, dual)
    for m, value in expansions.items():
        formulas = [each.given(m, value) for each in formulas]
    objective, *limits = map(space.rewritten, formulas)
    nonnegative, zero = limits[: len(form.nonnegative)], list[Formula]()
    for h in limits[len(form.nonnegative) :]:
        v = next(filter(space.holds, (h, h.T)), None)  # a sum of points is 0 if normal to each
        zero += [h] if v is None else [space.product(F, v) for F in space.coefficients(v)]
    new = _symbols([expansions[_symbol(M)] for M in free]) - set(map(_symbol, points))
    coefficients = form.coefficients + sorted(new, key=str)
    form = KernelForm(objective, nonnegative, zero, {}, expansions, coefficients)
    if any(G.has(map(_symbol, bases)) for G in dual.semidefinite):
        return None
    return None if _symbols(_formulas(form)) & set(map(_symbol, points)) else (form, space)


def _names_in(dual: Derivation, formulas: Sequence[Formula] = ()) -> Names:
    stated = [dual.primal.objective, *(c.g for c in dual.primal.constraints), *formulas]
    symbols = {x for each in stated for x in each.expr.atoms(sp.Symbol, sp.MatrixSymbol)}
    return Names(x.name for x in [*symbols, *dual.multipliers])


def _expansions(
    free: list[Expr], points: list[Expr], formulas: list[Formula], dual: Derivation
) -> dict[Expr, Formula]:
    """Return each multiplier in the space as a sum of the points, with new coefficients."""
    names = _names_in(dual, formulas)
    expansions = {}
    for M in free:
        m, value = _symbol(M), zeros(_symbol(M).shape)
        for F in points:
            shape = (F.cols, m.cols) if m == M else (m.rows, F.cols)
            a = of(sp.MatrixSymbol(names.take(*_COEFFICIENTS), *shape))
            value += of(F) @ a if m == M else a @ of(F).T
        expansions[m] = value
    return expansions


def _expanded(w: Formula, expansions: Mapping[Expr, Formula]) -> Formula:
    """Return a multiple of a variable as a sum of points, if it is one."""
    x = _symbol(w.factor)
    return w.given(x, expansions[x]) if x in expansions else w


def _decision(
    dual: Derivation, expansions: Mapping[Expr, Formula], spaces: list[_Space]
) -> Formula | None:
    """Return the primal's score of a row, for a new point."""
    space_of = {F: space for space in spaces for F in space.bases}
    firsts = {F: space.bases[0] for F, space in space_of.items()}
    weights, offset = score_terms(dual.primal, firsts, list(expansions))
    terms, names = list[Formula](), _names_in(dual)
    for F, parts in weights.items():
        expanded = [_expanded(part, expansions) for part in parts]
        w = sum(expanded[1:], expanded[0])
        point = names.take(_symbol(F).name.lower() if terms else "x", *_POINTS)
        if not space_of[F].holds(w):
            return None
        terms.append(space_of[F].product(sp.MatrixSymbol(point, F.rows, 1), w))
    return sum([*terms[1:], offset], terms[0]) if terms else None
