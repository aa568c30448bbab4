"""A traced variant as a QP on its scores, if it is one.

    minimise  Σ ½ tr(G VᵀV) + ½xᵀPx + cᵀx + constant,   with b − Ax in the cones, and VN = 0.

The sum is over the spaces. Some entries of x are combinations of the scores ΦV, P is diagonal and
is 0 on those, and each cone is 0 or a half-line. CVXPY's reduction gives all this. In it, V's own
entries must meet nothing but squares and equations that are the same for every feature.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.affine.broadcast_to import broadcast_to
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.quad_form import QuadForm
from scipy import sparse
from scipy.linalg import null_space

from svmopt.base.arrays import EPSILON, PAIRWISE, Index, Mask, Matrix, Rows, Vector
from svmopt.base.errors import NotConvexError
from svmopt.base.lazy import cached_property
from svmopt.programs.cones import Cone, of_kind
from svmopt.programs.conic import Conic
from svmopt.programs.copying import rebuilt
from svmopt.programs.expressions import nodes
from svmopt.programs.fidelity import refuse_unfaithful
from svmopt.programs.layout import Reduction
from svmopt.programs.quadratics import as_squares
from svmopt.programs.reduction import by_cvxpy
from svmopt.programs.refusals import refuse_unfit
from svmopt.variants.standin import LONGEST, Unfollowed
from svmopt.variants.tracing import Traced

_WORST_CONDITION = 1e6  # of G with a unit diagonal; its inverse then keeps nine digits
_BOUNDS = {"nonneg", "nonpos", "pos", "neg", "bounds"}
_NOT_A_NORM = "its variables meet more than the rows of X and a sum of squares in the objective"


class Penalty(NamedTuple):
    """One space's part in the QP."""

    G: Matrix
    N: Matrix  # with orthonormal columns, if any
    B: Matrix  # G's inverse among the V with VN = 0
    B_error: float  # how much larger, as a share, a quadratic form in the true B may be
    L: Rows  # the scores' part in x is L @ vec(scores of the space's vectors)


@dataclass(frozen=True, eq=False)
class KernelQP:
    """The QP. Its conic data has none of V's entries, nor the rows that hold them."""

    traced: Traced
    reduction: Reduction
    conic: Conic
    rows: Index  # of the reduction
    columns: Index
    scored: Mask  # the columns that are scores
    penalties: dict[int, Penalty]

    @cached_property
    def unscored(self) -> Conic:
        """The same data, without the scores' columns."""
        P, c, A, b, cones = self.conic
        own = ~self.scored
        return Conic(P[own][:, own], c[own], sparse.csr_array(A[:, own]), b, cones)

    def on_rows(self, space: int, slope: Vector) -> Matrix:
        """Return what a linear function of x puts on each score of a space's rows."""
        span = self.traced.on_rows[space]
        return span.T @ (slope @ self.penalties[space].L).reshape(span.shape[0], -1, order="F")

    def in_x(self, space: int, scores: Matrix) -> Vector:
        """Return the entries of x that a space's scores give, and 0 for the others."""
        return self.penalties[space].L @ (self.traced.on_rows[space] @ scores).ravel(order="F")

    def values(self, x: Vector) -> dict[str, Any]:
        """Return the user's variables at x, but for those in a space. They keep to their bounds."""
        full = np.zeros(len(self.reduction.conic.c))
        full[self.columns] = x
        point, traced = self.reduction.point(full), self.traced
        own = {name: v for name, v in traced.variables.items() if name not in traced.homes}
        return {name: np.clip(point[id(v)], *v.get_bounds()) + 0.0 for name, v in own.items()}

    def multipliers(self, z: Vector) -> list[Vector]:
        """Return each constraint's, by columns; NaN for an equation on V itself."""
        full = np.full(len(self.reduction.conic.b), np.nan)
        full[self.rows] = z
        places = (place for _, place in self.reduction.constraints)  # of those that have entries
        own = (next(places) if each.size else None for each in self.traced.program.constraints)
        return [np.zeros(0) if at is None else at.factor * full[at.rows] for at in own]


def kernel_qp(traced: Traced) -> KernelQP:
    """Return the QP, or raise Unfollowed."""
    if not traced.products:
        raise Unfollowed("none of its variables meets X")
    for name, x in traced.variables.items():
        for attribute in {key for key, on in x.attributes.items() if on} - _BOUNDS:
            raise Unfollowed(f"its variable {name} has the attribute {attribute}")
    refuse_unfit(traced.program)
    program = _prepared(traced)
    reduction = by_cvxpy(program)
    P, c, A, b, cones = reduction.conic
    if {cone.kind for cone in set(cones)} - {"zero", "nonneg"}:
        raise Unfollowed("it is not a quadratic program")
    places = {id(x): S for x, S in reduction.variables}
    entries = {k: _entries(traced, k, places) for k in traced.inhabited}
    V = np.concatenate([each.ravel() for each in entries.values()])
    holds_V = np.diff(A[:, V].tocsr().indptr) > 0
    if not of_kind(cones, "zero")[holds_V].all() or b[holds_V].any() or c[V].any():
        raise Unfollowed(_NOT_A_NORM)
    G, N, squared = _forms_in(reduction, V, holds_V)

    rows, columns = np.flatnonzero(~holds_V), np.delete(np.arange(len(c)), [*V, *squared])
    maps = {k: _scores(traced, k, places, len(c))[columns] for k in entries}
    scored = np.isin(columns, np.concatenate([places[id(Z)].indices for Z, *_ in traced.products]))
    P, zero = sparse.csr_array(P[columns][:, columns]), of_kind(cones, "zero")[rows]
    if P.nnz > np.count_nonzero(P.diagonal()[~scored]):
        raise Unfollowed("CVXPY does not reduce its quadratic part to a sum of squares")
    kept = [Cone("zero")] * int(zero.sum()) + [Cone("nonneg")] * int((~zero).sum())
    conic = Conic(P, c[columns], sparse.csr_array(A[rows][:, columns]), b[rows], kept)

    penalties = {}
    blocks = [_same_for_each_feature(M, list(entries.values())) for M in (G, N)]
    for k, G_k, N_k in zip(entries, *blocks, strict=True):
        penalties[k] = _penalty(G_k, N_k, maps[k])
    refuse_unfaithful(program, reduction)
    return KernelQP(traced, reduction, conic, rows, columns, scored, penalties)


def _prepared(traced: Traced) -> cp.Problem:
    """Restate the program so that CVXPY's reduction is sparse, and has the shape that is needed."""
    scores, definitions = {id(product.variable) for product in traced.products}, []

    def replaced(node: Any, args: list[Any]) -> Any:
        if not args or node.is_constant():
            return None
        if isinstance(node, QuadForm):
            try:
                return as_squares(node, args[0])
            except NotConvexError as error:
                raise Unfollowed(str(error)) from None
        if isinstance(node, Promote | broadcast_to) and _spreads_a_long_sum(node):
            total = cp.Variable(args[0].shape)
            definitions.append(total == args[0])
            return node.copy([total])
        if not isinstance(node, AffAtom) and any(id(arg) in scores for arg in args):
            return node.copy([1.0 * arg if id(arg) in scores else arg for arg in args])  # so P is 0
        return None

    program = rebuilt(traced.program, replaced)
    return cp.Problem(program.objective, program.constraints + definitions)


def _spreads_a_long_sum(node: Any) -> bool:
    """Say whether a node repeats a sum over many entries, as f − mean(f) does, and fills A."""
    (total,) = node.args
    inner = (part.size for part in nodes([total]) if not part.is_constant())
    return min(node.size, max(inner)) > LONGEST * total.size and total.is_affine()


def _entries(traced: Traced, space: int, places: dict[int, Rows]) -> Index:
    """Return the column of each entry of a space's V."""
    found = {}
    for name in traced.residents(space):
        x = traced.variables[name]
        if id(x) not in places:
            raise Unfollowed(f"the objective has no ‖{name}‖²")
        found[name] = places[id(x)].indices.reshape(x.shape, order="F")
    return traced.columns(space, found).astype(np.intp)


def _forms_in(reduction: Reduction, V: Index, holds_V: Mask) -> tuple[Rows, Rows, Index]:
    """Return two quadratic forms in V's entries: the objective's, and its equations' residual.

    An equation that holds one more column t defines it, for a square t². Those t are returned too.
    """
    P, c, A, _, _ = reduction.conic
    others = sparse.coo_array(A[holds_V] @ sparse.diags_array(1.0 * ~np.isin(np.arange(len(c)), V)))
    others.eliminate_zeros()
    (defining, t), on_V = others.coords, A[holds_V][:, V]
    is_square = (
        len(np.unique(defining)) == len(t) == A[:, t].nnz == P[t].nnz
        and P.diagonal()[t].all()
        and reduction.added[t].all()
        and not c[t].any()
    )
    if not is_square or P[V].nnz > P[V][:, V].nnz:
        raise Unfollowed(_NOT_A_NORM)
    weights = np.bincount(defining, P.diagonal()[t] / others.data**2, on_V.shape[0])
    G = P[V][:, V] + on_V.T @ sparse.diags_array(weights, dtype=float) @ on_V
    return G, on_V[weights == 0].T @ on_V[weights == 0], t


def _same_for_each_feature(M: Rows, entries: list[Index]) -> list[Matrix]:
    """Return the block for each space, of which M must hold one copy for each feature."""
    starts = np.cumsum([0, *(each.size for each in entries)])
    M = sparse.csr_array(M)
    firsts = [slice(k, k + each.shape[1]) for k, each in zip(starts, entries, strict=False)]
    blocks = [M[first, first].toarray() for first in firsts]
    copies = [
        sparse.kron(sparse.eye_array(len(V)), G) for V, G in zip(entries, blocks, strict=True)
    ]
    if (abs(M - sparse.block_diag(copies)) > PAIRWISE * abs(M)).nnz:
        raise Unfollowed(_NOT_A_NORM)
    return blocks


def _scores(traced: Traced, space: int, places: dict[int, Rows], columns: int) -> Rows:
    own = [product for product in traced.products if product.space == space]
    outputs = traced.outputs(space) * traced.on_rows[space].shape[0]
    if not own:
        return sparse.csr_array((columns, outputs))
    S = sparse.vstack([places[id(product.variable)] for product in own], "csr")
    return sparse.csr_array(S.T @ traced.maps[space])


def _penalty(G: Matrix, NNt: Matrix, L: Rows) -> Penalty:
    allowed = null_space(NNt) if NNt.any() else np.eye(len(G))
    N, within = null_space(allowed.T), allowed.T @ G @ allowed
    lengths = np.sqrt(within.diagonal())
    if not lengths.all() or not len(lengths):
        raise Unfollowed("the objective's sum of squares leaves out a part of its variables")
    condition = np.linalg.cond(within / np.outer(lengths, lengths))
    if N.size:  # the basis is rounded too
        stiffness = np.linalg.eigvalsh(N.T @ NNt @ N)
        doubtful = abs(NNt @ allowed).max() > PAIRWISE * len(G) * stiffness[-1]
        condition = max(condition, np.linalg.norm(G, 2) / np.linalg.eigvalsh(within)[0])
        condition *= np.inf if doubtful else stiffness[-1] / stiffness[0]
    if not 0 < condition <= _WORST_CONDITION:
        raise Unfollowed("the objective's sum of squares leaves out a part of its variables")
    B = allowed @ np.linalg.inv(within) @ allowed.T
    return Penalty(G, N, (B + B.T) / 2, 4 * EPSILON * len(G) * condition, L)
