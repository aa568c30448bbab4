"""Solve one problem every way, and set the certified answers side by side."""

import html
import itertools
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from svmopt.base.errors import MethodError, NotConvexError
from svmopt.base.inputs import as_tolerance
from svmopt.checks.certificate import Certificate
from svmopt.checks.duality import relative_gap
from svmopt.checks.kkt import residuals
from svmopt.kernels import Linear
from svmopt.problem import Problem, as_problem
from svmopt.solution import Solution
from svmopt.solvers.run import Run
from svmopt.solving.checking import certify_any
from svmopt.solving.methods import compared, method_named, methods_of
from svmopt.solving.pipeline import attempt
from svmopt.solving.progress import shown

_SOLVE_TOL = 1e-9  # each method aims well inside the tolerance that it is judged by
# A kernel's dual is dense, so its time grows with the cube of the rows: up to 10 s here.
_UNASKED_DUAL_ROWS = 600
_HEADER = ["method", "primal", "dual", "rel. gap", "KKT", "SVs", "seconds", "certified"]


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

    @property
    def ok(self) -> bool:
        """Whether some method ran, all are certified, and each P is within tol of each D."""
        certificates = self.certificates.values()
        return bool(certificates) and all(certificates) and self._agree()

    def _agree(self) -> bool:
        pairs = itertools.product(self.certificates.values(), repeat=2)
        return all(abs(relative_gap(one.primal, other.dual)) <= one.tol for one, other in pairs)

    def _table(self) -> list[list[str]]:
        return [_HEADER] + [
            [
                name,
                f"{certificate.primal:.10g}",
                f"{certificate.dual:.10g}",
                f"{certificate.relative_gap:.1e}",
                f"{max(residuals(certificate.kkt).values()):.1e}",
                str(len(self.solutions[name].support)),
                f"{self.seconds[name]:.2f}",
                "yes" if certificate.ok else "NO",
            ]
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
        table = self._table()
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = [
            "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
            for name, *cells in table
        ]
        return "\n".join(lines + self._notes())

    def _repr_html_(self) -> str:
        def tagged(tag: str, texts: list[str]) -> str:
            return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

        header, *rows = self._table()
        body = "".join(f"<tr>{tagged('td', row)}</tr>" for row in rows)
        return f"<table><tr>{tagged('th', header)}</tr>{body}</table>{tagged('p', self._notes())}"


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
    return compare_showing(problem, methods, tol, progress=False)


def compare_showing(
    problem: Problem, methods: Iterable[str] | None, tol: float, *, progress: bool
) -> Comparison:
    """Run `compare`, showing each method's closing gap if asked."""
    problem, tol = as_problem(problem), as_tolerance(tol)
    aim = min(tol, _SOLVE_TOL)
    names = [methods] if isinstance(methods, str) else methods
    names, known = compared(problem) if names is None else names, methods_of(problem)
    chosen = {name: known[method_named(name, known)] for name in names}
    solutions, skipped, seconds = {}, {}, {}
    for name, method in chosen.items():
        if reason := method.obstacle(problem) or (methods is None and _too_slow(problem, name)):
            skipped[name] = reason
            continue
        began = time.perf_counter()
        try:
            with shown(name, aim, enabled=progress, keep=False) as report:
                run = Run(aim, report=report)
                solutions[name], _ = attempt(problem, name, run, expand_above=aim)
            seconds[name] = time.perf_counter() - began
        except (NotConvexError, MethodError) as error:
            skipped[name] = str(error)
    certificates = {name: certify_any(solution, tol) for name, solution in solutions.items()}
    return Comparison(solutions, certificates, skipped, seconds)


def _too_slow(problem: Problem, name: str) -> str | None:
    """Return why a method that applies is run on request alone, or None."""
    rows = int((problem.sample_weight > 0).sum())
    kernels = [problem.kernel, *getattr(problem.model, "kernels", {}).values()]
    is_explicit = all(isinstance(kernel, str) or type(kernel) is Linear for kernel in kernels)
    if name not in ("dual", "primal") or is_explicit or rows <= _UNASKED_DUAL_ROWS:
        return None
    return (
        f"with this kernel it is slow past {_UNASKED_DUAL_ROWS} rows, and there are {rows:,}; "
        f'ask for it with --method {name}, or methods=["{name}"]'
    )
