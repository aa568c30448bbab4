"""Find a point near a guess for which b − Au is exactly in the cones.

A solver's answer lies on the boundary, and misses it by some ε. So take an *anchor* nearby, at a
depth δ inside the cones. Make both meet the equations exactly, and move a share θ of the way from
the answer to the anchor. The cones are convex, so θ ≈ ε/δ is enough, and costs about ε.
"""

import bisect
import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from flint import fmpq
from scipy import sparse
from scipy.sparse.linalg import splu

from svmopt.base.arrays import Rows, Vector
from svmopt.programs.cones import Cone, block_of, of_kind, triangle
from svmopt.programs.conic import Conic, solved
from svmopt.proofs import verifier
from svmopt.proofs.elimination import independent, lines, product, solution
from svmopt.proofs.quadratic import UNFINISHED
from svmopt.proofs.rational import Exact, exact

_DEPTHS = (1e-3, 1e-6, 1e-9)  # δ, relative to a cone's terms; a thin feasible set needs a small one
_FLAT = 1e-2  # of δ: a depth or an entry below this is 0 but for the solver's error
_ANCHOR_TOL = 1e-12  # well below the least δ
_SHARES = [fmpq(0), *(fmpq(1, 2**k) for k in range(52, -1, -1))]  # θ, from float64's last bit
_GRID = 2.0**-200  # on which points are placed, so that no entry of 1e-300 lengthens the fractions
_RIDGE = 1e-14  # lets rows of unit length be dependent
_REFINEMENTS = 2  # each gains up to 14 digits, which the exact step's conditioning may use up


def feasible_point(
    data: Conic, guess: Vector, check: Callable[[Exact], object], deadline: float
) -> Exact:
    """Return a point near the guess that `check` does not reject, or None."""
    block, points = block_of(data.cones), []
    sizes = np.ones(len(data.cones))
    np.maximum.at(sizes, block, abs(data.b) + abs(data.A) @ abs(guess))
    for depth in _DEPTHS:
        if (seconds := deadline - time.monotonic()) <= 0:
            break
        anchor, reached = _anchor(data, guess, depth * sizes, seconds)
        # A cone with no interior point may still be met on a face, whose zeros become equations.
        flat = reached < _FLAT * depth * sizes
        negligible = np.where(flat, _FLAT * depth * sizes, 0)[block]
        with suppress(*UNFINISHED):
            start, end = (_on_face(data, u, negligible) for u in (guess, anchor))
            points += _first_passing(start, end, check)
        if points and not flat.any():  # otherwise a cone may be just thinner than this depth
            break
    return min(points, key=lambda u: abs(u.astype(float) - guess).max(), default=None)


def central_rays(cones: list[Cone]) -> Rows:
    """Return a column for each cone, with a point inside both it and its dual; 0 for equations."""
    entries = np.concatenate([_central(cone) for cone in cones])
    return sparse.csr_array((entries, (np.arange(len(entries)), block_of(cones))))


def _central(cone: Cone) -> Vector:
    if cone.kind == "psd":
        return np.equal(*triangle(cone)).astype(float)
    if cone.kind == "exp":
        return np.array([-1.0, 0.5, 1.0])
    ones = {"zero": 0, "nonneg": 1, "soc": 1, "power": cone.size - 1}[cone.kind]
    return (np.arange(cone.size) < ones).astype(float)


def _first_passing(start: Exact, end: Exact, check: Callable[[Exact], object]) -> list[Exact]:
    """Return the point with the least θ that is not rejected, if there is one."""

    def passes(share: fmpq) -> bool:
        with suppress(verifier.Rejected):
            check(start + share * (end - start))
            return True
        return False

    k = bisect.bisect_left(_SHARES, True, key=passes)
    return [start + share * (end - start) for share in _SHARES[k : k + 1]]


def _anchor(data: Conic, guess: Vector, wanted: Vector, seconds: float) -> tuple[Vector, Vector]:
    """Minimise ½‖u − guess‖² − Σ tₖ, with b − Au − Σ tₖeₖ in the cones and 0 ≤ t ≤ wanted."""
    n, k = len(guess), len(wanted)
    eye = sparse.eye_array(k)
    A = sparse.block_array([[data.A, central_rays(data.cones)], [None, eye], [None, -eye]])
    b = np.concatenate([data.b - data.A @ guess, wanted, np.zeros(k)])
    P, c = sparse.diags_array(np.repeat([1.0, 0.0], [n, k])), np.repeat([0.0, -1.0], [n, k])
    deepened = Conic(P.tocsr(), c, A.tocsr(), b, data.cones + [Cone("nonneg")] * (2 * k))
    step, depths = np.split(_finite(solved(deepened, _ANCHOR_TOL, seconds).x), [n])
    return guess + step, depths


def _on_face(data: Conic, guess: Vector, negligible: Vector) -> Exact:
    """Make the guess meet its equations exactly, and its rows with a negligible slack too."""
    rows = of_kind(data.cones, "zero") | (abs(data.b - data.A @ guess) < negligible)
    return _on_equations(data.A[rows], data.b[rows], guess)


def _on_equations(A: Rows, b: Vector, guess: Vector) -> Exact:
    """Return a point near the guess with Au = b exactly, if there is one.

    Steps of least norm, in float64, leave a tiny residual. A basis of the columns takes that up.
    """
    u, (m, n) = _on_grid(guess), A.shape
    if not A.nnz:
        return u
    M, right = lines(A), exact(b)
    lengths = np.sqrt((A * A).sum(axis=1))
    lengths[lengths == 0] = 1
    B = sparse.diags_array(1 / lengths) @ A
    system = sparse.block_array([[sparse.eye_array(n), B.T], [B, -_RIDGE * sparse.eye_array(m)]])
    with suppress(RuntimeError):  # it is singular in float64
        factors = splu(system.tocsc())
        for _ in range(_REFINEMENTS):
            residual = (right - product(M, u)).astype(float)
            u += _on_grid(factors.solve(np.append(np.zeros(n), residual / lengths))[:n])
    columns = independent(M, range(m), range(n))
    rows = independent(lines(A.T), sorted(columns), range(m))
    for j, step in solution(M, sorted(rows), columns, right - product(M, u)).items():
        u[j] += step
    return u


def _on_grid(v: Vector) -> Exact:
    return exact(_finite(v) - np.fmod(_finite(v), _GRID))


def _finite(v: Vector) -> Vector:
    return np.nan_to_num(v, posinf=0, neginf=0)
