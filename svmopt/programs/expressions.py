"""Evaluate the user's own expressions at a point, without touching the values that stand on them.

Nodes are told apart by Python's `id`. CVXPY's own ids start again in each process, so they collide.
"""

import re
from collections.abc import Iterable
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.atoms.affine.wraps import nonneg_wrap, nonpos_wrap
from cvxpy.atoms.elementwise.power import Power
from cvxpy.atoms.quad_form import QuadForm
from cvxpy.constraints import Equality, Inequality, NonPos, Zero
from scipy import sparse

from svmopt.base.arrays import PAIRWISE, SMALLEST, Vector, dense
from svmopt.base.errors import InputError
from svmopt.base.lazy import cached_property

_LONGEST_TEXT = 70
_ARRAY = re.compile(r"\[[-+\d.e\s\[\]]{12,}\]")  # as NumPy prints one
_INVERTING = ("MatrixFrac", "tr_inv")  # just outside their domain, these have any value at all
_POWERS_OF_2 = {2**k for k in range(64)}


def flat(values: Iterable[Any]) -> Vector:
    """Return the entries of several arrays, each by columns."""
    return np.concatenate([np.ravel(dense(x), order="F") for x in values], dtype=float)


def short(expression: Any) -> str:
    """Return CVXPY's text for something, on one short line."""
    text = _ARRAY.sub("[…]", " ".join(str(expression).split()))
    return text if len(text) <= _LONGEST_TEXT else f"{text[:45]} … {text[-22:]}"


def roots(program: cp.Problem) -> list[Any]:
    """Return the expressions that the objective and the constraints are made of."""
    return [arg for part in (program.objective, *program.constraints) for arg in part.args]


def nodes(tops: Iterable[Any]) -> list[Any]:
    """Return each node of some expressions once, after its arguments."""
    found: dict[int, Any] = {}
    stack = [(node, False) for node in reversed(list(tops))]
    while stack:
        node, ready = stack.pop()
        if ready:
            found[id(node)] = node
        elif id(node) not in found:
            if node.args and not hasattr(node, "numeric"):
                raise InputError(
                    f"{type(node).__name__} cannot be evaluated at a point; state it with atoms "
                    "and constraints"
                )
            stack += [(node, True), *((arg, False) for arg in reversed(node.args))]
    return list(found.values())


def variables_of(program: cp.Problem) -> list[Any]:
    """Return a program's variables, even if two of them share an id."""
    return [node for node in nodes(roots(program)) if isinstance(node, cp.Variable)]


def value_of(leaf: Any) -> Any:
    """Return the value that stands on a variable, a parameter or a constant."""
    return leaf.value if getattr(leaf, "sparse_idx", None) is None else leaf.value_sparse


class Values:
    """The values of a program's expressions, where each variable is `point[id(variable)]`.

    `program` may be a list of expressions. A variable's value may be off by its entry in `errors`.

    Outside an atom's domain CVXPY gives numbers that are finite and wrong, such as −1 for
    inv_pos(−1). So such an argument is put on the domain's edge, and `outside` holds the worst
    excess, as a share of the argument's largest entry or of 1, with the condition that it breaks.
    """

    def __init__(
        self,
        program: cp.Problem | list[Any],
        point: dict[int, Any],
        errors: dict[int, Any] | None = None,
    ) -> None:
        self.outside, self._errors = (0.0, ""), errors or {}
        self._values: dict[int, Any] = {}
        self._arguments: list[tuple[Any, list[Any]]] = []
        for node in nodes(program if isinstance(program, list) else roots(program)):
            args = self._within_domain(node, [self(arg) for arg in node.args]) if node.args else []
            value = _numeric(node, args) if args else point.get(id(node))
            self._values[id(node)] = value_of(node) if value is None else value
            self._arguments.append((node, args))

    def __call__(self, node: Any) -> Any:
        """Return an expression's value."""
        return self._values[id(node)]

    def rounding(self, node: Any) -> Any:
        """Return, to first order, how far rounding may have moved an expression's value."""
        return PAIRWISE * dense(self._terms[id(node)])

    def slack(self, constraint: Any) -> Vector:
        """Return what must lie in a constraint's cone, so that L = f − multiplier·slack."""
        values = [dense(self(arg)) for arg in constraint.args]
        if isinstance(constraint, Inequality | Equality):
            return flat([values[1] - values[0]])
        return flat(values) * (-1 if isinstance(constraint, Zero | NonPos) else 1)

    def slack_rounding(self, constraint: Any) -> Vector:
        """Return how far rounding may have moved a slack."""
        errors = [self.rounding(arg) for arg in constraint.args]
        return flat([sum(errors)] if isinstance(constraint, Inequality | Equality) else errors)

    @cached_property
    def _terms(self) -> dict[int, Any]:
        """For each node, the sum of the magnitudes that are rounded on the way to its value."""
        terms: dict[int, Any] = {}
        for node, args in self._arguments:
            below, value = [terms[id(arg)] for arg in node.args], self(node)
            if not args:
                terms[id(node)] = abs(value)
                if id(node) in self._errors:
                    terms[id(node)] = abs(value) + self._errors[id(node)] / PAIRWISE
            elif isinstance(node, NegExpression):
                terms[id(node)] = below[0]
            elif isinstance(node, AffAtom | QuadForm):  # sums of products of their arguments
                terms[id(node)] = abs(_numeric(node, below))
            else:
                steps = [PAIRWISE * dense(x) for x in below]
                moves = [_numeric(node, near) - value for near in _neighbours(args, steps)]
                move = np.nan_to_num(np.abs(moves), nan=0, posinf=0).max(axis=0)
                terms[id(node)] = abs(value) + move / PAIRWISE
        return terms

    def _within_domain(self, node: Any, args: list[Any]) -> list[Any]:
        for condition in [] if node.is_constant() else _domain(node):
            if isinstance(condition, cp.PSD) and type(node).__name__ in _INVERTING:
                M = dense(args[-1])
                if not np.isfinite(M).all() or np.linalg.eigvalsh(M + M.T)[0] <= 0:
                    self.outside = np.inf, short(condition)
            if not isinstance(condition, Inequality):
                continue
            for k, arg in enumerate(node.args):
                if condition.args[1] is arg and condition.args[0].is_constant():
                    edge, value = condition.args[0].value, dense(args[k])
                    excess = np.max(edge - value, initial=0)
                    if (share := excess / abs(value).max(initial=1)) > self.outside[0]:
                        self.outside = share, f"{short(condition)}, and misses that by {excess:.3g}"
                    # A divisor is mirrored instead, so that 0²/0 is the 0 that it is in the cone.
                    divides = isinstance(node, cp.quad_over_lin)
                    args[k] = abs(value) + SMALLEST if divides else np.maximum(value, edge)
        if isinstance(node, nonneg_wrap | nonpos_wrap):  # the user vouches for a sign
            wrong = np.max(dense(args[0]) * (-1 if isinstance(node, nonneg_wrap) else 1))
            self.outside = max(self.outside, (float(wrong), f"the sign of {short(node)}"))
        return args


def _domain(node: Any) -> list[Any]:
    """Return an atom's own conditions. CVXPY gives x ** 2.0 a domain that x ** 2 does not have."""
    if isinstance(node, Power) and float(node.p.value) in _POWERS_OF_2:
        return []
    return [] if isinstance(node, AffAtom) else node._domain()


def _neighbours(args: list[Any], steps: list[Any]) -> list[list[Any]]:
    """Return the arguments moved up, down and away from 0: an atom grows along one of those."""
    args = [dense(x) for x in args]
    ways = (np.ones_like, lambda x: -np.ones_like(x), np.sign)
    return [[x + way(x) * step for x, step in zip(args, steps, strict=True)] for way in ways]


def _numeric(node: Any, args: list[Any]) -> Any:
    if not node.size:
        return np.zeros(node.shape)
    try:
        value = node.numeric(list(args))
    except (AssertionError, np.linalg.LinAlgError):  # some atoms' way to say "not defined here"
        value = np.nan
    if sparse.issparse(value):
        return sparse.csr_array(value) if value.ndim == 2 else value.toarray()
    value = np.asarray(value, dtype=float)
    return (
        value.reshape(node.shape) if value.size == node.size else np.broadcast_to(value, node.shape)
    )
