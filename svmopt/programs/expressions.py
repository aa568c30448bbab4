"""Evaluate the user's own expressions, and test what CVXPY takes on trust in them."""

from collections.abc import Iterator
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.quad_form import QuadForm
from cvxpy.constraints import Inequality
from scipy import sparse

from svmopt.base.arrays import dense, ratio
from svmopt.base.errors import InputError
from svmopt.checks.convexity import kernel_defect
from svmopt.gram import gram_of
from svmopt.kernels import Precomputed
from svmopt.programs.reduction import flat, short

_LEAST_SIZE = 1e-3  # that a point counts as, or one that is all rounding could not pass
_INVERTING = ("MatrixFrac", "tr_inv")  # just outside their domain, these have any value at all


def _roots(program: cp.Problem) -> list[Any]:
    return [arg for part in (program.objective, *program.constraints) for arg in part.args]


def _nodes(program: cp.Problem) -> Iterator[Any]:
    seen, stack = set(), _roots(program)
    while stack:
        if id(node := stack.pop()) not in seen:
            seen.add(id(node))
            if node.args and not hasattr(node, "numeric"):
                raise InputError(
                    f"{type(node).__name__} cannot be evaluated at a point; state it with atoms "
                    "and constraints"
                )
            stack += node.args
            yield node


def false_convexity(program: cp.Problem) -> str | None:
    """Return what is wrong with a quadratic whose matrix is not semidefinite, as it claims."""
    for node in _nodes(program):
        if not isinstance(node, QuadForm) or node.args[0].is_constant():
            continue
        M = sparse.csr_array(
            np.atleast_2d(x) if not sparse.issparse(x := node.args[1].value) else x
        )
        M = (M + M.T) / (2 if node.is_atom_convex() else -2)
        coupled = np.flatnonzero((M != 0).sum(axis=1) > (M.diagonal() > 0))
        defect = len(coupled) and kernel_defect(gram_of(Precomputed(), M, coupled), coupled)
        if defect and defect.condition == "untested":
            return f"{short(node)} is too large to test for convexity; write it with sum_squares"
        if defect:
            least = (
                "" if np.isnan(defect.size) else f" (an eigenvalue is off by {-defect.size:.2g})"
            )
            return (
                f"the matrix of {short(node)} is not semidefinite{least}, so the program is not "
                "convex and a zero gap proves nothing"
            )
    return None


class Values:
    """The expressions' values at the point that stands on the program.

    Outside an atom's domain CVXPY gives numbers that are finite and wrong, such as −1 for
    inv_pos(−1). So `outside` is the worst excess, as a share of the largest entry, with where it
    is; `excess` is their sum; and an argument that is outside is put on the edge.
    """

    def __init__(self, program: cp.Problem) -> None:
        self._floors: dict[int, Any] = {}
        self._known: dict[int, Any] = {}
        self.outside, self.excess = (0.0, ""), 0.0
        self._size = abs(flat(x.value for x in program.variables())).max()
        inverts = any(type(node).__name__ in _INVERTING for node in _nodes(program))
        for x in program.variables():
            value = dense(x.value)
            self._note(
                value - dense(x.project(value)), [value], f"{x.name()} breaks its attributes"
            )
        self._domain = [c for root in _roots(program) for c in root.domain]
        for c in self._domain:
            if inverts and isinstance(c, cp.PSD) and c.residual > 0:
                self.outside = np.inf, f"the point is outside a domain: it needs {short(c)}"
            sides = [dense(arg.value) for arg in c.args]
            self._note(c.residual, sides, f"the point is outside a domain: it needs {short(c)}")
            if isinstance(c, Inequality) and c.args[0].is_constant():
                self._floors[id(c.args[1])] = c.args[0].value

    def _note(self, excess: Any, sides: list[Any], what: str) -> None:
        excess = np.nan_to_num(abs(np.asarray(excess)), nan=np.inf)
        size = np.nan_to_num([self._size, *abs(flat(sides))], posinf=0).max()
        where = [int(k) for k in np.unravel_index(excess.argmax(), excess.shape)]
        what = f"{what}, by {excess.max():.3g}" + f" at {where}" * bool(where)
        self.outside = max(self.outside, (ratio(excess.max(), max(size, _LEAST_SIZE)), what))
        self.excess += excess.sum()

    def __call__(self, node: Any) -> Any:
        """Return an expression's value."""
        if id(node) not in self._known:
            plain = not node.args or node.is_constant() or not isinstance(node, cp.atoms.atom.Atom)
            value = node.value if plain else node.numeric([self(arg) for arg in node.args])
            if id(node) in self._floors:
                value = np.maximum(dense(value), self._floors[id(node)])
            self._known[id(node)] = node, value  # the node is held, so that its id stays its own
        return self._known[id(node)][1]
