"""Does a program depend on which factor of K it is given? Compare two, term by term.

Any two factors differ by a rotation and by columns of zeros. If a variant has a kernel form, its
variables in the feature space turn with the factor, and every other quantity keeps its value.
"""

from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.elementwise.elementwise import Elementwise
from cvxpy.atoms.elementwise.power import Power
from cvxpy.constraints import SOC, Equality, Zero
from scipy import sparse

from svmopt.base.arrays import Matrix, dense
from svmopt.base.errors import InputError
from svmopt.problem import Problem
from svmopt.programs.expressions import Values
from svmopt.variants.calling import WIDE, named_variables, program_on, program_on_stand_ins, term
from svmopt.variants.spaces import Home, Space
from svmopt.variants.standin import Unfollowed

_SAME = 1e-7  # of a term's largest entry: a distance's root may magnify rounding this far
_ROUNDINGS = 100  # allowances, for a term that cancels to nothing
_SCALES = (1.0, 1e-20, 1e20)  # of the test points, so that each side of any kink is met
_HOMOGENEOUS = Power, cp.abs  # what a sum of squares may be made of, entry by entry


class Differs(Exception):
    """The term in which two programs differ."""


def homes_of(
    one: cp.Problem, other: cp.Problem, widths: Sequence[tuple[int, int]]
) -> dict[str, Home]:
    """Return the variables that have an entry for each feature, from two widths of each space."""
    variables, others, homes = named_variables(one), named_variables(other), {}
    if variables.keys() != others.keys():
        raise Differs("the number of variables")
    for name, x in variables.items():
        if x.shape == others[name].shape:
            continue
        sizes = list(zip(x.shape, others[name].shape, strict=False))
        axes = [axis for axis, (a, b) in enumerate(sizes) if a != b]
        if len(axes) != 1 or sizes[axes[0]] not in widths:
            raise Differs(
                f"the shape of {name}, which must have one axis of just X.shape[1] entries (make "
                "an intercept a variable of its own, which may be squared in the objective)"
            )
        for attribute in (key for key, on in x.attributes.items() if on not in (None, False)):
            raise Differs(f"the attribute {attribute} of {name}")
        homes[name] = Home(widths.index(sizes[axes[0]]), axes[0])
    return homes


def compare_terms(
    one: cp.Problem, other: cp.Problem, points: Sequence[dict[int, Any]], *, every: bool = True
) -> None:
    """Raise Differs, with the innermost such term of `other`, unless they agree at their points.

    Without `every`, just the terms that sum over the features are compared. That is for extreme
    points, at which an exponential would magnify rounding without bound.
    """
    if len(one.constraints) != len(other.constraints):
        raise Differs("the number of constraints")
    with np.errstate(all="ignore"):
        comparison = _Comparison(Values(one, points[0]), Values(other, points[1]), every=every)
        comparison.terms(one.objective, other.objective)
        for pair in zip(one.constraints, other.constraints, strict=True):
            comparison.constraints(*pair)


class _Comparison:
    def __init__(self, one: Values, other: Values, *, every: bool) -> None:
        self.every = every
        self.one, self.other, self._seen = one, other, set[tuple[int, int]]()

    def terms(self, a: Any, b: Any) -> None:
        """Compare the arguments of two terms, and theirs in turn, wherever they have one shape."""
        if type(a) is not type(b) or len(a.args) != len(b.args) or (id(a), id(b)) in self._seen:
            return
        self._seen.add((id(a), id(b)))
        if not _same_settings(a, b):
            raise Differs(term(b))
        is_bent = isinstance(a, Elementwise) and not isinstance(a, _HOMOGENEOUS)
        if is_bent and a.shape != b.shape and not b.is_constant():
            raise Differs(term(b))  # a test point might miss its kink
        for x, z in zip(a.args, b.args, strict=True):
            if z.is_constant() and x.shape == z.shape and not self._agree(x, z):
                raise Differs(term(b))  # the number alone would not be recognised
            self.terms(x, z)
            is_compared = self.every or _shapes(x) != _shapes(z)
            if is_compared and x.shape == z.shape and not self._agree(x, z):
                raise Differs(term(z))

    def constraints(self, a: Any, b: Any) -> None:
        """Compare two constraints. One on vectors of the space must be about their lengths."""
        if type(a) is not type(b):
            raise Differs(term(b))
        self.terms(a, b)
        if _shapes(a) == _shapes(b):
            return
        if isinstance(a, Equality | Zero):
            lengths = [np.linalg.norm(at.slack(c)) for at, c in [(self.one, a), (self.other, b)]]
        elif isinstance(a, SOC) and a.args[0].shape == b.args[0].shape:
            sides = self.one(a.args[1]), self.other(b.args[1])
            lengths = [np.linalg.norm(x, axis=a.axis if x.ndim > 1 else None) for x in sides]
        else:
            raise Differs(term(b))
        if not np.allclose(lengths[0], lengths[1], rtol=_SAME, atol=0):
            raise Differs(term(b))

    def _agree(self, x: Any, z: Any) -> bool:
        u, v = self.one(x), self.other(z)
        if sparse.issparse(u) and sparse.issparse(v):  # a graph's matrix may be too large to fill
            u, v = sparse.csr_array(u), sparse.csr_array(v)
            return bool((abs((u - v).data) <= _SAME * abs(u.data).max(initial=0)).all())
        u, v = dense(u), dense(v)
        if np.array_equal(u, v):
            return True
        allowed = _SAME * abs(u[np.isfinite(u)]).max(initial=0)
        differ = ~((u == v) | (abs(u - v) <= allowed) | (np.isnan(u) & np.isnan(v)))
        if not differ.any():
            return True
        return bool((abs(u - v) <= _ROUNDINGS * self.other.rounding(z))[differ].all())


def _shapes(node: Any) -> list[tuple[int, ...]]:
    return [arg.shape for arg in node.args]


def _same_settings(a: Any, b: Any) -> bool:
    """Compare what an atom has beside its arguments, as a Huber loss has its threshold."""
    settings = [
        (node.get_data() or []) if isinstance(node, cp.atoms.atom.Atom) else [] for node in (a, b)
    ]
    numbers = [[x.value for x in each if isinstance(x, cp.Expression)] for each in settings]
    return all(map(np.array_equal, *numbers))


def kernel_homes(
    problem: Problem, spaces: Sequence[Space], features: Sequence[Matrix], program: cp.Problem
) -> dict[str, Home]:
    """Return the variables in the kernels' spaces, or refuse a variant that has no kernel form.

    `program` is the function's on `features`. Those of a linear kernel are left as they are.
    """
    rng = np.random.default_rng(0)
    mirrors = {
        k: rng.normal(size=Phi.shape[1] + WIDE + k)  # a different number of new ones in each space
        for k, Phi in enumerate(features)
        if not spaces[k].is_linear
    }
    if not mirrors:
        return {}
    turned = [
        _turned(Phi.T, mirrors[k]).T if k in mirrors else Phi for k, Phi in enumerate(features)
    ]
    other = program_on(problem, spaces, turned)
    widths = [(a.shape[1], b.shape[1]) for a, b in zip(features, turned, strict=True)]
    try:
        homes = homes_of(program, other, widths)
        _compare_turned(program, other, homes, mirrors)
    except Differs as differing:
        name = problem.model._name  # type: ignore[attr-defined]
        _refuse_changing(name, program, program_on(problem, spaces, features))
        raise InputError(
            f"{name} has no kernel form, because of {differing}{_source(problem, spaces)}: that "
            "depends on the coordinates of the feature space, or on their number. With a kernel, w "
            "may meet just the rows of X and the Euclidean norm; otherwise use the linear kernel"
        ) from None
    return homes


def _source(problem: Problem, spaces: Sequence[Space]) -> str:
    """Return where the function first looks at X's entries, as a term shows just their outcome."""
    try:
        program_on_stand_ins(problem, spaces)
    except Unfollowed as reason:
        return f", where {reason}"
    return ""


def _compare_turned(
    program: cp.Problem, other: cp.Problem, homes: dict[str, Home], mirrors: dict[int, Matrix]
) -> None:
    rng, others = np.random.default_rng(1), named_variables(other)
    for scale in _SCALES:
        points: tuple[dict[int, Any], ...] = {}, {}
        for name, x in named_variables(program).items():
            value = points[0][id(x)] = np.asarray(scale * rng.normal(size=x.shape))
            if home := homes.get(name):
                value = home.value(_turned(home.columns(value), mirrors[home.space]), x.shape)
            points[1][id(others[name])] = value
        compare_terms(program, other, points, every=scale == 1)


def _refuse_changing(name: str, program: cp.Problem, again: cp.Problem) -> None:
    """Refuse a function that gives two programs for the same arguments."""
    try:
        _compare_turned(program, again, homes_of(program, again, []), {})
    except Differs as differing:
        raise InputError(
            f"{name} returns another program each time that it is called, as in {differing}; seed "
            "its random numbers, or pass them as data"
        ) from None


def _turned(columns: Matrix, mirror: Matrix) -> Matrix:
    """Return vectors padded with zeros to the mirror's length, reflected in it, and reversed."""
    padded = np.pad(columns, [(0, len(mirror) - len(columns)), (0, 0)])
    return (padded - np.outer(mirror, 2 * (mirror @ padded) / (mirror @ mirror)))[::-1]
