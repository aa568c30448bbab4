"""Search for a proof: start from the numerical solution, and pivot exactly."""

import math
import time
import warnings
from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np
from flint import fmpq

from svmopt.base.arrays import dense
from svmopt.base.chunks import is_dask
from svmopt.base.errors import (
    InputError,
    NotConvergedWarning,
    NotConvexError,
    NotSeparableError,
)
from svmopt.base.inputs import as_seconds, is_program
from svmopt.kernels import RBF, Precomputed, name_of
from svmopt.problem import Problem, costs, is_linear, is_textbook, is_variant
from svmopt.proofs import verifier
from svmopt.proofs.claims import best_b, bounds_claims, exact_claims, semidefinite_factor, text
from svmopt.proofs.pivoting import Box, TooHard, Unbounded, maximise
from svmopt.proofs.proof import Proof, is_finished, sealed
from svmopt.proofs.rational import Exact, GaussianGram, RationalGram, exact
from svmopt.solution import Solution
from svmopt.solvers.run import Run
from svmopt.solving.pipeline import attempt, formulate

if TYPE_CHECKING:
    import cvxpy

_START_TOL = 1e-11  # a gap at which the active set is nearly always right
_NEGLIGIBLE = 1e-12  # of the largest multiplier: one this near a bound is guessed to be on it
_GUESS_SHARE, _GUESS_STAGES = 0.25, 200  # SMO gets no more of the time, as pivots can do without it
_FEW = 20  # rows of each class, and stages: enough to enter all of SMO's loops, in milliseconds


def prove(
    problem_or_solution: "Problem | Solution | cvxpy.Problem", *, time_limit: float | None = 60
) -> Proof:
    """Turn a numerical answer into a proof about the float64 numbers given.

    Parameters
    ----------
    problem_or_solution : Problem, Solution or cvxpy.Problem
        A solution is only a starting guess; the proof is about its problem's optimum. A CVXPY
        program, solved or not, may have linear, second-order, exponential, power and semidefinite
        cones. The proof is about the numbers of CVXPY's reduction of it, as it is for any model
        but the default.
    time_limit : float or None
        Seconds for the search. Compiling, and writing and checking the proof, come on top.

    Returns
    -------
    Proof
        The exact optimum for a linear, polynomial or precomputed kernel; bounds within 1e-20 for
        the Gaussian; or a witness that no hard margin exists. For a program, the exact optimum if
        it is linear or quadratic, and otherwise bounds within a relative 1e-6; or a witness that
        it is infeasible or unbounded. If none is found within the limits, or a curved cone has no
        interior point, the best rigorous bounds, with a `NotConvergedWarning`.

    Raises
    ------
    NotConvexError
        If the kernel matrix or the quadratic form cannot be proved positive semidefinite.
    InputError
        For another kernel, a program that is not convex, or a problem past the size limits.
    """
    start = problem_or_solution if isinstance(problem_or_solution, Solution) else None
    problem = start.problem if start else problem_or_solution
    if not isinstance(problem, Problem) and not is_program(problem):
        raise InputError(
            f"prove needs a Problem, a Solution or a CVXPY problem, not {type(problem).__name__}"
        )
    if isinstance(problem, Problem) and is_dask(problem.X):
        raise InputError("a proof holds its data, so it needs X in memory; pass X.compute()")
    seconds = as_seconds(time_limit)
    try:
        if isinstance(problem, Problem) and is_textbook(problem):
            proof = _prove(problem, start, seconds)
        else:
            from svmopt.proofs.programs import prove_program

            proof = prove_program(
                _primal(problem) if isinstance(problem, Problem) else problem, seconds
            )
    except verifier.TooLarge as reason:
        raise InputError(f"{reason}: it is past the limits of a proof; use certify") from None
    if not is_finished(proof):
        warnings.warn(str(proof), NotConvergedWarning, stacklevel=2)
    return proof


def _primal(problem: Problem) -> "cvxpy.Problem":
    if not is_linear(problem):
        raise InputError("a proof needs the default model or the linear kernel; use certify")
    verifier.afford(problem.X.shape[0], verifier.MAX_UNKNOWNS)
    if is_variant(problem):
        return formulate(problem, "primal")
    return formulate(problem, "soft-primal" if math.isfinite(problem.C) else "hard-primal")


def _prove(problem: Problem, start: Solution | None, seconds: float) -> Proof:
    numbers = _statement(problem)
    file = {"format": 1, "about": verifier.ABOUT, "problem": numbers}
    statement = verifier.Statement(numbers)
    if not statement.valid:
        file["factor"] = _semidefinite(problem, statement)

    _compile(problem)
    began, y, box = time.monotonic(), exact(problem.y), _box(problem)
    run = Run(_START_TOL, began + _GUESS_SHARE * seconds, most_steps=_GUESS_STAGES)
    guess, b = _guess(problem, start, run, box)
    if not is_linear(problem) and len(y) * np.count_nonzero(guess) > verifier.MAX_ENTRIES:
        raise InputError(
            f"a proof takes up to {verifier.MAX_ENTRIES:,} kernel values, not {len(y):,} rows × "
            f"{np.count_nonzero(guess):,} support vectors; certify has no such limit"
        )
    kind: Any = GaussianGram if isinstance(problem.kernel, RBF) else RationalGram
    gram = kind(problem.kernel, exact(dense(problem.X)))
    try:
        found = _search(statement, gram, y, box, guess, lambda: time.monotonic() > began + seconds)
        return sealed(file | found)
    except (TooHard, verifier.TooLarge, ZeroDivisionError):  # the last: singular to 320 bits
        return sealed(file | bounds_claims(statement, guess, b))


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
        return bounds_claims(statement, beta, best_b(gram, y, box, beta))
    return exact_claims(gram, y, box, beta, expired)


def _statement(problem: Problem) -> dict[str, Any]:
    (n, d), kernel = problem.X.shape, problem.kernel
    if name_of(kernel) in (None, "sigmoid"):
        raise InputError(
            "a proof needs a linear, polynomial, Gaussian or precomputed kernel, "
            "as other kernels' values are not known exactly"
        )
    if n > verifier.MAX_ROWS or n * d > verifier.MAX_ENTRIES:
        raise InputError(
            f"a proof takes up to {verifier.MAX_ROWS:,} rows and {verifier.MAX_ENTRIES:,} entries "
            f"of X, not {n:,} × {d:,}; certify has no such limit"
        )
    parameters = {name: (int if name == "degree" else float)(x) for name, x in vars(kernel).items()}
    return {
        "C": problem.C if math.isfinite(problem.C) else "inf",
        "kernel": {"name": name_of(kernel), **parameters},
        "y": problem.y.astype(int).tolist(),
        "weights": problem.sample_weight.tolist(),
        "X": (dense(problem.X) + 0.0).tolist(),
    }


def _semidefinite(problem: Problem, statement: verifier.Statement) -> list[list[float]] | None:
    """Return a Cholesky factor that shows K to be definite, or None if elimination shows it."""
    X = problem.X[statement.rows]
    K = problem.kernel(X, X) if callable(problem.kernel) else dense(X)[:, statement.rows]
    try:
        return semidefinite_factor(K, lambda L: verifier.check_semidefinite(statement, L))
    except verifier.TooLarge:
        raise
    except verifier.Rejected as rejection:
        reason = rejection
    if not isinstance(problem.kernel, Precomputed):
        raise NotConvexError(f"{reason}, so nothing can be proved; use gamma > 0 and coef0 ≥ 0")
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


def _compile(problem: Problem) -> None:
    """Run SMO on a few rows, off the clock.

    Compiling can outlast the guess's whole share of the time. The guess would then be α = 0, which
    neither helps the pivots nor shows that there are too many support vectors.
    """
    few = np.zeros(len(problem.y))
    for sign in (-1, 1):
        few[np.flatnonzero((problem.y == sign) & (problem.sample_weight > 0))[:_FEW]] = 1
    small = Problem(problem.X, problem.y, kernel=problem.kernel, sample_weight=few)
    attempt(small, "smo", Run(_START_TOL, most_steps=_FEW))


def _guess(problem: Problem, start: Solution | None, run: Run, box: Box) -> tuple[Exact, Fraction]:
    """Return the numerical solution as an exactly feasible β, and its b."""
    try:
        start = start if start and np.isfinite(start.alpha).all() else None
        solution, _ = attempt(problem, "smo", run, start)
        alpha, b = solution.alpha, solution.b
    except NotSeparableError as error:
        alpha, b = error.witness, 0.0
    alpha = np.nan_to_num(alpha, posinf=0)
    negligible = _NEGLIGIBLE * alpha.max()
    beta = exact(problem.y * np.where(alpha > negligible, alpha, 0))
    for i in np.flatnonzero((alpha > costs(problem) - negligible) & (alpha > negligible)).tolist():
        beta[i] = box.upper[i] if problem.y[i] > 0 else box.lower[i]
    excess = beta.sum()
    for i in [*box.inside(beta), *np.flatnonzero(beta)]:  # lower the heavy side, free rows first
        if beta[i] * excess > 0:
            cut = min(beta[i], excess, key=abs)
            beta[i], excess = beta[i] - cut, excess - cut
    return beta, Fraction(np.nan_to_num(b))
