"""Read a `Problem` as formulas in which its data keep their names.

A variant's function is code for NumPy's arrays. It is called with a symbol for each argument that
it can take as one, which is so if the program is then the same as with the numbers.
"""

import copy
import inspect
import itertools
import numbers
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
import sympy as sp
from scipy import sparse

from svmopt.base.arrays import Matrix, dense
from svmopt.base.errors import InputError
from svmopt.kernels import Precomputed
from svmopt.models import Variant
from svmopt.problem import Problem, is_variant
from svmopt.programs.expressions import variables_of
from svmopt.symbolic import from_cvxpy
from svmopt.symbolic.algebra import Expr
from svmopt.symbolic.arrays import Array
from svmopt.symbolic.engine import Primal
from svmopt.symbolic.feature_maps import FeatureMap
from svmopt.symbolic.lengths import dependence, with_length
from svmopt.symbolic.samples import ExpressionValues, NoValue
from svmopt.symbolic.symbols import Symbols
from svmopt.variants.calling import program_on
from svmopt.variants.definition import Definition, obstacle
from svmopt.variants.spaces import Space, valid_spaces

_SCALES = (1.0, 1e-3, 1e3)  # of the variables at each point where two programs are compared
_AGREE = 1e-9  # of a term's largest entry; the two programs may round differently


class Reading(NamedTuple):
    """A problem's primal, and the arguments whose numbers are part of it."""

    primal: Primal
    symbols: Symbols
    fixed: frozenset[str] = frozenset()
    fixed_sizes: Mapping[Expr, int] = {}  # the lengths that its numbers were computed from
    feature_maps: tuple[FeatureMap, ...] = ()


def read(problem: Problem, sizes: Mapping[str, int] | None) -> Reading:
    """Return the primal, on X or on a factor of the kernel matrix."""
    problem = problem if is_variant(problem) else _as_variant(problem)
    model: Any = problem.model
    spaces = valid_spaces(problem)
    if reason := obstacle(spaces):
        raise InputError(f"dualize {reason}; a few of the rows give the same dual")
    arguments, features = _arguments(problem), list[Matrix]()
    for space, factor in zip(spaces, Definition(problem, spaces).factors, strict=True):
        lengths = {k for x in arguments.values() if _is_numeric(x) for k in np.shape(x)}
        Phi = factor.Phi if space.is_linear else _widened(factor.Phi, lengths)
        arguments |= {name: Phi[rows] for name, rows in space.arguments.items()}
        features.append(Phi)
    plain, function = program_on(problem, spaces, features), model.primal
    sizes = _usual_sizes(arguments) if sizes is None else sizes
    known = {name: x for name, x in arguments.items() if _is_numeric(x) and np.ndim(x)}
    if model.targets == "classes":
        known.setdefault("Y", np.eye(int(problem.y.max()) + 1)[problem.y.astype(int)])

    def reading(program: cp.Problem, parameters: Mapping[str, cp.Parameter]) -> Reading:
        symbols = Symbols(program, sizes, {k: x for k, x in known.items() if k not in parameters})
        fixed = frozenset(arguments.keys() - parameters.keys())
        return Reading(from_cvxpy.read(program, symbols), symbols, fixed)

    def attempt(parameters: Mapping[str, cp.Parameter]) -> tuple[Reading, cp.Problem] | None:
        with suppress(Exception):  # the function may do anything that a symbol cannot
            program = _called(function, arguments, parameters)
            if _is_same(program, plain):
                return reading(program, parameters), program
        return None

    def completed(found: Reading, program: cp.Problem) -> Reading:
        """Read again with n for the count of the rows; add the hidden lengths, and each φ."""
        rows = arguments["X"].shape[0]
        counts = {rows, *(k for x in chosen.values() for k in x.shape)} - {1}
        uses = {k: dependence(program, partial(resized, k), k) for k in sorted(counts)}
        hidden = {k for k, use in uses.items() if use.powers or use.has_other}
        name = next((name for name, k in sizes.items() if k == rows), None)
        if name and uses[rows].powers:
            n = cp.Parameter(name=name, value=rows, pos=True)
            with suppress(Exception):  # a number may stand where a symbol cannot
                found = reading(with_length(program, uses[rows].powers, n), chosen)
                hidden -= set() if uses[rows].has_other else {rows}
        fixed_sizes = {size: k for k, size in found.symbols.sizes.items() if k in hidden}
        maps = _feature_maps(spaces, found.symbols)
        return found._replace(fixed_sizes=fixed_sizes, feature_maps=maps)

    def resized(count: int, other: int) -> cp.Problem:
        arrays = {k: _repeated(x, count, other) for k, x in arguments.items() if k not in chosen}
        parameters = {k: _resized(x, count, other) for k, x in chosen.items()}
        return _called(function, arguments | arrays, parameters)

    choices = {name: each for name, x in arguments.items() if (each := [*_parameters(name, x)])}
    chosen = {name: each[0] for name, each in choices.items()}
    if best := attempt(chosen):
        return completed(*best)
    best, chosen = (reading(plain, {}), plain), dict[str, cp.Parameter]()
    for name, each in choices.items():
        for parameter in each:
            if found := attempt(chosen | {name: parameter}):
                best, chosen[name] = found, parameter
                break
    return completed(*best)


def _feature_maps(spaces: list[Space], symbols: Symbols) -> tuple[FeatureMap, ...]:
    """Give a letter to the feature map of each kernel but the linear one."""
    maps = []
    for space in (space for space in spaces if not space.is_linear):
        letter = sp.Symbol(symbols.names.take("phi", "psi", "chi"))
        maps.append(FeatureMap(letter, type(space.kernel).__name__, tuple(space.arguments)))
    return tuple(maps)


def _as_variant(problem: Problem) -> Problem:
    """Return a built-in model's primal as a variant, on the rows of positive weight."""
    rows, built_in = np.flatnonzero(problem.sample_weight), problem.model
    weights = problem.sample_weight[rows]
    data: dict[str, Any] = {} if (weights == 1).all() else {"weight": weights}
    data |= {"nu": built_in.nu} if hasattr(built_in, "nu") else {}

    def primal(X: Any, y: Any, C: Any, weight: Any = None, nu: Any = None) -> cp.Problem:
        model, weight = copy.copy(built_in), np.ones(len(y)) if weight is None else weight
        if nu is not None:
            vars(model)["nu"] = nu  # past the model's own check, which takes no symbol
        return model._primal(X, y, C * weight if model._has_C else weight).program

    X = problem.X[rows]
    X = X[:, rows] if isinstance(problem.kernel, Precomputed) else X
    primal.__name__ = primal.__qualname__ = type(built_in).__name__
    model = Variant(primal, targets="real", kernels=None, **data)
    return Problem(X, problem.y[rows], C=problem.C, kernel=problem.kernel, model=model)


def _arguments(problem: Problem) -> dict[str, Any]:
    """Return the function's arguments by name, with those that it has defaults for."""
    model: Any = problem.model
    further = list(inspect.signature(model.primal).parameters.values())[3:]
    defaults = {
        x.name: x.default
        for x in further
        if x.default is not x.empty and x.kind is not x.POSITIONAL_ONLY
    }
    given = model.data | model._weights(problem.sample_weight)
    return {"X": problem.X, "C": problem.C, "y": problem.y} | defaults | given


def _widened(Phi: Matrix, lengths: set[int]) -> Matrix:
    """Add columns of zeros until the width is no other length, as equal ones are one size."""
    width = next(k for k in itertools.count(max(Phi.shape[1], 2)) if k not in lengths)
    return np.pad(Phi, [(0, 0), (0, width - Phi.shape[1])])


def _usual_sizes(arguments: Mapping[str, Any]) -> dict[str, int]:
    n, d = arguments["X"].shape
    names = {d: "d", n: "n"}
    return {name: k for k, name in names.items() if k > 1 and name not in arguments}


def _is_numeric(x: Any) -> bool:
    is_array = isinstance(x, np.ndarray) or sparse.issparse(x)
    return (x.dtype.kind in "biuf" and x.ndim <= 2) if is_array else isinstance(x, numbers.Real)


def _parameters(name: str, x: Any) -> Iterator[cp.Parameter]:
    """Yield the parameters that may stand for an argument; for an array, first one with no sign."""
    if not _is_numeric(x) or sparse.issparse(x) or not np.size(x) or not np.isfinite(x).all():
        return
    x = np.asarray(x, float)
    if x.ndim:
        yield cp.Parameter(x.shape, name, x)
    if x.any() and (x.min() >= 0 or x.max() <= 0):  # the derivation may divide by it, so not 0
        yield cp.Parameter(x.shape, name, x, **{"nonneg" if x.min() >= 0 else "nonpos": True})


def _resized(x: cp.Parameter, count: int, other: int) -> cp.Parameter:
    shape = tuple(other if k == count else k for k in x.shape)
    return cp.Parameter(shape, x.name(), **{k: x.attributes[k] for k in ("nonneg", "nonpos")})


def _repeated(x: Any, count: int, other: int) -> Any:
    """Return an array with each axis of one length cut to another, or filled from its start."""
    if not _is_numeric(x) or count not in np.shape(x):
        return x
    places = np.arange(other) % count
    x = x.tocsr() if sparse.issparse(x) else x
    x = x[places] if x.shape[0] == count else x
    return x[:, places] if x.shape[1:] == (count,) else x


def _called(
    function: Callable[..., Any], arguments: Mapping[str, Any], parameters: Mapping[str, Any]
) -> cp.Problem:
    given = {
        name: Array(parameters[name]) if name in parameters else copy.copy(x)
        for name, x in arguments.items()
    }
    return function(given.pop("X"), given.pop("y"), given.pop("C"), **given)


def _is_same(one: cp.Problem, other: cp.Problem) -> bool:
    """Say whether two programs have the same parts, with the same values at seeded points."""
    if _outline(one) != _outline(other):
        return False
    pairs, compared = list(zip(_parts(one), _parts(other), strict=True)), set[int]()
    for seed, scale in enumerate(_SCALES):
        sides = [_values(program, seed, scale) for program in (one, other)]
        for k, parts in enumerate(pairs):
            with suppress(NoValue), np.errstate(all="ignore"):
                a, b = (dense(values(part)) for values, part in zip(sides, parts, strict=True))
                if a.shape != b.shape or (abs(a - b) > _AGREE * abs(b).max()).any():
                    return False
                compared.add(k)
    return len(compared) == len(pairs)


def _outline(program: cp.Problem) -> list[Any]:
    kinds = [type(part) for part in (program.objective, *program.constraints)]
    return [*kinds, *(x.shape for x in variables_of(program))]


def _parts(program: cp.Problem) -> list[Any]:
    """Return the expressions that make up a program."""
    bounds = [g for x in variables_of(program) for g in from_cvxpy.bounds_of(x)]
    return [program.objective.expr, *(x for c in program.constraints for x in c.args), *bounds]


def _values(program: cp.Problem, seed: int, scale: float) -> ExpressionValues:
    rng = np.random.default_rng(seed)
    point = {id(x): scale * rng.uniform(-1, 1, x.shape) for x in variables_of(program)}
    return ExpressionValues(point | {id(x): x.value for x in program.parameters()})
