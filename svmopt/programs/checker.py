"""What decides a pass: bounds on the optimum, from points whose backward error is small.

A primal point (x, s) has s in the cones, and a dual point (x′, z) has z in their duals. If

    |b − Ax − s| ≤ ε (|b| + |A||x|),      |Px′ + c + Aᵀz| ≤ ε (|P||x′| + |c| + |A|ᵀ|z|)

entry by entry, each point is exactly feasible for data within a relative ε of the user's (Oettli
and Prager, 1964). With P semidefinite, −½x′ᵀPx′ − bᵀz ≤ optimum ≤ ½xᵀPx + cᵀx by weak duality.
The points may come from anywhere. Nothing here solves anything.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from svmopt.base.arrays import ROUNDING, Vector
from svmopt.programs.conditioning import magnifies
from svmopt.programs.conic import Conic
from svmopt.programs.extended import ARITHMETIC, LEAST_TERMS, Extended, affine, extended, inner
from svmopt.programs.membership import in_cones

AS_GIVEN, WITHIN_ROUNDING = 2.0**-90, 1e-15  # the two grades of ε


@dataclass(frozen=True, eq=False)
class Checked:
    """A point that is feasible for data within a relative `epsilon`, and its objective."""

    x: Vector
    z: Vector  # 0 for a primal point
    objective: float
    epsilon: float  # a grade, or ∞ if the point meets neither
    is_untested: bool = False  # whether just its size keeps it from the first grade


def checked_primal(data: Conic, x: Extended, s: Extended) -> Checked:
    """Check that s = b − Ax is in the cones."""
    residual, terms = affine(data.A, x, s.plus(-data.b))
    epsilon = _grade(residual.high, terms + abs(data.b))
    identity = sparse.eye_array(len(data.b), format="csr")
    doubt = epsilon == AS_GIVEN and magnifies([data.A, identity], [x.high, s.high], data.b)
    epsilon = WITHIN_ROUNDING if doubt or doubt is None else epsilon
    Px, _ = affine(data.P, x, extended(2 * data.c))
    objective = inner(x, Px).high[0] / 2
    inside = epsilon < math.inf and in_cones(data.cones, s, dual=False)
    return Checked(
        x.high, np.zeros(len(data.b)), objective, epsilon if inside else math.inf, doubt is None
    )


def checked_dual(data: Conic, x: Extended, z: Extended, finest: float = AS_GIVEN) -> Checked:
    """Check that Px + c + Aᵀz = 0, with z in the dual cones. No grade past `finest` is tried."""
    Px, curvature_terms = affine(data.P, x, extended(0 * data.c))
    residual, terms = affine(At := data.A.T.tocsr(), z, Px.plus(data.c))
    epsilon = max(_grade(residual.high, curvature_terms + abs(data.c) + terms), finest)
    doubt = epsilon == AS_GIVEN and magnifies([data.P, At], [x.high, z.high], data.c)
    epsilon = WITHIN_ROUNDING if doubt or doubt is None else epsilon
    objective = -math.fsum(np.append(np.divide(inner(x, Px), 2), inner(z, extended(data.b))))
    inside = epsilon < math.inf and in_cones(data.cones, z, dual=True)
    return Checked(x.high, z.high, objective, epsilon if inside else math.inf, doubt is None)


def _grade(residual: Vector, terms: Vector) -> float:
    """Return the least grade that the residual meets in every entry."""
    computable = np.isfinite(terms) & ((terms == 0) | (terms >= LEAST_TERMS))
    for epsilon in (AS_GIVEN, WITHIN_ROUNDING):
        if (computable & (abs(residual) <= (epsilon - ARITHMETIC) * terms)).all():
            return epsilon
    return math.inf


def bounds(data: Conic, primal: Checked, dual: Checked) -> tuple[float, float]:
    """Return the lower and the upper bound, each widened by what its ε can change."""
    if primal.epsilon == dual.epsilon == math.inf:
        return -math.inf, math.inf
    x, z = np.maximum(abs(primal.x), abs(dual.x)), abs(dual.z)
    own = abs(data.b) @ z + abs(data.c) @ x + x @ (abs(data.P) @ x)
    terms = own + z @ (abs(data.A) @ x)
    lower = dual.objective - dual.epsilon * terms - ROUNDING * own
    upper = primal.objective + primal.epsilon * terms + ROUNDING * own
    return lower if math.isfinite(lower) else -math.inf, upper if math.isfinite(upper) else math.inf
