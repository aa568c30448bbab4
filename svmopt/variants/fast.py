"""Solve a variant's kernel QP by SMO, and certify answers against it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from svmopt.checks.certificate import Certificate, shortfall
from svmopt.problem import Problem
from svmopt.solution import Step
from svmopt.solvers.interior.general import interior_start
from svmopt.solvers.run import Run
from svmopt.solvers.smo.decomposition import WHOLE
from svmopt.solvers.smo.driver import CRAWL
from svmopt.solvers.smo.general import GeneralSMO, Iterate
from svmopt.variants.calling import labelled
from svmopt.variants.checker import Bounds, judge, scale_of
from svmopt.variants.completing import best_values
from svmopt.variants.dual import KernelDual
from svmopt.variants.evaluation import Evaluation, evaluate
from svmopt.variants.explicit import explicit_features
from svmopt.variants.quadratic import kernel_qp
from svmopt.variants.solution import Numbers, Witness
from svmopt.variants.spaces import Space, Vectors
from svmopt.variants.tracing import traced

_MULTIPLIERS_PER_FEATURE = 5  # with fewer, linear features are as kind to SMO as a kernel's
_PATIENCE = 25  # stages in which the gap must halve, while there may be another way
_FAR = 0.5  # a relative gap that says nothing
_CHECKS = 6  # iterates that the checker may reject, before SMO's estimates are given up on

Outcome = tuple[Numbers, Certificate | None]


def nearer(new: Outcome, old: Outcome | None) -> Outcome:
    """Return the outcome that is nearer to certified."""

    def rank(outcome: Outcome) -> tuple[bool, float, float]:
        if (found := outcome[1]) is None:
            return True, math.inf, math.inf
        # At an optimum of 0 every relative gap is large, and the gap itself must decide.
        return not found, np.fmin(shortfall(found), _FAR), np.fmin(found.gap, math.inf)

    return new if old is None else min(old, new, key=rank)


class Fast:
    """A variant that is a kernel QP. The constructor raises Unfollowed for any other."""

    def __init__(self, problem: Problem, spaces: list[Space]) -> None:
        self.traced, self.spaces = traced(problem, spaces), spaces
        self.qp = kernel_qp(self.traced)
        self.variables, self.homes = self.traced.variables, self.traced.homes
        w = self.homes.get("w")
        self.w_axis = w.axis if w and w.space == 0 else None

    def evaluated(self, values: dict[str, Any]) -> Evaluation:
        """Evaluate an answer."""
        return evaluate(self.qp, self._vectors(values), values)

    def _vectors(self, values: dict[str, Any]) -> dict[int, Vectors]:
        return {
            k: self.spaces[k].vectors(
                self.traced.columns(k, values), explicit=self.spaces[k].is_linear
            )
            for k in self.traced.inhabited
        }

    def objective(self, values: dict[str, Any]) -> float:
        """Return the user's objective at an answer."""
        return self.qp.reduction.sign * self.evaluated(values).f

    def completed(self, values: dict[str, Any]) -> dict[str, Any] | None:
        """Add the best values for the others, given all the variables that are in a space."""
        point = self.traced.at(self._vectors(values))[0]
        for name in values:
            x = self.variables[name]
            point[id(x)] = np.zeros(x.shape) if name in self.homes else values[name]
        found = best_values(self.traced.program, self.variables, point)
        return found and found | values

    def fits(self, witness: Witness | None) -> bool:
        """Say whether a witness has the layout of this QP."""
        shapes = {k: (self.spaces[k].n, len(each.B)) for k, each in self.qp.penalties.items()}
        return (
            witness is not None
            and (len(witness.z), len(witness.x)) == self.qp.conic.A.shape
            and {k: alpha.shape for k, alpha in witness.alpha.items()} == shapes
        )

    def certify(self, at: Evaluation, witness: Witness, tol: float, atol: float) -> Certificate:
        """Return an answer's certificate, by the bounds that a witness gives."""
        return judge(Bounds(self.qp, witness), at, tol, atol, strict=False)

    def solve(self, run: Run) -> Outcome:
        """Return the best answer that was found, with its certificate unless time ran out."""
        dual, best, sign = KernelDual(self.qp), None, self.qp.reduction.sign
        dual_run = replace(run, history=[], report=partial(_record, run, sign))
        for at in self._iterates(dual, dual_run):
            best = nearer(self._outcome(dual, at, run), best)
            if best[1] or run.expired():
                break
        assert best
        return best

    def _iterates(self, dual: KernelDual, run: Run) -> Iterator[Iterate]:
        """Run SMO. On few features it would crawl, so there it starts from an interior point."""
        smo = partial(GeneralSMO, dual.general, run, partial(scale_of, self.qp))
        is_linear = all(self.spaces[k].is_linear for k in dual.on_atoms)
        Psi = explicit_features(dual) if is_linear and dual.general.gram.n > WHOLE else None
        if Psi is None or Psi.shape[1] * _MULTIPLIERS_PER_FEATURE > Psi.shape[0]:
            run.route.append("SMO")
            first = smo()
            yield from first.iterates(_PATIENCE, _CHECKS)
            Psi = explicit_features(dual) if Psi is None else Psi
            if Psi is None:
                yield from first.iterates(CRAWL, _CHECKS)
                return
        run.route += ["interior point", "SMO"]
        start = interior_start(dual.general, Psi, run)
        start = start and start._replace(beta=dual.feasible(start.beta))
        yield from smo(start).iterates(_PATIENCE, _CHECKS)

    def _outcome(self, dual: KernelDual, at: Iterate, run: Run) -> Outcome:
        alpha, vectors = dual.coefficients(dual.unscaled(at.beta)), {}
        values: dict[str, Any] = {}
        for k, columns in alpha.items():
            space = self.spaces[k]
            V = space.entries(columns)[0] if space.is_linear else columns
            values |= self.traced.values(k, V)
            vectors[k] = space.vectors(V, explicit=space.is_linear)
        witness = Witness(alpha, *dual.found(at, {k: V.scores for k, V in vectors.items()}))
        values |= self.qp.values(witness.x)
        answer, certificate = evaluate(self.qp, vectors, values), None
        if not run.expired():
            certificate = judge(Bounds(self.qp, witness), answer, run.tol, 0, strict=True)
        of_w = None
        if self.w_axis is not None:
            of_w = np.moveaxis(self.traced.values(0, alpha[0])["w"], self.w_axis, 0)
        numbers = Numbers(
            {name: values[name] for name in self.variables},
            self.qp.reduction.sign * answer.f,
            self.w_axis,
            of_w,
            labelled(self.traced.program, self.qp.multipliers(witness.z)),
            witness,
        )
        return numbers, certificate


def _record(run: Run, sign: int, step: Step) -> None:
    run.record(sign * step.primal, sign * step.dual)
