"""Gather the constraints or terms that a loop has made into one, with whole vectors."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from svmopt.base.arrays import dense
from svmopt.symbolic.stacking import INDEXING, Unstackable, kind_of, shaped, stacked
from svmopt.symbolic.symbols import SMALL_SIZE, stem_of

_ENTRY_BY_ENTRY = ("Inequality", "Equality", "NonPos", "NonNeg", "Zero")
_FEWEST = 3  # members of a family; two are as plain apart


class Family(NamedTuple):
    """Expressions, and one that has them as its entries or rows."""

    members: Sequence[Any]
    whole: Any


def gathered(program: cp.Problem) -> tuple[cp.Problem, list[Family]]:
    """Return the same program with each family as one constraint or term, and the families."""
    gatherer = _Gatherer()
    objective, *constraints = _rewritten_parts(program, gatherer.term)
    constraints = gatherer.constraints(constraints)
    if gatherer.families and (new := cp.Problem(objective, constraints)).is_dcp():
        return new, gatherer.families
    return program, []


def rewritten(program: cp.Problem, change: Callable[[Any], Any]) -> cp.Problem:
    """Return the program with `change` applied to each node, after its arguments."""
    objective, *constraints = _rewritten_parts(program, change)
    return cp.Problem(objective, constraints)


def _rewritten_parts(program: cp.Problem, change: Callable[[Any], Any]) -> list[Any]:
    known: dict[int, Any] = {}

    def new(node: Any) -> Any:
        if id(node) not in known:
            known[id(node)] = change(_with_args(node, [new(arg) for arg in node.args]))
        return known[id(node)]

    parts = [program.objective, *program.constraints]
    return [_with_args(x, [new(arg) for arg in x.args]) for x in parts]


def _with_args(node: Any, args: list[Any]) -> Any:
    """Return an expression, an objective or a constraint with other arguments."""
    if all(new is old for new, old in zip(args, node.args, strict=True)):
        return node
    copy = node.copy(args)
    return copy.set_label(node.label) if isinstance(node, cp.Constraint) else copy


class _Forms:
    """Numbers the nodes, so that those with the same `detail` at every depth share a number."""

    def __init__(self, detail: Callable[[Any], Any]) -> None:
        self._detail, self._numbers = detail, dict[Any, int]()
        self._known: dict[int, tuple[Any, int]] = {}  # it keeps each node, and so its id

    def __call__(self, node: Any) -> int:
        if id(node) not in self._known:
            form = self._detail(node), *map(self, node.args)
            self._known[id(node)] = node, self._numbers.setdefault(form, len(self._numbers))
        return self._known[id(node)][1]


def _outline(node: Any) -> Any:
    """Return all about a node but its indices and, for a constant, its value."""
    if isinstance(node, cp.Constraint):
        return type(node), node.label and stem_of(node.label), getattr(node, "axis", None)
    if node.size and (isinstance(node, cp.Constant) or kind_of(node) in INDEXING):
        return type(node), node.shape
    if not node.args or not node.size:
        return id(node)
    return type(node), node.shape, *map(_option, node.get_data() or [])


def _option(x: Any) -> Any:
    if isinstance(x, cp.Expression) and not isinstance(x, cp.Constant):
        return id(x)
    return dense(x.value).tobytes() if isinstance(x, cp.Constant) else repr(x)


def _indices(node: Any) -> Any:
    return repr(node.get_data()[0]) if kind_of(node) in INDEXING else None


def _numbers(node: Any) -> Any:
    if isinstance(node, cp.Constraint):
        return node.label
    is_numbers = isinstance(node, cp.Constant) and node.size
    return (node.value.min(), node.value.max()) if is_numbers else None


def _added(stack: Any) -> Any:
    """Return the sum of a stack's entries or rows; as a product, if they are weighted."""
    count = stack.shape[0]
    if kind_of(stack) == "broadcast_to" and stack.args[0].ndim < stack.ndim:
        return count * stack.args[0]  # the same term each time
    for weights, rows in (stack.args, stack.args[::-1]) if kind_of(stack) == "multiply" else ():
        if stack.ndim == 1:
            return weights @ rows
        if kind_of(weights) == "broadcast_to" and weights.args[0].shape == (count, 1):
            return shaped(weights.args[0], (count,)) @ rows
    return cp.sum(stack, axis=0)


def grouped(items: Iterable[Any], key: Callable[[Any], Any]) -> list[list[Any]]:
    """Return the items in lists with one key each, in the order in which they come."""
    groups: dict[Any, list[Any]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


class _Gatherer:
    """Finds the families among constraints, the terms of a sum, or the blocks of a stack."""

    def __init__(self) -> None:
        self.families: list[Family] = []
        self._outline, self._indices = _Forms(_outline), _Forms(_indices)
        self._numbers = _Forms(_numbers)

    def constraints(self, constraints: list[Any]) -> list[Any]:
        """Return the constraints, with each family in the place of its first member."""
        return self._replaced(constraints, self._constraint)

    def term(self, node: Any) -> Any:
        """Return a sum or a stack with its families as one term."""
        kind, args = kind_of(node), node.args
        if kind == "AddExpression" and len(args) >= _FEWEST:
            terms = self._replaced(args, self._sum)
            return node if len(terms) == len(args) else sum(terms[1:], terms[0])
        is_list = kind == "Vstack" or (kind == "Hstack" and node.size == len(args))
        if is_list and node.size == len(args) * args[0].size and node.shape[0] == len(args):
            one_form = len(set(map(self._outline, args))) == 1
            if one_form and self._is_family(args):
                try:
                    return shaped(self._stacked(args), node.shape)
                except Unstackable:
                    return node
        return node

    def _replaced(self, parts: list[Any], merged: Callable[[list[Any]], Any]) -> list[Any]:
        result = dict(enumerate(parts))
        for places in self._alike(parts) if len(parts) >= _FEWEST else ():
            if self._is_family(members := [parts[k] for k in places]):
                try:
                    result[places[0]] = merged(members)
                except Unstackable:
                    continue
                for k in places[1:]:
                    del result[k]
        return list(result.values())

    def _alike(self, parts: list[Any]) -> Iterator[list[int]]:
        """Yield the places of parts of one form. A loop may make a few such for each index."""
        for places in grouped(range(len(parts)), lambda k: self._outline(parts[k])):
            if len(places) >= _FEWEST:
                by_index = grouped(places, lambda k: self._indices(parts[k]))
                repeats = Counter(map(len, by_index))
                is_regular = len(repeats) == 1 and len(by_index) > max(*repeats, SMALL_SIZE)
                yield from map(list, zip(*by_index, strict=True)) if is_regular else [places]

    def _is_family(self, members: list[Any]) -> bool:
        """Say whether to gather. A few parts with numbers of their own were typed one by one."""
        if len(members) > SMALL_SIZE:
            return True
        is_indexed = len(set(map(self._indices, members))) == len(members) >= _FEWEST
        return is_indexed and len(set(map(self._numbers, members))) == 1

    def _stacked(self, members: Sequence[Any]) -> Any:
        self.families.append(Family(members, whole := stacked(members)))
        return whole

    def _sum(self, terms: list[Any]) -> Any:
        return shaped(_added(self._stacked(terms)), terms[0].shape)

    def _constraint(self, members: list[Any]) -> Any:
        first, kind = members[0], kind_of(members[0])
        is_cone = kind == "SOC" and first.args[0].size == 1 < first.args[1].size
        if not is_cone and (kind not in _ENTRY_BY_ENTRY or sum(np.greater(first.shape, 1)) > 1):
            raise Unstackable
        sides = [self._stacked(each) for each in zip(*(c.args for c in members), strict=True)]
        if is_cone:
            whole = cp.SOC(*sides, axis=1)
        else:
            ndim = max(x.ndim for x in sides)  # a scalar may bound each entry of a vector
            whole = first.copy([x if x.ndim == ndim else shaped(x, (x.size, 1)) for x in sides])
        is_one_label = len({c.label for c in members}) == 1
        return whole.set_label(first.label if is_one_label else stem_of(first.label))
