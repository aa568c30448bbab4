"""Every verdict on a disguised program is true, by its construction and in exact arithmetic.

For a long hunt, run `python -m tests.programs.test_hunt FIRST_SEED LAST_SEED`.
"""

import contextlib
import io
import sys
import warnings
from collections import Counter
from unittest.mock import patch

import cvxpy as cp
import numpy as np
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.linalg import block_diag

from svmopt import certify
from svmopt.programs import checker, search
from svmopt.programs.cones import block_of
from tests.effort import effort
from tests.programs.planted import disguised, fractions, stated, times, violations

TOL = 1e-6
SOLVERS = [
    {"solver": "CLARABEL"},
    {"solver": "CLARABEL", "tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11},
    {"solver": "SCS", "max_iters": 500},
]


def answer(planted, program, x, multipliers, rng):
    """Put the planted answer or a solver's on the program, perhaps spoiled; say which."""
    source = "planted"
    if rng.random() < 0.5:
        quiet = warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO())
        with contextlib.suppress(cp.SolverError, ValueError), quiet[0], quiet[1]:
            program.solve(**rng.choice(SOLVERS))
            source = "solver" if x.value is not None and np.isfinite(x.value).all() else source
    if source == "planted":
        x.value = planted.x.astype(float)
        for constraint, z in zip(program.constraints, multipliers, strict=True):
            parts = constraint.dual_variables
            values = [z] if len(parts) == 1 else [z[0], z[1:]] if len(parts) == 2 else z
            for part, value in zip(parts, values, strict=True):
                part.save_value(np.reshape(value, part.shape))
    for constraint in program.constraints if rng.random() < 0.3 else ():
        for part in constraint.dual_variables:
            part.save_value(None)
    if rng.random() < 0.3:
        noise = 10 ** rng.uniform(-8, 0) * rng.normal(size=x.size) * (rng.random(x.size) < 0.7)
        x.value, source = x.value + noise * (abs(x.value) if rng.random() < 0.5 else 1), "spoiled"
    return source


def faults(planted, x, certificate):
    """Yield what is untrue in a certificate, for the data as given."""
    if not planted.has_optimum:
        yield from ["a pass where there is no optimum"] * certificate.ok
        return
    best, point = planted.objective(planted.x), fractions(x)
    if not certificate.dual <= best <= certificate.primal:
        yield f"the bounds miss the optimum {float(best)}"
    if certificate.ok and abs(planted.objective(point) - best) > 1.001 * TOL * abs(best):
        yield "the objective is off"
    for outside, rows in violations(planted, point) if certificate.ok else ():
        A, constant = abs(planted.A[rows]).astype(float), float(abs(planted.b[rows]).max())
        terms = (A @ np.maximum(abs(x), max(abs(x).max(), 1))).max()
        allowed = TOL * (max(constant, min(1e-3 * terms, 1)) if constant else terms)
        if outside > 3 * allowed + 1e-14 * ((A @ abs(x)).max() + constant):
            yield "a constraint is violated"


def change_of_data(search, points):
    """Return the least relative change of the data for which a verdict's two points are feasible.

    The residuals are exact. One change must serve both points, which is a small linear program in
    each entry's share θ: δb − δA·x removes the primal residual, and δP·x′ + δc + δAᵀz the dual one.
    """
    verdict, (P, c, A, b, cones) = search.verdict(1e-15), search.data
    (m, n), A, P = A.shape, A.toarray(), P.toarray()
    (x, s), (u, z) = (
        [fractions(v.high) + fractions(v.low) for v in points[id(each)][1:]]
        if id(each) in points
        else (np.zeros(n, int), np.zeros(m, int))
        for each in (verdict.primal, verdict.dual)
    )
    primal = (fractions(b) - times(fractions(A), x) - s) * (id(verdict.primal) in points)
    dual = times(fractions(P), u) + fractions(c) + times(fractions(A.T), z)
    residual = np.append(primal, dual * (id(verdict.dual) in points)).astype(float)
    x, u, z, unit = x.astype(float), u.astype(float), z.astype(float), np.eye(m + n)
    effects = [unit[m + j] * A[i, j] * z[i] - unit[i] * A[i, j] * x[j] for i, j in np.argwhere(A)]
    effects += [
        P[i, j] * (unit[m + i] * u[j] + (i != j) * unit[m + j] * u[i])
        for i, j in np.argwhere(np.triu(P))
    ]
    # The points may move too: x by 1e-14, and each cone's z along its ray, by what costs its bound
    # under a hundredth of the tolerance.
    rays = min(1e-8, TOL / 100 * verdict.scale / (abs(b) @ abs(z) or 1)) / 1e-15
    moves = block_diag(10 * A * x, max(rays, 10) * (A.T * z) @ np.eye(len(cones))[block_of(cones)])
    E = np.column_stack([*effects, moves, np.diag(np.append(b, c))])
    terms, theta = abs(E).sum(axis=1).clip(1e-300), cp.Variable(E.shape[1])
    removes = E / terms[:, None] @ theta == -1e16 * residual / terms
    return 1e-16 * cp.Problem(cp.Minimize(cp.norm_inf(theta)), [removes]).solve("HIGHS")


def certified(program):
    """Return the certificate, the search behind it, and each checked point in all its digits."""
    searches, points, run = [], {}, search.Search.run

    def recording(check):
        def checked(data, *point):
            found = check(data, *point)
            points[id(found)] = found, *point
            return found

        return checked

    with (
        patch.object(
            search.Search, "run", lambda self, known: (searches.append(self), run(self, known))
        ),
        patch.object(search, "checked_primal", recording(search.checked_primal)),
        patch.object(search, "checked_dual", recording(search.checked_dual)),
    ):
        return certify(program, TOL), searches, points


def examined(seed):
    """Return the answer's source, the verdict, and what is untrue in it."""
    rng = np.random.default_rng(seed)
    planted = disguised(rng)
    program, x, multipliers = stated(planted, rng)
    source = answer(planted, program, x, multipliers, rng)
    if source == "planted" and not (planted.has_optimum and planted.is_in_floats(planted.x)):
        source = "planted, rounded" if planted.has_optimum else "no optimum"
    certificate, searches, points = certified(program)
    rounded = "within rounding" in (certificate.assumption or "")
    if certificate.ok:
        verdict = "within rounding" if rounded else "as given"
    else:
        verdict = "undecided" if "undecided" in certificate.failures[-1] else "failed"
    untrue = list(faults(planted, x.value, certificate))
    # A pass needs one change for both points. A failure's two bounds each speak for themselves.
    groups = [points] if certificate.ok else [{key: each} for key, each in points.items()]
    if untrue and rounded and all(change_of_data(searches[0], g) <= 1e-15 for g in groups):
        untrue, verdict = [], f"{verdict}, for other data"
    return source, verdict, untrue


@settings(max_examples=effort(30, long=60), phases=[Phase.generate])
@given(st.integers(0, 2**32))
def test_every_verdict_is_true(seed):
    assert not examined(seed)[2]


def test_a_point_that_is_feasible_within_rounding_does_not_refute_a_right_answer():
    assert examined(43)[:2] == ("planted", "undecided")


def test_the_hunt_catches_a_checker_that_ignores_residuals():
    with patch.object(checker, "_grade", lambda residual, terms: checker.AS_GIVEN):
        assert any(examined(seed)[2] for seed in range(40))


if __name__ == "__main__":
    counts = Counter()
    for seed in range(*map(int, sys.argv[1:])):
        source, verdict, untrue = examined(seed)
        counts[source, verdict] += 1
        if untrue:
            print("UNTRUE:", seed, source, verdict, untrue, flush=True)
    print(*sorted(counts.items()), sep="\n")
