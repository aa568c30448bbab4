"""Copy a program for CVXPY to reduce: with new ids, and in the atoms that reduce best."""

import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.binary_operators import DivExpression, multiply
from cvxpy.atoms.affine.wraps import nsd_wrap
from cvxpy.atoms.elementwise.power import Power
from cvxpy.atoms.geo_mean import GeoMean, GeoMeanApprox
from cvxpy.atoms.pnorm import Pnorm
from cvxpy.constraints import NonPos

from svmopt.programs.expressions import nodes, roots, value_of
from svmopt.programs.quadratics import as_squares, forms_in_cones

# CVXPY writes a power as a tower of second-order cones, rounding its exponent to a fraction. Past
# these sizes it warns, and a power cone is smaller and needs no rounding.
_LARGEST_DENOMINATOR, _TALLEST_TOWER = 16, 4


class Copy:
    """The same program, in which no two ids are equal and each parameter is its value."""

    def __init__(self, program: cp.Problem) -> None:
        self._copies: dict[int, Any] = {}
        factored = forms_in_cones(program)
        for node in nodes(roots(program)):
            args = [self(arg) for arg in node.args]
            if not args:
                copy = _leaf(node)
            elif all(new is old for new, old in zip(args, node.args, strict=True)):
                copy = node
            else:
                copy = as_squares(node, args[0]) if id(node) in factored else _atom(node, args)
            self._copies[id(node)] = copy
        self.objective = type(program.objective)(self(program.objective.expr))

    def __call__(self, node: Any) -> Any:
        """Return an expression's copy."""
        return self._copies[id(node)]

    def constraint(self, constraint: Any) -> Any:
        """Return a new copy of a constraint."""
        return _constraint(constraint, [self(arg) for arg in constraint.args])


def rebuilt(program: cp.Problem, replaced: Callable[[Any, list[Any]], Any]) -> cp.Problem:
    """Return the program with ``replaced(node, new_args)`` for each node, unless that is None.

    It shares the other variables with the program.
    """
    new: dict[int, Any] = {}
    for node in nodes(roots(program)):
        args = [new[id(arg)] for arg in node.args]
        copy = replaced(node, args)
        if copy is None:
            copy = node if all(map(operator.is_, args, node.args)) else node.copy(args)
        new[id(node)] = copy
    constraints = [
        _constraint(old, [new[id(arg)] for arg in old.args]).set_label(old.label)
        for old in program.constraints
    ]
    return cp.Problem(type(program.objective)(new[id(program.objective.expr)]), constraints)


def _constraint(constraint: Any, args: list[Any]) -> Any:
    if isinstance(constraint, NonPos):  # whose constructor warns
        return args[0] <= 0
    *data, _old_id = constraint.get_data()
    return type(constraint)(*args, *data)


def _leaf(leaf: Any) -> Any:
    if isinstance(leaf, cp.Variable):
        attributes = {name: value for name, value in leaf.attributes.items() if value is not False}
        if attributes.get("bounds") is not None:
            attributes["bounds"] = [getattr(end, "value", end) for end in leaf.bounds]
        return cp.Variable(leaf.shape, **attributes)
    if isinstance(leaf, cp.Parameter):
        constant = cp.Constant(value_of(leaf))
        if leaf.attributes["PSD"] or leaf.attributes["NSD"]:
            return (cp.psd_wrap if leaf.attributes["PSD"] else nsd_wrap)(constant)
        return constant
    return leaf


def _atom(node: Any, args: list[Any]) -> Any:
    if isinstance(node, Power):
        p = float(node.p.value)
        if p == 2 and (quadratic := _square_of_norm(args[0])) is not None:
            return quadratic
        # As a power cone, an even power would lose its domain x ≥ 0.
        as_tower = _is_simple(p) or p % 2 == 0
        return cp.power(args[0], int(p) if p.is_integer() else p, approx=as_tower)
    sums_squares = isinstance(node, cp.quad_over_lin) and not node.shape and args[1].is_constant()
    if sums_squares and (quadratic := _square_of_norm(args[0])) is not None:
        return cp.sum(quadratic) / args[1]
    if isinstance(node, Pnorm) and not _is_simple(node.p):
        return cp.pnorm(args[0], node.p, node.axis, node.keepdims, approx=False)
    if isinstance(node, GeoMeanApprox) and (node.approx_error or node.cone_num > _TALLEST_TOWER):
        given, *data = node.get_data()
        weights = np.array(np.ones(len(node.w)) if given is None else given, float)
        weights[weights > 0] = node.w  # as rounded, which is what its value has
        return GeoMean(*args, weights, *data)
    data = node.get_data() or []
    if any(map(_is_number, data)):  # as a Huber loss's threshold, which may be a parameter
        return type(node)(*args, *(each.value if _is_number(each) else each for each in data))
    return node.copy(args)


def _is_number(item: Any) -> bool:
    return isinstance(item, cp.Expression) and item.is_constant()


def _is_simple(p: float) -> bool:
    """Say whether p is a fraction whose tower of cones is short."""
    top, bottom = Fraction(p).limit_denominator(_LARGEST_DENOMINATOR).as_integer_ratio()
    return top / bottom == float(p) and max(top, bottom - top) <= _LARGEST_DENOMINATOR


def _square_of_norm(node: Any) -> Any:
    """Return the square of a multiple of a 2-norm as a quadratic; None for anything else."""
    if isinstance(node, Pnorm) and node.p == 2:
        return cp.sum_squares(node.args[0], axis=node.axis, keepdims=node.keepdims)
    if isinstance(node, multiply | DivExpression):
        norm, factor = sorted(node.args, key=lambda arg: arg.is_constant())
        if factor.is_constant() and (quadratic := _square_of_norm(norm)) is not None:
            return type(node)(quadratic, cp.Constant(factor.value**2))
    return None
