"""Restate a variant on its scores: each product of X with a variable becomes a variable itself.

With V the columns of all the variables in one space, the scores are ΦV. The function is called on
stand-ins to find which combination of them each product is. It is also called on a few random
columns, and the two programs must agree.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.binary_operators import MulExpression, multiply
from cvxpy.atoms.affine.sum import Sum
from cvxpy.atoms.affine.vstack import Vstack
from scipy import sparse

from svmopt.base.arrays import ROUNDING, Matrix, Rows, dense, sum_rounding
from svmopt.base.errors import InputError
from svmopt.base.lazy import cached_property
from svmopt.kernels import Linear
from svmopt.problem import Problem
from svmopt.programs.copying import rebuilt
from svmopt.programs.expressions import Values, nodes, roots
from svmopt.variants.calling import (
    advice,
    named_variables,
    program_on,
    program_on_stand_ins,
    term,
    where,
)
from svmopt.variants.invariance import Differs, compare_terms, homes_of
from svmopt.variants.spaces import Home, Space, Vectors
from svmopt.variants.standin import Span, StandIn, Unfollowed

_NARROW = 4  # random columns, which are cheap for any number of rows
_MOST_PAIRED = 30_000_000  # entries of a W[y] that meets X row by row, which is written out


class Product(NamedTuple):
    """A variable whose entries, by columns, are L @ vec(scores of the space's `Span`)."""

    variable: Any
    space: int
    L: Rows


@dataclass(frozen=True, eq=False)
class Traced:
    """A variant's program, in which no X is left."""

    program: cp.Problem
    spaces: Sequence[Space]
    variables: dict[str, Any]  # the user's own
    homes: dict[str, Home]  # of those that live in a space
    products: list[Product]
    on_rows: list[Rows]  # for each space, its vectors as combinations of its rows

    def residents(self, space: int) -> list[str]:
        """Return the variables in a space, in the order of V's columns."""
        return [name for name, home in self.homes.items() if home.space == space]

    def outputs(self, space: int) -> int:
        """Return the number of V's columns."""
        return sum(_count(self.variables[k], self.homes[k]) for k in self.residents(space))

    def columns(self, space: int, values: dict[str, Any]) -> Matrix:
        """Return V, or its coefficients, from the variables' values."""
        return np.hstack([self.homes[k].columns(values[k]) for k in self.residents(space)])

    def values(self, space: int, V: Matrix) -> dict[str, Any]:
        """Undo `columns`."""
        return _spread(
            V, {name: self.variables[name] for name in self.residents(space)}, self.homes
        )

    @property
    def inhabited(self) -> list[int]:
        """The spaces that hold a variable."""
        return sorted({home.space for home in self.homes.values()})

    def at(self, vectors: dict[int, Vectors]) -> tuple[dict[int, Any], dict[int, Any]]:
        """Return the products' values, as `Values` takes them, and their allowances."""
        scores = {k: times(self.on_rows[k], V.scores, V.errors) for k, V in vectors.items()}
        flat = {k: [x.ravel(order="F") for x in pair] for k, pair in scores.items()}
        values: dict[int, Any] = {}
        errors: dict[int, Any] = {}
        for k, L in self.maps.items():
            own = [Z for Z, space, _ in self.products if space == k]
            ends = np.cumsum([Z.size for Z in own])[:-1]
            for found, entries in zip((values, errors), times(L, *flat[k]), strict=True):
                parts = zip(own, np.split(entries, ends), strict=True)
                found |= {id(Z): part.reshape(Z.shape, order="F") for Z, part in parts}
        return values, errors

    @cached_property
    def maps(self) -> dict[int, Rows]:
        """For each space with a product, the L of all its products, one below the other."""
        spaces = sorted({product.space for product in self.products})
        return {k: sparse.vstack([L for _, j, L in self.products if j == k], "csr") for k in spaces}


def times(M: Rows, values: Any, errors: Any) -> tuple[Any, Any]:
    """Return M @ values for a CSR matrix, and its allowance, given that of the values."""
    rounding = sum_rounding(np.diff(M.indptr))
    return M @ values, abs(M) @ errors + (rounding * (abs(M) @ abs(values)).T).T


def traced(problem: Problem, spaces: Sequence[Space]) -> Traced:
    """Return the variant on its scores, or raise Unfollowed."""
    program, spans = program_on_stand_ins(problem, spaces)
    widths = [each.width for each in spans]
    narrow = [_NARROW + 2 * k + (width == _NARROW + 2 * k) for k, width in enumerate(widths)]
    rng = np.random.default_rng(0)
    features = [rng.normal(size=(space.n, d)) for space, d in zip(spaces, narrow, strict=True)]
    try:
        plain = program_on(problem, spaces, features)
    except InputError as error:  # if the function itself is at fault, its definition will say so
        place = where(error.__cause__ or error)
        raise Unfollowed(f"it fails on other columns than X's{place}{advice(problem)}") from None
    try:
        homes = homes_of(program, plain, list(zip(widths, narrow, strict=True)))
        found = _on_scores(program, spaces, homes, spans)
        _compare(found, plain, features)
    except Differs as differing:
        raise Unfollowed(
            f"it depends on the columns of X, or edits a view of X, in {differing}"
        ) from None
    return found


class _Factor(NamedTuple):
    """A product of X with a `side` that holds variables, and the variable `Z` in its place."""

    Z: Any
    X: StandIn
    side: Any
    axis: int  # of the side, which runs along the features
    paired: bool  # whether each vector of X meets its own vector of the side, and not them all

    def L(self, mix: Matrix) -> Rows:
        """Return Z's entries as combinations of the scores, if the side is V @ mix."""
        M = self.X.M
        if self.paired:
            return sparse.hstack([sparse.diags_array(line) @ M for line in mix], "csr")
        L = M if mix.shape == (1, 1) and mix[0, 0] == 1 else sparse.kron(mix.T, M, "csr")
        if self.axis:  # the entries run through the side's vectors first
            L = L[np.arange(L.shape[0]).reshape(mix.shape[1], -1).ravel(order="F")]
        return L


def _on_scores(
    program: cp.Problem, spaces: Sequence[Space], homes: dict[str, Home], spans: list[Span]
) -> Traced:
    """Put a new variable in the place of each product."""
    factors: list[_Factor] = []

    def replaced(node: Any, args: list[Any]) -> Any:
        if type(node) is Sum and _is_pairing(args[0]):
            factors.append(_paired(node, args[0]))
            Z = factors[-1].Z
            return Z if Z.shape == node.shape else cp.sum(Z, keepdims=node.keepdims)
        if not any(isinstance(arg, StandIn) for arg in args):
            return None
        if node.is_constant():
            return _folded(node, args)
        if type(node) is multiply:  # a sum must follow
            return None
        factors.append(_product(node, args))
        return factors[-1].Z

    restated, variables = rebuilt(program, replaced), named_variables(program)
    for node in [*nodes(roots(restated)), *restated.constraints]:
        if any(isinstance(arg, StandIn) for arg in node.args):
            raise _unfollowed_in(node)
    products = []
    for each in spans:
        own = [factor for factor in factors if factor.X.span is each]
        residents = {k: variables[k] for k, home in homes.items() if home.space == each.space}
        sides = {(id(x.side), x.axis): x.side for x in own}
        mixes = _mixes(sides, residents, homes, each.width)
        products += [Product(x.Z, each.space, x.L(mixes[id(x.side), x.axis])) for x in own]
    on_rows = [each.on_rows() for each in spans]
    return Traced(restated, spaces, variables, homes, products, on_rows)


def _unfollowed_in(node: Any) -> Unfollowed:
    return Unfollowed(f"svmopt cannot follow X in {term(node)}")


def _product(node: Any, args: list[Any]) -> _Factor:
    """Return the factor for X @ side, or side @ X."""
    left = isinstance(args[0], StandIn)
    if type(node) is not MulExpression or args[not left].axis != (args[0].ndim - 1 if left else 0):
        raise _unfollowed_in(node)
    X, side = args if left else args[::-1]
    Z = cp.Variable(node.shape, name=term(node))
    return _Factor(Z, X, side, 0 if left else side.ndim - 1, paired=False)


def _is_pairing(node: Any) -> bool:
    return type(node) is multiply and any(isinstance(arg, StandIn) for arg in node.args)


def _paired(node: Any, pairs: Any) -> _Factor:
    """Return the factor for a sum of X * side along the features, or over all entries."""
    side, X = sorted(pairs.args, key=lambda arg: isinstance(arg, StandIn))
    is_total = node.axis is None
    along = is_total or np.atleast_1d(node.axis).tolist() in ([X.axis], [X.axis - X.ndim])
    if not along or side.shape != X.shape or side.size > _MOST_PAIRED:
        raise _unfollowed_in(pairs)
    shape = X.M.shape[:1] if is_total and X.ndim > 1 else node.shape
    if is_total and node.keepdims and X.ndim > 1:
        shape = (*shape, 1)
    return _Factor(cp.Variable(shape, name=term(node)), X, side, X.axis, paired=True)


def _folded(node: Any, args: list[Any]) -> StandIn:
    """Apply an atom to stand-ins and numbers, as ``cp.multiply(y[:, None], X)`` does."""
    try:
        values: Any = [x if isinstance(x, StandIn) else _numbers(x) for x in args]
        value = np.vstack(values) if isinstance(node, Vstack) else node.numeric(values)
    except (Unfollowed, TypeError, ValueError, AttributeError, IndexError):
        value = None
    if not isinstance(value, StandIn) or value.shape != node.shape:
        raise _unfollowed_in(node)
    return value


def _numbers(constant: Any) -> Any:
    """Return a constant's value, with no copies of a column that CVXPY has broadcast."""
    if type(constant) is MulExpression and constant.args[0].shape[1:] == (1,):
        column, row = (dense(arg.value) for arg in constant.args)
        if row.ndim == 2 and (row == 1).all():
            return np.broadcast_to(column, constant.shape)
    return constant.value


def _spread(V: Matrix, variables: dict[str, Any], homes: dict[str, Home]) -> dict[str, Any]:
    """Share out V's columns among some variables."""
    ends = np.cumsum([_count(x, homes[name]) for name, x in variables.items()])
    parts = zip(variables.items(), np.split(V, ends[:-1], axis=1), strict=True)
    return {name: homes[name].value(part, x.shape) for (name, x), part in parts}


def _count(variable: Any, home: Home) -> int:
    return variable.size // variable.shape[home.axis]


def _mixes(
    sides: dict[tuple[int, int], Any], variables: dict[str, Any], homes: dict[str, Home], width: int
) -> dict[tuple[int, int], Matrix]:
    """Return the c with which each side is V @ c. Its key is its id and its axis of features."""
    allowed = set(map(id, variables.values()))
    for side in sides.values():
        leaves = [node for node in nodes([side]) if isinstance(node, cp.Variable | StandIn)]
        if side.ndim > 2 or not side.is_affine() or not allowed.issuperset(map(id, leaves)):
            raise Unfollowed(f"svmopt cannot follow the product of X with {term(side)}")
    if not sides:
        return {}

    def at(V: Matrix) -> list[Matrix]:
        point = {id(variables[k]): x for k, x in _spread(V, variables, homes).items()}
        values = Values(list(sides.values()), point)
        return [Home(0, axis).columns(dense(values(x))) for (_, axis), x in sides.items()]

    J = sum(_count(x, homes[name]) for name, x in variables.items())
    probes = [at(np.eye(width, J, first)) for first in range(0, J, width)]
    mixes = [np.vstack(lines)[:J].copy() for lines in zip(*probes, strict=True)]
    V = np.random.default_rng(0).normal(size=(width, J))
    for side, mix, value in zip(sides.values(), mixes, at(V), strict=True):
        if not (abs(value - V @ mix) <= ROUNDING * (J + 4) * (abs(V) @ abs(mix))).all():
            raise Differs(term(side))
    return dict(zip(sides, mixes, strict=True))


def _compare(found: Traced, plain: cp.Problem, features: list[Matrix]) -> None:
    """Compare with the program on some features, at a random point."""
    rng, theirs = np.random.default_rng(1), named_variables(plain)
    values = {name: np.asarray(rng.normal(size=x.shape)) for name, x in theirs.items()}
    ours, vectors = dict(values), {}
    for k in found.inhabited:
        V, first = found.columns(k, values), found.residents(k)[0]
        width = found.variables[first].shape[found.homes[first].axis]
        V[width:] = 0
        vectors[k] = Space(Linear(), features[k], {}).vectors(V, explicit=True)
        values |= found.values(k, V)
        ours |= found.values(k, np.pad(V[:width], [(0, max(width - len(V), 0)), (0, 0)]))
    point = {id(found.variables[name]): x for name, x in ours.items()} | found.at(vectors)[0]
    compare_terms(found.program, plain, [point, {id(theirs[k]): x for k, x in values.items()}])
