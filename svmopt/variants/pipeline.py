"""The ways from a variant to a solution, and from a solution to its certificate."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from svmopt.base.arrays import ratio
from svmopt.base.errors import MethodError
from svmopt.base.lazy import cached_property
from svmopt.checks.certificate import Certificate, cause
from svmopt.checks.failures import Failure
from svmopt.problem import Problem
from svmopt.programs.report import void
from svmopt.solvers.run import Run
from svmopt.variants.definition import ACCURACIES, Definition, NoOptimum, obstacle
from svmopt.variants.factors import in_span
from svmopt.variants.fast import Fast, Outcome, nearer
from svmopt.variants.solution import Numbers, VariantSolution, Witness
from svmopt.variants.spaces import Space, valid_spaces
from svmopt.variants.standin import Unfollowed

_AIM = 0.01  # of tol: the gap of svmopt's own solve, when that is to judge another answer
_FINEST = 1e-12  # a gap that rounding seldom allows


class Ways:
    """A variant's kernel QP, if it has one, and its definition."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.spaces, self.why = problem, valid_spaces(problem), ""
        self.fast: Fast | None = None
        self._witnesses: dict[float, Witness | None] = {}  # by tolerance
        try:
            self.fast = Fast(problem, self.spaces)
        except Unfollowed as reason:
            self.why = str(reason)

    @cached_property
    def definition(self) -> Definition:
        """The definition, which raises MethodError if it is too large."""
        return Definition(self.problem, self.spaces, self.why)

    def by_smo(self, run: Run) -> Outcome | None:
        """Return SMO's outcome, or None if it does not apply."""
        try:
            return self.fast.solve(run) if self.fast else None
        except Unfollowed as reason:
            self.fast, self.why = None, str(reason)
            return None

    def by_definition(self, run: Run, method: str, witness: Witness | None) -> Outcome:
        """Return the definition's outcome."""
        because = f", as {self.why}" * bool(self.why and method == "auto")
        run.route.append(f"the definition in CVXPY{because}")
        best: Outcome | None = None
        for accuracy in ACCURACIES:
            try:
                numbers = self.definition.solve(run, accuracy)
            except NoOptimum:
                if best is None:
                    raise
                break
            if run.expired():
                return best or (numbers, None)
            witness = witness or self._witness(run.tol, run.deadline)
            certificate = self.certify(numbers.values, witness, run.tol, 0, run.deadline)
            best = nearer((self._with_witness(numbers, witness), certificate), best)
            if certificate or cause(certificate, "zero"):
                break
        assert best
        return best

    def _with_witness(self, numbers: Numbers, witness: Witness | None) -> Numbers:
        """Keep the witness. Many α give one linear w, and the witness's shows the support."""
        alpha, axis = None, numbers.w_axis
        if witness and self.fast and numbers.alpha is not None and self.fast.w_axis == axis:
            near = self.fast.traced.values(0, witness.alpha[0])["w"]
            w, near = (np.moveaxis(x, axis or 0, 0) for x in (numbers.values["w"], near))
            alpha = in_span(self.spaces[0], w, near)
        return numbers._replace(witness=witness, alpha=numbers.alpha if alpha is None else alpha)

    def _witness(self, tol: float, deadline: float) -> Witness | None:
        if tol not in self._witnesses:
            found = self.by_smo(Run(max(_AIM * tol, _FINEST), deadline))
            self._witnesses[tol] = found[0].witness if found else None
        return self._witnesses[tol]

    def certify(
        self,
        values: dict[str, Any],
        witness: Witness | None,
        tol: float,
        atol: float,
        deadline: float = math.inf,
    ) -> Certificate:
        """Try the answer's own witness, then a new one, then the definition, until one decides."""
        found = None
        if fast := self.fast:
            at = fast.evaluated(values)
            if witness and fast.fits(witness):
                found = fast.certify(at, witness, tol, atol)
            if not _is_decided(found) and (witness := self._witness(tol, deadline)):
                found = fast.certify(at, witness, tol, atol)
        if found is not None and (_is_decided(found) or obstacle(self.spaces)):
            return found
        try:
            second = self.definition.certify(values, tol, atol)
        except MethodError:
            if found is None:
                raise
            return found
        return second if found is None or _is_decided(second) else found


def _is_decided(certificate: Certificate | None) -> bool:
    return certificate is not None and not any(cause(certificate, k) for k in ("undecided", "zero"))


def attempt_variant(
    problem: Problem, method: str, run: Run
) -> tuple[VariantSolution, Certificate | None]:
    """Return a method's solution and, unless time ran out, its certificate at the run's tol."""
    ways = Ways(problem)
    best = None if method == "primal" else ways.by_smo(run)
    if best is None and method == "smo":
        raise MethodError(f'"smo" does not apply: {ways.why}; use "auto"')
    if best is None:
        best = ways.by_definition(run, method, None)
    elif method == "auto" and not (best[1] or run.expired() or obstacle(ways.spaces)):
        try:
            best = nearer(ways.by_definition(run, method, best[0].witness), best)
        except MethodError:
            run.route.pop()
        except NoOptimum:
            if best[1] is None or not math.isfinite(best[1].gap):  # or the claim is refuted
                raise
    numbers, certificate = best
    status = "converged" if certificate else "time_limit" if run.expired() else "stalled"
    record = {"status": status, "history": tuple(run.history), "route": tuple(run.route)}
    return VariantSolution.of(problem, numbers, **record), certificate


@np.errstate(all="ignore")  # an overflow ends as a failure
def certify_variant(solution: Any, tol: float, atol: float) -> Certificate:
    """Return the certificate of a variant's solution."""
    ways, values = Ways(solution.problem), dict(solution.values)
    shapes = shapes_of(ways.fast or ways.definition)
    sign = ways.fast.qp.reduction.sign if ways.fast else ways.definition.sign
    if shapes != {name: np.shape(x) for name, x in values.items()}:
        return void(sign, tol, "changed", "the variant's function no longer has these variables")
    numbers = values | ({} if solution.alpha is None else {"alpha": solution.alpha})
    for name in (name for name, x in numbers.items() if not np.isfinite(x).all()):
        return void(sign, tol, "overflow", f"{name} is NaN or infinite")
    found = ways.certify(values, solution._witness, tol, atol)
    if solution.w is None or solution.alpha is None:
        return found
    return _with_alpha(found, ways.spaces[0], solution.w, solution.alpha)


def shapes_of(posed: Fast | Definition) -> dict[str, tuple[int, ...]]:
    """Return the shape of each variable in an answer."""
    shapes = {name: x.shape for name, x in posed.variables.items()}
    for name, (k, axis) in posed.homes.items():
        if not posed.spaces[k].is_linear:
            shapes[name] = (*shapes[name][:axis], posed.spaces[k].n, *shapes[name][axis + 1 :])
    return shapes


def _with_alpha(found: Certificate, space: Space, w: Any, alpha: Any) -> Certificate:
    """Fail an answer whose linear w is not the Σ αᵢxᵢ that it claims."""
    w = w.reshape(len(w), -1)
    v, errors = space.entries(alpha.reshape(len(alpha), -1))
    off = ratio(float(np.sum((abs(w - v) - errors).clip(0) ** 2)), float(np.sum(w**2)))
    off = off if np.isfinite(errors).all() else math.inf
    if off <= found.tol:
        return found
    words = f"stationarity fails by {off:.2g}: w is not Σ αᵢxᵢ"
    failures, causes = (words, *found.failures), (Failure("stationarity", off), *found._causes)
    return replace(
        found, kkt=replace(found.kkt, stationarity=off), failures=failures, _causes=causes
    )
