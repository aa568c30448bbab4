"""The certificate: bounds, KKT residuals and a verdict."""

import textwrap
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmopt.base.arrays import Index
from svmopt.base.errors import NotOptimalError
from svmopt.base.notebooks import html_table
from svmopt.checks.duality import relative_gap
from svmopt.checks.failures import Failure
from svmopt.checks.kkt import KKT, residuals

_WIDTH = 76  # of a fact, beside its name


@dataclass(frozen=True, repr=False)
class Certificate:
    """The evidence for or against a solution. Print it for an explanation.

    Attributes
    ----------
    primal, dual : float
        Bounds on the optimum: dual ≤ optimum ≤ primal. They are infinite where none is known.
        For a maximised program, primal ≤ optimum ≤ dual.
    b_interval : tuple of two floats, or None
        The intercepts that are best for the solution's w.
    w_error : float or None
        A bound on the distance from the solution's w to the optimal one.
    kkt : KKT
        ``.stationarity``, ``.primal_feasibility``, ``.dual_feasibility``, ``.complementarity``
        and ``.worst_rows``.
    tol : float
        The tolerance that the gap and the residuals were held to.
    failures : tuple of str
        What fails, where and by how much; empty if the solution is certified.
    assumption : str or None
        For a CVXPY program, what the bounds rest on: whether they are for the data as given or for
        data within rounding, and that CVXPY's reduction is trusted.
    classes : tuple
        From an estimator with more than two classes, the labels that this problem is about: a
        pair, one that stands against the rest, or all of them. Otherwise empty.
    """

    primal: float
    dual: float
    b_interval: tuple[float, float] | None
    w_error: float | None
    kkt: KKT
    tol: float
    failures: tuple[str, ...]
    _causes: tuple[Failure, ...] = ()  # the failures as data
    _relative_gap: float | None = None
    assumption: str | None = None
    _grade: str = ""  # for a program, which data the verdict is about
    classes: tuple[Any, ...] = ()

    @property
    def gap(self) -> float:
        """The most by which the solution's objective can miss the optimum."""
        return abs(self.primal - self.dual)

    @property
    def relative_gap(self) -> float:
        """The gap over the larger bound's size, less any large part that no answer can change."""
        if self._relative_gap is None:
            return relative_gap(self.primal, self.dual)
        return self._relative_gap

    @property
    def ok(self) -> bool:
        """Whether the relative gap and all four KKT residuals are within tol."""
        return not self.failures

    def require(self) -> None:
        """Insist that the solution is certified.

        Raises
        ------
        NotOptimalError
            Saying which condition fails, and on which rows.
        """
        if not self.ok:
            raise NotOptimalError(str(self))

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        lines = [self._title(), *(f"  - {why}" for why in self.failures)]
        for name, fact in self._facts().items():
            lines.append(f"  {name:<20}" + f"\n{'':22}".join(textwrap.wrap(fact, _WIDTH)))
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        failures = [("fails", why) for why in self.failures]
        return html_table(self._title(), [*failures, *self._facts().items()])

    def _title(self) -> str:
        verdict = "Certified optimal" if self.ok else "NOT certified"
        return f"{verdict} at tolerance {self.tol:g} {self._grade if self.ok else ''}".strip()

    def _facts(self) -> dict[str, str]:
        facts = {"problem": problem_named(self.classes)} if self.classes else {}
        facts["optimum"] = "between {:.12g} and {:.12g}".format(*sorted([self.dual, self.primal]))
        facts["relative gap"] = f"{self.relative_gap:.1e}"
        facts |= {name.replace("_", " "): f"{x:.1e}" for name, x in residuals(self.kkt).items()}
        if self.b_interval is not None:
            facts["best b for this w"] = "{:.9g} to {:.9g}".format(*self.b_interval)
        if self.w_error is not None:
            facts["error in w"] = f"at most {self.w_error:.1e}"
        if self.assumption:
            facts["assuming that"] = self.assumption
        return facts


def problem_named(classes: tuple[Any, ...]) -> str:
    """Return what to call the problem of these classes."""
    first, *others = map(repr, classes)
    if len(others) > 1:
        return f"the classes {', '.join([first, *others])}"
    return f"class {first} against {others[0] if others else 'the rest'}"


def cause(certificate: Certificate, condition: str) -> Failure | None:
    """Return the failure of that condition, if it is among the certificate's."""
    return next((each for each in certificate._causes if each.condition == condition), None)


def renumbered(certificate: Certificate, rows: Index) -> Certificate:
    """Return the certificate of a problem on some rows, with their numbers in the whole data."""
    worst = {
        name: tuple(rows[list(own)].tolist()) for name, own in certificate.kkt.worst_rows.items()
    }
    return replace(certificate, kkt=replace(certificate.kkt, worst_rows=worst))


def shortfall(certificate: Certificate) -> float:
    """Return the least tolerance at which the certificate would pass."""
    return float(np.max([certificate.relative_gap, *residuals(certificate.kkt).values()]))
