"""Every verdict on a random variant agrees with its function on explicit features, in CVXPY.

For a long hunt, run `python -m tests.variants.test_hunt FIRST_SEED LAST_SEED`.
"""

import contextlib
import sys
import warnings
from collections import Counter
from functools import partial
from unittest.mock import patch

import cvxpy as cp
import numpy as np
import pytest

from svmopt import InputError, Linear, NotConvergedWarning, Problem, Solution, certify, solve
from svmopt.variants import checker
from tests.effort import effort
from tests.variants.drawn import drawn, pick

TOL, ATOL = 1e-6, 1e-6  # the second is for an optimum of 0
TIGHT = {"tol_gap_abs": 1e-12, "tol_gap_rel": 1e-11, "tol_feas": 1e-11}
FACTOR_ERROR = 1e-14  # of K's norm: how far ΦΦᵀ may be from K
SECONDS = 20  # for a solve, so that one crawl does not hold up a long hunt


class Reference:
    """The variant on explicit features, with bounds from the checker for plain programs."""

    def __init__(self, case):
        self.case, self.program, self.values, self.is_right = case, case.program(), None, False
        self.sign = 1 if isinstance(self.program.objective, cp.Minimize) else -1
        self.low, self.high = -np.inf, np.inf  # of the minimised objective
        self.variables = {
            f"var{k}" if x.name().startswith("var") else x.name(): x
            for k, x in enumerate(self.program.variables())
        }
        with contextlib.suppress(cp.SolverError), warnings.catch_warnings(action="ignore"):
            self.program.solve("CLARABEL", **TIGHT)
        if self.program.status not in cp.settings.SOLUTION_PRESENT:
            return
        for constraint in self.program.constraints:
            constraint.dual_variables[0].save_value(None)
        found = certify(self.program, TOL / 100)
        self.values = {name: self.coefficients(name, x.value) for name, x in self.variables.items()}
        doubt = self.doubt(self.values)
        self.low, self.high = self.sign * found.dual - doubt, self.sign * found.primal + doubt
        self.is_right = found.ok and doubt <= TOL / 100 * abs(found.primal)

    def factor(self, name):
        """Return the features of a variable's space, unless the variable is given as it is."""
        problem = self.case.problem
        argument = "Z" if name == "u" else "X" if name in ("w", "v0", "v1", "v2") else None
        kernel = {"X": problem.kernel, **problem.model.kernels}.get(argument, Linear())
        return None if isinstance(kernel, Linear) else self.case.features[argument]

    def coefficients(self, name, value):
        Phi = self.factor(name)
        return value if Phi is None else np.linalg.lstsq(Phi.T, value, 1e-10)[0]

    def doubt(self, values):
        """Return how far the factors' rounding can move the objective, at these coefficients."""
        factors = ((self.factor(name), x) for name, x in values.items())
        sizes = (np.sum(Phi**2) * np.sum(x**2) for Phi, x in factors if Phi is not None)
        return FACTOR_ERROR * sum(sizes)

    def faults(self, solution, certificate, atol=0):
        """Yield what is untrue in a certificate."""
        low, high = self.sign * certificate.dual, self.sign * certificate.primal
        if not (low <= high and low <= self.high and self.low <= high):
            yield f"the bounds {low}, {high} miss {self.low}, {self.high}"
        if not certificate.ok:
            return
        kkt = certificate.kkt
        measures = kkt.stationarity, kkt.primal_feasibility, kkt.complementarity
        if not all(each <= TOL for each in (certificate.relative_gap, *measures)):
            yield "a pass with a measure above tol"
        for name, x in self.variables.items():
            value, Phi = solution.values[name], self.factor(name)
            x.save_value(np.float64(value if Phi is None else Phi.T.astype(np.longdouble) @ value))
        f = self.sign * self.program.objective.value
        allowed = 1.01 * TOL * abs(f) + atol + self.doubt(solution.values)
        if not self.low - allowed <= f <= self.high + allowed:
            yield f"a pass with the objective {f}, not {self.low} to {self.high}"
        bounds = [each for x in self.variables.values() for each in x.domain]
        violations = [np.max(each.violation()) for each in self.program.constraints + bounds]
        # The constraints' constants are 0 or about 1, and they sum up to 40 scores.
        size = max(1, *(abs(x.value).max() for x in self.variables.values()))
        if (worst := max(violations, default=0)) > 10 * TOL * size:
            yield f"a pass with a violation of {worst}"


def spoiled(rng, case, values):
    """Return an answer that is changed, or is for another problem, and the name of the change."""
    values, problem = dict(values), case.problem
    restated = partial(Problem, problem.X, kernel=problem.kernel, model=problem.model)
    size = 10 ** rng.uniform(-8, 0)
    how = pick(rng, ["noise", "scale", "one", "sign", "C", "data", "NaN", "cancelling", "left out"])
    name = pick(rng, list(values))
    x = np.array(values[name])
    if how == "noise":
        values[name] = x + size * abs(x).max() * rng.normal(size=x.shape)
    elif how == "scale":
        values = {name: x * (1 - size) for name, x in values.items()}
    elif how in ("one", "NaN"):
        x.flat[rng.integers(x.size)] -= size if how == "one" else pick(rng, [np.nan, np.inf, 1e200])
        values[name] = x
    elif how == "sign":
        name = "b" if "b" in values else name
        values[name] = -values[name]
    elif how == "C":
        problem = restated(problem.y, C=problem.C * (1 + size**0.5))
    elif how == "data":
        y = problem.y.copy()
        y[rng.integers(len(y))] *= -1
        problem = restated(y, C=problem.C)
    elif how == "cancelling" and not isinstance(problem.kernel, Linear):
        flat = np.linalg.svd(case.features["X"])[0][:, -1]
        values["w"] = (values["w"].T * (1 + pick(rng, [0, size])) + flat / size**2).T
    else:
        how, values = "left out", {"w": values["w"] * (1 + pick(rng, [0, size]))}
    return how, case._replace(problem=problem), values


def verdict(certificate):
    is_open = any(word in " ".join(certificate.failures) for word in ("undecided", "atol"))
    return "passes" if certificate.ok else "undecided" if is_open else "fails"


def own_solution(case, truth, method):
    """Return svmopt's solution or None, and how the solve ended."""
    try:
        with warnings.catch_warnings(action="ignore", category=NotConvergedWarning):
            solution = solve(case.problem, method, tol=TOL, time_limit=SECONDS)
    except InputError as error:
        if "Clarabel claims" not in str(error):
            raise
        return None, "refused, with an optimum" if truth.high < np.inf else "refused"
    if solution.status == "converged":
        first = {("SMO",): "SMO", ("the definition",): "the definition"}
        return solution, "by " + first.get(tuple(x[:14] for x in solution.route), "a fallback")
    is_zero = truth.low <= 1e-12 and truth.high >= -1e-12
    is_known = truth.high - truth.low <= TOL * abs(truth.high) < np.inf
    why = ", at 0" if is_zero and truth.high < np.inf else ", as is the reference" * (not is_known)
    return solution, solution.status + why


def examined(seed):
    """Return what happened to each answer to one variant, and what is untrue."""
    rng, case = np.random.default_rng([seed, 2]), drawn(seed)
    truth = Reference(case)
    method = "primal" if rng.random() < 0.1 else "auto"
    solution, ending = own_solution(case, truth, method)
    events, untrue = [(method, ending)], []
    if solution is not None and solution.status != "time_limit":
        atol = ATOL * ending.endswith("at 0")
        found = certify(solution, TOL, atol=atol)
        events += [("at 0, with atol", verdict(found))] * bool(atol)
        untrue += truth.faults(solution, found, atol)
        untrue += ["converged, yet not certified"] * (solution.status == "converged" and not found)
    if truth.values is None:
        return events, untrue
    how, other, values = "CVXPY's", case, truth.values
    if rng.random() < 0.8 or not truth.is_right:
        how, other, values = spoiled(rng, case, pick(rng, [truth, solution or truth]).values)
    answer = Solution(other.problem, values=values)
    found = certify(answer, TOL)
    untrue += (truth if other.problem is case.problem else Reference(other)).faults(answer, found)
    untrue += ["a right answer is called wrong"] * (how == "CVXPY's" and verdict(found) == "fails")
    return [*events, (how, verdict(found))], untrue


@pytest.mark.parametrize("seed", range(effort(5, long=100)))
def test_every_verdict_is_true(seed):
    assert not examined(seed)[1]


def test_a_large_objective_does_not_make_a_faithful_reduction_look_wrong():
    assert Reference(drawn(1007)).high < np.inf


def test_the_hunt_catches_a_lower_bound_that_is_too_high():
    true = checker.lower_bound

    def too_high(*arguments):
        lower = true(*arguments)
        return lower._replace(bound=lower.bound + 1e-3 * abs(lower.bound))

    with patch.object(checker, "lower_bound", too_high):
        assert any(examined(seed)[1] for seed in range(8))


if __name__ == "__main__":
    warnings.simplefilter("error")
    counts = Counter()
    for seed in range(*map(int, sys.argv[1:])):
        try:
            events, untrue = examined(seed)
        except Exception as error:
            events, untrue = [("error", type(error).__name__)], [repr(error)[:200]]
        counts.update(events)
        print(seed, drawn(seed).name, events, *["UNTRUE:", untrue] * bool(untrue), flush=True)
    print(*sorted(counts.items()), sep="\n")
