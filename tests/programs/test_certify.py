"""Certificates of anyone's program: true answers pass, and no wrong one does."""

import warnings

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy import sparse

from svmopt import InputError, NotOptimalError, certify
from tests.effort import effort
from tests.exact import exact, minimum

RNG = np.random.default_rng(0)
A, B, M = RNG.normal(size=(6, 3)), RNG.normal(size=6), RNG.normal(size=(3, 3))
S, GRID = M @ M.T + np.eye(3), RNG.uniform(1, 2, (2, 3))
TIGHT = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], 1e-12) | {"accept_unknown": True}


def solved(objective, constraints=(), solver="CLARABEL", **options):
    program = cp.Problem(objective, list(constraints))
    with warnings.catch_warnings(action="ignore"):
        program.solve(solver, **(TIGHT if solver == "CLARABEL" else {}) | options)
    return program


def programs():
    x, t, W = cp.Variable(3, name="x"), cp.Variable(name="t"), cp.Variable((2, 3), name="W")
    X, P = cp.Variable((3, 3), symmetric=True), cp.Variable((3, 3), PSD=True)
    D, V = cp.Variable((3, 3), diag=True), cp.Variable((2, 3))
    p, boxed = cp.Variable(3, nonneg=True), cp.Variable(3, bounds=[-0.1, 0.2])
    weight, fit = cp.Parameter(nonneg=True, value=2.0), cp.sum_squares(A @ x - B)
    return {
        "no constraints": (cp.Minimize(fit + weight * cp.norm1(x)), []),
        "equality": (cp.Minimize(cp.quad_form(x, S)), [A[:2] @ x == B[:2]]),
        "maximised": (cp.Maximize(5 - fit), [x >= 0.1, cp.sum(x) <= 2]),
        "a bound of infinity": (cp.Minimize(fit), [x <= [np.inf, -3, np.inf]]),
        "sparse": (cp.Minimize(cp.sum(x)), [sparse.csr_array(S) @ x >= 1]),
        "atoms in constraints": (cp.Minimize(B[:3] @ x), [cp.norm(x) <= 2, cp.exp(x) <= 3]),
        "second-order": (cp.Minimize(t), [cp.SOC(t, A @ x - B)]),
        "second-order by rows": (cp.Maximize(cp.sum(W)), [cp.SOC(np.ones(2), W - GRID, axis=1)]),
        "exponential": (cp.Minimize(cp.sum(p - x)), [cp.ExpCone(x, GRID[0], p)]),
        "entropy": (cp.Maximize(cp.sum(cp.entr(p))), [cp.sum(p) == 1, p[0] <= 0.1]),
        "power": (cp.Maximize(t), [cp.PowCone3D(x[0], x[1], t, 0.3), x[0] + x[1] <= 1, x[2] == 1]),
        "power, many": (cp.Maximize(t), [cp.PowConeND(x, t, np.array([0.2, 0.3, 0.5])), x <= 2]),
        "geometric mean": (cp.Maximize(cp.geo_mean(x)), [GRID @ x <= 1]),
        "semidefinite": (cp.Minimize(cp.trace(S @ X)), [X >> 0, cp.trace(X) == 1]),
        "PSD attribute": (cp.Maximize(cp.log_det(P)), [cp.trace(S @ P) <= 1]),
        "diagonal": (cp.Minimize(cp.trace(D)), [D >> S]),
        "bounds": (cp.Minimize(cp.sum_squares(A @ boxed - B)), [cp.sum(boxed) >= 0.3]),
        "matrices": (cp.Minimize(cp.normNuc(W) + cp.sum_squares(V)), [W + V >= GRID]),
    }


@pytest.mark.parametrize("name", programs())
def test_a_true_answer_passes_and_a_spoiled_one_fails(name):
    program = solved(*programs()[name])
    before = [np.copy(x.value) for x in program.variables() if not x.attributes["diag"]]
    certificate = certify(program)
    assert certificate.ok, certificate
    assert [certificate.primal, certificate.dual] == pytest.approx([program.value] * 2, rel=1e-6)
    assert (certificate.primal >= certificate.dual) == isinstance(program.objective, cp.Minimize)
    assert "assuming that" in str(certificate)
    after = [x.value for x in program.variables() if not x.attributes["diag"]]
    assert all(map(np.array_equal, before, after))

    for factor in (-1, 1.5) if program.constraints else ():
        for multiplier in (each for c in program.constraints for each in c.dual_variables):
            multiplier.save_value(factor * multiplier.value)
        assert not certify(program).ok
    for multiplier in (each for c in program.constraints for each in c.dual_variables):
        multiplier.save_value(None)
    assert certify(program).ok
    assert ("lacks" in certify(program).assumption) == bool(program.constraints)
    for x in program.variables():
        x.save_value(0.9 * x.value)
    assert not certify(program).ok


def test_a_constraint_may_be_listed_twice():
    x = cp.Variable(3)
    assert certify(solved(cp.Minimize(cp.sum_squares(x)), [x >= 1] * 2)).ok


def test_a_failure_names_the_constraint_and_the_entries():
    x = cp.Variable(3, name="x")
    floor, total = (x >= [0, 2, 0]).set_label("floor"), cp.sum(x) == 3
    program = solved(cp.Minimize(cp.sum_squares(x)), [floor, total])
    floor.save_dual_value(np.array([0, -3.0, 0]))
    with pytest.raises(NotOptimalError, match=r"'floor' at \[1\] has the negative multiplier -3"):
        certify(program).require()
    floor.save_dual_value(np.array([0, 3.0, 0]))
    total.save_dual_value(1.0)
    assert "constraint 1 (Sum(x" in certify(program).failures[0]
    assert "has the multiplier 1, where svmopt's solve has -1" in certify(program).failures[0]
    total.save_dual_value(-1.0)
    assert certify(program).ok
    x.value = np.array([0.75, 1.5, 0.75])
    assert "'floor' at [1] is violated, with the slack -0.5" in str(certify(program))
    assert certify(program).kkt.worst_rows["primal_feasibility"] == (0,)


@pytest.mark.parametrize("value", [-1, -1e-13])
def test_a_value_outside_an_atoms_domain_fails(value):
    x = cp.Variable(2, name="x")
    program = solved(cp.Minimize(cp.sum(cp.inv_pos(x) + x)))
    x.value = np.array([value, 3 + 8**0.5])  # for −1, CVXPY gives the optimum's value, 4
    assert not certify(program).ok


def test_a_value_that_breaks_an_attribute_fails():
    x = cp.Variable(2, nonneg=True, name="x")
    program = solved(cp.Minimize(cp.sum(x) + 1))
    x.save_value(np.array([1.0, -1]))
    assert "x breaks its attributes" in str(certify(program))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_tiny_breach_of_an_attribute_is_charged(sign):
    x = cp.Variable(2, **{"nonneg" if sign > 0 else "nonpos": True})
    program = cp.Problem(cp.Minimize(sign * (x[0] + 1e10 * x[1])), [sign * x[0] >= 1])
    x.save_value(sign * np.array([1, -5e-11]))
    for multiplier in (0.5, 1):
        program.constraints[0].save_dual_value(np.array(multiplier))
        assert not certify(program).ok


def test_a_tiny_violation_of_a_thin_set_is_charged():
    y, z = cp.Variable(value=1.0), cp.Variable(value=10001.0)
    thin = [z >= y + 1e4, z <= (1 - 1e-7) * y + 1e4, y <= 1, y >= -1]
    assert not certify(cp.Problem(cp.Minimize(2 - y), thin)).ok  # the optimum is 2
    assert not certify(cp.Problem(cp.Minimize(y), [y >= 1, y <= 1 - 1e-7])).ok


@pytest.mark.parametrize(
    "make",
    [
        lambda t: (cp.Minimize(cp.inv_pos(t + 1) + 2 * t + t**3), []),
        lambda t: (cp.Minimize(cp.abs(t) + 1), []),
        lambda t: (cp.Minimize(1), [t >= 1]),
        lambda t: (cp.Minimize(t), [t >= 1, np.ones(0) * t <= 0]),
    ],
)
def test_an_optimum_on_an_edge_or_all_constant_passes(make):
    certify(solved(*make(cp.Variable()))).require()


def test_an_optimum_of_0_needs_atol():
    x = cp.Variable(3)
    program = solved(cp.Minimize(cp.sum_squares(A @ x - A @ B[:3])))
    assert "atol" in certify(program).failures[0]
    assert certify(program, atol=1e-9).ok
    x.value = x.value + 1e-3
    assert not certify(program, atol=1e-9).ok


def test_a_large_constant_excuses_nothing():
    x = cp.Variable()
    program = solved(cp.Minimize(cp.abs(x - 1) + x / 2 + 1e9))
    assert certify(program).ok
    x.value = 1.1
    assert not certify(program).ok


@pytest.mark.parametrize("size", [1, 1e-12])
def test_a_quadratic_that_only_claims_to_be_convex_is_not_certified(size):
    x, saddle = cp.Variable(2), size * np.array([[1, 0], [0, -1e-3]])
    program = cp.Problem(
        cp.Minimize(cp.quad_form(x - [1, 0], cp.psd_wrap(saddle)) + size), [cp.abs(x) <= 9]
    )
    x.value = np.array([1.0, 0])
    assert "not semidefinite" in certify(program).failures[0]


def test_nothing_passes_where_there_is_no_optimum():
    x = cp.Variable(2)
    x.value = np.ones(2)
    assert not certify(cp.Problem(cp.Minimize(x[0] + 1e-15 * x[1]), [x[0] >= 1])).ok
    assert not certify(cp.Problem(cp.Minimize(cp.sum(x)), [x >= 1, x <= 0.5])).ok


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda x: cp.Problem(cp.Minimize(cp.norm(x))), "unsolved"),
        (lambda x: solved(cp.Minimize(x[0]), [x >= 1, x <= 0]), "claims.*infeasible.*prove"),
        (lambda x: cp.Problem(cp.Minimize(cp.Variable(integer=True))), "integer"),
        (lambda x: cp.Problem(cp.Minimize(x[0]), [cp.norm(x) >= 1]), "not DCP.*constraint 0"),
        (lambda x: cp.Problem(cp.Minimize(cp.Parameter(name="C") * x[0])), "C has no value"),
        (lambda x: cp.Problem(cp.Minimize(cp.sum(cp.Variable(10**7)))), "limit"),
        (lambda x: solved(cp.Minimize(x[0] + cp.transforms.indicator([x >= 1]))), "indicator"),
    ],
)
def test_what_cannot_be_judged_is_refused(make, words):
    with pytest.raises(InputError, match=words):
        certify(make(cp.Variable(2)))


FEW = {"SCS": {"max_iters": 500}, "OSQP": {"max_iter": 500}}


def judged(seed):
    """Spoil the answer to a degenerate, rescaled program; return the verdict and the true error."""
    rng = np.random.default_rng(seed)
    n, m = rng.integers(2, 6, 2)
    F, G = rng.integers(-3, 4, (rng.integers(0, n), n)), rng.integers(-3, 4, (m, n))
    h = G @ rng.integers(0, 3, n) - rng.integers(0, 2, m)
    q = G.T @ rng.integers(0, 3, m) + rng.integers(0, 3, n)
    best = float(minimum(*map(exact, (F.T @ F, q, G, h))))
    rows, columns = (2.0 ** (rng.integers(-55, 55, k) * (rng.random(k) < 0.3)) for k in (m, n))
    x, F, G, h, q = cp.Variable(n), F * columns, rows[:, None] * G * columns, rows * h, q * columns
    objective = cp.Minimize(q @ x + (cp.sum_squares(F @ x) / 2 if len(F) else 0))
    try:
        solver = rng.choice(["CLARABEL", "CLARABEL", "SCS", "OSQP"]).item()
        program = solved(objective, [G @ x >= h, x >= 0], solver, **FEW.get(solver, {}))
    except (cp.SolverError, ValueError):
        program = cp.Problem(objective, [G @ x >= h, x >= 0])
    if x.value is None or rng.random() < 0.1:
        x.value = np.zeros(n)
    noise = 10 ** rng.uniform(-9, 0)
    for part in (x, *(c.dual_variables[0] for c in program.constraints)):
        if part.value is not None and rng.random() < 0.3:
            part.save_value(
                part.value
                + noise * rng.normal(size=part.shape) * rng.choice([1, abs(part.value).max()])
            )
    return certify(program), best, abs(objective.value - best)


@settings(max_examples=effort(20, long=40), phases=[Phase.generate])
@given(st.integers(0, 2**32))
def test_no_answer_passes_whose_objective_is_off(seed):
    certificate, best, error = judged(seed)
    assert not certificate.ok or error <= 1.01e-6 * abs(best)
    assert certificate.dual <= best
