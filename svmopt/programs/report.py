"""Put a verdict into a certificate, in the user's own constraints, entries and units.

With each constraint's slack s and multiplier z, the gap splits into two of the KKT conditions:

    f(x) − D(z) = [L(x, z) − inf L(·, z)] + zᵀs:   stationarity, and complementarity.
"""

import math
from collections.abc import Iterator
from typing import Any

import cvxpy as cp
import numpy as np

from svmopt.base.arrays import EPSILON, Vector, ratio
from svmopt.checks.certificate import Certificate
from svmopt.checks.failures import Failure
from svmopt.checks.kkt import CONDITIONS, KKT
from svmopt.programs.checker import AS_GIVEN
from svmopt.programs.cones import block_of, largest_in_cone, matrices, off_diagonal
from svmopt.programs.geometry import Product
from svmopt.programs.refusals import name_of
from svmopt.programs.search import Search
from svmopt.programs.verdict import Verdict

_NAMED = 3  # entries in a sentence
_MINOR = 1e-3  # of the worst entry: a smaller one is not worth naming
NEAR_ZERO = 1e-5  # what solvers leave of an optimum of 0, in ordinary units
_TRUST = "CVXPY's reduction is trusted"
_AS_GIVEN = "each bound's point is feasible for the data as given, to a relative 2⁻⁹⁰"
_WITHIN_ROUNDING = (
    "the data's last bits may be changed: each bound's point is feasible for data within rounding, "
    "a relative 1e-15"
)
_NEARLY_CONVEX = "; a quadratic form's matrix is singular, or nearly so"


def void(sign: int, tol: float, condition: str, reason: str) -> Certificate:
    """Return the certificate of an answer that cannot be measured."""
    kkt = KKT(math.inf, math.inf, math.inf, math.inf, dict.fromkeys(CONDITIONS, ()))
    ends = sign * math.inf, -sign * math.inf
    return Certificate(*ends, None, None, kkt, tol, (reason,), (Failure(condition),), math.inf)


class Report:
    """The residuals and the sentences for one verdict. They explain it, and decide nothing."""

    def __init__(
        self, program: cp.Problem, search: Search, verdict: Verdict, exact: bool, convexity: float
    ) -> None:
        self.program, self.search, self.verdict = program, search, verdict
        self.exact, self.convexity = exact, convexity
        self.judge, self.reduction, self.answer = search.judge, search.reduction, search.answer
        self.data, self.tol = search.data, search.judge.tol
        self.shares, self.residuals = self._measured()

    def certificate(self) -> Certificate:
        """Return the certificate."""
        verdict, answer, reduction = self.verdict, self.answer, self.reduction
        causes = [] if verdict.passes(self.tol) else self._causes()
        ends = [verdict.upper, verdict.lower]
        high, low = (
            max(*ends, answer.f + answer.f_rounding),
            min(*ends, answer.f - answer.f_rounding),
        )
        primal, dual = (reduction.sign * float(end + reduction.constant) for end in (high, low))
        worst = {name: self._worst(name) for name in CONDITIONS}
        assumption = f"{_TRUST}, and {_AS_GIVEN if self.exact else _WITHIN_ROUNDING}"
        assumption += _NEARLY_CONVEX * bool(self.convexity)
        if (reduction.stated & ~answer.priced).any():
            assumption += "; multipliers that the program lacks are svmopt's own"
        grade = "for the data as given" if self.exact else "for data within rounding"
        return Certificate(
            primal,
            dual,
            None,
            None,
            KKT(**self.residuals, worst_rows=worst),
            self.tol,
            tuple(map(self._sentence, causes)),
            tuple(causes),
            float(verdict.gap),
            assumption,
            f"{grade}, trusting CVXPY's reduction",
        )

    def _measured(self) -> tuple[dict[str, Vector], dict[str, float]]:
        """Return, by condition, what each row adds to it, and its residual."""
        verdict, answer, data = self.verdict, self.answer, self.data
        inside = Product(data.cones, dual=True).inward(answer.z)
        z = answer.priced * inside
        block = block_of(data.cones)
        products = np.bincount(block, z * answer.s - abs(z) * answer.s_rounding, len(data.cones))
        x = self.reduction.columns(self.judge.entry_sizes(self.reduction.columns(answer.entries)))
        terms = largest_in_cone(data.cones, abs(data.b) + abs(data.A) @ x)
        shares = {
            "stationarity": abs(answer.z - verdict.priced.z) * answer.priced,
            "primal_feasibility": np.nan_to_num(self.judge.violation / terms),
            "dual_feasibility": abs(answer.z - inside),
            "complementarity": products.clip(0)[block],
        }
        slackness = max(products.sum(), 0)
        excess = max(answer.f - slackness - verdict.lower, 0)
        outside = ratio(shares["dual_feasibility"].max(initial=0), abs(inside).max(initial=0))
        residuals = [
            max(ratio(excess, verdict.scale), verdict.mispricing),
            verdict.infeasibility,
            min(outside, verdict.mispricing),
            min(ratio(slackness, verdict.scale), max(verdict.gap, verdict.mispricing)),
        ]
        return shares, dict(zip(CONDITIONS, map(float, residuals), strict=True))

    def _causes(self) -> list[Failure]:
        """Return why the answer does not pass: at least one thing."""
        verdict, f, slack = self.verdict, self.answer.f, self.tol * self.verdict.scale
        found = {name: size for name, size in self.residuals.items() if not size <= self.tol}
        slight = self.shares["primal_feasibility"].max(initial=0) <= self.tol
        if not any(self._breaches()) or (slight and verdict.upper == math.inf):
            # No feasible point was found nearby, but that does not show this one to be at fault.
            found.pop("primal_feasibility", None)
        if self._is_at_zero():
            kept = [Failure(*each) for each in found.items() if each[0] == "primal_feasibility"]
            return [Failure("zero"), *kept]
        rounding = self.answer.f_rounding
        # A point that is feasible just within rounding shows nothing against the answer by itself.
        beaten = f - rounding > verdict.upper + slack and verdict.primal.epsilon == AS_GIVEN
        too_good = f + rounding < verdict.lower - slack and verdict.dual.epsilon == AS_GIVEN
        decided = verdict.upper - verdict.lower + 2 * rounding <= slack / 2
        if not decided:  # without close bounds, nobody knows what the multipliers should be
            found.pop("stationarity", None)
        if not verdict.gap <= self.tol and (beaten or too_good or decided):
            found["gap"] = verdict.gap
        elif not verdict.gap <= self.tol and "primal_feasibility" not in found:
            found["undecided"] = verdict.gap
        return [Failure(*each) for each in found.items()] or [Failure("undecided")]

    def _is_at_zero(self) -> bool:
        """Say whether the gap fails, with f and both bounds near 0."""
        values = np.array([self.verdict.lower, self.verdict.upper, self.answer.f])
        near = abs(values + self.reduction.constant).max() <= NEAR_ZERO
        return bool(near and self._may_be_zero() and not self.verdict.gap <= self.tol)

    def _may_be_zero(self) -> bool:
        low, high = (
            end + self.reduction.constant for end in (self.verdict.lower, self.verdict.upper)
        )
        around = -math.inf < low <= EPSILON and -EPSILON <= high < math.inf
        return bool(around and not self.judge.atol)

    def _sentence(self, failure: Failure) -> str:
        condition, size, _ = failure
        if condition == "zero":
            return "the optimum seems to be 0, where no relative gap exists; pass atol="
        if condition in ("undecided", "gap"):
            hint = "; if the optimum is 0, which the bounds allow, pass atol=" * self._may_be_zero()
            return (self._gap() if condition == "gap" else self._undecided()) + hint
        details = self._breaches() if condition == "primal_feasibility" else self._facts(condition)
        if condition == "stationarity" and self.verdict.mispricing <= self.tol:
            details = self._furthest()
        elif condition == "stationarity":
            details = iter([*details, "no nearer multipliers could be confirmed"])
        by = f" by {size:.2g}" if math.isfinite(size) else ""
        opening = f"{condition.replace('_', ' ')} fails{by}"
        return ": ".join(filter(None, [opening, "; ".join(details)]))

    def _gap(self) -> str:
        if math.isfinite(self.verdict.gap):
            grade = "" if self.exact else " for data within rounding"
            return f"the relative duality gap is {self.verdict.gap:.2g}{grade}"
        above, below = self.answer.f - self.verdict.upper, self.verdict.lower - self.answer.f
        if above > below:
            return f"a feasible point has an objective that is better by {above:.3g}"
        return f"the objective is better than any feasible point's, by {below:.3g}"

    def _undecided(self) -> str:
        if self.search.too_large:
            cause = "the answer cannot be repaired closely, and P is too large to solve afresh"
        else:
            cause = "the program is too ill-conditioned to decide"
        if self.verdict.upper == math.inf:
            cause += ", or infeasible, which prove(program) can show"
        elif self.verdict.lower == -math.inf:
            cause += ", or unbounded, which prove(program) can show"
        return f"undecided: {cause}; this does not show that the answer is wrong"

    def _entries(self, condition: str) -> Iterator[tuple[Any, int, int, float]]:
        """Yield the worst entries, one for each cone: the constraint, entry, row and factor."""
        shares, block = self.shares[condition], block_of(self.data.cones)
        found = {}
        for constraint, (rows, factor) in self.reduction.constraints:
            for k in reversed(np.argsort(-shares[rows], kind="stable")[:_NAMED]):
                found[block[rows[k]]] = shares[rows[k]], constraint, k, rows[k], factor[k]
        for share, *entry in sorted(found.values(), key=lambda each: (-each[0], each[3]))[:_NAMED]:
            if share > _MINOR * shares.max():
                yield tuple(entry)

    def _worst(self, condition: str) -> tuple[int, ...]:
        """Return the places of the constraints that add most to a condition."""
        places = {id(each): k for k, each in reversed(list(enumerate(self.program.constraints)))}
        return tuple(dict.fromkeys(places[id(c)] for c, *_ in self._entries(condition)))

    def _facts(self, condition: str) -> Iterator[str]:
        """Say what is wrong with each of a condition's worst entries."""
        last, block, halved = None, block_of(self.data.cones), off_diagonal(self.data.cones)
        source = "solve" if self.search.has_solved else "repair"
        s, z, ours = (
            self.answer.s,
            *(v / (1 + halved) for v in (self.answer.z, self.verdict.priced.z)),
        )
        for constraint, k, row, factor in self._entries(condition):
            cone, rows = self.data.cones[block[row]], block == block[row]
            slack, multiplier = f"{factor * s[row]:.3g}", f"{factor * z[row]:.8g}"
            fact = {
                "stationarity": f"has the multiplier {multiplier}, where svmopt's {source} has "
                f"{factor * ours[row]:.8g}",
                "primal_feasibility": f"is violated, with the slack {slack}",
                "dual_feasibility": f"has the negative multiplier {multiplier}",
                "complementarity": f"has the slack {slack}, yet the multiplier {multiplier}",
            }[condition]
            where = _at(k, constraint.dual_variables)
            if cone.size > 1 and condition != "stationarity":  # one entry says nothing of a cone
                where = "" if len(constraint.dual_variables) == 1 else where
                fact = self._cone_fact(condition, cone, s[rows], z[rows], rows)
            again = constraint is last
            yield (
                f"{where} it {fact}".strip()
                if again
                else f"{name_of(self.program, constraint)}{where} {fact}"
            )
            last = constraint

    def _cone_fact(self, condition: str, cone: Any, s: Vector, z: Vector, rows: Any) -> str:
        if condition == "complementarity":
            return f"has a slack whose product with its multiplier is {s @ self.answer.z[rows]:.3g}"
        primal = condition == "primal_feasibility"
        opening = "is violated, with" if primal else "has a multiplier with"
        if cone.kind == "psd":
            least = np.linalg.eigvalsh(matrices(cone, (s if primal else z)[None]))[0, 0]
            return f"{opening} the eigenvalue {least:.3g}"
        distance = (self.judge.violation if primal else self.shares[condition])[rows].max()
        return f"{opening} a point {distance:.3g} outside the {'cone' if primal else 'dual cone'}"

    def _breaches(self) -> Iterator[str]:
        """Say which constraints, attributes and domains the point breaks."""
        yield from self._facts("primal_feasibility")
        reduction, entries, shares = self.reduction, self.answer.entries, self.shares
        worst = _MINOR * shares["primal_feasibility"].max(initial=0)
        rows = ~reduction.stated & (shares["primal_feasibility"] > worst)
        columns = abs(self.data.A).sign().T @ (rows * self.judge.violation)
        misshapen = abs(entries - reduction.S @ reduction.columns(entries))
        start = 0
        for x, S in reduction.variables:
            excess = abs(S) @ columns + misshapen[start : (start := start + x.size)]
            if x.num_attributes and excess.any():
                where = _at(int(excess.argmax()), [x]) * (not (x.is_psd() or x.is_nsd()))
                yield f"{x.name()} breaks its attributes{where}, by {excess.max():.3g}"
        if self.answer.outside:
            yield f"the point is outside a domain: {self.answer.outside}"

    def _furthest(self) -> Iterator[str]:
        """Say where the point is furthest from the best one that is known."""
        theirs, x = self.answer.entries, self.verdict.primal.x
        ours, variables = self.reduction.S @ x, [each for each, _ in self.reduction.variables]
        k = int(np.nan_to_num(abs(theirs - ours) / self.judge.entry_sizes(x)).argmax())
        starts = np.cumsum([0, *(each.size for each in variables)])
        j = int(np.searchsorted(starts, k, side="right")) - 1
        yield (
            f"the point does not minimise the Lagrangian; {variables[j].name()}"
            f"{_at(k - starts[j], [variables[j]])} is {theirs[k]:.6g}, where the best point found "
            f"has {ours[k]:.6g}"
        )


def _at(k: int, arrays: list[Any]) -> str:
    """Return " at [i, j]" for entry k of several arrays, each laid out by columns."""
    for place, array in enumerate(arrays):
        if k < array.size:
            index = [int(i) for i in np.unravel_index(k, array.shape, order="F")]
            return f" at {index}" * (array.size > 1) + f" in argument {place}" * (len(arrays) > 1)
        k -= array.size
    return ""
