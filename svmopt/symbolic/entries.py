"""Split a short vector that is used entry by entry, and join the scalars that a loop has made."""

import math
from typing import Any

import cvxpy as cp

from svmopt.base.arrays import dense
from svmopt.symbolic.families import Family, gathered, grouped, rewritten
from svmopt.symbolic.stacking import INDEXING, kind_of, positions, shaped
from svmopt.symbolic.symbols import SMALL_SIZE, Symbols, is_named, stem_of

_SIGNS = ("nonneg", "nonpos", "pos", "neg")


def arranged(program: cp.Problem, symbols: Symbols) -> tuple[cp.Problem, list[Family]]:
    """Return the same program in a paper's vectors and scalars, and the families in it."""
    new, families = _joined(program, symbols)
    if any(len(family.members) > SMALL_SIZE for family in families):
        return _apart(new, symbols), families
    uses = _parents(new)
    if any(kind_of(use) in INDEXING for x in new.variables() for use in uses.get(id(x), [])):
        return gathered(_apart(program, symbols))  # a few entries are plainer than their sums
    return new, families


def _joined(program: cp.Problem, symbols: Symbols) -> tuple[cp.Problem, list[Family]]:
    """Gather a program, with a vector for each list of scalars that then occurs just as a whole."""
    scalars = [x for x in program.variables() if not x.shape]
    if len(scalars) <= SMALL_SIZE:
        return gathered(program)
    parents = _parents(program)

    def role(x: cp.Variable) -> Any:
        return (
            stem_of(x.name()) if is_named(x) else None,
            repr(_signs(x)),
            len(parents.get(id(x), [])),
        )

    vectors, entries = [], dict[int, Any]()
    for own in grouped(sorted(scalars, key=lambda x: x.id), role):
        if len(own) > SMALL_SIZE and (signs := _signs(own[0])) is not None:
            vectors.append(cp.Variable(len(own), role(own[0])[0], **signs))
            entries |= {id(x): vectors[-1][k] for k, x in enumerate(own)}
    if not vectors:
        return gathered(program)
    new, families = gathered(rewritten(program, lambda node: entries.get(id(node), node)))
    uses = _parents(new)
    if any(_is_pick(use) for x in vectors for use in uses.get(id(x), [])):
        return gathered(program)
    for x in vectors:
        symbols.name_vector(x)
    return new, families


def _apart(program: cp.Problem, symbols: Symbols) -> cp.Problem:
    """Return the same program, with scalars for each vector that is never used as a vector."""
    parents = _parents(program)
    for x in program.variables():
        is_short = 1 < x.size <= SMALL_SIZE and x.size not in symbols.sizes  # a named size may grow
        if x.ndim == 1 and is_short and _signs(x) is not None:
            uses = parents.get(id(x), [])
            if any(map(_is_pick, uses)) and all(_is_by_entries(use, x) for use in uses):
                program = _split(program, x, symbols)
                parents = _parents(program)
    return program


def _parents(program: cp.Problem) -> dict[int, list[Any]]:
    parents: dict[int, list[Any]] = {}
    waiting = [program.objective, *program.constraints]
    while waiting:
        node = waiting.pop()
        for arg in node.args:
            waiting += [arg] * (id(arg) not in parents)
            parents.setdefault(id(arg), []).append(node)
    return parents


def _signs(x: cp.Variable) -> dict[str, bool] | None:
    """Return a variable's attributes, if they are just signs."""
    own = [name for name, value in x.attributes.items() if value is not None and value is not False]
    return dict.fromkeys(own, True) if set(own) <= set(_SIGNS) else None


def _is_pick(node: Any) -> bool:
    return kind_of(node) == "index" and node.size == 1


def _is_by_entries(use: Any, x: cp.Variable) -> bool:
    """Say whether x is picked from, added up with plain numbers, or bounded by them."""
    others = [arg for arg in use.args if arg is not x]
    is_plain = all(arg.is_constant() and not arg.parameters() and arg.ndim < 2 for arg in others)
    if kind_of(use) == "Inequality":
        return len(others) == 1 and is_plain and not use.label
    return _is_pick(use) or (
        kind_of(use) in ("Sum", "MulExpression") and is_plain and use.size == 1
    )


def _split(program: cp.Problem, x: cp.Variable, symbols: Symbols) -> cp.Problem:
    scalars = [cp.Variable(**_signs(x) or {}) for _ in range(x.size)]
    symbols.name_entries(x, scalars)

    def entry(arg: Any, k: int) -> Any:
        return scalars[k] if arg is x else cp.Constant(dense(arg.value)[k]) if arg.size > 1 else arg

    def in_scalars(node: Any) -> Any:
        if not any(arg is x for arg in node.args):
            return node
        if _is_pick(node):
            return shaped(scalars[positions(node)[0]], node.shape)
        terms = [math.prod(entry(arg, k) for arg in node.args) for k in range(x.size)]
        return shaped(sum(terms), node.shape)

    new, constraints = rewritten(program, in_scalars), list[Any]()
    for c in new.constraints:
        if any(arg is x for arg in c.args):
            constraints += [entry(c.args[0], k) <= entry(c.args[1], k) for k in range(x.size)]
        else:
            constraints.append(c)
    return cp.Problem(new.objective, constraints)
