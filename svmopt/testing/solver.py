"""Set what a solver claims on each hard case beside what can be verified."""

import multiprocessing
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from joblib import Parallel, delayed

from svmopt.base.errors import InputError, NotConvexError, NotSeparableError
from svmopt.base.inputs import as_positive, as_tolerance, refuse_program
from svmopt.base.notebooks import html_table
from svmopt.certifying import certify
from svmopt.checks.certificate import cause, shortfall
from svmopt.problem import Problem, is_variant
from svmopt.solution import Solution
from svmopt.solving.pipeline import without_warning
from svmopt.solving.supplied import supplied_solution
from svmopt.testing.cases import CASES, case_problem

Fit = Callable[[Problem], Solution | Mapping[str, Any]]
Cases = Callable[[Problem], bool] | Iterable[str] | None
_EXCUSED = 0.1  # of what an answer falls short by: the least part that rounding must account for
_UNCUT = 240  # characters of a repr that pytest shows for `assert report.ok, report`


class Outcome(NamedTuple):
    """A solver's result on one case."""

    ok: bool
    claimed: str
    verified: str
    why: str = ""  # what fails, in full


@dataclass(frozen=True, repr=False)
class SolverReport:
    """How a solver did on the hard cases. It prints as a table; its repr names those that fail.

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
        wrong = {name: each.verified for name, each in self.outcomes.items() if not each.ok}
        if not wrong:
            return self._summary()
        opening = f"{len(wrong)} of {len(self.outcomes)} cases are WRONG: "
        right = [name for name in self.outcomes if name not in wrong]
        for names in ([f"{name} ({found})" for name, found in wrong.items()], wrong):
            if len(line := opening + ", ".join(names)) <= _UNCUT:
                return line
        return opening + (f"all but {', '.join(right)}" if right else "print the report to see why")

    def _repr_html_(self) -> str:
        rows = [
            (name, "right" if ok else "WRONG", claimed, verified, "" if ok else why)
            for name, (ok, claimed, verified, why) in self.outcomes.items()
        ]
        return html_table(self._summary(), rows, header=("case", "", "claimed", "verified", "why"))

    def __str__(self) -> str:
        lines = [f"{'case':26}{'':7}{'claimed':18}verified"]
        for name, (ok, claimed, verified, why) in self.outcomes.items():
            lines.append(f"{name:26}{'right' if ok else 'WRONG':7}{claimed:17} {verified}")
            lines += [
                f"    {text}"
                for text in (why, f"The case: {CASES[name]['why']}")
                if text and not ok
            ]
        return "\n".join([*lines, self._summary()])

    def _summary(self) -> str:
        right = sum(outcome.ok for outcome in self.outcomes.values())
        left_out = len(CASES) - len(self.outcomes)
        rest = f"; {left_out} more were not selected" if left_out else ""
        return f"{right} of {len(self.outcomes)} cases are right{rest}."


def check_solver(
    fit: Fit, *, tol: float = 1e-6, time_limit: float | None = None, cases: Cases = None
) -> SolverReport:
    """Run a solver over small problems that break SVM software, and certify its answers.

    Parameters
    ----------
    fit : callable
        Takes a `Problem` and returns a `Solution`, or a dict of its numbers. With ``{"w": …,
        "b": …}`` alone, the lower bound comes from svmopt's own solve. It should raise
        `NotSeparableError` where no hard margin exists, and may raise `NotConvexError` for an
        indefinite kernel. Its own warnings reach the caller; those of `solve` do not.
    tol : float
        The tolerance of the certificates.
    time_limit : float, optional
        Seconds for each case, including the start of the process that it then runs in. Without
        it the cases run in this process, and a solver that never returns hangs.
    cases : callable or list of str, optional
        A function that says of a `Problem` whether to run it, or the cases' names; by default all.

    Returns
    -------
    SolverReport
        Print it to see what is wrong.

    Raises
    ------
    InputError
        If `cases` selects none, or has an unknown name.
    """
    tol = as_tolerance(tol)
    refuse_program(fit, "a function that solves svmopt's Problem")
    if not callable(fit):
        raise InputError("fit must be a function that takes a Problem and returns a Solution")
    names = _selected(cases)
    if time_limit is None:
        return SolverReport({name: _outcome(fit, name, tol) for name in names})
    seconds, outcomes = as_positive("time_limit", time_limit), {}
    for name in names:
        try:  # with a single job, joblib would stay in this process and could not stop it
            (outcomes[name],) = Parallel(2, backend="loky", timeout=seconds)(
                [delayed(_outcome)(fit, name, tol)]
            )
        except multiprocessing.TimeoutError:
            outcomes[name] = Outcome(False, "nothing", f"no answer in {seconds:g} s")
    return SolverReport(outcomes)


def _selected(cases: Cases) -> list[str]:
    if cases is None or callable(cases):
        names = [name for name in CASES if cases is None or cases(case_problem(name))]
    else:
        names = (
            list(cases) if isinstance(cases, Iterable) and not isinstance(cases, str) else [cases]
        )
    if not names or not all(isinstance(name, str) and name in CASES for name in names):
        raise InputError(f"cases must select one or more of {', '.join(CASES)}; not {names}")
    return names


def _numbers(found: Any) -> dict[str, Any]:
    """Return what a solver found, under the names that `Solution` takes."""
    refuse_program(found, "a Solution or a dict from fit")
    keys = ("alpha", "w", "b")
    if isinstance(found, Solution):
        problem, found = found.problem, {key: getattr(found, key) for key in keys}
        if is_variant(problem):  # its α has a sign, and is any one that gives a linear w
            is_kernel = found["w"] is None and found["alpha"] is not None
            found["alpha"] = problem.y * found["alpha"] if is_kernel else None
    if not isinstance(found, Mapping):
        raise TypeError(
            f'fit returned {type(found).__name__}, not a Solution or {{"w": …, "b": …}}'
        )
    numbers = {key: x for key, x in found.items() if x is not None}
    if numbers.keys() - keys or not numbers.keys() & {"alpha", "w"}:
        raise TypeError(f'fit returned the keys {list(numbers)}, not "alpha" or "w", and "b"')
    return numbers


def _outcome(fit: Fit, name: str, tol: float) -> Outcome:
    expect = CASES[name]["expect"]
    separable, convex = "error" not in expect, expect.get("certified", True)
    try:
        with without_warning():
            found = fit(case_problem(name))
        numbers = _numbers(found)
        status = found.status if isinstance(found, Solution) else "supplied"
        claimed = "solved" if status == "supplied" else status
        if not separable:  # before svmopt's own solve can raise what the solver should have
            return Outcome(False, claimed, "not separable")
        solution, note = supplied_solution(case_problem(name), numbers, tol)
    except NotSeparableError:
        return Outcome(
            not separable, "not separable", "an optimum exists" if separable else "not separable"
        )
    except NotConvexError:
        return Outcome(not convex, "not convex", "convex" if convex else "not convex")
    except Exception as error:
        return Outcome(False, "an error", type(error).__name__, str(error))

    certificate = certify(solution, tol)
    why = "; ".join(certificate.failures)
    if not convex:  # a KKT point is all that there is to find
        kkt = certificate.kkt
        stationary = max(kkt.complementarity, kkt.dual_feasibility) <= tol
        return Outcome(stationary, claimed, "a KKT point" if stationary else "not a KKT point", why)
    rounding = expect.get("may_be_uncertified") and cause(certificate, "rounding")
    if rounding and rounding.size >= _EXCUSED * shortfall(certificate):
        return Outcome(True, claimed, "undecided: rounding", why)
    verified = f"gap {certificate.relative_gap:.0e}"
    if not certificate.ok and certificate.relative_gap <= tol:
        verified = f"KKT residual {shortfall(certificate):.0e}"
    verified += " with the best b, as none was given" * ("b" not in numbers)
    if note:
        verified, why = f"{verified}, to svmopt's own lower bound", why and f"{why}; {note}"
    return Outcome(certificate.ok, claimed, verified, why)
