"""Set what a solver claims on each hard case beside what can be verified."""

import multiprocessing
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from joblib import Parallel, delayed

from svmopt.base.errors import InputError, NotConvexError, NotSeparableError
from svmopt.base.inputs import as_positive, as_tolerance
from svmopt.certifying import certify
from svmopt.checks.certificate import cause, shortfall
from svmopt.problem import Problem
from svmopt.solution import Solution
from svmopt.testing.cases import CASES, case_problem

Fit = Callable[[Problem], Solution]


class Outcome(NamedTuple):
    """A solver's result on one case."""

    ok: bool
    claimed: str
    verified: str
    why: str = ""  # what fails, in full


@dataclass(frozen=True, repr=False)
class SolverReport:
    """How a solver did on the hard cases. It prints as a table.

    Attributes
    ----------
    outcomes : mapping
        By case name: ``.ok``, what was ``.claimed``, what was ``.verified``, and ``.why`` it fails.
    """

    outcomes: Mapping[str, Outcome]

    @property
    def ok(self) -> bool:
        """Whether every case came out right."""
        return all(outcome.ok for outcome in self.outcomes.values())

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        lines = [f"{'case':26}{'':7}{'claimed':18}verified"]
        for name, (ok, claimed, verified, why) in self.outcomes.items():
            lines.append(f"{name:26}{'right' if ok else 'WRONG':7}{claimed:17} {verified}")
            lines += [
                f"    {text}"
                for text in (why, f"The case: {CASES[name]['why']}")
                if text and not ok
            ]
        right = sum(outcome.ok for outcome in self.outcomes.values())
        return "\n".join([*lines, f"{right} of {len(self.outcomes)} cases are right."])


def check_solver(fit: Fit, *, tol: float = 1e-6, time_limit: float | None = None) -> SolverReport:
    """Run a solver over small problems that break SVM software, and certify its answers.

    Parameters
    ----------
    fit : callable
        Takes a `Problem` and returns a `Solution`. It should raise `NotSeparableError` where no
        hard margin exists, and may raise `NotConvexError` for an indefinite kernel.
    tol : float
        The tolerance of the certificates.
    time_limit : float, optional
        Seconds for each case, including the start of the process that it then runs in. Without
        it the cases run in this process, and a solver that never returns hangs.

    Returns
    -------
    SolverReport
        Print it to see what is wrong.
    """
    tol = as_tolerance(tol)
    if not callable(fit):
        raise InputError("fit must be a function that takes a Problem and returns a Solution")
    if time_limit is None:
        return SolverReport({name: _outcome(fit, name, tol) for name in CASES})
    seconds, outcomes = as_positive("time_limit", time_limit), {}
    for name in CASES:
        try:  # with a single job, joblib would stay in this process and could not stop it
            (outcomes[name],) = Parallel(2, backend="loky", timeout=seconds)(
                [delayed(_outcome)(fit, name, tol)]
            )
        except multiprocessing.TimeoutError:
            outcomes[name] = Outcome(False, "nothing", f"no answer in {seconds:g} s")
    return SolverReport(outcomes)


def _outcome(fit: Fit, name: str, tol: float) -> Outcome:
    expect = CASES[name]["expect"]
    separable, convex = "error" not in expect, expect.get("certified", True)
    try:
        with warnings.catch_warnings(action="ignore"):
            found = fit(case_problem(name))
        if not isinstance(found, Solution):
            raise TypeError(f"fit returned {type(found).__name__}, not a Solution")
        solution = Solution(case_problem(name), alpha=found.alpha, b=found.b, w=found.w)
    except NotSeparableError:
        return Outcome(
            not separable, "not separable", "an optimum exists" if separable else "not separable"
        )
    except NotConvexError:
        return Outcome(not convex, "not convex", "convex" if convex else "not convex")
    except Exception as error:
        return Outcome(False, "an error", type(error).__name__, str(error))

    certificate = certify(solution, tol)
    claimed, why = (
        {"supplied": "solved"}.get(found.status, found.status),
        "; ".join(certificate.failures),
    )
    if not separable:
        return Outcome(False, claimed, "not separable")
    if not convex:  # a KKT point is all that there is to find
        kkt = certificate.kkt
        stationary = max(kkt.complementarity, kkt.dual_feasibility) <= tol
        return Outcome(stationary, claimed, "a KKT point" if stationary else "not a KKT point", why)
    if not certificate.ok and expect.get("may_be_uncertified") and cause(certificate, "rounding"):
        return Outcome(True, claimed, "undecided: rounding", why)
    verified = f"gap {certificate.relative_gap:.0e}"
    if not certificate.ok and certificate.relative_gap <= tol:
        verified = f"KKT residual {shortfall(certificate):.0e}"
    return Outcome(certificate.ok, claimed, verified, why)
