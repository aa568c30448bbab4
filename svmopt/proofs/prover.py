"""Search for a proof: start from the numerical solution, and pivot exactly."""

import json
import math
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from flint import fmpq

from svmopt.arrays import dense
from svmopt.errors import (
    InputError,
    NotConvergedWarning,
    NotConvexError,
    NotOptimalError,
    NotSeparableError,
)
from svmopt.inputs import as_positive
from svmopt.kernels import RBF, Linear, Polynomial, Precomputed
from svmopt.problem import Problem, costs
from svmopt.proofs import verifier
from svmopt.proofs.claims import bounds_claims, exact_claims, text
from svmopt.proofs.pivoting import Box, TooHard, Unbounded, maximise
from svmopt.proofs.proof import Proof, is_finished, verified
from svmopt.proofs.rational import Exact, GaussianGram, RationalGram, exact
from svmopt.run import Run
from svmopt.solution import Solution
from svmopt.solving import attempt

__all__ = ["prove"]

_NAMES = {Linear: "linear", Polynomial: "poly", RBF: "rbf", Precomputed: "precomputed"}
_START_TOL = 1e-11  # a gap at which the active set is nearly always right
_DUST = 1e-12  # a multiplier this near a bound, relative to the largest, is guessed to be on it
_ABOUT = (
    "An SVM proof about the float64 numbers under 'problem', each taken as the exact value it is."
)


def prove(problem_or_solution: Problem | Solution, *, time_limit: float = 60) -> Proof:
    """Turn a numerical answer into a proof about the float64 numbers given.

    Parameters
    ----------
    problem_or_solution : Problem or Solution
        A solution is only a starting guess; the proof is about its problem's optimum.
    time_limit : float
        Seconds for the search. Writing and checking the proof come on top.

    Returns
    -------
    Proof
        The exact optimum for a linear, polynomial or precomputed kernel; bounds within 1e-20 for
        the Gaussian; or a witness that no hard margin exists. If none is found within the limits,
        the best rigorous bounds, with a `NotConvergedWarning`.

    Raises
    ------
    NotConvexError
        If the kernel matrix cannot be proved positive semidefinite.
    InputError
        For another kernel, or a problem past the size limits.
    """
    start = problem_or_solution if isinstance(problem_or_solution, Solution) else None
    problem = start.problem if start else problem_or_solution
    run = Run(_START_TOL, time.monotonic() + as_positive("time_limit", time_limit, infinite=True))
    if not isinstance(problem, Problem):
        raise InputError(f"prove needs a Problem or a Solution, not {type(problem).__name__}")
    file = {"format": verifier.FORMAT, "about": _ABOUT, "problem": _statement(problem)}
    try:
        statement = verifier.Statement(file["problem"])  # type: ignore[arg-type]
    except verifier.Rejected as reason:
        raise InputError(f"this problem is past the limits of a proof: {reason}") from None
    if not statement.valid:
        file["factor"] = _semidefinite(problem, statement)

    X = exact(dense(problem.X))
    gram = (
        GaussianGram(problem.kernel, X)
        if isinstance(problem.kernel, RBF)
        else RationalGram(problem.kernel, X)
    )
    y, box = exact(problem.y), _box(problem)
    guess = _guess(problem, start, run, box)
    try:
        proof = _sealed(file | _search(statement, gram, y, box, guess, run.expired))
    except (TooHard, ZeroDivisionError):  # the second: a Gaussian system singular to 320 bits
        proof = _sealed(file | bounds_claims(statement, gram, y, box, guess))
    if not is_finished(proof):
        warnings.warn(str(proof), NotConvergedWarning, stacklevel=2)
    return proof


def _search(
    statement: verifier.Statement,
    gram: RationalGram,
    y: Exact,
    box: Box,
    guess: Exact,
    expired: Callable[[], bool],
) -> dict[str, Any]:
    try:
        beta = maximise(gram, y, box, guess, expired)
    except Unbounded as error:
        ray = abs(error.args[0])
        if gram.noise:  # only a point with both labels will do
            labels: dict[tuple, dict[Any, int]] = {}
            for i in statement.rows:
                labels.setdefault(tuple(gram.X[i]), {})[y[i]] = i
            both = next((rows for rows in labels.values() if len(rows) == 2), None)
            if both is None:
                raise TooHard from None
            ray = np.array([fmpq(i in both.values()) for i in range(len(y))])
        return {"kind": "witness", "witness": list(map(text, 2 * ray / ray.sum()))}
    if gram.noise:
        return bounds_claims(statement, gram, y, box, beta)
    return exact_claims(gram, y, box, beta, expired)


def _sealed(file: dict[str, Any]) -> Proof:
    try:
        return verified(json.dumps(file | {"sha256": verifier.digest(file)}).encode())
    except NotOptimalError as error:
        if "too l" not in str(error):
            raise
        if file["kind"] == "bounds":
            raise InputError(f"this problem is past the limits of a proof ({error})") from None
        raise TooHard from None


def _statement(problem: Problem) -> dict[str, Any]:
    (n, d), kernel = problem.X.shape, problem.kernel
    if type(kernel) not in _NAMES:
        raise InputError(
            "a proof needs a linear, polynomial, Gaussian or precomputed kernel; "
            "for another, pass its matrix with Precomputed()"
        )
    if n > verifier.MAX_ROWS or n * d > verifier.MAX_ENTRIES:
        raise InputError(
            f"a proof takes up to {verifier.MAX_ROWS:,} rows and {verifier.MAX_ENTRIES:,} entries "
            f"of X, not {n:,} × {d:,}; certify has no such limit"
        )
    parameters = {name: (int if name == "degree" else float)(x) for name, x in vars(kernel).items()}
    return {
        "C": problem.C if math.isfinite(problem.C) else "inf",
        "kernel": {"name": _NAMES[type(kernel)], **parameters},
        "y": problem.y.astype(int).tolist(),
        "weights": problem.sample_weight.tolist(),
        "X": dense(problem.X).tolist(),
    }


def _semidefinite(problem: Problem, statement: verifier.Statement) -> list[list[float]] | None:
    """Return a Cholesky factor that shows K to be definite, or None if elimination shows it."""
    X = problem.X[statement.rows]
    K = problem.kernel(X, X) if callable(problem.kernel) else dense(X)[:, statement.rows]
    eigenvalues = np.linalg.eigvalsh(K)
    factors: list[Any] = [None]
    if eigenvalues[0] > len(K) * np.finfo(float).eps * eigenvalues[-1]:
        L = np.linalg.cholesky(K - eigenvalues[0] / 2 * np.eye(len(K)))
        grid = 2.0 ** math.floor(
            math.log2(L.max()) - 53
        )  # so that no entry needs a long denominator
        factors.insert(
            0, [(np.round(row[: i + 1] / grid) * grid).tolist() for i, row in enumerate(L)]
        )
    for factor in factors:
        try:
            verifier.check_semidefinite(statement, factor)
        except verifier.Rejected as rejection:
            reason = rejection
        else:
            return factor
    raise NotConvexError(
        f"{reason}, taken exactly, so nothing can be proved. Rounding to float64 usually leaves a "
        "low-rank matrix slightly indefinite, and can break symmetry. Give the data and the kernel "
        "itself, or use (K + K.T)/2 plus a small ridge"
    )


def _box(problem: Problem) -> Box:
    weights = exact(problem.sample_weight)
    C = [
        k * exact(problem.C)[()] if math.isfinite(problem.C) else None if k else k for k in weights
    ]
    lower = [fmpq(0) if y > 0 else c and -c for y, c in zip(problem.y, C, strict=True)]
    return Box(lower, [c if y > 0 else fmpq(0) for y, c in zip(problem.y, C, strict=True)])


def _guess(problem: Problem, start: Solution | None, run: Run, box: Box) -> Exact:
    """Return the numerical solution as an exactly feasible β."""
    try:
        start = start if start and np.isfinite(start.alpha).all() else None
        alpha = attempt(problem, "smo", run, start)[0].alpha
    except NotSeparableError as error:
        alpha = error.witness
    alpha = np.nan_to_num(alpha, posinf=0)
    dust, beta = (
        _DUST * alpha.max(),
        exact(problem.y * np.where(alpha > _DUST * alpha.max(), alpha, 0)),
    )
    for i in np.flatnonzero((alpha > costs(problem) - dust) & (alpha > dust)).tolist():
        beta[i] = box.upper[i] if problem.y[i] > 0 else box.lower[i]
    excess = beta.sum()
    for i in [*box.inside(beta), *np.flatnonzero(beta)]:  # lower the heavy side, free rows first
        if beta[i] * excess > 0:
            cut = min(beta[i], excess, key=abs)
            beta[i], excess = beta[i] - cut, excess - cut
    return beta
