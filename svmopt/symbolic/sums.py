"""Index notation: what a printed sum means, apart from how it is spelled."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeGuard

import sympy as sp

from svmopt.symbolic.algebra import Expr


@dataclass(frozen=True, eq=False)
class Index:
    """A running index. It gets its letter when it is printed."""

    size: Expr


@dataclass(frozen=True)
class Picked:
    """The row that a selector takes at a place."""

    selector: Expr
    place: "Place"


@dataclass(frozen=True)
class Position:
    """The place at which a selector takes a row. An entry is 0 at a row that is not taken."""

    selector: Expr
    place: "Place"


WHOLE = Index(None)  # an axis that stays a vector's, as the features do in xᵢ
Place: TypeAlias = Index | Picked | Position | None  # an axis of size 1 has none


@dataclass(frozen=True)
class Entry:
    """An entry of a symbol, or of a matrix expression that has no index form."""

    matrix: Expr
    places: tuple[Place, ...]  # its row and its column


@dataclass(frozen=True)
class Same:
    """1 where two places agree, and else 0."""

    places: tuple[Place, ...]


@dataclass(frozen=True)
class Apply:
    """A function of sums, which may run `over` indices as a maximum does. "group" is brackets."""

    name: str
    operands: tuple["Sum", ...]
    options: tuple[Expr, ...] = ()
    over: tuple[Index, ...] = ()


Factor: TypeAlias = Entry | Same | Apply


@dataclass(frozen=True)
class Term:
    """A coefficient times the sum, `over` some indices, of a product."""

    coefficient: Expr = sp.S.One
    over: tuple[Index, ...] = ()
    factors: tuple[Factor, ...] = ()


Sum: TypeAlias = tuple[Term, ...]


def lone(factor: Factor) -> Sum:
    """Return a factor as a sum."""
    return (Term(factors=(factor,)),)


def product(*sums: Sum, over: Collection[Place] = (), coefficient: Expr = sp.S.One) -> Sum:
    """Multiply sums, and add up over indices."""
    if not all(sums):
        return ()
    terms = [x[0] if len(x) == 1 else Term(factors=(Apply("group", (x,)),)) for x in sums]
    indices = [i for i in over if isinstance(i, Index)] + [i for x in terms for i in x.over]
    coefficient = sp.Mul(coefficient, *(x.coefficient for x in terms))
    term = _resolved(Term(coefficient, tuple(indices), tuple(f for x in terms for f in x.factors)))
    for group in term.factors:
        if _fixes_index(group, term.over):
            others = tuple(f for f in term.factors if f is not group)
            rest = (Term(term.coefficient, (), others),)
            each = (product((x,), rest, over=term.over) for x in group.operands[0])
            return _collected([x for total in each for x in total])
    match term:
        case Term(c, (), (Apply("group", (inside,)),)) if abs(c) == 1 or all(
            x.over for x in inside
        ):
            return tuple(replace(x, coefficient=x.coefficient * c) for x in inside)
    return (term,)


def _fixes_index(factor: Factor, over: tuple[Index, ...]) -> TypeGuard[Apply]:
    """Say whether each term of a bracket leaves one value to one of the indices."""
    return (isinstance(factor, Apply) and factor.name == "group") and any(
        all(
            any(isinstance(f, Same) and i in f.places for f in x.factors)
            for x in factor.operands[0]
        )
        for i in over
    )


def _collected(terms: list[Term]) -> Sum:
    """Write sums over the same ranges as one, if they have a factor in common."""
    first = terms[0]
    sizes = [[i.size for i in x.over] for x in terms]
    if len(terms) == 1 or not first.over or any(each != sizes[0] for each in sizes):
        return tuple(terms)
    rests = [list(_renamed(x, first.over)) for x in terms]
    common = []
    for factor in first.factors:
        if all(factor in rest for rest in rests):
            common.append(factor)
            for rest in rests:
                rest.remove(factor)
    if not common:
        return tuple(terms)
    c = first.coefficient
    inside = (
        piece
        for x, rest in zip(terms, rests, strict=True)
        for piece in product((Term(x.coefficient / c, (), tuple(rest)),))
    )
    return (Term(c, first.over, (*common, Apply("group", (tuple(inside),)))),)


def _renamed(term: Term, indices: tuple[Index, ...]) -> tuple[Factor, ...]:
    names = dict(zip(term.over, indices, strict=True))
    return tuple(changed(term.factors, lambda x: names.get(x) if isinstance(x, Index) else None))


def _resolved(term: Term) -> Term:
    """Carry out each sum over an index that a `Same` fixes, or that nothing depends on."""
    for same in (f for f in term.factors if isinstance(f, Same)):
        for index, value in (same.places[::-1], same.places):
            if index in term.over and not holds(value, index):
                return _resolved(fixed(term, same, index, value))
    used = tuple(i for i in term.over if holds(term.factors, i))
    count = sp.Mul(*(i.size for i in term.over if i not in used))
    return Term(term.coefficient * count, used, term.factors)


def fixed(term: Term, same: Same, index: Place, value: Place) -> Term:
    """Return a term whose sum over an index is carried out, as `same` leaves it one value."""
    others = tuple(f for f in term.factors if f is not same)
    over = tuple(i for i in term.over if i is not index)
    return Term(term.coefficient, over, changed(others, lambda x: value if x is index else None))


def changed(node: Any, new: Callable[[Any], Any]) -> Any:
    """Replace each part, at any depth, for which `new` gives something."""
    if (found := new(node)) is not None:
        return found
    if isinstance(node, tuple):
        return tuple(changed(x, new) for x in node)
    if isinstance(node, Term | Factor | Picked | Position):
        return type(node)(*changed(tuple(vars(node).values()), new))
    return node


def parts(node: Any) -> Iterator[Any]:
    """Yield a node and all that it is made of."""
    yield node
    if isinstance(node, Term | Factor | Picked | Position):
        node = tuple(vars(node).values())
    for x in node if isinstance(node, tuple) else ():
        yield from parts(x)


def holds(node: Any, index: Place) -> bool:
    """Say whether an index occurs."""
    return any(x is index for x in parts(node))


def as_vector(total: Sum, index: Place) -> Sum | None:
    """Return a sum with an index left out, if each term is a multiple of one vector along it."""

    def is_linear(term: Term) -> bool:
        match [f for f in term.factors if holds(f, index)]:
            case [Entry(sp.MatrixSymbol() as M, places)] if M.rows != M.cols:  # else row or column?
                return places.count(index) == 1 == sum(holds(x, index) for x in places)
            case [Apply("group", (inside,))]:
                return all(map(is_linear, inside))
        return False

    if not all(map(is_linear, total)):
        return None
    return tuple(changed(total, lambda x: WHOLE if x is index else None))
