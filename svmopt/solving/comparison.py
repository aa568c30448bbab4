"""Solve one problem every way, and set the certified answers side by side."""

import itertools
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from svmopt.base.errors import MethodError, NotConvexError
from svmopt.base.inputs import as_tolerance
from svmopt.base.notebooks import html_table
from svmopt.checks.certificate import Certificate
from svmopt.checks.duality import relative_gap
from svmopt.checks.kkt import residuals
from svmopt.problem import Problem, as_problem
from svmopt.solution import Solution
from svmopt.solvers.run import Run
from svmopt.solving.checking import certify_any
from svmopt.solving.methods import compared, method_named, methods_of
from svmopt.solving.pipeline import attempt
from svmopt.solving.progress import shown
from svmopt.solving.slow import dense_dual

_SOLVE_TOL = 1e-9  # each method aims well inside the tolerance that it is judged by
HEADER = ("method", "primal", "dual", "rel. gap", "KKT", "SVs", "seconds", "certified")
_WIDTHS = (14, 15, 15, 8, 7, 6, 7, 9)  # for a line that is printed before the next is known


class Result(NamedTuple):
    """One method's answer."""

    solution: Solution
    certificate: Certificate
    seconds: float


def cells_of(name: str, result: Result) -> list[str]:
    """Return a method's row of the table."""
    solution, certificate, seconds = result
    return [
        name,
        f"{certificate.primal:.10g}",
        f"{certificate.dual:.10g}",
        f"{certificate.relative_gap:.1e}",
        f"{max(residuals(certificate.kkt).values()):.1e}",
        str(len(solution.support)),
        f"{seconds:.2f}",
        "yes" if certificate.ok else "NO",
    ]


def line_of(cells: Sequence[str], widths: Sequence[int] = _WIDTHS) -> str:
    """Return a row of the table as text."""
    return "  ".join([cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])])


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Each method's answer to one problem. It prints as a table.

    Attributes
    ----------
    solutions : mapping of str to Solution
        By method name.
    certificates : mapping of str to Certificate
        By method name.
    skipped : mapping of str to str
        The methods that do not apply, each with its reason.
    seconds : mapping of str to float
        Each method's time, with any importing and compiling.
    """

    solutions: Mapping[str, Solution]
    certificates: Mapping[str, Certificate]
    skipped: Mapping[str, str]
    seconds: Mapping[str, float]

    @classmethod
    def _of(cls, found: Mapping[str, Result | str]) -> "Comparison":
        """Gather each method's result, or the reason why it has none."""
        ran = {name: x for name, x in found.items() if isinstance(x, Result)}
        return cls(
            {name: x.solution for name, x in ran.items()},
            {name: x.certificate for name, x in ran.items()},
            {name: x for name, x in found.items() if isinstance(x, str)},
            {name: x.seconds for name, x in ran.items()},
        )

    @property
    def ok(self) -> bool:
        """Whether some method ran, all are certified, and each P is within tol of each D."""
        certificates = self.certificates.values()
        return bool(certificates) and all(certificates) and self._agree()

    def _agree(self) -> bool:
        pairs = itertools.product(self.certificates.values(), repeat=2)
        return all(abs(relative_gap(one.primal, other.dual)) <= one.tol for one, other in pairs)

    def _rows(self) -> list[list[str]]:
        return [
            cells_of(name, Result(self.solutions[name], certificate, self.seconds[name]))
            for name, certificate in self.certificates.items()
        ]

    def _notes(self) -> list[str]:
        notes = [f"skipped {name}: {reason}" for name, reason in self.skipped.items()]
        for name, certificate in self.certificates.items():
            notes += [f"{name}: {failure}" for failure in certificate.failures]
        if not self.certificates:
            return [*notes, "NOT certified: no method applies."]
        tol = next(iter(self.certificates.values())).tol
        verdict = f"{'Certified' if self.ok else 'NOT certified'} at tolerance {tol:g}"
        if len(self.certificates) > 1:
            verdict += "; the methods " + ("agree" if self._agree() else "are not shown to agree")
        return [*notes, verdict + "."]

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        rows = [HEADER, *self._rows()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join([*(line_of(row, widths) for row in rows), *self._notes()])

    def _repr_html_(self) -> str:
        *notes, verdict = self._notes()
        return html_table(verdict, self._rows(), notes, HEADER)


def compare(
    problem: Problem, methods: Iterable[str] | None = None, tol: float = 1e-6
) -> Comparison:
    """Solve a problem by every method that applies, and certify each answer.

    Parameters
    ----------
    problem : Problem
        What to solve.
    methods : list of str, optional
        The methods to run, named as for `solve`; by default all but ``"textbook-smo"``.
        Past 600 rows, ``"dual"`` too must be named, unless the kernel is linear. For a
        `Variant` they are ``"auto"`` and its definition, ``"primal"``, of which the same holds.
    tol : float
        The tolerance of the certificates, and of the agreement between methods.

    Returns
    -------
    Comparison
        Print it for the table.

    Raises
    ------
    NotSeparableError
        If the margin is hard and the classes overlap.
    """
    problem, tol = as_problem(problem), as_tolerance(tol)
    asked = [methods] if isinstance(methods, str) else methods
    names, known = list(compared(problem) if asked is None else asked), methods_of(problem)
    found: dict[str, Result | str] = {}
    for name in names if asked is None else ():
        if reason := known[name].obstacle(problem) or dense_dual(problem, name):
            found[name] = reason
    found |= results(problem, [name for name in names if name not in found], tol)
    return Comparison._of({name: found[name] for name in names})


def results(
    problem: Problem, names: list[str], tol: float, *, progress: bool = False
) -> Iterator[tuple[str, Result | str]]:
    """Yield each method's result, or why it does not apply. CVXPY, the slowest, comes last."""
    known, aim = methods_of(problem), min(tol, _SOLVE_TOL)
    chosen = {name: known[method_named(name, known)] for name in names}
    for name in sorted(chosen, key=lambda name: chosen[name].in_cvxpy):
        if reason := chosen[name].obstacle(problem):
            yield name, reason
            continue
        began = time.perf_counter()
        try:
            with shown(name, aim, enabled=progress, keep=False) as report:
                solution, _ = attempt(problem, name, Run(aim, report=report), expand_above=aim)
        except (NotConvexError, MethodError) as error:
            yield name, str(error)
        else:
            seconds = time.perf_counter() - began
            yield name, Result(solution, certify_any(solution, tol), seconds)
