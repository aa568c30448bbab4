"""A variant by its definition: its function's program on explicit features, solved by Clarabel."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.constraints import Equality, Zero

from svmopt.base.arrays import Matrix, dense
from svmopt.base.errors import InputError, MethodError
from svmopt.base.lazy import cached_property
from svmopt.checks.certificate import Certificate, cause
from svmopt.problem import Problem
from svmopt.programs.conic import Result, solved
from svmopt.programs.expressions import Values
from svmopt.programs.judge import certify_program
from svmopt.programs.layout import Reduction
from svmopt.programs.reduction import reduced
from svmopt.solvers.run import Run
from svmopt.variants.calling import labelled, named_variables, program_on
from svmopt.variants.checker import ASSUMPTION, GRADE
from svmopt.variants.completing import ACCURACY, best_values
from svmopt.variants.factors import Factor, in_span
from svmopt.variants.invariance import kernel_homes
from svmopt.variants.solution import Numbers
from svmopt.variants.spaces import Space, Vectors, valid_spaces
from svmopt.variants.widening import failed, moves, undecided, widened

MAX_FACTORED_ROWS = 5_000  # the kernel matrix and the wide features then take 1 GB
MAX_DENSE_ENTRIES = 50_000_000  # of a linear kernel's X, which the function gets as a dense array
ACCURACIES = (ACCURACY, 1e-10, 1e-8)  # in turn: asked for too much, Clarabel may end far away
_QUICK_ROWS = 500  # that are factored in a moment; with more, a variant is tested before that
_FEW_COLUMNS = 8  # of the random features for that test


class NoOptimum(InputError):
    """Clarabel's claim that a variant's program is infeasible or unbounded."""


class Infeasible(NoOptimum):
    """The claim that it is infeasible."""


def obstacle(spaces: list[Space]) -> str | None:
    """Return why the definition cannot be stated, or None."""
    for space in spaces:
        if space.is_linear and (entries := math.prod(space.X.shape)) > MAX_DENSE_ENTRIES:
            return f"takes a dense X of up to {MAX_DENSE_ENTRIES:,} entries, not {entries:,}"
        if not space.is_linear and space.n > MAX_FACTORED_ROWS:
            return f"takes up to {MAX_FACTORED_ROWS:,} rows with a kernel, not {space.n:,}"
    return None


def formulated(problem: Problem) -> cp.Problem:
    """Return the function's program, on X or on a factor of the kernel matrix."""
    return Definition(problem, valid_spaces(problem)).plain


class Definition:
    """A variant's program. `why` says what keeps SMO from it, for the error if it is too large."""

    def __init__(self, problem: Problem, spaces: list[Space], why: str = "") -> None:
        self.problem, self.spaces, self._why = problem, spaces, why
        self._name = problem.model._name  # type: ignore[attr-defined]
        reason, kernels = obstacle(spaces), [space for space in spaces if not space.is_linear]
        is_slow = max((space.n for space in kernels), default=0) > _QUICK_ROWS
        if is_slow and not obstacle([space for space in spaces if space.is_linear]):
            rng = np.random.default_rng(0)  # a fault of the variant's own comes first
            few = [
                dense(space.X) if space.is_linear else rng.normal(size=(space.n, _FEW_COLUMNS))
                for space in spaces
            ]
            kernel_homes(problem, spaces, few, program_on(problem, spaces, few))
        if reason:
            raise self._too_large(reason)
        self.factors = [Factor(space) for space in spaces]
        features = [factor.Phi for factor in self.factors]
        self.plain = program_on(problem, spaces, features)
        self.homes = kernel_homes(problem, spaces, features, self.plain)
        self.w_axis = self._w_axis()
        self.sign = 1 if isinstance(self.plain.objective, cp.Minimize) else -1
        self._known: Result | None = None
        self._own: dict[str, Any] | None = None  # the values of that solve

    def _too_large(self, reason: str) -> MethodError:
        why = f"{self._why}, so it needs its definition, which" if self._why else "its definition"
        return MethodError(f"{self._name} is too large: {why} {reason}")

    def _w_axis(self) -> int | None:
        if not self.spaces[0].is_linear:
            return w.axis if (w := self.homes.get("w")) and w.space == 0 else None
        shape, d = _shape_of_w(self.plain), self.spaces[0].X.shape[1]
        if shape.count(d) > 1:  # the features' axis is the one that grows with a column of zeros
            first, *others = (factor.Phi for factor in self.factors)
            wider = [np.pad(first, [(0, 0), (0, 1)]), *others]
            with contextlib.suppress(InputError, ValueError):  # it may take just d columns
                return _shape_of_w(program_on(self.problem, self.spaces, wider)).index(d + 1)
        return shape.index(d) if d in shape else None

    @cached_property
    def program(self) -> cp.Problem:
        """The program on the wide features, which is the one that is solved and certified."""
        if all(space.is_linear for space in self.spaces):
            return self.plain
        return program_on(self.problem, self.spaces, [factor.wide for factor in self.factors])

    @cached_property
    def variables(self) -> dict[str, Any]:
        """That program's variables."""
        return named_variables(self.program)

    @cached_property
    def _reduction(self) -> Reduction:
        try:
            return reduced(self.program)
        except MethodError as error:
            raise self._too_large(f"is past a limit: {error}") from None

    def _vectors(self, values: dict[str, Any]) -> dict[str, Vectors]:
        homes = {name: home for name, home in self.homes.items() if name in values}
        return {k: self.spaces[h.space].vectors(h.columns(values[k])) for k, h in homes.items()}

    def _point(self, values: dict[str, Any], vectors: dict[str, Vectors], lean: int = 0) -> Any:
        """Return the program's point. Its scores may `lean` by their allowance, as α does."""
        point = {id(self.variables[name]): np.asarray(x, float) for name, x in values.items()}
        for name, V in vectors.items():
            x, home = self.variables[name], self.homes[name]
            scores = V.scores + lean * np.copysign(V.errors, V.numbers)
            point[id(x)] = home.value(self.factors[home.space].entries(V.numbers, scores), x.shape)
        return point

    def _values(self, entries: dict[str, Any]) -> dict[str, Any]:
        """Return values of the program's variables as an answer holds them."""
        values = {name: dense(x) for name, x in entries.items()}
        for name in values.keys() & self.homes.keys():
            home, x = self.homes[name], values[name]
            values[name] = home.value(
                self.factors[home.space].coefficients(home.columns(x)), x.shape
            )
        return values

    def objective(self, values: dict[str, Any]) -> float:
        """Return the user's objective at an answer."""
        return _objective(self.program, self._point(values, self._vectors(values)))

    def completed(self, values: dict[str, Any]) -> dict[str, Any] | None:
        """Add the best values for the other variables."""
        found = best_values(
            self.program, self.variables, self._point(values, self._vectors(values))
        )
        return found and self._values(found) | values

    def solve(self, run: Run, accuracy: float = ACCURACY) -> Numbers:
        """Return Clarabel's answer, which is just a claim."""
        reduction = self._reduction
        try:
            found = solved(reduction.conic, accuracy, max(run.remaining(), 0))
        except TimeoutError:
            found = Result("MaxTime", np.zeros(len(reduction.conic.c)), 0 * reduction.conic.b)
        if found.status.endswith("Infeasible"):
            is_primal = "Primal" in found.status
            error, claim = (Infeasible, "infeasible") if is_primal else (NoOptimum, "unbounded")
            raise error(
                f"Clarabel claims that the program of {self._name} is {claim} on this "
                'data, so there is no answer; prove(formulate(problem, "primal")) can show whether '
                "that is true"
            )
        self._known, point = found, reduction.point(np.nan_to_num(found.x))
        values = self._values({name: point[id(x)] for name, x in self.variables.items()})
        self._own = values
        places = {id(constraint): place for constraint, place in reduction.constraints}
        own = (places.get(id(constraint)) for constraint in self.program.constraints)
        multipliers = [np.zeros(0) if at is None else at.factor * found.z[at.rows] for at in own]
        alpha = None
        if self.w_axis is not None and self.spaces[0].is_linear:
            alpha = in_span(self.spaces[0], np.moveaxis(values["w"], self.w_axis, 0))
        objective = self.objective(values)
        run.record(objective, objective)
        return Numbers(values, objective, self.w_axis, alpha, labelled(self.program, multipliers))

    def certify(self, values: dict[str, Any], tol: float, atol: float) -> Certificate:
        """Return an answer's certificate, for the kernel itself."""
        if self.program is self.plain:
            return self._certified(self._point(values, {}), tol, atol)
        if values is self._own:
            found = self._within_rounding(values, tol, atol)
            return found or failed(found, self.sign, None)
        for accuracy in ACCURACIES:
            try:
                own = self.solve(Run(tol), accuracy).values
            except NoOptimum:
                own = None
            if found := self._within_rounding(values, tol, atol):
                return found
            if (ours := own and self._within_rounding(own, tol, atol)) or cause(found, "zero"):
                break
        return failed(found, self.sign, ours or None)

    def _certified(self, point: dict[int, Any], tol: float, atol: float) -> Certificate:
        for x in self.variables.values():
            x.save_value(point[id(x)])
        return certify_program(self.program, tol, atol, self._reduction, self._known)

    def _within_rounding(self, values: dict[str, Any], tol: float, atol: float) -> Certificate:
        """Certify an answer wherever the kernel's rounding may put its scores and its length."""
        point, vectors = self._on(self.variables, values, Factor.longest), self._vectors(values)
        others = [self._point(values, vectors, lean) for lean in (0, 1, -1)]
        found = replace(self._certified(point, tol, atol), assumption=ASSUMPTION, _grade=GRADE)
        z = self._known.z if self._known else 0 * self._reduction.conic.b
        moved = moves(self._on_scores, self._reduction, z, [point, *others], tol)
        # The function may be able to tell the wide features from Φ, as by their rank.
        plain = self._on(named_variables(self.plain), values, lambda factor, a: factor.Phi.T @ a)
        objectives = [_objective(self.program, each) for each in others]
        objectives += [_objective(self.plain, plain), found.primal + self.sign * moved.worth]
        own_gap, found = found.relative_gap, widened(found, self.sign, objectives)

        # An answer passes if it does so at each point, and is refuted just by more than rounding.
        if found.ok:
            is_feasible = moved.is_slight or all(self._is_feasible(each, tol) for each in others)
            is_open = not (is_feasible and found.relative_gap <= tol)
        elif cause(found, "primal_feasibility"):
            is_feasible = False
            is_open = not moved.is_slight and self._is_feasible(others[0], tol)
        else:
            is_feasible = True
            is_open = bool(cause(found, "gap")) and not found.relative_gap < 2 * own_gap - tol
        return undecided(found, self.sign, may_be_infeasible=not is_feasible) if is_open else found

    @cached_property
    def _on_scores(self) -> cp.Problem:
        """The program without its equations on vectors of a kernel's space.

        Those are linear in α, so `Factor.longest` tests them. Rounded scores would break them.
        """
        pairs = zip(self.program.constraints, self.plain.constraints, strict=True)
        kept = [
            c for c, on_Phi in pairs if not isinstance(c, Equality | Zero) or c.size == on_Phi.size
        ]
        return cp.Problem(self.program.objective, kept)

    def _is_feasible(self, point: dict[int, Any], tol: float) -> bool:
        for x in self.variables.values():
            x.save_value(point[id(x)])
        anything = 1 + abs(_objective(self.program, point))  # so that no bounds are sought
        return certify_program(self._on_scores, tol, anything).kkt.primal_feasibility <= tol

    def _on(
        self, variables: dict[str, Any], values: dict[str, Any], entries: Callable[..., Matrix]
    ) -> dict[int, Any]:
        """Return a point in which each kernel's variable has `entries(factor, alpha)`."""
        point = {}
        for name, x in variables.items():
            point[id(x)] = np.asarray(values.get(name, np.nan), float)
            if home := self.homes.get(name):
                V = entries(self.factors[home.space], home.columns(values[name]))
                point[id(x)] = home.value(V, x.shape)
        return point


def _shape_of_w(program: cp.Problem) -> tuple[int, ...]:
    return getattr(named_variables(program).get("w"), "shape", ())


def _objective(program: cp.Problem, point: dict[int, Any]) -> float:
    return float(Values([program.objective.expr], point)(program.objective.expr))
