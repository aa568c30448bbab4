"""The certificate of a variant that is a kernel QP. It uses the true kernel, and no factor of it.

The upper bound is the user's objective at a point that meets the user's constraints. For the lower
one, take any z in the dual cones with Px′ + c + Aᵀz = 0 off the scores, and let −γ be what c + Aᵀz
puts on the scores. The least of the Lagrangian is then

    −½x′ᵀPx′ − bᵀz − Σ ½ tr(B γᵀKγ).

Both hold within rounding, as in programs/checker.py. The points' witness is not trusted.
"""

import math
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from svmopt.base.arrays import PAIRWISE, ROUNDING, Matrix, Vector, ratio, sum_rounding
from svmopt.checks.certificate import Certificate
from svmopt.checks.failures import Failure
from svmopt.checks.kkt import CONDITIONS, KKT
from svmopt.programs.checker import WITHIN_ROUNDING, Checked, bounds, checked_dual
from svmopt.programs.expressions import variables_of
from svmopt.programs.extended import extended
from svmopt.programs.judge import certify_program
from svmopt.programs.repair import dual_equations, repairs
from svmopt.programs.report import NEAR_ZERO
from svmopt.programs.verdict import LEAST_SCALE
from svmopt.variants.evaluation import Evaluation, evaluate
from svmopt.variants.quadratic import KernelQP, Penalty
from svmopt.variants.solution import Witness
from svmopt.variants.spaces import Vectors
from svmopt.variants.tracing import times

_TIGHT = 0.03  # of tol: the most that a bound may lose to save a product with the kernel
_IF_ZERO = "if the optimum is 0, as the bounds allow, pass atol="
GRADE = "for data within rounding, trusting CVXPY's reduction"
ASSUMPTION = (
    "CVXPY's reduction is trusted, and the last bits of the data and of the kernel's values may be "
    "changed: each bound's point is feasible within their rounding"
)
UNDECIDED = (
    "undecided: the program is too ill-conditioned to decide; this does not show that the answer "
    "is wrong"
)


class Lower(NamedTuple):
    """A lower bound, and the multipliers that it comes from."""

    bound: float
    z: Vector
    gamma: dict[int, Matrix]
    squares: float  # Σ ½ tr(B γᵀKγ)


def scale_of(qp: KernelQP, f: float) -> float:
    """Return what a gap is relative to: |f|, less any constant, which excuses nothing."""
    constant = qp.reduction.constant
    return min(abs(f), max(abs(f - constant), LEAST_SCALE * abs(constant)))


def lower_bound(qp: KernelQP, witness: Witness, known: dict[int, Vectors], tol: float) -> Lower:
    """Return the bound from the witness's multipliers, repaired if they need it.

    `known` is any V. If it is the one that they give, its scores save a product with the kernel.
    """
    data, x = qp.unscored, witness.x[~qp.scored]
    point = _dual_point(qp, witness.z)
    if point.epsilon == math.inf:
        return Lower(-math.inf, witness.z, {}, 0.0)
    bound = bounds(data, Checked(x, 0 * point.z, math.nan, math.inf), point)[0]

    c, At = qp.conic.c, qp.conic.A.T.tocsr()
    slope, error = times(At, point.z, ROUNDING * abs(point.z))
    slope, error, gammas, squares = slope + c, error + ROUNDING * abs(c), {}, 0.0
    for k, penalty in qp.penalties.items():
        span = qp.traced.on_rows[k]
        on_span = times(penalty.L.T.tocsr(), -slope, error)
        on_span = tuple(each.reshape(span.shape[0], -1, order="F") for each in on_span)
        gammas[k], doubt = times(span.T.tocsr(), *on_span)
        length = _length(known[k], penalty, gammas[k], doubt, tol)
        squares += (1 + 2 * ROUNDING) * length * length / 2  # ** would raise on an overflow
    constant = qp.reduction.constant
    bound += constant - squares - ROUNDING * (abs(bound) + abs(constant) + squares)
    return Lower(bound if math.isfinite(bound) else -math.inf, point.z, gammas, squares)


def _length(V: Vectors, penalty: Penalty, gamma: Matrix, doubt: Matrix, tol: float) -> float:
    """Return the most that √tr(B γᵀKγ) can be, if γ is known to within `doubt`.

    That is the length of γB = V + e in the norm of G. V's scores give all but the term in e²,
    which the triangle inequality bounds.
    """
    gram, (G, _, B, B_error, _) = V.space.gram, penalty
    lengths = np.sqrt(abs(gram.diagonal) + gram.diagonal_error)
    doubted = lengths @ doubt @ np.sqrt(abs(B.diagonal()))
    if not V.explicit:
        e, squared = gamma @ B - V.numbers, V.squared_length(G)
        unit, rounding = np.sqrt(G.diagonal()), PAIRWISE + sum_rounding(len(G))
        cross = np.sum(e @ G * V.scores)
        cross_error = np.sum(abs(e) @ abs(G) * (V.errors + rounding * abs(V.scores)))
        lost = squared.error + 2 * cross_error + (lengths @ abs(e) @ unit) ** 2
        lost += 2 * B_error * abs(squared.value)
        if lost <= _TIGHT * tol * squared.value < math.inf:
            misplaced = sum_rounding(len(B)) * lengths @ abs(gamma) @ abs(B) @ unit  # in γB
            return float(np.sqrt(squared.value + 2 * cross + lost) + misplaced + doubted)
    squared = V.space.vectors(gamma).squared_length(B, B_error)
    return float(np.sqrt(max(squared.upper, 0)) + doubted)


def _dual_point(qp: KernelQP, z: Vector) -> Checked:
    data, squares = qp.unscored, qp.unscored.P.diagonal()
    x = np.divide(-(data.c + z @ data.A), squares, out=np.zeros(len(squares)), where=squares > 0)
    point = checked_dual(data, extended(x), extended(z), WITHIN_ROUNDING)
    if point.epsilon < math.inf:
        return point
    start = np.append(x, z)
    repaired = repairs(dual_equations(data), start, np.ones(len(start)))
    points = (checked_dual(data, *each, WITHIN_ROUNDING) for each in repaired)
    return next((each for each in points if each.epsilon < math.inf), point)


class Bounds(NamedTuple):
    """A witness, and what it shows of the optimum."""

    qp: KernelQP
    witness: Witness

    def upper(self, at: Evaluation, lower: Lower, tol: float) -> float:
        """Return a point's objective, widened by what the rounding of its constraints is worth."""
        is_doubtful = not (at.blur <= tol and lower.bound > -math.inf)
        if not at.is_feasible or (is_doubtful and any(map(np.any, at.excuses))):
            return math.inf
        prices = (np.nan_to_num(abs(z)) for z in self.qp.multipliers(lower.z))
        upper = at.f + at.rounding + sum(map(np.dot, prices, at.excuses))
        return upper if math.isfinite(upper) else math.inf

    def own_point(self, known: dict[int, Vectors]) -> Evaluation:
        """Evaluate the witness's primal point, with the `known` scores if they are its own."""
        vectors = {}
        for k, alpha in self.witness.alpha.items():
            is_known = not known[k].explicit and np.array_equal(known[k].numbers, alpha)
            vectors[k] = known[k] if is_known else known[k].space.vectors(alpha)
        return evaluate(self.qp, vectors, self.qp.values(self.witness.x))


def judge(
    found: Bounds, answer: Evaluation, tol: float, atol: float, *, strict: bool
) -> Certificate:
    """Return an answer's certificate. If `strict`, no feasible point is sought near the answer."""
    qp, lower, f = found.qp, lower_bound(*found, answer.vectors, tol), answer.f
    scale, upper = scale_of(qp, f) + atol / tol, found.upper(answer, lower, tol)
    breach = _Breach(0.0, {}, ())
    if not upper - lower.bound <= tol * scale < math.inf:
        ours = found.own_point(answer.vectors)
        is_ours = _is_same(answer, ours) and ours.is_feasible and ours.blur <= tol
        is_feasible = upper < math.inf or is_ours or not math.isfinite(f + answer.rounding)
        breach = breach if is_feasible else _breach(qp, answer, tol, strict=strict)
        upper = min(upper, found.upper(ours, lower, tol))
    ends = [upper, lower.bound, f + answer.rounding, f - answer.rounding]
    high, low = (
        (max(ends), min(ends)) if math.isfinite(f + answer.rounding) else (math.inf, ends[1])
    )
    gap = float(np.fmin(ratio(high - low, scale), math.inf))

    # f − D is ½‖V − V(z)‖², and what the multipliers z lose on the rest of the program.
    pulls = sum(np.sum(gamma * answer.vectors[k].scores) for k, gamma in lower.gamma.items())
    distance = float(np.clip(answer.penalty - pulls + lower.squares, 0, high - low))
    rest = float(np.clip(f - lower.bound - distance, 0, high - low))
    worst = dict.fromkeys(CONDITIONS, ()) | {"primal_feasibility": breach.constraints}
    shares = [float(np.fmin(ratio(part, scale), gap)) for part in (distance, rest)]
    kkt = KKT(shares[0], breach.size, 0.0, shares[1], worst)

    failures = dict(breach.failures)
    if not gap <= tol and (not failures or upper - lower.bound <= tol * scale):
        failures |= _gap_failure(gap, answer, (lower.bound, upper), tol * scale, kkt)
    primal, dual = (qp.reduction.sign * float(end) for end in (high, low))
    sentences, causes = tuple(failures.values()), tuple(failures)
    return Certificate(
        primal, dual, None, None, kkt, tol, sentences, causes, gap, ASSUMPTION, GRADE
    )


def _is_same(answer: Evaluation, ours: Evaluation) -> bool:
    """Say whether two points differ by no more than the rounding of their scores."""
    pairs = [(V, ours.vectors[k]) for k, V in answer.vectors.items()]
    near = all((abs(a.scores - b.scores) <= 2 * b.errors).all() for a, b in pairs)
    return near and not answer.drift and all(map(np.array_equal, answer.others, ours.others))


class _Breach(NamedTuple):
    """How far an answer is from a feasible point, and if that is too far, where."""

    size: float
    failures: dict[Failure, str]
    constraints: tuple[int, ...]


def _breach(qp: KernelQP, answer: Evaluation, tol: float, *, strict: bool) -> _Breach:
    """Measure the constraints as those of any program are, with the scores as variables."""
    if not answer.drift <= tol:
        reason = "the variables in the feature space miss an equation among themselves"
        return _infeasible(
            answer.drift, f"primal feasibility fails by {answer.drift:.2g}: {reason}"
        )
    if not answer.blur <= tol:
        return _open(answer.blur)
    if answer.is_feasible:
        return _Breach(0.0, {}, ())
    if strict or not all(np.isfinite(x).all() for x in answer.point.values()):
        return _infeasible(math.inf, "primal feasibility fails: a constraint is not met")
    traced = qp.traced
    bounded = [x for x in traced.variables.values() if x.num_attributes]
    # The objective just tells the checker of attributes, and of the size of scores that are near 0.
    terms = [0 * cp.sum(x) for x in bounded]
    for Z, k, _ in traced.products:
        if abs(answer.point[id(Z)]).max(initial=0) < (unit := answer.units[k].score):
            terms.append(cp.sum_squares(Z) / (Z.size * unit**2))
    program = cp.Problem(cp.Minimize(sum(terms, cp.Constant(1))), traced.program.constraints)
    if not (variables := variables_of(program)):
        return _open(math.inf)
    for x in variables:
        x.save_value(answer.point[id(x)])
    found = certify_program(program, tol, atol=2.0 + len(terms))  # so that any objective passes
    size = max(found.kkt.primal_feasibility, answer.drift)
    for failure, words in zip(found._causes, found.failures, strict=True):
        if failure.condition == "primal_feasibility":
            return _infeasible(size, words, found.kkt.worst_rows["primal_feasibility"])
    return _Breach(size, {}, ()) if size <= tol else _open(size)


def _infeasible(size: float, words: str, constraints: tuple[int, ...] = ()) -> _Breach:
    return _Breach(size, {Failure("primal_feasibility", size): words}, constraints)


def _open(size: float) -> _Breach:
    size = float(np.fmin(size, math.inf))
    return _Breach(size, {Failure("undecided", size): UNDECIDED}, ())


def _gap_failure(
    gap: float, answer: Evaluation, ends: tuple[float, float], allowed: float, kkt: KKT
) -> dict[Failure, str]:
    (lower, upper), f, rounding = ends, answer.f, answer.rounding
    opening = f"the relative duality gap is {gap:.2g}"
    if not math.isfinite(f + rounding):
        return {Failure("overflow"): "the objective is not finite at these numbers"}
    if f - rounding > upper + allowed:
        part = "w" if kkt.stationarity > kkt.complementarity else "the point"
        opening += f": {part} is not optimal, and a feasible point is better by {f - upper:.3g}"
    elif f + rounding < lower - allowed:
        opening += f": the objective is better than any feasible point's, by {lower - f:.3g}"
    elif -NEAR_ZERO <= lower <= 0 <= upper <= NEAR_ZERO:
        return {Failure("zero"): f"{opening}; {_IF_ZERO}"}
    elif not upper - lower + 2 * rounding <= allowed / 2:
        hint = f"; {_IF_ZERO}" * bool(-math.inf < lower <= 0 <= upper < math.inf)
        return {Failure("undecided", gap): f"{UNDECIDED} ({opening}){hint}"}
    return {Failure("gap", gap): opening}
