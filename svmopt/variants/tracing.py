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
from cvxpy.atoms.affine.binary_operators import MulExpression
from scipy import sparse

from svmopt.base.arrays import ROUNDING, Matrix, Rows, dense, sum_rounding
from svmopt.base.errors import InputError
from svmopt.base.lazy import cached_property
from svmopt.kernels import Linear
from svmopt.problem import Problem
from svmopt.programs.copying import rebuilt
from svmopt.programs.expressions import Values, nodes, short
from svmopt.variants.calling import named_variables, program_on, where
from svmopt.variants.invariance import Differs, compare_terms, homes_of
from svmopt.variants.spaces import Home, Space, Vectors
from svmopt.variants.standin import Span, StandIn, Unfollowed

_WIDE = 257  # columns of a kernel's stand-in: enough that w[:100] is not all of w
_NARROW = 4  # random columns, which are cheap for any number of rows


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
    widths = [space.X.shape[1] if space.is_linear else _WIDE for space in spaces]
    spans = [Span(k, space.n, widths[k]) for k, space in enumerate(spaces)]
    narrow = [_NARROW + 2 * k + (width == _NARROW + 2 * k) for k, width in enumerate(widths)]
    rng = np.random.default_rng(0)
    features = [rng.normal(size=(space.n, d)) for space, d in zip(spaces, narrow, strict=True)]
    try:
        stand_ins = [StandIn(each, sparse.eye_array(each.n, format="csr")) for each in spans]
        program = program_on(problem, spaces, stand_ins)
        plain = program_on(problem, spaces, features)
    except InputError as error:  # if the function itself is at fault, its definition will say so
        cause = error.__cause__ or error
        what = str(cause) if isinstance(cause, Unfollowed) else "what it does with X"
        raise Unfollowed(f"svmopt cannot follow {what}{where(cause)}") from None
    try:
        homes = homes_of(program, plain, list(zip(widths, narrow, strict=True)))
        found = _on_scores(program, spaces, homes, spans)
        _compare(found, plain, features)
    except Differs as term:
        raise Unfollowed(f"it depends on the columns of X, in {term}") from None
    return found


def _on_scores(
    program: cp.Problem, spaces: Sequence[Space], homes: dict[str, Home], spans: list[Span]
) -> Traced:
    """Put a new variable in the place of each product."""
    factors: list[tuple[Any, StandIn, Any, bool]] = []

    def replaced(node: Any, args: list[Any]) -> Any:
        places = [k for k, arg in enumerate(args) if isinstance(arg, StandIn)]
        if not places:
            return None
        if node.is_constant():
            return _folded(node, args)
        left, X = places == [0], args[places[0]]
        if type(node) is not MulExpression or X.axis != (X.ndim - 1 if left else 0):
            raise Unfollowed(f"svmopt cannot follow X in {short(node)}")
        factors.append((cp.Variable(node.shape, name=short(node)), X, args[left], left))
        return factors[-1][0]

    restated, variables = rebuilt(program, replaced), named_variables(program)
    if any(isinstance(arg, StandIn) for part in restated.constraints for arg in part.args):
        raise Unfollowed("svmopt cannot follow X as one side of a constraint")
    products = []
    for each in spans:
        own = [factor for factor in factors if factor[1].span is each]
        residents = {k: variables[k] for k, home in homes.items() if home.space == each.space}
        sides = {id(side): (side, left) for _, _, side, left in own}
        mixes = _mixes(list(sides.values()), residents, homes, each.width)
        for Z, X, side, left in own:
            mix = mixes[id(side)].T
            L = X.M if mix.shape == (1, 1) and mix[0, 0] == 1 else sparse.kron(mix, X.M, "csr")
            if not left:  # the entries run through the mix's lines first
                L = L[np.arange(L.shape[0]).reshape(len(mix), -1).ravel(order="F")]
            products.append(Product(Z, each.space, L))
    on_rows = [each.on_rows() for each in spans]
    return Traced(restated, spaces, variables, homes, products, on_rows)


def _folded(node: Any, args: list[Any]) -> StandIn:
    """Apply an atom to stand-ins and numbers, as ``cp.multiply(y[:, None], X)`` does."""
    try:
        value = node.numeric([x if isinstance(x, StandIn) else x.value for x in args])
    except (Unfollowed, TypeError, ValueError, AttributeError, IndexError):
        value = None
    if not isinstance(value, StandIn) or value.shape != node.shape:
        raise Unfollowed(f"svmopt cannot follow X in {short(node)}")
    return value


def _spread(V: Matrix, variables: dict[str, Any], homes: dict[str, Home]) -> dict[str, Any]:
    """Share out V's columns among some variables."""
    ends = np.cumsum([_count(x, homes[name]) for name, x in variables.items()])
    parts = zip(variables.items(), np.split(V, ends[:-1], axis=1), strict=True)
    return {name: homes[name].value(part, x.shape) for (name, x), part in parts}


def _count(variable: Any, home: Home) -> int:
    return variable.size // variable.shape[home.axis]


def _mixes(
    sides: list[tuple[Any, bool]], variables: dict[str, Any], homes: dict[str, Home], width: int
) -> dict[int, Matrix]:
    """Return, for each expression that multiplies X, the matrix c with which it is V @ c."""
    allowed = set(map(id, variables.values()))
    for side, _ in sides:
        leaves = [node for node in nodes([side]) if isinstance(node, cp.Variable | StandIn)]
        if side.ndim > 2 or not side.is_affine() or not allowed.issuperset(map(id, leaves)):
            raise Unfollowed(f"svmopt cannot follow the product of X with {short(side)}")
    if not sides:
        return {}

    def at(V: Matrix) -> list[Matrix]:
        point = {id(variables[k]): x for k, x in _spread(V, variables, homes).items()}
        values = Values([side for side, _ in sides], point)
        return [dense(values(x) if left else values(x).T).reshape(width, -1) for x, left in sides]

    J = sum(_count(x, homes[name]) for name, x in variables.items())
    probes = [at(np.eye(width, J, first)) for first in range(0, J, width)]
    mixes = [np.vstack(lines)[:J] for lines in zip(*probes, strict=True)]
    V = np.random.default_rng(0).normal(size=(width, J))
    for (side, _), mix, value in zip(sides, mixes, at(V), strict=True):
        if not (abs(value - V @ mix) <= ROUNDING * (J + 4) * (abs(V) @ abs(mix))).all():
            raise Differs(short(side))
    return {id(side): mix for (side, _), mix in zip(sides, mixes, strict=True)}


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
